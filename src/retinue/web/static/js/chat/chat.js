// The screen of one chat or room.

import { findContact, isRoom, ownerOf } from "../app/contacts.js";
import { chatLink, redirect } from "../app/navigation.js";
import { on, state } from "../app/state.js";
import { api } from "../lib/api.js";
import { fill, h, isNarrow } from "../lib/dom.js";
import { syncList } from "../lib/lists.js";
import { writeStored } from "../lib/storage.js";
import { emptyState, iconButton, pageLayout, screenHeader, toast } from "../lib/widgets.js";
import { contactMenu } from "../roster/actions.js";
import { Commands } from "./commands.js";
import { Composer } from "./composer.js";
import { lastMessage } from "./corrections.js";
import { Dock } from "./dock.js";
import { elsewhereItem, memberItems, noteItem, titleItem } from "./header.js";
import { openTurns } from "./pending.js";
import { Thread } from "./thread.js";

/** @import { ScreenContext } from "../app/navigation.js" */
/** @import { MenuChoice } from "../lib/popups.js" */

/**
 * Says that the chat does not exist.
 * @param {HTMLElement} main
 */
function showMissing(main) {
  const text = "It may have been deleted. Choose another from the roster.";
  fill(pageLayout(main, "Chat"), emptyState("bot", "There is no such chat", text));
}

/**
 * Shows the chat whose id is in the address.
 * @param {HTMLElement} main
 * @param {ScreenContext} context
 */
export async function show(main, { id, query, signal }) {
  const owner = ownerOf(id);
  const contact = findContact(owner);
  if (!contact) return showMissing(main);
  writeStored("last-chat", owner);
  const [title, strip] = [h("div.title"), h("div.strip")];
  const dock = isRoom(id) ? null : new Dock(owner, id, signal);
  const commands = new Commands(id, dock);
  /** @type {Composer} */
  const composer = new Composer(id, signal, commands, { onSend: () => thread.toEnd(), onEditLast: editLast });
  const thread = new Thread(id, signal, {
    edit: (message) => composer.addToDraft(message),
    editSent: (message) => composer.edit(message),
    onChange: draw,
  });
  if (dock)
    commands.actions.set("/edit", () => editLast() || toast("There is no message here that can be edited."));
  // The unread messages that the server was last told are read.
  let reported = "";

  /** Begins to edit the last message, and returns whether there is one. */
  function editLast() {
    const last = lastMessage(thread.conversation);
    if (last) composer.edit(last);
    return Boolean(last);
  }

  function draw() {
    const [current, room] = [findContact(owner), state.rooms.get(id)];
    if (!current || signal.aborted) return;
    syncList(title, [titleItem(id, current)]);
    syncList(strip, [
      room
        ? memberItems(room, (text) => composer.addToDraft({ text, attachments: [] }))
        : noteItem(id, current),
      elsewhereItem(thread.conversation),
    ]);
    composer.stop.hidden = !openTurns(thread.conversation).length && !thread.conversation.awaitsTeammate;
    if (id === owner && current.unread && thread.atEnd && !document.hidden)
      markRead(`${current.unread}/${current.last?.at}`);
  }

  /** @param {string} unread It tells one set of unread messages from another, so each is reported once. */
  function markRead(unread) {
    if (unread === reported) return;
    reported = unread;
    api("POST /chats/{id}/read", { id }).catch(() => {
      reported = "";
    });
  }

  /** @returns {MenuChoice[]} */
  const panels = () =>
    dock && isNarrow()
      ? dock.panels.map(({ name, symbol, title }) => [symbol, title, () => dock.choose(name)])
      : [];
  const options = iconButton("more", "Chat options", (event) => contactMenu(event, owner, panels()));
  const pane = h(
    "div.pane.chat",
    screenHeader("#/", title, dock?.buttons, options),
    strip,
    thread.element,
    composer.element,
  );
  const opening = thread.open(query.get("at"), id === owner ? contact.unread : 0, query.get("q"));
  dock?.restore(opening);
  fill(main, pane, dock?.element);
  syncList(title, [titleItem(id, contact)]);
  composer.attachments.takeFrom(pane);
  composer.mounted();
  const botId = state.bots.get(owner)?.id;
  function followContact() {
    const bot = [...state.bots.values()].find((one) => one.id === botId);
    if (bot && bot.name !== owner) redirect(chatLink(bot.name + id.slice(owner.length)));
    else if (!bot && !state.rooms.has(owner)) showMissing(main);
  }
  on(["bot.removed", "room.removed"], followContact, signal);
  await opening;
}
