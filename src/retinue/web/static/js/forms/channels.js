// A bot in messengers, and its switches for stickers and web research.

import { watch } from "../app/state.js";
import { api, url } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { humanize } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { confirmAction } from "../lib/popups.js";
import { loadInto, pill, textButton, withInlineCode } from "../lib/widgets.js";
import { field, form, liveSwitch, secretInput, section, switchRow, verbatimInput } from "./fields.js";

/** @import { Account, Channels } from "../types.js" */

/**
 * What each form asks for: its tokens, as a label, a placeholder and a hint, and where to find a user id.
 * @type {Record<string, { tokens: [string, string, string][], id: string }>}
 */
const FORMS = {
  telegram: {
    tokens: [["Bot token", "123456:ABC…", "In Telegram, send /newbot to @BotFather."]],
    id: "@userinfobot tells you.",
  },
  discord: {
    tokens: [
      [
        "Bot token",
        "",
        "From the Bot page in Discord's Developer Portal. Turn on Message Content Intent there too.",
      ],
    ],
    id: "With Developer Mode on, right-click your name and choose Copy User ID.",
  },
  slack: {
    tokens: [
      ["Bot token", "xoxb-…", "From your Slack app's page OAuth & Permissions."],
      ["App token", "xapp-…", "From its page Basic Information. Turn on Socket Mode too."],
    ],
    id: "In your profile's menu, choose Copy member ID.",
  },
};

/** @param {Channels} channels */
const accountsOf = ({ telegram, discord, slack, others }) => [telegram, discord, slack, ...others];

/**
 * Shows whether a bot answers in a messenger, and what serves it.
 * @param {Account} account
 */
function accountStatus({ title, state, detail, username, gateway, open_to_all: openToAll }) {
  const address =
    username &&
    state === "connected" &&
    h("a", { href: url`https://t.me/${username}`, target: "_blank", rel: "noopener" }, `@${username}`);
  const about = detail || (gateway?.ours && "Your direct messages there are part of this bot's chat.");
  return [
    h("div.buttons", pill(state, humanize(state)), address),
    about && h("p.note", withInlineCode(about)),
    openToAll && h("p.problem", `Its Hermes settings let anyone on ${title} write to it.`),
  ];
}

/**
 * Makes the form for a bot's tokens on a platform, its owner and its guests.
 * @param {string} name
 * @param {Account} account
 * @param {(channels: Channels) => void} show
 */
function accountForm(name, account, show) {
  const { platform, title, has_token: hasToken } = account;
  const { tokens, id } = FORMS[platform] ?? { tokens: [], id: "" };
  const tokenFields = tokens.map(([label, example, hint]) => {
    const placeholder = hasToken ? "Saved. Paste another to replace it" : example;
    const input = secretInput({ required: !hasToken, placeholder });
    return { input, element: field(label, input, hint) };
  });
  const shownGuests = account.users.filter((user) => user !== account.owner && user !== "*").join(", ");
  const owner = verbatimInput({ required: !shownGuests, value: account.owner ?? "" });
  const guests = verbatimInput({ value: shownGuests });
  const run = () => {
    // Either may have been changed on another device since it was shown.
    const isChanged = guests.value !== shownGuests || owner.value !== (account.owner ?? "");
    const people = isChanged ? { owner: owner.value.trim(), users: guests.value } : {};
    const token = tokenFields.map(({ input }) => input.value).join("\n");
    const body = { token: token.trim() || null, ...people };
    return api("PUT /bots/{name}/messengers/{platform}", { name, platform, body }).then(show);
  };
  /** @param {boolean} forget */
  const turnOff = (forget) =>
    api("DELETE /bots/{name}/messengers/{platform}", { name, platform, forget }).then(show);
  const warning = `The bot stops answering in ${title} until you paste one again.`;
  const beside = [
    account.on && textButton("Turn off", () => turnOff(false)),
    hasToken &&
      textButton(
        "Forget the token",
        () => confirmAction("Forget the token?", warning, "Forget", () => turnOff(true)),
        "quiet",
      ),
  ];
  return form(
    { submit: account.on ? "Update" : "Turn on", busy: "Saving…", run, beside },
    tokenFields.length > 0 &&
      h(
        "div.columns",
        tokenFields.map(({ element }) => element),
      ),
    h(
      "div.columns",
      field("Your user id", owner, `${id} Your direct messages go to this bot's chat.`.trim()),
      field("Guests' user ids", guests, "Each guest gets a separate chat. Nobody else may write to the bot."),
    ),
  );
}

/**
 * Makes the section for one account, and the function that brings it up to date.
 * @param {string} name
 * @param {Account} first
 */
function accountSection(name, first) {
  const [status, holder] = [h("div.stack.tight", { role: "status" }), h("div")];
  let shape = "";
  /** @type {(channels: Channels, saved?: boolean) => void} */
  const update = (channels, saved) => {
    const account = accountsOf(channels).find(({ platform }) => platform === first.platform);
    if (!account) return;
    fill(status, accountStatus(account));
    // Making the form anew would lose what is being typed, so that waits until its buttons must change.
    const now = JSON.stringify([account.on, account.has_token]);
    if (saved || now !== shape)
      fill(
        holder,
        accountForm(name, account, (next) => update(next, true)),
      );
    shape = now;
  };
  const isFolded = first.platform !== "telegram" && !first.on && !first.has_token;
  const body = isFolded
    ? h("details.fold", h("summary", icon("down"), `Set up ${first.title}`), holder)
    : holder;
  return { element: section(`Answer in ${first.title}`, "", status, body), update };
}

/**
 * Shows a bot's accounts on messengers, and its plugins.
 * @param {string} name
 * @param {AbortSignal} signal
 */
export function channelSections(name, signal) {
  const element = h("div.stack");
  /** @type {ReturnType<typeof accountSection>[]} */
  let sections = [];
  loadInto(element, "Messengers and plugins", async () => {
    const channels = await api("GET /bots/{name}/channels", { name });
    /** @type {(key: "stickers" | "research", title: string, hint: string) => HTMLElement} */
    const plugin = (key, title, hint) =>
      switchRow(
        title,
        liveSwitch(channels[key], (on) => api("PATCH /bots/{name}/channels", { name, body: { [key]: on } })),
        hint,
      );
    sections = accountsOf(channels).map((account) => accountSection(name, account));
    for (const { update } of sections) update(channels);
    return [
      ...sections.map((one) => one.element),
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
      if (type === "channels" && data.bot === name) for (const { update } of sections) update(data);
  }, signal);
  return element;
}
