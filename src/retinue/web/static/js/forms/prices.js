// The owner's prices for the models that Hermes has none for.

import { api } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { loadInto } from "../lib/widgets.js";
import { field, form, numberInput, numberValue, section } from "./fields.js";

/** @import { Price } from "../types.js" */

/**
 * Makes the form for one model's price.
 * @param {Price} price
 */
function priceForm({ model, ...now }) {
  const amount = { min: 0, step: "any" };
  const [input, cached, output] = [
    numberInput(now.input, { ...amount, required: true }),
    numberInput(now.cached, { ...amount, placeholder: "As input" }),
    numberInput(now.output, { ...amount, required: true }),
  ];
  const run = () =>
    api("PUT /prices", {
      body: { model, input: numberValue(input), cached: numberValue(cached), output: numberValue(output) },
    }).then(() => "Saved.");
  return form(
    { submit: "Save price", run },
    h("b", model),
    h("div.columns", field("Input", input), field("Cached input", cached), field("Output", output)),
  );
}

/** Shows a form for each model that has been used and that Hermes has no price for. */
export function priceSection() {
  const place = h("div");
  loadInto(place, "the prices", async () => {
    const { prices, unpriced } = await api("GET /prices");
    const all = [...prices, ...unpriced.map((model) => ({ model, input: null, cached: null, output: null }))];
    const about =
      "Hermes has no price for these models. Enter dollars for a million tokens. The price also applies to earlier calls.";
    return all.length > 0 && section("Prices", about, all.map(priceForm));
  });
  return place;
}
