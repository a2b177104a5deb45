// A bot's routines, each with its next run and its history.

import { follow } from "../app/following.js";
import { patch, post, remove, url } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { capital, moment } from "../lib/format.js";
import { confirm, menu } from "../lib/popups.js";
import { action, empty, iconButton, pill } from "../lib/widgets.js";
import { OPEN } from "../app/state.js";
import { runPill, showRuns } from "./runs.js";

const edit = async (bot, routine) => (await import("../forms/routine.js")).editRoutine(bot, routine);

function routineCard(bot, routine) {
  const { id, name, schedule, state, next, last } = routine;
  const path = url`/bots/${bot}/routines/${id}`;
  const paused = state === "paused";
  const choices = (event) =>
    menu(event, [
      ["edit", "Edit", () => edit(bot, routine)],
      state !== "completed" && [
        paused ? "play" : "stop",
        paused ? "Resume" : "Pause",
        () => patch(path, { paused: !paused }),
      ],
      [
        "trash",
        "Delete…",
        () =>
          confirm(
            `Delete ${name}?`,
            "Its history goes with it. Its results stay in the chat.",
            "Delete",
            () => remove(path),
          ),
      ],
    ]);
  const run = OPEN.includes(last?.state)
    ? action("Stop", () => post(`${path}/stop`))
    : action("Run now", () => post(`${path}/run`));
  return h(
    "div.card.routine",
    { role: "group", "aria-label": name },
    h(
      "div.card-title",
      h("b", name),
      state !== "scheduled" && pill(state, capital(state)),
      iconButton("more", `Options for ${name}`, choices),
    ),
    h("p", capital(schedule)),
    next.length && !paused && h("small", `Next: ${moment(next[0])}`),
    h(
      "div.buttons",
      run,
      action("History", () => showRuns(path, name), "quiet"),
      last && runPill(last),
    ),
  );
}

export function show(content, { bot, signal }) {
  const list = h("div.stack.routines");
  const about =
    "A routine is a task that the bot does on a schedule, even while you are away. The result lands in this chat.";
  const none = {
    key: "none",
    draw: () =>
      empty(
        "clock",
        "No routines yet",
        about,
        action("New routine", () => edit(bot)),
      ),
  };
  const more = { key: "more", draw: () => action("New routine", () => edit(bot)) };
  fill(content, list);
  follow(
    list,
    {
      what: "the routines",
      path: () => url`/bots/${bot}/routines`,
      types: ["routine", "routine.removed", "routine.run"],
      signal,
    },
    ({ routines }) =>
      routines.length
        ? [routines.map((one) => ({ key: one.id, version: one, draw: () => routineCard(bot, one) })), more]
        : [none],
  );
}
