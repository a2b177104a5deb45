// Holds a stretch of one chat's entries and their turns, and keeps it current with the events.

import { findContact, ownerOf } from "../app/contacts.js";
import { isOpen, watch } from "../app/state.js";
import { api } from "../lib/api.js";

/** @import { AppEvent, ChatPage, Entry, EventType, Turn } from "../types.js" */

/**
 * An entry with its revision: the `seq` at which this copy of it arrived.
 * @typedef {Entry & { revision?: number }} LoadedEntry
 */

const RENDER_WAIT_MS = 1000;
const MAX_MESSAGES = 300;
/** @type {EventType[]} */
const STREAMING_EVENTS = ["delta", "live", "ping", "draft"];

/**
 * Lists where the messages are among the entries. Tools are folded, so they do not count towards a page.
 * @param {Entry[]} entries
 */
const messageIndexes = (entries) => entries.flatMap(({ role }, index) => (role === "tool" ? [] : index));

/** The loaded part of a chat. `older` and `newer` say whether it has entries beyond that part. */
export class Conversation {
  /** @type {LoadedEntry[]} */
  entries = [];
  /** @type {Map<string, Turn>} */
  turns = new Map();
  older = false;
  newer = false;
  #seq = Infinity;
  /**
   * The events that came while a page was being fetched.
   * @type {AppEvent[] | null}
   */
  #missed = null;
  #fetching = Promise.resolve();

  /**
   * @param {string} id
   * @param {AbortSignal} signal
   * @param {(arrived: Entry[], onlyLive?: boolean) => void} onChange It gets the entries that have just
   *   arrived, and whether only running turns can have changed.
   */
  constructor(id, signal, onChange) {
    this.id = id;
    this.onChange = onChange;
    watch(
      (events) => this.#onEvents(events),
      signal,
      (events) => this.#fetchRenderings(events),
    );
  }

  /** Whether a message sent from this chat is still with another bot. */
  get awaitsTeammate() {
    return [...this.turns.values()].some(({ chat, state }) => chat !== this.id && isOpen(state));
  }

  /**
   * Starts afresh at the newest page, or around an entry.
   * @param {string | null} [at] The entry's id.
   */
  open(at) {
    return this.#fetch({ at: at || undefined }, (page) => {
      this.entries = page.entries;
      this.older = page.more;
      this.newer = page.newer;
      this.turns = new Map();
    });
  }

  /** Adds the page before the first entry. */
  loadOlder() {
    const { id } = this.entries[0];
    return this.#fetch({ before: id }, (page) => {
      if (this.entries[0]?.id !== id) return;
      const entries = [...page.entries, ...this.entries];
      this.#narrowTo(entries.slice(0, messageIndexes(entries).at(MAX_MESSAGES)));
      this.older = page.more;
      this.newer ||= entries.length > this.entries.length;
    });
  }

  /** Adds the page after the last entry. */
  loadNewer() {
    const id = this.entries.at(-1)?.id;
    return this.#fetch({ after: id }, (page) => {
      if (this.entries.at(-1)?.id !== id) return;
      this.entries = [...this.entries, ...page.entries];
      this.newer = page.newer;
      this.dropOldest();
    });
  }

  /** Forgets the oldest entries past the limit, since a chat may stay open for weeks. */
  dropOldest() {
    const last = messageIndexes(this.entries).at(-MAX_MESSAGES - 1);
    if (last === undefined) return;
    this.#narrowTo(this.entries.slice(last + 1));
    this.older = true;
  }

  /**
   * Keeps only these entries, and the turns that belong to them or are still open.
   * @param {LoadedEntry[]} entries
   */
  #narrowTo(entries) {
    this.entries = entries;
    const shown = new Set(entries.map(({ turn }) => turn).filter(Boolean));
    for (const { id, parent, state } of this.turns.values())
      if (!shown.has(id) && !shown.has(parent) && !isOpen(state)) this.turns.delete(id);
  }

  /**
   * Fetches a page, one at a time. The events that came meanwhile are applied again, since the page may be
   * older.
   * @param {{ at?: string, before?: number, after?: number }} position
   * @param {(page: ChatPage) => void} insert It puts the page's entries in their place.
   */
  #fetch(position, insert) {
    const run = async () => {
      /** @type {AppEvent[]} */
      const missed = [];
      this.#missed = missed;
      const page = await api("GET /web/chat", { id: this.id, ...position }).finally(() => {
        this.#missed = null;
      });
      insert({ ...page, entries: page.entries.map((entry) => ({ ...entry, revision: page.seq })) });
      for (const turn of page.turns) this.turns.set(turn.id, turn);
      this.#seq = Math.min(this.#seq, page.seq);
      this.#apply(missed.filter(({ seq = 0 }) => seq > page.seq));
      this.onChange([]);
    };
    this.#fetching = this.#fetching.then(run, run);
    return this.#fetching;
  }

  /**
   * Fetches the HTML of new entries. They replace a streamed reply, so they wait a moment for it, and show as
   * text if it takes longer.
   * @param {AppEvent[]} events
   */
  async #fetchRenderings(events) {
    const fresh = events.flatMap(({ type, data }) => (type === "entry" && data.chat === this.id ? data : []));
    const leftOver = events.some(({ type }) => type === "ready") ? this.entries : [];
    const entries = [...leftOver, ...fresh].filter(({ role, html }) => role !== "tool" && html === undefined);
    if (!entries.length) return;
    let late = false;
    const rendered = api("POST /web/dress", { body: entries.map(({ id }) => id) }).then(
      (renderings) => {
        for (const entry of entries) Object.assign(entry, renderings[entry.id]);
        if (late) this.onChange([]);
      },
      () => {}, // It is tried again when the stream is back.
    );
    await Promise.race([rendered, new Promise((resolve) => setTimeout(resolve, RENDER_WAIT_MS))]);
    late = true;
  }

  /** @param {AppEvent[]} events */
  #onEvents(events) {
    this.#missed?.push(...events);
    const stale = events.some(
      ({ type, data }) => type === "reset" || (type === "chat.reset" && data.id === this.id),
    );
    if (stale && findContact(ownerOf(this.id))) this.open();
    const arrived = this.#apply(events.filter(({ seq = 0 }) => seq > this.#seq));
    this.onChange(
      arrived,
      events.every(({ type }) => STREAMING_EVENTS.includes(type)),
    );
  }

  /**
   * Takes in this chat's turns and entries, and returns the entries that are new.
   * @param {AppEvent[]} events
   */
  #apply(events) {
    const arrived = [];
    for (const { seq, type, data } of events) {
      if (type === "turn" && this.#concerns(data)) this.turns.set(data.id, data);
      if (type !== "entry" || data.chat !== this.id) continue;
      // The object itself is kept, since its HTML may still be on its way to it.
      const entry = Object.assign(data, { revision: seq });
      const known = this.entries.findLastIndex(({ id }) => id === data.id);
      if (known >= 0) this.entries[known] = entry;
      else if (!this.newer && entry.id > (this.entries.at(-1)?.id ?? 0)) {
        this.entries.push(entry);
        arrived.push(entry);
      }
    }
    return arrived;
  }

  /**
   * Whether a turn is in this chat, or was caused by one that is.
   * @param {Turn} turn
   */
  #concerns(turn) {
    return (
      turn.chat === this.id ||
      turn.data.room === this.id ||
      this.turns.has(turn.id) ||
      (turn.parent !== null && this.turns.has(turn.parent))
    );
  }
}
