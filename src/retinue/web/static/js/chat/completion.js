// Completes an @mention or a /command at the caret.

import { avatar } from "../app/faces.js";
import { matching, ownerOf, party, titleOf } from "../app/parties.js";
import { state } from "../app/state.js";
import { icon } from "../lib/icons.js";
import { Listbox } from "../lib/listbox.js";

const MOST = 8;
const EVERYONE = { handle: "all", title: "Everyone" };

function addressable(chat) {
  const members = state.rooms.get(chat)?.members;
  const names =
    members?.map(({ name }) => name) ?? [...state.bots.keys()].filter((name) => name !== ownerOf(chat));
  const bots = names.map((name) => ({ id: name, handle: party(name)?.handle ?? name, title: titleOf(name) }));
  return members ? [...bots, EVERYONE] : bots;
}

/** `commands` are the chat's, by name. `submit` sends what is in the field. */
export function completion(field, chat, commands, submit) {
  const list = new Listbox(field, "Suggestions");

  function insert(typed, text) {
    field.setRangeText(text, field.selectionStart - typed.length, field.selectionStart, "end");
    field.dispatchEvent(new Event("input"));
  }

  const mentions = (typed) =>
    matching(addressable(chat), typed.slice(1))
      .slice(0, MOST)
      .map((bot) => ({
        symbol: bot === EVERYONE ? icon("room") : avatar(bot.id, "tiny"),
        title: bot.title,
        note: `@${bot.handle}`,
        run: () => insert(typed, `@${bot.handle} `),
      }));

  const slashes = (typed) =>
    Object.entries(commands)
      .filter(([name]) => name.startsWith(typed.toLowerCase()))
      .map(([name, { note }]) => ({
        title: name,
        note,
        // Only a command that was typed in full runs at once.
        run: () => (name === typed ? submit() : insert(typed, `${name} `)),
      }));

  field.addEventListener("input", () => {
    const before = field.value.slice(Math.max(0, field.selectionStart - 100), field.selectionStart);
    const mention = before.match(/(?<![^\s(])@[^\s@]*$/)?.[0];
    list.show(mention ? mentions(mention) : /^\/\w*$/.test(field.value) ? slashes(field.value) : []);
  });
  for (const type of ["blur", "click"]) field.addEventListener(type, () => list.show([]));
  field.addEventListener("keydown", (event) => {
    if (event.key === "Escape" && !list.element.hidden) event.preventDefault();
    if (["Escape", "ArrowLeft", "ArrowRight", "Home", "End"].includes(event.key)) list.show([]);
  });
  return list.element;
}
