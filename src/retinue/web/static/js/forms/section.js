// Moves a bot or a room to a section of the roster. A section lasts while something is in it.

import { parties } from "../app/parties.js";
import { h } from "../lib/dom.js";
import { dialog } from "../lib/popups.js";
import { action } from "../lib/widgets.js";
import { arrange } from "../roster/actions.js";
import { field, form, input } from "./fields.js";

export function chooseSection({ id, title, section: current }) {
  const move = (section) =>
    arrange(id, { section, pinned: false, hidden: false }).then(() => element.close());
  const known = [...new Set(parties().map(({ section }) => section))]
    .filter((one) => one && one !== current)
    .sort();
  const name = input({ required: true, maxlength: 40, placeholder: "Work", autofocus: true });
  const beside = current && action(`Take out of ${current}`, () => move(""));
  const element = dialog(
    `Move ${title}`,
    known.length &&
      h(
        "div.buttons",
        known.map((one) => action(one, () => move(one))),
      ),
    form({ submit: "Move", run: () => move(name.value), beside }, field("New section", name)),
  );
}
