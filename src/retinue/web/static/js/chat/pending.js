// The end of a thread: running turns, what waits for the person, and messages that wait for their turn.

import { machineOf, titleOf } from "../app/contacts.js";
import { isOpen, isStarted, state } from "../app/state.js";
import { api } from "../lib/api.js";
import { fill, h, requireElement } from "../lib/dom.js";
import { humanize } from "../lib/format.js";
import { pill, textButton, withInlineCode } from "../lib/widgets.js";
import { continuesGroup } from "./history.js";
import { inboxCard, mentionNotice } from "./inbox-card.js";
import { messageElement, messageRow, traceAnchor } from "./messages.js";
import { discard, isUploading, keyOf, resend, unsent } from "./outbox.js";
import { StreamingMarkdown } from "./streaming.js";
import { liveTools } from "./tools.js";

/** @import { Conversation } from "./conversation.js" */
/** @import { ListItems } from "../lib/lists.js" */
/** @import { UnsentMessage } from "../lib/storage.js" */
/** @import { Entry, LiveText, LiveTool, MemberState, Turn, TurnState } from "../types.js" */

/**
 * An unfinished turn, or what a room says of a member's.
 * @typedef {Pick<Turn, "id" | "bot" | "kind" | "author" | "text" | "reason" | "detail" | "created" | "data">
 *   & { state: TurnState | MemberState }} OpenTurn
 */

/** @type {WeakMap<HTMLElement, StreamingMarkdown>} */
const streams = new WeakMap();

/**
 * Shows the text that a bot is writing.
 * @param {string} key
 * @param {string} author
 * @param {boolean} follows Whether the row above has the same author.
 * @param {string} turn
 * @param {LiveText} part
 */
function textItem(key, author, follows, turn, part) {
  const { text } = part;
  /** @param {HTMLElement} element */
  function update(element) {
    let stream = streams.get(element);
    if (!stream?.leadsTo(text)) {
      stream = new StreamingMarkdown(turn, state.live.get(turn)?.parts.indexOf(part) ?? 0);
      streams.set(element, stream);
      fill(requireElement(".live", HTMLElement, element), stream.element);
    }
    stream.set(text);
  }
  return { key, version: follows, draw: () => messageRow(author, { follows }, h("div.bubble.live")), update };
}

/**
 * Shows that a bot is working, with a line that says on what.
 * @param {string} key
 * @param {string} author
 * @param {boolean} follows
 * @param {string} text
 */
function dotsItem(key, author, follows, text) {
  const dots = () => h("div.bubble.dots", { role: "img", "aria-label": "Working" }, h("i"), h("i"), h("i"));
  return {
    key,
    version: [follows, text],
    draw: () => messageRow(author, { follows }, dots(), text && h("div.status", text)),
  };
}

/**
 * Splits what a turn has said and done into rows: each text, each run of tools, and each message that joined.
 * @param {OpenTurn} turn
 * @param {OpenTurn[]} joined
 */
function liveRows(turn, joined) {
  /** @type {(LiveText | LiveTool[] | OpenTurn)[]} */
  const rows = [];
  const [parts, left] = [state.live.get(turn.id)?.parts ?? [], [...joined]];
  for (const [index, part] of parts.entries()) {
    while (left.length && (left[0].data.after_parts ?? 0) <= index) rows.push(...left.splice(0, 1));
    const last = rows.at(-1);
    if (part.type === "text") rows.push(part);
    // A tool that waits for the person is not running, and its card stands for it.
    else if (turn.state === "waiting" && !part.done) continue;
    else if (Array.isArray(last)) last.push(part);
    else rows.push([part]);
  }
  return [...rows, ...left];
}

/**
 * Shows what a turn has said and done so far.
 * @param {OpenTurn} turn
 * @param {OpenTurn[]} joined The messages that have joined it.
 * @param {Entry} [previous] The entry above it.
 */
