// A reply that is still being written. New text shows at once, and becomes Markdown a moment later.

import { post } from "../lib/api.js";
import { h, trusted } from "../lib/dom.js";

const SHORTEST_PAUSE = 60;
const BLOCKS_A_PART = 30;
const HOLDS_TEXT = "p, li, ul, ol, blockquote, h3, h4, h5, h6, figure, pre, pre > code, .lines";

/** Where the text that follows belongs: at the end of the last paragraph, list item or code block. */
function endOf(element) {
  const last = [...element.childNodes].findLast(
    (node) => node.nodeType !== Node.TEXT_NODE || node.data.trim(),
  );
  return last?.matches?.(HOLDS_TEXT) ? endOf(last) : element;
}

/** Gives `element` the children of `wanted`. Those that are the same stay, and need no new layout. */
function morph(element, wanted) {
  const [before, after] = [[...element.childNodes], [...wanted.childNodes]];
  after.forEach((node, index) => {
    const old = before[index];
    if (!old) element.append(node);
    else if (old.isEqualNode(node)) return;
    else if (old.cloneNode().isEqualNode(node.cloneNode())) morph(old, node);
    else old.replaceWith(node);
  });
  for (const extra of before.slice(after.length)) extra.remove();
}

export class Growing {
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

  /** Whether `text` only adds to what is shown. After a lost connection it may be another try's. */
  leadsTo(text) {
    return text.startsWith(this.#text);
  }

  set(text) {
    if (text === this.#text) return;
    this.#text = text;
    this.#fresh.textContent = text.slice(this.#rendered);
    this.#render();
  }

  async #render() {
    if (this.#busy) return;
    this.#busy = true;
    const [text, began] = [this.#text, performance.now()];
    const open = text.slice(this.#settled);
    const answer = await post("/web/growing", { text: open }).catch(() => null);
    if (answer) this.#show(answer, text, open);
    // The longer it takes, as with a long block of code, the less often the server is asked.
    await new Promise((resolve) =>
      setTimeout(resolve, Math.max(SHORTEST_PAUSE, 4 * (performance.now() - began))),
    );
    this.#busy = false;
    if (this.#text !== text && this.element.isConnected) this.#render();
  }

  /** What is done with is kept in parts, and the browser skips those that are out of sight. */
  #lastPart() {
    const last = this.#rest.previousSibling;
    if (last && last.childElementCount < BLOCKS_A_PART) return last;
    return this.element.insertBefore(h("div.settled"), this.#rest);
  }

  #show({ settled, lines, rest }, text, open) {
    if (settled) this.#lastPart().append(trusted(settled));
    this.#settled += open.split(/(?<=\n|\r(?!\n))/, lines).join("").length;
    this.#fresh.remove();
    morph(this.#rest, trusted(rest));
    const end = endOf(this.#rest);
    // Markdown drops the space at the end of a paragraph, which the next word needs.
    this.#rendered = end.closest("pre") ? text.length : text.trimEnd().length;
    this.#fresh.textContent = this.#text.slice(this.#rendered);
    end.append(this.#fresh);
  }
}
