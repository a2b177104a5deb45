// The messages, in all chats, that hold what was typed into the roster's search.

import { avatar } from "../app/faces.js";
import { authorOf, chatLink, ownerOf, titleOf } from "../app/parties.js";
import { get, url } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { gist, when } from "../lib/format.js";
import { action, failure, loading } from "../lib/widgets.js";

const PAUSE = 150;

function marked(text, typed) {
  const words = typed.split(/\s+/).map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  const pieces = text.split(new RegExp(`(${words.join("|")})`, "iu"));
  return pieces.map((piece, index) => (index % 2 ? h("mark", piece) : piece));
}

function hitRow({ id, chat, author, text, at }, typed) {
  const owner = ownerOf(chat);
  return h(
    "a.row.hit",
    { href: `${chatLink(chat)}?at=${id}` },
    avatar(owner),
    h("span.line", h("b", titleOf(owner)), h("time", when(at))),
    h("span.preview", author !== `@${owner}` && `${authorOf(author)}: `, marked(gist(text), typed)),
  );
}

export class MessageSearch {
  element = h("div");
  #typed = "";
  #timer;

  find(typed) {
    this.#typed = typed;
    clearTimeout(this.#timer);
    if (!typed) return fill(this.element);
    if (!this.element.hasChildNodes()) fill(this.element, loading("Searching messages…"));
    this.#timer = setTimeout(() => this.#fetch(typed, []), PAUSE);
  }

  async #fetch(typed, known) {
    const before = known.length ? `&before=${known.at(-1).id}` : "";
    const content = await get(url`/web/search?q=${typed}` + before).then(
      ({ hits, more }) => this.#results(typed, [...known, ...hits], more),
      (error) => failure(error, () => this.#fetch(typed, known)),
    );
    if (typed === this.#typed) fill(this.element, content);
  }

  #results(typed, hits, more) {
    return [
      h("p.group-title", "Messages"),
      hits.map((hit) => hitRow(hit, typed)),
      !hits.length && h("p.empty", "No message has all of those words. Try fewer."),
      more &&
        h(
          "div.empty",
          action("Older messages", () => this.#fetch(typed, hits)),
        ),
    ];
  }
}
