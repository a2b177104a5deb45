// Adds a machine, and grants another machine a key to this one.

import { post } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { dialog } from "../lib/popups.js";
import { copyButton } from "../lib/widgets.js";
import { exactInput, field, form, segments, select, switchInput, switchRow } from "./fields.js";

const secret = (attributes) => exactInput({ type: "password", autocomplete: "new-password", ...attributes });

/** One of several sets of fields. `ways` are, by name, [text, fields, a function that gives their values]. */
function either(name, ways) {
  const place = h("div.stack");
  let chosen;
  const choose = (way) => fill(place, (chosen = ways[way])[1]);
  const choices = Object.entries(ways).map(([way, [text]]) => [way, text]);
  choose(choices[0][0]);
  return [h("div.stack.near", segments(name, choices, choices[0][0], choose), place), () => chosen[2]()];
}

function addressFields() {
  const address = exactInput({ type: "url", required: true, placeholder: "https://homelab.example.ts.net" });
  const host = exactInput({ required: true, placeholder: "me@homelab" });
  const behind = exactInput({ type: "url", placeholder: "Where Retinue listens by default" });
  return either("How to reach it", {
    url: [
      "By URL",
      field("URL", address, "Plain HTTP works only for private and tailnet addresses."),
      () => ({ url: address.value }),
    ],
    ssh: [
      "Over SSH",
      [field("SSH host", host, "Your own `ssh` and its config are used."), field("URL on that host", behind)],
      () => ({ ssh: host.value, url: behind.value }),
    ],
  });
}

function proofFields() {
  const [password, manage] = [secret({ required: true }), switchInput(true)];
  const [key, manageKey] = [secret(), secret()];
  return either("How to sign in to it", {
    password: [
      "Its password",
      [
        field("Password of Retinue there", password, "It is traded for keys, and not stored."),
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
  const [[addressPart, address], [proofPart, proof]] = [addressFields(), proofFields()];
  const run = () =>
    post("/machines", { name: name.value, ...address(), ...proof() }).then(() => element.close());
  const element = dialog(
    known ? `Connect ${known} again` : "Add a machine",
    form({ submit: "Connect", busy: "Reaching it…", run }, field("Name", name), addressPart, proofPart),
  );
}

/** Hermes' API server does not list its bots. */
export function nameBot(machine) {
  const [name, key] = [exactInput({ required: true, autofocus: true }), secret()];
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

export const SCOPES = { message: "May message bots", manage: "May manage bots" };

export function grantKey() {
  const name = exactInput({ required: true, placeholder: "laptop", autofocus: true });
  const scope = select(Object.entries(SCOPES));
  const place = h(
    "div.stack",
    form({ submit: "Grant", run }, field("Machine", name), field("What it may do", scope)),
  );
  async function run() {
    const { key } = await post("/keys", { name: name.value, scope: scope.value });
    fill(
      place,
      h("p", "Copy it now. It is shown this once."),
      h("div.command-line", h("code", key), copyButton(key, "Copy the key")),
    )
      .querySelector("button")
      .focus();
  }
  dialog("Grant a key", place);
}
