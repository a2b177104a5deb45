// Shows what stands above a chat: who it is with, a room's members, and what to know before writing.

import { avatar, avatarVersion } from "../app/avatars.js";
import { isRoom, offlineStatus, ownerOf, titleOf } from "../app/contacts.js";
import { chatLink, navigate, settingsLink, traceLink } from "../app/navigation.js";
import { state } from "../app/state.js";
import { api } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { countOf, humanize } from "../lib/format.js";
import { menu } from "../lib/popups.js";
import { pill, textButton, withInlineCode } from "../lib/widgets.js";
import { send } from "./outbox.js";

/** @import { Contact } from "../app/contacts.js" */
/** @import { Conversation } from "./conversation.js" */
/** @import { InboxItem, Member, MemberState, Room } from "../types.js" */

/** @type {Partial<Record<Contact["activity"], string>>} */
const ACTIVITY_LABELS = { running: "Working…", waiting: "Waiting for you", queued: "Queued", held: "Held" };

/**
 * Shows who a chat is with, and what they are doing.
 * @param {string} id The chat's id.
 * @param {Contact} contact
 */
export function titleItem(id, contact) {
  const idle = [contact.handle && `@${contact.handle}`, contact.description || contact.model]
    .filter(Boolean)
    .join(" · ");
  const about =
    id === contact.id ? (!isRoom(id) && ACTIVITY_LABELS[contact.activity]) || idle : "Another session";
  const draw = () =>
    h(
      "a.who",
      { href: settingsLink(contact.id) },
      avatar(contact.id, "small"),
      h("span", h("h1", { dir: "auto", tabindex: -1 }, titleOf(contact.id)), h("small", about)),
    );
  return { key: "who", version: [titleOf(contact.id), about, avatarVersion(contact.id)], draw };
}

/**
 * Shows one line above the chat, with a link after it.
 * @param {string} text
 * @param {string} [href]
 * @param {string} [linked] The link's text.
 */
const note = (text, href, linked) => ({
  key: `note/${text}`,
  draw: () => h("p.strip-note", withInlineCode(text), " ", href && h("a", { href }, linked)),
});

/**
 * Points to the inbox items that make the roster say "Needs you", but are not at the end of this chat.
 * @param {Conversation} conversation
 */
export function elsewhereItem({ id, entries }) {
  /** @param {InboxItem} item */
  const isAtEnd = ({ chat, kind, turn }) =>
    chat === id && (kind !== "failed" || turn === entries.at(-1)?.turn);
  const others = [...state.inbox.values()].filter(
    (item) => ownerOf(item.chat) === ownerOf(id) && !isAtEnd(item),
  );
  return (
    others.length &&
    note(
      `${countOf(others.length, "item")} for you, further up or in another session.`,
      "#/inbox",
      "Open the inbox",
    )
  );
}

/**
 * Shows the most pressing thing to know before writing to a bot, if there is one.
 * @param {string} id The chat's id.
 * @param {Contact} bot
 */
export function noteItem(id, bot) {
  const machine = state.machines.get(bot.machine ?? "");
  if (machine?.state === "refused")
    return note(`${machine.problem} Until then, what you send fails.`, "#/machines", "Machines");
  if (bot.online === false)
    return note(
      `${bot.machine}: ${offlineStatus(bot)}. What you send waits until it is back.`,
      "#/machines",
      "Machines",
    );
  if (bot.problem) return note(bot.problem);
  if (machine)
    return (
      machine.missing.length &&
      note(`${bot.machine} offers only part of Retinue.`, "#/machines", "See what is missing")
    );
  if (id !== bot.id)
    return note("This session is separate from the Bot Chat.", chatLink(bot.id), "Back to the Bot Chat");
  return bot.model === "" && note("This bot has no model yet.", "#/connect", "Connect one");
}

/** @type {Partial<Record<MemberState, string>>} */
const MEMBER_LABELS = { running: "Working", waiting: "Needs you" };

/**
 * Shows a room's member with why it speaks or is silent.
 * @param {Room} room
 * @param {Member} member
 * @param {(text: string) => void} mention
 */
function memberItem(room, { name, state, detail, turn }, mention) {
  /** @param {MouseEvent} event */
  const choices = (event) =>
    menu(event, [
      ["edit", state === "held" ? "Address, to release" : "Mention", () => mention(`@${name} `)],
      state !== "held" && ["stop", "Hold", () => send(room.id, `stop @${name}`)],
      turn && ["trace", "Trace", () => navigate(traceLink(turn))],
      ["bot", "Open its Bot Chat", () => navigate(chatLink(name))],
    ]);
  // Before the first message nobody has been left out.
  const status =
    (room.request || state !== "not_addressed") && pill(state, MEMBER_LABELS[state] ?? humanize(state));
  const draw = () =>
    h(
      "button.member",
      { title: detail, onclick: choices },
      avatar(name, "tiny"),
      h("b", titleOf(name)),
      status,
    );
  return {
    key: `member/${name}`,
    version: [titleOf(name), avatarVersion(name), state, detail, turn, !status],
    draw,
  };
}

/**
 * Shows a room's members, and Continue if the room has reached its cap.
 * @param {Room} room
 * @param {(text: string) => void} mention It adds a text to the message being written.
 */
export function memberItems(room, mention) {
  const draw = () => textButton("Continue", () => api("POST /rooms/{id}/continue", { id: room.id }), "quiet");
  return [
    room.members.map((member) => memberItem(room, member, mention)),
    room.members.some(({ state }) => state === "capped") && { key: "continue", draw },
  ];
}
