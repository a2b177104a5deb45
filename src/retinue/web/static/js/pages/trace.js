// Everything that one message caused, as a tree.

import { avatar } from "../app/avatars.js";
import { authorName, ownerOf, titleOf } from "../app/contacts.js";
import { showLiveList } from "../app/live-list.js";
import { chatLink, traceLink } from "../app/navigation.js";
import { announce, isOpen } from "../app/state.js";
import { api } from "../lib/api.js";
import { h } from "../lib/dom.js";
import {
  dateAndTime,
  duration,
  excerpt,
  humanize,
  money,
  spendingFacts,
  tokenCount,
  tokenSplit,
} from "../lib/format.js";
import { pageLayout, pill, textButton, tiles, withInlineCode } from "../lib/widgets.js";

/** @import { ScreenContext } from "../app/navigation.js" */
/** @import { Trace, TraceTurn, Turn } from "../types.js" */

const MAX_INDENT = 6;
const TICK_MS = 2000;

/**
 * Shows the totals of a request.
 * @param {Trace} trace
 */
function summary(trace) {
  const stop =
    isOpen(trace.state) &&
    textButton("Stop all of it", () => api("POST /turns/{id}/stop", { id: trace.id }), "danger");
  return h(
    "div.card",
    h(
      "div.card-title",
      h("b.clamped", { dir: "auto" }, excerpt(trace.text) || humanize(trace.kind)),
      pill(trace.state, humanize(trace.state)),
    ),
    tiles([
      ["Turns", String(trace.turn_count)],
      ["Time", duration(trace.seconds)],
      ["Tokens", tokenCount(trace)],
      ["Cost", trace.cost === null ? "Unknown" : money(trace.cost)],
    ]),
    trace.calls && h("p.note", tokenSplit(trace)),
    h(
      "div.buttons",
      stop,
      h("a.button.plain", { href: chatLink(trace.chat) }, "Open the chat"),
      h("span.note", dateAndTime(trace.created)),
    ),
  );
}

/**
 * Says who wrote to whom in a turn.
 * @param {Turn} turn
 */
function heading({ kind, author, bot, chat, data }) {
  const to = h("a", { href: chatLink(data.room ?? chat) }, titleOf(bot || ownerOf(chat)));
  return author === "retinue"
    ? [to, h("span.note", kind === "room" && data.room ? `in ${titleOf(data.room)}` : humanize(kind))]
    : [h("span", authorName(author), " →"), to];
}

/**
 * Shows one turn of the tree. Its bar shows when, within the whole request, it ran.
 * @param {TraceTurn} turn
 * @param {Trace} trace
 */
function node(turn, trace) {
  const { depth, state, text, reply, detail, started } = turn;
  const seconds = turn.seconds ?? 0;
  /** @param {number} part */
  const share = (part) => `calc(100% * ${part} / var(--seconds))`;
  return h(
    "div.node",
    { style: { "--depth": Math.min(depth, MAX_INDENT) }, class: depth && "child" },
    h(
      "div.card",
      h("div.card-title", avatar(turn.bot || turn.chat, "tiny"), heading(turn), pill(state, humanize(state))),
      text && h("p.clamped", { dir: "auto" }, excerpt(text)),
      reply && h("p.clamped.reply", { dir: "auto" }, excerpt(reply)),
      detail && detail !== reply && h("p.note", withInlineCode(detail)),
      turn.data.joined &&
        h(
          "p.note",
          h("a", { href: traceLink(turn.data.joined) }, "It joined a running turn, which has its cost."),
        ),
      turn.data.replaces &&
        h("p.note", h("a", { href: traceLink(turn.data.replaces) }, "It took back an earlier message.")),
      (state === "held" || (state === "waiting" && turn.reason === "budget")) &&
        h(
          "div.buttons",
          textButton("Continue", () => api("POST /turns/{id}/continue", { id: turn.id })),
        ),
      started &&
        h(
          "div.timing",
          h("small", [duration(seconds), ...spendingFacts(turn)].join(" · ")),
          h("span.span", h("i", { style: { left: share(started - trace.created), width: share(seconds) } })),
        ),
      turn.calls && h("p.note", tokenSplit(turn)),
    ),
  );
}

/**
 * Shows the trace of the turn in the address.
 * @param {HTMLElement} main
 * @param {ScreenContext} context
 */
export function show(main, { id, signal }) {
  const content = pageLayout(main, "Trace", { back: "#/activity" });
  content.classList.add("tree");
  /** @type {Trace | undefined} */
  let shown;
  /** @param {Trace} trace */
  function items(trace) {
    shown = trace;
    content.style.setProperty("--seconds", String(trace.seconds || 1));
    /** @param {(Trace | TraceTurn) & { detail?: string }} row */
    const version = ({ state, detail, tokens, seconds }) => [state, detail, tokens, Math.round(seconds ?? 0)];
    return [
      { key: "summary", version: [version(trace), trace.turn_count], draw: () => summary(trace) },
      trace.turns.map((turn) => ({ key: turn.id, version: version(turn), draw: () => node(turn, trace) })),
    ];
  }
  showLiveList(
    content,
    {
      what: "the trace",
      fetch: () => api("GET /traces/{id}", { id }),
      types: ["turn", "spent", "tick"],
      concerns: (data) => !shown || !("request" in data) || data.request === shown.id,
      signal,
    },
    items,
  );
  // No event tells that time passes.
  const ticking = setInterval(
    () => shown?.state === "running" && !document.hidden && announce("tick"),
    TICK_MS,
  );
  signal.addEventListener("abort", () => clearInterval(ticking));
}
