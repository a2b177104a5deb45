// A bot's own model and provider, in place of the main profile's.

import { MAIN } from "../app/parties.js";
import { h } from "../lib/dom.js";
import { exactInput, field, select } from "./fields.js";

/** The model pin's fields, and a function that gives what has changed in them. */
export function modelFields(bot, { providers, model: inherited }) {
  const isMain = bot?.name.split("@")[0] === MAIN;
  const pinned = bot?.pinned_model || isMain;
  const before = { provider: pinned ? bot.provider : "", model: pinned ? bot.model : "" };
  const names = new Map([
    ["", isMain ? "As it is" : "The main profile's"],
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
  const hint = !isMain && "Left empty, it follows the main profile.";
  return [
    [h("div.columns", field("Provider", provider), field("Model", model, hint)), addressField],
    changes,
  ];
}
