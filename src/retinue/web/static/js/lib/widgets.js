// Small parts that every screen uses.

import { fill, h } from "./dom.js";
import { errorText } from "./format.js";
import { icon } from "./icons.js";

/** @import { Attributes, Child } from "./dom.js" */
/** @import { IconName } from "./icons.js" */

/** @typedef {(event: MouseEvent) => unknown} ClickHandler */

/**
 * Sets the `commands` in one of our own sentences as code.
 * @param {string} text
 */
export const withInlineCode = (text) =>
  text.split("`").map((part, index) => (index % 2 ? h("code", part) : part));

/**
 * Shows a message for a few seconds, in place of the one before it.
 * @param {string} text
 * @param {{ label: string, run: () => unknown }} [offer] A button beside the text, such as Undo.
 */
export function toast(text, offer) {
  document.querySelector(".toast")?.remove();
  const close = () => note.remove();
  function accept() {
    close();
    offer?.run();
  }
  const note = h(
    "div.toast",
    { role: "alert", popover: "manual" },
    h("span", withInlineCode(text)),
    offer && h("button.link", { onclick: accept }, offer.label),
    iconButton("close", "Dismiss", close),
  );
  (document.querySelector("dialog[open]") ?? document.body).append(note);
  note.showPopover();
  setTimeout(close, 4000 + 60 * text.length);
}

/**
 * Makes a button that is busy while `run` is. An error that nothing catches becomes a toast.
 * @param {`button.${string}`} selector
 * @param {Attributes} attributes
 * @param {ClickHandler} run
 * @param {Child[]} children
 * @returns {HTMLButtonElement}
 */
export function button(selector, attributes, run, ...children) {
  /** @param {MouseEvent} event */
  async function onclick(event) {
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    try {
      await run(event);
    } finally {
      element.ariaBusy = null;
    }
  }
  const element = h(selector, { type: "button", ...attributes, onclick }, children);
  return element;
}

/**
 * Makes a button with a text.
 * @param {string} text
 * @param {ClickHandler} run
 * @param {"plain" | "primary" | "quiet" | "danger" | "danger-quiet"} [variant]
 */
export const textButton = (text, run, variant = "plain") => button(`button.button.${variant}`, {}, run, text);

/**
 * Makes a button with an icon.
 * @param {IconName} name
 * @param {string} text Its tooltip, and its name for screen readers.
 * @param {ClickHandler} run
 */
export const iconButton = (name, text, run) =>
  button("button.icon-button", { "aria-label": text, title: text }, run, icon(name));

/**
 * Makes the note that stands in for content when there is none.
 * @param {IconName | Node} symbol
 * @param {string} title
 * @param {string} text
 * @param {Child[]} actions
 */
export const emptyState = (symbol, title, text, ...actions) =>
  h(
    "div.empty",
    typeof symbol === "string" ? h("span.symbol", icon(symbol)) : symbol,
    h("h2", title),
    h("p", withInlineCode(text)),
    actions.some(Boolean) && h("div.buttons", actions),
  );

/**
 * Makes the note that shows while something loads.
 * @param {string} text
 */
export const loadingNote = (text) => h("p.loading", { role: "status" }, text);

/**
 * Makes the note that says why something did not load.
 * @param {unknown} error
 * @param {() => unknown} retry
 */
export const loadError = (error, retry) =>
  emptyState("alert", "That did not load", errorText(error), textButton("Try again", retry));

/**
 * Fills `element` with what `draw` resolves to. Returns the function that does it again.
 * @param {Element} element
 * @param {string} what It completes "Loading …".
 * @param {() => Promise<Child>} draw
 * @returns {() => Promise<void>}
 */
export function loadInto(element, what, draw) {
  let newest = 0;
  async function reload() {
    const mine = ++newest;
    const content = await draw().catch((error) => loadError(error, reload));
    if (mine === newest) fill(element, content);
  }
  fill(element, loadingNote(`Loading ${what}…`));
  reload();
  return reload;
}

/** @type {Record<string, string[]>} */
const TONES = {
  good: ["done", "replied", "delivered", "connected", "online"],
  busy: ["running", "queued", "starting", "stopping", "connecting"],
  warn: ["waiting", "held", "capped", "over_budget", "missed", "restart_needed", "slow"],
  bad: ["failed", "interrupted", "offline", "refused"],
};

/**
 * Makes a small label in the colour of a state.
 * @param {string} state
 * @param {string} text
 */
export function pill(state, text) {
  const tone = Object.keys(TONES).find((name) => TONES[name].includes(state));
  return h("span.pill", { class: tone }, text);
}

/**
 * Makes a row of figures.
 * @param {[name: string, value: string][]} pairs
 */
export const tiles = (pairs) =>
  h(
    "dl.tiles",
    pairs.map(([name, value]) => h("div", h("dt", name), h("dd", value))),
  );

/**
 * Puts a text on the clipboard.
 * @param {string} text
 */
export async function copy(text) {
  // Browsers offer the clipboard to HTTPS and localhost alone.
  if (!navigator.clipboard) throw new Error("Copying needs HTTPS. Select the text and copy it yourself.");
  await navigator.clipboard.writeText(text);
}

/**
 * Makes a button that copies a text.
 * @param {string} text
 * @param {string} [name]
 */
export function copyButton(text, name = "Copy") {
  const element = iconButton("copy", name, async () => {
    await copy(text);
    fill(element, icon("check"));
    setTimeout(() => fill(element, icon("copy")), 1500);
  });
  return element;
}

/**
 * Shows a command, a link or a key with a button that copies it.
 * @param {string} text
 * @param {string} [name]
 */
export const copyLine = (text, name) => h("div.command-line", h("code", text), copyButton(text, name));

/**
 * Makes the bar at the top of a screen.
 * @param {string} back Where its Back button leads.
 * @param {Child[]} children
 */
export const screenHeader = (back, ...children) =>
  h(
    "header.bar",
    h(
      "a.icon-button.back",
      { href: back, "aria-label": "Back", class: back !== "#/" && "always" },
      icon("back"),
    ),
    children,
  );

/**
 * Lays out a screen other than a chat, and returns the place for its content.
 * @param {HTMLElement} main
 * @param {string} title
 * @param {{ back?: string, tools?: Child }} [options]
 */
export function pageLayout(main, title, { back = "#/", tools } = {}) {
  const content = h("div.page");
  fill(
    main,
    h(
      "div.pane",
      screenHeader(back, h("h1", { tabindex: -1 }, title), tools),
      h("div.scroll", { tabindex: 0 }, content),
    ),
  );
  return content;
}
