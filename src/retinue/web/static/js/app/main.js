// Starts the app.

import { startOutbox } from "../chat/outbox.js";
import { onSignInLapsed } from "../lib/api.js";
import { fill, h, requireElement } from "../lib/dom.js";
import { errorText } from "../lib/format.js";
import { toast, withInlineCode } from "../lib/widgets.js";
import { showSidebar } from "../roster/sidebar.js";
import { startBadge } from "./badge.js";
import { startDrafts } from "./drafts.js";
import { showScreen } from "./router.js";
import { startReportingSeen } from "./seen.js";
import { startShortcuts } from "./shortcuts.js";
import { on, reconnect, startState, state } from "./state.js";

/** Shows or removes the banner that says that the server cannot be reached, cannot save, lacks a safeguard or is on standby. */
function showConnection() {
  const again = h("button.link", { onclick: reconnect }, "Try now");
  const offline = h("p", "Not connected to Retinue. What you send will go when it is back. ", again);
  const problem = state.storageProblem || state.safeguardProblem;
  const standby =
    [...state.inbox.values()].some(({ kind }) => kind === "standby") &&
    h("p", "This restored team runs no routines or messengers yet. ", h("a", { href: "#/inbox" }, "See why"));
  const note = state.online ? (problem ? h("p", withInlineCode(problem)) : standby) : offline;
  const place = requireElement("#connection", HTMLElement);
  if (place.textContent !== (note ? note.textContent : "")) fill(place, note || null);
}

addEventListener("unhandledrejection", ({ reason }) => toast(errorText(reason)));
addEventListener("hashchange", showScreen);
onSignInLapsed(async () => (await import("../forms/signin.js")).signInAgain());
startState();
startDrafts();
startBadge();
startReportingSeen();
startOutbox();
startShortcuts();
on(["offline", "ready", "storage", "safeguards", "inbox"], showConnection);
// The screen's request goes out first, so that the server works while the roster is drawn.
showScreen();
setTimeout(() => showSidebar(requireElement("#sidebar", HTMLElement)));

setTimeout(
  () => navigator.serviceWorker?.register("/static/latest/worker.js", { scope: "/" }).catch(() => {}),
  1000,
);
