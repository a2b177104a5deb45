// Makes avatars: a face drawn from the bot's name, or the picture that the person gave it.

import { url } from "../lib/api.js";
import { h, trustedHtml } from "../lib/dom.js";
import { state } from "./state.js";

const HEADS = [
  '<rect x="8" y="12" width="24" height="21" rx="7"/>',
  '<circle cx="20" cy="23" r="12"/>',
  '<path d="M8 41V23a12 12 0 0 1 24 0v18Z"/>',
  '<rect x="6" y="13" width="28" height="20" rx="10"/>',
  '<path d="M14 12h12l7 10.5-7 11H14l-7-11Z" class="round"/>',
  '<path d="M12 13h16l4 28H8Z" class="round"/>',
];
const TOPS = [
  '<path d="M19.2 7h1.6v7h-1.6Z"/><circle cx="20" cy="6.5" r="2.4"/>',
  '<circle cx="11" cy="12" r="4"/><circle cx="29" cy="12" r="4"/>',
  '<path d="m10 18 .5-10 8 5Zm20 0-.5-10-8 5Z" class="round"/>',
  '<path d="M20 14c-6-1-7-5-6-8 4 0 6 3 6 8 0-4 2-6 6-6 0 3-1 5-6 6Z"/>',
  '<rect x="3.5" y="19" width="33" height="8" rx="3"/>',
  '<path d="m14 14-.5-6 3.5 2.5L20 6l3 4.5L26.5 8l-.5 6Z"/>',
];
const EYES = [
  '<circle cx="15.5" cy="21" r="1.8"/><circle cx="24.5" cy="21" r="1.8"/>',
  '<path class="line" d="M15.5 19.5v3m9-3v3"/>',
  '<path class="line" d="M13.3 22q2.2-3.5 4.4 0m4.6 0q2.2-3.5 4.4 0"/>',
  '<g class="line thin"><circle cx="15" cy="21" r="3.3"/><circle cx="25" cy="21" r="3.3"/><path d="M18.3 21h3.4"/></g><circle cx="15" cy="21" r="1.2"/><circle cx="25" cy="21" r="1.2"/>',
  '<rect x="11" y="17.5" width="18" height="7" rx="3.5"/><g class="glint"><circle cx="16" cy="21" r="1.4"/><circle cx="24" cy="21" r="1.4"/></g>',
  '<circle cx="15.5" cy="21" r="1.8"/><path class="line" d="M22.5 21.5q2-2 4 0"/>',
];
const MOUTHS = [
  '<path class="line" d="M16.5 27q3.5 3 7 0"/>',
  '<path d="M16.5 26.5h7a3.5 3.5 0 0 1-7 0Z"/>',
  '<path class="line" d="M17.5 28h5"/>',
  '<circle cx="20" cy="28" r="1.7"/>',
  '<path class="line" d="M17 28.2q4 1.3 6.5-1.5"/>',
];

/**
 * Hashes a text to a whole number below `limit`.
 * @param {string} text
 * @param {number} limit
 */
function pick(text, limit) {
  let hash = 2166136261;
  for (const letter of text) hash = Math.imul(hash ^ (letter.codePointAt(0) ?? 0), 16777619);
  return (Math.imul(hash ^ (hash >>> 15), 2246822519) >>> 8) % limit;
}

/**
 * Gives a bot's hue. Turning by the golden angle keeps each new colour far from those before it.
 * @param {string} name
 */
export const hueOf = (name) => ((state.appearances.get(name)?.number ?? pick(name, 360)) * 137.5 + 140) % 360;

/** @type {Map<string, Element>} */
const drawnByName = new Map();

/**
 * Draws the face that belongs to a name.
 * @param {string} name
 */
function drawFace(name) {
  let face = drawnByName.get(name);
  if (!face) {
    const [top, head, eyes, mouth] = [TOPS, HEADS, EYES, MOUTHS].map(
      (parts, n) => parts[pick(n + name, parts.length)],
    );
    const parts = `<g class="top">${top}</g><g class="head">${head}</g>${eyes}${mouth}`;
    face = trustedHtml(`<svg class="face" viewBox="0 0 40 40">${parts}</svg>`).children[0];
    drawnByName.set(name, face);
  }
  return face.cloneNode(true);
}

/**
 * Names the members that a room's avatar shows.
 * @param {string} id
 */
const membersOf = (id) =>
  state.rooms
    .get(id)
    ?.members.slice(0, 3)
    .map(({ name }) => name);

/**
 * Gives a value that changes whenever the avatar would.
 * @param {string} id
 */
export const avatarVersion = (id) =>
  [id, ...(membersOf(id) ?? [])].map((one) => [one, hueOf(one), state.appearances.get(one)?.picture]);

/**
 * Makes the avatar of a bot or a room.
 * @param {string} id
 * @param {"tiny" | "small" | "large"} [size]
 * @returns {HTMLElement}
 */
export function avatar(id, size) {
  const picture = state.appearances.get(id)?.picture;
  const members = !picture && membersOf(id);
  const content = picture
    ? h("img", { src: url`/api/web/picture?id=${id}&v=${picture}`, alt: "" })
    : members
      ? members.map((name) => avatar(name))
      : drawFace(id);
  return h(
    "span.avatar",
    { class: [size, members && "group"], style: { "--hue": hueOf(id) }, "aria-hidden": true },
    content,
  );
}
