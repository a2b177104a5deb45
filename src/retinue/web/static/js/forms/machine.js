// Adds a machine, or changes how it is reached.

import { state } from "../app/state.js";
import { post } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { dialog } from "../lib/popups.js";
import { exactInput, field, form, secretInput, segments, switchInput, switchRow } from "./fields.js";

/** One of several sets of fields. `ways` are, by name, [text, fields, a function that gives their values]. */
function either(name, first, ways) {
  const place = h("div.stack");
  let chosen;
  const choose = (way) => fill(place, (chosen = ways[way])[1]);
  const choices = Object.entries(ways).map(([way, [text]]) => [way, text]);
  choose(first);
  return [h("div.stack.near", segments(name, choices, first, choose), place), () => chosen[2]()];
}

function addressFields({ url, ssh } = {}) {
  const address = exactInput({
    type: "url",
    required: true,
    placeholder: "https://homelab.example.ts.net",
    value: ssh ? "" : url,
  });
  const host = exactInput({ required: true, placeholder: "me@homelab", value: ssh });
  const behind = exactInput({ type: "url", placeholder: "http://localhost:8747", value: ssh && url });
  return either("How to reach it", ssh ? "ssh" : "url", {
    url: [
      "By URL",
      field("URL", address, "Plain HTTP works only for private and tailnet addresses."),
      () => ({ url: address.value }),
    ],
    ssh: [
      "Over SSH",
      [
        field(
          "SSH host",
          host,
          "The `ssh` of Retinue's machine is used, and must work without asking anything.",
        ),
        field("URL on that host", behind),
      ],
      () => ({ ssh: host.value, url: behind.value }),
    ],
  });
}

function proofFields({ kind } = {}) {
  const [password, manage] = [secretInput({ required: true }), switchInput(true)];
  const [key, manageKey] = [secretInput(), secretInput()];
  return either("How to sign in to it", kind === "hermes" ? "keys" : "password", {
    password: [
      "Its password",
      [
        field(
          "Password of Retinue there",
          password,
          "It is traded for keys, and not stored. For Hermes without Retinue, choose Keys.",
        ),
        switchRow("Manage its bots too", manage, "Whole chats, approvals, routines and making bots."),
      ],
      () => ({ password: password.value, manage: manage.checked }),
    ],
    keys: [
      "Keys",
      [
        field(
          "Message key",
          key,
          "From its Machines screen. For Hermes without Retinue, its API_SERVER_KEY.",
        ),
        field("Manage key", manageKey, "Optional."),
      ],
      () => ({ key: key.value, manage_key: manageKey.value }),
    ],
  });
}

/** With a `known` name, it changes that machine's address or keys. */
export function addMachine(known) {
  const name = exactInput({
    required: true,
    placeholder: "homelab",
    autofocus: true,
    value: known,
    readonly: Boolean(known),
  });
  const [[addressPart, address], [proofPart, proof]] = [addressFields, proofFields].map((fields) =>
    fields(state.machines.get(known)),
  );
  async function run() {
    // The server would take it for a change of that machine.
    if (!known && state.machines.has(name.value.trim().toLowerCase()))
      throw new Error(`There is a machine named ${name.value} already. Choose another name.`);
    await post("/machines", { name: name.value, ...address(), ...proof() });
    element.close();
  }
  const element = dialog(
    known ? `Connect ${known} again` : "Add a machine",
    form({ submit: "Connect", busy: "Reaching it…", run }, field("Name", name), addressPart, proofPart),
  );
}

/** Hermes' API server does not list its bots. */
export function nameBot(machine) {
  const [name, key] = [exactInput({ required: true, autofocus: true }), secretInput()];
  const run = () =>
    post("/machines", { name: machine, bots: { [name.value]: key.value } }).then(() => element.close());
  const element = dialog(
    `Add a bot of ${machine}`,
    form(
      { submit: "Add", run },
      field("Profile name", name),
      field("Its API_SERVER_KEY", key, "If it has one of its own."),
    ),
  );
}
