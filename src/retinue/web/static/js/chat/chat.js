// The screen of one chat or room.

import { chatLink, isRoom, ownerOf, party, settingsLink } from "../app/parties.js";
import { go } from "../app/router.js";
import { on, state } from "../app/state.js";
import { post, url } from "../lib/api.js";
import { fill, h, isNarrow } from "../lib/dom.js";
import { keep } from "../lib/kept.js";
import { sync } from "../lib/lists.js";
import { empty, header, iconButton, page } from "../lib/widgets.js";
import { partyMenu } from "../roster/actions.js";
import { Composer } from "./composer.js";
import { Dock } from "./dock.js";
import { elsewhereItem, noteItem, titleItem } from "./heading.js";
import { memberItems } from "./members.js";
import { openTurns } from "./present.js";
import { Thread } from "./thread.js";

export async function openSession(bot, session) {
  go(chatLink((await post(url`/bots/${bot}/sessions`, { session })).chat));
}

function commandsFor(id, dock) {
  const owner = ownerOf(id);
  const common = {
    "/stop": { note: "Stop everything that this chat has started", run: () => post(url`/chats/${id}/stop`) },
    "/settings": { note: "Open the settings", run: () => go(settingsLink(owner)) },
  };
  if (isRoom(id)) return common;
  const compact = { note: "Free the bot's context. It keeps a summary, and you keep the whole chat" };
  const fresh =
    id === owner
      ? { note: "The same as /compact: a Bot Chat lasts for ever" }
      : { note: "Start a new session", run: () => openSession(owner) };
  const panels = dock.panels.map(([name]) => [
    `/${name}`,
    { note: `Show the bot's ${name}`, run: () => dock.choose(name) },
  ]);
  return { "/compact": compact, "/new": fresh, "/reset": fresh, ...common, ...Object.fromEntries(panels) };
}

function showMissing(main) {
  const text = "It may have been deleted. Choose another from the roster.";
  fill(page(main, "Chat"), empty("bot", "There is no such chat", text));
}

export async function show(main, { id, query, signal }) {
  const owner = ownerOf(id);
  if (!party(owner)) return showMissing(main);
  keep("last-chat", owner);
  const [title, strip] = [h("div.title"), h("div.strip")];
  const dock = isRoom(id) ? null : new Dock(owner, id, signal);
  const composer = new Composer(id, signal, commandsFor(id, dock), () => thread.toEnd());
  const thread = new Thread(id, signal, { edit: (message) => composer.takeBack(message), onChange: draw });
  let read; // The news that the server has last been told is read.

  function draw() {
    const it = party(owner);
    if (!it || signal.aborted) return;
    const mention = (text) => composer.takeBack({ text, attachments: [] });
    sync(title, [titleItem(id)]);
    sync(strip, [
      isRoom(id) ? memberItems(state.rooms.get(id), mention) : noteItem(id),
      elsewhereItem(thread.conversation),
    ]);
    composer.stop.hidden = !openTurns(thread.conversation).length && !thread.conversation.awaitsTeammate;
    if (id === owner && it.unread && thread.atEnd && !document.hidden)
      markRead(`${it.unread}/${it.last?.at}`);
  }

  function markRead(news) {
    if (news === read) return;
    read = news;
    post(url`/chats/${id}/read`).catch(() => (read = null));
  }

  const panels = () =>
    dock && isNarrow()
      ? dock.panels.map(([name, panel]) => [panel.symbol, panel.title, () => dock.choose(name)])
      : [];
  const options = iconButton("more", "Chat options", (event) => partyMenu(event, owner, panels()));
  const pane = h(
    "div.pane.chat",
    header("#/", title, dock?.buttons, options),
    strip,
    thread.element,
    composer.element,
  );
  const opening = thread.open(query.get("at"), id === owner && party(id).unread);
  dock?.restore(opening);
  fill(main, pane, dock?.element);
  sync(title, [titleItem(id)]);
  composer.attachments.takeFrom(pane);
  composer.mounted();
  on(["bot.removed", "room.removed"], () => party(owner) || showMissing(main), signal);
  await opening;
}
