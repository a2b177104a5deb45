// Draws messages, with their authors and their files.

import { avatar, hueOf } from "../app/avatars.js";
import { authorName, titleOf } from "../app/contacts.js";
import { traceLink } from "../app/navigation.js";
import { url } from "../lib/api.js";
import { h, trustedHtml } from "../lib/dom.js";
import { dateAndTime, fileSize, timeOfDay } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { modal } from "../lib/popups.js";
import { copyButton, iconButton, withInlineCode } from "../lib/widgets.js";

/** @import { Child } from "../lib/dom.js" */
/** @import { Attachment, BotFile, Entry } from "../types.js" */

/**
 * What is shown of a message: an entry, or one that has no entry yet.
 * @typedef {Pick<Entry, "author" | "text" | "at" | "data"> & Partial<Entry>} Message
 */

/** @type {Partial<Record<string, string>>} */
const TEAMMATE_LABELS = { dm: "Message", reply: "Reply", failure: "No answer" };

/**
 * Shows a picture in a dialog, in place of following its link.
 * @param {MouseEvent} event
 * @param {string} href
 * @param {string} name
 */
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

/**
 * Shows a file as a picture, or as a link that downloads it.
 * @param {string} href
 * @param {{ name: string, image: boolean, size?: number }} file
 */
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
        bytes !== undefined && h("small", fileSize(bytes)),
      );
}

/** @param {Attachment} file */
export const attachmentChip = (file) => fileChip(url`/api/uploads/${file.id}`, file);

/**
 * Shows a player for an audio file, with what is said in it or why that is not known.
 * @param {Attachment} file
 */
const speech = ({ id, name, transcript, problem }) =>
  (transcript || problem) &&
  h(
    "div.speech",
    h("audio", { controls: true, preload: "none", src: url`/api/uploads/${id}`, "aria-label": name }),
    transcript
      ? h("div.plain", { dir: "auto" }, transcript)
      : h("small", withInlineCode(`Not transcribed. ${problem}`)),
  );

/**
 * Gives the address that downloads a file that a bot made.
 * @param {string} bot
 * @param {BotFile} file
 */
export const botFileLink = (bot, { path }) => url`/api/web/bots/${bot}/file?path=${path}`;

/**
 * Shows a message's text, then what was attached and the files that it names.
 * @param {Message} message
 */
function messageContent({ author, text, html, files: named = [], data, at }) {
  const files = named.filter(({ name }) => !data.attachments?.some((copy) => copy.name === name));
  const chips = [
    ...(data.attachments ?? []).map(attachmentChip),
    ...files.map((file) => fileChip(botFileLink(author.slice(1), file), file)),
  ];
  const rewritten = files.filter((file) => file.at > at + 1);
  return [
    html
      ? h("div.markdown", { dir: "auto" }, trustedHtml(html))
      : text && h("div.plain", { dir: "auto" }, text),
    chips.length && h("div.files", chips),
    (data.attachments ?? []).map(speech),
    rewritten.map((file) =>
      h("p.note", `${file.name} was changed after this message, on ${dateAndTime(file.at)}.`),
    ),
  ];
}

/**
 * Makes a row of the thread with its author's avatar. A row that `follows` the same author's leaves that out.
 * @param {string} author
 * @param {{ follows?: boolean, at?: number, note?: Child }} options
 * @param {Child[]} children
 */
export function messageRow(author, { follows, at, note }, ...children) {
  const name = author.replace(/^@/, "");
  const time = at && h("time", { title: dateAndTime(at) }, timeOfDay(at));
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
    h("div.body", !follows && h("div.byline", h("b", authorName(author)), note, time), children),
  );
}

/**
 * Makes a link to a turn's trace.
 * @param {string} turn
 */
export const traceAnchor = (turn) => h("a.trace-link", { href: traceLink(turn) }, icon("trace"), "Trace");

/**
 * Shows a message as a row of the thread. `status` goes under one that has not been answered yet.
 * @param {Message} entry
 * @param {{ follows?: boolean, status?: Child, recipient?: string, action?: Child }} options
 */
export function messageElement(entry, { follows, status, recipient = "", action }) {
  const { author, text, at, turn, data } = entry;
  const kind = data.kind && TEAMMATE_LABELS[data.kind];
  const note = kind && h("span", `${kind} ${data.kind === "failure" ? "for" : "to"} ${titleOf(recipient)}`);
  const tools = h(
    "div.tools",
    h("time", { title: dateAndTime(at) }, timeOfDay(at)),
    action,
    text && copyButton(text, "Copy message"),
    turn &&
      h("a.icon-button", { href: traceLink(turn), title: "Trace", "aria-label": "Trace" }, icon("trace")),
  );
  const element = messageRow(
    author,
    { follows, at, note: note && [note, turn && traceAnchor(turn)] },
    h("div.bubble", { class: kind && "teammate", tabindex: -1 }, messageContent(entry), !status && tools),
    status && h("div.status", status),
  );
  element.dataset.entry = String(entry.id ?? "");
  return element;
}
