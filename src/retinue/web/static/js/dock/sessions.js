// A bot's other Hermes sessions: to read, to continue, or to start one.

import { follow } from "../app/following.js";
import { chatLink } from "../app/parties.js";
import { openSession } from "../chat/chat.js";
import { url } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count, gist, when } from "../lib/format.js";
import { action, button } from "../lib/widgets.js";

export function show(content, { bot, chat, signal }) {
  const current = (id) => ({ "aria-current": chat === id ? "page" : null });
  const row = ({ id, title, preview, source, started, messages }) =>
    button(
      "button.item",
      current(`${bot}:${id}`),
      () => openSession(bot, id),
      h("b", title || gist(preview) || "Untitled"),
      h("small", [when(started), count(messages, "message"), source].filter(Boolean).join(" · ")),
    );
  const none = {
    key: "",
    draw: () =>
      h("p.note", "No other sessions yet. Start one for a topic that should stay out of the Bot Chat."),
  };
  const list = h("div.stack.tight");
  fill(
    content,
    action("New session", () => openSession(bot)),
    h(
      "a.item",
      { href: chatLink(bot), ...current(bot) },
      h("b", "Bot Chat"),
      h("small", "The one that lasts"),
    ),
    list,
  );
  follow(
    list,
    {
      what: "the sessions",
      path: () => url`/bots/${bot}/sessions`,
      types: ["turn"],
      concerns: (turn) => turn.bot === bot,
      signal,
    },
    ({ sessions }) =>
      sessions.length
        ? sessions.map((session) => ({ key: session.id, version: session, draw: () => row(session) }))
        : [none],
  );
}
