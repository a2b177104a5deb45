// Tells the server which inbox items the person has seen, so that it sends no notice for them.

import { api } from "../lib/api.js";
import { currentRoute } from "./navigation.js";
import { on, state } from "./state.js";

// A page that was left open on an empty desk has shown nothing to anyone.
const PRESENT_MS = 60_000;

/** Reports what is seen from now on. */
export function startReportingSeen() {
  /** @type {Set<string>} */
  const reported = new Set();
  let lastTouched = -Infinity;
  function report() {
    if (!document.hasFocus() || performance.now() - lastTouched > PRESENT_MS) return;
    const { screen, id } = currentRoute();
    const items = [...state.inbox.values()]
      .filter(
        (item) => !reported.has(item.id) && (screen === "inbox" || (screen === "chat" && item.chat === id)),
      )
      .map((item) => item.id);
    for (const item of items) reported.add(item);
    if (items.length) api("POST /notices/seen", { body: { items } }).catch(() => {});
  }
  for (const type of ["pointerdown", "keydown"])
    addEventListener(type, () => {
      lastTouched = performance.now();
      report();
    });
  on(["inbox", "route"], report);
}
