// Shows a list that is fetched from the server, and fetches it again when an event says that it has changed.

import { fill } from "../lib/dom.js";
import { errorText } from "../lib/format.js";
import { syncLazyList } from "../lib/lists.js";
import { loadError, loadingNote } from "../lib/widgets.js";
import { watch } from "./state.js";

/** @import { LazyListItems } from "../lib/lists.js" */
/** @import { AppEvent, EventData, EventType } from "../types.js" */

const MIN_PAUSE_MS = 300;

/**
 * Where a list's data comes from, and when it is out of date.
 * @template Answer
 * @template {EventType} T
 * @typedef {object} ListSource
 * @property {string} what It completes "Loading …".
 * @property {() => Promise<Answer>} fetch
 * @property {T[]} types The events that may change the answer.
 * @property {(data: EventData[T]) => unknown} [concerns] Whether one of those events does.
 * @property {AbortSignal} signal It ends the updates.
 */

/**
 * Keeps `element` showing the items of the newest answer. Returns the function that fetches it again at once.
 * @template Answer
 * @template {EventType} T
 * @param {Element} element
 * @param {ListSource<Answer, T>} source
 * @param {(answer: Answer) => LazyListItems} toItems
 * @returns {() => Promise<void>}
 */
export function showLiveList(element, { what, fetch, types, concerns = () => true, signal }, toItems) {
  let newest = 0;
  let paused = false;
  let outdated = false;
  let failed = false;

  async function refresh() {
    const [mine, began] = [++newest, performance.now()];
    paused = true;
    outdated = false;
    /** @type {LazyListItems} */
    let items;
    try {
      const answer = await fetch();
      if (mine !== newest) return;
      items = toItems(answer);
      failed = false;
    } catch (error) {
      if (mine !== newest) return;
      items = [{ key: "failure", version: errorText(error), draw: () => loadError(error, refresh) }];
      failed = true;
    }
    syncLazyList(element, items);
    // The longer an answer takes, the less often the server is asked: the bots need it too.
    const pause = failed ? MIN_PAUSE_MS : Math.max(MIN_PAUSE_MS, 4 * (performance.now() - began));
    setTimeout(() => {
      if (mine !== newest) return;
      paused = false;
      if (outdated) refreshSoon();
    }, pause);
  }

  function refreshSoon() {
    outdated = paused;
    if (!paused && !signal.aborted) refresh();
  }

  /** @param {AppEvent} event */
  function changesList({ type, data }) {
    if (type === "reset" || (type === "ready" && failed)) return true;
    return types.some((wanted) => wanted === type) && concerns(/** @type {EventData[T]} */ (data));
  }

  fill(element, loadingNote(`Loading ${what}…`));
  watch((events) => events.some(changesList) && refreshSoon(), signal);
  refresh();
  return refresh;
}
