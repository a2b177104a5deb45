// Grants another machine a key to this one.

import { post } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { dialog } from "../lib/popups.js";
import { copyLine } from "../lib/widgets.js";
import { exactInput, field, form, select } from "./fields.js";

export const SCOPES = { message: "May message bots", manage: "May manage bots" };

export function grantKey() {
  const name = exactInput({ required: true, placeholder: "laptop", autofocus: true });
  const scope = select(Object.entries(SCOPES));
  const place = h(
    "div.stack",
    form({ submit: "Grant", run }, field("Machine", name), field("What it may do", scope)),
  );
  async function run() {
    const { key } = await post("/keys", { name: name.value, scope: scope.value });
    fill(place, h("p", "Copy it now. It is shown this once."), copyLine(key, "Copy the key"))
      .querySelector("button")
      .focus();
  }
  dialog("Grant a key", place);
}
