// The machines that this one reaches, and the keys that others hold for it.

import { follow } from "../app/following.js";
import { lastSeen } from "../app/machines.js";
import { on, state } from "../app/state.js";
import { section } from "../forms/fields.js";
import { SCOPES, grantKey } from "../forms/key.js";
import { addMachine, nameBot } from "../forms/machine.js";
import { remove, url } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count, label, when } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { sync } from "../lib/lists.js";
import { confirm } from "../lib/popups.js";
import { action, empty, page, pill, prose } from "../lib/widgets.js";

function machineCard({ name, url: address, ssh, kind, state: standing, problem, seen, bots, missing }) {
  const forget = () =>
    confirm(
      `Remove ${name}?`,
      "Its bots leave this roster, and messages that wait for it are dropped. Nothing changes there.",
      "Remove",
      () => remove(url`/machines/${name}`),
    );
  const facts = [
    ssh ? `SSH ${ssh}` : address,
    kind && label(kind),
    count(bots, "bot"),
    standing !== "online" && lastSeen(seen),
  ];
  return h(
    "div.card.machine",
    { role: "group", "aria-label": name },
    h("div.card-title", icon("machine"), h("h2", name), pill(standing, label(standing))),
    h("p.note", facts.filter(Boolean).join(" · ")),
    problem && h("p.problem", prose(problem)),
    missing.length &&
      h(
        "div.note",
        "Not available there:",
        h(
          "ul",
          missing.map((text) => h("li", prose(text))),
        ),
      ),
    h(
      "div.buttons",
      kind === "hermes" && action("Add one of its bots", () => nameBot(name)),
      action("Change address or keys", () => addMachine(name)),
      action("Remove…", forget, "danger-quiet"),
    ),
  );
}

function keyRow({ name, scope, created }) {
  const revoke = () =>
    confirm(`Revoke the ${scope} key of ${name}?`, "It stops working at once.", "Revoke", () =>
      remove(url`/keys/${name}/${scope}`),
    );
  return h(
    "div.switch-row",
    h("div", name, h("small", `${SCOPES[scope]} · granted ${when(created)}`)),
    action("Revoke…", revoke),
  );
}

export function show(main, { signal }) {
  const [machines, keys] = [h("div.stack"), h("div")];
  const add = () => action("Add a machine", () => addMachine(), "primary");
  const about =
    "Add another machine that runs Retinue or Hermes. Its bots join this roster, and can be messaged and seated in rooms.";
  const draw = () =>
    sync(machines, [
      [...state.machines.values()].map((machine) => ({
        key: `machine/${machine.name}`,
        version: machine,
        draw: () => machineCard(machine),
      })),
      state.machines.size
        ? { key: "add", draw: () => h("div.buttons", add()) }
        : { key: "none", draw: () => empty("machine", "Only this machine so far", about, add()) },
    ]);
  fill(
    page(main, "Machines"),
    machines,
    section(
      "Keys to this machine",
      "Each lets one other machine message or manage the bots here.",
      keys,
      h("div.buttons", action("Grant a key", grantKey)),
    ),
  );
  on(["machine", "machine.removed"], draw, signal);
  draw();
  follow(keys, { what: "the keys", path: () => "/keys", types: ["keys"], signal }, (answer) =>
    answer.keys.map((key) => ({ key: `${key.name}/${key.scope}`, version: key, draw: () => keyRow(key) })),
  );
}
