// Labelled fields, and forms that show their own errors.

import { fill, h, newId } from "../lib/dom.js";
import { prose } from "../lib/widgets.js";

export const input = (attributes) => h("input", { autocomplete: "off", ...attributes });

/** For names, keys and addresses, which a phone must not correct. */
export const exactInput = (attributes) =>
  input({ autocapitalize: "off", spellcheck: "false", ...attributes });

export const secretInput = (attributes) =>
  exactInput({ type: "password", autocomplete: "new-password", ...attributes });

/** Narrows a list inside a form, which Enter must not submit. `onFilter` gets what is typed. */
export const filterInput = (name, onFilter) =>
  input({
    type: "search",
    placeholder: "Filter",
    "aria-label": `Filter ${name}`,
    oninput: ({ target }) => onFilter(target.value.trim()),
    onkeydown: (event) => event.key === "Enter" && event.preventDefault(),
  });

export const numberInput = (value, attributes) =>
  input({ type: "number", min: 1, value: value ?? "", ...attributes });
export const numberIn = (control) => (control.value === "" ? null : Number(control.value));

/** `choices` are [value, text]. */
export const options = (choices, value) =>
  choices.map(([one, text]) => h("option", { value: one, selected: one === value }, text));
export const select = (choices, value) => h("select", options(choices, value));

function described(control, hint) {
  control.id ||= newId();
  if (!hint) return null;
  control.setAttribute("aria-describedby", `${control.id}-hint`);
  return h("small", { id: `${control.id}-hint` }, typeof hint === "string" ? prose(hint) : hint);
}

export function field(name, control, hint) {
  const note = described(control, hint);
  return h("div.field", h("label", { for: control.id }, name), control, note);
}

export const switchInput = (checked, attributes) =>
  h("input.switch", { type: "checkbox", role: "switch", checked: Boolean(checked), ...attributes });

/** A switch that saves itself, and goes back if that fails. */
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

export function switchRow(name, control, hint) {
  const note = described(control, hint);
  return h("div.switch-row", h("div", h("label", { for: control.id }, name), note), control);
}

/** One of a few choices, each [value, text]. `onChange` gets the value. */
export function segments(name, choices, value, onChange) {
  const group = newId();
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

export const section = (title, about, ...children) =>
  h("section.card", h("h2", title), about && h("p.note", prose(about)), children);

/** `run` may return a sentence that reports its success. `busy` is said meanwhile. */
export function form({ submit, busy, run, beside }, ...children) {
  const button = h("button.button.primary", submit);
  const [problem, outcome] = [h("p.problem", { role: "alert" }), h("span.note", { role: "status" })];
  async function onsubmit(event) {
    event.preventDefault();
    if (button.ariaBusy) return;
    button.ariaBusy = "true";
    fill(problem);
    fill(outcome, busy);
    try {
      fill(outcome, await run());
    } catch (error) {
      fill(outcome);
      fill(problem, prose(error.message)).scrollIntoView({ block: "nearest" });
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
  element.addEventListener(
    "invalid",
    ({ target }) => target.closest("details")?.setAttribute("open", ""),
    true,
  );
  return element;
}
