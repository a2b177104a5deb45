// Sends messages, and stores each until the server confirms it. They survive a reload, and each runs once.

import { announce, on, reconnect, watch } from "../app/state.js";
import { ApiError, api } from "../lib/api.js";
import { flatten } from "../lib/dom.js";
import { readStored, readUnsent, writeStored } from "../lib/storage.js";

/** @import { UnsentMessage } from "../lib/storage.js" */
/** @import { Attachment, Turn } from "../types.js" */

const SEND_TIMEOUT_MS = 20_000;
const RETRY_MS = 3000;
const FILES_MISSING = "Not all of its files arrived. Edit it, and attach them again.";
/**
 * The messages that the server has confirmed, by key. They show from here until their turn's event comes.
 * @type {Map<string, UnsentMessage>}
 */
const confirmed = new Map();
/**
 * The keys of the messages that wait for their files.
 * @type {Set<string>}
 */
const uploading = new Set();
let flushing = false;
let timer = 0;

/**
 * Lists a chat's messages that have no turn yet.
 * @param {string} chat
 */
export const unsent = (chat) =>
  [...confirmed.values(), ...readUnsent()].filter((message) => message.chat === chat);

/**
 * Whether a message waits for its files.
 * @param {UnsentMessage} message
 */
export const isUploading = ({ key }) => uploading.has(key);

/**
 * Whether a chat has a message that the server refused.
 * @param {string} chat
 */
export const hasRefusedMessage = (chat) =>
  unsent(chat).some((message) => message.error && !isUploading(message));

/**
 * Stores a message, and has it shown.
 * @param {UnsentMessage} message
 */
function save(message) {
  writeStored(`unsent/${message.key}`, message);
  announce("outbox");
}

/**
 * Forgets a message.
 * @param {UnsentMessage} message
 */
export function discard({ key }) {
  writeStored(`unsent/${key}`, null);
  confirmed.delete(key);
  announce("outbox");
}

/**
 * Queues a message, whether or not it was refused before.
 * @param {UnsentMessage} message
 */
export function resend(message) {
  save({ ...message, error: null });
  flush();
}

/**
 * Sends a message once its files have arrived. Until then, a reload finds it as refused.
 * @param {string} chat
 * @param {string} text
 * @param {Attachment[]} [attachments]
 * @param {Promise<Attachment | undefined>[]} [coming] The uploads that have not finished.
 * @param {string} [replaces] The turn of the last message, if this is to take its place.
 */
export async function send(chat, text, attachments = [], coming = [], replaces = undefined) {
  const key = crypto.getRandomValues(new Uint32Array(4)).join("-");
  const message = {
    key,
    chat,
    text,
    attachments,
    replaces,
    at: Math.max(Date.now(), (readUnsent().at(-1)?.at ?? 0) + 1),
  };
  if (coming.length) {
    uploading.add(key);
    save({ ...message, error: FILES_MISSING });
    const arrived = await Promise.all(coming);
    uploading.delete(key);
    message.attachments = [...attachments, ...flatten(arrived)];
    if (!arrived.every(Boolean)) {
      save({ ...message, error: FILES_MISSING });
      return flush();
    }
  }
  resend(message);
}

/**
 * Posts a message, and returns false if the server could not be reached. A refused message stays, with the
 * reason, for the person to mend.
 * @param {UnsentMessage} message
 */
async function deliver(message) {
  const { chat, text, key, attachments, replaces } = message;
  const body = { text, key, replaces, attachments: attachments.map(({ id }) => id) };
  try {
    await api("POST /chats/{id}/messages", { id: chat, body, signal: AbortSignal.timeout(SEND_TIMEOUT_MS) });
    if (readStored(`unsent/${key}`)) confirmed.set(key, message);
    writeStored(`unsent/${key}`, null);
    // If no event comes, an earlier try had delivered it, or the stream has died unnoticed.
    setTimeout(() => {
      if (!confirmed.has(key)) return;
      discard(message);
      reconnect();
    }, RETRY_MS);
  } catch (error) {
    // A full disk passes like a lost connection.
    if (!(error instanceof ApiError && error.status) || error.status === 503) return false;
    save({ ...message, error: error.message });
  }
  return true;
}

/** Finds the next message to deliver. None overtakes an earlier one of its chat that waits for its files. */
function firstWaiting() {
  const all = readUnsent();
  const blocking = all.filter(isUploading);
  return all.find(
    ({ error, chat, at }) => !error && !blocking.some((one) => one.chat === chat && one.at < at),
  );
}

/** Delivers the stored messages in order, and tries again later if the server cannot be reached. */
async function flush() {
  if (flushing) return;
  flushing = true;
  clearTimeout(timer);
  let next = firstWaiting();
  while (next && (await deliver(next))) next = firstWaiting();
  flushing = false;
  if (next) timer = setTimeout(flush, RETRY_MS);
}

/**
 * Gives the key of the message that a turn was made from.
 * @param {Turn} turn
 */
export const keyOf = (turn) => turn.key?.split("/").at(-1) ?? "";

/** Sends what is stored whenever the server is reached, and forgets each message when its turn appears. */
export function startOutbox() {
  on(["ready"], flush);
  watch((events) => {
    for (const { type, data } of events) {
      if (type !== "turn" || data.author !== "user") continue;
      writeStored(`unsent/${keyOf(data)}`, null);
      confirmed.delete(keyOf(data));
    }
  });
}
