// Adds a starter team or a team from a file, and exports the bots that are here.

import { allContacts, MAIN_BOT, machineOf } from "../app/contacts.js";
import { state } from "../app/state.js";
import { form, pickFiles, section } from "../forms/fields.js";
import { previewImport } from "../forms/team-import.js";
import { api } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { loadInto, pageLayout, textButton } from "../lib/widgets.js";

/** @import { Starter } from "../types.js" */

const MOST_BYTES = 1 << 20;

/**
 * Shows a starter team.
 * @param {Starter} starter
 */
const starterRow = ({ id, name, description }) =>
  h(
    "div.switch-row",
    { role: "group", "aria-label": name },
    h("div", h("b", name), h("small", description)),
    textButton("Preview", () => previewImport({ starter: id })),
  );

async function importFile() {
  const [file] = await pickFiles({ accept: ".yaml,.yml,.json,.txt" });
  if (!file) return;
  if (file.size > MOST_BYTES) throw new Error("A team file can be at most 1 MB. Choose another file.");
  await previewImport({ text: await file.text() });
}

/** Shows the form that downloads the chosen bots as a team file. */
function exportSection() {
  const local = allContacts().filter(({ id }) => state.bots.has(id) && !machineOf(id));
  if (local.every(({ id }) => id === MAIN_BOT)) return null;
  const boxes = local.map(({ id }) => h("input", { type: "checkbox", checked: true, value: id }));
  const choices = local.map(({ id, title }, index) =>
    h("label.choice", boxes[index], h("b", title), h("span.note", `@${id}`)),
  );
  async function run() {
    const bots = boxes.filter(({ checked }) => checked).map(({ value }) => value);
    if (!bots.length) throw new Error("Choose at least one bot.");
    const { text, notes } = await api("POST /teams/export", { body: { bots } });
    const href = URL.createObjectURL(new Blob([text], { type: "application/yaml" }));
    h("a", { href, download: "team.yaml" }).click();
    return ["Read it before you pass it on.", ...notes].join(" ");
  }
  return section(
    "Export your team",
    "The file has these bots with their rooms and routines. It has no keys, chats or memory.",
    form({ submit: "Download the team file", run }, h("div.switches", choices)),
  );
}

/**
 * Shows the screen.
 * @param {HTMLElement} main
 */
export function show(main) {
  loadInto(pageLayout(main, "Add a team"), "the teams", async () => [
    section(
      "Starter teams",
      "Each has three bots, a room for them, and routines that start paused. You can change all of it later.",
      (await api("GET /teams/starters")).starters.map(starterRow),
    ),
    section(
      "From a file",
      "A team that someone has exported, or that you wrote yourself. You see what it adds first.",
      h("div.buttons", textButton("Choose a team file", importFile)),
    ),
    exportSection(),
  ]);
}
