// Screens by address. It is the fragment, which a redirect to the sign-in page keeps.

import * as chat from "../chat/chat.js";
import { fill, isNarrow, isTouch } from "../lib/dom.js";
import { failure } from "../lib/widgets.js";
import * as home from "./home.js";
import { announce } from "./state.js";

// Each module exports show(main, { id, query, signal }); the signal aborts when the screen is left.
const SCREENS = {
  "": () => home,
  chat: () => chat,
  connect: () => import("../pages/connect.js"),
  bot: () => import("../pages/bot.js"),
  room: () => import("../pages/room.js"),
  inbox: () => import("../pages/inbox.js"),
  routines: () => import("../pages/routines.js"),
  activity: () => import("../pages/activity.js"),
  trace: () => import("../pages/trace.js"),
  usage: () => import("../pages/usage.js"),
  machines: () => import("../pages/machines.js"),
  settings: () => import("../pages/settings.js"),
};
let leaving;

export function here() {
  const [path, query] = location.hash.slice(2).split("?");
  const [screen, id = ""] = path.split("/");
  // This decoder, unlike decodeURIComponent, accepts a mangled address.
  return { screen, id: new URLSearchParams(`id=${id}`).get("id"), query: new URLSearchParams(query) };
}

export const go = (link) => (location.hash = link);

/** Goes there in place of here, so that Back does not return. */
export const replace = (link) => location.replace(link);

export async function showScreen() {
  const main = document.getElementById("main");
  const { screen, id, query } = here();
  if (!Object.hasOwn(SCREENS, screen)) return replace("#/");
  leaving?.abort();
  for (const dialog of document.querySelectorAll("dialog:not([closedby])")) dialog.close();
  const { signal } = (leaving = new AbortController());
  document.body.dataset.screen = screen;
  announce("route");
  try {
    const module = await SCREENS[screen]();
    if (signal.aborted) return;
    await module.show(main, { id, query, signal });
  } catch (error) {
    // A browser does not try a module again once it has failed to load.
    if (!signal.aborted)
      fill(
        main,
        failure(error, () => location.reload()),
      );
  }
  const focusLost = document.activeElement === document.body || isNarrow();
  if (!signal.aborted && focusLost && !isTouch() && !main.contains(document.activeElement))
    main.querySelector("h1")?.focus();
}
