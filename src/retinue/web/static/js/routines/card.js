// A routine with its next run and its actions. The same card shows beside its chat and among all routines.

import { OPEN } from "../app/state.js";
import { patch, post, remove, url } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { capital, gist, moment } from "../lib/format.js";
import { confirm, menu } from "../lib/popups.js";
import { action, iconButton, pill } from "../lib/widgets.js";
import { runPill, showRuns } from "./runs.js";

export const ROUTINE_EVENTS = ["routine", "routine.removed", "routine.run"];

export const edit = async (bot, routine) => (await import("../forms/routine.js")).editRoutine(bot, routine);

/** `about` goes under its name. */
export function routineCard(bot, routine, about) {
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
    about,
    h("small.clamped", { dir: "auto" }, gist(routine.prompt)),
    h("p", capital(schedule)),
    next.length && !paused && h("small", `Next: ${moment(next[0])}`),
    h(
      "div.buttons",
      run,
      action("History", () => showRuns(path, routine), "quiet"),
      last && runPill(last),
    ),
  );
}
