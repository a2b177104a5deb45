// The dialogs about a fleet: to host one, to join one, to invite a machine, and to choose the shared bots.

import { machineOf, titleOf } from "../app/contacts.js";
import { state } from "../app/state.js";
import { api } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { dateAndTime } from "../lib/format.js";
import { dialog } from "../lib/popups.js";
import { copyLine, withInlineCode } from "../lib/widgets.js";
import { alternativeFields, field, form, switchInput, switchRow, verbatimInput } from "./fields.js";

/** @import { FieldSet } from "./fields.js" */
/** @import { Fleet, NewFleet } from "../types.js" */

/** @param {Record<string, unknown>} [attributes] */
const codeArea = (attributes) =>
  h("textarea.code", { rows: 4, autocapitalize: "off", spellcheck: "false", ...attributes });

/**
 * Makes the fields that say which of this machine's bots the other members see.
 * @param {Fleet["shared"]} shared
 * @returns {FieldSet<Fleet["shared"]>}
 */
function sharingFields(shared) {
  const bots = [...state.bots.keys()].filter((bot) => !machineOf(bot));
  const switches = bots.map((bot) => switchInput(Boolean(shared?.includes(bot))));
  return alternativeFields("Bots to share", shared ? "some" : "all", {
    all: [
      "Share all bots",
      h("p.note", "Every member can message them, and those you make later."),
      () => null,
    ],
    some: [
      "Choose bots",
      bots.map((bot, index) => switchRow(titleOf(bot), switches[index])),
      () => bots.filter((_, index) => switches[index].checked),
    ],
  });
}

/** @returns {FieldSet<NewFleet>} */
function serverFields() {
  const address = verbatimInput({ placeholder: "hub.example.com:8748" });
  const url = verbatimInput({ required: true, placeholder: "tls://user:password@nats.example.com:4222" });
  const authority = codeArea();
  return alternativeFields("NATS server", "own", {
    own: [
      "Run a server here",
      field(
        "Address",
        address,
        "Where the other machines reach this one. If it is empty, they try this machine's addresses on port 8748.",
      ),
      () => ({ address: address.value }),
    ],
    existing: [
      "Use an existing one",
      [
        field("NATS URL", url, "For a cluster, give several with commas between them."),
        field("Certificate authority", authority, "Optional. Paste its PEM text if it is a private one."),
      ],
      () => ({ url: url.value, authority: authority.value }),
    ],
  });
}

/** Opens the dialog that makes this machine the hub of a new fleet. */
export function hostFleet() {
  const name = verbatimInput({ required: true, placeholder: "hub", autofocus: true });
  const [[serverPart, server], [sharingPart, shared]] = [serverFields(), sharingFields(null)];
  async function run() {
    await api("POST /fleet", { body: { name: name.value, ...server(), shared: shared() } });
    element.close();
  }
  const fields = [field("Name of this machine", name), serverPart, sharingPart];
  const element = dialog("Host a fleet", form({ submit: "Host", busy: "Starting…", run }, fields));
}

/** Opens the dialog that joins a fleet with an invitation. */
export function joinFleet() {
  const token = codeArea({ required: true, autofocus: true });
  const [sharingPart, shared] = sharingFields(null);
  async function run() {
    await api("POST /fleet/join", { body: { token: token.value, shared: shared() } });
    element.close();
  }
  const fields = [field("Invitation", token, "Get one on the hub, with Invite a machine."), sharingPart];
  const element = dialog("Join a fleet", form({ submit: "Join", busy: "Reaching the hub…", run }, fields));
}

/** Opens the dialog that makes an invitation. */
export function inviteMachine() {
  const name = verbatimInput({ required: true, placeholder: "laptop", autofocus: true });
  const place = h("div.stack", form({ submit: "Invite", run }, field("Its name in the fleet", name)));
  async function run() {
    const { token, expires } = await api("POST /fleet/invitations", { body: { name: name.value } });
    const how = `Give it to Join a fleet on that machine, or to \`retinue fleet join\`. It is shown this once, works once, and expires on ${dateAndTime(expires)}.`;
    fill(place, h("p", withInlineCode(how)), h("div.token", copyLine(token, "Copy the invitation")))
      .querySelector("button")
      ?.focus();
  }
  dialog("Invite a machine", place);
}

/**
 * Opens the dialog that changes which bots are shared.
 * @param {Fleet} fleet
 */
export function chooseSharedBots(fleet) {
  const [sharingPart, shared] = sharingFields(fleet.shared);
  async function run() {
    await api("PUT /fleet/shared", { body: { shared: shared() } });
    element.close();
  }
  const note = h("p.note", "A bot that you stop sharing leaves the other members' rosters and rooms.");
  const element = dialog("Shared bots", form({ submit: "Save", run }, sharingPart, note));
}

/**
 * Opens the dialog that gives the hub a new address, or tells a member of one.
 * @param {Fleet} fleet
 */
export function changeHubAddress(fleet) {
  const address = verbatimInput({ required: true, autofocus: true, placeholder: fleet.addresses[0] });
  async function run() {
    await api("POST /fleet/resume", { body: { address: address.value } });
    element.close();
  }
  const hint = "HOST:PORT, or the URL of an existing NATS server. Change it on every member.";
  const element = dialog(
    "Address of the hub",
    form({ submit: "Connect", busy: "Connecting…", run }, field("Address", address, hint)),
  );
}
