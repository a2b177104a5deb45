// Tokens and cost for each bot and day.

import { avatar } from "../app/faces.js";
import { follow } from "../app/following.js";
import { settingsLink, titleOf } from "../app/parties.js";
import { segments } from "../forms/fields.js";
import { url } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { amount, money, shortDate } from "../lib/format.js";
import { syncLong } from "../lib/lists.js";
import { empty, page, tiles } from "../lib/widgets.js";

const PERIODS = [7, 30, 90].map((days) => [days, `${days} days`]);

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const dayName = (day) => shortDate(new Date(`${day}T12:00`) / 1000);
const costOf = ({ cost, unknown }) =>
  cost === null ? "Unknown" : money(cost) + (unknown ? " + unknown" : "");

function chart(days, chosen, onDay) {
  const most = Math.max(1, ...days.map(({ tokens }) => sum(tokens)));
  function column({ day, tokens }) {
    const name = `${dayName(day)}: ${amount(sum(tokens))} tokens`;
    return h(
      "button.column",
      {
        title: name,
        "aria-label": name,
        "aria-pressed": day === chosen,
        disabled: !sum(tokens),
        onclick: () => onDay(day),
      },
      tokens.map(
        (part, colour) =>
          part && h("i", { class: `c${colour}`, style: { height: `${(100 * part) / most}%` } }),
      ),
    );
  }
  return h(
    "div.chart",
    h(
      "div.scale",
      [1, 0.5, 0].map((share) => h("span", amount(most * share))),
    ),
    h("div.plot", { role: "group", "aria-label": "Tokens for each day" }, days.map(column)),
    h(
      "div.days",
      [days[0], days[days.length >> 1], days.at(-1)].map(({ day }) => h("span", dayName(day))),
    ),
  );
}

function botItem(spent) {
  const { bot, colour, calls, tokens } = spent;
  const name = () =>
    h(
      "a",
      { href: settingsLink(bot) },
      h("i.swatch", { class: `c${colour}` }),
      avatar(bot, "tiny"),
      titleOf(bot),
    );
  const cells = () => [calls.toLocaleString(), amount(tokens), costOf(spent)].map((text) => h("td", text));
  return { key: bot, version: spent, draw: () => h("tr", h("th", { scope: "row" }, name()), cells()) };
}

function tableItem(caption, bots) {
  const headings = () => ["Bot", "Calls", "Tokens", "Cost"].map((text) => h("th", { scope: "col" }, text));
  return {
    key: "table",
    version: caption,
    draw: () => h("table.figures", h("caption", caption), h("thead", h("tr", headings())), h("tbody")),
    update: (table) => syncLong(table.tBodies[0], bots.map(botItem)),
  };
}

const totals = (total) =>
  tiles([
    ["Tokens", amount(total.tokens)],
    ["Cost", costOf(total)],
    ["Model calls", total.calls.toLocaleString()],
  ]);

export function show(main, { signal }) {
  let [period, chosen] = [30, ""];
  const choose = (...choice) => (([period, chosen] = choice), refresh());
  const onDay = (day) => choose(period, day === chosen ? "" : day);
  const advice = "Write to a bot, and its tokens and cost will show here.";
  function items({ total, days, bots }) {
    if (!total.calls) return [{ key: "", draw: () => empty("chart", "Nothing spent in these days", advice) }];
    return [
      { key: "total", version: total, draw: () => totals(total) },
      { key: "chart", version: [days, chosen], draw: () => chart(days, chosen, onDay) },
      tableItem(chosen ? dayName(chosen) : `All ${period} days. Choose a day to see it alone.`, bots),
    ];
  }
  const place = h("div.card");
  const periods = segments("Period", PERIODS, period, (days) => choose(days, ""));
  fill(
    page(main, "Usage"),
    h("div.buttons.apart", periods, h("a", { href: "#/settings" }, "Set budgets")),
    place,
  );
  const path = () => url`/web/usage?days=${period}&day=${chosen}`;
  const refresh = follow(place, { what: "the usage", path, types: ["spent"], signal }, items);
}
