// Labelled fields, and forms that show their own errors.

import { closestTo, fill, h, newId } from "../lib/dom.js";
import { errorText, searchKey } from "../lib/format.js";
import { withInlineCode } from "../lib/widgets.js";

/** @import { Attributes, Child } from "../lib/dom.js" */

const FILTER_THRESHOLD = 8;

/**
 * Makes a field that the browser does not fill in.
 * @param {Attributes} [attributes]
 */
export const input = (attributes) => h("input", { autocomplete: "off", ...attributes });

/**
 * Makes a field for a name, a key or an address, which a phone must not correct.
 * @param {Attributes} [attributes]
 */
export const verbatimInput = (attributes) =>
  input({ autocapitalize: "off", spellcheck: "false", ...attributes });

/**
 * Makes a field that hides what is typed.
 * @param {Attributes} [attributes]
 */
export const secretInput = (attributes) =>
  verbatimInput({ type: "password", autocomplete: "new-password", ...attributes });

/**
 * Makes a field that narrows a list inside a form. Enter in it does not submit the form.
 * @param {string} name
 * @param {(typed: string) => void} onFilter
 */
export function filterInput(name, onFilter) {
  const control = input({
    type: "search",
    placeholder: "Filter",
    "aria-label": `Filter ${name}`,
    onkeydown: (event) => event.key === "Enter" && event.preventDefault(),
  });
  control.addEventListener("input", () => onFilter(control.value.trim()));
  return control;
}

/**
 * Makes a field for a number, which is at least 1 unless the attributes say otherwise.
 * @param {string | number | null} [value]
 * @param {Attributes} [attributes]
 */
export const numberInput = (value, attributes) =>
  input({ type: "number", min: 1, value: value ?? "", ...attributes });

/**
 * Reads a number field, which gives null when it is empty.
 * @param {HTMLInputElement} control
 */
export const numberValue = (control) => (control.value === "" ? null : Number(control.value));

/**
 * Makes the options of a drop-down list.
 * @param {[value: string, text: string][]} choices
 * @param {string} [value] The one that is selected.
 */
export const options = (choices, value) =>
  choices.map(([one, text]) => h("option", { value: one, selected: one === value }, text));

/**
 * Makes a drop-down list.
 * @param {[value: string, text: string][]} choices
 * @param {string} [value] The one that is selected.
 */
export const select = (choices, value) => h("select", options(choices, value));

/**
 * Gives a control an id, and makes the hint that describes it. In a string, `commands` are set as code.
 * @param {HTMLElement} control
 * @param {Child} [hint]
 */
function attachHint(control, hint) {
  control.id ||= newId();
  if (!hint) return null;
  control.setAttribute("aria-describedby", `${control.id}-hint`);
  return h("small", { id: `${control.id}-hint` }, typeof hint === "string" ? withInlineCode(hint) : hint);
}

/**
 * Shows a control with its label and its hint.
 * @param {string} name
 * @param {HTMLElement} control
 * @param {Child} [hint]
 */
export function field(name, control, hint) {
  const note = attachHint(control, hint);
  return h("div.field", h("label", { for: control.id }, name), control, note);
}

/**
 * Makes a checkbox that looks like a switch.
 * @param {boolean} checked
 * @param {Attributes} [attributes]
 */
export const switchInput = (checked, attributes) =>
  h("input.switch", { type: "checkbox", role: "switch", checked: Boolean(checked), ...attributes });

/**
 * Makes a switch that saves itself, and goes back if that fails.
 * @param {boolean} checked
 * @param {(checked: boolean) => Promise<unknown>} save
 */
export function liveSwitch(checked, save) {
  async function onchange() {
    control.disabled = true;
    try {
      await save(control.checked);
    } catch (error) {
      control.checked = !control.checked;
      throw error;
    } finally {
      control.disabled = false;
      if (document.activeElement === document.body) control.focus();
    }
  }
  const control = switchInput(checked, { onchange });
  return control;
}

/**
 * Shows a switch beside its label and its hint.
 * @param {string} name
 * @param {HTMLElement} control
 * @param {Child} [hint]
 */
export function switchRow(name, control, hint) {
  const note = attachHint(control, hint);
  return h("div.switch-row", h("div", h("label", { for: control.id }, name), note), control);
}

