// Ctrl+K: jump to any bot, room or screen.

import { avatar } from "../app/faces.js";
import { chatLink, matching, parties, titleOf } from "../app/parties.js";
import { go } from "../app/router.js";
import { h, isNarrow } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { Listbox } from "../lib/listbox.js";
import { modal } from "../lib/popups.js";
import { PLACES } from "../roster/sidebar.js";

const MOST = 30;
const SCREENS = [
  ["bot", "bot", "New Agent"],
  ["room", "room", "New room"],
  ...PLACES,
  ["connect", "settings", "Connect a model"],
];

function searchMessages(typed) {
  const field = document.querySelector("#sidebar input");
  field.value = typed;
  field.dispatchEvent(new Event("input"));
  field.focus();
  if (isNarrow()) go("#/");
}

export function openPalette() {
  const field = h("input", {
    role: "combobox",
    "aria-expanded": true,
    "aria-label": "Jump to",
    placeholder: "Jump to a bot, a room or a screen…",
    autocomplete: "off",
  });
  const list = new Listbox(field, "Places");
  const chats = parties().map((party) => ({ ...party, title: titleOf(party.id), link: chatLink(party.id) }));
  const screens = SCREENS.map(([screen, symbol, title]) => ({ title, symbol, link: `#/${screen}` }));
  const leave = (run) => () => (dialog.close(), run());

  function draw() {
    const typed = field.value.trim();
    const options = matching([...chats, ...screens], typed)
      .slice(0, MOST)
      .map(({ id, symbol, title, description, link }) => ({
        symbol: id ? avatar(id, "tiny") : icon(symbol),
        title,
        note: description,
        run: leave(() => go(link)),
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
