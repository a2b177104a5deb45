// The routines of all the bots on this machine, the next one first.

import { avatar } from "../app/avatars.js";
import { titleOf } from "../app/contacts.js";
import { showLiveList } from "../app/live-list.js";
import { chatLink } from "../app/navigation.js";
import { api } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { emptyState, pageLayout, withInlineCode } from "../lib/widgets.js";
import { ROUTINE_EVENTS, routineCard } from "../routines/card.js";

/** @import { ScreenContext } from "../app/navigation.js" */
/** @import { Routine } from "../types.js" */

const ABOUT =
  "A routine is a task that a bot does on a schedule. Open the bot's chat and choose Routines, or just ask it.";

/**
 * Gives the time by which a routine is sorted. One that will not run goes last.
 * @param {Routine} routine
 */
const nextRun = ({ state, next }) => (state === "scheduled" && next[0]) || Number.MAX_VALUE;

/**
 * Shows a routine with its bot.
 * @param {Routine} routine
 */
function routineItem(routine) {
  const { bot, id } = routine;
  const owner = () => h("a.owner", { href: chatLink(bot) }, avatar(bot, "tiny"), titleOf(bot));
  return { key: `${bot}/${id}`, version: routine, draw: () => routineCard(bot, routine, owner()) };
}

/**
 * Says why a bot's routines cannot be read.
 * @param {[bot: string, problem: string]} pair
 */
const problemItem = ([bot, problem]) => ({
  key: bot,
  version: problem,
  draw: () => h("p.problem", `${titleOf(bot)}: `, withInlineCode(problem)),
});

/**
 * Shows all routines.
 * @param {HTMLElement} main
 * @param {ScreenContext} context
 */
export function show(main, { signal }) {
  const none = { key: "", draw: () => emptyState("clock", "No routines yet", ABOUT) };
  showLiveList(
    pageLayout(main, "Routines"),
    { what: "the routines", fetch: () => api("GET /routines"), types: ROUTINE_EVENTS, signal },
    ({ routines, problems }) => [
      Object.entries(problems).map(problemItem),
      routines.sort((a, b) => nextRun(a) - nextRun(b)).map(routineItem),
      !routines.length && none,
    ],
  );
}
