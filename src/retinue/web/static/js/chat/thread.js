// The scrolling part of a chat. It stays at the end while the person is there, and fetches more at its edges.

import { avatar } from "../app/avatars.js";
import { authorName, findContact, isRoom, ownerOf } from "../app/contacts.js";
import { closestTo, fill, h, requireElement } from "../lib/dom.js";
import { excerpt, searchPattern } from "../lib/format.js";
import { syncList } from "../lib/lists.js";
import { copy, emptyState, iconButton, loadError, loadingNote, textButton } from "../lib/widgets.js";
import { Conversation } from "./conversation.js";
import { historyItems } from "./history.js";
import { pendingItems } from "./pending.js";

/** @import { UnsentMessage } from "../lib/storage.js" */
/** @import { Entry } from "../types.js" */

const NEAR_END_PX = 60;
const NEAR_EDGE_PX = 800;

/**
 * Makes the note that an empty chat shows.
 * @param {string} id
 */
function welcome(id) {
  const { title = "", description } = findContact(ownerOf(id)) ?? {};
  const hint = isRoom(id)
    ? "Write to everyone, or type @ to address one bot."
    : "Write below to begin. Type @ to bring in a teammate, or / for commands.";
  return emptyState(avatar(ownerOf(id), "large"), title, [description, hint].filter(Boolean).join("\n"));
}

/**
 * Copies a block of code if the click was on its Copy button.
 * @param {MouseEvent} event
 */
async function copyCode(event) {
  const button = closestTo(event, "[data-copy]");
  const code = button?.closest("figure")?.querySelector("pre");
  if (!button || !code) return;
  await copy(code.textContent.replace(/\n$/, ""));
  fill(button, "Copied");
  setTimeout(() => fill(button, "Copy"), 1500);
}

/**
 * Finds the first place in a message that fits a pattern.
 * @param {Element} message
 * @param {RegExp} pattern
 */
function findWords(message, pattern) {
  const texts = document.createTreeWalker(message.querySelector(".bubble") ?? message, NodeFilter.SHOW_TEXT);
  for (let node = texts.nextNode(); node; node = texts.nextNode()) {
    const found = pattern.exec(node.textContent ?? "");
    if (!found) continue;
    const range = new Range();
    range.setStart(node, found.index);
    range.setEnd(node, found.index + found[0].length);
    return range;
  }
  return null;
}

