// A bot in Telegram, and its switches for stickers and web research.

import { watch } from "../app/state.js";
import { get, patch, put, remove, url } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { label } from "../lib/format.js";
import { action, load, pill, prose } from "../lib/widgets.js";
import { exactInput, field, form, liveSwitch, secretInput, section, switchRow } from "./fields.js";

function standing({ state, detail, username, gateway, open_to_all: openToAll }) {
  const address =
    username &&
    state === "connected" &&
    h("a", { href: url`https://t.me/${username}`, target: "_blank", rel: "noopener" }, `@${username}`);
  const served =
    gateway &&
    (gateway.ours
      ? "Retinue runs and watches its Hermes gateway."
      : `A Hermes gateway that was already running serves it (process ${gateway.pid}).`);
  return [
    h("div.buttons", pill(state, label(state)), address),
    (detail || served) && h("p.note", prose(detail || served)),
    openToAll &&
      h(
        "p.problem",
        "Its Hermes settings let anyone on Telegram write to it. Save your user id below to end that.",
      ),
  ];
}

function telegramForm(name, telegram, reload) {
  const path = url`/bots/${name}/telegram`;
  const token = secretInput({
    required: !telegram.has_token,
    placeholder: telegram.has_token ? "Saved. Paste another to replace it" : "123456:ABC…",
  });
  const users = exactInput({ required: true, value: telegram.users.join(", "), placeholder: "123456789" });
  const run = () => put(path, { token: token.value || null, users: users.value }).then(reload);
  const beside = [
    telegram.on && action("Turn off", () => remove(path).then(reload)),
    telegram.has_token &&
      action("Forget the token", () => remove(`${path}?forget=true`).then(reload), "quiet"),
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

export function channelSections(name, signal) {
  const path = url`/bots/${name}/channels`;
  const [element, status] = [h("div.stack"), h("div.stack.tight", { role: "status" })];
  const reload = load(element, "Telegram and plugins", async () => {
    const channels = await get(path);
    const plugin = (key, title, hint) =>
      switchRow(
        title,
        liveSwitch(channels[key], (on) => patch(path, { [key]: on })),
        hint,
      );
    return [
      section(
        "Answer in Telegram",
        "",
        fill(status, standing(channels.telegram)),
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
    const change = events.findLast(({ type, data }) => type === "channels" && data.bot === name);
    if (change) fill(status, standing(change.data.telegram));
  }, signal);
  return element;
}
