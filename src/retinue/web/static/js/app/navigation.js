// The addresses of the screens. An address is a fragment, which a redirect to the sign-in page keeps.

import { url } from "../lib/api.js";
import { isRoom } from "./contacts.js";

/** @import { IconName } from "../lib/icons.js" */

/**
 * What a screen's `show` function gets. The signal aborts when the screen is left.
 * @typedef {{ id: string, query: URLSearchParams, signal: AbortSignal }} ScreenContext
 */

/** @typedef {[screen: string, symbol: IconName, title: string]} ScreenLink */

/**
 * The screens that are linked below the roster.
 * @type {ScreenLink[]}
 */
export const SIDEBAR_SCREENS = [
  ["inbox", "inbox", "Inbox"],
  ["routines", "clock", "Routines"],
  ["activity", "trace", "Activity"],
  ["usage", "chart", "Usage"],
  ["machines", "machine", "Machines"],
  ["settings", "settings", "Settings"],
];

/** Reads the present address, as in "#/chat/writer?at=7". */
export function currentRoute() {
  const [path, query] = location.hash.slice(2).split("?");
  const [screen, id = ""] = path.split("/");
  // This decoder, unlike decodeURIComponent, accepts a mangled address.
  return { screen, id: new URLSearchParams(`id=${id}`).get("id") ?? "", query: new URLSearchParams(query) };
}

/**
 * Goes to a screen.
 * @param {string} link
 */
export function navigate(link) {
  location.hash = link;
}

/**
 * Goes to a screen in place of this one, so that Back does not return.
 * @param {string} link
 */
export const redirect = (link) => location.replace(link);

/**
 * Gives the address of a chat. A member's own chat for a room, "name:room:…", is read in the room.
 * @param {string} id
 */
export const chatLink = (id) => url`#/chat/${id.replace(/^.+:(?=room:)/, "")}`;

/**
 * Gives the address of a bot's or a room's settings.
 * @param {string} id
 */
export const settingsLink = (id) => (isRoom(id) ? url`#/room/${id}` : url`#/bot/${id}`);

/**
 * Gives the address of the trace that holds a turn.
 * @param {string} turn
 */
export const traceLink = (turn) => url`#/trace/${turn}`;
