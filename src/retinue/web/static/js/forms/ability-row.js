// The row of a skill or an MCP server, with a switch and a menu.

import { api } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { menu } from "../lib/popups.js";
import { iconButton } from "../lib/widgets.js";
import { liveSwitch, switchRow } from "./fields.js";

/** @import { Child } from "../lib/dom.js" */
/** @import { AbilityKind } from "../types.js" */

/**
 * Shows one skill or MCP server.
 * @param {string} bot
 * @param {AbilityKind} kind
 * @param {{ name: string, enabled: boolean }} ability
 * @param {Child} hint
 * @param {Parameters<typeof menu>[1]} choices
 */
export function abilityRow(bot, kind, { name, enabled }, hint, choices) {
  const control = liveSwitch(enabled, (on) =>
    api("PATCH /bots/{name}", { name: bot, body: { [kind]: { [name]: on } } }),
  );
  const more = iconButton("more", `More for ${name}`, (event) => menu(event, choices));
  return h("div.ability", switchRow(name, control, hint), more);
}
