// Moves a bot or a room to a section of the roster. A section lasts while something is in it.

import { allContacts, sectionNames } from "../app/contacts.js";
import { api } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { dialog } from "../lib/popups.js";
import { textButton } from "../lib/widgets.js";
import { field, form, input } from "./fields.js";

/** @import { Contact } from "../app/contacts.js" */

/**
 * Opens the dialog that moves a bot or a room to a section.
 * @param {Contact} contact
 */
export function chooseSection({ id, title, section: current }) {
  /** @param {string} section */
  async function move(section) {
    await api("PATCH /web/look", { id, body: { section, pinned: false, hidden: false } });
    element.close();
  }
  const known = sectionNames(allContacts())
    .filter((one) => one !== current)
    .sort();
  const name = input({ required: true, maxlength: 40, placeholder: "Work", autofocus: true });
  const beside = current && textButton(`Take out of ${current}`, () => move(""));
  const element = dialog(
    `Move ${title}`,
    known.length &&
      h(
        "div.buttons",
        known.map((one) => textButton(one, () => move(one))),
      ),
    form({ submit: "Move", run: () => move(name.value), beside }, field("New section", name)),
  );
}
