// A bot's routines.

import { follow } from "../app/following.js";
import { url } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { action, empty } from "../lib/widgets.js";
import { ROUTINE_EVENTS, edit, routineCard } from "../routines/card.js";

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
      types: ROUTINE_EVENTS,
      concerns: (routine) => routine.bot === bot,
      signal,
    },
    ({ routines }) =>
      routines.length
        ? [more, routines.map((one) => ({ key: one.id, version: one, draw: () => routineCard(bot, one) }))]
        : [none],
  );
}
