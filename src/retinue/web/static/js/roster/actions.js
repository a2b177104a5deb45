// What can be done to a bot or a room from its menu.

import { MAIN, chatLink, isRoom, party, settingsLink, titleOf } from "../app/parties.js";
import { isManaged } from "../app/machines.js";
import { go, here, replace } from "../app/router.js";
import { state, until } from "../app/state.js";
import { discard, unsent } from "../chat/outbox.js";
import { patch, post, remove, url } from "../lib/api.js";
import { keep } from "../lib/kept.js";
import { confirm, menu } from "../lib/popups.js";
import { toast } from "../lib/widgets.js";

export const arrange = (id, look) => patch(url`/web/look?id=${id}`, look);

async function hide({ id, title }) {
  await arrange(id, { hidden: true });
  toast(`${title} is under Hidden, and keeps working.`, {
    label: "Undo",
    run: () => arrange(id, { hidden: false }),
  });
}

async function duplicate({ id, title }) {
  toast(`Duplicating ${title}…`);
  const { bot } = await post(url`/bots/${id}/duplicate`);
  await until(() => state.bots.has(bot.name));
  toast(`${bot.title} is ready.`);
  go(chatLink(bot.name));
}

export const isDeletable = (id) => isManaged(id) && id.split("@")[0] !== MAIN;

export function destroy({ id }) {
  const [verb, path, lost] = isRoom(id)
    ? ["Disband", url`/rooms/${id}`, "The room's messages are deleted. Its bots stay."]
    : [
        "Delete",
        url`/bots/${id}`,
        "Its Hermes profile is deleted, with its chats, memory, routines and files.",
      ];
  confirm(`${verb} ${titleOf(id)}?`, `${lost} This cannot be undone.`, verb, async () => {
    await remove(path);
    for (const kind of ["draft", "attached"]) keep(`${kind}/${id}`, null);
    unsent(id).forEach(discard);
    if (here().id === id) replace("#/");
  });
}

export function partyMenu(event, id, more = []) {
  const it = party(id);
  const room = isRoom(id);
  menu(event, [
    ...more,
    ["settings", room ? "Room settings" : "Bot settings", () => go(settingsLink(id))],
    it.unread && ["check", "Mark as read", () => post(url`/chats/${id}/read`)],
    ["pin", it.pinned ? "Unpin" : "Pin", () => arrange(id, { pinned: !it.pinned })],
    ["folder", "Move to section…", async () => (await import("../forms/section.js")).chooseSection(it)],
    [
      "hide",
      it.hidden ? "Show in roster" : "Hide",
      () => (it.hidden ? arrange(id, { hidden: false }) : hide(it)),
    ],
    !room && isManaged(id) && ["copy", "Duplicate", () => duplicate(it)],
    isDeletable(id) && ["trash", room ? "Disband…" : "Delete…", () => destroy(it)],
  ]);
}
