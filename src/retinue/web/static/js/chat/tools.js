// Shows what a bot did: its tools folded into one line, and its messages to teammates as cards.

import { avatar } from "../app/avatars.js";
import { titleOf } from "../app/contacts.js";
import { chatLink } from "../app/navigation.js";
import { isOpen } from "../app/state.js";
import { api } from "../lib/api.js";
import { flatten, h } from "../lib/dom.js";
import { countOf, humanize } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { pill, textButton, withInlineCode } from "../lib/widgets.js";
import { attachmentChip, traceAnchor } from "./messages.js";

/** @import { Entry, LiveTool, Turn } from "../types.js" */

const DELIVERY_LABELS = {
  queued: "Queued",
  held: "Held",
  running: "Delivered, working",
  waiting: "Waiting for you",
  done: "Delivered",
  failed: "Failed",
  interrupted: "Interrupted",
  stopped: "Stopped",
};

/**
 * Parses a tool's arguments or result. They are JSON, unless they were too long to keep whole.
 * @param {string} [text]
 * @returns {Record<string, unknown> | null}
 */
function parseObject(text = "") {
  try {
    const value = JSON.parse(text);
    return value?.constructor === Object ? value : null;
  } catch {
    return null;
  }
}

/**
 * Lays out a tool's arguments or result with one field on each line.
 * @param {string} [text]
 */
function readable(text) {
  const pairs = Object.entries(parseObject(text) ?? {}).filter(([, value]) => value !== null && value !== "");
  const shown = pairs.map(
    ([name, value]) => `${name}: ${typeof value === "string" ? value : JSON.stringify(value)}`,
  );
  return shown.join("\n") || text;
}

/** @typedef {"failed" | "denied" | "approved"} Outcome */
/** @type {Record<Outcome, string>} */
const OUTCOME_STATES = { failed: "failed", denied: "stopped", approved: "done" };

/**
 * Reads from a tool's result what the person said to it, and whether it failed.
 * @param {Entry} entry
 * @returns {Outcome[]}
 */
function outcomes({ text }) {
  const result = parseObject(text);
  if (/^BLOCKED:.{0,40}(User denied|denied by user)/.test(String(result?.error))) return ["denied"];
  const isApproved = /approved by the user/.test(String(result?.approval));
  return flatten([isApproved && "approved", Boolean(result?.error || result?.exit_code) && "failed"]);
}

/** @param {Entry} entry */
const toolName = ({ data }) => humanize(data.name ?? "tool");

/**
 * Shows one call of a tool, which unfolds to its arguments and its result.
 * @param {Entry} entry
 */
function toolRow(entry) {
  const { text, data } = entry;
  const first = Object.values(parseObject(data.arguments) ?? {}).find((value) => typeof value === "string");
  return h(
    "details.tool",
    h(
      "summary",
      h("b", toolName(entry)),
      h("code", first?.slice(0, 200)),
      outcomes(entry).map((outcome) => pill(OUTCOME_STATES[outcome], humanize(outcome))),
    ),
    h("pre", { tabindex: 0 }, readable(data.arguments)),
    h("pre", { tabindex: 0 }, readable(text) || "No result was recorded."),
  );
}

/**
 * Folds consecutive calls of tools into one line. Their rows are made when it is first unfolded.
 * @param {Entry[]} entries
 */
export function toolGroup(entries) {
  const names = [...new Set(entries.map(toolName))].join(", ");
  const tallies = [...Map.groupBy(entries.flatMap(outcomes), (outcome) => outcome)];
  const group = h(
    "details.tool-group",
    h(
      "summary",
      icon("tool"),
      h("b", `Used ${countOf(entries.length, "tool")}`),
      h("span", names),
      tallies.map(([outcome, { length }]) => pill(OUTCOME_STATES[outcome], `${length} ${outcome}`)),
      icon("down"),
    ),
  );
  group.addEventListener("toggle", () => group.append(...entries.map(toolRow)), { once: true });
  return group;
}

