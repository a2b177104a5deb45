// The roster's frame: search above the list, and the other screens below it.

import { currentRoute, navigate, SIDEBAR_SCREENS } from "../app/navigation.js";
import { showPalette } from "../app/shortcuts.js";
import { on, state } from "../app/state.js";
import { enableArrowKeys, fill, h } from "../lib/dom.js";
import { badgeCount } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { onceAFrame, syncLazyList, syncList } from "../lib/lists.js";
import { menu } from "../lib/popups.js";
import { iconButton } from "../lib/widgets.js";
import { rosterItems } from "./list.js";
import { MessageSearch } from "./search.js";

/** @import { ScreenLink } from "../app/navigation.js" */
/** @import { EventType } from "../types.js" */

/** @type {EventType[]} */
const ROSTER_EVENTS = [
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

/**
 * Shows the link to a screen, below the roster.
 * @param {ScreenLink} link
 */
function screenLinkItem([screen, symbol, text]) {
  const current = currentRoute().screen === screen;
  const count = screen === "inbox" && state.inbox.size;
  const draw = () =>
    h(
      "a",
      { href: `#/${screen}`, "aria-current": current ? "page" : null },
      icon(symbol),
      text,
      count && h("span.count.warn", badgeCount(count)),
    );
  return { key: screen, version: [current, count], draw };
}

/**
 * Fills the sidebar, and keeps it current.
 * @param {HTMLElement} sidebar
 */
export function showSidebar(sidebar) {
  const field = h("input", {
    type: "search",
    placeholder: "Search",
    "aria-label": "Search bots, rooms and messages",
    maxlength: 200,
  });
  const [list, places, messages] = [h("div"), h("div.places"), new MessageSearch()];
  /** @param {MouseEvent} event */
  const create = (event) =>
    menu(event, [
      ["bot", "New Agent", () => navigate("#/bot")],
      ["room", "New room", () => navigate("#/room")],
      ["file", "Add or export a team", () => navigate("#/teams")],
    ]);
  const shortcut = h(
    "button.keys",
    { onclick: showPalette, title: "Jump to anything" },
    /Mac|iP/.test(navigator.platform) ? "⌘K" : "Ctrl K",
  );

  function draw() {
    syncLazyList(list, rosterItems(field.value.trim()));
    syncList(places, SIDEBAR_SCREENS.map(screenLinkItem));
  }

  field.addEventListener("input", () => {
    draw();
    messages.find(field.value.trim());
  });
  field.addEventListener("keydown", ({ key }) => {
    const first = key === "Enter" && sidebar.querySelector("a.row");
    if (first instanceof HTMLElement) first.click();
  });
  fill(
    sidebar,
    h("div.bar", h("a.brand", { href: "#/" }, "Retinue"), iconButton("plus", "New", create)),
    h("div.search", icon("search"), field, shortcut),
    h("div.scroll.roster", list, messages.element),
    places,
  );
  enableArrowKeys(sidebar, "input, a.row");
  on(ROSTER_EVENTS, onceAFrame(draw));
  draw();
}
