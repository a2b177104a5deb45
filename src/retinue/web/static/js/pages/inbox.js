// Everything that needs the person, with its actions.

import { ownerOf, titleOf } from "../app/contacts.js";
import { chatLink } from "../app/navigation.js";
import { on, state } from "../app/state.js";
import { inboxCard } from "../chat/inbox-card.js";
import { traceAnchor } from "../chat/messages.js";
import { api } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { countOf, dateAndTime, shortTime } from "../lib/format.js";
import { onceAFrame, syncLazyList } from "../lib/lists.js";
import { confirmAction } from "../lib/popups.js";
import { emptyState, pageLayout, textButton } from "../lib/widgets.js";

/** @import { ScreenContext } from "../app/navigation.js" */
/** @import { InboxItem } from "../types.js" */

const NOTHING =
  "Approvals, questions, failures and spent budgets gather here. To hear of them while you are away, choose a channel for notices.";

const REPORTS = ["failed", "mention", "routine_failed", "routine_missed"];

/**
 * Whether an item only reports something, so that no work waits for it.
 * @param {InboxItem} item
 */
const isReport = ({ kind }) => REPORTS.includes(kind);

/** Asks, and then dismisses all the reports. */
function dismissReports() {
  const ids = [...state.inbox.values()].filter(isReport).map(({ id }) => id);
  const text =
    "This dismisses failures, missed routines and mentions in rooms. Items that are waiting for your answer stay.";
  confirmAction(`Dismiss ${countOf(ids.length, "report")}?`, text, "Dismiss", () =>
    api("POST /web/dismiss", { body: ids }),
  );
}

/**
 * Shows an item with the links to its chat and its trace.
 * @param {InboxItem} item
 */
function itemCard(item) {
  const where = h("a", { href: chatLink(item.chat) }, `Open ${titleOf(ownerOf(item.chat))}`);
  return inboxCard(
    item,
    h(
      "span.card-links",
      where,
      item.turn && traceAnchor(item.turn),
      h("time", { title: dateAndTime(item.created) }, shortTime(item.created)),
    ),
  );
}

/**
 * Shows the inbox.
 * @param {HTMLElement} main
 * @param {ScreenContext} context
 */
export function show(main, { signal }) {
  const retryAll = textButton("Retry all", () => api("POST /inbox/retry"), "quiet");
  const dismissAll = textButton("Dismiss the reports…", dismissReports, "quiet");
  const tools = [retryAll, dismissAll];
  const content = pageLayout(main, "Inbox", { tools });
  const nothing = {
    key: "",
    draw: () =>
      emptyState(
        "check",
        "Nothing needs you",
        NOTHING,
        h("a.button.plain", { href: "#/settings" }, "Settings"),
      ),
  };
  // What holds a bot up comes first. Later items go last, so that no button moves under a finger.
  const urgent = new Set([...state.inbox.values()].filter((item) => !isReport(item)).map(({ id }) => id));
  function draw() {
    const items = [...state.inbox.values()].sort(
      (a, b) => Number(urgent.has(b.id)) - Number(urgent.has(a.id)),
    );
    retryAll.hidden = items.filter(({ actions }) => actions.includes("retry")).length < 2;
    dismissAll.hidden = items.filter(isReport).length < 2;
    syncLazyList(
      content,
      items.length
        ? items.map((item) => ({ key: item.id, version: item.text, draw: () => itemCard(item) }))
        : [nothing],
    );
  }
  on(["inbox"], onceAFrame(draw), signal);
  draw();
}
