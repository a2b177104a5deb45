// Stores drafts, unsent messages and the layout in this browser, so that they survive a reload.

/** @import { Attachment } from "../types.js" */

/**
 * A message that the server has not confirmed.
 * @typedef {object} UnsentMessage
 * @property {string} key The server runs each key once, however often it is sent.
 * @property {string} chat
 * @property {string} text
 * @property {Attachment[]} attachments
 * @property {number} at In milliseconds.
 * @property {string | null} [error] Why it was refused.
 */

/**
 * The type of the value under each name.
 * @typedef {{
 *   "last-chat": string,
 *   dock: { panel: string },
 *   [text: `draft/${string}`]: string,
 *   [files: `attached/${string}`]: Attachment[],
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

/** Reads the unsent messages of all chats, the oldest first. */
export function readUnsent() {
  const stored = Object.keys(localStorage).filter((name) => name.startsWith(HOME));
  const names = [...stored.map((name) => name.slice(HOME.length)), ...overflow.keys()];
  const keys = names.filter((name) => name.startsWith("unsent/")).map((name) => name.slice("unsent/".length));
  return keys.flatMap((key) => readStored(`unsent/${key}`) ?? []).sort((a, b) => a.at - b.at);
}
