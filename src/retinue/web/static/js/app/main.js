// Starts the app.

import { keepSending } from "../chat/outbox.js";
import { fill, h } from "../lib/dom.js";
import { toast } from "../lib/widgets.js";
import { showSidebar } from "../roster/sidebar.js";
import { keepBadge } from "./badge.js";
import { listenForKeys } from "./keys.js";
import { showScreen } from "./router.js";
import { on, reconnect, start, state } from "./state.js";

function showConnection() {
  const again = h("button.link", { onclick: reconnect }, "Try now");
  const note = h("p", "Not connected to Retinue. What you send will go when it is back. ", again);
  const place = document.getElementById("connection");
  if (state.online === place.hasChildNodes()) fill(place, !state.online && note);
}

addEventListener("unhandledrejection", ({ reason }) => toast(reason.message));
addEventListener("hashchange", showScreen);
start();
keepBadge();
keepSending();
listenForKeys();
on(["offline", "ready"], showConnection);
// The screen's request goes out first, so that the server works while the roster is drawn.
showScreen();
setTimeout(() => showSidebar(document.getElementById("sidebar")));

setTimeout(
  () => navigator.serviceWorker?.register("/static/latest/worker.js", { scope: "/" }).catch(() => {}),
  1000,
);
