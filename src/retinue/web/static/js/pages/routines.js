// The routines of all the bots on this machine, the next one first.

import { avatar } from "../app/avatars.js";
import { machineOf, titleOf } from "../app/contacts.js";
import { showLiveList } from "../app/live-list.js";
import { chatLink } from "../app/navigation.js";
import { state } from "../app/state.js";
import { field, form, select } from "../forms/fields.js";
import { api } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { dialog } from "../lib/popups.js";
import { emptyState, pageLayout, textButton, withInlineCode } from "../lib/widgets.js";
import { openRoutineForm, ROUTINE_EVENTS, routineCard } from "../routines/card.js";

/** @import { ScreenContext } from "../app/navigation.js" */
/** @import { Routine } from "../types.js" */

const ABOUT =
  "A routine is a task that a bot does on a schedule. Choose New routine, or ask a bot in its chat.";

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

/** Asks which bot a new routine is for, and opens its form. */
function chooseBot() {
  const names = [...state.bots.keys()].filter((name) => !machineOf(name));
  const bot = select(names.map((name) => [name, titleOf(name)]));
  async function run() {
    await openRoutineForm(bot.value);
    element.close();
  }
  const element = dialog("Whose routine is it?", form({ submit: "Next", run }, field("Bot", bot)));
}

/**
 * Shows all routines.
 * @param {HTMLElement} main
 * @param {ScreenContext} context
 */
export function show(main, { signal }) {
  const none = { key: "", draw: () => emptyState("clock", "No routines yet", ABOUT) };
  showLiveList(
    pageLayout(main, "Routines", { tools: textButton("New routine", chooseBot) }),
    { what: "the routines", fetch: () => api("GET /routines"), types: ROUTINE_EVENTS, signal },
    ({ routines, problems }) => [
      Object.entries(problems).map(problemItem),
      routines.sort((a, b) => nextRun(a) - nextRun(b)).map(routineItem),
      !routines.length && none,
    ],
  );
}
