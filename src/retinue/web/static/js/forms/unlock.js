// Approving a command on another machine takes the password of that machine's owner.

import { post, url } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { dialog } from "../lib/popups.js";
import { field, form, secretInput } from "./fields.js";

/** Resolves to whether the person gave it. */
export function unlock(machine) {
  const password = secretInput({ required: true, autofocus: true });
  const run = () =>
    post(url`/machines/${machine}/unlock`, { password: password.value }).then(() =>
      element.close("unlocked"),
    );
  const element = dialog(
    `Approve commands on ${machine}`,
    h(
      "p",
      "Only that machine's owner may. The password is not stored, and counts until this Retinue restarts.",
    ),
    form({ submit: "Unlock", run }, field(`Password of Retinue on ${machine}`, password)),
  );
  return new Promise((resolve) =>
    element.addEventListener("close", () => resolve(element.returnValue === "unlocked")),
  );
}
