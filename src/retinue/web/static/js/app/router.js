// Shows the screen that the address names.

import * as chat from "../chat/chat.js";
import { fill, isNarrow, isTouch, requireElement } from "../lib/dom.js";
import { loadError } from "../lib/widgets.js";
import * as home from "./home.js";
import { currentRoute, redirect } from "./navigation.js";
import { announce } from "./state.js";

/** @import { ScreenContext } from "./navigation.js" */

/** @typedef {{ show: (main: HTMLElement, context: ScreenContext) => unknown }} ScreenModule */

/** @type {Record<string, () => ScreenModule | Promise<ScreenModule>>} */
const SCREENS = {
  "": () => home,
  chat: () => chat,
  connect: () => import("../pages/connect.js"),
  bot: () => import("../pages/bot.js"),
  skills: () => import("../pages/skills.js"),
  teams: () => import("../pages/teams.js"),
  room: () => import("../pages/room.js"),
  inbox: () => import("../pages/inbox.js"),
  routines: () => import("../pages/routines.js"),
  activity: () => import("../pages/activity.js"),
  trace: () => import("../pages/trace.js"),
  usage: () => import("../pages/usage.js"),
  machines: () => import("../pages/machines.js"),
  settings: () => import("../pages/settings.js"),
};

let leaving = new AbortController();

/** Leaves the present screen, and shows the one in the address. */
export async function showScreen() {
  const main = requireElement("#main", HTMLElement);
  const { screen, id, query } = currentRoute();
  if (!Object.hasOwn(SCREENS, screen)) return redirect("#/");
  leaving.abort();
  for (const dialog of document.querySelectorAll("dialog"))
    if (!dialog.hasAttribute("closedby")) dialog.close();
  leaving = new AbortController();
  const { signal } = leaving;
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
        loadError(error, () => location.reload()),
      );
  }
  const focusLost = document.activeElement === document.body || isNarrow();
  if (!signal.aborted && focusLost && !isTouch() && !main.contains(document.activeElement))
    main.querySelector("h1")?.focus();
}
