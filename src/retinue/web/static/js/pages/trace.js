// Everything that one message caused, as a tree.

import { avatar } from "../app/faces.js";
import { follow } from "../app/following.js";
import { authorOf, chatLink, ownerOf, titleOf } from "../app/parties.js";
import { OPEN, announce } from "../app/state.js";
import { post, url } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { amount, duration, gist, label, moment, money, spent } from "../lib/format.js";
import { action, page, pill, prose, tiles } from "../lib/widgets.js";

const DEEPEST = 6;
const TICK = 2000;

function summary(trace) {
  const stop =
    OPEN.includes(trace.state) &&
    action("Stop all of it", () => post(url`/turns/${trace.id}/stop`), "danger");
  return h(
    "div.card",
    h(
      "div.card-title",
      h("b.clamped", { dir: "auto" }, gist(trace.text) || label(trace.kind)),
      pill(trace.state, label(trace.state)),
    ),
    tiles([
      ["Turns", String(trace.turn_count)],
      ["Time", duration(trace.seconds)],
      ["Tokens", amount(trace.tokens)],
      ["Cost", trace.cost === null ? "Unknown" : money(trace.cost)],
    ]),
    h(
      "div.buttons",
      stop,
      h("a.button.plain", { href: chatLink(trace.chat) }, "Open the chat"),
      h("span.note", moment(trace.created)),
    ),
  );
}

function heading({ kind, author, bot, chat, data }) {
  const to = h("a", { href: chatLink(data.room ?? chat) }, titleOf(bot || ownerOf(chat)));
  return author === "retinue"
    ? [to, h("span.note", kind === "room" ? `in ${titleOf(data.room)}` : label(kind))]
    : [h("span", authorOf(author), " →"), to];
}

/** The bar shows when, within the whole request, the turn ran. */
function node(turn, trace) {
  const { depth, state, text, reply, detail, seconds, started } = turn;
  const share = (part) => `calc(100% * ${part} / var(--seconds))`;
  return h(
    "div.node",
    { style: { "--depth": Math.min(depth, DEEPEST) }, class: depth && "child" },
    h(
      "div.card",
      h("div.card-title", avatar(turn.bot || turn.chat, "tiny"), heading(turn), pill(state, label(state))),
      text && h("p.clamped", { dir: "auto" }, gist(text)),
      reply && h("p.clamped.reply", { dir: "auto" }, gist(reply)),
      detail && h("p.note", prose(detail)),
      state === "held" &&
        turn.kind !== "routine" &&
        h(
          "div.buttons",
          action("Continue", () => post(url`/turns/${turn.id}/continue`)),
        ),
      started &&
        h(
          "div.timing",
          h("small", [duration(seconds), ...spent(turn)].join(" · ")),
          h("span.span", h("i", { style: { left: share(started - trace.created), width: share(seconds) } })),
        ),
    ),
  );
}

export function show(main, { id, signal }) {
  const content = page(main, "Trace", { back: "#/activity" });
  content.classList.add("tree");
  let shown;
  function items(trace) {
    shown = trace;
    content.style.setProperty("--seconds", trace.seconds || 1);
    const version = ({ state, detail, tokens, seconds }) => [state, detail, tokens, Math.round(seconds)];
    return [
      { key: "summary", version: [version(trace), trace.turn_count], draw: () => summary(trace) },
      trace.turns.map((turn) => ({ key: turn.id, version: version(turn), draw: () => node(turn, trace) })),
    ];
  }
  const concerns = ({ request }) => !shown || request === shown.id;
  follow(
    content,
    { what: "the trace", path: () => url`/traces/${id}`, types: ["turn", "spent", "tick"], concerns, signal },
    items,
  );
  // No event tells that time passes.
  const ticking = setInterval(
    () => shown?.state === "running" && !document.hidden && announce("tick", { request: shown.id }),
    TICK,
  );
  signal.addEventListener("abort", () => clearInterval(ticking));
}
