// The files that go with the message being written. Each is uploaded as soon as it is chosen.

import { announce, on } from "../app/state.js";
import { post, url } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { size } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { keep, recall } from "../lib/kept.js";
import { iconButton, toast } from "../lib/widgets.js";

const MOST = 20;
const LARGEST = Number(document.getElementById("app").dataset.largestUpload);
// Of all chats, since an upload goes on when its chat is left.
const uploads = new Set();

export class Attachments {
  element = h("div.attachments");

  constructor(chat, signal) {
    this.chat = chat;
    on(["draft"], () => this.#draw(), signal);
    this.#draw();
  }

  get files() {
    return recall(`attached/${this.chat}`, []);
  }

  set files(files) {
    keep(`attached/${this.chat}`, files.length && files);
    announce("draft");
  }

  get #uploads() {
    return [...uploads].filter(({ chat }) => chat === this.chat);
  }

  get count() {
    return this.files.length + this.#uploads.length;
  }

  #draw() {
    const saved = ({ id, name, image }) =>
      h(
        "span.file",
        image ? h("img", { src: url`/api/uploads/${id}`, alt: "" }) : icon("file"),
        h("b", name),
        iconButton(
          "close",
          `Remove ${name}`,
          () => (this.files = this.files.filter((file) => file.id !== id)),
        ),
      );
    const coming = ({ name, cancel }) =>
      h(
        "span.file",
        h("span.spinner"),
        h("b", name),
        iconButton("close", `Cancel ${name}`, () => cancel.abort()),
      );
    fill(this.element, this.files.map(saved), this.#uploads.map(coming));
  }

  add(chosen) {
    for (const file of chosen) {
      if (this.count >= MOST) return toast(`A message holds ${MOST} files. Send the rest in another.`);
      if (file.size <= LARGEST) this.#upload(file);
      else
        toast(
          `${file.name} is ${size(file.size)}, and the limit is ${LARGEST >> 20} MB. Attach a smaller file.`,
        );
    }
  }

  #upload(file) {
    const upload = { chat: this.chat, name: file.name, cancel: new AbortController() };
    const { signal } = upload.cancel;
    upload.done = post(url`/uploads?name=${file.name}`, file, signal)
      .catch((error) => void (signal.aborted || toast(`${file.name} was not attached. ${error.message}`)))
      .then((saved) => {
        if (uploads.delete(upload)) this.files = [...this.files, saved].filter(Boolean);
        return saved;
      });
    uploads.add(upload);
    announce("draft");
  }

  /** Hands over the files, and for each unfinished upload a promise of its file, or of nothing if it fails. */
  take() {
    const [files, coming] = [this.files, this.#uploads];
    for (const upload of coming) uploads.delete(upload);
    this.files = [];
    return [files, coming.map(({ done }) => done)];
  }

  /** Takes the files that are dropped on `area` or pasted into it. */
  takeFrom(area) {
    const hasFiles = (event) => event.dataTransfer.types.includes("Files");
    area.addEventListener(
      "dragover",
      (event) => hasFiles(event) && (event.preventDefault(), area.classList.add("dropping")),
    );
    area.addEventListener(
      "dragleave",
      (event) => area.contains(event.relatedTarget) || area.classList.remove("dropping"),
    );
    area.addEventListener("drop", (event) => {
      area.classList.remove("dropping");
      if (hasFiles(event)) event.preventDefault();
      this.add(event.dataTransfer.files);
    });
    area.addEventListener("paste", (event) => {
      const { files, types } = event.clipboardData;
      // Office programs copy text along with a picture of it. The text is what is meant.
      if (!files.length || (types.includes("text/plain") && types.includes("text/html"))) return;
      event.preventDefault();
      this.add(files);
    });
  }
}
