// The recent requests: each message with all that it caused.

import { avatar } from "../app/faces.js";
import { follow } from "../app/following.js";
import { ownerOf, titleOf, traceLink } from "../app/parties.js";
import { h } from "../lib/dom.js";
import { count, gist, label, spent, when } from "../lib/format.js";
import { empty, page, pill } from "../lib/widgets.js";

function requestRow(request) {
  const { id, chat, text, kind, state, created } = request;
  return h(
    "a.row",
    { href: traceLink(id) },
    avatar(ownerOf(chat)),
    h("span.line", h("b", gist(text) || label(kind)), h("time", when(created))),
    h(
      "span.line",
      h(
        "span.preview",
        [titleOf(ownerOf(chat)), count(request.turn_count, "turn"), ...spent(request)].join(" · "),
      ),
      pill(state, label(state)),
    ),
  );
}

export function show(main, { signal }) {
  const nothing = {
    key: "",
    draw: () =>
      empty(
        "trace",
        "No activity yet",
        "Write to a bot. Everything that your message causes will show here, with its time and cost.",
      ),
  };
  const content = page(main, "Activity");
  content.classList.add("rows");
  follow(
    content,
    { what: "the activity", path: () => "/traces?limit=100", types: ["turn", "spent"], signal },
    ({ traces }) =>
      traces.length
        ? traces.map((one) => ({
            key: one.id,
            version: [one.state, one.turn_count, one.tokens],
            draw: () => requestRow(one),
          }))
        : [nothing],
  );
}
