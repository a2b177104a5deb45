// The one form that makes a bot and edits it.

import { MAIN_BOT, machineOf } from "../app/contacts.js";
import { state } from "../app/state.js";
import { fill, h } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { Abilities } from "./abilities.js";
import { FormDraft } from "./draft.js";
import {
  field,
  form,
  input,
  options,
  secretInput,
  select,
  switchInput,
  switchRow,
  verbatimInput,
} from "./fields.js";

/** @import { Child } from "../lib/dom.js" */
/** @import { Bot, BotChanges, BotDetails, ModelSettings } from "../types.js" */

/** @typedef {[value: string, text: string]} Choice */

const [FRESH, EMPTY] = ["", "(empty)"];

/**
 * Lists what a new bot can start from. A clone stays on the machine of its source.
 * @param {string} machine
 * @returns {Choice[]}
 */
function originChoices(machine) {
  const sources = [...state.bots.values()].filter(({ name }) => (machineOf(name) ?? "") === machine);
  /** @type {Choice[]} */
  const clones = sources.map(({ name, title }) => [name, `A clone of ${title}`]);
  return [[FRESH, "A fresh profile"], [EMPTY, "An empty profile, without bundled skills"], ...clones];
}

/** Makes the choice of the machine on which a new bot is made. */
function machineSelect() {
  const managed = [...state.machines.values()].filter(({ may }) => may.manage);
  /** @type {Choice[]} */
  const others = managed.map(({ name, state }) => [name, state === "online" ? name : `${name} (${state})`]);
  return select([["", "This machine"], ...others]);
}

/**
 * Makes the form for a bot.
 * @param {object} options
 * @param {BotDetails | null} options.bot It is null for a new bot.
 * @param {ModelSettings} options.models
 * @param {(changes: BotChanges) => Promise<void>} options.save For an edit, it gets only what was changed.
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
      placeholder: "If you leave this empty, it is written from the title and the description.",
    }),
    cwd: verbatimInput({ maxlength: 4096, placeholder: "Its own workspace", value: bot?.cwd ?? "" }),
  };
  const worktree = switchInput(bot?.worktree ?? false);
  texts.title.value = bot?.title ?? "";
  texts.description.value = bot?.description ?? "";
  texts.soul.value = bot?.soul ?? "";
  const draft = new FormDraft(`bot/${bot?.name ?? ""}`, { name, ...texts });
  const [machine, origin] = [machineSelect(), select(originChoices(""))];
  const keys = switchInput(true);
  const [modelControls, modelChanges] = modelFields(bot, models, machine);
  const abilities = new Abilities();
  const source = () => (origin.value === EMPTY ? "" : origin.value);

  function showAbilities() {
    const from = bot?.name ?? source();
    if (!advanced.open && !abilities.element.hasChildNodes()) return;
    abilities.show(from ? { bot: from } : { machine: machine.value }, origin.value === EMPTY);
  }

  async function run() {
    const start = !bot && {
      machine: machine.value || null,
      clone_from: source() || null,
      empty: origin.value === EMPTY,
      copy_keys: keys.checked,
    };
    const switched = worktree.checked !== Boolean(bot?.worktree) && { worktree: worktree.checked };
    await save({ ...draft.changes, ...switched, ...modelChanges(), ...abilities.changes, ...start });
    draft.forget();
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
    field("Working folder", texts.cwd, "Its commands start there, and it reads the folder's AGENTS.md."),
    switchRow(
      "Give it a git worktree",
      worktree,
      "It works on a branch of its own, and does not touch your checkout.",
    ),
    field("SOUL.md", texts.soul, "Its persona and standing instructions."),
    !bot &&
      switchRow(
        "Copy API keys",
        keys,
        "OAuth logins and messenger tokens are never copied. To add a login, run `hermes -p NAME auth add PROVIDER`.",
      ),
    abilities.element,
  );
  advanced.addEventListener("toggle", showAbilities, { once: true });
  origin.addEventListener("change", showAbilities);
  machine.addEventListener("change", () => {
    fill(origin, options(originChoices(machine.value)));
    showAbilities();
  });
  return form(
    { submit: bot ? "Save" : "Create", busy: bot ? "Saving…" : "Setting up its Hermes profile…", run },
    draft.note,
    h(
      "div.columns",
      field(
        "Name",
        name,
        bot ? "The name of its Hermes profile. You cannot change it here." : "Others reach it as @name.",
      ),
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

/**
 * Makes the fields for a bot's own model, and a function that gives what has changed in them.
 * @param {Bot | null} bot
 * @param {ModelSettings} models
 * @param {HTMLSelectElement} machine Where a new bot is made.
 * @returns {[Child, () => BotChanges]}
 */
function modelFields(bot, { providers, model: modelHere }, machine) {
  const isMain = bot?.name.split("@")[0] === MAIN_BOT;
  const before = bot && (bot.pinned_model || isMain) ? bot : { provider: "", model: "" };
  const names = new Map([
    ["", isMain ? "As it is" : "The main profile's"],
    ["custom", "An OpenAI-compatible URL"],
  ]);
  for (const { id, name } of providers) names.set(id, name);
  if (!names.has(before.provider)) names.set(before.provider, before.provider);
  const provider = select([...names], before.provider);
  const model = verbatimInput({ value: before.model, maxlength: 200 });
  function showInherited() {
    const where = bot ? machineOf(bot.name) : machine.value;
    model.placeholder = (where ? state.bots.get(`${MAIN_BOT}@${where}`)?.model : modelHere) ?? "";
  }
  showInherited();
  machine.addEventListener("change", showInherited);
  const address = verbatimInput({
    type: "url",
    placeholder: before.provider === "custom" ? "As it is" : "http://localhost:11434/v1",
  });
  const addressField = field("URL", address);
  addressField.hidden = provider.value !== "custom";
  const key = secretInput({ placeholder: "As it is" });
  const keyField = field("Key", key, "For this bot alone.");
  const takesKey = () => provider.value && !providers.find(({ id }) => id === provider.value)?.login;
  keyField.hidden = !takesKey();
  provider.addEventListener("change", () => {
    model.value = providers.find(({ id }) => id === provider.value)?.model ?? "";
    addressField.hidden = provider.value !== "custom";
    keyField.hidden = !takesKey();
  });
  function changes() {
    const chosen = {
      provider: provider.value,
      model: model.value.trim(),
      base_url: addressField.hidden ? "" : address.value,
    };
    if (key.value.trim() && !keyField.hidden) return { ...chosen, key: key.value.trim() };
    if (chosen.provider === before.provider && chosen.model === before.model && !chosen.base_url) return {};
    return chosen.model || chosen.provider !== before.provider ? chosen : { model: "" };
  }
  const hint = !isMain && "Leave this empty to use the main profile's model.";
  return [
    [h("div.columns", field("Provider", provider), field("Model", model, hint)), addressField, keyField],
    changes,
  ];
}
