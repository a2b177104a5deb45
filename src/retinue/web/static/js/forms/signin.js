// The password form: on the sign-in page, and in place when a sign-in has lapsed.

import { reconnect } from "../app/state.js";
import { request } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { modal } from "../lib/popups.js";
import { field, form, input, secretInput } from "./fields.js";

/** @import { Child } from "../lib/dom.js" */

/**
 * Makes two fields for a new password, and a function that gives it or throws if they differ.
 * @returns {[Child, () => string]}
 */
export function newPasswordFields() {
  const [first, second] = [1, 2].map(() => secretInput({ minlength: 8, required: true }));
  function chosen() {
    if (first.value !== second.value) throw new Error("The two passwords differ. Type them again.");
    return first.value;
  }
  return [[field("New password", first, "At least 8 characters."), field("Once more", second)], chosen];
}

/**
 * Makes the form that signs in with the password.
 * @param {() => void} onSignedIn
 */
export function passwordForm(onSignedIn) {
  const password = input({
    type: "password",
    autocomplete: "current-password",
    required: true,
    autofocus: true,
  });
  const run = () => request("POST /signin", { body: { password: password.value } }).then(onSignedIn);
  return form(
    { submit: "Sign in", run },
    field("Password", password, "Or open the link that `retinue login` prints."),
  );
}

/** @type {Promise<void> | null} */
let signingIn = null;

/** Asks for the password in a dialog, and resolves once it is given. All callers share one dialog. */
export function signInAgain() {
  signingIn ??= new Promise((resolve) => {
    const content = passwordForm(() => dialog.close());
    const dialog = h(
      "dialog.dialog.opaque",
      { "aria-label": "Sign in again", closedby: "none" },
      h("div", h("h2", "Sign in again"), content),
    );
    dialog.addEventListener("close", () => {
      signingIn = null;
      resolve();
      reconnect();
    });
    modal(dialog);
  });
  return signingIn;
}
