// The files that a bot has made, newest first.

import { showLiveList } from "../app/live-list.js";
import { botFileLink } from "../chat/messages.js";
import { api } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { fileSize, shortTime } from "../lib/format.js";
import { emptyState } from "../lib/widgets.js";

/** @import { PanelContext } from "../chat/dock.js" */
/** @import { BotFile } from "../types.js" */

/**
 * Shows the panel of files.
 * @param {HTMLElement} content
 * @param {PanelContext} context
 */
export function show(content, { bot, signal }) {
  /** @param {BotFile} file */
  const row = (file) =>
    h(
      "a.item",
      { href: botFileLink(bot, file), download: file.name, title: file.path },
      h("b", file.name),
      h("small", `${shortTime(file.at)} · ${fileSize(file.size)}`),
    );
  const none = {
    key: "",
    draw: () =>
      emptyState(
        "folder",
        "No files yet",
        "Ask the bot to save something in its working folder, and download it here.",
      ),
  };
  showLiveList(
    content,
    {
      what: "the files",
      fetch: () => api("GET /web/bots/{name}/files", { name: bot }),
      types: ["turn"],
      concerns: (turn) => turn.bot === bot && turn.finished,
      signal,
    },
    ({ files }) =>
      files.length ? files.map((file) => ({ key: file.path, version: file, draw: () => row(file) })) : [none],
  );
}
