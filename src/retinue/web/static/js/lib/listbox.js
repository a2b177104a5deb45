// Suggestions that are chosen with the keys while the focus stays in a text field.

import { fill, h, newId } from "./dom.js";

/** @typedef {{ symbol?: Node, title: string, note?: string, run: () => unknown }} Suggestion */

/** A list of suggestions for a text field. */
export class Listbox {
  /** @type {Suggestion[]} */
  #options = [];
  #active = 0;

  /**
   * @param {HTMLElement} input
   * @param {string} name The list's name for screen readers.
   */
  constructor(input, name) {
    this.input = input;
    this.element = h("div.options", { role: "listbox", id: newId(), "aria-label": name, hidden: true });
    this.element.addEventListener("mousedown", (event) => event.preventDefault());
    input.setAttribute("aria-controls", this.element.id);
    input.setAttribute("aria-autocomplete", "list");
    input.addEventListener("keydown", (event) => this.#onKey(event));
  }

  /**
   * Replaces the suggestions. With none, the list is hidden.
   * @param {Suggestion[]} options
   */
  show(options) {
    this.#options = options;
    this.element.hidden = !options.length;
    fill(
      this.element,
      options.map(({ symbol, title, note, run }) =>
        h(
          "div.option",
          { role: "option", id: newId(), onclick: run },
          symbol,
          h("b", title),
          h("span", note),
        ),
      ),
    );
    this.#activate(0);
  }

  /**
   * Marks the suggestion that Enter chooses.
   * @param {number} index
   */
  #activate(index) {
    const rows = [...this.element.children];
    this.#active = index;
    for (const [at, row] of rows.entries()) row.ariaSelected = String(at === index);
    rows[index]?.scrollIntoView({ block: "nearest" });
    if (rows[index]) this.input.setAttribute("aria-activedescendant", rows[index].id);
    else this.input.removeAttribute("aria-activedescendant");
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    const count = this.#options.length;
    const step = { ArrowDown: 1, ArrowUp: count - 1 }[event.key];
    if (!count || event.isComposing || event.altKey || event.shiftKey) return;
    if (step !== undefined) this.#activate((this.#active + step) % count);
    else if (event.key === "Enter" || event.key === "Tab") this.#options[this.#active].run();
    else return;
    event.preventDefault();
  }
}
