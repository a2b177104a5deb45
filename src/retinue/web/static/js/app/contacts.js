// Contacts are the bots and rooms that the person can chat with. This module names, finds and lists them.

import { dateAndTime, humanize, searchKey } from "../lib/format.js";
import { state } from "./state.js";

/** @import { Appearance, Bot, ChatSummary, Member, Room } from "../types.js" */

/**
 * A bot or a room, with its place in the roster. Its id is the bot's name or the room's id.
 * @typedef {ChatSummary & Partial<Omit<Bot & Appearance, "activity">> & ContactFields} Contact
 */

/**
 * The fields that bots and rooms are given alike.
 * @typedef {object} ContactFields
 * @property {string} id
 * @property {string} title
 * @property {string} handle What follows the "@" that mentions it. A room has none.
 * @property {string} description
 * @property {Bot["activity"] | Room["activity"]} activity
 * @property {Member[]} [members]
 * @property {boolean} [needsYou] Whether it has an inbox item. Only `allContacts` sets this.
 */

/** The name of Hermes' main profile. */
export const MAIN_BOT = "default";

/**
 * Whether an id is a room's.
 * @param {string} id
 */
export const isRoom = (id) => id.startsWith("room:");

/**
 * Gives the id of the bot or room that a chat belongs to. A bot's other chats are "name:…".
 * @param {string} chat
 */
export const ownerOf = (chat) => (isRoom(chat) ? chat : chat.split(":")[0]);

const LOCAL_AUTHORS = new Map([
  ["user", "You"],
  ["guest", "Guest"],
  ["retinue", "Retinue"],
  ["hermes", "Hermes"],
]);
const REMOTE_AUTHORS = new Map([
  ["user", "Someone"],
  ["room", "A room"],
  ["peer", "A peer"],
]);

/**
 * Whether another bot on the same machine has this bot's title.
 * @param {string} id
 */
export function hasNamesake(id) {
  const title = state.bots.get(id)?.title;
  for (const bot of state.bots.values())
    if (bot.title === title && bot.name !== id && machineOf(bot.name) === machineOf(id)) return true;
  return false;
}

/**
 * Gives the title of a bot or a room. One on another machine says so, and cannot pass for one here.
 * @param {string} id
 */
export function titleOf(id) {
  const title = state.bots.get(id)?.title ?? state.rooms.get(id)?.name ?? id.split("@")[0];
  const distinct = hasNamesake(id) ? `${title} (@${id.split("@")[0]})` : title;
  return machineOf(id) ? `${distinct} on ${machineOf(id)}` : distinct;
}

/**
 * Gives the name to show for a message's author.
 * @param {string} author
 */
export function authorName(author) {
  if (author.startsWith("@")) return titleOf(author.slice(1));
  const [who, machine] = author.split("@");
  return machine ? `${REMOTE_AUTHORS.get(who) ?? who} on ${machine}` : (LOCAL_AUTHORS.get(who) ?? who);
}

/**
 * Finds a bot by its name, or a room by its id.
 * @param {string} id
 * @returns {Contact | undefined}
 */
export function findContact(id) {
  const [bot, room, appearance] = [state.bots.get(id), state.rooms.get(id), state.appearances.get(id)];
  if (bot) return { ...bot, ...appearance, id, handle: bot.handle ?? id };
  if (!room) return undefined;
  const description = room.members.map(({ name }) => titleOf(name)).join(", ");
  return { ...room, ...appearance, title: room.name, handle: "", description };
}

/** Lists all bots and rooms, the most recently active first. */
export function allContacts() {
  const withItems = new Set([...state.inbox.values()].map(({ chat }) => ownerOf(chat)));
  const all = [...state.bots.keys(), ...state.rooms.keys()].flatMap((id) => findContact(id) ?? []);
  for (const contact of all) contact.needsYou = withItems.has(contact.id);
  return all.sort((a, b) => (b.last?.at ?? 0) - (a.last?.at ?? 0));
}

/**
 * Lists the roster's sections that hold some of these contacts.
 * @param {Contact[]} contacts
 */
export const sectionNames = (contacts) => [...new Set(contacts.flatMap(({ section }) => section || []))];

/**
 * Keeps the candidates that fit what was typed. Those whose title or handle begins with it come first.
 * @template {{ title: string, handle?: string, description?: string }} T
 * @param {T[]} candidates
 * @param {string} typed
 */
export function filterByName(candidates, typed) {
  if (!typed) return candidates;
  const wanted = searchKey(typed).replace(/^@/, "");
  const words = wanted.split(/\s+/);
  /** @type {[T[], T[]]} */
  const [first, rest] = [[], []];
  for (const candidate of candidates) {
    const { title, handle = "", description = "" } = candidate;
    const text = searchKey(`\n${title}\n${handle} ${description}`);
    if (words.every((word) => text.includes(word)))
      (text.includes(`\n${wanted}`) ? first : rest).push(candidate);
  }
  return [...first, ...rest];
}

/**
 * Names the machine of a remote bot or author, as in "scout@homelab". It is undefined for this machine's.
 * @param {string} who
 * @returns {string | undefined}
 */
export const machineOf = (who) => who.slice(1).split("@")[1];

/**
 * Whether the bot can be edited from here, and its routines seen.
 * @param {string} bot
 */
export function isManaged(bot) {
  const machine = machineOf(bot);
  return !machine || Boolean(state.machines.get(machine)?.may.manage);
}

/**
 * Says when a machine last answered.
 * @param {number | null} [at]
 */
export const lastSeen = (at) => (at ? `Last seen ${dateAndTime(at)}` : "Not connected yet");

/**
 * Describes a bot whose machine does not answer, as in "Offline · Last seen …".
 * @param {Contact} contact
 */
export const offlineStatus = ({ machine = "", seen }) =>
  `${humanize(state.machines.get(machine)?.state ?? "offline")} · ${lastSeen(seen)}`;

/**
 * Says which rooms lose members if these bots go, as a sentence to append. It is empty if none does.
 * @param {(bot: string) => boolean} goes
 */
export function seatsLost(goes) {
  const losses = [...state.rooms.values()].flatMap(({ name, members }) => {
    const lost = members.map((member) => member.name).filter(goes);
    return lost.length ? ` The room ${name} loses ${lost.map(titleOf).join(", ")}.` : [];
  });
  return losses.join("");
}
