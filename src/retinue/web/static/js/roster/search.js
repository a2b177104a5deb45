// Finds the messages, in all chats, that hold what was typed into the roster's search.

import { avatar } from "../app/avatars.js";
import { authorName, ownerOf, titleOf } from "../app/contacts.js";
import { chatLink } from "../app/navigation.js";
import { api } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { excerpt, searchPattern, shortTime } from "../lib/format.js";
import { loadError, loadingNote, textButton } from "../lib/widgets.js";

/** @import { SearchHit } from "../types.js" */

const DEBOUNCE_MS = 150;

/**
 * Marks the typed words in a text.
 * @param {string} text
 * @param {RegExp} pattern
 */
function highlight(text, pattern) {
  const pieces = text.split(pattern);
  return pieces.map((piece, index) => (index % 2 ? h("mark", piece) : piece));
}

/**
 * Shows a message that was found, as a link to its place in the chat.
 * @param {SearchHit} hit
 * @param {string} typed
 * @param {RegExp} pattern
 */
function hitRow({ id, chat, author, text, at }, typed, pattern) {
  const owner = ownerOf(chat);
  return h(
    "a.row.hit",
    { href: `${chatLink(chat)}?at=${id}&q=${encodeURIComponent(typed)}` },
    avatar(owner),
    h("span.line", h("b", titleOf(owner)), h("time", shortTime(at))),
    h("span.preview", author !== `@${owner}` && `${authorName(author)}: `, highlight(excerpt(text), pattern)),
  );
}

/** The list of search results under the roster. */
export class MessageSearch {
  element = h("div");
  #typed = "";
  #timer = 0;

  /**
   * Searches once the person has paused. An empty text clears the results.
   * @param {string} typed
   */
  find(typed) {
    this.#typed = typed;
    clearTimeout(this.#timer);
    if (!typed) return fill(this.element);
    if (!this.element.hasChildNodes()) fill(this.element, loadingNote("Searching messages…"));
    this.#timer = setTimeout(() => this.#fetch(typed, []), DEBOUNCE_MS);
  }

  /**
   * Fetches the next page of results, and shows it after those that are known.
   * @param {string} typed
   * @param {SearchHit[]} known
   * @returns {Promise<void>}
   */
  async #fetch(typed, known) {
    const content = await api("GET /web/search", { q: typed, before: known.at(-1)?.id }).then(
      ({ hits, more }) => this.#results(typed, [...known, ...hits], more),
      (error) => loadError(error, () => this.#fetch(typed, known)),
    );
    if (typed === this.#typed) fill(this.element, content);
  }

  /**
   * @param {string} typed
   * @param {SearchHit[]} hits
   * @param {boolean} more Whether older messages fit too.
   */
  #results(typed, hits, more) {
    const pattern = searchPattern(typed);
    return [
      h("p.group-title", "Messages"),
      hits.map((hit) => hitRow(hit, typed, pattern)),
      !hits.length && h("p.empty", "No message has all of those words. Try fewer."),
      more &&
        h(
          "div.empty",
          textButton("Older messages", () => this.#fetch(typed, hits)),
        ),
    ];
  }
}
