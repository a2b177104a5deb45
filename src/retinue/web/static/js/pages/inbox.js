// Everything that needs the person, with its actions.

import { chatLink, ownerOf, titleOf } from "../app/parties.js";
import { on, state } from "../app/state.js";
import { card } from "../chat/cards.js";
import { traceAnchor } from "../chat/messages.js";
import { h, sync } from "../lib/dom.js";
import { moment, when } from "../lib/format.js";
import { empty, page } from "../lib/widgets.js";

const NOTHING =
  "Approvals, questions, failures and spent budgets gather here. To hear of them while you are away, choose a channel for notices.";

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
  const content = page(main, "Inbox");
  const nothing = {
    key: "",
    draw: () =>
      empty("check", "Nothing needs you", NOTHING, h("a.button.plain", { href: "#/settings" }, "Settings")),
  };
  // The oldest come first, so that a new item never moves a button under the person's finger.
  const draw = () =>
    sync(
      content,
      state.inbox.size
        ? [...state.inbox.values()].map((item) => ({ key: item.id, draw: () => itemCard(item) }))
        : [nothing],
    );
  on(["inbox"], draw, signal);
  draw();
}
