// One chat's entries and turns: a stretch of the pages fetched so far, kept current by the events.

import { OPEN, watch } from "../app/state.js";
import { get, post, url } from "../lib/api.js";

const DRESSING_TIME = 1000;
const MOST_KEPT = 300;
const PASSING = ["delta", "live", "ping", "draft"];

/** Where the messages are among the entries. Tools are folded, so any number of them may fit on one screen. */
const places = (entries) => entries.flatMap(({ role }, index) => (role === "tool" ? [] : index));

export class Conversation {
  entries = [];
  turns = new Map();
  older = false;
  newer = false; // The newest entries are not here, as after a jump to a search result.
  #seq = Infinity;
  #missed = null; // The events that came while a page was being fetched.
  #fetching = Promise.resolve();

  /** `onChange` gets the entries that have just arrived, and whether only running turns can have changed. */
  constructor(id, signal, onChange) {
    this.id = id;
    this.onChange = onChange;
    watch(
      (events) => this.#take(events),
      signal,
      (events) => this.#dress(events),
    );
  }

  /** Whether a message sent from this chat is still with another bot. */
  get awaitsTeammate() {
    return [...this.turns.values()].some(({ chat, state }) => chat !== this.id && OPEN.includes(state));
  }

  /** Start afresh at the newest page, or around an entry. */
  open(at) {
    return this.#fetch(at ? url`&at=${at}` : "", (page) => {
      Object.assign(this, { entries: page.entries, older: page.more, newer: page.newer, turns: new Map() });
    });
  }

  loadOlder() {
    const { id } = this.entries[0];
    return this.#fetch(`&before=${id}`, (page) => {
      if (this.entries[0]?.id !== id) return;
      const entries = [...page.entries, ...this.entries];
      this.#keep(entries.slice(0, places(entries).at(MOST_KEPT)));
      this.older = page.more;
      this.newer ||= entries.length > this.entries.length;
    });
  }

  loadNewer() {
    const { id } = this.entries.at(-1);
    return this.#fetch(`&after=${id}`, (page) => {
      if (this.entries.at(-1)?.id !== id) return;
      this.entries = [...this.entries, ...page.entries];
      this.newer = page.newer;
      this.dropOldest();
    });
  }

  /** A chat may stay open for weeks. */
  dropOldest() {
    const last = places(this.entries).at(-MOST_KEPT - 1);
    if (last === undefined) return;
    this.#keep(this.entries.slice(last + 1));
    this.older = true;
  }

  #keep(entries) {
    this.entries = entries;
    const shown = new Set(entries.map(({ turn }) => turn).filter(Boolean));
    for (const { id, parent, state } of this.turns.values())
      if (!shown.has(id) && !shown.has(parent) && !OPEN.includes(state)) this.turns.delete(id);
  }

  /** One at a time. The events that came meanwhile are applied again, since the page may be older. */
  #fetch(query, place) {
    const run = async () => {
      const missed = (this.#missed = []);
      const page = await get(url`/web/chat?id=${this.id}` + query).finally(() => (this.#missed = null));
      for (const entry of page.entries) entry.revision = page.seq;
      place(page);
      for (const turn of page.turns) this.turns.set(turn.id, turn);
      this.#seq = Math.min(this.#seq, page.seq);
      this.#apply(missed.filter(({ seq }) => seq > page.seq));
      this.onChange([]);
    };
    return (this.#fetching = this.#fetching.then(run, run));
  }

  /** Entries replace a streamed reply, so they wait a moment for their HTML. Until it comes they show as text. */
  async #dress(events) {
    const fresh = events.filter(({ type, data }) => type === "entry" && data.chat === this.id);
    const leftOver = events.some(({ type }) => type === "ready") ? this.entries : [];
    const entries = [...leftOver, ...fresh.map(({ data }) => data)].filter(
      ({ role, html }) => role !== "tool" && html === undefined,
    );
    if (!entries.length) return;
    let late = false;
    const dressed = post(
      "/web/dress",
      entries.map(({ id }) => id),
    ).then(
      (dressings) => {
        for (const entry of entries) Object.assign(entry, dressings[entry.id]);
        if (late) this.onChange([]);
      },
      () => {}, // It is tried again when the stream is back.
    );
    await Promise.race([dressed, new Promise((resolve) => setTimeout(resolve, DRESSING_TIME))]);
    late = true;
  }

  #take(events) {
    this.#missed?.push(...events);
    const stale = ({ type, data }) => type === "reset" || (type === "chat.reset" && data.id === this.id);
    if (events.some(stale)) this.open();
    const arrived = this.#apply(events.filter(({ seq }) => seq > this.#seq));
    this.onChange(
      arrived,
      events.every(({ type }) => PASSING.includes(type)),
    );
  }

  #apply(events) {
    const arrived = [];
    for (const { seq, type, data } of events) {
      if (type === "turn" && this.#concerns(data)) this.turns.set(data.id, data);
      if (type !== "entry" || data.chat !== this.id) continue;
      data.revision = seq;
      const known = this.entries.findLastIndex(({ id }) => id === data.id);
      if (known >= 0) this.entries[known] = data;
      else if (!this.newer && data.id > (this.entries.at(-1)?.id ?? 0)) {
        this.entries.push(data);
        arrived.push(data);
      }
    }
    return arrived;
  }

  #concerns(turn) {
    return (
      turn.chat === this.id ||
      turn.data.room === this.id ||
      this.turns.has(turn.id) ||
      this.turns.has(turn.parent)
    );
  }
}
