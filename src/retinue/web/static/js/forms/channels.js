// A bot in Telegram, and its switches for stickers and web research.

import { watch } from "../app/state.js";
import { api, url } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { humanize } from "../lib/format.js";
import { confirmAction } from "../lib/popups.js";
import { loadInto, pill, textButton, withInlineCode } from "../lib/widgets.js";
import { field, form, liveSwitch, secretInput, section, switchRow, verbatimInput } from "./fields.js";

/** @import { TelegramStatus } from "../types.js" */

/**
 * Shows whether a bot answers in Telegram, and what serves it.
 * @param {TelegramStatus} telegram
 */
function telegramStatus({ state, detail, username, gateway, open_to_all: openToAll }) {
  const address =
    username &&
    state === "connected" &&
    h("a", { href: url`https://t.me/${username}`, target: "_blank", rel: "noopener" }, `@${username}`);
  const served =
    gateway &&
    (gateway.ours
      ? "Retinue runs and watches its Hermes gateway."
      : `A Hermes gateway that was already running serves it (process ${gateway.pid}).`);
  const about = detail || served;
  return [
    h("div.buttons", pill(state, humanize(state)), address),
    about && h("p.note", withInlineCode(about)),
    openToAll &&
      h(
        "p.problem",
        "Its Hermes settings let anyone on Telegram write to it. Save your user id below to end that.",
      ),
  ];
}

/**
 * Makes the form for a bot's Telegram token and its allowed users.
 * @param {string} name
 * @param {TelegramStatus} telegram
 * @param {() => Promise<void>} reload
 */
function telegramForm(name, telegram, reload) {
  const token = secretInput({
    required: !telegram.has_token,
    placeholder: telegram.has_token ? "Saved. Paste another to replace it" : "123456:ABC…",
  });
  const users = verbatimInput({ required: true, value: telegram.users.join(", "), placeholder: "123456789" });
  // The list may have been changed on another device since it was shown.
  const changedUsers = () => (users.value === telegram.users.join(", ") ? null : users.value);
  const run = () =>
    api("PUT /bots/{name}/telegram", {
      name,
      body: { token: token.value || null, users: changedUsers() },
    }).then(reload);
  const beside = [
    telegram.on && textButton("Turn off", () => api("DELETE /bots/{name}/telegram", { name }).then(reload)),
    telegram.has_token &&
      textButton(
        "Forget the token",
        () =>
          confirmAction(
            "Forget the token?",
            "The bot stops answering in Telegram until you paste one again.",
            "Forget",
            () => api("DELETE /bots/{name}/telegram", { name, forget: true }).then(reload),
          ),
        "quiet",
      ),
  ];
  return form(
    { submit: telegram.on ? "Update" : "Turn on", busy: "Checking the token…", run, beside },
    h(
      "div.columns",
      field("Bot token", token, "In Telegram, send /newbot to @BotFather."),
      field("Your user id", users, "@userinfobot tells you. Only the ids here may write to the bot."),
    ),
  );
}

/**
 * Shows a bot's Telegram account and its plugins.
 * @param {string} name
 * @param {AbortSignal} signal
 */
export function channelSections(name, signal) {
  const [element, status] = [h("div.stack"), h("div.stack.tight", { role: "status" })];
  const reload = loadInto(element, "Telegram and plugins", async () => {
    const channels = await api("GET /bots/{name}/channels", { name });
    /** @type {(key: "stickers" | "research", title: string, hint: string) => HTMLElement} */
    const plugin = (key, title, hint) =>
      switchRow(
        title,
        liveSwitch(channels[key], (on) => api("PATCH /bots/{name}/channels", { name, body: { [key]: on } })),
        hint,
      );
    return [
      section(
        "Answer in Telegram",
        "",
        fill(status, telegramStatus(channels.telegram)),
        telegramForm(name, channels.telegram, () => reload()),
      ),
      section(
        "Plugins",
        "",
        plugin("stickers", "Stickers", "It answers with a fitting sticker now and then, in Telegram."),
        plugin(
          "research",
          "Web research",
          "It searches the web and reads pages, with a Telem key or without one.",
        ),
      ),
    ];
  });
  watch((events) => {
    for (const { type, data } of events)
      if (type === "channels" && data.bot === name) fill(status, telegramStatus(data.telegram));
  }, signal);
  return element;
}
