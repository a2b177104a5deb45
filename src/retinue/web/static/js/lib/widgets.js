// Small parts that every screen uses.

import { fill, h } from "./dom.js";
import { icon } from "./icons.js";

/** One of our own sentences, in which `commands` are set apart. */
export const prose = (text) => text.split("`").map((part, index) => (index % 2 ? h("code", part) : part));

export function toast(text, action) {
  document.querySelector(".toast")?.remove();
  const close = () => note.remove();
  const note = h(
    "div.toast",
    { role: "alert", popover: "manual" },
    h("span", prose(text)),
    action && h("button.link", { onclick: () => (close(), action.run()) }, action.label),
    iconButton("close", "Dismiss", close),
  );
  (document.querySelector("dialog[open]") ?? document.body).append(note);
  note.showPopover();
  setTimeout(close, 4000 + 60 * text.length);
}

/** A button that is busy while `run` is. An error that nothing catches becomes a toast. */
export function button(selector, attributes, run, ...children) {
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

export const action = (text, run, look = "plain") => button(`button.button.${look}`, {}, run, text);

export const iconButton = (name, text, run) =>
  button("button.icon-button", { "aria-label": text, title: text }, run, icon(name));

export const empty = (symbol, title, text, ...actions) =>
  h(
    "div.empty",
    typeof symbol === "string" ? h("span.symbol", icon(symbol)) : symbol,
    h("h2", title),
    h("p", prose(text)),
    actions.some(Boolean) && h("div.buttons", actions),
  );

export const loading = (text) => h("p.loading", { role: "status" }, text);

export const failure = (error, retry) =>
  empty("alert", "That did not load", error.message, action("Try again", retry));

/** Fills `element` with what `draw` resolves to. Returns the function that does it again. */
export function load(element, what, draw) {
  let newest = 0;
  async function reload() {
    const mine = ++newest;
    const content = await draw().catch((error) => failure(error, reload));
    if (mine === newest) fill(element, content);
  }
  fill(element, loading(`Loading ${what}…`));
  reload();
  return reload;
}

const TONES = {
  good: ["done", "replied", "delivered", "connected", "online"],
  busy: ["running", "queued", "starting", "stopping", "connecting"],
  warn: ["waiting", "held", "capped", "over_budget", "missed", "restart_needed", "slow"],
  bad: ["failed", "interrupted", "offline", "refused"],
};

export function pill(state, text) {
  const tone = Object.keys(TONES).find((name) => TONES[name].includes(state));
  return h("span.pill", { class: tone }, text);
}

export const tiles = (pairs) =>
  h(
    "dl.tiles",
    pairs.map(([name, value]) => h("div", h("dt", name), h("dd", value))),
  );

export async function copy(text) {
  // Browsers offer the clipboard to HTTPS and localhost alone.
  if (!navigator.clipboard) throw new Error("Copying needs HTTPS. Select the text and copy it yourself.");
  await navigator.clipboard.writeText(text);
}

export function copyButton(text, name = "Copy") {
  const element = iconButton("copy", name, async () => {
    await copy(text);
    fill(element, icon("check"));
    setTimeout(() => fill(element, icon("copy")), 1500);
  });
  return element;
}

/** A command, a link or a key, to be copied. */
export const copyLine = (text, name) => h("div.command-line", h("code", text), copyButton(text, name));

/** The top of a screen. On a phone it leads `back`. */
export const header = (back, ...children) =>
  h(
    "header.bar",
    h(
      "a.icon-button.back",
      { href: back, "aria-label": "Back", class: back !== "#/" && "always" },
      icon("back"),
    ),
    children,
  );

/** Lays out a screen other than a chat, and returns the place for its content. */
export function page(main, title, { back = "#/", tools } = {}) {
  const content = h("div.page");
  fill(
    main,
    h(
      "div.pane",
      header(back, h("h1", { tabindex: -1 }, title), tools),
      h("div.scroll", { tabindex: 0 }, content),
    ),
  );
  return content;
}
