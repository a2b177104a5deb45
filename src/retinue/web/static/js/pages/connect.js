// Connects the main profile to a model. Nothing is saved until the model has answered.

import { MAIN_BOT } from "../app/contacts.js";
import { chatLink } from "../app/navigation.js";
import {
  field,
  form,
  secretInput,
  section,
  segmentedControl,
  select,
  verbatimInput,
} from "../forms/fields.js";
import { api } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { copyLine, emptyState, loadInto, pageLayout } from "../lib/widgets.js";

/** @import { Child } from "../lib/dom.js" */
/** @import { ModelSettings, Provider } from "../types.js" */

/** @typedef {"key" | "local" | "login"} Method */
/** @typedef {[fields: Child, controls: Record<string, { value: string }>]} MethodFields */

/** @type {[Method, string][]} */
const METHODS = [
  ["key", "API key"],
  ["local", "Local URL"],
  ["login", "Login"],
];

/**
 * Makes a choice of provider, and a field for the model that follows it.
 * @param {Provider[]} providers
 * @param {{ provider: string, model: string }} current
 * @param {(provider: Provider) => void} [onChoice]
 */
function providerFields(providers, current, onChoice = () => {}) {
  const provider = select(
    providers.map(({ id, name }) => [id, name]),
    current.provider,
  );
  const model = verbatimInput({ required: true });
  function choose() {
    const chosen = providers.find(({ id }) => id === provider.value);
    if (!chosen) return;
    model.value = (chosen.id === current.provider && current.model) || chosen.model;
    onChoice(chosen);
  }
  provider.addEventListener("change", choose);
  choose();
  return { provider, model };
}

/**
 * For each method, the function that makes its fields, and its controls by their names in the request.
 * @type {Record<Method, (settings: ModelSettings) => MethodFields>}
 */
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
  local(current) {
    const now = current.provider === "custom" ? current : { base_url: "", model: "" };
    const address = verbatimInput({
      value: now.base_url,
      type: "url",
      required: true,
      placeholder: "http://localhost:11434/v1",
    });
    const [model, key] = [
      verbatimInput({ placeholder: now.model || "The server's first model" }),
      secretInput({ placeholder: now.base_url ? "Unchanged, if the URL is the same" : "If it needs one" }),
    ];
    const hint =
      "Ollama, LM Studio, vLLM or any other OpenAI-compatible server. Give the address that works from Retinue's machine.";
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
      ({ login }) => fill(command, login && copyLine(login)),
    );
    const advice = h(
      "div.field",
      h("p", "Run this in a terminal on Retinue's machine, and then connect:"),
      command,
    );
    return [[field("Provider", provider), advice, field("Model", model)], { provider, model }];
  },
};

/**
 * Shows that the model has answered, and what to do next.
 * @param {{ model: string, reply: string }} result
 */
function connected({ model, reply }) {
  const next = [
    h("a.button.primary", { href: "#/bot" }, "Make a bot"),
    h("a.button.plain", { href: chatLink(MAIN_BOT) }, "Chat with Hermes"),
  ];
  return emptyState("check", `${model} is connected`, `It answered: “${reply.slice(0, 200)}”`, ...next);
}

/**
 * Shows the form that connects a model.
 * @param {HTMLElement} main
 */
export function show(main) {
  const content = pageLayout(main, "Connect a model");
  loadInto(content, "the providers", async () => {
    const now = await api("GET /model");
    const place = h("div");
    /** @param {Method} method */
    function methodForm(method) {
      const [fields, controls] = FIELDS[method](now);
      async function run() {
        const body = Object.fromEntries(
          Object.entries(controls).map(([name, { value }]) => [name, value.trim()]),
        );
        fill(content, connected(await api("PUT /model", { body })))
          .querySelector("a")
          ?.focus();
      }
      return form({ submit: "Test and connect", busy: "Asking the model to answer…", run }, fields);
    }
    /** @type {Partial<Record<Method, HTMLElement>>} */
    const forms = {};
    /** @param {Method} method */
    function choose(method) {
      forms[method] ??= methodForm(method);
      fill(place, forms[method]);
    }
    const known = now.providers.find(({ id }) => id === now.provider);
    const first = now.provider === "custom" ? "local" : known?.login ? "login" : "key";
    choose(first);
    const [title, about] = now.connected
      ? ["Change the model", `Your bots use ${now.model}, unless they have a model of their own.`]
      : [
          "Your bots need a model",
          "Choose how to reach one. To look around first with no key, run `retinue demo`.",
        ];
    return section(title, about, segmentedControl("How to connect", METHODS, first, choose), place);
  });
}
