// A switch for each of a bot's skills, toolsets and MCP servers.

import { get } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { fold } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { load, prose } from "../lib/widgets.js";
import { filterInput, switchInput, switchRow } from "./fields.js";

const KINDS = {
  skills: ["Skills", "It has no skills. Install some with `hermes skills`."],
  toolsets: ["Toolsets", "Hermes lists no toolsets. Run `retinue doctor`."],
  mcp_servers: ["MCP servers", "There are none. Add one to the main profile with `hermes mcp add`."],
};
const FEW = 8;

export class Abilities {
  element = h("div.abilities");
  changes = {}; // By kind and name: only what the person has switched.

  /** `path` lists the abilities. An `empty` bot starts with no skills. */
  show(path, empty) {
    const place = h("div");
    this.changes = {};
    fill(this.element, place);
    load(place, "skills and tools", async () => {
      const found = await get(path);
      return Object.keys(KINDS).map((kind) =>
        this.#group(kind, empty && kind === "skills" ? [] : found[kind]),
      );
    });
  }

  #group(kind, abilities) {
    const [title, none] = KINDS[kind];
    const tally = h("span.note");
    const count = () =>
      fill(tally, `${abilities.filter(({ enabled }) => enabled).length} of ${abilities.length} on`);
    const rows = abilities.map((ability) => {
      const onchange = ({ target }) => {
        (this.changes[kind] ??= {})[ability.name] = ability.enabled = target.checked;
        count();
      };
      return switchRow(
        ability.name,
        switchInput(ability.enabled, { onchange }),
        ability.description && [ability.description],
      );
    });
    const filter = (typed) =>
      rows.forEach((row) => (row.hidden = !fold(row.textContent).includes(fold(typed))));
    count();
    return h(
      "details.fold",
      h("summary", icon("down"), title, tally),
      rows.length > FEW && filterInput(title, filter),
      rows.length ? h("div.switches", rows) : h("p.note", prose(none)),
    );
  }
}
