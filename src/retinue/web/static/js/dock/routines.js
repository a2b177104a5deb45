// A bot's routines.

import { showLiveList } from "../app/live-list.js";
import { api } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { emptyState, textButton } from "../lib/widgets.js";
import { openRoutineForm, ROUTINE_EVENTS, routineCard } from "../routines/card.js";

/** @import { PanelContext } from "../chat/dock.js" */

/**
 * Shows the panel of routines.
 * @param {HTMLElement} content
 * @param {PanelContext} context
 */
export function show(content, { bot, signal }) {
  const list = h("div.stack.routines");
  const about =
    "A routine is a task that the bot does on a schedule, even while you are away. The result lands in this chat.";
  const none = {
    key: "none",
    draw: () =>
      emptyState(
        "clock",
        "No routines yet",
        about,
        textButton("New routine", () => openRoutineForm(bot)),
      ),
  };
  const more = { key: "more", draw: () => textButton("New routine", () => openRoutineForm(bot)) };
  fill(content, list);
  showLiveList(
    list,
    {
      what: "the routines",
      fetch: () => api("GET /bots/{bot}/routines", { bot }),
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
