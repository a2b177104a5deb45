// The part of the Machines screen that shows this machine's fleet.

import { machineOf, seatsLost, titleOf } from "../app/contacts.js";
import { showLiveList } from "../app/live-list.js";
import { state } from "../app/state.js";
import { liveSwitch, switchRow } from "../forms/fields.js";
import { changeHubAddress, chooseSharedBots, hostFleet, inviteMachine, joinFleet } from "../forms/fleet.js";
import { api } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { dateAndTime, humanize } from "../lib/format.js";
import { confirmAction } from "../lib/popups.js";
import { pill, textButton, toast, withInlineCode } from "../lib/widgets.js";

/** @import { ListItem } from "../lib/lists.js" */
/** @import { Fleet, FleetMember } from "../types.js" */

/** @param {string} name */
const remove = (name) => api("DELETE /fleet/members/{name}", { name });

/** @param {Fleet["state"]} standing */
const isActive = (standing) => !["standby", "copy", "removed"].includes(standing);

function noFleet() {
  const about =
    "For many machines, or for machines that cannot reach each other. Each joins once through a hub, and messages wait there while a machine sleeps.";
  return h(
    "div.stack.near",
    h("h2", "Fleet"),
    h("p.note", about),
    h("div.buttons", textButton("Host a fleet", hostFleet), textButton("Join a fleet", joinFleet)),
  );
}

/** @param {Fleet} fleet */
function leave({ name, hub, state: standing }) {
  const ends = name === hub && isActive(standing);
  const rooms = seatsLost((bot) => Boolean(state.machines.get(machineOf(bot) ?? "")?.in_fleet));
  confirmAction(
    ends ? "End the fleet for all its members?" : "Leave the fleet?",
    `The other members' bots leave this roster, and messages that wait for them fail.${rooms}`,
    ends ? "End it" : "Leave",
    async () => {
      if (!(await api("DELETE /fleet")).hub_knows) toast(`The hub could not be told. Remove ${name} there.`);
    },
  );
}

/** @param {Fleet} fleet */
function summary(fleet) {
  const { name, hub, addresses, state: standing, problem, shared } = fleet;
  const role = name === hub ? "the hub" : `in the fleet of ${hub}`;
  const bots = shared ? shared.map(titleOf).join(", ") || "no bots" : "all its bots";
  const isMember = isActive(standing);
  const takeOver = () =>
    confirmAction(
      `Replace the original ${name}?`,
      "If the original still runs, it is disconnected.",
      "Replace",
      () => api("POST /fleet/resume", { body: {} }),
    );
  return h(
    "div.stack.near",
    h("div.card-title", h("h2", "Fleet"), pill(standing, humanize(standing))),
    h("p.note", `This machine is ${name}, ${role} at ${addresses.join(", ")}. It shares ${bots}.`),
    problem && h("p.problem", withInlineCode(problem)),
    h(
      "div.buttons",
      standing === "copy" && textButton("Replace the original…", takeOver),
      isMember && name === hub && textButton("Invite a machine", inviteMachine, "primary"),
      isMember && textButton("Choose shared bots", () => chooseSharedBots(fleet)),
      isMember && textButton("Change the hub's address", () => changeHubAddress(fleet)),
      textButton(isMember && name === hub ? "End the fleet…" : "Leave…", () => leave(fleet), "danger-quiet"),
    ),
  );
}

/**
 * @param {FleetMember} member
 * @param {boolean} isHub
 */
function memberRow({ name, manages, problem }, isHub) {
  const control = liveSwitch(manages, (allowed) =>
    api(allowed ? "PUT /fleet/managers/{name}" : "DELETE /fleet/managers/{name}", { name }),
  );
  const cutOff = () =>
    confirmAction(
      `Remove ${name} from the fleet?`,
      `It is cut off at once. Its bots leave every member's roster and rooms, and messages that wait for them fail.${seatsLost((bot) => machineOf(bot) === name)}`,
      "Remove",
      () => remove(name),
    );
  const hint = problem || "A manager can read the shared bots' chats, and make, edit and delete bots.";
  return h(
    "div",
    { role: "group", "aria-label": `Member ${name}` },
    switchRow(`Let ${name} manage this machine`, control, hint),
    isHub && h("div.buttons", textButton(`Remove ${name}…`, cutOff, "danger-quiet")),
  );
}

/**
 * @param {Fleet} fleet
 * @returns {ListItem[]}
 */
function fleetItems(fleet) {
  const { members, invitations, ...own } = fleet;
  return [
    { key: "summary", version: own, draw: () => summary(fleet) },
    ...members.map((member) => ({
      key: `member/${member.name}`,
      version: [member.manages, member.problem],
      draw: () => memberRow(member, fleet.name === fleet.hub),
    })),
    ...invitations.map(({ name, expires }) => ({
      key: `invitation/${name}`,
      version: expires,
      draw: () =>
        h(
          "div.switch-row",
          h("div", name, h("small", `Invited until ${dateAndTime(expires)}`)),
          textButton("Withdraw", () => remove(name)),
        ),
    })),
  ];
}

/**
 * Makes the card, which keeps itself up to date.
 * @param {AbortSignal} signal
 */
export function fleetCard(signal) {
  const list = h("div.stack");
  showLiveList(
    list,
    { what: "the fleet", fetch: () => api("GET /fleet"), types: ["fleet"], signal },
    ({ fleet }) => (fleet ? fleetItems(fleet) : [{ key: "none", draw: noFleet }]),
  );
  return h("section.card", { "aria-label": "Fleet" }, list);
}
