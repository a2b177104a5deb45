// What the server holds, as far as every screen needs it: one snapshot, then the events.

import { get } from "../lib/api.js";
import { Stream } from "./stream.js";

export const STARTED = ["running", "waiting"];
export const OPEN = ["queued", "held", ...STARTED];

export const state = {
  bots: new Map(),
  rooms: new Map(),
  looks: new Map(),
  inbox: new Map(),
  live: new Map(), // By turn: what it has said and done so far.
  online: true,
};
const watchers = new Set();
let snapshot, stream;

/**
 * Until `signal` aborts, calls `react` with each batch of events, after the state has taken it in.
 * `prepare` is awaited before that, for what must be fetched so that the batch shows in one piece.
 */
export function watch(react, signal, prepare) {
  if (signal?.aborted) return;
  const watcher = { react, prepare };
  watchers.add(watcher);
  signal?.addEventListener("abort", () => watchers.delete(watcher));
}

/** Calls `react` after events of these types, and when the state was fetched anew. */
export function on(types, react, signal) {
  const wanted = new Set(["reset", ...types]);
  watch((events) => events.some(({ type }) => wanted.has(type)) && react(), signal);
}

/** Tell the screens of something that happened in this page. */
export const announce = (type, data = {}) => notify([{ type, data }]);

function notify(events) {
  for (const { react } of [...watchers]) react(events);
}

const CHANGES = {
  bot: (bot) => state.bots.set(bot.name, bot),
  "bot.removed": ({ name }) => state.bots.delete(name) && state.looks.delete(name),
  room: (room) => state.rooms.set(room.id, room),
  "room.removed": ({ id }) => state.rooms.delete(id),
  chat: (chat) => Object.assign(state.rooms.get(chat.id) ?? {}, chat),
  look: (look) => state.looks.set(look.id, look),
  inbox: (item) => (item.open ? state.inbox.set(item.id, item) : state.inbox.delete(item.id)),
  connected: () => state.live.clear(),
  ready: () => (state.online = true),
  live: (live) => state.live.set(live.turn, live),
  turn: (turn) => STARTED.includes(turn.state) || state.live.delete(turn.id),
  delta({ turn, text }) {
    const part = state.live.get(turn)?.parts.at(-1);
    if (part) part.text += text;
  },
};

const byKey = (rows, key) => new Map(rows.map((row) => [row[key], row]));

async function fetchState() {
  const home = await get("/web/home");
  // Drafts and unsent messages are kept, so taking up a new release of the app loses nothing.
  if (!import.meta.url.includes(home.version)) location.reload();
  state.bots = byKey(home.bots, "name");
  for (const name of ["rooms", "looks", "inbox"]) state[name] = byKey(home[name], "id");
  snapshot = home.seq;
}

async function take(events) {
  if (events.some(({ type }) => type === "reset")) await fetchState().catch(() => location.reload());
  await Promise.all([...watchers].map(({ prepare }) => prepare?.(events)));
  for (const { seq, type, data } of events) if (!(seq <= snapshot)) CHANGES[type]?.(data);
  notify(events);
}

/** The stream cannot say why it failed. An ordinary request can: it asks for the password if that is why. */
async function lost(failures) {
  if (failures > 1) {
    state.online = false;
    announce("offline");
  }
  const answer = await get("/web/version").catch(() => null);
  if (answer && !import.meta.url.includes(answer.version)) location.reload();
}

export async function start() {
  await fetchState();
  stream = new Stream(snapshot, take, lost);
}

export const reconnect = () => stream?.connect();

/** Resolves when the state meets the condition, as it will once the events of a request have come. */
export function until(condition) {
  const done = new AbortController();
  return new Promise((resolve) => {
    const check = () => condition() && (done.abort(), resolve());
    watch(check, done.signal);
    check();
  });
}
