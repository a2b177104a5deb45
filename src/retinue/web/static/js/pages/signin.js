// The sign-in page. Its fragment is a one-use code, or the screen that the person was going to.

import { form } from "../forms/fields.js";
import { newPasswordFields, passwordForm } from "../forms/signin.js";
import { request } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { failure, prose } from "../lib/widgets.js";

const main = document.getElementById("main");
const logo = h("img", {
  src: new URL("../../icons/icon.svg", import.meta.url),
  alt: "",
  width: 56,
  height: 56,
});

function door(title, text, ...content) {
  fill(main, h("div.card", logo, h("h1", title), text && h("p.note", prose(text)), content));
  main.querySelector("input")?.focus();
}

async function show() {
  const screen = location.hash.startsWith("#/") ? location.hash : "";
  const code = screen ? "" : location.hash.slice(1);
  const enter = () => location.replace(`/${screen}`);
  const { has_password: hasPassword } = await request("GET", "/signin");
  if (hasPassword) {
    if (await request("GET", "/web/version").catch(() => false)) return enter();
    const ask = (why) => door("Sign in to Retinue", why, passwordForm(enter));
    return code ? request("POST", "/signin", { code }).then(enter, (error) => ask(error.message)) : ask();
  }
  if (!code)
    return door(
      "Welcome to Retinue",
      "Open the sign-in link that `retinue up` printed. `retinue login` prints another.",
    );
  const [fields, chosen] = newPasswordFields();
  const run = () => request("POST", "/signin", { code, password: chosen() }).then(enter);
  door(
    "Welcome to Retinue",
    "Choose a password. It signs in your other devices, and keeps bots from approving their own commands.",
    form({ submit: "Continue", run }, fields),
  );
}

const start = () => show().catch((error) => fill(main, failure(error, start)));
addEventListener("hashchange", start);
start();