/**
 * Makes a row of radio buttons for one of a few choices.
 * @template {string | number} T
 * @param {string} name
 * @param {[value: T, text: string][]} choices
 * @param {T} value
 * @param {(value: T) => void} onChange
 */
export function segmentedControl(name, choices, value, onChange) {
  const group = newId();
  /** @param {[T, string]} choice */
  const choice = ([one, text]) =>
    h(
      "label",
      h("input.unseen", {
        type: "radio",
        name: group,
        checked: one === value,
        onchange: () => onChange(one),
      }),
      text,
    );
  return h("div.segments", { role: "radiogroup", "aria-label": name }, choices.map(choice));
}

/**
 * Makes a card with a title and a line about it.
 * @param {string} title
 * @param {string} about
 * @param {Child[]} children
 */
export const section = (title, about, ...children) =>
  h("section.card", h("h2", title), about && h("p.note", withInlineCode(about)), children);

/**
 * Makes a form with its button, and with places for its outcome and its error.
 * @param {object} options
 * @param {string} options.submit The button's text.
 * @param {() => Promise<unknown>} options.run It may give a sentence that reports its success.
 * @param {string} [options.busy] What is said meanwhile.
 * @param {Child} [options.beside] What stands beside the button.
 * @param {Child[]} children
 */
export function form({ submit, busy, run, beside }, ...children) {
  const button = h("button.button.primary", submit);
  const [problem, outcome] = [h("p.problem", { role: "alert" }), h("span.note", { role: "status" })];
  /** @param {SubmitEvent} event */
  async function onsubmit(event) {
    event.preventDefault();
    if (button.ariaBusy) return;
    button.ariaBusy = "true";
    fill(problem);
    fill(outcome, busy);
    try {
      const report = await run();
      fill(outcome, typeof report === "string" && report);
    } catch (error) {
      fill(outcome);
      fill(problem, withInlineCode(errorText(error))).scrollIntoView({ block: "nearest" });
    }
    button.ariaBusy = null;
  }
  const element = h(
    "form",
    { onsubmit, oninput: () => button.ariaBusy || fill(outcome) },
    children,
    problem,
    h("div.buttons", button, beside, outcome),
  );
  // A browser cannot point at a field that is folded away.
  element.addEventListener("invalid", (event) => closestTo(event, "details")?.setAttribute("open", ""), true);
  return element;
}

/**
 * Shows rows in a box, with a field that narrows them if they are many.
 * @param {string} name
 * @param {HTMLElement[]} rows
 */
export function filteredRows(name, rows) {
  /** @param {string} typed */
  function filter(typed) {
    for (const row of rows) row.hidden = !searchKey(row.textContent).includes(searchKey(typed));
  }
  return [rows.length > FILTER_THRESHOLD && filterInput(name, filter), h("div.switches", rows)];
}

/**
 * Asks the person for a file, or for all the files in a folder. It gives none if they cancel.
 * @param {{ accept?: string, folder?: boolean }} kind
 * @returns {Promise<File[]>}
 */
export function pickFiles({ accept, folder = false }) {
  const chooser = h("input", { type: "file", accept });
  chooser.webkitdirectory = folder;
  return new Promise((resolve) => {
    for (const type of ["change", "cancel"])
      chooser.addEventListener(type, () => resolve([...(chooser.files ?? [])]));
    chooser.click();
  });
}

/**
 * @template Values
 * @typedef {[fields: Child, values: () => Values]} FieldSet
 */

/**
 * Lets the person choose between several sets of fields.
 * @template Values
 * @param {string} name
 * @param {string} first
 * @param {Record<string, [text: string, ...FieldSet<NoInfer<Values>>]>} sets
 * @returns {FieldSet<Values>}
 */
export function alternativeFields(name, first, sets) {
  const place = h("div.stack", sets[first][1]);
  let [, , values] = sets[first];
  const control = segmentedControl(
    name,
    Object.entries(sets).map(([key, [text]]) => [key, text]),
    first,
    (key) => {
      fill(place, sets[key][1]);
      values = sets[key][2];
    },
  );
  return [h("div.stack.near", control, place), () => values()];
}
