// What was typed into a form and not saved comes back with the form.

import { h } from "../lib/dom.js";
import { keep, recall } from "../lib/kept.js";

export class Typed {
  #first;

  /** `controls` are by name, and hold the values that are saved. Never give it a secret. */
  constructor(name, controls) {
    this.name = `form/${name}`;
    this.controls = Object.entries(controls);
    this.#first = Object.fromEntries(this.controls.map(([key, { value }]) => [key, value]));
    const earlier = recall(this.name, {});
    for (const [key, control] of this.controls) {
      control.value = earlier[key] ?? control.value;
      control.addEventListener("input", () => keep(this.name, this.#isChanged && this.changes));
    }
    const discard = h("button.link", { type: "button", onclick: () => this.#discard() }, "Discard it");
    this.note = this.#isChanged && h("p.note", "This has what you typed earlier and did not save. ", discard);
  }

  get changes() {
    const changed = this.controls.filter(([key, { value }]) => value !== this.#first[key]);
    return Object.fromEntries(changed.map(([key, { value }]) => [key, value]));
  }

  get #isChanged() {
    return Object.keys(this.changes).length > 0;
  }

  forget() {
    keep(this.name, null);
  }

  #discard() {
    for (const [key, control] of this.controls) control.value = this.#first[key];
    this.forget();
    this.note.remove();
    this.controls[0][1].focus();
  }
}
