// A chat's entries as the items of its thread.

import { avatarVersion } from "../app/faces.js";
import { authorOf } from "../app/parties.js";
import { state } from "../app/state.js";
import { post, url } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { day, midnight } from "../lib/format.js";
import { action, prose } from "../lib/widgets.js";
import { act } from "./cards.js";
import { line, message } from "./messages.js";
import { carrier, isMessageToTeammate, sentCard, toolGroup } from "./tools.js";

const RETRYABLE = ["failed", "interrupted", "stopped"];
const SAME_BREATH = 300;

const divider = (key, text, look) => ({
  key,
  version: text,
  draw: () => h("div.divider", { class: look }, text),
});
const isFolded = (entry) => entry?.role === "tool" && !isMessageToTeammate(entry);

const authorVersion = (author) => [authorOf(author), avatarVersion(author.slice(1))];

function noticeItem(entry, turn) {
  const retryable = RETRYABLE.includes(turn?.state) && !turn.data.retry && turn.kind !== "background";
  const item = [...state.inbox.values()].find((one) => one.kind === "failed" && one.turn === entry.turn);
  const needsModel = retryable && ["auth", "model"].includes(entry.data.reason);
  const draw = () =>
    h(
      "div.notice",
      { class: ["failed", "interrupted"].includes(entry.data.state) && "bad", "data-entry": entry.id },
      h("span", prose(entry.text)),
      (retryable || item) &&
        h(
          "div.buttons",
          retryable && action("Retry", () => post(url`/turns/${turn.id}/retry`)),
          needsModel && h("a.button.plain", { href: "#/connect" }, "Connect a model"),
          item && action("Dismiss", () => act(item, "dismiss"), "quiet"),
        ),
    );
  return { key: entry.id, version: [entry.revision, retryable, item?.id], draw };
}

function entryItem(entry, folded, follows, { turns, id }) {
  const place = { follows, at: entry.at };
  const item = (draw, ...version) => ({
    key: entry.id,
    version: [entry.revision, follows, authorVersion(entry.author), version],
    draw,
  });
  if (entry.role === "notice") return noticeItem(entry, turns.get(entry.turn));
  if (folded.length)
    return item(
      () => line(entry.author, place, toolGroup(folded)),
      folded.map(({ revision }) => revision),
    );
  if (entry.role !== "tool")
    return item(() => message(entry, { follows, recipient: id }), Boolean(entry.html));
  const turn = carrier(entry, turns);
  return item(() => line(entry.author, place, sentCard(entry, turn)), turn?.state, turn?.detail);
}

/** Whether `entry` goes on from `previous`, under the same face. */
export function goesOn(previous, entry) {
  const apart = !previous || previous.role === "notice" || (entry.role === "user" && entry.author !== "user");
  return !apart && previous.author === entry.author && entry.at - previous.at < SAME_BREATH;
}

export function historyItems(conversation, firstUnread) {
  const { entries } = conversation;
  const items = [];
  for (let index = 0; index < entries.length; index++) {
    const [previous, entry] = [entries[index - 1], entries[index]];
    const before = items.length;
    const newDay = previous ? midnight(previous.at) !== midnight(entry.at) : !conversation.older;
    if (newDay) items.push(divider(`day/${entry.id}`, day(entry.at)));
    if (entry.id === firstUnread) items.push(divider("unread", "New", "unread"));
    const folded = isFolded(entry) ? [entry] : [];
    while (folded.length && isFolded(entries[index + 1])) folded.push(entries[++index]);
    items.push(entryItem(entry, folded, items.length === before && goesOn(previous, entry), conversation));
  }
  return items;
}
