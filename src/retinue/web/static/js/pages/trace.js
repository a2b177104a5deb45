// Everything that one message caused, as a tree.

import { avatar } from "../app/faces.js";
import { follow } from "../app/following.js";
import { authorOf, chatLink, ownerOf, titleOf } from "../app/parties.js";
import { OPEN } from "../app/state.js";
import { post, url } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { amount, duration, gist, label, moment, money, spent } from "../lib/format.js";
import { action, page, pill, prose, tiles } from "../lib/widgets.js";

const DEEPEST = 6;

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
  const share = (part) => `${(100 * part) / (trace.seconds || 1)}%`;
  return h(
    "div.node",
    { style: { "--depth": Math.min(depth, DEEPEST) }, class: depth && "child" },
    h(
      "div.card",
      h("div.card-title", avatar(turn.bot || turn.chat, "tiny"), heading(turn), pill(state, label(state))),
      text && h("p.clamped", { dir: "auto" }, gist(text.slice(0, 1000))),
      reply && h("p.clamped.reply", { dir: "auto" }, gist(reply.slice(0, 1000))),
      detail && h("p.note", prose(detail)),
      state === "held" &&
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
  follow(
    content,
    { what: "the trace", path: () => url`/traces/${id}`, types: ["turn", "spent"], signal },
    (trace) => [
      { key: "summary", version: [trace.state, trace.turn_count, trace.tokens], draw: () => summary(trace) },
      trace.turns.map((turn) => ({
        key: turn.id,
        version: [turn.state, turn.detail, turn.tokens, trace.state, trace.turn_count],
        draw: () => node(turn, trace),
      })),
    ],
  );
}
