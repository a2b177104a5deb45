// The dialogs about other machines: to add one, to unlock approvals on one, and to grant one a key.

import { state } from "../app/state.js";
import { api } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { dialog } from "../lib/popups.js";
import { copyLine } from "../lib/widgets.js";
import {
  alternativeFields,
  field,
  form,
  secretInput,
  select,
  switchInput,
  switchRow,
  verbatimInput,
} from "./fields.js";

/** @import { FieldSet } from "./fields.js" */
/** @import { Machine, MachineChanges } from "../types.js" */

/**
 * Makes the fields that say how a machine is reached.
 * @param {Partial<Machine>} [machine]
 * @returns {FieldSet<MachineChanges>}
 */
function addressFields({ url, ssh } = {}) {
  const address = verbatimInput({
    type: "url",
    required: true,
    placeholder: "https://homelab.example.ts.net",
    value: ssh ? "" : url,
  });
  const host = verbatimInput({ required: true, placeholder: "me@homelab", value: ssh });
  const behind = verbatimInput({ type: "url", placeholder: "http://localhost:8747", value: ssh && url });
  return alternativeFields("How to reach it", ssh ? "ssh" : "url", {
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

/**
 * Makes the fields for a machine's password or its keys.
 * @param {Partial<Machine>} [machine]
 * @returns {FieldSet<MachineChanges>}
 */
function credentialFields({ kind } = {}) {
  const [password, manage] = [secretInput({ required: true }), switchInput(true)];
  const [key, manageKey] = [secretInput(), secretInput()];
  return alternativeFields("How to sign in to it", kind === "hermes" ? "keys" : "password", {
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

/**
 * Opens the dialog that adds a machine, or changes the address or the keys of a known one.
 * @param {string} [known]
 */
export function addMachine(known) {
  const name = verbatimInput({
    required: true,
    placeholder: "homelab",
    autofocus: true,
    value: known,
    readonly: Boolean(known),
  });
  const machine = known ? state.machines.get(known) : undefined;
  const [addressPart, address] = addressFields(machine);
  const [credentialPart, credentials] = credentialFields(machine);
  async function run() {
    // The server would take it for a change of that machine.
    if (!known && state.machines.has(name.value.trim().toLowerCase()))
      throw new Error(`There is a machine named ${name.value} already. Choose another name.`);
    await api("POST /machines", { body: { name: name.value, ...address(), ...credentials() } });
    element.close();
  }
  const element = dialog(
    known ? `Connect ${known} again` : "Add a machine",
    form({ submit: "Connect", busy: "Reaching it…", run }, field("Name", name), addressPart, credentialPart),
  );
}

/**
 * Opens the dialog that adds a bot of a plain Hermes by name, since its API server lists none.
 * @param {string} machine
 */
export function addHermesBot(machine) {
  const [name, key] = [verbatimInput({ required: true, autofocus: true }), secretInput()];
  async function run() {
    await api("POST /machines", { body: { name: machine, bots: { [name.value]: key.value } } });
    element.close();
  }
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

/** Opens the dialog that grants another machine a key to this one. */
export function grantKey() {
  const name = verbatimInput({ required: true, placeholder: "laptop", autofocus: true });
  const scope = select(Object.entries(SCOPES));
  const place = h(
    "div.stack",
    form({ submit: "Grant", run }, field("Machine", name), field("What it may do", scope)),
  );
  async function run() {
    const { key } = await api("POST /keys", { body: { name: name.value, scope: scope.value } });
    fill(place, h("p", "Copy it now. It is shown this once."), copyLine(key, "Copy the key"))
      .querySelector("button")
      ?.focus();
  }
  dialog("Grant a key", place);
}

/**
 * Asks for the password of a machine's owner, which approving a command there takes.
 * @param {string} machine
 * @returns {Promise<boolean>} Whether the person gave it.
 */
export function unlockMachine(machine) {
  const password = secretInput({ required: true, autofocus: true });
  async function run() {
    await api("POST /machines/{name}/unlock", { name: machine, body: { password: password.value } });
    element.close("unlocked");
  }
  const element = dialog(
    `Approve commands on ${machine}`,
    h(
      "p",
      "Only that machine's owner may. The password is not stored, and counts until this Retinue restarts.",
    ),
    form({ submit: "Unlock", run }, field(`Password of Retinue on ${machine}`, password)),
  );
  return new Promise((resolve) =>
    element.addEventListener("close", () => resolve(element.returnValue === "unlocked")),
  );
}
