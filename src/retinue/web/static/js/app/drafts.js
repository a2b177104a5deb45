// Keeps what this browser has stored for a chat with its bot or room, which may be renamed or deleted elsewhere.

import { moveStored, readStored, writeStored } from "../lib/storage.js";
import { on, state } from "./state.js";

/** Moves the drafts of each renamed bot, and drops those of each deleted one, so that no namesake gets them. */
function followContacts() {
  const before = readStored("contacts") ?? {};
  /** @type {Record<string, string>} */
  const names = {};
  for (const { id, name } of state.bots.values()) names[id] = name;
  for (const id of state.rooms.keys()) names[id] = id;
  const changed = Object.keys(before).filter((id) => names[id] !== before[id]);
  if (changed.length) moveStored(new Map(changed.map((id) => [before[id], names[id]])));
  if (changed.length || Object.keys(names).length !== Object.keys(before).length)
    writeStored("contacts", names);
}

/** Follows the bots and rooms from now on. Call it before anything reads a draft. */
export function startDrafts() {
  let count = 0;
  followContacts();
  on(["bot.removed", "room.removed"], followContacts);
  on(["bot", "room"], () => {
    if (count !== state.bots.size + state.rooms.size) followContacts();
    count = state.bots.size + state.rooms.size;
  });
}
