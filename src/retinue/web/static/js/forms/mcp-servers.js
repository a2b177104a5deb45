// A bot's MCP servers: to add, test, give keys to and remove.

import { api } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { countOf } from "../lib/format.js";
import { confirmAction, dialog } from "../lib/popups.js";
import { loadInto, textButton, toast } from "../lib/widgets.js";
import { abilityRow } from "./ability-row.js";
import { field, form, secretInput, section, switchInput, switchRow, verbatimInput } from "./fields.js";

/** @import { McpServer } from "../types.js" */

const VERBATIM = { autocapitalize: "off", autocomplete: "off", spellcheck: "false" };

/**
 * Reads lines such as `NAME=value` or `Name: value`.
 * @param {string} text
 */
function readPairs(text) {
  const pairs = text
    .split("\n")
    .filter((line) => line.trim())
    .map((line) => {
      const found = /^\s*(?:export )?([\w.-]+)\s*[=:]\s*(["']?)(.*?)\2\s*$/.exec(line);
      if (!found) throw new Error("Write each key on a line of its own, as NAME=value.");
      return [found[1], found[3]];
    });
  return Object.fromEntries(pairs);
}

/**
 * Opens the dialog that adds a server.
 * @param {string} bot
 * @param {() => unknown} onAdded
 */
function addServer(bot, onAdded) {
  const server = h("textarea", { ...VERBATIM, required: true, rows: 4, autofocus: true });
  const [name, keys] = [verbatimInput({ maxlength: 64 }), h("textarea", { ...VERBATIM, rows: 2 })];
  const test = switchInput(true);
  async function run() {
    const kind = /^\s*https?:|"url"\s*:/.test(server.value) ? "headers" : "env";
    const body = {
      name: name.value,
      server: server.value,
      [kind]: readPairs(keys.value),
      test: test.checked,
    };
    const added = await api("POST /bots/{name}/mcp-servers", { name: bot, body });
    element.close();
    onAdded();
    const tools = test.checked ? `, with ${countOf(added.tools.length, "tool")},` : "";
    toast(`The bot has ${added.name}${tools} from its next turn.`);
  }
  const element = dialog(
    "Add an MCP server",
    form(
      { submit: "Add", busy: "Connecting…", run },
      field(
        "Command, URL or JSON",
        server,
        "As the server's README gives it. A command runs on the bot's machine, as you.",
      ),
      field("Name", name, "JSON usually has one."),
      field("Keys", keys, "One to a line: `API_KEY=…` for a command, `Authorization: Bearer …` for a URL."),
      switchRow("Save it only if it answers", test),
    ),
  );
}

/**
 * Connects to a server, and lists its tools.
 * @param {string} name The bot's.
 * @param {string} server
 */
function testServer(name, server) {
  const place = h("div.stack");
  dialog(`Test of ${server}`, place);
  loadInto(place, "its tools", async () => {
    const { tools } = await api("POST /bots/{name}/mcp-servers/{server}/test", { name, server });
    return [
      h("p", `It works, and has ${countOf(tools.length, "tool")}.`),
      h(
        "ul.findings",
        tools.map((tool) => h("li", h("b", tool.name), ` ${tool.description}`)),
      ),
    ];
  });
}

/**
 * Opens the dialog for a server's keys.
 * @param {string} bot
 * @param {McpServer} server
 * @param {() => unknown} onSaved
 */
function editKeys(bot, { name, variables, missing }, onSaved) {
  const controls = variables.map((variable) =>
    secretInput(missing.includes(variable) ? { required: true } : { placeholder: "Unchanged" }),
  );
  async function run() {
    const keys = Object.fromEntries(variables.map((variable, index) => [variable, controls[index].value]));
    await api("PATCH /bots/{name}/mcp-servers/{server}", { name: bot, server: name, body: { keys } });
    element.close();
    onSaved();
  }
  const fields = variables.map((variable, index) =>
    field(variable.replace(/^MCP_.*__/, ""), controls[index]),
  );
  const element = dialog(`Keys for ${name}`, form({ submit: "Save", run }, fields));
}

/**
 * Shows a bot's MCP servers.
 * @param {string} bot
 */
export function mcpSection(bot) {
  const place = h("div");
  /** @param {string} server */
  const remove = (server) =>
    confirmAction(`Remove ${server}?`, "Its keys are forgotten too.", "Remove", async () => {
      await api("DELETE /bots/{name}/mcp-servers/{server}", { name: bot, server });
      reload();
    });
  /** @param {McpServer} server */
  function row(server) {
    const enterKeys = () => editKeys(bot, server, reload);
    const lacks = server.missing.length
      ? h("button.link", { onclick: enterKeys }, "Enter its keys")
      : server.problem;
    return abilityRow(
      bot,
      "mcp_servers",
      server,
      [h("code", server.line), " ", lacks],
      [
        ["check", "Test", () => testServer(bot, server.name)],
        server.variables.length && ["shield", "Keys…", enterKeys],
        ["trash", "Remove…", () => remove(server.name)],
      ],
    );
  }
  const reload = loadInto(place, "the MCP servers", async () => {
    const { servers } = await api("GET /bots/{name}/mcp-servers", { name: bot });
    return servers.length ? servers.map(row) : h("p.note", "It has no MCP servers yet.");
  });
  return section(
    "MCP servers",
    "An MCP server gives the bot tools for another program or service, such as a calendar or GitHub.",
    place,
    h(
      "div.buttons",
      textButton("Add an MCP server", () => addServer(bot, reload)),
    ),
  );
}
