// Line icons on a grid of 24.

import { trustedHtml } from "./dom.js";

/**
 * Gives the path of a circle.
 * @param {number} x
 * @param {number} y
 * @param {number} r
 */
const ring = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;
const PATHS = {
  alert: `M12 4 21 19.5H3ZM12 10v4M12 16.8v.1`,
  back: "M14.5 5 7.5 12l7 7",
  bot: "M7 8h10a3 3 0 0 1 3 3v5a3 3 0 0 1-3 3H7a3 3 0 0 1-3-3v-5a3 3 0 0 1 3-3ZM12 8V4.5M9.5 13v1M14.5 13v1",
  chart: "M5 19.5v-7M12 19.5v-15M19 19.5v-10.5",
  check: "m5 12.5 4.5 4.5L19 7.5",
  clip: "M16.5 8v8a4.5 4.5 0 0 1-9 0V6.5a3 3 0 0 1 6 0v9a1.5 1.5 0 0 1-3 0V8",
  clock: `${ring(12, 12, 8.5)}M12 7.5V12l3 2`,
  close: "m6 6 12 12M18 6 6 18",
  copy: "M9 9h11v11H9ZM15 5.5V4H4v11h1.5",
  down: "m6 9.5 6 6 6-6",
  edit: "M4.5 19.5 5.5 15 16 4.5 19.5 8 9 18.5ZM13.5 7 17 10.5",
  file: "M6 3.5h8l4.5 4.5v12.5H6ZM13.5 3.5v5h5",
  folder: "M3.5 5.5h6l2 2.5h9v11h-17Z",
  hide: `M3 12c4.5-8 13.5-8 18 0-4.5 8-13.5 8-18 0ZM5 19.5l14-15`,
  inbox: "M4 13 6.5 5h11l2.5 8v6H4ZM4 13h4.5l1.5 2.5h4l1.5-2.5H20",
  machine: "M4 5h16v11H4ZM9 20h6M12 16v4",
  mic: "M9 6.5a3 3 0 0 1 6 0v5a3 3 0 0 1-6 0ZM5.5 11.5a6.5 6.5 0 0 0 13 0M12 18v2.5",
  more: `${ring(5.5, 12, 0.7)}${ring(12, 12, 0.7)}${ring(18.5, 12, 0.7)}`,
  pin: "M8.5 4h7M10 4v6l-3.5 4.5h11L14 10V4M12 14.5v6",
  play: "M8 5.5v13L18.5 12Z",
  plus: "M12 5v14M5 12h14",
  question: `${ring(12, 12, 8.5)}M9.7 9.7a2.4 2.4 0 1 1 3.3 2.2c-.7.4-1 .8-1 1.5M12 16.4v.1`,
  redo: "M19.5 12a7.5 7.5 0 1 1-2.4-5.5L19.5 9M19.5 4.5V9H15",
  room: `${ring(9, 8.5, 3)}M3 19c.5-6 11.5-6 12 0M15.5 5.7a3 3 0 0 1 0 5.6M17.5 14.7c2 .6 3.3 2 3.5 4.3`,
  search: `${ring(10.5, 10.5, 6)}M15 15l5 5`,
  send: "M12 19V5.5M6 11l6-6 6 6",
  sessions: "M3.5 4.5h13v9H8l-4.5 3.5ZM20.5 9v11.5l-4-3H10",
  settings: `M4 7.5h8M17 7.5h3M4 16.5h3M12 16.5h8${ring(14.5, 7.5, 2.5)}${ring(9.5, 16.5, 2.5)}`,
  shield: "M12 3.5 19 6v6c0 4-3 7-7 8.5C8 19 5 16 5 12V6ZM12 8.5v4M12 15.5v.1",
  stop: "M7.5 7.5h9v9h-9Z",
  tool: "m5 7.5 4.5 4.5L5 16.5M12.5 17H19",
  trace: `${ring(6.5, 5.5, 2)}${ring(17.5, 10.5, 2)}${ring(17.5, 18.5, 2)}M6.5 7.5v8a3 3 0 0 0 3 3h6M6.5 10.5h9`,
  trash: "M4.5 7h15M9.5 7V4h5v3M6.5 7l1 13h9l1-13",
};

/** @typedef {keyof typeof PATHS} IconName */

/** @type {Partial<Record<IconName, DocumentFragment>>} */
const parsed = {};

/**
 * Makes an icon, which screen readers skip.
 * @param {IconName} name
 */
export function icon(name) {
  parsed[name] ??= trustedHtml(
    `<svg class="icon" viewBox="0 0 24 24" aria-hidden="true"><path d="${PATHS[name]}"/></svg>`,
  );
  return parsed[name].children[0].cloneNode(true);
}
