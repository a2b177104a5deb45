// A bot's skills and MCP servers.

import { titleOf } from "../app/contacts.js";
import { mcpSection } from "../forms/mcp-servers.js";
import { skillSection } from "../forms/skills.js";
import { url } from "../lib/api.js";
import { fill } from "../lib/dom.js";
import { pageLayout } from "../lib/widgets.js";

/** @import { ScreenContext } from "../app/navigation.js" */

/**
 * Shows the skills and MCP servers of the bot in the address.
 * @param {HTMLElement} main
 * @param {ScreenContext} context
 */
export function show(main, { id }) {
  const page = pageLayout(main, `${titleOf(id)}: skills`, { back: url`#/bot/${id}` });
  fill(page, skillSection(id), mcpSection(id));
}
