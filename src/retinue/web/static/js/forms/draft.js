// Stores what is typed into a form, so that it comes back with the form if it was not saved.

import { h } from "../lib/dom.js";
import { readStored, writeStored } from "../lib/storage.js";

/**
 * Sets a control's value as if the person had typed it.
 * @param {HTMLInputElement | HTMLTextAreaElement} control
 * @param {string} value
 */
function write(control, value) {
  control.value = value;
  control.dispatchEvent(new Event("input"));
}

/** The unsaved text of one form. Never give it a control that holds a secret. */
export class FormDraft {
  #saved;

  /**
   * @param {string} name It tells this form from the others.
   * @param {Record<string, HTMLInputElement | HTMLTextAreaElement>} controls They hold the saved values.
   */
  constructor(name, controls) {
    /** @type {`form/${string}`} */
    this.name = `form/${name}`;
    this.controls = Object.entries(controls);
    this.#saved = Object.fromEntries(this.controls.map(([key, { value }]) => [key, value]));
    const earlier = readStored(this.name) ?? {};
    for (const [key, control] of this.controls) {
      if (key in earlier) write(control, earlier[key]);
      control.addEventListener("input", () => writeStored(this.name, this.#isChanged && this.changes));
    }
    const discard = h("button.link", { type: "button", onclick: () => this.#discard() }, "Discard it");
    this.note = this.#isChanged
      ? h("p.note", "This has what you typed earlier and did not save. ", discard)
      : null;
  }

  /** The values that differ from the saved ones, by the names of their controls. */
  get changes() {
    const changed = this.controls.filter(([key, { value }]) => value !== this.#saved[key]);
    return Object.fromEntries(changed.map(([key, { value }]) => [key, value]));
  }

  get #isChanged() {
    return Object.keys(this.changes).length > 0;
  }

  /** Removes the stored draft, as when the form has been saved. */
  forget() {
    writeStored(this.name, null);
  }

  /** Puts the saved values back. */
  #discard() {
    for (const [key, control] of this.controls) write(control, this.#saved[key]);
    this.forget();
    this.note?.remove();
    this.controls[0][1].focus();
  }
}
