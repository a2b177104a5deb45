// What can be done to a bot or a room from its menu.

import { findContact, isManaged, isRoom, MAIN_BOT, seatsLost, titleOf } from "../app/contacts.js";
import { chatLink, currentRoute, navigate, redirect, settingsLink } from "../app/navigation.js";
import { state, until } from "../app/state.js";
import { discard, unsent } from "../chat/outbox.js";
import { api } from "../lib/api.js";
import { confirmAction, menu } from "../lib/popups.js";
import { toast } from "../lib/widgets.js";

/** @import { Contact } from "../app/contacts.js" */
/** @import { MenuChoice } from "../lib/popups.js" */
/** @import { AppearanceChanges } from "../types.js" */

/**
 * Pins, hides or moves a bot or a room.
 * @param {string} id
 * @param {AppearanceChanges} changes
 */
const updateAppearance = (id, changes) => api("PATCH /web/look", { id, body: changes });

/**
 * Opens one of a bot's other sessions as a chat.
 * @param {string} bot
 * @param {string} [session] Without it, a new session is started.
 */
export async function openSession(bot, session) {
  const { chat } = await api("POST /bots/{name}/sessions", { name: bot, body: { session } });
  navigate(chatLink(chat));
}

/**
 * Hides a bot or a room, and offers to undo that.
 * @param {Contact} contact
 */
async function hide({ id, title }) {
  await updateAppearance(id, { hidden: true });
  toast(`${title} is under Hidden, and keeps working.`, {
    label: "Undo",
    run: () => updateAppearance(id, { hidden: false }),
  });
}

/**
 * Copies a bot, and opens the copy's chat.
 * @param {Contact} bot
 */
async function duplicate({ id, title }) {
  toast(`Duplicating ${title}…`);
  const { bot } = await api("POST /bots/{name}/duplicate", { name: id });
  await until(() => state.bots.has(bot.name));
  toast(`${bot.title} is ready.`);
  navigate(chatLink(bot.name));
}

/**
 * Whether a bot or a room can be deleted from here.
 * @param {string} id
 */
export const isDeletable = (id) => isManaged(id) && id.split("@")[0] !== MAIN_BOT;

/**
 * Asks, and then deletes a bot or disbands a room.
 * @param {string} id
 */
export function confirmDelete(id) {
  const [verb, lost] = isRoom(id)
    ? ["Disband", "The room's messages are deleted. Its bots stay."]
    : [
        "Delete",
        `Its Hermes profile is deleted, with its chats, memory, routines and files.${seatsLost((bot) => bot === id)}`,
      ];
  confirmAction(`${verb} ${titleOf(id)}?`, `${lost} This cannot be undone.`, verb, async () => {
    await (isRoom(id) ? api("DELETE /rooms/{id}", { id }) : api("DELETE /bots/{name}", { name: id }));
    unsent(id).forEach(discard);
    if (currentRoute().id === id) redirect("#/");
  });
}

/**
 * Shows the menu of a bot or a room.
 * @param {MouseEvent} event
 * @param {string} id
 * @param {MenuChoice[]} [more] Choices that go first.
 */
export function contactMenu(event, id, more = []) {
  const contact = findContact(id);
  if (!contact) return;
  const { unread, pinned, hidden } = contact;
  const room = isRoom(id);
  menu(event, [
    ...more,
    ["settings", room ? "Room settings" : "Bot settings", () => navigate(settingsLink(id))],
    unread > 0 && ["check", "Mark as read", () => api("POST /chats/{id}/read", { id })],
    ["pin", pinned ? "Unpin" : "Pin", () => updateAppearance(id, { pinned: !pinned })],
    ["folder", "Move to section…", async () => (await import("../forms/section.js")).chooseSection(contact)],
    [
      "hide",
      hidden ? "Show in roster" : "Hide",
      () => (hidden ? updateAppearance(id, { hidden: false }) : hide(contact)),
    ],
    !room && isManaged(id) && ["copy", "Duplicate", () => duplicate(contact)],
    isDeletable(id) && ["trash", room ? "Disband…" : "Delete…", () => confirmDelete(id)],
  ]);
}
