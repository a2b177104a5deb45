// Shows what a team would add, and adds it.

import { chatLink, navigate } from "../app/navigation.js";
import { state, until } from "../app/state.js";
import { api } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { revealHidden } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { dialog } from "../lib/popups.js";
import { toast } from "../lib/widgets.js";
import { field, form, switchInput, switchRow, verbatimInput } from "./fields.js";

/** @import { Child } from "../lib/dom.js" */
/** @import { PlannedBot, TeamImport } from "../types.js" */

/**
 * Shows a line that unfolds to a longer text.
 * @param {string} summary
 * @param {string} text
 */
const folded = (summary, text) =>
  h("details.fold", h("summary", icon("down"), summary), h("p.plain.note", { dir: "auto" }, text));

/**
 * Shows one bot of the team, with all that it would get.
 * @param {PlannedBot} bot
 */
function botPreview({ is_new: isNew, entry, servers }) {
  const switched = Object.entries(entry.toolsets).map(([name, on]) => `${name} ${on ? "on" : "off"}`);
  return h(
    "div.planned",
    h("p", h("b", entry.title), h("span.note", ` @${entry.name}${isNew ? "" : ", which you have already"}`)),
    isNew && [
      h("p", { dir: "auto" }, entry.description),
      entry.model && h("p.note", `Model: ${entry.model}`),
      switched.length && h("p.note", `Toolsets: ${switched.join(", ")}`),
      entry.soul && folded("Its instructions", entry.soul),
    ],
    entry.routines.map(({ name, schedule, prompt }) => folded(`${name}: ${schedule}, paused`, prompt)),
    entry.skills.map((source) => h("p", "Skill: ", h("code", revealHidden(source)))),
    servers.map(({ name, runs }) => h("p", `MCP server ${name}: `, h("code", revealHidden(runs)))),
  );
}

/**
 * Opens the dialog that shows what a team would add.
 * @param {TeamImport} source
 */
export async function previewImport(source) {
  const plan = await api("POST /teams/preview", { body: source });
  const [folder, tools] = [verbatimInput({ placeholder: "~/code/my-project" }), switchInput(false)];
  const hasTools = plan.bots.some(({ entry, servers }) => entry.skills.length || servers.length);
  async function run() {
    const body = { ...source, folder: folder.value.trim(), tools: tools.checked };
    const { bots, notes } = await api("POST /teams/import", { body });
    await until(() => state.bots.has(bots[0]));
    const isWaiting = element.open;
    element.close();
    if (isWaiting) navigate(chatLink(bots[0]));
    toast(["The team is ready.", ...notes].join(" "));
  }
  /** @type {Child} */
  const parts = [
    plan.description && h("p", { dir: "auto" }, plan.description),
    plan.bots.map(botPreview),
    plan.rooms.map(({ is_new: isNew, entry: { name, members } }) =>
      h("p", `${isNew ? "Room" : "Your room"} `, h("b", name), `: ${members.join(", ")}`),
    ),
    plan.notes.map((note) => h("p.note", note)),
  ];
  const choices = [
    plan.bots.some(({ is_new: isNew, entry }) => isNew && entry.project) &&
      field("Project folder", folder, "On the bots' machine. Left empty, each works in a folder of its own."),
    hasTools &&
      switchRow(
        "Add its skills and MCP servers",
        tools,
        "The commands above would run on the bots' machine, as you. Add them only if you trust the file.",
      ),
  ];
  const element = dialog(
    plan.name || "Add this team?",
    plan.is_empty
      ? [parts, h("p", "You already have everything in this team.")]
      : form({ submit: "Add the team", busy: "Making the bots…", run }, parts, choices),
  );
}
