// What a bot did: its tools folded into one line, and its messages to teammates as cards.

import { avatar } from "../app/faces.js";
import { chatLink, titleOf } from "../app/parties.js";
import { h } from "../lib/dom.js";
import { count, label } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { pill, prose } from "../lib/widgets.js";
import { traceAnchor } from "./messages.js";

const DELIVERY = {
  queued: "Queued",
  held: "Held",
  running: "Delivered, working",
  waiting: "Waiting for you",
  done: "Delivered",
  failed: "Failed",
  interrupted: "Interrupted",
  stopped: "Stopped",
};

/** Arguments and results are JSON, unless they were too long to keep whole. */
function parsed(text) {
  try {
    const value = JSON.parse(text);
    return value?.constructor === Object ? value : null;
  } catch {
    return null;
  }
}

function readable(text) {
  const pairs = Object.entries(parsed(text) ?? {}).filter(([, value]) => value !== null && value !== "");
  const shown = pairs.map(
    ([name, value]) => `${name}: ${typeof value === "string" ? value : JSON.stringify(value)}`,
  );
  return shown.join("\n") || text;
}

const hasFailed = ({ text }) => Boolean(parsed(text)?.error || parsed(text)?.exit_code);

function toolRow({ text, data }) {
  const first = Object.values(parsed(data.arguments) ?? {}).find((value) => typeof value === "string");
  return h(
    "details.tool",
    h(
      "summary",
      h("b", label(data.name)),
      h("code", first?.slice(0, 200)),
      hasFailed({ text }) && pill("failed", "Failed"),
    ),
    h("pre", { tabindex: 0 }, readable(data.arguments)),
    h("pre", { tabindex: 0 }, readable(text) || "No result was recorded."),
  );
}

export function toolGroup(entries) {
  const names = [...new Set(entries.map(({ data }) => label(data.name)))].join(", ");
  const failed = entries.filter(hasFailed).length;
  const group = h(
    "details.tool-group",
    h(
      "summary",
      icon("tool"),
      h("b", `Used ${count(entries.length, "tool")}`),
      h("span", names),
      failed && pill("failed", `${failed} failed`),
      icon("down"),
    ),
  );
  group.addEventListener("toggle", () => group.append(...entries.map(toolRow)), { once: true });
  return group;
}

/** The tools of a running turn: the newest, with the earlier ones folded behind it. */
export function liveTools(parts) {
  const { name, preview, done } = parts.at(-1);
  const row = (part) => h("div.tool", h("div", h("b", label(part.name)), h("code", part.preview)));
  return h(
    "details.tool-group",
    h(
      "summary",
      done ? icon("tool") : h("span.spinner"),
      h("b", label(name)),
      h("code", preview),
      parts.length > 1 && h("span", count(parts.length, "tool")),
      icon("down"),
    ),
    parts.map(row),
  );
}

export const isMessageToTeammate = ({ data }) => data.name === "message_agent";

/** The turn that carries the message, if it was accepted. */
export const carrier = (entry, turns) => turns.get(parsed(entry.text)?.id);

export function sentCard(entry, turn) {
  const [asked, result] = [parsed(entry.data.arguments), parsed(entry.text)];
  const to = String(result?.to ?? asked?.target ?? "a teammate");
  const answered = turn?.state === "done" && (turn.reply || turn.data.answered);
  const standing = turn
    ? pill(turn.state, answered ? "Answered" : DELIVERY[turn.state])
    : result?.error && pill("failed", "Not sent");
  const problem = turn?.detail || result?.error;
  return h(
    "div.sent",
    h(
      "div.byline",
      "To",
      avatar(to, "tiny"),
      turn ? h("a", { href: chatLink(turn.chat) }, titleOf(to)) : h("b", titleOf(to)),
      standing,
      turn && traceAnchor(turn.id),
    ),
    h("div.plain", { dir: "auto" }, turn?.text || String(asked?.message ?? entry.data.arguments)),
    problem && h("small", prose(String(problem))),
  );
}
