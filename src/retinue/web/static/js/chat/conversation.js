// One chat's entries and turns: the pages fetched so far, kept current by the events.

import { OPEN, watch } from "../app/state.js";
import { get, post, url } from "../lib/api.js";

const DRESSING_TIME = 3000;
const PASSING = ["delta", "live", "ping", "draft"];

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
    return this.#fetch(`&before=${this.entries[0].id}`, (page) => {
      this.entries = [...page.entries.filter(({ id }) => id < this.entries[0].id), ...this.entries];
      this.older = page.more;
    });
  }

  loadNewer() {
    return this.#fetch(`&after=${this.entries.at(-1).id}`, (page) => {
      this.entries = [...this.entries, ...page.entries.filter(({ id }) => id > this.entries.at(-1).id)];
      this.newer = page.newer;
    });
  }

  /** One at a time. The events that came meanwhile are applied again, since the page may be older. */
  #fetch(query, place) {
    const run = async () => {
      const missed = (this.#missed = []);
      const page = await get(url`/web/chat?id=${this.id}` + query).finally(() => (this.#missed = null));
      place(page);
      for (const turn of page.turns) this.turns.set(turn.id, turn);
      this.#seq = Math.min(this.#seq, page.seq);
      this.#apply(missed.filter(({ seq }) => seq > page.seq));
      this.onChange([]);
    };
    return (this.#fetching = this.#fetching.then(run, run));
  }

  /** Entries replace a streamed reply, so they get their HTML before they show. Without it they show as text. */
  async #dress(events) {
    const mine = ({ type, data }) => type === "entry" && data.chat === this.id && data.role !== "tool";
    const entries = events.filter(mine).map(({ data }) => data);
    if (!entries.length) return;
    const dressings = await post(
      "/web/dress",
      entries.map(({ id }) => id),
      AbortSignal.timeout(DRESSING_TIME),
    ).catch(() => ({}));
    for (const entry of entries) Object.assign(entry, dressings[entry.id]);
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
    for (const { type, data } of events) {
      if (type === "turn" && this.#concerns(data)) this.turns.set(data.id, data);
      if (type !== "entry" || data.chat !== this.id) continue;
      const known = this.entries.findLastIndex(({ id }) => id === data.id);
      if (known >= 0) this.entries[known] = { ...this.entries[known], ...data };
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
