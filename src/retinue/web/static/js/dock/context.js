// How full a chat's context is, and with what.

import { showLiveList } from "../app/live-list.js";
import { api } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { compactNumber } from "../lib/format.js";
import { emptyState } from "../lib/widgets.js";

/** @import { PanelContext } from "../chat/dock.js" */
/** @import { ContextUse } from "../types.js" */

/**
 * Shows the share of the model's window that each part takes.
 * @param {ContextUse} use
 */
function gauge({ parts, tokens, window }) {
  const shares = parts.map((part, index) => {
    const share = h(`i.c${index}`);
    share.style.width = `${(100 * part.tokens) / Math.max(window, tokens)}%`;
    return share;
  });
  return h("div.gauge", { "aria-hidden": "true" }, shares);
}

/** @param {ContextUse} use */
const summary = (use) =>
  h(
    "div.stack",
    h("b", use.window ? `${Math.round((100 * use.tokens) / use.window)}% full` : "In use"),
    gauge(use),
    h(
      "small",
      `${use.estimated ? "~" : ""}${compactNumber(use.tokens)} of ${compactNumber(use.window)} tokens, at the last model call`,
    ),
    use.parts.map(({ title, tokens }, index) =>
      h("div.share", h(`i.swatch.c${index}`), h("span", title), h("span", `~${compactNumber(tokens)}`)),
    ),
    use.saved > 0 &&
      h(
        "p.note",
        `Old tool results are shortened, which saves about ${compactNumber(use.saved)} tokens a call. The bot can read them again.`,
      ),
    h("p.note", "Hermes summarises the chat before it fills up. Send /compact to do that now."),
  );

/**
 * Shows the panel of the context.
 * @param {HTMLElement} content
 * @param {PanelContext} context
 */
export function show(content, { chat, signal }) {
  const none = () => emptyState("chart", "Nothing yet", "The figures appear after the bot's next answer.");
  showLiveList(
    content,
    {
      what: "the context",
      fetch: () => api("GET /chats/{id}/context", { id: chat }),
      types: ["turn"],
      concerns: (turn) => turn.chat === chat && turn.finished,
      signal,
    },
    (use) => [{ key: "use", version: use, draw: () => (use.parts.length ? summary(use) : none()) }],
  );
}
