// The roster's frame: search above the list, and the other screens below it.

import { jump } from "../app/keys.js";
import { go, here } from "../app/router.js";
import { on, state } from "../app/state.js";
import { arrowKeys, fill, h } from "../lib/dom.js";
import { tally } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { onceAFrame, sync, syncLong } from "../lib/lists.js";
import { menu } from "../lib/popups.js";
import { iconButton } from "../lib/widgets.js";
import { rosterItems } from "./list.js";
import { MessageSearch } from "./search.js";

export const PLACES = [
  ["inbox", "inbox", "Inbox"],
  ["routines", "clock", "Routines"],
  ["activity", "trace", "Activity"],
  ["usage", "chart", "Usage"],
  ["machines", "machine", "Machines"],
  ["settings", "settings", "Settings"],
];
const CHANGING = [
  "bot",
  "bot.removed",
  "room",
  "room.removed",
  "chat",
  "look",
  "inbox",
  "machine",
  "route",
  "layout",
  "outbox",
  "ready",
];

function placeItem([screen, symbol, text]) {
  const current = here().screen === screen;
  const count = screen === "inbox" && state.inbox.size;
  const draw = () =>
    h(
      "a",
      { href: `#/${screen}`, "aria-current": current ? "page" : null },
      icon(symbol),
      text,
      count && h("span.count.warn", tally(count)),
    );
  return { key: screen, version: [current, count], draw };
}

export function showSidebar(sidebar) {
  const field = h("input", {
    type: "search",
    placeholder: "Search",
    "aria-label": "Search bots, rooms and messages",
    maxlength: 200,
  });
  const [list, places, messages] = [h("div"), h("div.places"), new MessageSearch()];
  const create = (event) =>
    menu(event, [
      ["bot", "New Agent", () => go("#/bot")],
      ["room", "New room", () => go("#/room")],
    ]);
  const shortcut = h(
    "button.keys",
    { onclick: jump, title: "Jump to anything" },
    /Mac|iP/.test(navigator.platform) ? "⌘K" : "Ctrl K",
  );

  function draw() {
    syncLong(list, rosterItems(field.value.trim()));
    sync(places, PLACES.map(placeItem));
  }

  field.addEventListener("input", () => (draw(), messages.find(field.value.trim())));
  field.addEventListener("keydown", ({ key }) => key === "Enter" && sidebar.querySelector("a.row")?.click());
  fill(
    sidebar,
    h("div.bar", h("a.brand", { href: "#/" }, "Retinue"), iconButton("plus", "New", create)),
    h("div.search", icon("search"), field, shortcut),
    h("div.scroll.roster", list, messages.element),
    places,
  );
  arrowKeys(sidebar, "input, a.row");
  on(CHANGING, onceAFrame(draw));
  draw();
}
