// The count of what waits for the person, in the tab's title and on the installed app's icon.

import { request } from "../lib/api.js";
import { onceAFrame } from "../lib/lists.js";
import { here } from "./router.js";
import { ownerOf, titleOf } from "./parties.js";
import { on, state } from "./state.js";

const HIDDEN_POLL = 30_000;

function show({ bots, rooms, looks, inbox }) {
  const hidden = new Set([...looks.values()].filter((look) => look.hidden).map(({ id }) => id));
  const unread = [...bots.values(), ...rooms.values()]
    .filter((row) => row.unread)
    .map((row) => row.id ?? row.name);
  const needing = [...inbox.values()].map(({ chat }) => ownerOf(chat));
  const count = new Set([...unread.filter((id) => !hidden.has(id)), ...needing]).size;
  const { screen, id } = here();
  const place = screen === "chat" ? `${titleOf(ownerOf(id))} · ` : "";
  document.title = `${count ? `(${count}) ` : ""}${place}Retinue`;
  navigator.setAppBadge?.(count).catch(() => {});
}

export function keepBadge() {
  on(
    ["bot", "bot.removed", "room", "room.removed", "chat", "look", "inbox", "route"],
    onceAFrame(() => show(state)),
  );
  // A hidden page follows no events.
  setInterval(() => document.hidden && request("GET", "/web/home").then(show, () => {}), HIDDEN_POLL);
}
