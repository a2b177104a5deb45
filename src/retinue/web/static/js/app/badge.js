// Shows the number of chats that wait for the person, in the tab's title and on the installed app's icon.

import { request } from "../lib/api.js";
import { onceAFrame } from "../lib/lists.js";
import { ownerOf, titleOf } from "./contacts.js";
import { currentRoute } from "./navigation.js";
import { on, state } from "./state.js";

/** @import { Snapshot } from "../types.js" */

const HIDDEN_POLL_MS = 30_000;

/**
 * Counts the chats that are unread or have an inbox item, and shows the count.
 * @param {Pick<Snapshot, "bots" | "rooms" | "looks" | "inbox">} snapshot
 */
function showCount({ bots, rooms, looks: appearances, inbox }) {
  const hidden = new Set(appearances.filter(({ hidden }) => hidden).map(({ id }) => id));
  const unread = [
    ...bots.filter((bot) => bot.unread).map(({ name }) => name),
    ...rooms.filter((room) => room.unread).map(({ id }) => id),
  ];
  const needing = inbox.map(({ chat }) => ownerOf(chat));
  const count = new Set([...unread.filter((id) => !hidden.has(id)), ...needing]).size;
  const { screen, id } = currentRoute();
  const place = screen === "chat" ? `${titleOf(ownerOf(id))} · ` : "";
  document.title = `${count ? `(${count}) ` : ""}${place}Retinue`;
  navigator.setAppBadge?.(count).catch(() => {});
}

/** Keeps the count current from now on. */
export function startBadge() {
  on(
    ["bot", "bot.removed", "room", "room.removed", "chat", "look", "inbox", "route"],
    onceAFrame(() =>
      showCount({
        bots: [...state.bots.values()],
        rooms: [...state.rooms.values()],
        looks: [...state.appearances.values()],
        inbox: [...state.inbox.values()],
      }),
    ),
  );
  // A hidden page follows no events.
  setInterval(() => document.hidden && request("GET /web/home").then(showCount, () => {}), HIDDEN_POLL_MS);
}
