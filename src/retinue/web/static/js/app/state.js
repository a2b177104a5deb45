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
  machines: new Map(),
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
  machine: (machine) => state.machines.set(machine.name, machine),
  "machine.removed": ({ name }) => state.machines.delete(name),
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

function adopt(home) {
  for (const name of ["bots", "machines"]) state[name] = byKey(home[name], "name");
  for (const name of ["rooms", "looks", "inbox"]) state[name] = byKey(home[name], "id");
  snapshot = home.seq;
}

async function take(events) {
  if (events.some(({ type }) => type === "reset"))
    await get("/web/home").then(adopt, () => location.reload());
  await Promise.all([...watchers].map(({ prepare }) => prepare?.(events)));
  for (const { seq, type, data } of events) if (!(seq <= snapshot)) CHANGES[type]?.(data);
  notify(events);
}

/**
 * An ordinary request asks for the password if the sign-in has lapsed, which a stream cannot. It also finds
 * a new release of the app. Drafts and unsent messages are kept, so taking that up loses nothing.
 */
async function checkIn() {
  const answer = await get("/web/version").catch(() => null);
  if (answer && !import.meta.url.includes(answer.version)) location.reload();
}

function lost(failures) {
  checkIn();
  if (failures < 2) return;
  state.online = false;
  announce("offline");
}

/** The first snapshot comes with the page. */
export function start() {
  adopt(JSON.parse(document.getElementById("home").textContent));
  stream = new Stream(snapshot, take, lost);
  on(["ready"], checkIn);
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
