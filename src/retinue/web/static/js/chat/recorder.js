// Records the microphone for the composer.

import { fill, h } from "../lib/dom.js";
import { iconButton, toast } from "../lib/widgets.js";

const MAX_MINUTES = 10;

/** Opens the microphone, or says why it cannot be opened. */
async function openMicrophone() {
  if (!isSecureContext)
    throw new Error("A browser records only on HTTPS or localhost. Attach an audio file, or set up HTTPS.");
  try {
    return await navigator.mediaDevices.getUserMedia({ audio: true });
  } catch (error) {
    const refused = error instanceof DOMException && error.name === "NotAllowedError";
    throw new Error(
      refused
        ? "The browser does not let Retinue use the microphone. Allow it in this site's settings."
        : "No microphone can be used. Connect one, or attach an audio file.",
    );
  }
}

/** The Record button, and the bar that shows while it records. */
export class Recorder {
  bar = h("div.composer-bar.recording", { hidden: true });
  button = iconButton("mic", "Record", () => (this.isRecording ? this.finish() : this.#start()));
  /** @type {MediaRecorder | undefined} */
  #recorder;
  #ended = Promise.resolve();
  #discarded = false;

  /**
   * @param {AbortSignal} signal Leaving the chat finishes the recording.
   * @param {(recording: File) => void} onRecorded
   * @param {() => void} onChange It follows each start and end.
   */
  constructor(signal, onRecorded, onChange) {
    this.signal = signal;
    this.onRecorded = onRecorded;
    this.onChange = onChange;
    this.button.ariaPressed = "false";
    signal.addEventListener("abort", () => this.finish());
  }

  get isRecording() {
    return Boolean(this.#recorder);
  }

  /** Ends the recording, and resolves once it has been handed over. */
  finish() {
    this.#recorder?.stop();
    return this.#ended;
  }

  async #start() {
    const recorder = new MediaRecorder(await openMicrophone());
    /** @type {Blob[]} */
    const pieces = [];
    recorder.addEventListener("dataavailable", ({ data }) => pieces.push(data));
    this.#discarded = this.signal.aborted;
    const clock = this.#show(recorder);
    this.#ended = new Promise((resolve) => {
      recorder.addEventListener("stop", () => {
        clearInterval(clock);
        for (const track of recorder.stream.getTracks()) track.stop();
        this.#setRecorder(undefined);
        // Safari records MP4, and the others WebM or Ogg. Services tell them apart by the name.
        const type = pieces[0]?.type ?? "";
        const format = type.includes("mp4") ? "m4a" : type.includes("ogg") ? "ogg" : "webm";
        const recording = new File(pieces, `recording.${format}`, { type: `audio/${format}` });
        if (!this.#discarded && recording.size) this.onRecorded(recording);
        resolve();
      });
    });
    recorder.start();
    if (this.#discarded) recorder.stop();
  }

  /**
   * Shows the bar, and returns the timer that keeps its clock going.
   * @param {MediaRecorder} recorder
   */
  #show(recorder) {
    const [began, time] = [Date.now(), h("time", "0:00")];
    const discard = iconButton("trash", "Discard the recording", () => {
      this.#discarded = true;
      return this.finish();
    });
    fill(this.bar, h("span", "Recording ", time), discard);
    this.#setRecorder(recorder);
    return setInterval(() => {
      const seconds = Math.round((Date.now() - began) / 1000);
      fill(time, `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`);
      if (seconds < MAX_MINUTES * 60) return;
      toast(`A recording lasts at most ${MAX_MINUTES} minutes. Record the rest in another.`);
      this.finish();
    }, 1000);
  }

  /** @param {MediaRecorder | undefined} recorder */
  #setRecorder(recorder) {
    this.#recorder = recorder;
    this.bar.hidden = !recorder;
    this.button.ariaPressed = String(Boolean(recorder));
    this.onChange();
  }
}
