// The files that a bot has made, newest first.

import { follow } from "../app/following.js";
import { madeFileLink } from "../chat/messages.js";
import { url } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { size, when } from "../lib/format.js";
import { empty } from "../lib/widgets.js";

export function show(content, { bot, signal }) {
  const row = (file) =>
    h(
      "a.item",
      { href: madeFileLink(bot, file), download: file.name, title: file.path },
      h("b", file.name),
      h("small", `${when(file.at)} · ${size(file.size)}`),
    );
  const none = {
    key: "",
    draw: () =>
      empty(
        "folder",
        "No files yet",
        "Ask the bot to save something in its working folder, and download it here.",
      ),
  };
  follow(
    content,
    {
      what: "the files",
      path: () => url`/web/bots/${bot}/files`,
      types: ["turn"],
      concerns: (turn) => turn.bot === bot && turn.finished,
      signal,
    },
    ({ files }) =>
      files.length ? files.map((file) => ({ key: file.path, version: file, draw: () => row(file) })) : [none],
  );
}
