// Shows a routine with its next run, its actions and its history. The same card shows beside its chat and
// among all routines.

import { titleOf } from "../app/contacts.js";
import { showLiveList } from "../app/live-list.js";
import { isOpen } from "../app/state.js";
import { traceAnchor } from "../chat/messages.js";
import { api, ownerZone, TIMEZONE } from "../lib/api.js";
import { h } from "../lib/dom.js";
import {
  capitalize,
  countOf,
  dateAndTime,
  duration,
  excerpt,
  humanize,
  showsSameTime,
  spendingFacts,
} from "../lib/format.js";
import { confirmAction, dialog, menu } from "../lib/popups.js";
import { button, iconButton, pill, textButton, withInlineCode } from "../lib/widgets.js";
import { openWebhook } from "./webhook.js";

/** @import { Child } from "../lib/dom.js" */
/** @import { ListItem } from "../lib/lists.js" */
/** @import { Routine, RoutineRun } from "../types.js" */

/** @type {("routine" | "routine.removed" | "routine.run")[]} */
export const ROUTINE_EVENTS = ["routine", "routine.removed", "routine.run"];

/**
 * Loads the form that makes or edits a routine, and opens it.
 * @param {string} bot
 * @param {Routine} [routine]
 */
export const openRoutineForm = async (bot, routine) =>
  (await import("../forms/routine.js")).editRoutine(bot, routine);

/**
 * Asks whether to put a bot in the owner's time zone, and does it.
 * @param {string} bot
 */
async function confirmMove(bot) {
  const timezone = await ownerZone();
  confirmAction(
    `Move to ${timezone}?`,
    `All of this bot's routines keep their times of day, so 9:00 becomes 9:00 in ${timezone}.`,
    "Move",
    () => api("PUT /bots/{bot}/routines/timezone", { bot, body: { timezone } }),
  );
}

/**
 * Shows a routine as a card.
 * @param {string} bot
 * @param {Routine} routine
 * @param {Child} [about] It goes under the routine's name.
 */
export function routineCard(bot, routine, about) {
  const { id, name, schedule, timezone, state, next, last } = routine;
  const isElsewhere = !showsSameTime(timezone, TIMEZONE);
  const paused = state === "paused";
  /** @param {MouseEvent} event */
  const choices = (event) =>
    menu(event, [
      ["edit", "Edit", () => openRoutineForm(bot, routine)],
      state !== "completed" && [
        paused ? "play" : "stop",
        paused ? "Resume" : "Pause",
        () => api("PATCH /bots/{bot}/routines/{id}", { bot, id, body: { paused: !paused } }),
      ],
      schedule === "on webhook" && ["copy", "Address and secret…", () => openWebhook(bot, id)],
      isElsewhere && ["clock", "Move to your time zone…", () => confirmMove(bot)],
      [
        "trash",
        "Delete…",
        () =>
          confirmAction(
            `Delete ${name}?`,
            "Its history is deleted too. Its results stay in the chat.",
            "Delete",
            () => api("DELETE /bots/{bot}/routines/{id}", { bot, id }),
          ),
      ],
    ]);
  const stop = isOpen(last?.state)
    ? textButton("Stop", () => api("POST /bots/{bot}/routines/{id}/stop", { bot, id }))
    : null;
  return h(
    "div.card.routine",
    { role: "group", "aria-label": name },
    h(
      "div.card-title",
      h("b", name),
      state !== "scheduled" && pill(state, capitalize(state)),
      iconButton("more", `Options for ${name}`, choices),
    ),
    about,
    routine.room && h("small", `Posted in ${titleOf(routine.room)}`),
    h("small.clamped", { dir: "auto" }, excerpt(routine.prompt)),
    h("p", capitalize(schedule), isElsewhere && ` (${timezone})`),
    next.length && !paused && h("small", `Next: ${dateAndTime(next[0])}`),
    h(
      "div.buttons",
      // Stop has a place of its own, where a second tap on Run now cannot land.
      button(
        "button.button.plain",
        { disabled: Boolean(stop) },
        () => api("POST /bots/{bot}/routines/{id}/run", { bot, id }),
        "Run now",
      ),
      textButton("History", () => showRuns(bot, routine), "quiet"),
      stop,
      last && runPill(last),
    ),
  );
}

const FIRST_RUNS = 20;
const MAX_RUNS = 500;
/** @type {Partial<Record<RoutineRun["cause"], string>>} */
const CAUSES = { catch_up: "Catch-up", manual: "Run by you", webhook: "Webhook" };
/** @type {Partial<Record<RoutineRun["delivery"], string>>} */
const DELIVERIES = { pending: "Not in the chat yet", delivered: "Delivered", silent: "Nothing to report" };

/**
 * Shows how a run went.
 * @param {RoutineRun} run
 */
const runPill = ({ state, missed }) =>
  pill(state, state === "missed" ? `Missed ${countOf(missed, "time")}` : humanize(state));

/**
 * Shows one run. How it went and whether its result was delivered are separate facts.
 * @param {RoutineRun} run
 */
function runRow(run) {
  const { due, started, finished, cause, delivery, result, denied } = run;
  const facts = [CAUSES[cause], started && finished && duration(finished - started), ...spendingFacts(run)];
  return h(
    "div.run",
    h(
      "div.card-title",
      h("b", dateAndTime(started ?? due)),
      runPill(run),
      DELIVERIES[delivery] && pill(delivery, DELIVERIES[delivery]),
      !run.missed && traceAnchor(run.id),
    ),
    h("small", facts.filter(Boolean).join(" · ")),
    [run.detail, run.delivery_detail].map((text) => text && h("p.note", withInlineCode(text))),
    denied.map((command) => h("p.note", "Denied: ", h("code", command))),
    result && h("details", h("summary.link", "Result"), h("p.plain", { dir: "auto" }, result)),
  );
}

/**
 * Shows a routine's history in a dialog.
 * @param {string} bot
 * @param {Routine} routine
 */
function showRuns(bot, { id, name }) {
  const [list, closing] = [h("div"), new AbortController()];
  let limit = FIRST_RUNS;
  const none = { key: "none", draw: () => h("p.note", "It has not run yet. Choose Run now to try it.") };
  /** @type {ListItem} */
  const older = {
    key: "older",
    draw: () =>
      textButton("Older runs", () => {
        limit = Math.min(MAX_RUNS, 2 * limit);
        return refresh();
      }),
  };
  dialog(`${name}: history`, list).addEventListener("close", () => closing.abort());
  const refresh = showLiveList(
    list,
    {
      what: "the runs",
      fetch: () => api("GET /bots/{bot}/routines/{id}/runs", { bot, id, limit }),
      types: ["routine.run"],
      concerns: (run) => run.routine === id,
      signal: closing.signal,
    },
    ({ runs, more }) =>
      runs.length
        ? [
            runs.map((run) => ({ key: run.id, version: run, draw: () => runRow(run) })),
            more && limit < MAX_RUNS && older,
          ]
        : [none],
  );
}
