// Follows the server's event log. Each event is handed on once and in order, across sleep and lost connections.

const SILENCE = 50_000; // The server pings more often than this.
const LONGEST_PAUSE = 10_000;
const HIDDEN_GRACE = 2000;

export class Stream {
  #source;
  #timer;
  #failures = 0;
  #queue = Promise.resolve();

  /** `onBatch` gets the events of whole transactions, and may be async. `onLost` gets the failures in a row. */
  constructor(seq, onBatch, onLost) {
    Object.assign(this, { seq, onBatch, onLost });
    addEventListener("online", () => this.connect());
    // A page that nobody looks at lets go, so that the server sends notices.
    document.addEventListener("visibilitychange", () =>
      document.hidden ? setTimeout(() => document.hidden && this.#close(), HIDDEN_GRACE) : this.connect(),
    );
    this.connect();
  }

  connect() {
    this.#close();
    if (document.hidden) return;
    let batch = [{ type: "connected", data: {} }];
    this.#source = new EventSource(`/api/events?after=${this.seq}`);
    this.#source.onerror = () => this.#lost();
    this.#source.onmessage = ({ data }) => {
      const event = JSON.parse(data);
      batch.push(event);
      if (event.more) return;
      this.#deliver(batch);
      batch = [];
    };
    this.#after(SILENCE, () => this.#lost());
  }

  #deliver(batch) {
    this.#failures = 0;
    this.seq = batch.findLast((event) => "seq" in event)?.seq ?? this.seq;
    this.#queue = this.#queue.then(() => this.onBatch(batch)).catch(reportError);
    this.#after(SILENCE, () => this.#lost());
  }

  #lost() {
    this.#close();
    this.#after(Math.min(250 * 2 ** this.#failures, LONGEST_PAUSE), () => this.connect());
    this.onLost(++this.#failures);
  }

  #after(milliseconds, run) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(run, milliseconds);
  }

  #close() {
    clearTimeout(this.#timer);
    this.#source?.close();
  }
}
