// The dialog that makes a routine or edits one, with its picker of schedules.

import { state } from "../app/state.js";
import { api, ownerZone, TIMEZONE } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { dateAndTime, errorText, showsSameTime } from "../lib/format.js";
import { dialog } from "../lib/popups.js";
import { withInlineCode } from "../lib/widgets.js";
import { showWebhook } from "../routines/webhook.js";
import { FormDraft } from "./draft.js";
import { field, form, input, numberInput, select, switchInput, switchRow } from "./fields.js";

/** @import { Routine, SchedulePreview } from "../types.js" */

/**
 * Opens the dialog for a routine, or for a new one.
 * @param {string} bot
 * @param {Routine} [routine]
 */
export async function editRoutine(bot, routine) {
  const timezone = await ownerZone();
  const name = input({
    required: true,
    maxlength: 100,
    placeholder: "Morning brief",
    value: routine?.name,
    autofocus: true,
  });
  const task = h("textarea", {
    required: true,
    rows: 4,
    placeholder: "Sum up what changed in my projects since yesterday.",
    value: routine?.prompt,
  });
  const [picker, words] = schedulePicker(bot, timezone, routine);
  const remember = switchInput(routine?.remember ?? true);
  /** @type {[string, string][]} */
  const rooms = [...state.rooms.values()].map(({ id, name }) => [id, `The room ${name}`]);
  const room = select([["", "This bot"], ...rooms], routine?.room ?? "");
  const deliver = input({ placeholder: "telegram", value: routine?.deliver ?? "" });
  const draft = new FormDraft(`routine/${bot}/${routine?.id ?? ""}`, { name, task, words, deliver });

  async function run() {
    const { name, task: prompt, words: schedule = routine ? undefined : words.value } = draft.changes;
    const switched = remember.checked !== routine?.remember && { remember: remember.checked };
    const moved = room.value !== (routine?.room ?? "") && { room: room.value };
    const body = { name, prompt, schedule, timezone, deliver: draft.changes.deliver, ...switched, ...moved };
    const { webhook } = await (routine
      ? api("PATCH /bots/{bot}/routines/{id}", { bot, id: routine.id, body })
      : api("POST /bots/{bot}/routines", { bot, body }));
    draft.forget();
    element.close();
    if (webhook) showWebhook(webhook);
  }

  const element = dialog(
    routine ? "Edit the routine" : "New routine",
    form(
      { submit: routine ? "Save" : "Create", busy: "Saving…", run },
      draft.note,
      field("Name", name),
      field("Task", task),
      rooms.length > 0 && field("For", room, "In a room, the task is posted for its bots to discuss."),
      picker,
      field(
        "Also send the result to",
        deliver,
        "A messenger that this bot is connected to. Leave this empty to get the result only in the chat.",
      ),
      switchRow("Show each run the previous result", remember),
    ),
  );
}

const DAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
const DEBOUNCE_MS = 200;

/** @typedef {(values: Record<string, string>) => string} Phrase */

/**
 * The frequencies that can be chosen, each with the controls that it shows and the words for their values.
 * @type {Record<string, [text: string, controls: string[], phrase?: Phrase]>}
 */
const FREQUENCIES = {
  weekdays: ["Every weekday", ["time"], ({ time }) => `every weekday at ${time}`],
  daily: ["Every day", ["time"], ({ time }) => `every day at ${time}`],
  weekly: ["Every week", ["day", "time"], ({ day, time }) => `every ${day} at ${time}`],
  monthly: ["Every month", ["date", "time"], ({ date, time }) => `every month on day ${date} at ${time}`],
  hours: ["Every few hours", ["hours"], ({ hours }) => `every ${hours}h`],
  once: ["Once", ["on", "time"], ({ on, time }) => `${on} at ${time}`],
  webhook: ["On a webhook", [], () => "on webhook"],
  watch: ["When a page changes", ["page"], ({ page }) => `when ${page || "https://…"} changes`],
  typed: ["As written below", []],
};

/**
 * Makes the controls from which a schedule's words are put together.
 * @returns {Record<string, { control: HTMLInputElement | HTMLSelectElement, element: HTMLElement }>}
 */
function scheduleParts() {
  const tomorrow = new Date(Date.now() + 86_400_000).toLocaleDateString("sv"); // Sweden writes year-month-day.
  /**
   * @param {string} name
   * @param {HTMLInputElement | HTMLSelectElement} control
   */
  const part = (name, control) => ({ control, element: field(name, control) });
  return {
    day: part("Day", select(DAYS.map((day) => [day, day]))),
    date: part("Day of the month", numberInput(1, { max: 31 })),
    on: part("Date", input({ type: "date", value: tomorrow })),
    hours: part("Hours between runs", numberInput(2)),
    page: part("Address", input({ type: "url", placeholder: "https://example.org/prices" })),
    time: part("Time", input({ type: "time", value: "09:00" })),
  };
}

/**
 * Shows when a schedule would run.
 * @param {SchedulePreview} preview
 */
function nextRuns({ next, note, timezone }) {
  return [
    !showsSameTime(timezone, TIMEZONE) &&
      h("p", `The schedule uses the time zone ${timezone}. In your time, that is:`),
    next.length > 0 && h("p", `Next: ${next.slice(0, 3).map(dateAndTime).join(" · ")}`),
    note && h("p", withInlineCode(note)),
  ];
}

/**
 * Makes the controls for a schedule. They write it in words, which the person may also type, and the server
 * reads it back.
 * @param {string} bot
 * @param {string} timezone
 * @param {Routine} [routine]
 * @returns {[picker: HTMLElement, words: HTMLInputElement]}
 */
function schedulePicker(bot, timezone, routine) {
  const frequency = select(
    Object.entries(FREQUENCIES).map(([name, [text]]) => [name, text]),
    routine ? "typed" : "weekdays",
  );
  const words = input({ required: true, maxlength: 2000, value: routine?.schedule });
  const [parts, preview] = [scheduleParts(), h("div.note", { role: "status" })];
  let timer = 0;

  async function showPreview() {
    const text = words.value.trim();
    const query = { bot, text, timezone, routine: routine?.id ?? "" };
    const unchanged = text === routine?.schedule;
    const content =
      !text || unchanged
        ? null
        : await api("GET /bots/{bot}/schedule", query).then(nextRuns, (error) =>
            h("p.problem", withInlineCode(errorText(error))),
          );
    if (text === words.value.trim()) fill(preview, content);
  }

  function update() {
    const [, shown, phrase] = FREQUENCIES[frequency.value];
    for (const [name, part] of Object.entries(parts)) part.element.hidden = !shown.includes(name);
    if (phrase)
      words.value = phrase(Object.fromEntries(shown.map((name) => [name, parts[name].control.value])));
    clearTimeout(timer);
    timer = setTimeout(showPreview, DEBOUNCE_MS);
  }

  let picked = "";
  words.addEventListener("input", () => {
    if (words.value !== picked) frequency.value = "typed";
    update();
  });
  /** Writes what was picked as if it were typed, so that the draft has it. */
  function onPick() {
    update();
    picked = words.value;
    words.dispatchEvent(new Event("input"));
  }
  update();
  const element = h(
    "div.stack",
    h(
      "div.columns.short",
      { oninput: onPick },
      field("Repeat", frequency),
      Object.values(parts).map(({ element }) => element),
    ),
    field("Schedule", words, "Or type it: “every 2h”, “every Mon and Thu at 9am”, or cron."),
    preview,
  );
  return [element, words];
}
