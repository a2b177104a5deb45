// Picks a schedule. The controls write it in words, which the person may also type, and the server reads it back.

import { get, url } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { moment } from "../lib/format.js";
import { prose } from "../lib/widgets.js";
import { field, input, numberInput, select } from "./fields.js";

export const TIMEZONE = Intl.DateTimeFormat().resolvedOptions().timeZone;
const DAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
const PAUSE = 200;

// By name: its text, the controls that it shows, and its words.
const RHYTHMS = {
  weekdays: ["Every weekday", ["time"], ({ time }) => `every weekday at ${time}`],
  daily: ["Every day", ["time"], ({ time }) => `every day at ${time}`],
  weekly: ["Every week", ["day", "time"], ({ day, time }) => `every ${day} at ${time}`],
  monthly: ["Every month", ["date", "time"], ({ date, time }) => `every month on day ${date} at ${time}`],
  hours: ["Every few hours", ["hours"], ({ hours }) => `every ${hours}h`],
  once: ["Once", ["on", "time"], ({ on, time }) => `${on} at ${time}`],
  typed: ["As written below", []],
};

function controls() {
  const tomorrow = new Date(Date.now() + 86_400_000).toLocaleDateString("sv"); // Sweden writes year-month-day.
  return {
    day: field("Day", select(DAYS.map((day) => [day, day]))),
    date: field("Day of the month", numberInput(1, { max: 31 })),
    on: field("Date", input({ type: "date", value: tomorrow })),
    hours: field("Hours between runs", numberInput(2)),
    time: field("Time", input({ type: "time", value: "09:00" })),
  };
}

function reading({ next, note }) {
  return [h("p", `Next: ${next.slice(0, 3).map(moment).join(" · ")}`), note && h("p", prose(note))];
}

/** Returns the element, and the field that holds the schedule's words. */
export function schedulePicker(bot, routine) {
  const rhythm = select(
    Object.entries(RHYTHMS).map(([name, [text]]) => [name, text]),
    routine ? "typed" : "weekdays",
  );
  const words = input({ required: true, maxlength: 200, value: routine?.schedule });
  const [parts, preview] = [controls(), h("div.note", { role: "status" })];
  let timer;

  async function read() {
    const text = words.value.trim();
    const path = url`/bots/${bot}/schedule?text=${text}&timezone=${TIMEZONE}&routine=${routine?.id ?? ""}`;
    const unchanged = text === routine?.schedule;
    const content =
      !text || unchanged
        ? null
        : await get(path).then(reading, ({ message }) => h("p.problem", prose(message)));
    if (text === words.value.trim()) fill(preview, content);
  }

  function update() {
    const [, shown, phrase] = RHYTHMS[rhythm.value];
    for (const [name, part] of Object.entries(parts)) part.hidden = !shown.includes(name);
    if (phrase)
      words.value = phrase(Object.fromEntries(shown.map((name) => [name, parts[name].lastChild.value])));
    clearTimeout(timer);
    timer = setTimeout(read, PAUSE);
  }

  words.addEventListener("input", () => ((rhythm.value = "typed"), update()));
  update();
  const element = h(
    "div.stack",
    h("div.columns.short", { oninput: update }, field("Repeat", rhythm), Object.values(parts)),
    field("Schedule", words, "Or type it: “every 2h”, “every Mon and Thu at 9am”, or cron."),
    preview,
  );
  return [element, words];
}
