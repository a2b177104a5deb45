// Edit and Regenerate, which apply to the person's last message and to the reply that it got.

import { isRoom, machineOf } from "../app/contacts.js";
import { api } from "../lib/api.js";
import { iconButton } from "../lib/widgets.js";

/** @import { Conversation } from "./conversation.js" */
/** @import { Entry } from "../types.js" */

/**
 * Finds the person's last message, if nothing but its own work has followed it.
 * @param {Conversation} conversation
 */
export function lastMessage({ id, entries, turns, newer }) {
  if (newer || isRoom(id) || machineOf(id)) return undefined;
  /** @param {Entry} entry */
  const turnOf = (entry) => turns.get(entry.turn ?? "");
  const own = entries.filter((entry) => entry.role !== "notice" && !turnOf(entry)?.data.joined);
  const index = own.findLastIndex(({ author }) => author === "user");
  const turn = own[index] && turnOf(own[index]);
  const isLast =
    turn?.kind === "message" && own.slice(index).every((entry) => turnOf(entry)?.request === turn.request);
  return isLast ? own[index] : undefined;
}

/**
 * Gives the function that makes a correction's button, by the id of the entry that has it.
 * @param {Conversation} conversation
 * @param {(message: Entry) => void} edit
 */
export function correctionButtons(conversation, edit) {
  /** @type {Map<number, () => HTMLElement>} */
  const buttons = new Map();
  const message = lastMessage(conversation);
  if (!message?.turn) return buttons;
  buttons.set(message.id, () => iconButton("edit", "Edit message", () => edit(message)));
  const reply = conversation.entries.findLast(({ role, id }) => role === "assistant" && id > message.id);
  const body = { text: "/retry", replaces: message.turn };
  // A turn that did not finish has Retry instead.
  if (reply && conversation.turns.get(reply.turn ?? "")?.state === "done")
    buttons.set(reply.id, () =>
      iconButton("redo", "Regenerate reply", () =>
        api("POST /chats/{id}/messages", { id: conversation.id, body }),
      ),
    );
  return buttons;
}
