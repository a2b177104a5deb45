// The end of a thread: running turns, what waits for the person, and messages that wait for their turn.

import { OPEN, STARTED, state } from "../app/state.js";
import { post, url } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { label } from "../lib/format.js";
import { action, pill, prose } from "../lib/widgets.js";
import { callLine, card } from "./cards.js";
import { Growing } from "./growing.js";
import { goesOn } from "./history.js";
import { line, message, traceAnchor } from "./messages.js";
import { discard, isUploading, keyOf, resend, unsent } from "./outbox.js";
import { liveTools } from "./tools.js";

const growing = new WeakMap();

function textItem(key, author, follows, text) {
  function update(element) {
    if (!growing.get(element)?.leadsTo(text)) {
      growing.set(element, new Growing());
      fill(element.querySelector(".live"), growing.get(element).element);
    }
    growing.get(element).set(text);
  }
  return { key, version: follows, draw: () => line(author, { follows }, h("div.bubble.live")), update };
}

function dotsItem(key, author, follows, text) {
  const dots = () => h("div.bubble.dots", { role: "img", "aria-label": "Working" }, h("i"), h("i"), h("i"));
  return {
    key,
    version: [follows, text],
    draw: () => line(author, { follows }, dots(), text && h("div.status", text)),
  };
}

/** What a turn has said and done so far. `previous` is the entry above it. */
function liveItems({ id, bot, state: standing, detail }, previous) {
  const author = `@${bot}`;
  const runs = [];
  for (const part of state.live.get(id)?.parts ?? []) {
    // A tool that waits for the person is not running, and its card stands for it.
    if (standing === "waiting" && part.done === false) continue;
    if (part.type === "tool" && runs.at(-1)?.[0].type === "tool") runs.at(-1).push(part);
    else runs.push([part]);
  }
  const follows = (index) => index > 0 || goesOn(previous, { author, at: Date.now() / 1000 });
  const items = runs.map((run, index) => {
    const key = `${id}/${index}`;
    if (run[0].type === "text") return textItem(key, author, follows(index), run[0].text);
    return { key, version: run, draw: () => line(author, { follows: follows(index) }, liveTools(run)) };
  });
  const thinking = standing !== "waiting" && (runs.at(-1)?.at(-1).done ?? !runs.length);
  return [items, thinking && dotsItem(`${id}/dots`, author, follows(runs.length), detail)];
}

/** A turn's message enters the chat when the turn starts. Until then it is shown from the turn. */
function promptItem(turn, chat, waits) {
  if (!turn.text && !turn.data.attachments?.length) return null;
  const entry = {
    author: turn.author,
    text: turn.text,
    at: turn.created,
    data: { ...turn.data, kind: turn.kind },
  };
  const hasCard = [...state.inbox.values()].some((item) => item.turn === turn.id);
  const status = () => [
    h("span", prose((!hasCard && turn.detail) || (turn.state === "held" ? "Held" : "Queued"))),
    turn.state === "held" &&
      !hasCard &&
      action("Continue", () => post(url`/turns/${turn.id}/continue`), "quiet"),
    action("Cancel", () => post(url`/turns/${turn.id}/stop`), "quiet"),
  ];
  const draw = () => message(entry, { recipient: chat, status: waits && status() });
  return { key: `${turn.id}/prompt`, version: [waits, turn.state, turn.detail, hasCard], draw };
}

function unsentItem(one, edit) {
  const entry = { author: "user", text: one.text, at: one.at / 1000, data: one };
  function status() {
    if (isUploading(one)) return "Uploading…";
    if (!one.error) return !state.online && "Will be sent when the connection is back";
    return [
      h("span.problem", { role: "alert" }, "Not sent. ", prose(one.error)),
      action("Edit", () => (edit(one), discard(one)), "quiet"),
      action("Send again", () => resend(one), "quiet"),
      action("Delete", () => discard(one), "quiet"),
    ];
  }
  return {
    key: one.key,
    version: [one.error, isUploading(one), state.online],
    draw: () => message(entry, { status: status() }),
  };
}

/** A routine runs beside the chat's own turns, and only its result enters the chat. */
function routineItem({ id, text, state: standing }) {
  const draw = () =>
    h(
      "div.notice",
      h("span", { dir: "auto" }, text),
      pill(standing, label(standing)),
      traceAnchor(id),
      action("Stop this run", () => post(url`/turns/${id}/stop`), "quiet"),
    );
  return { key: id, version: standing, draw };
}

/** The unfinished turns that answer in this chat. */
export function openTurns({ id, turns }) {
  const members = state.rooms.get(id)?.members;
  if (!members)
    return [...turns.values()]
      .filter((turn) => turn.chat === id && OPEN.includes(turn.state))
      .sort((a, b) => a.seq - b.seq);
  const speaking = members.filter((member) => member.turn && ["queued", ...STARTED].includes(member.state));
  return speaking.map(({ turn, name, ...standing }) => ({ id: turn, bot: name, data: {}, ...standing }));
}

/** `edit` takes a refused message back into the composer. */
export function presentItems(conversation, edit) {
  const { id, entries, turns } = conversation;
  const { routines = [], open = [] } = Object.groupBy(openTurns(conversation), ({ kind }) =>
    kind === "routine" ? "routines" : "open",
  );
  const isShown = (turn) => entries.findLast((entry) => entry.turn === turn.id && entry.role === "user");
  const isNext = (turn) =>
    turn === open[0] && turn.state === "queued" && ["", "waking"].includes(turn.reason ?? "");
  const active = open.filter(
    (turn) =>
      STARTED.includes(turn.state) ||
      isNext(turn) ||
      (turn.state === "queued" && (!turn.text || isShown(turn))),
  );
  const cards = [...state.inbox.values()].filter((item) => item.chat === id && item.kind !== "failed");
  const outgoing = unsent(id).filter(({ key }) => ![...turns.values()].some((turn) => keyOf(turn) === key));
  return [
    active.map((turn) => {
      const prompt = !isShown(turn) && promptItem(turn, id, false);
      return [prompt, liveItems(turn, !prompt && entries.at(-1))];
    }),
    routines.map(routineItem),
    cards.map((item) => ({
      key: `card/${item.id}`,
      draw: () => (item.kind === "mention" ? callLine : card)(item),
    })),
    open.filter((turn) => !active.includes(turn) && !isShown(turn)).map((turn) => promptItem(turn, id, true)),
    outgoing.map((one) => unsentItem(one, edit)),
  ];
}
