// Bots and rooms in one list: the pinned ones, each section, the rest, and the hidden ones.

import { avatar, avatarVersion } from "../app/avatars.js";
import {
  allContacts,
  authorName,
  filterByName,
  hasNamesake,
  isRoom,
  offlineStatus,
  ownerOf,
  sectionNames,
  titleOf,
} from "../app/contacts.js";
import { chatLink, currentRoute } from "../app/navigation.js";
import { announce } from "../app/state.js";
import { hasRefusedMessage } from "../chat/outbox.js";
import { h } from "../lib/dom.js";
import { badgeCount, excerpt, shortTime } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { readStored, writeStored } from "../lib/storage.js";
import { contactMenu } from "./actions.js";

/** @import { Contact } from "../app/contacts.js" */
/** @import { LazyListItems } from "../lib/lists.js" */

/**
 * Chooses the second line of a row.
 * @param {Contact} contact
 * @param {boolean} current Whether its chat is open.
 * @returns {[className: string, text: string]}
 */
function preview(contact, current) {
  const { id, last, activity, members } = contact;
  const draft = !current && readStored(`draft/${id}`);
  const speaker = members?.find(({ state }) => state === "running");
  if (hasRefusedMessage(id)) return ["problem", "A message was not sent"];
  if (contact.online === false) return ["", offlineStatus(contact)];
  if (contact.problem) return ["problem", contact.problem];
  if (activity === "running")
    return ["working", speaker ? `${titleOf(speaker.name)} is working…` : "Working…"];
  if (draft) return ["draft", `Draft: ${draft.slice(0, 100)}`];
  if (!last) return ["", contact.description || "No messages yet"];
  const named = last.author !== `@${id}` && last.author !== "retinue";
  return ["", `${named ? `${authorName(last.author)}: ` : ""}${excerpt(last.text) || "Attachment"}`];
}

/**
 * Shows a bot or a room as a row of the roster.
 * @param {Contact} contact
 */
function rowItem(contact) {
  const { screen, id: open } = currentRoute();
  const { id, title, unread, needsYou, activity, awake } = contact;
  const current = screen === "chat" && ownerOf(open) === id;
  const [tone, text] = preview(contact, current);
  const where = contact.machine ?? (hasNamesake(id) && `@${id}`);
  const time = contact.last && shortTime(contact.last.at);
  const presence = contact.online === false ? "away" : activity === "running" ? "working" : awake && "awake";
  /** @param {MouseEvent} event */
  const openMenu = (event) => contactMenu(event, id);
  const draw = () =>
    h(
      "div.row-holder",
      h(
        "a.row",
        {
          href: chatLink(id),
          "aria-current": current ? "page" : null,
          class: unread && "unread",
          oncontextmenu: openMenu,
        },
        h("span.presence", { class: presence }, avatar(id)),
        h(
          "span.line",
          h("b", { dir: "auto" }, title, where && h("small.where", ` ${where}`)),
          isRoom(id) && h("span.unseen", "room"),
          h("time", time),
        ),
        h(
          "span.line",
          h("span.preview", { class: tone }, text),
          needsYou && h("span.pill.warn", "Needs you"),
          unread && !needsYou && h("span.count", badgeCount(unread), h("span.unseen", " unread")),
        ),
      ),
      h(
        "button.icon-button",
        { "aria-label": `Options for ${title}`, tabindex: -1, onclick: openMenu },
        icon("more"),
      ),
    );
  return {
    key: `row/${id}`,
    version: [title, where, unread, needsYou, presence, current, tone, text, time, avatarVersion(id)],
    draw,
  };
}

/**
 * Lists rows that are made only when they are scrolled to.
 * @param {Contact[]} members
 */
const rowItems = (members) => members.map((contact) => () => rowItem(contact));

/**
 * Shows a group of rows under a title that folds it.
 * @param {string} key
 * @param {string} title
 * @param {Contact[]} members
 * @param {boolean} [foldedAtFirst]
 */
function groupItems(key, title, members, foldedAtFirst = false) {
  const folded = Boolean(readStored(`flipped/${key}`)) !== foldedAtFirst;
  const marked = folded && members.some((contact) => contact.needsYou || (contact.unread && !contact.hidden));
  function flip() {
    writeStored(`flipped/${key}`, !readStored(`flipped/${key}`));
    announce("layout");
  }
  const draw = () =>
    h(
      "button.group-title",
      { "aria-expanded": !folded, onclick: flip },
      icon("down"),
      title,
      folded && ` (${members.length})`,
      marked && h("span.dot", h("span.unseen", "has news")),
    );
  return members.length
    ? [{ key, version: [folded, marked, members.length], draw }, folded ? [] : rowItems(members)]
    : [];
}

/**
 * Lists the roster in its groups, or only the rows that fit what was typed.
 * @param {string} typed
 * @returns {LazyListItems}
 */
export function rosterItems(typed) {
  const all = allContacts();
  if (typed) return rowItems(filterByName(all, typed));
  const groups = Map.groupBy(all, ({ hidden, pinned, section }) =>
    hidden ? "hidden" : pinned ? "pinned" : `section/${section ?? ""}`,
  );
  /** @param {string} key */
  const inGroup = (key) => groups.get(key) ?? [];
  const sections = sectionNames(all).sort((a, b) => a.localeCompare(b));
  const arranged = [
    ...groupItems("pinned", "Pinned", inGroup("pinned")),
    ...sections.flatMap((name) => groupItems(`section/${name}`, name, inGroup(`section/${name}`))),
  ];
  const invitation = () =>
    h(
      "div.empty",
      h("p", "Give each job a bot of its own."),
      h("a.button.primary", { href: "#/bot" }, "New Agent"),
      h("p", "Or start with a personal assistant, a research desk or a software team."),
      h("a.button.plain", { href: "#/teams" }, "See the starter teams"),
    );
  return [
    arranged,
    arranged.length ? groupItems("section/", "Chats", inGroup("section/")) : rowItems(inGroup("section/")),
    groupItems("hidden", "Hidden", inGroup("hidden"), true),
    all.length === 1 && { key: "invitation", draw: invitation },
  ];
}
