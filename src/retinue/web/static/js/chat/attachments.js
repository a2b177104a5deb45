// The files that go with the message being written. Each is uploaded as soon as it is chosen.

import { announce, on } from "../app/state.js";
import { api, url } from "../lib/api.js";
import { fill, flatten, h, requireElement } from "../lib/dom.js";
import { errorText, fileSize } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { readStored, writeStored } from "../lib/storage.js";
import { iconButton, toast } from "../lib/widgets.js";

/** @import { Attachment } from "../types.js" */

const MAX_FILES = 20;
const MAX_FILE_BYTES = Number(requireElement("#app", HTMLElement).dataset.largestUpload);

/**
 * A file on its way to the server.
 * @typedef {object} Upload
 * @property {string} chat
 * @property {string} name
 * @property {AbortController} cancel
 * @property {Promise<Attachment | undefined>} done It gives nothing if the upload fails.
 */

/**
 * The unfinished uploads of all chats, since an upload goes on when its chat is left.
 * @type {Set<Upload>}
 */
const uploads = new Set();

/** The attached files of one chat's composer. */
export class Attachments {
  element = h("div.attachments");

  /**
   * @param {string} chat
   * @param {AbortSignal} signal
   */
  constructor(chat, signal) {
    this.chat = chat;
    on(["draft"], () => this.#draw(), signal);
    this.#draw();
  }

  /**
   * The files that have arrived at the server.
   * @returns {Attachment[]}
   */
  get files() {
    return readStored(`attached/${this.chat}`) ?? [];
  }

  set files(files) {
    writeStored(`attached/${this.chat}`, files.length > 0 && files);
    announce("draft");
  }

  get #uploads() {
    return [...uploads].filter(({ chat }) => chat === this.chat);
  }

  get count() {
    return this.files.length + this.#uploads.length;
  }

  #draw() {
    /** @param {Attachment} file */
    const saved = ({ id, name, image }) =>
      h(
        "span.file",
        image ? h("img", { src: url`/api/uploads/${id}`, alt: "" }) : icon("file"),
        h("b", name),
        iconButton("close", `Remove ${name}`, () => {
          this.files = this.files.filter((file) => file.id !== id);
        }),
      );
    /** @param {Upload} upload */
    const coming = ({ name, cancel }) =>
      h(
        "span.file",
        h("span.spinner"),
        h("b", name),
        iconButton("close", `Cancel ${name}`, () => cancel.abort()),
      );
    fill(this.element, this.files.map(saved), this.#uploads.map(coming));
  }

  /**
   * Uploads files, as far as their number and their sizes allow.
   * @param {Iterable<File>} chosen
   */
  add(chosen) {
    for (const file of chosen) {
      if (this.count >= MAX_FILES)
        return toast(`A message holds ${MAX_FILES} files. Send the rest in another.`);
      if (file.size <= MAX_FILE_BYTES) this.#upload(file);
      else
        toast(
          `${file.name} is ${fileSize(file.size)}, and the limit is ${MAX_FILE_BYTES >> 20} MB. Attach a smaller file.`,
        );
    }
  }

  /**
   * Uploads a recording, and gives its words in its place. Without any, or once it has been sent, it stays a
   * file, so that nothing said is lost.
   * @param {File} recording
   * @param {AbortSignal} wanted It aborts when nothing can take the words any more.
   */
  async dictate(recording, wanted) {
    const saved = await this.#upload(recording);
    if (!saved?.transcript || wanted.aborted || !this.files.some(({ id }) => id === saved.id)) return "";
    this.files = this.files.filter(({ id }) => id !== saved.id);
    return saved.transcript;
  }

  /**
   * Has an uploaded audio file transcribed, and says so if that fails.
   * @param {Attachment} file
   * @param {AbortSignal} signal
   */
  async #transcribe(file, signal) {
    const body = { upload: file.id };
    // If this request fails, the server tries again when the message is sent.
    const heard = await api("POST /chats/{id}/transcripts", { id: this.chat, body, signal }).catch(
      () => file,
    );
    signal.throwIfAborted();
    if (heard.problem) toast(`${file.name} was not transcribed. ${heard.problem}`);
    return heard;
  }

  /**
   * Starts to upload a file.
   * @param {File} file
   */
  #upload(file) {
    const cancel = new AbortController();
    const done = api("POST /uploads", { name: file.name, body: file, signal: cancel.signal })
      .then((saved) => (file.type.startsWith("audio/") ? this.#transcribe(saved, cancel.signal) : saved))
      .catch((error) => {
        if (!cancel.signal.aborted) toast(`${file.name} was not attached. ${errorText(error)}`);
        return undefined;
      })
      .then((saved) => {
        if (uploads.delete(upload)) this.files = flatten([this.files, saved]);
        return saved;
      });
    /** @type {Upload} */
    const upload = { chat: this.chat, name: file.name, cancel, done };
    uploads.add(upload);
    announce("draft");
    return done;
  }

  /**
   * Hands over the files, and for each unfinished upload a promise of its file, or of nothing if it fails.
   * @returns {[Attachment[], Upload["done"][]]}
   */
  take() {
    const [files, coming] = [this.files, this.#uploads];
    for (const upload of coming) uploads.delete(upload);
    this.files = [];
    return [files, coming.map(({ done }) => done)];
  }

  /**
   * Takes the files that are dropped on `area` or pasted into it.
   * @param {HTMLElement} area
   */
  takeFrom(area) {
    /** @param {DragEvent} event */
    const hasFiles = (event) => event.dataTransfer?.types.includes("Files");
    area.addEventListener("dragover", (event) => {
      if (!hasFiles(event)) return;
      event.preventDefault();
      area.classList.add("dropping");
    });
    area.addEventListener("dragleave", ({ relatedTarget }) => {
      if (!(relatedTarget instanceof Node && area.contains(relatedTarget))) area.classList.remove("dropping");
    });
    area.addEventListener("drop", (event) => {
      area.classList.remove("dropping");
      if (hasFiles(event)) event.preventDefault();
      this.add(event.dataTransfer?.files ?? []);
    });
    area.addEventListener("paste", (event) => {
      if (!event.clipboardData) return;
      const { files, types } = event.clipboardData;
      // Office programs copy text along with a picture of it. The text is what is meant.
      if (!files.length || (types.includes("text/plain") && types.includes("text/html"))) return;
      event.preventDefault();
      this.add(files);
    });
  }
}
