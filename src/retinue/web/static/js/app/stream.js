/** @import { AppEvent } from "../types.js" */

const SILENCE_TIMEOUT_MS = 50_000; // The server pings more often than this.
const MAX_RETRY_MS = 10_000;
const HIDDEN_GRACE_MS = 2000;

/** A connection to the event log that opens itself again when it is lost. */
export class EventStream {
  /** @type {EventSource | undefined} */
  #source;
  /** @type {number | undefined} */
  #timer;
  #failures = 0;
  #queue = Promise.resolve();

  /**
   * @param {number} seq The last event that is known already.
   * @param {(events: AppEvent[]) => Promise<void>} onBatch It gets the events of whole transactions.
   * @param {(failures: number) => void} onLost It gets the number of failures in a row.
   */
  constructor(seq, onBatch, onLost) {
    this.seq = seq;
    this.onBatch = onBatch;
    this.onLost = onLost;
    addEventListener("online", () => this.connect());
    // A page that nobody looks at lets go, so that the server sends notices.
    document.addEventListener("visibilitychange", () =>
      document.hidden ? setTimeout(() => document.hidden && this.#close(), HIDDEN_GRACE_MS) : this.connect(),
    );
    this.connect();
  }

  /** Opens the stream anew, unless the page is hidden. */
  connect() {
    this.#close();
    if (document.hidden) return;
    /** @type {AppEvent[]} */
    let batch = [{ type: "connected", data: {} }];
    this.#source = new EventSource(`/api/events?after=${this.seq}`);
    this.#source.onerror = () => this.#lost();
    this.#source.onmessage = ({ data }) => {
      /** @type {AppEvent} */
      const event = JSON.parse(data);
      batch.push(event);
      if (event.more) return;
      this.#deliver(batch);
      batch = [];
    };
    this.#after(SILENCE_TIMEOUT_MS, () => this.#lost());
  }

  /**
   * Hands on a batch once those before it are done.
   * @param {AppEvent[]} batch
   */
  #deliver(batch) {
    this.#failures = 0;
    this.seq = batch.findLast((event) => "seq" in event)?.seq ?? this.seq;
    this.#queue = this.#queue.then(() => this.onBatch(batch)).catch(reportError);
    this.#after(SILENCE_TIMEOUT_MS, () => this.#lost());
  }

  /** Closes a stream that has failed, and tries again after a pause that grows. */
  #lost() {
    this.#close();
    this.#after(Math.min(250 * 2 ** this.#failures, MAX_RETRY_MS), () => this.connect());
    this.onLost(++this.#failures);
  }

  /**
   * Sets the stream's one timer.
   * @param {number} milliseconds
   * @param {() => void} run
   */
  #after(milliseconds, run) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(run, milliseconds);
  }

  #close() {
    clearTimeout(this.#timer);
    this.#source?.close();
  }
}
