// Bots and rooms in one list: the pinned ones, each section, the rest, and the hidden ones.

import { avatar, avatarVersion } from "../app/faces.js";
import { authorOf, chatLink, isRoom, matching, ownerOf, parties, titleOf } from "../app/parties.js";
import { absence } from "../app/machines.js";
import { here } from "../app/router.js";
import { announce } from "../app/state.js";
import { isRefused } from "../chat/outbox.js";
import { h } from "../lib/dom.js";
import { gist, tally, when } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { keep, recall } from "../lib/kept.js";
import { partyMenu } from "./actions.js";

/** The row's second line, as [class, text]. */
function preview(party, current) {
  const { id, last, activity, members } = party;
  const draft = !current && recall(`draft/${id}`);
  const speaker = members?.find(({ state }) => state === "running");
  if (isRefused(id)) return ["problem", "A message was not sent"];
  if (party.online === false) return ["", absence(party)];
  if (party.problem) return ["problem", party.problem];
  if (activity === "running")
    return ["working", speaker ? `${titleOf(speaker.name)} is working…` : "Working…"];
  if (draft) return ["draft", `Draft: ${draft.slice(0, 100)}`];
  if (!last) return ["", party.description || "No messages yet"];
  const named = last.author !== `@${id}` && last.author !== "retinue";
  return ["", `${named ? `${authorOf(last.author)}: ` : ""}${gist(last.text) || "Attachment"}`];
}

function rowItem(party) {
  const { screen, id: open } = here();
  const { id, title, unread, needsYou, activity, awake } = party;
  const current = screen === "chat" && ownerOf(open) === id;
  const [tone, text] = preview(party, current);
  const time = party.last && when(party.last.at);
  const presence = party.online === false ? "away" : activity === "running" ? "working" : awake && "awake";
  const openMenu = (event) => partyMenu(event, id);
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
          h("b", { dir: "auto" }, title, party.machine && h("small.where", ` ${party.machine}`)),
          isRoom(id) && h("span.unseen", "room"),
          h("time", time),
        ),
        h(
          "span.line",
          h("span.preview", { class: tone }, text),
          needsYou && h("span.pill.warn", "Needs you"),
          unread && !needsYou && h("span.count", tally(unread), h("span.unseen", " unread")),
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
    version: [title, unread, needsYou, presence, current, tone, text, time, avatarVersion(id)],
    draw,
  };
}

const rowItems = (members) => members.map((party) => () => rowItem(party));

function groupItems(key, title, members, foldedAtFirst = false) {
  const folded = recall(`flipped/${key}`, false) !== foldedAtFirst;
  const marked = folded && members.some((party) => party.needsYou || (party.unread && !party.hidden));
  const flip = () => (keep(`flipped/${key}`, !recall(`flipped/${key}`)), announce("layout"));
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

export function rosterItems(typed) {
  const all = parties();
  if (typed) return rowItems(matching(all, typed));
  const groupOf = ({ hidden, pinned, section }) =>
    hidden ? "hidden" : pinned ? "pinned" : `section/${section ?? ""}`;
  const groups = Map.groupBy(all, groupOf);
  const inGroup = (key) => groups.get(key) ?? [];
  const sections = [...new Set(all.map(({ section }) => section))]
    .filter(Boolean)
    .sort((a, b) => a.localeCompare(b));
  const arranged = [
    ...groupItems("pinned", "Pinned", inGroup("pinned")),
    ...sections.flatMap((name) => groupItems(`section/${name}`, name, inGroup(`section/${name}`))),
  ];
  const invitation = () =>
    h(
      "div.empty",
      h("p", "Give each job a bot of its own."),
      h("a.button.primary", { href: "#/bot" }, "New Agent"),
    );
  return [
    arranged,
    arranged.length ? groupItems("section/", "Chats", inGroup("section/")) : rowItems(inGroup("section/")),
    groupItems("hidden", "Hidden", inGroup("hidden"), true),
    all.length === 1 && { key: "invitation", draw: invitation },
  ];
}
