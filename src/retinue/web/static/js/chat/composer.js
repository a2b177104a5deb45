// The field in which the person writes. The draft is stored in the browser, chat by chat.

import { ownerOf, titleOf } from "../app/contacts.js";
import { on } from "../app/state.js";
import { api } from "../lib/api.js";
import { h, isTouch, requireElement } from "../lib/dom.js";
import { readStored, writeStored } from "../lib/storage.js";
import { iconButton, toast } from "../lib/widgets.js";
import { Attachments } from "./attachments.js";
import { completion } from "./completion.js";
import { waitingAnswer } from "./inbox-card.js";
import { send } from "./outbox.js";
import { Recorder } from "./recorder.js";

/** @import { Commands } from "./commands.js" */
/** @import { Attachment, Entry } from "../types.js" */

const WAKE_INTERVAL_MS = 30_000;
const MAX_MESSAGE_LENGTH = Number(requireElement("#app", HTMLElement).dataset.longestMessage);

/** The text field of one chat, with its attachments and its Send and Stop buttons. */
export class Composer {
  #woke = -Infinity;
  #editingBar = h(
    "div.composer-bar",
    h("span", "Editing your last message. Sending replaces it and its reply."),
    iconButton("close", "Cancel editing", () => this.#endEdit()),
  );

  /**
   * @param {string} chat
   * @param {AbortSignal} signal
   * @param {Commands} commands
   * @param {{ onSend: () => void, onEditLast: () => unknown }} handlers
   */
  constructor(chat, signal, commands, { onSend, onEditLast }) {
    this.chat = chat;
    this.commands = commands;
    this.onSend = onSend;
    this.onEditLast = onEditLast;
    const name = `Message ${titleOf(ownerOf(chat))}`;
    this.field = h("textarea", {
      rows: 1,
      dir: "auto",
      placeholder: name,
      "aria-label": name,
      value: readStored(`draft/${chat}`),
    });
    this.attachments = new Attachments(chat, signal);
    on(["draft"], () => this.#fit(), signal);
    this.recorder = new Recorder(
      signal,
      (recording) => this.#dictate(recording, signal),
      () => this.#fit(),
    );
    this.stop = iconButton("stop", "Stop", () => commands.actions.get("/stop")?.());
    this.sender = iconButton("send", "Send", () => this.#submit());
    this.stop.classList.add("stop");
    this.stop.hidden = true;
    this.sender.classList.add("send");
    // On a phone the keyboard would close.
    this.sender.addEventListener("mousedown", (event) => event.preventDefault());
    const chooser = h("input", { type: "file", multiple: true, hidden: true });
    chooser.addEventListener("change", () => {
      this.attachments.add(chooser.files ?? []);
      chooser.value = "";
    });
    this.element = h(
      "div.composer",
      completion(this.field, chat, commands, () => this.#submit()),
      h(
        "div.box",
        this.#editingBar,
        this.recorder.bar,
        this.attachments.element,
        h(
          "div.entry",
          iconButton("clip", "Attach files", () => chooser.click()),
          chooser,
          this.field,
          this.recorder.button,
          this.stop,
          this.sender,
        ),
      ),
    );
    this.field.addEventListener("input", () => {
      this.#saveDraft();
      this.#wake();
    });
    this.field.addEventListener("keydown", (event) => this.#onKey(event));
    this.field.addEventListener("paste", (event) => this.#onPaste(event));
  }

  /** Sizes and focuses the field. Call it once the composer is on the page. */
  mounted() {
    this.#fit();
    if (!isTouch()) this.field.focus();
  }

  /**
   * Adds a message to what is being written.
   * @param {{ text: string, attachments: Attachment[] }} message
   */
  addToDraft({ text, attachments }) {
    this.attachments.files = [...this.attachments.files, ...attachments];
    this.#write([text, this.field.value].filter(Boolean).join("\n"));
    this.field.focus();
  }

  /**
   * Puts the last message in the field, to be sent in its own place. What was being written is set aside.
   * @param {Entry} message
   */
  edit({ turn, text, data }) {
    if (!turn) return;
    const draft = this.#editing?.draft ?? { text: this.field.value, attachments: this.attachments.files };
    writeStored(`editing/${this.chat}`, { turn, draft });
    const files = data.attachments ?? [];
    // What is corrected in a voice message is its words.
    const spoken = text ? [] : files.filter(({ transcript }) => transcript);
    this.attachments.files = files.filter((file) => !spoken.includes(file));
    this.#write(text || spoken.map(({ transcript }) => transcript).join("\n\n"));
    this.field.focus();
  }

  get #editing() {
    return readStored(`editing/${this.chat}`);
  }

  /** Empties the field, and brings back what was set aside for an edit. */
  #endEdit() {
    const draft = this.#editing?.draft;
    writeStored(`editing/${this.chat}`, null);
    if (draft) this.attachments.files = draft.attachments;
    this.#write(draft?.text ?? "");
  }

  /**
   * Adds a recording's words to what is being written.
   * @param {File} recording
   * @param {AbortSignal} signal
   */
  async #dictate(recording, signal) {
    const words = await this.attachments.dictate(recording, signal);
    if (!words) return;
    this.#write([this.field.value.trimEnd(), words].filter(Boolean).join(" "));
    if (!isTouch()) this.field.focus();
  }

  /**
   * Replaces the text, as if the person had typed it.
   * @param {string} text
   */
  #write(text) {
    this.field.value = text;
    this.field.dispatchEvent(new Event("input"));
  }

  get #isBlank() {
    return !this.field.value.trim() && !this.attachments.count && !this.recorder.isRecording;
  }

