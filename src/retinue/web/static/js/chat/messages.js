// How a message looks.

import { avatar, hueOf } from "../app/faces.js";
import { authorOf, titleOf, traceLink } from "../app/parties.js";
import { url } from "../lib/api.js";
import { h, trusted } from "../lib/dom.js";
import { clock, moment, size } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { modal } from "../lib/popups.js";
import { copyButton, iconButton } from "../lib/widgets.js";

const TEAM_KINDS = { dm: "Message", reply: "Reply", failure: "No answer" };

function enlarge(event, href, name) {
  event.preventDefault();
  const close = iconButton("close", "Close", () => viewer.close());
  const viewer = modal(
    h(
      "dialog.viewer",
      { "aria-label": name },
      h("img", { src: href, alt: name }),
      h("div.buttons", h("a.button.plain", { href, download: name }, "Download"), close),
    ),
  );
}

function fileChip(href, { name, image, size: bytes }) {
  const picture = () =>
    h(
      "a.picture",
      { href, onclick: (event) => enlarge(event, href, name) },
      h("img", { src: href, alt: name, loading: "lazy" }),
    );
  return image
    ? picture()
    : h(
        "a.file",
        { href, download: name },
        icon("file"),
        h("b", name),
        bytes !== undefined && h("small", size(bytes)),
      );
}

export const madeFileLink = (bot, { path }) => url`/api/web/bots/${bot}/file?path=${path}`;

/** What is said: the text, then what was attached and the files that it names. */
export function content({ author, text, html, files = [], data }) {
  const chips = [
    ...(data.attachments ?? []).map((file) => fileChip(url`/api/uploads/${file.id}`, file)),
    ...files.map((file) => fileChip(madeFileLink(author.slice(1), file), file)),
  ];
  return [
    html ? h("div.markdown", { dir: "auto" }, trusted(html)) : text && h("div.plain", { dir: "auto" }, text),
    chips.length && h("div.files", chips),
  ];
}

/** A line of the thread with its author's face. One that `follows` the same author's leaves that out. */
export function line(author, { follows, at, note }, ...children) {
  const name = author.replace(/^@/, "");
  const time = at && h("time", { title: moment(at) }, clock(at));
  if (author === "user")
    return h(
      "div.message.mine",
      { class: follows && "follows" },
      h("div.body", h("span.unseen", "You: "), children),
    );
  return h(
    "div.message",
    { class: follows && "follows", style: { "--hue": hueOf(name) } },
    !follows && avatar(name, "small"),
    h("div.body", !follows && h("div.byline", h("b", authorOf(author)), note, time), children),
  );
}

export const traceAnchor = (turn) => h("a.trace-link", { href: traceLink(turn) }, icon("trace"), "Trace");

/** `status` goes under a message that has not been answered yet. */
export function message(entry, { follows, status, recipient }) {
  const { author, text, at, turn, data } = entry;
  const kind = TEAM_KINDS[data.kind];
  const note = kind && h("span", `${kind} ${data.kind === "failure" ? "for" : "to"} ${titleOf(recipient)}`);
  const tools = h(
    "div.tools",
    h("time", { title: moment(at) }, clock(at)),
    text && copyButton(text, "Copy message"),
    turn &&
      h("a.icon-button", { href: traceLink(turn), title: "Trace", "aria-label": "Trace" }, icon("trace")),
  );
  const element = line(
    author,
    { follows, at, note: note && [note, turn && traceAnchor(turn)] },
    h("div.bubble", { class: kind && "teammate", tabindex: -1 }, content(entry), !status && tools),
    status && h("div.status", status),
  );
  element.dataset.entry = entry.id ?? "";
  return element;
}
