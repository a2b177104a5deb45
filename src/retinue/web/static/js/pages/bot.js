// New Agent, and a bot's settings.

import { isManaged, machineOf, titleOf } from "../app/contacts.js";
import { chatLink, redirect } from "../app/navigation.js";
import { state, until } from "../app/state.js";
import { botForm } from "../forms/bot.js";
import { channelSections } from "../forms/channels.js";
import { section } from "../forms/fields.js";
import { pictureChooser } from "../forms/picture.js";
import { valuesForm } from "../forms/values.js";
import { api, url } from "../lib/api.js";
import { h, isTouch } from "../lib/dom.js";
import { loadInto, pageLayout, textButton, toast } from "../lib/widgets.js";
import { confirmDelete, isDeletable } from "../roster/actions.js";

/** @import { ScreenContext } from "../app/navigation.js" */
/** @import { BotChanges, Budget, CreatedBot } from "../types.js" */

/**
 * Says that a new bot is ready, and which keys it got.
 * @param {CreatedBot} created
 */
function keysReport({ bot, copied_keys: copied, keys_left_out: leftOut, shared_logins: shared }) {
  /** @type {(text: string, names: string[]) => string} */
  const list = (text, names) => (names.length ? ` ${text}: ${names.join(", ")}.` : "");
  return `${bot.title} is ready.${list("Copied", copied)}${list("Not copied", leftOut)}${list("Logins that Hermes shares", shared)}`;
}

/**
 * Shows the form for a new bot.
 * @param {HTMLElement} main
 * @param {AbortSignal} signal
 */
function showNew(main, signal) {
  /** @param {BotChanges} body */
  async function save(body) {
    const made = await api("POST /bots", { body });
    await until(() => state.bots.has(made.bot.name));
    toast(keysReport(made));
    if (!signal.aborted) redirect(chatLink(made.bot.name));
  }
  loadInto(pageLayout(main, "New Agent"), "the form", async () => {
    const element = botForm({ bot: null, models: await api("GET /model"), save });
    if (!isTouch()) setTimeout(() => element.querySelector("input")?.focus());
    return h("div.card", element);
  });
}

/**
 * Shows the form for a bot's daily budget.
 * @param {string} name
 * @param {Budget[]} budgets
 */
function budgetSection(name, budgets) {
  return section(
    "Daily budget",
    "When the budget is used up, this bot's work waits for you in the inbox. Leave both fields empty to use the budget in Settings.",
    valuesForm(
      [
        ["tokens", "Tokens a day", {}],
        ["usd", "Dollars a day", {}],
      ],
      budgets.find(({ bot }) => bot === name) ?? {},
      { submit: "Save budget", save: (body) => api("PATCH /bots/{name}/budget", { name, body }) },
    ),
  );
}

/**
 * Shows the way to a bot's skills and MCP servers.
 * @param {string} id
 */
const skillsLink = (id) =>
  section(
    "Skills and MCP servers",
    "Teach it a way of working, or connect it to another program.",
    h("div.buttons", h("a.button.plain", { href: url`#/skills/${id}` }, "Add, test or remove them")),
  );

/**
 * Says which of a remote bot's settings are made on its own machine.
 * @param {string} id
 * @param {boolean} isEditable
 */
function remoteNote(id, isEditable) {
  const rest = isEditable
    ? "Its new skills and MCP servers, Telegram account, plugins and budget are"
    : "It is";
  const away = !isEditable && isManaged(id) && "It can be edited here when its machine is back. ";
  return h(
    "p.note",
    `${rest} set up on ${machineOf(id)}. `,
    away,
    h("a", { href: "#/machines" }, "What this machine may do there"),
  );
}

/**
 * Shows the settings of the bot in the address, or the form for a new one.
 * @param {HTMLElement} main
 * @param {ScreenContext} context
 */
export function show(main, { id, signal }) {
  if (!id) return showNew(main, signal);
  /** @param {BotChanges} body */
  async function save(body) {
    await api("PATCH /bots/{name}", { name: id, body });
    toast("Saved. It applies from the bot's next turn.");
    if (!signal.aborted) redirect(chatLink(id));
  }
  loadInto(pageLayout(main, `${titleOf(id)}: settings`, { back: chatLink(id) }), "the settings", async () => {
    const [bot, models, { budgets }] = await Promise.all([
      api("GET /bots/{name}", { name: id }),
      api("GET /model"),
      api("GET /usage", { days: 1 }),
    ]);
    return [
      h("div.card", pictureChooser(id, signal), bot.soul !== null && botForm({ bot, models, save })),
      machineOf(id)
        ? remoteNote(id, bot.soul !== null)
        : [skillsLink(id), channelSections(id, signal), budgetSection(id, budgets)],
      isDeletable(id) &&
        h(
          "div.buttons",
          textButton("Delete this bot…", () => confirmDelete(id), "danger-quiet"),
        ),
    ];
  });
}
