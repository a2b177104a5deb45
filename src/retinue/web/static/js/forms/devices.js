// The signed-in browsers, and the QR code that signs in a phone.

import { get, post, put, remove, url } from "../lib/api.js";
import { h, trusted } from "../lib/dom.js";
import { when } from "../lib/format.js";
import { dialog } from "../lib/popups.js";
import { action, copyLine, load, pill, prose, toast } from "../lib/widgets.js";
import { form, section } from "./fields.js";
import { newPasswordFields } from "./signin.js";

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

function deviceName(agent) {
  const found = [BROWSERS, SYSTEMS].map((names) =>
    Object.keys(names).find((name) => names[name].test(agent)),
  );
  return found.filter(Boolean).join(" on ") || agent || "A browser";
}

function qrCode(squares) {
  const path = squares.flatMap((row, y) => row.map((dark, x) => (dark ? `M${x} ${y}h1v1h-1z` : ""))).join("");
  return trusted(
    `<svg class="qr" role="img" aria-label="QR code of the link" viewBox="0 0 ${squares.length} ${squares.length}"><path d="${path}"/></svg>`,
  );
}

async function addPhone(reload) {
  const { link, squares } = await post("/web/phone-link");
  const local = /^(localhost|127\.|\[::1\])/.test(new URL(link).host);
  dialog(
    "Sign in on a phone",
    local &&
      h(
        "p.problem",
        prose(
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

function changePassword() {
  const [fields, chosen] = newPasswordFields();
  const run = () =>
    put("/password", { password: chosen() }).then(() => (element.close(), toast("The password is changed.")));
  const element = dialog("Change the password", form({ submit: "Change", run }, fields));
}

function deviceRow({ id, name, seen, current }, reload) {
  async function signOut() {
    await remove(url`/devices/${id}`);
    if (!current) return reload();
    localStorage.clear();
    location.assign("/signin");
  }
  return h(
    "div.switch-row",
    h(
      "div",
      h("span", deviceName(name), " ", current && pill("done", "This one")),
      h("small", `Last seen ${when(seen)}`),
    ),
    action("Sign out", signOut),
  );
}

export function deviceSection() {
  const list = h("div");
  const reload = load(list, "the devices", async () =>
    (await get("/devices")).devices.map((device) => deviceRow(device, () => reload())),
  );
  return section(
    "Signed-in devices",
    "",
    list,
    h(
      "div.buttons",
      action("Add a phone", () => addPhone(reload), "primary"),
      action("Change the password", changePassword),
    ),
  );
}
