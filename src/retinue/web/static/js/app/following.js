// For screens that fetch what they show, and fetch it again when it has changed.

import { on } from "./state.js";
import { get } from "../lib/api.js";
import { fill, sync } from "../lib/dom.js";
import { failure, loading } from "../lib/widgets.js";

const SHORTEST_PAUSE = 300;

/**
 * Keeps `element` showing `items(answer)`, as for `sync`, where the answer is what `path()` gives after any
 * event of the `types`. Returns the function that fetches it again.
 */
export function follow(element, { what, path, types, signal }, items) {
  let busy = false;
  let due = false;
  async function refresh() {
    if ((due = busy) || signal.aborted) return;
    busy = true;
    const failed = (error) => [
      { key: "failure", version: error.message, draw: () => failure(error, refresh) },
    ];
    sync(element, await get(path()).then(items, failed));
    setTimeout(() => ((busy = false), due && refresh()), SHORTEST_PAUSE);
  }
  fill(element, loading(`Loading ${what}…`));
  on(types, refresh, signal);
  refresh();
  return refresh;
}
