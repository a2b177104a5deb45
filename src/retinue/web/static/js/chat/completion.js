// Completes an @mention or a /command at the caret.

import { avatar } from "../app/avatars.js";
import { filterByName, findContact, ownerOf, titleOf } from "../app/contacts.js";
import { state } from "../app/state.js";
import { icon } from "../lib/icons.js";
import { Listbox } from "../lib/listbox.js";

/** @import { Commands } from "./commands.js" */

const MAX_SUGGESTIONS = 8;
const MAX_COMMANDS = 100;
const EVERYONE = { id: "", handle: "all", title: "Everyone" };

/**
 * Lists those who can be mentioned in a chat.
 * @param {string} chat
 */
function addressable(chat) {
  const members = state.rooms.get(chat)?.members;
  const names =
    members?.map(({ name }) => name) ?? [...state.bots.keys()].filter((name) => name !== ownerOf(chat));
  const bots = names.map((name) => ({
    id: name,
    handle: findContact(name)?.handle ?? name,
    title: titleOf(name),
  }));
  return members ? [...bots, EVERYONE] : bots;
}

/**
 * Makes the list of suggestions for a composer's field.
 * @param {HTMLTextAreaElement} field
 * @param {string} chat
 * @param {Commands} commands
 * @param {() => unknown} submit It sends what is in the field.
 */
export function completion(field, chat, commands, submit) {
  const list = new Listbox(field, "Suggestions");

  /**
   * Replaces what was just typed.
   * @param {string} typed
   * @param {string} text
   */
  function insert(typed, text) {
    field.setRangeText(text, field.selectionStart - typed.length, field.selectionStart, "end");
    field.dispatchEvent(new Event("input"));
  }

  /** @param {string} typed */
  const mentions = (typed) =>
    filterByName(addressable(chat), typed.slice(1))
      .slice(0, MAX_SUGGESTIONS)
      .map((bot) => ({
        symbol: bot === EVERYONE ? icon("room") : avatar(bot.id, "tiny"),
        title: bot.title,
        note: `@${bot.handle}`,
        run: () => insert(typed, `@${bot.handle} `),
      }));

  /** @param {string} typed */
  const slashes = (typed) =>
    commands.all
      .filter(({ name }) => name.startsWith(typed.toLowerCase()))
      .sort((a, b) => Number(b.name === typed) - Number(a.name === typed))
      .slice(0, MAX_COMMANDS)
      .map(({ name, argument, description }) => ({
        title: `${name} ${argument}`.trim(),
        note: description,
        // Only a command that was typed in full runs at once.
        run: () => (name === typed ? submit() : insert(typed, `${name} `)),
      }));

  const isCommand = () => /^\/[\p{L}\p{N}_-]*$/u.test(field.value);
  let wasCommand = false;

  function suggest() {
    const before = field.value.slice(Math.max(0, field.selectionStart - 100), field.selectionStart);
    const mention = before.match(/(?<![^\s(])[@＠][^\s@]*$/)?.[0];
    list.show(mention ? mentions(mention) : isCommand() ? slashes(field.value) : []);
  }

  field.addEventListener("input", async () => {
    const begins = isCommand() && !wasCommand;
    wasCommand = isCommand();
    suggest();
    if (!begins) return;
    // They are fetched for each command, since the bot may have gained a skill.
    const known = commands.all.length;
    await commands.load();
    if (commands.all.length !== known && isCommand() && field.matches(":focus")) suggest();
  });
  for (const type of ["blur", "click"]) field.addEventListener(type, () => list.show([]));
  field.addEventListener("keydown", (event) => {
    if (event.key === "Escape" && !list.element.hidden) event.preventDefault();
    if (["Escape", "ArrowLeft", "ArrowRight", "Home", "End"].includes(event.key)) list.show([]);
  });
  return list.element;
}
