// The unfinished requests, then the recent ones: each message with all that it caused.

import { avatar } from "../app/avatars.js";
import { ownerOf, titleOf } from "../app/contacts.js";
import { showLiveList } from "../app/live-list.js";
import { traceLink } from "../app/navigation.js";
import { api } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { countOf, excerpt, humanize, shortTime, spendingFacts } from "../lib/format.js";
import { emptyState, pageLayout, pill } from "../lib/widgets.js";

/** @import { ScreenContext } from "../app/navigation.js" */
/** @import { TraceSummary } from "../types.js" */

/**
 * Says who is at work in a request, and who waits for whom.
 * @param {TraceSummary} request
 */
const progressFacts = ({ working, waits }) => [
  ...working.map((bot) => `${titleOf(bot)} is working`),
  ...waits.map(({ bot, teammates }) => `${titleOf(bot)} waits for ${teammates.map(titleOf).join(", ")}`),
];

/**
 * Shows a request as a link to its trace.
 * @param {TraceSummary} request
 */
function requestRow(request) {
  const { id, chat, text, kind, state, created } = request;
  const progress = progressFacts(request).join(" · ");
  return h(
    "a.row",
    { href: traceLink(id) },
    avatar(ownerOf(chat)),
    h("span.line", h("b", excerpt(text) || humanize(kind)), h("time", shortTime(created))),
    h(
      "span.line",
      h(
        "span.preview",
        [titleOf(ownerOf(chat)), countOf(request.turn_count, "turn"), ...spendingFacts(request)].join(" · "),
      ),
      pill(state, humanize(state)),
    ),
    progress && h("small", progress),
  );
}

/**
 * Shows the recent requests.
 * @param {HTMLElement} main
 * @param {ScreenContext} context
 */
export function show(main, { signal }) {
  const nothing = {
    key: "",
    draw: () =>
      emptyState(
        "trace",
        "No activity yet",
        "Write to a bot. Everything that your message causes will show here, with its time and cost.",
      ),
  };
  const content = pageLayout(main, "Activity");
  content.classList.add("rows");
  showLiveList(
    content,
    {
      what: "the activity",
      fetch: () => api("GET /traces", { limit: 100 }),
      types: ["turn", "spent"],
      signal,
    },
    ({ traces }) =>
      traces.length
        ? traces.map((one) => ({
            key: one.id,
            version: [one.state, one.turn_count, one.tokens, ...progressFacts(one)],
            draw: () => requestRow(one),
          }))
        : [nothing],
  );
}