/**
 * Shows the tools of a running turn: the newest, with the earlier ones folded behind it.
 * @param {LiveTool[]} parts
 */
export function liveTools(parts) {
  const { name, preview, done } = parts[parts.length - 1];
  /** @param {LiveTool} part */
  const row = (part) => h("div.tool", h("div", h("b", humanize(part.name)), h("code", part.preview)));
  return h(
    "details.tool-group",
    h(
      "summary",
      done ? icon("tool") : h("span.spinner"),
      h("b", humanize(name)),
      h("code", preview),
      parts.length > 1 && h("span", countOf(parts.length, "tool")),
      icon("down"),
    ),
    parts.map(row),
  );
}

/**
 * Lists the questions that a call of a tool put to the person, with the answers. Other calls have none.
 * @param {Entry} entry
 * @returns {{ question: string, user_response?: string | string[] | null }[]}
 */
export function answeredQuestions({ data, text }) {
  const result = data.name === "clarify" ? parseObject(text) : null;
  return (Array.isArray(result?.responses) ? result.responses : [result]).filter((one) => one?.question);
}

/**
 * Shows a bot's questions and what the person answered.
 * @param {Entry} entry
 */
export const questionCard = (entry) =>
  h(
    "div.sent",
    { "data-entry": entry.id },
    answeredQuestions(entry).map(({ question, user_response: answer }) => [
      h("div.plain", { dir: "auto" }, question),
      h(
        "div.plain",
        { dir: "auto" },
        answer ? [h("b", "You: "), String(answer)] : h("small", "Not answered"),
      ),
    ]),
  );

/**
 * Whether a call of a tool sent a message to another bot.
 * @param {Entry} entry
 */
export const isMessageToTeammate = ({ data }) => data.name === "message_agent";

/**
 * Finds the turn that a message to a teammate caused, if the message was accepted.
 * @param {Entry} entry
 * @param {Map<string, Turn>} turns
 */
export const deliveryTurn = (entry, turns) => turns.get(String(parseObject(entry.text)?.id));

/**
 * Shows how far a message has got. While its work goes on, that work alone can be stopped.
 * @param {Turn} turn
 */
function deliveryStatus({ id, kind, state, reply, data }) {
  if (kind !== "dm") return pill("done", "Sent as the answer");
  const stop = () => textButton("Stop this", () => api("POST /turns/{id}/stop-task", { id }), "quiet");
  if (state === "done" && data.waiting_for?.length)
    return [pill("running", `Waiting for ${data.waiting_for.map(titleOf).join(", ")}`), stop()];
  const answered = state === "done" && (reply || data.answered);
  return [pill(state, answered ? "Answered" : DELIVERY_LABELS[state]), isOpen(state) && stop()];
}

/**
 * Shows a message to a teammate, and how far it has got.
 * @param {Entry} entry
 * @param {Turn} [turn]
 */
export function teammateMessageCard(entry, turn) {
  const [asked, result] = [parseObject(entry.data.arguments), parseObject(entry.text)];
  const to = String(result?.to ?? asked?.target ?? "a teammate");
  const error = result?.error ? String(result.error) : "";
  const status = turn ? deliveryStatus(turn) : error && pill("failed", "Not sent");
  const problem = turn?.detail || error;
  return h(
    "div.sent",
    h(
      "div.byline",
      "To",
      avatar(to, "tiny"),
      turn ? h("a", { href: chatLink(turn.chat) }, titleOf(to)) : h("b", titleOf(to)),
      status,
      turn && traceAnchor(turn.id),
    ),
    h("div.plain", { dir: "auto" }, turn?.text || String(asked?.message ?? entry.data.arguments)),
    turn?.data.attachments?.length && h("div.files", turn.data.attachments.map(attachmentChip)),
    problem && h("small", withInlineCode(problem)),
  );
}
