// A bot's skills: to find, add, read, test and remove.

import { api } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { capitalize } from "../lib/format.js";
import { confirmAction, dialog } from "../lib/popups.js";
import { loadInto, textButton, toast, withInlineCode } from "../lib/widgets.js";
import { abilityRow } from "./ability-row.js";
import { field, filteredRows, form, pickFiles, section, verbatimInput } from "./fields.js";

/** @import { Finding, NewSkill } from "../types.js" */

/** @typedef {(skill: NewSkill) => Promise<void>} AddSkill */

const MOST_BYTES = 2 << 20;
const CLUTTER = /(^|\/)(\.git|node_modules|__pycache__|\.venv)\//;

/**
 * Lists what Hermes' scan has found.
 * @param {Finding[]} findings
 */
const findingList = (findings) =>
  findings.length &&
  h(
    "ul.findings",
    findings.map(({ severity, description, file, line }) =>
      h("li", `${capitalize(description)} (${severity}, ${file}${line ? `, line ${line}` : ""})`),
    ),
  );

/**
 * Reads chosen files as the server takes them: by their paths, in Base64.
 * @param {File[]} chosen
 */
async function encodeFiles(chosen) {
  const files = chosen.filter((file) => !CLUTTER.test(file.webkitRelativePath));
  if (files.reduce((sum, { size }) => sum + size, 0) > MOST_BYTES)
    throw new Error("A skill can have 2 MB. Choose the folder that holds its SKILL.md.");
  /** @param {File} file */
  async function entry(file) {
    const bytes = Array.from(new Uint8Array(await file.arrayBuffer()), (byte) => String.fromCharCode(byte));
    return [file.webkitRelativePath || file.name, btoa(bytes.join(""))];
  }
  return Object.fromEntries(await Promise.all(files.map(entry)));
}

/**
 * Adds a skill, and asks first if it would replace one or if Hermes' scan has doubts.
 * @param {string} bot
 * @param {NewSkill} body
 * @param {() => unknown} onAdded
 */
async function addSkill(bot, body, onAdded) {
  const { name, outcome, findings } = await api("POST /bots/{name}/skills", { name: bot, body });
  /** @param {NewSkill} more */
  const again = (more) => () => addSkill(bot, { ...body, ...more }, onAdded);
  if (outcome === "added") {
    onAdded();
    // A dialog that asked first is about to close, and would take the toast with it.
    setTimeout(() => toast(`The bot has ${name} from its next turn.`));
  } else if (outcome === "taken") {
    const text = "The bot has a skill of that name. Its files would be deleted.";
    confirmAction(`Replace ${name}?`, text, "Replace", again({ replace: true }));
  } else if (outcome === "doubtful") {
    const text = "Hermes' scan advises caution. A skill can make the bot do all that its tools allow.";
    confirmAction(`Add ${name}?`, text, "Add anyway", again({ accept: true }), findingList(findings));
  } else dialog(`${name} was not added`, h("p", "Hermes' scan finds it dangerous."), findingList(findings));
}

/**
 * Opens the dialog that searches Hermes' hub, or takes an address.
 * @param {AddSkill} add
 */
function findSkill(add) {
  const typed = verbatimInput({ required: true, autofocus: true, maxlength: 2000, placeholder: "pdf" });
  const results = h("div.switches");
  async function run() {
    const query = typed.value.trim();
    if (/^\S+\/\S+$/.test(query)) return add({ source: query });
    const { skills } = await api("GET /skill-hub", { query });
    const rows = skills.map(({ name, description, source, trust }) =>
      h(
        "div.switch-row",
        h("div", h("b", name), h("small", description), h("small", `${source} · ${trust}`)),
        textButton("Add", () => add({ source })),
      ),
    );
    fill(results, rows.length ? rows : h("p.note", "No skill fits. Try another word."));
  }
  const hint = "A word searches Hermes' hub. An address leads to a SKILL.md, or to its folder on GitHub.";
  return dialog(
    "Find a skill",
    form({ submit: "Find", busy: "Looking…", run }, field("Word or address", typed, hint)),
    results,
  );
}

/**
 * Shows a skill's text and files.
 * @param {string} name The bot's.
 * @param {string} skill
 */
function readSkill(name, skill) {
  const place = h("div.stack");
  dialog(skill, place);
  loadInto(place, "the skill", async () => {
    const { text, folder, files, source } = await api("GET /bots/{name}/skills/{skill}", { name, skill });
    return [
      h("pre.file-text", { tabindex: 0 }, text),
      h("p.note", `In ${folder}: ${files.join(", ")}`),
      source && h("p.note", `From ${source}`),
    ];
  });
}

/**
 * Tests a skill, and shows the outcome.
 * @param {string} name The bot's.
 * @param {string} skill
 */
function testSkill(name, skill) {
  const place = h("div.stack");
  dialog(`Test of ${skill}`, place);
  loadInto(place, "the skill", async () => {
    const done = await api("POST /bots/{name}/skills/{skill}/test", { name, skill });
    return [
      done.problem ? h("p.problem", withInlineCode(done.problem)) : h("p", "The bot can use it."),
      h("p", `The verdict of Hermes' scan: ${done.verdict}.`),
      findingList(done.findings),
    ];
  });
}

/**
 * Shows a bot's skills.
 * @param {string} bot
 */
export function skillSection(bot) {
  const place = h("div.stack.near");
  /** @param {string} skill */
  const remove = (skill) =>
    confirmAction(`Delete ${skill}?`, "Its files are deleted too.", "Delete", async () => {
      await api("DELETE /bots/{name}/skills/{skill}", { name: bot, skill });
      reload();
    });
  const reload = loadInto(place, "the skills", async () => {
    const { skills } = await api("GET /bots/{name}/skills", { name: bot });
    const rows = skills.map((skill) =>
      abilityRow(
        bot,
        "skills",
        skill,
        [skill.description],
        [
          ["file", "Read", () => readSkill(bot, skill.name)],
          ["check", "Test", () => testSkill(bot, skill.name)],
          ["trash", "Delete…", () => remove(skill.name)],
        ],
      ),
    );
    return rows.length ? filteredRows("Skills", rows) : h("p.note", "It has no skills yet.");
  });
  function find() {
    const element = findSkill((skill) =>
      addSkill(bot, skill, () => {
        element.close();
        reload();
      }),
    );
  }
  /** @param {Parameters<typeof pickFiles>[0]} kind */
  async function upload(kind) {
    const chosen = await pickFiles(kind);
    if (chosen.length) await addSkill(bot, { files: await encodeFiles(chosen) }, reload);
  }
  return section(
    "Skills",
    "A skill is a set of instructions that the bot opens when a task calls for it. Hermes scans each new one.",
    place,
    h(
      "div.buttons",
      textButton("Find a skill", find, "primary"),
      textButton("Add a file", () => upload({ accept: ".md,.zip,.skill" })),
      textButton("Add a folder", () => upload({ folder: true })),
    ),
  );
}
