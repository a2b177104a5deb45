// The one form that makes a bot and edits it.

import { machineOf } from "../app/machines.js";
import { state } from "../app/state.js";
import { url } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { Abilities } from "./abilities.js";
import { field, form, input, options, select, switchInput, switchRow } from "./fields.js";
import { modelFields } from "./model.js";
import { Typed } from "./typed.js";

const [FRESH, EMPTY] = ["", "(empty)"];

/** A clone stays on the machine of its source. */
function origins(machine) {
  const sources = [...state.bots.values()].filter(({ name }) => (machineOf(name) ?? "") === machine);
  return [
    [FRESH, "A fresh profile"],
    [EMPTY, "An empty profile, without bundled skills"],
    ...sources.map(({ name, title }) => [name, `A clone of ${title}`]),
  ];
}

function machineSelect() {
  const managed = [...state.machines.values()].filter(({ may }) => may.manage);
  return select([
    ["", "This machine"],
    ...managed.map(({ name, state }) => [name, state === "online" ? name : `${name} (${state})`]),
  ]);
}

/**
 * `bot` is null for a new one. `models` is the main profile's model and the providers. `save` gets the
 * request's body, which for an edit holds only what the person changed.
 */
export function botForm({ bot, models, save }) {
  const name = input({
    required: true,
    maxlength: 100,
    placeholder: "Researcher",
    value: bot?.name,
    readonly: Boolean(bot),
  });
  const texts = {
    title: input({ maxlength: 100, required: Boolean(bot), placeholder: "Same as the name" }),
    description: h("textarea", {
      rows: 3,
      maxlength: 2000,
      placeholder: "Finds things out, and says how sure it is.",
    }),
    soul: h("textarea.code", {
      rows: 8,
      placeholder: "Left empty, it is written from the title and the description.",
    }),
  };
  for (const [key, control] of Object.entries(texts)) control.value = bot?.[key] ?? "";
  const typed = new Typed(`bot/${bot?.name ?? ""}`, { name, ...texts });
  const [machine, origin] = [machineSelect(), select(origins(""))];
  const keys = switchInput(true);
  const [modelControls, modelChanges] = modelFields(bot, models);
  const abilities = new Abilities();
  const source = () => (origin.value === EMPTY ? "" : origin.value);

  function showAbilities() {
    const from = bot?.name ?? source();
    if (!advanced.open && !abilities.element.hasChildNodes()) return;
    abilities.show(
      from ? url`/abilities?bot=${from}` : url`/abilities?machine=${machine.value}`,
      origin.value === EMPTY,
    );
  }

  async function run() {
    const start = !bot && {
      machine: machine.value || null,
      clone_from: source() || null,
      empty: origin.value === EMPTY,
      copy_keys: keys.checked,
    };
    await save({ ...typed.changes, ...modelChanges(), ...abilities.changes, ...start });
    typed.forget();
  }

  const advanced = h(
    "details.fold.advanced",
    h("summary", icon("down"), "Advanced"),
    !bot &&
      field(
        "Start from",
        origin,
        "A clone gets the other bot's settings, skills, SOUL.md and memory, but not its chats.",
      ),
    modelControls,
    field("SOUL.md", texts.soul, "Its persona and standing instructions."),
    !bot &&
      switchRow(
        "Copy API keys",
        keys,
        "Never OAuth logins or messaging tokens. For a login, run `hermes -p NAME auth add PROVIDER`.",
      ),
    abilities.element,
  );
  advanced.addEventListener("toggle", showAbilities, { once: true });
  origin.addEventListener("change", showAbilities);
  machine.addEventListener("change", () => (fill(origin, options(origins(machine.value))), showAbilities()));
  return form(
    { submit: bot ? "Save" : "Create", busy: bot ? "Saving…" : "Setting up its Hermes profile…", run },
    typed.note,
    h(
      "div.columns",
      field("Name", name, bot ? "The Hermes profile's name, which stays." : "Others reach it as @name."),
      field("Title", texts.title, "Shown in the roster."),
    ),
    field(
      "Description",
      texts.description,
      "What it is for. Its teammates read this to know when to ask it.",
    ),
    !bot &&
      machine.length > 1 &&
      field("Create on", machine, "Its chats, memory and routines stay on that machine."),
    advanced,
  );
}
