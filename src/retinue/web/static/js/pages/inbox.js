// Everything that needs the person, with its actions.

import { chatLink, ownerOf, titleOf } from "../app/parties.js";
import { on, state } from "../app/state.js";
import { card } from "../chat/cards.js";
import { traceAnchor } from "../chat/messages.js";
import { post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, moment, when } from "../lib/format.js";
import { onceAFrame, syncLong } from "../lib/lists.js";
import { confirm } from "../lib/popups.js";
import { action, empty, page } from "../lib/widgets.js";

const NOTHING =
  "Approvals, questions, failures and spent budgets gather here. To hear of them while you are away, choose a channel for notices.";

// No work waits for these.
const REPORTS = ["failed", "mention", "routine_failed", "routine_missed"];

const isReport = ({ kind }) => REPORTS.includes(kind);

function dismissReports() {
  const ids = [...state.inbox.values()].filter(isReport).map(({ id }) => id);
  const text = "These are failures, missed routines and calls in rooms. What waits for your answer stays.";
  confirm(`Dismiss ${count(ids.length, "report")}?`, text, "Dismiss", () => post("/web/dismiss", ids));
}

function itemCard(item) {
  const where = h("a", { href: chatLink(item.chat) }, `Open ${titleOf(ownerOf(item.chat))}`);
  return card(
    item,
    h(
      "span.card-links",
      where,
      item.turn && traceAnchor(item.turn),
      h("time", { title: moment(item.created) }, when(item.created)),
    ),
  );
}

export function show(main, { signal }) {
  const tools = action("Dismiss the reports…", dismissReports, "quiet");
  const content = page(main, "Inbox", { tools });
  const nothing = {
    key: "",
    draw: () =>
      empty("check", "Nothing needs you", NOTHING, h("a.button.plain", { href: "#/settings" }, "Settings")),
  };
  // What holds a bot up comes first. Later items go last, so that none moves a button under the person's finger.
  const urgent = new Set([...state.inbox.values()].filter((item) => !isReport(item)).map(({ id }) => id));
  function draw() {
    const items = [...state.inbox.values()].sort((a, b) => urgent.has(b.id) - urgent.has(a.id));
    tools.hidden = items.filter(isReport).length < 2;
    syncLong(
      content,
      items.length ? items.map((item) => ({ key: item.id, draw: () => itemCard(item) })) : [nothing],
    );
  }
  on(["inbox"], onceAFrame(draw), signal);
  draw();
}
