// Makes a routine, or edits one.

import { patch, post, url } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { dialog } from "../lib/popups.js";
import { field, form, input, switchInput, switchRow } from "./fields.js";
import { TIMEZONE, schedulePicker } from "./schedule.js";
import { Typed } from "./typed.js";

export function editRoutine(bot, routine) {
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
  const [picker, words] = schedulePicker(bot, routine);
  const remember = switchInput(routine?.remember ?? true);
  const typed = new Typed(`routine/${bot}/${routine?.id ?? ""}`, { name, task });

  async function run() {
    // Sending a schedule again would start an interval afresh.
    const schedule = words.value !== routine?.schedule && { schedule: words.value, timezone: TIMEZONE };
    const body = { name: name.value, prompt: task.value, remember: remember.checked, ...schedule };
    await (routine
      ? patch(url`/bots/${bot}/routines/${routine.id}`, body)
      : post(url`/bots/${bot}/routines`, body));
    typed.forget();
    element.close();
  }

  const element = dialog(
    routine ? "Edit the routine" : "New routine",
    form(
      { submit: routine ? "Save" : "Create", busy: "Saving…", run },
      typed.note,
      field("Name", name),
      field("Task", task),
      picker,
      switchRow("Show each run the previous result", remember),
    ),
  );
}
