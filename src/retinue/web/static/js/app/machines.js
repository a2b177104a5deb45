// What the other machines mean for their bots.

import { label, moment } from "../lib/format.js";
import { state } from "./state.js";

/** The machine of a remote bot or author, as in "scout@homelab". Undefined for this machine's. */
export const machineOf = (who) => who.slice(1).split("@")[1];

/** Whether the bot can be edited from here, and its routines seen. */
export const isManaged = (bot) => !machineOf(bot) || Boolean(state.machines.get(machineOf(bot))?.may.manage);

export const lastSeen = (at) => (at ? `Last seen ${moment(at)}` : "Not reached yet");

/** For a bot whose machine does not answer: "Offline · Last seen …". */
export const absence = ({ machine, seen }) =>
  `${label(state.machines.get(machine)?.state ?? "offline")} · ${lastSeen(seen)}`;
