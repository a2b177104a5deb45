// Starts the app.

import { keepSending } from "../chat/outbox.js";
import { fill, h } from "../lib/dom.js";
import { failure, toast } from "../lib/widgets.js";
import { showSidebar } from "../roster/sidebar.js";
import { keepBadge } from "./badge.js";
import { listenForKeys } from "./keys.js";
import { showScreen } from "./router.js";
import { on, reconnect, start, state } from "./state.js";

const sidebar = document.getElementById("sidebar");

function showConnection() {
  const again = h("button.link", { onclick: reconnect }, "Try now");
  const note = h("p", "Not connected to Retinue. What you send will go when it is back. ", again);
  const place = document.getElementById("connection");
  if (state.online === place.hasChildNodes()) fill(place, !state.online && note);
}

async function boot() {
  try {
    await start();
  } catch (error) {
    return fill(sidebar, failure(error, boot));
  }
  showSidebar(sidebar);
  keepBadge();
  keepSending();
  listenForKeys();
  on(["offline", "ready"], showConnection);
  addEventListener("hashchange", showScreen);
  await showScreen();
  navigator.serviceWorker?.register("/static/latest/worker.js", { scope: "/" }).catch(() => {});
}

addEventListener("unhandledrejection", ({ reason }) => toast(reason.message));
boot();
