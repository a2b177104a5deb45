// The machines that this one reaches, and the keys that others hold for it.

import { lastSeen, machineOf, seatsLost } from "../app/contacts.js";
import { showLiveList } from "../app/live-list.js";
import { on, state } from "../app/state.js";
import { section } from "../forms/fields.js";
import { addHermesBot, addMachine, grantKey, SCOPES } from "../forms/machine.js";
import { api } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { countOf, humanize, shortTime } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { syncList } from "../lib/lists.js";
import { confirmAction } from "../lib/popups.js";
import { emptyState, pageLayout, pill, textButton, withInlineCode } from "../lib/widgets.js";
import { fleetCard } from "./fleet.js";

/** @import { ScreenContext } from "../app/navigation.js" */
/** @import { Machine, MachineKey } from "../types.js" */

/**
 * Shows a machine with what it offers.
 * @param {Machine} machine
 */
function machineCard({ name, url, ssh, in_fleet, kind, state, problem, seen, bots, missing }) {
  const forget = () =>
    confirmAction(
      `Remove ${name}?`,
      `Its bots stay there, but leave this roster, and messages that wait for them fail.${seatsLost((bot) => machineOf(bot) === name)}`,
      "Remove",
      () => api("DELETE /machines/{name}", { name }),
    );
  const facts = [
    in_fleet ? "In the fleet" : ssh ? `SSH ${ssh}` : url,
    kind && humanize(kind),
    countOf(bots, "bot"),
    state !== "online" && lastSeen(seen),
  ];
  return h(
    "div.card.machine",
    { role: "group", "aria-label": name },
    h("div.card-title", icon("machine"), h("h2", name), pill(state, humanize(state))),
    h("p.note", facts.filter(Boolean).join(" · ")),
    problem && h("p.problem", withInlineCode(problem)),
    missing.length &&
      h(
        "div.note",
        "Not available there:",
        h(
          "ul",
          missing.map((text) => h("li", withInlineCode(text))),
        ),
      ),
    !in_fleet &&
      h(
        "div.buttons",
        kind === "hermes" && textButton("Add one of its bots", () => addHermesBot(name)),
        textButton("Change address or keys", () => addMachine(name)),
        textButton("Remove…", forget, "danger-quiet"),
      ),
  );
}

/**
 * Shows a key that another machine holds.
 * @param {MachineKey} key
 */
function keyRow({ name, scope, created, used }) {
  const revoke = () =>
    confirmAction(`Revoke the ${scope} key of ${name}?`, "It stops working at once.", "Revoke", () =>
      api("DELETE /keys/{name}/{scope}", { name, scope }),
    );
  const use = used ? `last used ${shortTime(used)}` : "no use seen";
  return h(
    "div.switch-row",
    h("div", name, h("small", `${SCOPES[scope]} · granted ${shortTime(created)} · ${use}`)),
    textButton("Revoke…", revoke),
  );
}

/**
 * Shows the machines and the keys.
 * @param {HTMLElement} main
 * @param {ScreenContext} context
 */
export function show(main, { signal }) {
  const [machines, keys] = [h("div.stack"), h("div")];
  const add = () => textButton("Add a machine", () => addMachine(), "primary");
  const about =
    "Add another machine that runs Retinue or Hermes. Its bots join this roster, and can be messaged and seated in rooms.";
  const draw = () =>
    syncList(machines, [
      [...state.machines.values()].map((machine) => ({
        key: `machine/${machine.name}`,
        version: machine,
        draw: () => machineCard(machine),
      })),
      state.machines.size
        ? { key: "add", draw: () => h("div.buttons", add()) }
        : { key: "none", draw: () => emptyState("machine", "Only this machine so far", about, add()) },
    ]);
  fill(
    pageLayout(main, "Machines"),
    machines,
    fleetCard(signal),
    section(
      "Keys to this machine",
      "Each lets one other machine message or manage the bots here.",
      keys,
      h("div.buttons", textButton("Grant a key", grantKey)),
    ),
  );
  on(["machine", "machine.removed"], draw, signal);
  draw();
  showLiveList(keys, { what: "the keys", fetch: () => api("GET /keys"), types: ["keys"], signal }, (answer) =>
    answer.keys.map((key) => ({ key: `${key.name}/${key.scope}`, version: key, draw: () => keyRow(key) })),
  );
}
