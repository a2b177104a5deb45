// The panel beside a bot's chat: its routines, its other sessions, its files, its memory or its context.

import { isManaged, machineOf } from "../app/contacts.js";
import { fill, h } from "../lib/dom.js";
import { readStored, writeStored } from "../lib/storage.js";
import { iconButton, loadError } from "../lib/widgets.js";

/** @import { IconName } from "../lib/icons.js" */

/** @typedef {{ bot: string, chat: string, signal: AbortSignal }} PanelContext */

/**
 * A panel that the dock can show. Its module is fetched when it is first opened.
 * @typedef {object} Panel
 * @property {string} name
 * @property {IconName} symbol
 * @property {string} title
 * @property {() => Promise<{ show: (content: HTMLElement, context: PanelContext) => void }>} module
 */

/** @type {Panel[]} */
const PANELS = [
  { name: "routines", symbol: "clock", title: "Routines", module: () => import("../dock/routines.js") },
  { name: "sessions", symbol: "sessions", title: "Sessions", module: () => import("../dock/sessions.js") },
  { name: "files", symbol: "folder", title: "Files", module: () => import("../dock/files.js") },
  { name: "memory", symbol: "pin", title: "Memory", module: () => import("../dock/memory.js") },
  { name: "context", symbol: "chart", title: "Context", module: () => import("../dock/context.js") },
];

const COVERED = "panel";
const fitsBeside = () => matchMedia("(min-width: 1180px)").matches;

/** The place for one panel at a time, and the buttons that choose it. */
export class Dock {
  element = h("aside.dock", { hidden: true });
  /** The name of the open panel, or empty. */
  shown = "";
  #closing = new AbortController();

  /**
   * @param {string} bot
   * @param {string} chat
   * @param {AbortSignal} signal
   */
  constructor(bot, chat, signal) {
    this.bot = bot;
    this.chat = chat;
    // Sessions, files and memory stay on the bot's own machine.
    this.panels = PANELS.filter(({ name }) => !machineOf(bot) || (name === "routines" && isManaged(bot)));
    this.buttons = this.panels.map(({ name, symbol, title }) => {
      const button = iconButton(symbol, title, () => this.choose(this.shown === name ? "" : name));
      button.name = name;
      button.ariaPressed = "false";
      button.classList.add("wide-only");
      return button;
    });
    signal.addEventListener("abort", () => this.#closing.abort());
    addEventListener("popstate", () => fitsBeside() || this.#show(""), { signal });
    this.element.addEventListener("keydown", ({ key }) => key === "Escape" && this.choose(""));
  }

  /**
   * Shows the panel that was open last. It takes its place at once, and loads when `chatLoaded` resolves.
   * @param {Promise<unknown>} chatLoaded
   */
  restore(chatLoaded) {
    const { panel } = readStored("dock") ?? { panel: "routines" };
    if (fitsBeside() && this.panels.some(({ name }) => name === panel)) this.#show(panel, chatLoaded);
  }

  /**
   * Opens a panel, and moves the focus there. An empty name closes the dock.
   * @param {string} name
   */
  async choose(name) {
    const opener = this.buttons.find((button) => button.name === this.shown);
    if (fitsBeside()) writeStored("dock", { panel: name });
    // A panel that covers the chat is a step in the history, so that Back closes it.
    else if (name && !this.shown) history.pushState(COVERED, "");
    if (!name && history.state === COVERED) history.back();
    await this.#show(name);
    (name ? this.element.querySelector("h2") : opener)?.focus();
  }

  /**
   * Lays out a panel, and fills it once `ready` has resolved.
   * @param {string} name
   * @param {Promise<unknown>} [ready]
   */
  async #show(name, ready) {
    this.#closing.abort();
    this.#closing = new AbortController();
    const { signal } = this.#closing;
    this.shown = name;
    this.element.hidden = !name;
    for (const button of this.buttons) button.ariaPressed = String(button.name === name);
    const panel = this.panels.find((offered) => offered.name === name);
    if (!panel) return;
    const { title } = panel;
    const content = h("div.scroll.panel", { tabindex: 0 });
    this.element.ariaLabel = title;
    fill(
      this.element,
      h(
        "div.bar",
        h("h2", { tabindex: -1 }, title),
        iconButton("close", `Close ${title}`, () => this.choose("")),
      ),
      content,
    );
    await ready;
    await panel.module().then(
      (module) => signal.aborted || module.show(content, { bot: this.bot, chat: this.chat, signal }),
      (error) =>
        fill(
          content,
          loadError(error, () => location.reload()),
        ),
    );
  }
}
