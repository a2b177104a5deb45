// Messages that the server has not confirmed. They survive a reload, and their keys make each run once.

import { announce, on, reconnect, watch } from "../app/state.js";
import { post, url } from "../lib/api.js";
import { keep, recall, recallAll } from "../lib/kept.js";

const PATIENCE = 20_000;
const PAUSE = 3000;
const FILES_MISSING = "Not all of its files arrived. Edit it, and attach them again.";
// Confirmed, and shown from here until the event of their turn has come.
const confirmed = new Map();
const uploading = new Set(); // The keys of those that wait for their files.
let flushing = false;
let timer;

const stored = () => recallAll("unsent/").sort((a, b) => a.at - b.at);

export const unsent = (chat) =>
  [...confirmed.values(), ...stored()].filter((message) => message.chat === chat);

export const isUploading = ({ key }) => uploading.has(key);
export const isRefused = (chat) => unsent(chat).some((message) => message.error && !isUploading(message));

function save(message) {
  keep(`unsent/${message.key}`, message);
  announce("outbox");
}

export function discard({ key }) {
  keep(`unsent/${key}`, null);
  confirmed.delete(key);
  announce("outbox");
}

export function resend(message) {
  save({ ...message, error: null });
  flush();
}

/** `coming` are promises of more attachments. Until all are kept, a reload finds the message as refused. */
export async function send(chat, text, attachments = [], coming = []) {
  const key = crypto.getRandomValues(new Uint32Array(4)).join("-");
  const message = { key, chat, text, attachments, at: Math.max(Date.now(), (stored().at(-1)?.at ?? 0) + 1) };
  if (coming.length) {
    uploading.add(key);
    save({ ...message, error: FILES_MISSING });
    const arrived = await Promise.all(coming);
    uploading.delete(key);
    message.attachments = [...attachments, ...arrived.filter(Boolean)];
    if (!arrived.every(Boolean)) return save({ ...message, error: FILES_MISSING });
  }
  resend(message);
}

/** False if the server could not be reached. A refused message stays, with the reason, for the person to mend. */
async function deliver(message) {
  const { chat, text, key, attachments } = message;
  const body = { text, key, attachments: attachments.map(({ id }) => id) };
  try {
    await post(url`/chats/${chat}/messages`, body, AbortSignal.timeout(PATIENCE));
    if (recall(`unsent/${key}`)) confirmed.set(key, message);
    keep(`unsent/${key}`, null);
    // If no event comes, an earlier try had delivered it, or the stream has died unnoticed.
    setTimeout(() => confirmed.has(key) && (discard(message), reconnect()), PAUSE);
  } catch (error) {
    if (!error.status) return false;
    save({ ...message, error: error.message });
  }
  return true;
}

async function flush() {
  if (flushing) return;
  flushing = true;
  clearTimeout(timer);
  let next;
  while ((next = stored().find(({ error }) => !error)) && (await deliver(next)));
  flushing = false;
  if (next) timer = setTimeout(flush, PAUSE);
}

export const keyOf = (turn) => turn.key?.split("/").at(-1);

export function keepSending() {
  on(["ready"], flush);
  watch((events) => {
    for (const { type, data } of events) {
      if (type !== "turn" || data.author !== "user") continue;
      keep(`unsent/${keyOf(data)}`, null);
      confirmed.delete(keyOf(data));
    }
  });
}
