// Above a chat: who it is with, and what to know before writing.

import { avatar, avatarVersion } from "../app/faces.js";
import { absence } from "../app/machines.js";
import { chatLink, isRoom, ownerOf, party, settingsLink, titleOf } from "../app/parties.js";
import { state } from "../app/state.js";
import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { prose } from "../lib/widgets.js";

const ACTIVITY = { running: "Working…", waiting: "Waiting for you", queued: "Queued", held: "Held" };

export function titleItem(id) {
  const it = party(ownerOf(id));
  const resting = [it.handle && `@${it.handle}`, it.description || it.model].filter(Boolean).join(" · ");
  const about = id === it.id ? (!isRoom(id) && ACTIVITY[it.activity]) || resting : "Another session";
  const draw = () =>
    h(
      "a.who",
      { href: settingsLink(it.id) },
      avatar(it.id, "small"),
      h("span", h("h1", { dir: "auto", tabindex: -1 }, titleOf(it.id)), h("small", about)),
    );
  return { key: "who", version: [it.title, about, avatarVersion(it.id)], draw };
}

const note = (text, href, linked) => ({
  key: `note/${text}`,
  draw: () => h("p.strip-note", prose(text), " ", href && h("a", { href }, linked)),
});

/** The roster says "Needs you" also for what the end of this chat does not show. */
export function elsewhereItem({ id, entries }) {
  const isAtEnd = ({ chat, kind, turn }) =>
    chat === id && (kind !== "failed" || turn === entries.at(-1)?.turn);
  const others = [...state.inbox.values()].filter(
    (item) => ownerOf(item.chat) === ownerOf(id) && !isAtEnd(item),
  );
  return (
    others.length &&
    note(
      `${count(others.length, "item")} for you, further up or in another session.`,
      "#/inbox",
      "Open the inbox",
    )
  );
}

export function noteItem(id) {
  const it = party(ownerOf(id));
  const machine = state.machines.get(it.machine);
  if (it.online === false)
    return note(
      `${it.machine}: ${absence(it)}. What you send waits until it is back.`,
      "#/machines",
      "Machines",
    );
  if (it.problem) return note(it.problem);
  if (machine)
    return (
      machine.missing.length &&
      note(`${it.machine} offers only part of Retinue.`, "#/machines", "See what is missing")
    );
  if (id !== it.id)
    return note("This session is apart from the Bot Chat.", chatLink(it.id), "Back to the Bot Chat");
  return it.model === "" && note("This bot has no model yet.", "#/connect", "Connect one");
}
