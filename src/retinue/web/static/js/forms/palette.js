// The palette of Ctrl+K, which jumps to any bot, room or screen.

import { avatar } from "../app/avatars.js";
import { allContacts, filterByName, titleOf } from "../app/contacts.js";
import { chatLink, navigate, SIDEBAR_SCREENS } from "../app/navigation.js";
import { h, isNarrow, requireElement } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { Listbox } from "../lib/listbox.js";
import { modal } from "../lib/popups.js";

/** @import { ScreenLink } from "../app/navigation.js" */

const MAX_OPTIONS = 30;
/** @type {ScreenLink[]} */
const SCREENS = [
  ["bot", "bot", "New Agent"],
  ["room", "room", "New room"],
  ...SIDEBAR_SCREENS,
  ["connect", "settings", "Connect a model"],
];

/**
 * Hands a text to the roster's search.
 * @param {string} typed
 */
function searchMessages(typed) {
  const field = requireElement("#sidebar input", HTMLInputElement);
  field.value = typed;
  field.dispatchEvent(new Event("input"));
  field.focus();
  if (isNarrow()) navigate("#/");
}

/** Opens the palette. */
export function openPalette() {
  const field = h("input", {
    role: "combobox",
    "aria-expanded": true,
    "aria-label": "Jump to",
    placeholder: "Jump to a bot, a room or a screen…",
    autocomplete: "off",
  });
  const list = new Listbox(field, "Places");
  const chats = allContacts().map(({ id, handle, description }) => ({
    title: titleOf(id),
    handle,
    description,
    link: chatLink(id),
    drawSymbol: () => avatar(id, "tiny"),
  }));
  const screens = SCREENS.map(([screen, symbol, title]) => ({
    title,
    description: "",
    link: `#/${screen}`,
    drawSymbol: () => icon(symbol),
  }));
  /** @param {() => void} run */
  const leave = (run) => () => {
    dialog.close();
    run();
  };

  function draw() {
    const typed = field.value.trim();
    const options = filterByName([...chats, ...screens], typed)
      .slice(0, MAX_OPTIONS)
      .map(({ drawSymbol, title, description, link }) => ({
        symbol: drawSymbol(),
        title,
        note: description,
        run: leave(() => navigate(link)),
      }));
    const search = {
      symbol: icon("search"),
      title: `Search messages for “${typed}”`,
      run: leave(() => searchMessages(typed)),
    };
    list.show(typed ? [...options, search] : options);
  }

  field.addEventListener("input", draw);
  const dialog = modal(h("dialog.palette", { "aria-label": "Jump to" }, field, list.element));
  draw();
}
