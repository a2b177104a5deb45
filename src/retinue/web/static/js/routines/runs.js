// A routine's history. How a run went and whether its result was delivered are separate facts.

import { follow } from "../app/following.js";
import { traceAnchor } from "../chat/messages.js";
import { h } from "../lib/dom.js";
import { count, duration, label, moment, spent } from "../lib/format.js";
import { dialog } from "../lib/popups.js";
import { action, pill, prose } from "../lib/widgets.js";

const PAGE = 20;
const MOST = 500;
const CAUSES = { catch_up: "Catch-up", manual: "Run by you" };
const DELIVERIES = { pending: "Not in the chat yet", delivered: "Delivered", silent: "Nothing to report" };

export const runPill = ({ state, missed }) =>
  pill(state, state === "missed" ? `Missed ${count(missed, "time")}` : label(state));

function runRow(run) {
  const { due, started, finished, cause, delivery, result, denied } = run;
  const facts = [CAUSES[cause], started && finished && duration(finished - started), ...spent(run)];
  return h(
    "div.run",
    h(
      "div.card-title",
      h("b", moment(started ?? due)),
      runPill(run),
      DELIVERIES[delivery] && pill(delivery, DELIVERIES[delivery]),
      !run.missed && traceAnchor(run.id),
    ),
    h("small", facts.filter(Boolean).join(" · ")),
    [run.detail, run.delivery_detail].map((text) => text && h("p.note", prose(text))),
    denied.map((command) => h("p.note", "Denied: ", h("code", command))),
    result && h("details", h("summary.link", "Result"), h("p.plain", { dir: "auto" }, result)),
  );
}

export function showRuns(path, { id, name }) {
  const [list, closing] = [h("div"), new AbortController()];
  let limit = PAGE;
  const none = { key: "none", draw: () => h("p.note", "It has not run yet. Choose Run now to try it.") };
  const older = {
    key: "older",
    draw: () => action("Older runs", () => ((limit = Math.min(MOST, 2 * limit)), refresh())),
  };
  dialog(`${name}: history`, list).addEventListener("close", () => closing.abort());
  const refresh = follow(
    list,
    {
      what: "the runs",
      path: () => `${path}/runs?limit=${limit}`,
      types: ["routine.run"],
      concerns: (run) => run.routine === id,
      signal: closing.signal,
    },
    ({ runs, more }) =>
      runs.length
        ? [
            runs.map((run) => ({ key: run.id, version: run, draw: () => runRow(run) })),
            more && limit < MOST && older,
          ]
        : [none],
  );
}