  #saveDraft() {
    writeStored(`draft/${this.chat}`, this.field.value.trim() ? this.field.value : null);
    this.#fit();
  }

  /** Fits the field's height and the Send button to what is written. */
  #fit() {
    this.#editingBar.hidden = !this.#editing;
    this.sender.ariaDisabled = String(this.#isBlank);
    // Measuring makes the browser lay out the page, which an empty field does not need.
    this.field.style.height = "";
    if (this.field.value) this.field.style.height = `${this.field.scrollHeight}px`;
  }

  /** Wakes the bot while the person types, since waking takes seconds. */
  #wake() {
    if (this.#isBlank || performance.now() - this.#woke < WAKE_INTERVAL_MS) return;
    this.#woke = performance.now();
    api("POST /web/wake", { id: this.chat }).catch(() => {});
  }

  /**
   * Sends the message on Enter. The up arrow in an empty field edits the last one, and Escape ends that.
   * @param {KeyboardEvent} event
   */
  #onKey(event) {
    // Safari ends a composition before the Enter that confirms it, and marks that with this code.
    if (event.defaultPrevented || event.isComposing || event.keyCode === 229) return;
    if (event.key === "ArrowUp" && this.#isBlank && !event.altKey) {
      event.preventDefault();
      this.onEditLast();
    } else if (event.key === "Escape" && this.#editing) {
      event.preventDefault();
      this.#endEdit();
    }
    const sends = event.ctrlKey || event.metaKey || (!event.shiftKey && !isTouch());
    if (event.key !== "Enter" || !sends) return;
    event.preventDefault();
    this.#submit();
  }

  /**
   * Attaches a pasted text as a file if it is too long for a message.
   * @param {ClipboardEvent} event
   */
  #onPaste(event) {
    const text = event.clipboardData?.getData("text/plain") ?? "";
    const { value, selectionStart, selectionEnd } = this.field;
    if (value.length - (selectionEnd - selectionStart) + text.length <= MAX_MESSAGE_LENGTH) return;
    event.preventDefault();
    toast("That is more than a message holds, so it is attached as a file.");
    this.attachments.add([new File([text], "pasted.txt")]);
  }

  /** Sends what is written, or runs it if it is a command of this page. */
  async #submit() {
    if (this.recorder.isRecording) await this.recorder.finish();
    const text = this.field.value.trim();
    const run = this.commands.actions.get(text);
    const replaces = this.#editing?.turn;
    if (this.#isBlank) return;
    if (text.length > MAX_MESSAGE_LENGTH)
      return toast(
        `A message holds ${MAX_MESSAGE_LENGTH.toLocaleString()} characters. Attach the rest as a file.`,
      );
    // As a message it would wait behind the very question that it answers.
    const answer = !text.startsWith("/") && !this.attachments.count && !replaces && waitingAnswer(this.chat);
    if (answer) {
      this.#write("");
      return answer(text).catch((error) => {
        this.addToDraft({ text, attachments: [] });
        throw error;
      });
    }
    if (run) {
      this.#write("");
      return run();
    }
    send(this.chat, text, ...this.attachments.take(), replaces);
    this.onSend();
    this.#endEdit();
  }
}
