// For screens that fetch what they show, and fetch it again when it has changed.

import { get } from "../lib/api.js";
import { fill } from "../lib/dom.js";
import { syncLong } from "../lib/lists.js";
import { failure, loading } from "../lib/widgets.js";
import { watch } from "./state.js";

const SHORTEST_PAUSE = 300;

/**
 * Keeps `element` showing `items(answer)`, as for `syncLong`. The answer is what `path()` gives, after each
 * event of the `types` whose data `concerns` it. Returns the function that fetches it again at once.
 */
export function follow(element, { what, path, types, concerns = () => true, signal }, items) {
  let newest = 0;
  let resting = false;
  let due = false;
  let failed = false;

  async function refresh() {
    const [mine, began] = [++newest, performance.now()];
    [resting, due] = [true, false];
    const [shown, error] = await get(path())
      .then((answer) => [mine === newest && items(answer)])
      .catch((error) => [null, error]);
    if (mine !== newest) return;
    failed = Boolean(error);
    syncLong(
      element,
      shown ?? [{ key: "failure", version: error.message, draw: () => failure(error, refresh) }],
    );
    // The longer an answer takes, the less often the server is asked: the bots need it too.
    const pause = Math.max(SHORTEST_PAUSE, 4 * (performance.now() - began));
    setTimeout(
      () => mine === newest && ((resting = false), due && changed()),
      failed ? SHORTEST_PAUSE : pause,
    );
  }

  const changed = () => (due = resting) || signal.aborted || refresh();
  const matters = ({ type, data }) =>
    type === "reset" || (type === "ready" && failed) || (types.includes(type) && concerns(data));
  fill(element, loading(`Loading ${what}…`));
  watch((events) => events.some(matters) && changed(), signal);
  refresh();
  return refresh;
}
