// Stores drafts, unsent messages and the layout in this browser, so that they survive a reload.

/** @import { Attachment } from "../types.js" */

/**
 * A message that the server has not confirmed.
 * @typedef {object} UnsentMessage
 * @property {string} key The server runs each key once, however often it is sent.
 * @property {string} chat
 * @property {string} text
 * @property {Attachment[]} attachments
 * @property {string} [replaces] The turn of the last message, if this is an edit of that one.
 * @property {number} at In milliseconds.
 * @property {string | null} [error] Why it was refused.
 */

/**
 * The type of the value under each name.
 * @typedef {{
 *   "last-chat": string,
 *   contacts: Record<string, string>,
 *   dock: { panel: string },
 *   [text: `draft/${string}`]: string,
 *   [files: `attached/${string}`]: Attachment[],
 *   [edit: `editing/${string}`]: { turn: string, draft: { text: string, attachments: Attachment[] } },
 *   [message: `unsent/${string}`]: UnsentMessage,
 *   [group: `flipped/${string}`]: boolean,
 *   [fields: `form/${string}`]: Record<string, string>,
 * }} StoredValues
 */

// One address may serve one Hermes home today and another, such as the demo's, tomorrow.
const HOME = `${document.documentElement.dataset.home}/`;

/**
 * The values that the browser had no room for, as JSON. They last as long as the page, so leaving asks first.
 * @type {Map<string, string>}
 */
const overflow = new Map();
addEventListener("beforeunload", (event) => overflow.size && event.preventDefault());

/**
 * Reads a value, which is null if none is stored.
 * @template {keyof StoredValues} N
 * @param {N} name
 * @returns {StoredValues[N] | null}
 */
export const readStored = (name) =>
  JSON.parse(overflow.get(name) ?? localStorage.getItem(HOME + name) ?? "null");

/**
 * Stores a value. A falsy one removes what is stored.
 * @template {keyof StoredValues} N
 * @param {N} name
 * @param {StoredValues[N] | false | null} value
 */
export function writeStored(name, value) {
  overflow.delete(name);
  if (!value) return localStorage.removeItem(HOME + name);
  try {
    localStorage.setItem(HOME + name, JSON.stringify(value));
  } catch {
    localStorage.removeItem(HOME + name);
    overflow.set(name, JSON.stringify(value));
  }
}

/** Lists the names of all stored values. */
function storedNames() {
  const stored = Object.keys(localStorage).filter((name) => name.startsWith(HOME));
  return [...stored.map((name) => name.slice(HOME.length)), ...overflow.keys()];
}

/** Reads the unsent messages of all chats, the oldest first. */
export function readUnsent() {
  const keys = storedNames().flatMap((name) => name.match(/^unsent\/(.*)/)?.[1] ?? []);
  return keys.flatMap((key) => readStored(`unsent/${key}`) ?? []).sort((a, b) => a.at - b.at);
}

// The start of a name, the bot or room that it belongs to, and the rest.
const OF_CONTACT = /^(draft\/|attached\/|form\/bot\/|form\/routine\/|)(room:\w+|[^:/]+)(.*)$/;

/**
 * Moves what is stored for bots or rooms to their new names, and removes what belongs to one that has none.
 * @param {Map<string, string | undefined>} moves
 */
export function moveStored(moves) {
  /** @param {string} name */
  function moved(name) {
    const [, start, owner, rest] = name.match(OF_CONTACT) ?? [];
    return moves.has(owner) ? moves.get(owner) && start + moves.get(owner) + rest : name;
  }
  for (const message of readUnsent()) {
    const chat = moved(message.chat);
    writeStored(`unsent/${message.key}`, chat ? { ...message, chat } : null);
  }
  const names = /** @type {`draft/${string}`[]} */ (
    storedNames().filter((name) => name.match(OF_CONTACT)?.[1])
  );
  const values = names.map(readStored);
  for (const name of names) writeStored(name, null);
  names.forEach((name, index) => {
    const to = /** @type {typeof name | undefined} */ (moved(name));
    if (to) writeStored(to, values[index]);
  });
}
