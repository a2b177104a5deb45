// The sign-in page. Its fragment is a one-use code, or the screen that the person was going to.

import { form } from "../forms/fields.js";
import { newPasswordFields, passwordForm } from "../forms/signin.js";
import { request } from "../lib/api.js";
import { fill, h, requireElement } from "../lib/dom.js";
import { errorText } from "../lib/format.js";
import { loadError, withInlineCode } from "../lib/widgets.js";

/** @import { Child } from "../lib/dom.js" */

const main = requireElement("#main", HTMLElement);
const logo = h("img", {
  src: new URL("../../icons/icon.svg", import.meta.url).href,
  alt: "",
  width: 56,
  height: 56,
});

/**
 * Fills the page with one card, and focuses its first field.
 * @param {string} title
 * @param {string | undefined} text
 * @param {Child[]} content
 */
function showCard(title, text, ...content) {
  fill(main, h("div.card", logo, h("h1", title), text && h("p.note", withInlineCode(text)), content));
  main.querySelector("input")?.focus();
}

/** Signs in with the code in the address, or asks for a password. */
async function show() {
  const screen = location.hash.startsWith("#/") ? location.hash : "";
  const code = screen ? "" : location.hash.slice(1);
  const enter = () => location.replace(`/${screen}`);
  const { has_password: hasPassword } = await request("GET /signin");
  if (hasPassword) {
    if (await request("GET /web/version").catch(() => false)) return enter();
    /** @param {string} [why] */
    const ask = (why) => showCard("Sign in to Retinue", why, passwordForm(enter));
    return code
      ? request("POST /signin", { body: { code } }).then(enter, (error) => ask(errorText(error)))
      : ask();
  }
  if (!code)
    return showCard(
      "Welcome to Retinue",
      "Open the sign-in link that `retinue up` printed. `retinue login` prints another.",
    );
  const [fields, chosen] = newPasswordFields();
  const run = () => request("POST /signin", { body: { code, password: chosen() } }).then(enter);
  showCard(
    "Welcome to Retinue",
    "Choose a password. It signs in your other devices, and keeps bots from approving their own commands.",
    form({ submit: "Continue", run }, fields),
  );
}

/** @returns {Promise<unknown>} */
const start = () => show().catch((error) => fill(main, loadError(error, start)));
addEventListener("hashchange", start);
start();
