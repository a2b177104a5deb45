// Turns a chat's entries into the items of its thread.

import { avatarVersion } from "../app/avatars.js";
import { authorName, machineOf } from "../app/contacts.js";
import { state } from "../app/state.js";
import { api } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { dayName, startOfDay } from "../lib/format.js";
import { textButton, withInlineCode } from "../lib/widgets.js";
import { correctionButtons } from "./corrections.js";
import { actOnItem } from "./inbox-card.js";
import { messageElement, messageRow } from "./messages.js";
import {
  answeredQuestions,
  deliveryTurn,
  isMessageToTeammate,
  questionCard,
  teammateMessageCard,
  toolGroup,
} from "./tools.js";

/** @import { Conversation, LoadedEntry } from "./conversation.js" */
/** @import { ListItem } from "../lib/lists.js" */
/** @import { Entry, Turn } from "../types.js" */

const RETRYABLE = ["failed", "interrupted", "stopped"];
const GROUP_SECONDS = 300;

/**
 * Shows a line across the thread, such as the start of a day.
 * @param {string} key
 * @param {string} text
 * @param {string} [className]
 */
const divider = (key, text, className) => ({
  key,
  version: text,
  draw: () => h("div.divider", { class: className }, text),
});

/**
 * Whether an entry is a call of a tool that is folded with its neighbours.
 * @param {Entry} [entry]
 */
const isFolded = (entry) =>
  entry?.role === "tool" && !isMessageToTeammate(entry) && !answeredQuestions(entry).length;

/**
 * Gives a value that changes whenever an author's name or avatar would.
 * @param {string} author
 */
const authorVersion = (author) => [authorName(author), avatarVersion(author.slice(1))];

/**
 * Gives the link to the screen that puts a failure right. A remote bot's model is set on its own machine.
 * @param {string} bot
 * @param {string} reason
 */
function remedyFor(bot, reason) {
  const machine = state.machines.get(machineOf(bot) ?? "");
  if (!["auth", "model"].includes(reason)) return null;
  if (!machine) return { href: "#/connect", text: "Connect a model" };
  return machine.state === "refused" ? { href: "#/machines", text: `Connect ${machine.name} again` } : null;
}

/**
 * Shows a notice of Retinue's, with Retry if its turn can be tried again.
 * @param {LoadedEntry} entry
 * @param {Turn} [turn]
 */
function noticeItem(entry, turn) {
  const retryable =
    turn && RETRYABLE.includes(turn.state) && !turn.data.retry && !["background", "undo"].includes(turn.kind);
  const item = [...state.inbox.values()].find((one) => one.kind === "failed" && one.turn === entry.turn);
  const remedy = retryable ? remedyFor(turn.bot, entry.data.reason ?? "") : null;
  const draw = () =>
    h(
      "div.notice",
      { class: ["failed", "interrupted"].includes(entry.data.state ?? "") && "bad", "data-entry": entry.id },
      h("span", withInlineCode(entry.text)),
      (retryable || item) &&
        h(
          "div.buttons",
          retryable && textButton("Retry", () => api("POST /turns/{id}/retry", { id: turn.id })),
          remedy && h("a.button.plain", { href: remedy.href }, remedy.text),
          item && textButton("Dismiss", () => actOnItem(item, "dismiss"), "quiet"),
        ),
    );
  return {
    key: entry.id,
    version: [entry.revision, Boolean(retryable), item?.id, remedy?.href],
    draw,
  };
}

/**
 * Shows one entry, or one run of folded tools.
 * @param {LoadedEntry} entry
 * @param {LoadedEntry[]} folded The run of tools that begins with the entry, if it is one.
 * @param {boolean} follows Whether the row above has the same author.
 * @param {Conversation} conversation
 * @param {() => HTMLElement} [correction] It makes the entry's Edit or Regenerate button.
 */
function entryItem(entry, folded, follows, { turns, id }, correction) {
  const place = { follows, at: entry.at };
  /** @type {(draw: ListItem["draw"], ...version: unknown[]) => ListItem} */
  const item = (draw, ...version) => ({
    key: entry.id,
    version: [entry.revision, follows, authorVersion(entry.author), version],
    draw,
  });
  if (entry.role === "notice") return noticeItem(entry, turns.get(entry.turn ?? ""));
  if (folded.length)
    return item(
      () => messageRow(entry.author, place, toolGroup(folded)),
      folded.map(({ revision }) => revision),
    );
  if (entry.role !== "tool")
    return item(
      () => messageElement(entry, { follows, recipient: id, action: correction?.() }),
      Boolean(entry.html),
      Boolean(correction),
    );
  if (!isMessageToTeammate(entry)) return item(() => messageRow(entry.author, place, questionCard(entry)));
  const turn = deliveryTurn(entry, turns);
  return item(
    () => messageRow(entry.author, place, teammateMessageCard(entry, turn)),
    turn?.state,
    turn?.detail,
    turn?.data.waiting_for?.join(),
  );
}

/**
 * Whether an entry continues the one before it, under the same avatar.
 * @param {Entry | undefined} previous
 * @param {Pick<Entry, "role" | "author" | "at">} entry
 */
export function continuesGroup(previous, entry) {
  const apart = !previous || previous.role === "notice" || (entry.role === "user" && entry.author !== "user");
  return !apart && previous.author === entry.author && entry.at - previous.at < GROUP_SECONDS;
}

/**
 * Lists the items for a conversation's entries, with the dividers between them.
 * @param {Conversation} conversation
 * @param {(message: Entry) => void} edit It takes the person's last message for editing.
 * @param {number} [firstUnread] The id of the entry above which "New" stands.
 */
export function historyItems(conversation, edit, firstUnread) {
  const { entries } = conversation;
  const corrections = correctionButtons(conversation, edit);
  /** @type {ListItem[]} */
  const items = [];
  for (let index = 0; index < entries.length; index++) {
    const [previous, entry] = [entries[index - 1], entries[index]];
    const before = items.length;
    const newDay = previous ? startOfDay(previous.at) !== startOfDay(entry.at) : !conversation.older;
    if (newDay) items.push(divider(`day/${entry.id}`, dayName(entry.at)));
    if (entry.id === firstUnread) items.push(divider("unread", "New", "unread"));
    const folded = isFolded(entry) ? [entry] : [];
    while (folded.length && isFolded(entries[index + 1])) folded.push(entries[++index]);
    items.push(
      entryItem(
        entry,
        folded,
        items.length === before && continuesGroup(previous, entry),
        conversation,
        corrections.get(entry.id),
      ),
    );
  }
  return items;
}
