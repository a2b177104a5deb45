// Tokens and cost for each bot and day.

import { avatar } from "../app/avatars.js";
import { titleOf } from "../app/contacts.js";
import { showLiveList } from "../app/live-list.js";
import { settingsLink } from "../app/navigation.js";
import { segmentedControl } from "../forms/fields.js";
import { priceSection } from "../forms/prices.js";
import { api } from "../lib/api.js";
import { fill, h, requireElement } from "../lib/dom.js";
import { compactNumber, money, shortDate, tokenCount, tokenSplit } from "../lib/format.js";
import { syncLazyList } from "../lib/lists.js";
import { emptyState, pageLayout, tiles } from "../lib/widgets.js";

/** @import { ScreenContext } from "../app/navigation.js" */
/** @import { ListItem } from "../lib/lists.js" */
/** @import { BotUsage, DayUsage, UsageReport, UsageTotal } from "../types.js" */

/** @type {[number, string][]} */
const PERIODS = [7, 30, 90].map((days) => [days, `${days} days`]);

/** @param {number[]} numbers */
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

/**
 * Shortens a date such as "2026-03-14" for the chart.
 * @param {string} day
 */
const dayLabel = (day) => shortDate(new Date(`${day}T12:00`).getTime() / 1000);

/**
 * Formats a cost that may be known only in part.
 * @param {UsageTotal} total
 */
const costOf = ({ cost, unknown }) =>
  cost === null ? "Unknown" : money(cost) + (unknown ? " + unknown" : "");

/**
 * Shows each day's tokens as a column that can be chosen.
 * @param {DayUsage[]} days
 * @param {string} chosen
 * @param {(day: string) => unknown} onDay
 */
function chart(days, chosen, onDay) {
  const most = Math.max(1, ...days.map(({ tokens }) => sum(tokens)));
  /** @param {DayUsage} usage */
  function column({ day, tokens }) {
    const name = `${dayLabel(day)}: ${compactNumber(sum(tokens))} tokens`;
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
      [1, 0.5, 0].map((share) => h("span", compactNumber(most * share))),
    ),
    h("div.plot", { role: "group", "aria-label": "Tokens for each day" }, days.map(column)),
    h(
      "div.days",
      [days[0], days[days.length >> 1], days[days.length - 1]].map(({ day }) => h("span", dayLabel(day))),
    ),
  );
}

/**
 * Shows one bot's totals as a row of the table.
 * @param {BotUsage} usage
 */
function botItem(usage) {
  const { bot, colour, calls } = usage;
  const name = () =>
    h(
      "a",
      { href: settingsLink(bot) },
      h("i.swatch", { class: `c${colour}` }),
      avatar(bot, "tiny"),
      titleOf(bot),
    );
  const cells = () => [calls.toLocaleString(), tokenCount(usage), costOf(usage)].map((text) => h("td", text));
  return {
    key: bot,
    version: usage,
    draw: () => h("tr", h("th", { scope: "row" }, name(), h("small.note", tokenSplit(usage))), cells()),
  };
}

/**
 * Shows the table of the bots' totals.
 * @param {string} caption
 * @param {BotUsage[]} bots
 * @returns {ListItem}
 */
function tableItem(caption, bots) {
  const headings = () => ["Bot", "Calls", "Tokens", "Cost"].map((text) => h("th", { scope: "col" }, text));
  return {
    key: "table",
    version: caption,
    draw: () => h("table.figures", h("caption", caption), h("thead", h("tr", headings())), h("tbody")),
    update: (table) => syncLazyList(requireElement("tbody", HTMLElement, table), bots.map(botItem)),
  };
}

/**
 * Shows the totals of the whole period.
 * @param {UsageTotal} total
 */
const totals = (total) =>
  h(
    "div",
    tiles([
      ["Tokens", tokenCount(total)],
      ["Cost", costOf(total)],
      ["Model calls", total.calls.toLocaleString()],
    ]),
    h("p.note", tokenSplit(total)),
  );

/**
 * Shows the usage.
 * @param {HTMLElement} main
 * @param {ScreenContext} context
 */
export function show(main, { signal }) {
  let [period, chosen] = [30, ""];
  /**
   * @param {number} days
   * @param {string} day
   */
  function choose(days, day) {
    [period, chosen] = [days, day];
    refresh();
  }
  /** @param {string} day */
  const onDay = (day) => choose(period, day === chosen ? "" : day);
  const advice = "Write to a bot, and its tokens and cost will show here.";
  /** @param {UsageReport} report */
  function items({ total, days, bots }) {
    if (!total.calls)
      return [{ key: "", draw: () => emptyState("chart", "Nothing spent in these days", advice) }];
    return [
      { key: "total", version: total, draw: () => totals(total) },
      { key: "chart", version: [days, chosen], draw: () => chart(days, chosen, onDay) },
      tableItem(chosen ? dayLabel(chosen) : `All ${period} days. Choose a day to see it alone.`, bots),
    ];
  }
  const place = h("div.card");
  const periods = segmentedControl("Period", PERIODS, period, (days) => choose(days, ""));
  fill(
    pageLayout(main, "Usage"),
    h("div.buttons.apart", periods, h("a", { href: "#/settings" }, "Set budgets")),
    place,
    priceSection(),
  );
  const fetch = () => api("GET /web/usage", { days: period, day: chosen });
  const refresh = showLiveList(
    place,
    { what: "the usage", fetch, types: ["spent", "budget"], signal },
    items,
  );
}
