// Fields for values that the server reads and stores. Only those that were changed are sent.

import { h } from "../lib/dom.js";
import { field, form, verbatimInput } from "./fields.js";

/** @import { Attributes, Child } from "../lib/dom.js" */

/**
 * One value's field.
 * @template {string} N
 * @typedef {[name: N, label: string, attributes: Attributes, hint?: string]} ValueField
 */

/**
 * Makes a form that sends each changed text as it was typed, and then shows what the server has stored.
 * @template {string} N
 * @param {ValueField<N>[]} fields
 * @param {Partial<Record<NoInfer<N>, string | number | null>>} values
 * @param {object} options
 * @param {string} options.submit The button's text.
 * @param {(changes: Record<string, string | null>) => Promise<typeof values>} options.save An empty field is null.
 * @param {Child} [options.beside]
 */
export function valuesForm(fields, values, { submit, save, beside }) {
  const rows = fields.map(([name, label, attributes, hint]) => {
    const control = verbatimInput(attributes);
    return { name, control, element: field(label, control, hint) };
  });
  /** @param {typeof values} stored */
  function show(stored) {
    for (const { name, control } of rows) {
      control.defaultValue = String(stored[name] ?? "");
      control.value = control.defaultValue;
    }
  }
  async function run() {
    const changed = rows.filter(({ control }) => control.value !== control.defaultValue);
    show(
      await save(
        Object.fromEntries(changed.map(({ name, control }) => [name, control.value.trim() || null])),
      ),
    );
    return "Saved.";
  }
  show(values);
  return form(
    { submit, run, beside },
    h(
      "div.columns",
      rows.map(({ element }) => element),
    ),
  );
}
