// A switch for each of a bot's skills, toolsets and MCP servers.

import { api } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { loadInto, withInlineCode } from "../lib/widgets.js";
import { filteredRows, switchInput, switchRow } from "./fields.js";

/** @import { Ability, AbilityChanges, AbilityKind } from "../types.js" */

/** @type {{ kind: AbilityKind, title: string, none: string }[]} */
const GROUPS = [
  {
    kind: "skills",
    title: "Skills",
    none: "It has none. Add some under Skills and MCP servers in its settings.",
  },
  { kind: "toolsets", title: "Toolsets", none: "Hermes lists no toolsets. Run `retinue doctor`." },
  {
    kind: "mcp_servers",
    title: "MCP servers",
    none: "It has none. Add one under Skills and MCP servers in its settings.",
  },
];

/** The switches for a bot's abilities, in a folded group for each kind. */
export class Abilities {
  element = h("div.abilities");
  /**
   * Only what the person has switched.
   * @type {AbilityChanges}
   */
  changes = {};

  /**
   * Loads the abilities of a bot, or of a fresh one on a machine, and forgets what was switched.
   * @param {{ bot: string } | { machine: string }} source
   * @param {boolean} empty Whether the bot starts with no skills.
   */
  show(source, empty) {
    const place = h("div");
    this.changes = {};
    fill(this.element, place);
    loadInto(place, "skills and tools", async () => {
      const found = await api("GET /abilities", source);
      return GROUPS.map((group) =>
        this.#group(group, empty && group.kind === "skills" ? [] : found[group.kind]),
      );
    });
  }

  /**
   * Shows the switches of one kind.
   * @param {(typeof GROUPS)[number]} group
   * @param {Ability[]} abilities
   */
  #group({ kind, title, none }, abilities) {
    const tally = h("span.note");
    const showTally = () =>
      fill(tally, `${abilities.filter(({ enabled }) => enabled).length} of ${abilities.length} on`);
    const rows = abilities.map((ability) => {
      const control = switchInput(ability.enabled);
      control.addEventListener("change", () => {
        ability.enabled = control.checked;
        this.changes[kind] = { ...this.changes[kind], [ability.name]: control.checked };
        showTally();
      });
      return switchRow(ability.name, control, ability.description && [ability.description]);
    });
    showTally();
    return h(
      "details.fold",
      h("summary", icon("down"), title, tally),
      rows.length ? filteredRows(title, rows) : h("p.note", withInlineCode(none)),
    );
  }
}
