// The one form that makes a bot and edits it.

import { MAIN } from "../app/parties.js";
import { state } from "../app/state.js";
import { url } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { Abilities } from "./abilities.js";
import { exactInput, field, form, input, select, switchInput, switchRow } from "./fields.js";

const [FRESH, EMPTY] = ["", "(empty)"];

/** The model pin's fields, and a function that gives what has changed in them. */
function modelFields(bot, { providers, model: inherited }) {
  const pinned = bot?.pinned_model || bot?.name === MAIN;
  const before = { provider: pinned ? bot.provider : "", model: pinned ? bot.model : "" };
  const names = new Map([
    ["", bot?.name === MAIN ? "As it is" : "The main profile's"],
    ["custom", "An OpenAI-compatible URL"],
    ...providers.map(({ id, name }) => [id, name]),
  ]);
  if (!names.has(before.provider)) names.set(before.provider, before.provider);
  const provider = select([...names], before.provider);
  const model = exactInput({ value: before.model, maxlength: 200, placeholder: inherited });
  const address = exactInput({
    type: "url",
    placeholder: before.provider === "custom" ? "As it is" : "http://localhost:11434/v1",
  });
  const addressField = field("URL", address);
  addressField.hidden = provider.value !== "custom";
  provider.addEventListener("change", () => {
    model.value = providers.find(({ id }) => id === provider.value)?.model ?? "";
    addressField.hidden = provider.value !== "custom";
  });
  function changes() {
    const chosen = {
      provider: provider.value,
      model: model.value.trim(),
      base_url: addressField.hidden ? "" : address.value,
    };
    if (chosen.provider === before.provider && chosen.model === before.model && !chosen.base_url) return {};
    return chosen.model || chosen.provider !== before.provider ? chosen : { model: "" };
  }
  const hint = bot?.name !== MAIN && "Left empty, it follows the main profile.";
  return [
    [h("div.columns", field("Provider", provider), field("Model", model, hint)), addressField],
    changes,
  ];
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
  for (const [key, control] of Object.entries(texts)) control.defaultValue = bot?.[key] ?? "";
  const clones = [...state.bots.values()].map((row) => [row.name, `A clone of ${row.title}`]);
  const origin = select(
    [[FRESH, "A fresh profile"], [EMPTY, "An empty profile, without bundled skills"], ...clones],
    FRESH,
  );
  const keys = switchInput(true);
  const [modelControls, modelChanges] = modelFields(bot, models);
  const abilities = new Abilities();
  const source = () => (origin.value === EMPTY ? "" : origin.value);

  function showAbilities() {
    const from = bot?.name ?? source();
    abilities.show(from ? url`/abilities?bot=${from}` : "/abilities", origin.value === EMPTY);
  }

  function run() {
    const edited = Object.entries(texts).filter(([, control]) => control.value !== control.defaultValue);
    const body = {
      ...Object.fromEntries(edited.map(([key, { value }]) => [key, value])),
      ...modelChanges(),
      ...abilities.changes,
    };
    return save(
      bot
        ? body
        : {
            ...body,
            name: name.value,
            clone_from: source() || null,
            empty: origin.value === EMPTY,
            copy_keys: keys.checked,
          },
    );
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
  return form(
    { submit: bot ? "Save" : "Create", busy: bot ? "Saving…" : "Setting up its Hermes profile…", run },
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
    advanced,
  );
}
