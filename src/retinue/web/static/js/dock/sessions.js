// A bot's other Hermes sessions: to read, to continue, or to start one.

import { showLiveList } from "../app/live-list.js";
import { chatLink } from "../app/navigation.js";
import { api } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { countOf, excerpt, shortTime } from "../lib/format.js";
import { button, textButton } from "../lib/widgets.js";
import { openSession } from "../roster/actions.js";

/** @import { PanelContext } from "../chat/dock.js" */
/** @import { Session } from "../types.js" */

/**
 * Shows the panel of sessions.
 * @param {HTMLElement} content
 * @param {PanelContext} context
 */
export function show(content, { bot, chat, signal }) {
  /** @param {string} id */
  const current = (id) => ({ "aria-current": chat === id ? "page" : null });
  /** @param {Session} session */
  const row = ({ id, title, preview, source, started, messages }) =>
    button(
      "button.item",
      current(`${bot}:${id}`),
      () => openSession(bot, id),
      h("b", title || excerpt(preview) || "Untitled"),
      h("small", [shortTime(started), countOf(messages, "message"), source].filter(Boolean).join(" · ")),
    );
  const none = {
    key: "",
    draw: () =>
      h("p.note", "No other sessions yet. Start one for a topic that should stay out of the Bot Chat."),
  };
  const list = h("div.stack.tight");
  fill(
    content,
    textButton("New session", () => openSession(bot)),
    h(
      "a.item",
      { href: chatLink(bot), ...current(bot) },
      h("b", "Bot Chat"),
      h("small", "The bot's permanent chat"),
    ),
    list,
  );
  showLiveList(
    list,
    {
      what: "the sessions",
      fetch: () => api("GET /bots/{name}/sessions", { name: bot }),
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