function liveItems(turn, joined, previous) {
  const author = `@${turn.bot}`;
  const rows = liveRows(turn, joined);
  const continues = continuesGroup(previous, { role: "assistant", author, at: Date.now() / 1000 });
  /** @param {number} index */
  const followsBot = (index) => (index ? !("bot" in rows[index - 1]) : continues);
  const items = rows.map((row, index) => {
    const [key, follows] = [`${turn.id}/${index}`, followsBot(index)];
    if ("bot" in row) return promptItem(row, turn.bot, false);
    if (!Array.isArray(row)) return textItem(key, author, follows, turn.id, row);
    return { key, version: row, draw: () => messageRow(author, { follows }, liveTools(row)) };
  });
  const last = rows.at(-1);
  const thinking =
    turn.state !== "waiting" && (!last || "bot" in last || (Array.isArray(last) && last.at(-1)?.done));
  return [items, thinking && dotsItem(`${turn.id}/dots`, author, followsBot(rows.length), turn.detail)];
}

/**
 * Shows the message of a turn that has not put it in the chat yet.
 * @param {OpenTurn} turn
 * @param {string} chat
 * @param {boolean} waits Whether the turn waits in line, and so can be cancelled.
 * @param {boolean} [behindRunning] Whether a turn is running, which the person's message could join.
 */
function promptItem(turn, chat, waits, behindRunning = false) {
  if (!turn.text && !turn.data.attachments?.length) return null;
  const entry = {
    author: turn.author,
    text: turn.text,
    at: turn.created,
    data: { attachments: turn.data.attachments, kind: turn.kind },
  };
  const hasCard = [...state.inbox.values()].some(
    (item) => item.turn === turn.id || (item.chat === chat && item.text === turn.detail),
  );
  const canJoin = behindRunning && turn.kind === "message" && turn.state === "queued" && !machineOf(chat);
  const place = canJoin && turn.data.steer ? "Joins after the bot's next step" : "Queued";
  const status = () => [
    h("span", withInlineCode((!hasCard && turn.detail) || (turn.state === "held" ? "Held" : place))),
    canJoin &&
      !turn.data.steer &&
      !turn.data.replaces &&
      textButton("Add to this turn", () => api("POST /turns/{id}/steer", { id: turn.id }), "quiet"),
    turn.state === "held" &&
      !hasCard &&
      textButton("Continue", () => api("POST /turns/{id}/continue", { id: turn.id }), "quiet"),
    textButton("Cancel", () => api("POST /turns/{id}/stop", { id: turn.id }), "quiet"),
  ];
  const draw = () => messageElement(entry, { recipient: chat, status: waits && status() });
  return {
    key: `${turn.id}/prompt`,
    version: [waits, turn.state, turn.detail, hasCard, canJoin, place],
    draw,
  };
}

/**
 * Shows a message that the server has not confirmed.
 * @param {UnsentMessage} outgoing
 * @param {(message: UnsentMessage) => void} edit
 */
function unsentItem(outgoing, edit) {
  const entry = { author: "user", text: outgoing.text, at: outgoing.at / 1000, data: outgoing };
  function takeBack() {
    edit(outgoing);
    discard(outgoing);
  }
  function status() {
    if (isUploading(outgoing)) return "Uploading…";
    if (!outgoing.error) return !state.online && "Will be sent when the connection is back";
    return [
      h("span.problem", { role: "alert" }, "Not sent. ", withInlineCode(outgoing.error)),
      textButton("Edit", takeBack, "quiet"),
      textButton("Send again", () => resend(outgoing), "quiet"),
      textButton("Delete", () => discard(outgoing), "quiet"),
    ];
  }
  return {
    key: outgoing.key,
    version: [outgoing.error, isUploading(outgoing), state.online],
    draw: () => messageElement(entry, { status: status() }),
  };
}

/**
 * Shows a routine that runs beside the chat's own turns. Only its result enters the chat.
 * @param {OpenTurn} turn
 */