/** The scrolling list of one chat's messages. */
export class Thread {
  #history = h("div");
  #pending = h("div");
  #above = h("div");
  #content = h("div.thread", { onclick: copyCode }, this.#above, this.#history, this.#pending);
  #scroller = h("div.scroll", { tabindex: 0, role: "region", "aria-label": "Messages" }, this.#content);
  #down = iconButton("down", "Go to the newest message", () => this.toEnd());
  element = h("div.thread-holder", this.#scroller, this.#down);
  atEnd = true;
  #top = 0;
  /** @type {number | undefined} */
  #firstUnread;
  #ready = false;
  #extending = false;

  /**
   * @param {string} id
   * @param {AbortSignal} signal
   * @param {object} handlers
   * @param {(message: UnsentMessage) => void} handlers.edit It takes a refused message back for editing.
   * @param {(message: Entry) => void} handlers.editSent It takes the last message for editing.
   * @param {() => void} handlers.onChange It follows each change of what is shown, or of `atEnd`.
   */
  constructor(id, signal, { edit, editSent, onChange }) {
    this.edit = edit;
    this.editSent = editSent;
    this.onChange = onChange;
    this.conversation = new Conversation(id, signal, (arrived, streamed) => this.#draw(arrived, streamed));
    this.#down.hidden = true;
    this.#scroller.addEventListener("scroll", () => this.#scrolled(), { passive: true });
    // Unfolding something must not scroll it out of view.
    this.#content.addEventListener("click", (event) => {
      if (closestTo(event, "summary")) this.atEnd = false;
    });
    const resizing = new ResizeObserver(() => {
      this.#stick();
      this.#scrolled();
    });
    for (const element of [this.#content, this.#scroller]) resizing.observe(element);
    signal.addEventListener("abort", () => resizing.disconnect());
  }

  /**
   * Loads the chat, and scrolls to the entry `at`, or else to the first of the `unread` newest ones.
   * @param {string | null} at
   * @param {number} unread
   * @param {string | null} sought The search that found the entry.
   * @returns {Promise<void>}
   */
  async open(at, unread, sought) {
    fill(this.#above, loadingNote("Loading messages…"));
    try {
      await this.conversation.open(at);
    } catch (error) {
      fill(
        this.#above,
        loadError(error, () => this.open(at, unread, sought)),
      );
      return;
    }
    const { entries } = this.conversation;
    const sinceOwn = entries.slice(entries.findLastIndex(({ author }) => author === "user") + 1);
    const news = sinceOwn.filter(({ role }) => role === "assistant" || role === "notice");
    this.#firstUnread = unread ? (news.at(-unread) ?? news[0])?.id : undefined;
    this.#ready = true;
    this.#draw([]);
    const asking = this.#pending.querySelector(".ask");
    const found = at ? this.#history.querySelector(`[data-entry="${Number(at)}"]`) : null;
    found?.classList.add("found");
    const start = found ?? (asking ? null : this.#history.querySelector(".unread"));
    start?.scrollIntoView({ block: found ? "center" : "start" });
    const words = found && sought && findWords(found, searchPattern(sought));
    if (words) {
      const { top, height } = this.#scroller.getBoundingClientRect();
      this.#scroller.scrollTop += words.getBoundingClientRect().top - top - height / 2;
    }
    this.#scrolled();
  }

  /** Scrolls to the newest message, and stays there. */
  async toEnd() {
    this.#firstUnread = undefined;
    if (this.conversation.newer) await this.conversation.open();
    this.atEnd = true;
    this.#stick();
  }

  /** Keeps the end in view while the person is there. */
  #stick() {
    if (!this.atEnd) return;
    this.#scroller.scrollTop = this.#scroller.scrollHeight;
    this.#top = this.#scroller.scrollTop;
  }

  /**
   * Brings the page in step with the conversation.
   * @param {Entry[]} arrived
   * @param {boolean} [streamed] Whether only running turns can have changed.
   */
  #draw(arrived, streamed) {
    if (!this.#ready) return;
    const { conversation } = this;
    const restore = streamed ? undefined : this.#holdPlace();
    if (!streamed) {
      if (this.atEnd) conversation.dropOldest();
      syncList(this.#history, historyItems(conversation, this.editSent, this.#firstUnread));
    }
    syncList(this.#pending, conversation.newer ? [] : pendingItems(conversation, this.edit));
    if (streamed) return;
    const blank = !conversation.entries.length && !this.#pending.hasChildNodes();
    syncList(this.#above, [
      blank && { key: "welcome", draw: () => welcome(conversation.id) },
      conversation.older && {
        key: "older",
        draw: () =>
          h(
            "div.empty",
            textButton("Older messages", () => conversation.loadOlder(), "quiet"),
          ),
      },
    ]);
    restore?.();
    this.#stick();
    if (arrived.length && !this.atEnd) this.#down.classList.add("news");
    for (const { role, author, text } of arrived) {
      if (role !== "tool" && author !== "user")
        requireElement("#announcer", HTMLElement).textContent = `${authorName(author)}: ${excerpt(text)}`;
    }
    this.onChange();
  }

  /**
   * Notes the scroll position, and returns the function that restores it after entries have come or gone
   * above. Safari would not do that by itself.
   */
  #holdPlace() {
    if (this.atEnd) return () => {};
    const { scrollTop } = this.#scroller;
    // A row may be redrawn, so each from the first in view on is a candidate.
    const anchors = [...this.#history.children]
      .filter((row) => row instanceof HTMLElement)
      .map((row) => ({ row, top: row.offsetTop }))
      .filter(({ row, top }) => top + row.offsetHeight > scrollTop);
    return () => {
      const anchor = anchors.find(({ row }) => row.isConnected);
      if (!anchor || anchor.row.offsetTop === anchor.top) return;
      this.#top = scrollTop + anchor.row.offsetTop - anchor.top;
      this.#scroller.scrollTop = this.#top;
    };
  }

  /** Notes whether the person is at the end, and fetches more near an edge. */
  #scrolled() {
    if (!this.#ready) return;
    const { scrollTop, scrollHeight, clientHeight } = this.#scroller;
    const { older, newer } = this.conversation;
    const below = scrollHeight - scrollTop - clientHeight;
    const wasAtEnd = this.atEnd;
    // Content that grows moves the end away. Only the person's scrolling up leaves it.
    const movedUp = scrollTop < this.#top && below > 2;
    this.atEnd = !newer && !movedUp && (this.atEnd || below < NEAR_END_PX);
    this.#top = scrollTop;
    this.#down.hidden = this.atEnd || (!newer && below < NEAR_END_PX);
    if (this.atEnd) this.#down.classList.remove("news");
    if (this.atEnd !== wasAtEnd) this.onChange();
    if (older && scrollTop < NEAR_EDGE_PX) this.#extend(() => this.conversation.loadOlder());
    else if (newer && below < NEAR_EDGE_PX) this.#extend(() => this.conversation.loadNewer());
  }

  /**
   * Fetches one more page, unless one is on its way.
   * @param {() => Promise<void>} loadPage
   */
  async #extend(loadPage) {
    if (this.#extending) return;
    this.#extending = true;
    await loadPage().finally(() => {
      this.#extending = false;
    });
    // A page of folded tools adds no height, and so no scrolling follows it.
    if (this.element.isConnected) this.#scrolled();
  }
}
