// Shows the address and the secret of a routine's webhook.

import { api } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { confirmAction, dialog } from "../lib/popups.js";
import { copyLine, textButton } from "../lib/widgets.js";

/** @import { Child } from "../lib/dom.js" */
/** @import { Webhook } from "../types.js" */

/**
 * Shows a webhook in a dialog.
 * @param {Webhook} webhook
 * @param {Child} [actions]
 */
export function showWebhook({ url, secret }, actions) {
  /**
   * @param {string} name
   * @param {string} value
   */
  const row = (name, value) => h("div", h("b", name), copyLine(value, `Copy the ${name.toLowerCase()}`));
  const hint =
    "Enter the address and the secret in GitHub, or in a service that follows Standard Webhooks. Other programs can send the secret as a bearer token.";
  return dialog(
    "Webhook",
    h("div.stack", row("Address", url), row("Secret", secret), h("p.note", hint), actions),
  );
}

/**
 * Fetches a routine's webhook and shows it.
 * @param {string} bot
 * @param {string} id
 * @param {boolean} [rotate] Whether to replace its secret first.
 */
export async function openWebhook(bot, id, rotate = false) {
  const webhook = await api("POST /bots/{bot}/routines/{id}/webhook", { bot, id, body: { rotate } });
  function replace() {
    element.close();
    confirmAction(
      "Replace the secret?",
      "Anyone who still uses the present secret will be refused.",
      "Replace",
      () => openWebhook(bot, id, true),
    );
  }
  const element = showWebhook(webhook, textButton("Replace the secret…", replace));
}
