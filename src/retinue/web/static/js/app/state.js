// Holds the server's state as far as every screen needs it: one snapshot, and then the events that change it.

import { api } from "../lib/api.js";
import { requireElement } from "../lib/dom.js";
import { EventStream } from "./stream.js";

/**
 * @import {
 *   AppEvent, Appearance, Bot, EventData, EventType, InboxItem, LiveTurn, Machine, MemberState,
 *   PageEventType, Room, RoutineRun, Snapshot, TurnState
 * } from "../types.js"
 */

/** @typedef {TurnState | MemberState | RoutineRun["state"] | undefined} WorkState */

/**
 * A subscriber to the events.
 * @typedef {object} Watcher
 * @property {(events: AppEvent[]) => unknown} react
 * @property {(events: AppEvent[]) => Promise<void>} [prepare]
 */

/**
 * Whether a turn or a run has started and not ended.
 * @param {WorkState} state
 */
export const isStarted = (state) => state === "running" || state === "waiting";

/**
 * Whether a turn or a run has not ended.
 * @param {WorkState} state
 */
export const isOpen = (state) => state === "queued" || state === "held" || isStarted(state);

/** What the server holds. Bots and machines are keyed by their names, and the others by their ids. */
export const state = {
  /** @type {Map<string, Bot>} */
  bots: new Map(),
  /** @type {Map<string, Room>} */
  rooms: new Map(),
  /** @type {Map<string, Appearance>} */
  appearances: new Map(),
  /** @type {Map<string, InboxItem>} */
  inbox: new Map(),
  /** @type {Map<string, Machine>} */
  machines: new Map(),
  /** @type {Map<string, LiveTurn>} */
  live: new Map(),
  online: true,
  /** Why the server can save nothing for now. */
  storageProblem: "",
  safeguardProblem: "",
};
/** @type {Set<Watcher>} */
const watchers = new Set();
let snapshotSeq = 0;
/** @type {EventStream | undefined} */
let stream;

/**
 * Calls `react` with each batch of events, after the state has taken it in, until `signal` aborts.
 * @param {Watcher["react"]} react
 * @param {AbortSignal} [signal]
 * @param {Watcher["prepare"]} [prepare] It is awaited first, and fetches what the batch needs to be shown.
 */
export function watch(react, signal, prepare) {
  if (signal?.aborted) return;
  const watcher = { react, prepare };
  watchers.add(watcher);
  signal?.addEventListener("abort", () => watchers.delete(watcher));
}

/**
 * Calls `react` after events of these types, and when the state was fetched anew.
 * @param {EventType[]} types
 * @param {() => unknown} react
 * @param {AbortSignal} [signal]
 */
export function on(types, react, signal) {
  const wanted = new Set(["reset", ...types]);
  watch((events) => events.some(({ type }) => wanted.has(type)) && react(), signal);
}

/**
 * Tells the watchers of something that happened in this page.
 * @param {PageEventType} type
 */
export const announce = (type) => notify([{ type, data: {} }]);

/**
 * Hands a batch of events to every watcher.
 * @param {AppEvent[]} events
 */
function notify(events) {
  for (const { react } of [...watchers]) react(events);
}

/** @type {{ [T in EventType]?: (data: EventData[T]) => unknown }} */
const REDUCERS = {
  bot: (bot) => state.bots.set(bot.name, bot),
  "bot.removed": ({ name }) => state.bots.delete(name) && state.appearances.delete(name),
  room: (room) => state.rooms.set(room.id, room),
  "room.removed": ({ id }) => state.rooms.delete(id),
  chat: (chat) => Object.assign(state.rooms.get(chat.id) ?? {}, chat),
  machine: (machine) => state.machines.set(machine.name, machine),
  "machine.removed": ({ name }) => state.machines.delete(name),
  look: (appearance) => state.appearances.set(appearance.id, appearance),
  inbox: (item) => (item.open ? state.inbox.set(item.id, item) : state.inbox.delete(item.id)),
  connected() {
    state.live.clear();
    state.storageProblem = "";
    state.safeguardProblem = "";
  },
  storage({ problem }) {
    state.storageProblem = problem;
  },
  safeguards({ problem }) {
    state.safeguardProblem = problem;
  },
  ready() {
    state.online = true;
  },
  live: (live) => state.live.set(live.turn, live),
  turn: (turn) => isStarted(turn.state) || state.live.delete(turn.id),
  delta({ turn, text }) {
    const part = state.live.get(turn)?.parts.at(-1);
    if (part?.type === "text") part.text += text;
  },
};

/**
 * Changes the state as one event says.
 * @template {EventType} T
 * @param {T} type
 * @param {EventData[T]} data
 */
const applyEvent = (type, data) => REDUCERS[type]?.(data);

/**
 * Replaces the state with a snapshot.
 * @param {Snapshot} snapshot
 */
function applySnapshot({ seq, bots, machines, rooms, looks, inbox }) {
  state.bots = new Map(bots.map((bot) => [bot.name, bot]));
  state.machines = new Map(machines.map((machine) => [machine.name, machine]));
  state.rooms = new Map(rooms.map((room) => [room.id, room]));
  state.appearances = new Map(looks.map((appearance) => [appearance.id, appearance]));
  state.inbox = new Map(inbox.map((item) => [item.id, item]));
  snapshotSeq = seq;
}

/**
 * Takes a batch of events into the state, and then tells the watchers.
 * @param {AppEvent[]} events
 */
async function applyBatch(events) {
  if (events.some(({ type }) => type === "reset"))
    await api("GET /web/home").then(applySnapshot, () => location.reload());
  await Promise.all([...watchers].map(({ prepare }) => prepare?.(events)));
  for (const { seq, type, data } of events)
    if (seq === undefined || seq > snapshotSeq) applyEvent(type, data);
  notify(events);
}

/**
 * Reloads the page if the server has a new release of the app. Drafts and unsent messages are stored, so that
 * loses nothing. As an ordinary request it also asks for the password if the sign-in has lapsed, which a
 * stream cannot.
 */
async function checkVersion() {
  const answer = await api("GET /web/version").catch(() => null);
  if (answer && !import.meta.url.includes(answer.version)) location.reload();
}

/**
 * Marks the app as offline once the stream has failed twice in a row.
 * @param {number} failures
 */
function onConnectionLost(failures) {
  checkVersion();
  if (failures < 2) return;
  state.online = false;
  announce("offline");
}

/** Reads the snapshot that came with the page, and follows the events from there. */
export function startState() {
  applySnapshot(JSON.parse(requireElement("#home", HTMLScriptElement).text));
  stream = new EventStream(snapshotSeq, applyBatch, onConnectionLost);
  on(["ready"], checkVersion);
}

/** Opens the event stream anew, at once. */
export const reconnect = () => stream?.connect();

/**
 * Resolves when the state meets the condition, as it will once the events of a request have come.
 * @param {() => boolean} condition
 * @returns {Promise<void>}
 */
export function until(condition) {
  const done = new AbortController();
  return new Promise((resolve) => {
    function check() {
      if (!condition()) return;
      done.abort();
      resolve();
    }
    watch(check, done.signal);
    check();
  });
}
