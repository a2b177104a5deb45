// Shows a reply that is still being written. New text shows at once, and becomes Markdown a moment later.

import { url } from "../lib/api.js";
import { h, trustedHtml } from "../lib/dom.js";

/** @typedef {{ settled: string, rest: string, start: number, length: number }} PartialRendering */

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
  #start = 0; // Where the server goes on.
  #rendered = 0;
  #rest = h("div.rest");
  #fresh = h("span.fresh");
  #connected = false;
  element = h("div.markdown", { dir: "auto" }, this.#rest);

  /**
   * @param {string} turn
   * @param {number} part Its place among the turn's parts.
   */
  constructor(turn, part) {
    this.address = url`/api/web/growing?turn=${turn}&part=${String(part)}`;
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
    this.#follow();
  }

  /** Takes the server's renderings until it pauses, or until this is no longer on the page. */
  #follow() {
    if (this.#connected) return;
    this.#connected = true;
    const source = new EventSource(`${this.address}&start=${this.#start}`);
    let shown = Infinity;
    const close = () => {
      source.close();
      this.#connected = false;
    };
    source.onerror = () => {
      close();
      // Text may have come just as the server let go.
      if (this.#text.length > shown && this.element.isConnected) this.#follow();
    };
    source.onmessage = ({ data }) => {
      if (!this.element.isConnected) return close();
      /** @type {PartialRendering} */
      const rendering = JSON.parse(data);
      shown = rendering.length;
      this.#show(rendering);
    };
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
   */
  #show({ settled, rest, start, length }) {
    if (settled) this.#lastPart().append(trustedHtml(settled));
    this.#start = start;
    this.#fresh.remove();
    morph(this.#rest, trustedHtml(rest));
    const end = endOf(this.#rest);
    // Markdown drops the space at the end of a paragraph, which the next word needs.
    this.#rendered =
      end.closest("pre") || length > this.#text.length
        ? length
        : this.#text.slice(0, length).trimEnd().length;
    this.#fresh.textContent = this.#text.slice(this.#rendered);
    end.append(this.#fresh);
  }
}
