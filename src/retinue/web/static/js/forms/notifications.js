// The switch for push notifications on this device, and the choice of what is muted.

import { titleOf } from "../app/contacts.js";
import { state } from "../app/state.js";
import { api } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { errorText } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { loadInto, toast } from "../lib/widgets.js";
import { section, switchInput, switchRow } from "./fields.js";

const UNAVAILABLE = "This needs an https:// address and, on an iPhone, the app on the Home Screen.";

/**
 * Makes a switch that saves each change at once, and goes back if that fails.
 * @param {boolean} on
 * @param {(on: boolean) => Promise<unknown>} save
 */
function savingSwitch(on, save) {
  const control = switchInput(on);
  control.addEventListener("change", async () => {
    control.disabled = true;
    await save(control.checked).catch((error) => {
      control.checked = !control.checked;
      toast(errorText(error));
    });
    control.disabled = false;
  });
  return control;
}

/** Shows this device's switch. */
async function pushRow() {
  const name = "Notify this device";
  const registration = "PushManager" in window && (await navigator.serviceWorker.getRegistration());
  if (!registration)
    return switchRow(name, Object.assign(switchInput(false), { disabled: true }), UNAVAILABLE);
  const { pushManager } = registration;
  const { public_key, subscribed } = await api("GET /notices/push");
  /** @param {boolean} on */
  async function save(on) {
    // Safari asks only if nothing is awaited between the tap and this.
    if (on && (await Notification.requestPermission()) !== "granted")
      throw new Error("This browser blocks notifications from Retinue. Allow them in its site settings.");
    await (await pushManager.getSubscription())?.unsubscribe();
    if (!on) return api("DELETE /notices/push");
    const subscription = await pushManager.subscribe({
      userVisibleOnly: true,
      applicationServerKey: public_key,
    });
    return api("PUT /notices/push", { body: subscription.toJSON() });
  }
  const on = subscribed && Boolean(await pushManager.getSubscription());
  return switchRow(name, savingSwitch(on, save), "It works while the app is closed.");
}

/** Shows a switch for each bot and each routine. */
async function muteRows() {
  const [{ mutes }, { routines }] = await Promise.all([api("GET /notices/mutes"), api("GET /routines")]);
  /**
   * @param {string} label
   * @param {string} bot
   * @param {string} routine
   */
  function row(label, bot, routine) {
    const muted = mutes.some((mute) => mute.bot === bot && mute.routine === routine);
    const control = savingSwitch(muted, (muted) =>
      api("PUT /notices/mutes", { body: { bot, routine, muted } }),
    );
    return switchRow(`Mute ${label}`, control);
  }
  return [...state.bots.keys()].map((bot) => [
    row(titleOf(bot), bot, ""),
    routines.filter((one) => one.bot === bot).map(({ id, name }) => row(`${titleOf(bot)}: ${name}`, bot, id)),
  ]);
}

/** Shows the settings for notifications. */
export function notificationSection() {
  const [push, mutes] = [h("div"), h("div")];
  loadInto(push, "the notifications", pushRow);
  const fold = h("details.fold", h("summary", icon("down"), "Mute bots and routines"), mutes);
  fold.addEventListener("toggle", () => loadInto(mutes, "the mutes", muteRows), { once: true });
  return section(
    "Notifications",
    "You get a notice when a bot needs you, or has a result that you have not read.",
    push,
    fold,
  );
}
