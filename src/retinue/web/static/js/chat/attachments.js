// The files that go with the message being written. Each is uploaded as soon as it is chosen.

import { post, url } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { size } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { iconButton, toast } from "../lib/widgets.js";

const MOST = 20;
const LARGEST = Number(document.getElementById("app").dataset.largestUpload);

export class Attachments {
  element = h("div.attachments");
  #uploads = new Set();

  constructor(files, onChange) {
    this.onChange = onChange;
    this.set(files);
  }

  set(files) {
    this.files = files;
    fill(
      this.element,
      files.map((file) => this.#chip(file)),
      [...this.#uploads].map(({ name }) => h("span.file", h("span.spinner"), h("b", name))),
    );
  }

  #chip(file) {
    const drop = () => (this.set(this.files.filter((other) => other !== file)), this.onChange());
    const symbol = file.image ? h("img", { src: url`/api/uploads/${file.id}`, alt: "" }) : icon("file");
    return h("span.file", symbol, h("b", file.name), iconButton("close", `Remove ${file.name}`, drop));
  }

  add(chosen) {
    for (const file of chosen) {
      if (this.files.length + this.#uploads.size >= MOST)
        return toast(`A message holds ${MOST} files. Send the rest in another.`);
      if (file.size <= LARGEST) this.#upload(file);
      else
        toast(
          `${file.name} is ${size(file.size)}, and the limit is ${LARGEST >> 20} MB. Attach a smaller file.`,
        );
    }
  }

  #upload(file) {
    const upload = { name: file.name };
    this.#uploads.add(upload);
    this.set(this.files);
    upload.done = post(url`/uploads?name=${file.name}`, file)
      .then(
        (saved) => this.files.push(saved),
        (error) => void toast(`${file.name} was not attached. ${error.message}`),
      )
      .finally(() => (this.#uploads.delete(upload), this.set(this.files), this.onChange()));
  }

  get busy() {
    return this.#uploads.size > 0;
  }

  /** Resolves, when the uploads have ended, to whether all succeeded. */
  async uploaded() {
    return (await Promise.all([...this.#uploads].map(({ done }) => done))).every(Boolean);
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
