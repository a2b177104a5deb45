// The signed-in browsers, and the QR code that signs in a phone.

import { api } from "../lib/api.js";
import { h, trustedHtml } from "../lib/dom.js";
import { shortTime } from "../lib/format.js";
import { confirmAction, dialog } from "../lib/popups.js";
import { copyLine, loadInto, pill, textButton, toast, withInlineCode } from "../lib/widgets.js";
import { field, form, secretInput, section } from "./fields.js";
import { newPasswordFields } from "./signin.js";

/** @import { Device } from "../types.js" */

// Browsers name their rivals too, so the order matters.
const BROWSERS = {
  Edge: /Edg/,
  Opera: /OPR/,
  Firefox: /Firefox|FxiOS/,
  Chrome: /Chrome|CriOS/,
  Safari: /Safari/,
};
const SYSTEMS = {
  iPhone: /iPhone/,
  iPad: /iPad/,
  Android: /Android/,
  Windows: /Windows/,
  macOS: /Mac OS/,
  Linux: /Linux|CrOS/,
};

/**
 * Names a browser by its user agent, as in "Firefox on Linux".
 * @param {string} agent
 */
function deviceName(agent) {
  const found = [BROWSERS, SYSTEMS].map(
    (names) => Object.entries(names).find(([, pattern]) => pattern.test(agent))?.[0],
  );
  return found.filter(Boolean).join(" on ") || agent || "A browser";
}

/**
 * Draws a QR code.
 * @param {boolean[][]} squares The dark ones are true.
 */
function qrCode(squares) {
  const path = squares.flatMap((row, y) => row.map((dark, x) => (dark ? `M${x} ${y}h1v1h-1z` : ""))).join("");
  return trustedHtml(
    `<svg class="qr" role="img" aria-label="QR code of the link" viewBox="0 0 ${squares.length} ${squares.length}"><path d="${path}"/></svg>`,
  );
}

/**
 * Shows a one-use link that signs in a phone.
 * @param {() => void} reload It is called when the dialog closes.
 */
async function addPhone(reload) {
  const { link, squares } = await api("POST /web/phone-link");
  const local = /^(localhost|127\.|\[::1\])/.test(new URL(link).host);
  dialog(
    "Sign in on a phone",
    local &&
      h(
        "p.problem",
        withInlineCode(
          "A phone cannot reach this address. Run `tailscale serve` or a reverse proxy, and set its address under Public URL first.",
        ),
      ),
    qrCode(squares),
    h(
      "p",
      "Scan this with the phone's camera, then choose Add to Home Screen in its browser. The link works once, for ten minutes.",
    ),
    copyLine(link, "Copy the link"),
  ).addEventListener("close", reload);
}

/**
 * Opens the dialog that changes the password.
 * @param {() => void} reload It is called once the other devices are signed out.
 */
function changePassword(reload) {
  const current = secretInput({ autocomplete: "current-password", required: true });
  const [fields, chosen] = newPasswordFields();
  async function run() {
    await api("PUT /password", { body: { current: current.value, password: chosen() } });
    element.close();
    reload();
    toast("The password is changed, and your other devices are signed out.");
  }
  const element = dialog(
    "Change the password",
    form({ submit: "Change", run }, field("Present password", current), fields),
  );
}

/**
 * Shows a signed-in browser with its Sign out button.
 * @param {Device} device
 * @param {() => Promise<void>} reload
 */
function deviceRow({ id, name, seen, current }, reload) {
  async function signOut() {
    await api("DELETE /devices/{id}", { id });
    if (!current) return reload();
    localStorage.clear();
    location.assign("/signin");
  }
  const loss = `It will need the password or a new link.${current ? " Its drafts are deleted." : ""}`;
  return h(
    "div.switch-row",
    h(
      "div",
      h("span", deviceName(name), " ", current && pill("done", "This one")),
      h("small", `Last seen ${shortTime(seen)}`),
    ),
    textButton("Sign out", () => confirmAction(`Sign out ${deviceName(name)}?`, loss, "Sign out", signOut)),
  );
}

/** Shows the signed-in browsers, and the ways to add one and to change the password. */
export function deviceSection() {
  const list = h("div");
  const reload = loadInto(list, "the devices", async () =>
    (await api("GET /devices")).devices.map((device) => deviceRow(device, () => reload())),
  );
  return section(
    "Signed-in devices",
    "",
    list,
    h(
      "div.buttons",
      textButton("Add a phone", () => addPhone(reload), "primary"),
      textButton("Change the password", () => changePassword(reload)),
    ),
  );
}
