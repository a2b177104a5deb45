// Bots and rooms in one shape: whoever the person can chat with.

import { url } from "../lib/api.js";
import { fold } from "../lib/format.js";
import { machineOf } from "./machines.js";
import { state } from "./state.js";

export const MAIN = "default";

export const isRoom = (id) => id.startsWith("room:");

/** The bot or room whose chat this is. A bot's other chats are "name:…". */
export const ownerOf = (chat) => (isRoom(chat) ? chat : chat.split(":")[0]);

/** A member's own chat for a room is "name:room:…", and the person reads it in the room. */
export const chatLink = (id) => url`#/chat/${id.replace(/^.+:(?=room:)/, "")}`;
export const settingsLink = (id) => (isRoom(id) ? url`#/room/${id}` : url`#/bot/${id}`);
export const traceLink = (turn) => url`#/trace/${turn}`;

const OWN = new Map([
  ["user", "You"],
  ["retinue", "Retinue"],
  ["hermes", "Hermes"],
]);
const GUESTS = new Map([
  ["user", "Someone"],
  ["room", "A room"],
  ["peer", "A peer"],
]);

/** For a bot's name or a room's id. One on another machine always says so, and cannot pass for one here. */
export function titleOf(id) {
  const title = state.bots.get(id)?.title ?? state.rooms.get(id)?.name ?? id.split("@")[0];
  return machineOf(id) ? `${title} on ${machineOf(id)}` : title;
}

/** For a message's author: "@" and a bot's name, or someone else. */
export function authorOf(author) {
  if (author.startsWith("@")) return titleOf(author.slice(1));
  const [who, machine] = author.split("@");
  return machine ? `${GUESTS.get(who) ?? who} on ${machine}` : (OWN.get(who) ?? who);
}

export function party(id) {
  const row = state.bots.get(id) ?? state.rooms.get(id);
  if (!row) return undefined;
  const members = row.members?.map(({ name }) => name);
  return {
    ...row,
    ...state.looks.get(id),
    id,
    title: row.title ?? row.name,
    handle: members ? "" : (row.handle ?? id),
    description: members?.map(titleOf).join(", ") ?? row.description,
  };
}

/** The most recently active first, each with whether it `needsYou`. */
export function parties() {
  const needy = new Set([...state.inbox.values()].map(({ chat }) => ownerOf(chat)));
  const all = [...state.bots.keys(), ...state.rooms.keys()].map(party);
  for (const one of all) one.needsYou = needy.has(one.id);
  return all.sort((a, b) => (b.last?.at ?? 0) - (a.last?.at ?? 0));
}

/** Those of `candidates` that fit what was typed, the ones whose title or handle begins with it first. */
export function matching(candidates, typed) {
  if (!typed) return candidates;
  const wanted = fold(typed).replace(/^@/, "");
  const words = wanted.split(/\s+/);
  const [first, rest] = [[], []];
  for (const candidate of candidates) {
    const { title, handle = "", description = "" } = candidate;
    const text = fold(`\n${title}\n${handle} ${description}`);
    if (words.every((word) => text.includes(word)))
      (text.includes(`\n${wanted}`) ? first : rest).push(candidate);
  }
  return [...first, ...rest];
}
