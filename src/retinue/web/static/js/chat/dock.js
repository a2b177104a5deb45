// The panel beside a bot's chat: its routines, its other sessions or its files.

import { isManaged, machineOf } from "../app/machines.js";
import { fill, h } from "../lib/dom.js";
import { keep, recall } from "../lib/kept.js";
import { failure, iconButton } from "../lib/widgets.js";

// Each module exports show(content, { bot, chat, signal }).
const PANELS = {
  routines: { symbol: "clock", title: "Routines", load: () => import("../dock/routines.js") },
  sessions: { symbol: "sessions", title: "Sessions", load: () => import("../dock/sessions.js") },
  files: { symbol: "folder", title: "Files", load: () => import("../dock/files.js") },
};

const fitsBeside = () => matchMedia("(min-width: 1180px)").matches;

export class Dock {
  element = h("aside.dock", { hidden: true });
  #closing;

  constructor(bot, chat, signal) {
    Object.assign(this, { bot, chat, signal });
    // Sessions and files stay on the bot's own machine.
    const offered = (name) => !machineOf(bot) || (name === "routines" && isManaged(bot));
    this.panels = Object.entries(PANELS).filter(([name]) => offered(name));
    this.buttons = this.panels.map(([name, { symbol, title }]) => {
      const button = iconButton(symbol, title, () => this.choose(this.shown === name ? "" : name));
      Object.assign(button, { name, ariaPressed: false }).classList.add("wide-only");
      return button;
    });
    signal.addEventListener("abort", () => this.#closing?.abort());
    this.element.addEventListener("keydown", ({ key }) => key === "Escape" && this.choose(""));
  }

  /** Shows the panel that was open last. It takes its place at once, and loads when `chatLoaded` resolves. */
  restore(chatLoaded) {
    const { panel } = recall("dock", { panel: "routines" });
    if (fitsBeside() && this.panels.some(([name]) => name === panel)) this.#show(panel, chatLoaded);
  }

  /** An empty name closes it. */
  async choose(name) {
    const opener = this.buttons.find((button) => button.name === this.shown);
    if (fitsBeside()) keep("dock", { panel: name });
    await this.#show(name);
    (name ? this.element.querySelector("h2") : opener)?.focus();
  }

  async #show(name, ready) {
    this.#closing?.abort();
    const { signal } = (this.#closing = new AbortController());
    this.shown = name;
    this.element.hidden = !name;
    for (const button of this.buttons) button.ariaPressed = button.name === name;
    if (!name) return;
    const { title, load } = PANELS[name];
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
    await load().then(
      (module) => signal.aborted || module.show(content, { bot: this.bot, chat: this.chat, signal }),
      (error) =>
        fill(
          content,
          failure(error, () => location.reload()),
        ),
    );
  }
}
