// The routines of all the bots on this machine, the next one first.

import { avatar } from "../app/faces.js";
import { follow } from "../app/following.js";
import { chatLink, titleOf } from "../app/parties.js";
import { h } from "../lib/dom.js";
import { empty, page, prose } from "../lib/widgets.js";
import { ROUTINE_EVENTS, routineCard } from "../routines/card.js";

const ABOUT =
  "A routine is a task that a bot does on a schedule. Open the bot's chat and choose Routines, or just ask it.";

const nextRun = ({ state, next }) => (state === "scheduled" && next[0]) || Number.MAX_VALUE;

function routineItem(routine) {
  const { bot, id } = routine;
  const owner = () => h("a.owner", { href: chatLink(bot) }, avatar(bot, "tiny"), titleOf(bot));
  return { key: `${bot}/${id}`, version: routine, draw: () => routineCard(bot, routine, owner()) };
}

const problemItem = ([bot, problem]) => ({
  key: bot,
  version: problem,
  draw: () => h("p.problem", `${titleOf(bot)}: `, prose(problem)),
});

export function show(main, { signal }) {
  const none = { key: "", draw: () => empty("clock", "No routines yet", ABOUT) };
  follow(
    page(main, "Routines"),
    { what: "the routines", path: () => "/routines", types: ROUTINE_EVENTS, signal },
    ({ routines, problems }) => [
      Object.entries(problems).map(problemItem),
      routines.sort((a, b) => nextRun(a) - nextRun(b)).map(routineItem),
      !routines.length && none,
    ],
  );
}
