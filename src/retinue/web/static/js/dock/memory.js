// What a bot remembers about its work and about the person: to read, correct, add to and delete.

import { showLiveList } from "../app/live-list.js";
import { field, form } from "../forms/fields.js";
import { api } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { dialog } from "../lib/popups.js";
import { button, textButton } from "../lib/widgets.js";

/** @import { PanelContext } from "../chat/dock.js" */
/** @import { MemoryTarget } from "../types.js" */

/** @type {[MemoryTarget, string][]} */
const TARGETS = [
  ["user", "About you"],
  ["memory", "About its work"],
];

/**
 * Opens the dialog that changes or deletes an entry.
 * @param {string} old It is empty for a new entry.
 * @param {(text: string) => Promise<unknown>} save An empty text deletes the entry.
 */
function editEntry(old, save) {
  const text = h("textarea", { required: true, rows: 5, dir: "auto", autofocus: true, value: old });
  /** @param {string} entered */
  const finish = (entered) => save(entered).then(() => element.close());
  const beside = old && textButton("Delete", () => finish(""), "danger-quiet");
  async function run() {
    if (!text.value.trim()) throw new Error("The entry is empty. Type what the bot is to remember.");
    await finish(text.value);
  }
  const element = dialog(
    old ? "Edit the memory" : "New memory",
    form(
      { submit: "Save", busy: "Saving…", run, beside },
      field("What it remembers", text, "Changing the memory does not remove what was said in a chat."),
    ),
  );
}

/**
 * Shows the panel of memories.
 * @param {HTMLElement} content
 * @param {PanelContext} context
 */
export function show(content, { bot, signal }) {
  /** @type {(target: MemoryTarget, old: string) => void} */
  const edit = (target, old) =>
    editEntry(old, (text) =>
      api("PATCH /bots/{name}/memory", { name: bot, body: { target, old, new: text } }).finally(refresh),
    );
  const refresh = showLiveList(
    content,
    {
      what: "the memory",
      fetch: () => api("GET /bots/{name}/memory", { name: bot }),
      types: ["turn"],
      concerns: (turn) => turn.bot === bot && turn.finished,
      signal,
    },
    (memory) =>
      TARGETS.map(([target, title]) => [
        { key: target, draw: () => h("p.group-title", title) },
        memory[target].map((entry) => ({
          key: `${target}/${entry}`,
          draw: () =>
            button("button.item", {}, () => edit(target, entry), h("span.plain", { dir: "auto" }, entry)),
        })),
        {
          key: `add ${target}`,
          draw: () => textButton(`Add something ${title.toLowerCase()}`, () => edit(target, "")),
        },
      ]),
  );
}
