// Connects the main profile to a model. Nothing is saved until the model has answered.

import { MAIN, chatLink } from "../app/parties.js";
import { exactInput, field, form, secretInput, section, segments, select } from "../forms/fields.js";
import { get, put } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { copyLine, empty, load, page } from "../lib/widgets.js";

const WAYS = [
  ["key", "API key"],
  ["local", "Local URL"],
  ["login", "Login"],
];

function providerFields(providers, current, onChoice = () => {}) {
  const provider = select(
    providers.map(({ id, name }) => [id, name]),
    current.provider,
  );
  const model = exactInput({ required: true });
  function choose() {
    const chosen = providers.find(({ id }) => id === provider.value);
    model.value = (chosen.id === current.provider && current.model) || chosen.model;
    onChoice(chosen);
  }
  provider.addEventListener("change", choose);
  choose();
  return { provider, model };
}

/** Each way gives its fields, and its controls by their names in the request. */
const FIELDS = {
  key({ providers, ...current }) {
    const { provider, model } = providerFields(
      providers.filter(({ login }) => !login),
      current,
    );
    const key = secretInput();
    const hint =
      "It is kept in Hermes' own settings on this machine. Leave it empty if Hermes has it already.";
    return [
      [field("Provider", provider), field("Key", key, hint), field("Model", model)],
      { provider, key, model },
    ];
  },
  local() {
    const address = exactInput({ type: "url", required: true, placeholder: "http://localhost:11434/v1" });
    const [model, key] = [
      exactInput({ placeholder: "The first that it lists" }),
      secretInput({ placeholder: "If it needs one" }),
    ];
    const hint =
      "Ollama, LM Studio, vLLM or any other OpenAI-compatible server, as Retinue's machine reaches it.";
    return [
      [field("URL", address, hint), h("div.columns", field("Model", model), field("Key", key))],
      { base_url: address, model, key },
    ];
  },
  login({ providers, ...current }) {
    const command = h("div");
    const { provider, model } = providerFields(
      providers.filter(({ login }) => login),
      current,
      ({ login }) => fill(command, copyLine(login)),
    );
    const advice = h(
      "div.field",
      h("p", "Run this in a terminal on Retinue's machine, and then connect:"),
      command,
    );
    return [[field("Provider", provider), advice, field("Model", model)], { provider, model }];
  },
};

function connected({ model, reply }) {
  const next = [
    h("a.button.primary", { href: "#/bot" }, "Make a bot"),
    h("a.button.plain", { href: chatLink(MAIN) }, "Chat with Hermes"),
  ];
  return empty("check", `${model} is connected`, `It answered: “${reply.slice(0, 200)}”`, ...next);
}

export function show(main) {
  const content = page(main, "Connect a model");
  load(content, "the providers", async () => {
    const now = await get("/model");
    const place = h("div");
    function wayForm(way) {
      const [fields, controls] = FIELDS[way](now);
      async function run() {
        const body = Object.fromEntries(
          Object.entries(controls).map(([name, { value }]) => [name, value.trim()]),
        );
        fill(content, connected(await put("/model", body)))
          .querySelector("a")
          .focus();
      }
      return form({ submit: "Test and connect", busy: "Asking the model to answer…", run }, fields);
    }
    const forms = {};
    const choose = (way) => fill(place, (forms[way] ??= wayForm(way)));
    const known = now.providers.find(({ id }) => id === now.provider);
    const first = now.provider === "custom" ? "local" : known?.login ? "login" : "key";
    choose(first);
    const [title, about] = now.connected
      ? ["Change the model", `Your bots use ${now.model}, unless they have a model of their own.`]
      : [
          "Your bots need a model",
          "Choose how to reach one. To look around first with no key, run `retinue demo`.",
        ];
    return section(title, about, segments("How to connect", WAYS, first, choose), place);
  });
}
