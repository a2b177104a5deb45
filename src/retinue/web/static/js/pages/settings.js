// The server's settings.

import { MAIN } from "../app/parties.js";
import { state } from "../app/state.js";
import { deviceSection } from "../forms/devices.js";
import { exactInput, field, form, numberIn, numberInput, section } from "../forms/fields.js";
import { get, patch, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { action, load, page, toast } from "../lib/widgets.js";

const NEEDED = { required: true };
const NO_LIMIT = { placeholder: "No limit" };
const DOLLARS = { ...NO_LIMIT, min: 0.01, step: "any" };

async function tryNotice() {
  await post("/notices/test");
  toast("A notice is on its way.");
}

/** Each setting is [name, label, its input's attributes, hint]. One with a `type` is text. */
const groups = (places) => [
  {
    title: "Awake bots",
    about: "An awake bot answers at once and takes memory. When all places are busy, work waits in line.",
    settings: [
      ["awake_bots", "Bots awake at once", { max: 1000, placeholder: `${places}, from free memory` }],
      ["idle_minutes", "Minutes until an idle bot sleeps", { ...NEEDED, min: 0.01, step: "any" }],
    ],
  },
  {
    title: "Budgets and limits",
    about:
      "Work past a budget makes no model call, and waits for you in the inbox. Dollars count only where the price is known.",
    settings: [
      ["request_tokens", "Tokens for each request", NO_LIMIT, "All that one message causes."],
      ["request_usd", "Dollars for each request", DOLLARS],
      ["daily_tokens", "Tokens for each bot and day", NO_LIMIT, "A bot's settings can give it its own."],
      ["daily_usd", "Dollars for each bot and day", DOLLARS],
      [
        "unwatched_request_tokens",
        "Unwatched tokens for each request",
        NEEDED,
        "For work between bots, when no budget in tokens is set.",
      ],
      ["unwatched_daily_tokens", "Unwatched tokens for each bot and day", NEEDED, "The same, with routines."],
      ["max_hops", "Longest chain of bot messages", NEEDED],
      ["max_turns", "Turns for each request", NEEDED],
    ],
  },
  {
    title: "Notices and address",
    about: "While no browser shows Retinue, each new inbox item sends you one notice with a link.",
    beside: () => action("Send a test notice", tryNotice),
    settings: [
      [
        "notices",
        "Channel for notices",
        { type: "text", placeholder: "telegram" },
        "One that `hermes send --list` shows. Empty sends none.",
      ],
      [
        "public_url",
        "Public URL",
        { type: "url", placeholder: "https://bots.example.org" },
        "Where your phone reaches Retinue.",
      ],
    ],
  },
];

function settingsSection({ title, about, beside, settings }, values) {
  const controls = settings.map(([name, , attributes]) =>
    attributes.type
      ? exactInput({ ...attributes, value: values[name] })
      : numberInput(values[name], attributes),
  );
  const valueOf = (control) => (control.type === "number" ? numberIn(control) : control.value.trim() || null);
  const run = () =>
    patch(
      "/settings",
      Object.fromEntries(settings.map(([name], index) => [name, valueOf(controls[index])])),
    ).then(() => "Saved.");
  const fields = settings.map(([, name, , hint], index) => field(name, controls[index], hint));
  return section(title, about, form({ submit: "Save", run, beside: beside?.() }, h("div.columns", fields)));
}

export function show(main) {
  load(page(main, "Settings"), "the settings", async () => {
    const [{ values }, status] = await Promise.all([get("/settings"), get("/status")]);
    const { model } = state.bots.get(MAIN);
    return [
      section(
        "Model",
        model ? `Bots use ${model}, unless they have a model of their own.` : "No model is connected yet.",
        h(
          "div.buttons",
          h("a.button.plain", { href: "#/connect" }, model ? "Change the model" : "Connect a model"),
        ),
      ),
      groups(status.places).map((group) => settingsSection(group, values)),
      deviceSection(),
      h("p.note", `Running on Hermes ${status.hermes}.`),
    ];
  });
}
