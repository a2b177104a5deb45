// Suggestions that are chosen with the keys while the focus stays in a text field.

import { fill, h, newId } from "./dom.js";

export class Listbox {
  #options = [];
  #active = 0;

  constructor(input, name) {
    this.input = input;
    this.element = h("div.options", { role: "listbox", id: newId(), "aria-label": name, hidden: true });
    this.element.addEventListener("mousedown", (event) => event.preventDefault());
    input.setAttribute("aria-controls", this.element.id);
    input.setAttribute("aria-autocomplete", "list");
    input.addEventListener("keydown", (event) => this.#onKey(event));
  }

  /** Each option is a { symbol, title, note, run }. */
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

  #activate(index) {
    const rows = [...this.element.children];
    this.#active = index;
    rows.forEach((row, at) => (row.ariaSelected = at === index));
    rows[index]?.scrollIntoView({ block: "nearest" });
    if (rows[index]) this.input.setAttribute("aria-activedescendant", rows[index].id);
    else this.input.removeAttribute("aria-activedescendant");
  }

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