function routineItem({ id, kind, text, state }) {
  const draw = () =>
    h(
      "div.notice",
      h("span", { dir: "auto" }, kind === "routine" ? text : "A routine reads its teammates' answers"),
      pill(state, humanize(state)),
      traceAnchor(id),
      textButton("Stop this run", () => api("POST /turns/{id}/stop", { id }), "quiet"),
    );
  return { key: id, version: state, draw };
}

/**
 * Shows whom the bot waits for, on behalf of a turn that has ended.
 * @param {Turn} turn
 */
function waitingItem({ id, kind, text, data }) {
  const waiting = `Waiting for ${data.waiting_for?.map(titleOf).join(", ")}`;
  const said = kind === "routine" ? `${text}. ${waiting}` : waiting;
  const draw = () => h("div.notice", h("span", { dir: "auto" }, said), traceAnchor(id));
  return { key: `${id}/waiting`, version: said, draw };
}

/**
 * Lists the unfinished turns that answer in a chat.
 * @param {Conversation} conversation
 * @returns {OpenTurn[]}
 */
export function openTurns({ id, turns }) {
  const members = state.rooms.get(id)?.members;
  if (!members)
    return [...turns.values()]
      .filter((turn) => turn.chat === id && isOpen(turn.state))
      .sort((a, b) => a.seq - b.seq);
  // A member's turn has no message to show: it answers what is in the room already.
  const blank = { kind: "room", author: "retinue", text: "", reason: "", created: 0, data: {} };
  return members.flatMap(({ turn, name, state, detail }) =>
    turn && (state === "queued" || isStarted(state)) ? { ...blank, id: turn, bot: name, state, detail } : [],
  );
}

/**
 * Lists all that follows a chat's entries.
 * @param {Conversation} conversation
 * @param {(message: UnsentMessage) => void} edit It takes a refused message back into the composer.
 * @returns {ListItems}
 */
export function pendingItems(conversation, edit) {
  const { id, entries, turns } = conversation;
  const groups = Object.groupBy(openTurns(conversation), ({ kind, data }) => {
    if (data.joined) return "joined";
    if (kind === "routine_reply" && data.gathered) return "hidden";
    return ["routine", "routine_reply"].includes(kind) ? "routines" : data.gathered ? "gathered" : "open";
  });
  const { routines = [], gathered = [], joined = [], open = [] } = groups;
  const waiting = [...turns.values()].filter(
    (turn) => turn.chat === id && !isOpen(turn.state) && turn.data.waiting_for?.length,
  );
  /** @param {OpenTurn} turn */
  const isShown = (turn) => entries.findLast((entry) => entry.turn === turn.id && entry.role === "user");
  /** @param {OpenTurn} turn */
  const isNext = (turn) =>
    turn === open[0] && turn.state === "queued" && ["", "waking"].includes(turn.reason);
  const active = open.filter(
    (turn) =>
      isStarted(turn.state) || isNext(turn) || (turn.state === "queued" && (!turn.text || isShown(turn))),
  );
  const isRunning = open.some((turn) => isStarted(turn.state));
  const cards = [...state.inbox.values()].filter((item) => item.chat === id && item.kind !== "failed");
  const outgoing = unsent(id).filter(({ key }) => ![...turns.values()].some((turn) => keyOf(turn) === key));
  return [
    active.map((turn) => {
      const prompt = !isShown(turn) && promptItem(turn, id, false);
      const own = joined.filter((one) => one.data.joined === turn.id && !isShown(one));
      return [prompt, liveItems(turn, own, prompt ? undefined : entries.at(-1))];
    }),
    gathered.filter((turn) => !isShown(turn)).map((turn) => promptItem(turn, id, false)),
    waiting.map(waitingItem),
    routines.map(routineItem),
    cards.map((item) => ({
      key: `card/${item.id}`,
      version: item.text,
      draw: () => (item.kind === "mention" ? mentionNotice(item) : inboxCard(item)),
    })),
    open
      .filter((turn) => !active.includes(turn) && !isShown(turn))
      .map((turn) => promptItem(turn, id, true, isRunning)),
    outgoing.map((message) => unsentItem(message, edit)),
  ];
}
