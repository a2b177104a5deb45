// New Agent, and a bot's settings.

import { chatLink, party, titleOf } from "../app/parties.js";
import { isManaged, machineOf } from "../app/machines.js";
import { replace } from "../app/router.js";
import { state, until } from "../app/state.js";
import { botForm } from "../forms/bot.js";
import { channelSections } from "../forms/channels.js";
import { field, form, numberIn, numberInput, section } from "../forms/fields.js";
import { pictureChooser } from "../forms/picture.js";
import { get, patch, post, put, url } from "../lib/api.js";
import { h, isTouch } from "../lib/dom.js";
import { action, load, page, toast } from "../lib/widgets.js";
import { destroy, isDeletable } from "../roster/actions.js";

function keysReport({ bot, copied_keys: copied, keys_left_out: leftOut, shared_logins: shared }) {
  const list = (text, names) => (names.length ? ` ${text}: ${names.join(", ")}.` : "");
  return `${bot.title} is ready.${list("Copied", copied)}${list("Not copied", leftOut)}${list("Logins that Hermes shares", shared)}`;
}

function showNew(main, signal) {
  async function save(body) {
    const made = await post("/bots", body);
    await until(() => state.bots.has(made.bot.name));
    toast(keysReport(made));
    if (!signal.aborted) replace(chatLink(made.bot.name));
  }
  load(page(main, "New Agent"), "the form", async () => {
    const element = botForm({ bot: null, models: await get("/model"), save });
    if (!isTouch()) setTimeout(() => element.querySelector("input").focus());
    return h("div.card", element);
  });
}

function budgetSection(name, budgets) {
  const own = budgets.find(({ bot }) => bot === name);
  const [tokens, usd] = [
    numberInput(own?.tokens, { placeholder: "As in Settings" }),
    numberInput(own?.usd, { min: 0.01, step: "any", placeholder: "As in Settings" }),
  ];
  const run = () =>
    put(url`/bots/${name}/budget`, { tokens: numberIn(tokens), usd: numberIn(usd) }).then(() => "Saved.");
  return section(
    "Daily budget",
    "Past it, this bot's work waits for you in the inbox.",
    form(
      { submit: "Save budget", run },
      h("div.columns", field("Tokens a day", tokens), field("Dollars a day", usd)),
    ),
  );
}

function elsewhere(id) {
  const rest = isManaged(id) ? "Its Telegram account, plugins and budget are" : "It is";
  return h(
    "p.note",
    `${rest} set up on ${machineOf(id)}. `,
    h("a", { href: "#/machines" }, "What this machine may do there"),
  );
}

export function show(main, { id, signal }) {
  if (!id) return showNew(main, signal);
  async function save(body) {
    await patch(url`/bots/${id}`, body);
    toast("Saved. It applies from the bot's next turn.");
    if (!signal.aborted) replace(chatLink(id));
  }
  load(page(main, `${titleOf(id)}: settings`, { back: chatLink(id) }), "the settings", async () => {
    const [bot, models, { budgets }] = await Promise.all([
      get(url`/bots/${id}`),
      get("/model"),
      get("/usage?days=1"),
    ]);
    return [
      h("div.card", pictureChooser(id, signal), isManaged(id) && botForm({ bot, models, save })),
      machineOf(id) ? elsewhere(id) : [channelSections(id, signal), budgetSection(id, budgets)],
      isDeletable(id) &&
        h(
          "div.buttons",
          action("Delete this bot…", () => destroy(party(id)), "danger-quiet"),
        ),
    ];
  });
}
