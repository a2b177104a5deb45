// Where the person writes. The draft is kept in the browser, chat by chat.

import { ownerOf, titleOf } from "../app/parties.js";
import { on } from "../app/state.js";
import { post, url } from "../lib/api.js";
import { h, isTouch } from "../lib/dom.js";
import { keep, recall } from "../lib/kept.js";
import { iconButton, toast } from "../lib/widgets.js";
import { Attachments } from "./attachments.js";
import { completion } from "./completion.js";
import { send } from "./outbox.js";

const WAKE_EVERY = 30_000;
const LONGEST = Number(document.getElementById("app").dataset.longestMessage);

export class Composer {
  #woke = -Infinity;

  /** A command with a `run` is carried out here. The others are the server's. */
  constructor(chat, signal, commands, onSend) {
    Object.assign(this, { chat, commands, onSend });
    const name = `Message ${titleOf(ownerOf(chat))}`;
    this.field = h("textarea", {
      rows: 1,
      dir: "auto",
      placeholder: name,
      "aria-label": name,
      value: recall(`draft/${chat}`),
    });
    this.attachments = new Attachments(chat, signal);
    on(["draft"], () => this.#fit(), signal);
    this.stop = iconButton("stop", "Stop", commands["/stop"].run);
    this.sender = iconButton("send", "Send", () => this.#submit());
    this.stop.classList.add("stop");
    this.stop.hidden = true;
    this.sender.classList.add("send");
    // On a phone the keyboard would close.
    this.sender.addEventListener("mousedown", (event) => event.preventDefault());
    const chooser = h("input", { type: "file", multiple: true, hidden: true });
    chooser.addEventListener("change", () => (this.attachments.add(chooser.files), (chooser.value = "")));
    this.element = h(
      "div.composer",
      completion(this.field, chat, commands, () => this.#submit()),
      h(
        "div.box",
        this.attachments.element,
        h(
          "div.entry",
          iconButton("clip", "Attach files", () => chooser.click()),
          chooser,
          this.field,
          this.stop,
          this.sender,
        ),
      ),
    );
    this.field.addEventListener("input", () => (this.#changed(), this.#wake()));
    this.field.addEventListener("keydown", (event) => this.#onKey(event));
    this.field.addEventListener("paste", (event) => this.#onPaste(event));
  }

  /** Call once it is on the page. */
  mounted() {
    this.#fit();
    if (!isTouch()) this.field.focus();
  }

  /** Adds a message to what is being written. */
  takeBack({ text, attachments }) {
    this.attachments.files = [...this.attachments.files, ...attachments];
    this.#write([text, this.field.value].filter(Boolean).join("\n"));
    this.field.focus();
  }

  #write(text) {
    this.field.value = text;
    this.field.dispatchEvent(new Event("input"));
  }

  get #isBlank() {
    return !this.field.value.trim() && !this.attachments.count;
  }

  #changed() {
    keep(`draft/${this.chat}`, this.field.value.trim() && this.field.value);
    this.#fit();
  }

  #fit() {
    this.sender.ariaDisabled = this.#isBlank;
    // Measuring makes the browser lay out the page, which an empty field does not need.
    this.field.style.height = "";
    if (this.field.value) this.field.style.height = `${this.field.scrollHeight}px`;
  }

  /** A bot takes seconds to wake, which the person spends typing anyway. */
  #wake() {
    if (this.#isBlank || performance.now() - this.#woke < WAKE_EVERY) return;
    this.#woke = performance.now();
    post(url`/web/wake?id=${this.chat}`).catch(() => {});
  }

  #onKey(event) {
    // Safari ends a composition before the Enter that confirms it, and marks that with this code.
    if (event.defaultPrevented || event.isComposing || event.keyCode === 229) return;
    const sends = event.ctrlKey || event.metaKey || (!event.shiftKey && !isTouch());
    if (event.key !== "Enter" || !sends) return;
    event.preventDefault();
    this.#submit();
  }

  #onPaste(event) {
    const text = event.clipboardData.getData("text/plain");
    const { value, selectionStart, selectionEnd } = this.field;
    if (value.length - (selectionEnd - selectionStart) + text.length <= LONGEST) return;
    event.preventDefault();
    toast("That is more than a message holds, so it is attached as a file.");
    this.attachments.add([new File([text], "pasted.txt")]);
  }

  async #submit() {
    const text = this.field.value.trim();
    const run = Object.hasOwn(this.commands, text) && this.commands[text].run;
    if (this.#isBlank) return;
    if (text.length > LONGEST)
      return toast(`A message holds ${LONGEST.toLocaleString()} characters. Attach the rest as a file.`);
    if (!run) {
      send(this.chat, text, ...this.attachments.take());
      this.onSend();
    }
    this.#write("");
    if (run) await run();
  }
}
