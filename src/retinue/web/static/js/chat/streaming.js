// Shows a reply that is still being written. New text shows at once, and becomes Markdown a moment later.

import { api } from "../lib/api.js";
import { h, trustedHtml } from "../lib/dom.js";

/** @import { PartialRendering } from "../types.js" */

const MIN_PAUSE_MS = 60;
const BLOCKS_PER_PART = 30;
const HOLDS_TEXT = "p, li, ul, ol, blockquote, h3, h4, h5, h6, figure, pre, pre > code, .lines";

/**
 * Finds where the text that follows belongs: in the last paragraph, list item or code block.
 * @param {Element} element
 * @returns {Element}
 */
function endOf(element) {
  const last = [...element.childNodes].findLast((node) => !(node instanceof Text) || node.data.trim());
  return last instanceof Element && last.matches(HOLDS_TEXT) ? endOf(last) : element;
}

/**
 * Gives `element` the children of `wanted`. Those that are the same stay, and need no new layout.
 * @param {Node} element
 * @param {Node} wanted
 */
function morph(element, wanted) {
  const [before, after] = [[...element.childNodes], [...wanted.childNodes]];
  for (const [index, node] of after.entries()) {
    const old = before[index];
    if (!old) element.appendChild(node);
    else if (old.isEqualNode(node)) continue;
    else if (old.cloneNode().isEqualNode(node.cloneNode())) morph(old, node);
    else old.replaceWith(node);
  }
  for (const extra of before.slice(after.length)) extra.remove();
}

/** The element of one unfinished reply. */
export class StreamingMarkdown {
  #text = "";
  #settled = 0; // How much of the text is in blocks that are done with.
  #rendered = 0;
  #rest = h("div.rest");
  #fresh = h("span.fresh");
  #busy = false;
  element = h("div.markdown", { dir: "auto" }, this.#rest);

  constructor() {
    this.#rest.append(h("p", this.#fresh));
  }

  /**
   * Whether `text` only adds to what is shown. After a lost connection it may be another try's.
   * @param {string} text
   */
  leadsTo(text) {
    return text.startsWith(this.#text);
  }

  /**
   * Shows all of the reply so far.
   * @param {string} text
   */
  set(text) {
    if (text === this.#text) return;
    this.#text = text;
    this.#fresh.textContent = text.slice(this.#rendered);
    this.#render();
  }

  /** Has the server render the text that is not settled, and again for as long as more comes. */
  async #render() {
    if (this.#busy) return;
    this.#busy = true;
    const [text, began] = [this.#text, performance.now()];
    const open = text.slice(this.#settled);
    const answer = await api("POST /web/growing", { body: { text: open } }).catch(() => null);
    if (answer) this.#show(answer, text, open);
    // The longer it takes, as with a long block of code, the less often the server is asked.
    await new Promise((resolve) =>
      setTimeout(resolve, Math.max(MIN_PAUSE_MS, 4 * (performance.now() - began))),
    );
    this.#busy = false;
    if (this.#text !== text && this.element.isConnected) this.#render();
  }

  /** Gives the part that takes the next settled blocks. The browser skips the parts that are out of sight. */
  #lastPart() {
    const last = this.#rest.previousElementSibling;
    if (last && last.childElementCount < BLOCKS_PER_PART) return last;
    return this.element.insertBefore(h("div.settled"), this.#rest);
  }

  /**
   * Shows a rendering, and after it the text that has come meanwhile.
   * @param {PartialRendering} rendering
   * @param {string} text The whole reply when the server was asked.
   * @param {string} open The end of it that the server was given.
   */
  #show({ settled, lines, rest }, text, open) {
    if (settled) this.#lastPart().append(trustedHtml(settled));
    this.#settled += open.split(/(?<=\n|\r(?!\n))/, lines).join("").length;
    this.#fresh.remove();
    morph(this.#rest, trustedHtml(rest));
    const end = endOf(this.#rest);
    // Markdown drops the space at the end of a paragraph, which the next word needs.
    this.#rendered = end.closest("pre") ? text.length : text.trimEnd().length;
    this.#fresh.textContent = this.#text.slice(this.#rendered);
    end.append(this.#fresh);
  }
}
