// The screen of one chat or room.

import { findContact, isRoom, ownerOf } from "../app/contacts.js";
import { chatLink, navigate, redirect, settingsLink } from "../app/navigation.js";
import { on, state } from "../app/state.js";
import { api } from "../lib/api.js";
import { fill, h, isNarrow } from "../lib/dom.js";
import { syncList } from "../lib/lists.js";
import { writeStored } from "../lib/storage.js";
import { emptyState, iconButton, pageLayout, screenHeader } from "../lib/widgets.js";
import { contactMenu, openSession } from "../roster/actions.js";
import { Composer } from "./composer.js";
import { Dock } from "./dock.js";
import { elsewhereItem, memberItems, noteItem, titleItem } from "./header.js";
import { openTurns } from "./pending.js";
import { Thread } from "./thread.js";

/** @import { ScreenContext } from "../app/navigation.js" */
/** @import { Commands } from "./composer.js" */
/** @import { MenuChoice } from "../lib/popups.js" */

/**
 * Lists the slash commands of a chat.
 * @param {string} id
 * @param {Dock | null} dock A room has none.
 * @returns {Commands}
 */
function commandsFor(id, dock) {
  const owner = ownerOf(id);
  const common = {
    "/stop": {
      note: "Stop everything that this chat has started",
      run: () => api("POST /chats/{id}/stop", { id }),
    },
    "/settings": { note: "Open the settings", run: () => navigate(settingsLink(owner)) },
  };
  if (!dock) return common;
  const compact = { note: "Free the bot's context. It keeps a summary, and you keep the whole chat" };
  const fresh =
    id === owner
      ? { note: "The same as /compact: a Bot Chat lasts for ever" }
      : { note: "Start a new session", run: () => openSession(owner) };
  const panels = dock.panels.map(({ name }) => [
    `/${name}`,
    { note: `Show the bot's ${name}`, run: () => dock.choose(name) },
  ]);
  return { "/compact": compact, "/new": fresh, "/reset": fresh, ...common, ...Object.fromEntries(panels) };
}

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
  /** @type {Composer} */
  const composer = new Composer(id, signal, commandsFor(id, dock), () => thread.toEnd());
  const thread = new Thread(id, signal, { edit: (message) => composer.addToDraft(message), onChange: draw });
  // The unread messages that the server was last told are read.
  let reported = "";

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
