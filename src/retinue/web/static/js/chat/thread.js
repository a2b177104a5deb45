// The scrolling part of a chat. It stays at the end while the person is there, and fetches more at its edges.

import { avatar } from "../app/faces.js";
import { authorOf, isRoom, ownerOf, party } from "../app/parties.js";
import { fill, h } from "../lib/dom.js";
import { gist } from "../lib/format.js";
import { sync } from "../lib/lists.js";
import { action, copy, empty, failure, iconButton, loading } from "../lib/widgets.js";
import { Conversation } from "./conversation.js";
import { historyItems } from "./history.js";
import { presentItems } from "./present.js";

const NEAR_END = 60;
const NEAR_EDGE = 800;

function welcome(id) {
  const { title, description } = party(ownerOf(id)) ?? {};
  const hint = isRoom(id)
    ? "Write to everyone, or type @ to address one bot."
    : "Write below to begin. Type @ to bring in a teammate, or / for commands.";
  return empty(avatar(ownerOf(id), "large"), title, [description, hint].filter(Boolean).join("\n"));
}

async function copyCode({ target }) {
  if (!target.matches("[data-copy]")) return;
  await copy(target.closest("figure").querySelector("pre").textContent.replace(/\n$/, ""));
  target.textContent = "Copied";
  setTimeout(() => (target.textContent = "Copy"), 1500);
}

export class Thread {
  #history = h("div");
  #present = h("div");
  #above = h("div");
  #content = h("div.thread", { onclick: copyCode }, this.#above, this.#history, this.#present);
  #scroller = h("div.scroll", { tabindex: 0, role: "region", "aria-label": "Messages" }, this.#content);
  #down = iconButton("down", "Go to the newest message", () => this.toEnd());
  element = h("div.thread-holder", this.#scroller, this.#down);
  atEnd = true;
  #top = 0;
  #firstUnread;
  #ready = false;
  #extending = false;

  /** `edit` takes a refused message back; `onChange` follows each change of what is shown, or of `atEnd`. */
  constructor(id, signal, { edit, onChange }) {
    Object.assign(this, { edit, onChange });
    this.conversation = new Conversation(id, signal, (arrived, streamed) => this.#draw(arrived, streamed));
    this.#down.hidden = true;
    this.#scroller.addEventListener("scroll", () => this.#scrolled(), { passive: true });
    // Unfolding something must not scroll it out of view.
    this.#content.addEventListener(
      "click",
      ({ target }) => target.closest("summary") && (this.atEnd = false),
    );
    const resizing = new ResizeObserver(() => (this.#stick(), this.#scrolled()));
    for (const element of [this.#content, this.#scroller]) resizing.observe(element);
    signal.addEventListener("abort", () => resizing.disconnect());
  }

  /** At the entry `at`, or else at the first of the `unread` newest ones. */
  async open(at, unread) {
    fill(this.#above, loading("Loading messages…"));
    try {
      await this.conversation.open(at);
    } catch (error) {
      return fill(
        this.#above,
        failure(error, () => this.open(at, unread)),
      );
    }
    const { entries } = this.conversation;
    const sinceOwn = entries.slice(entries.findLastIndex(({ author }) => author === "user") + 1);
    const news = sinceOwn.filter(({ role }) => role === "assistant" || role === "notice");
    this.#firstUnread = unread && (news.at(-unread) ?? news[0])?.id;
    this.#ready = true;
    this.#draw([]);
    const asking = this.#present.querySelector(".ask");
    const found = at && this.#history.querySelector(`[data-entry="${Number(at)}"]`);
    found?.classList.add("found");
    const start = found ?? (asking ? null : this.#history.querySelector(".unread"));
    start?.scrollIntoView({ block: found ? "center" : "start" });
    this.#scrolled();
  }

  async toEnd() {
    this.#firstUnread = null;
    if (this.conversation.newer) await this.conversation.open();
    this.atEnd = true;
    this.#stick();
  }

  #stick() {
    if (!this.atEnd) return;
    this.#scroller.scrollTop = this.#scroller.scrollHeight;
    this.#top = this.#scroller.scrollTop;
  }

  #draw(arrived, streamed) {
    if (!this.#ready) return;
    const { conversation } = this;
    const restore = !streamed && this.#holdPlace();
    if (!streamed) {
      if (this.atEnd) conversation.dropOldest();
      sync(this.#history, historyItems(conversation, this.#firstUnread));
    }
    sync(this.#present, conversation.newer ? [] : presentItems(conversation, this.edit));
    if (streamed) return;
    const blank = !conversation.entries.length && !this.#present.hasChildNodes();
    sync(this.#above, [
      blank && { key: "welcome", draw: () => welcome(conversation.id) },
      conversation.older && {
        key: "older",
        draw: () =>
          h(
            "div.empty",
            action("Older messages", () => conversation.loadOlder(), "quiet"),
          ),
      },
    ]);
    restore();
    this.#stick();
    if (arrived.length && !this.atEnd) this.#down.classList.add("news");
    for (const { role, author, text } of arrived) {
      if (role !== "tool" && author !== "user")
        document.getElementById("announcer").textContent = `${authorOf(author)}: ${gist(text)}`;
    }
    this.onChange();
  }

  /** Returns what puts the view back, after entries have come or gone above it. Safari would not see to that. */
  #holdPlace() {
    if (this.atEnd) return () => {};
    const { scrollTop } = this.#scroller;
    // A row may be redrawn, so each from the first in view on is a candidate.
    const anchors = [...this.#history.children]
      .map((row) => [row, row.offsetTop])
      .filter(([row, top]) => top + row.offsetHeight > scrollTop);
    return () => {
      const [anchor, before] = anchors.find(([row]) => row.isConnected) ?? [];
      if (anchor && anchor.offsetTop !== before)
        this.#top = this.#scroller.scrollTop = scrollTop + anchor.offsetTop - before;
    };
  }

  #scrolled() {
    if (!this.#ready) return;
    const { scrollTop, scrollHeight, clientHeight } = this.#scroller;
    const { older, newer } = this.conversation;
    const below = scrollHeight - scrollTop - clientHeight;
    const wasAtEnd = this.atEnd;
    // Content that grows moves the end away. Only the person's scrolling up leaves it.
    const movedUp = scrollTop < this.#top && below > 2;
    this.atEnd = !newer && !movedUp && (this.atEnd || below < NEAR_END);
    this.#top = scrollTop;
    this.#down.hidden = this.atEnd || (!newer && below < NEAR_END);
    if (this.atEnd) this.#down.classList.remove("news");
    if (this.atEnd !== wasAtEnd) this.onChange();
    if (older && scrollTop < NEAR_EDGE) this.#extend(() => this.conversation.loadOlder());
    else if (newer && below < NEAR_EDGE) this.#extend(() => this.conversation.loadNewer());
  }

  async #extend(load) {
    if (this.#extending) return;
    this.#extending = true;
    await load().finally(() => (this.#extending = false));
    // A page of folded tools adds no height, and so no scrolling follows it.
    if (this.element.isConnected) this.#scrolled();
  }
}
