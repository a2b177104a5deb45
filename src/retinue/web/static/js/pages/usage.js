// Tokens and cost for each bot and day.

import { avatar } from "../app/faces.js";
import { follow } from "../app/following.js";
import { settingsLink, titleOf } from "../app/parties.js";
import { segments } from "../forms/fields.js";
import { fill, h } from "../lib/dom.js";
import { amount, money, shortDate } from "../lib/format.js";
import { empty, page, tiles } from "../lib/widgets.js";

const PERIODS = [7, 30, 90].map((days) => [days, `${days} days`]);
const COLOURS = 6; // The bots after these share one.
const DAY = 86_400_000;

const sum = (rows, name) => rows.reduce((total, row) => total + row[name], 0);
const dayName = (day) => shortDate(new Date(`${day}T12:00`) / 1000);

function cost(rows) {
  const known = rows.filter((row) => row.cost !== null);
  return !known.length
    ? "Unknown"
    : `${money(sum(known, "cost"))}${known.length < rows.length ? " + unknown" : ""}`;
}

/** The server's days, which may be ahead of this browser's. */
function lastDays(count, usage) {
  const here = new Date(Date.now() - new Date().getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
  const newest = Date.parse([here, ...usage.map(({ day }) => day)].sort().at(-1));
  return Array.from({ length: count }, (_, n) =>
    new Date(newest - (count - 1 - n) * DAY).toISOString().slice(0, 10),
  );
}

function chart(days, usage, bots, onDay) {
  const colour = (row) => `c${Math.min(bots.indexOf(row.bot), COLOURS)}`;
  const byDay = days.map((day) =>
    usage.filter((row) => row.day === day).sort((a, b) => bots.indexOf(a.bot) - bots.indexOf(b.bot)),
  );
  const most = Math.max(1, ...byDay.map((rows) => sum(rows, "tokens")));
  const column = (rows, index) => {
    const name = `${dayName(days[index])}: ${amount(sum(rows, "tokens"))} tokens`;
    const parts = rows.map((row) =>
      h("i", { class: colour(row), style: { height: `${(100 * row.tokens) / most}%` } }),
    );
    return h(
      "button.column",
      {
        title: name,
        "aria-label": name,
        "aria-pressed": false,
        disabled: !rows.length,
        onclick: (event) => onDay(event.currentTarget, days[index]),
      },
      parts,
    );
  };
  return h(
    "div.chart",
    h(
      "div.scale",
      [1, 0.5, 0].map((share) => h("span", amount(most * share))),
    ),
    h("div.plot", { role: "group", "aria-label": "Tokens for each day" }, byDay.map(column)),
    h(
      "div.days",
      [days[0], days[days.length >> 1], days.at(-1)].map((day) => h("span", dayName(day))),
    ),
  );
}

function table(caption, usage, bots) {
  const row = (bot, index) => {
    const own = usage.filter((one) => one.bot === bot);
    const name = h(
      "a",
      { href: settingsLink(bot) },
      h("i.swatch", { class: `c${Math.min(index, COLOURS)}` }),
      avatar(bot, "tiny"),
      titleOf(bot),
    );
    return (
      own.length &&
      h(
        "tr",
        h("th", { scope: "row" }, name),
        [sum(own, "calls").toLocaleString(), amount(sum(own, "tokens")), cost(own)].map((text) =>
          h("td", text),
        ),
      )
    );
  };
  return h(
    "table.figures",
    h("caption", caption),
    h(
      "thead",
      h(
        "tr",
        ["Bot", "Calls", "Tokens", "Cost"].map((text) => h("th", { scope: "col" }, text)),
      ),
    ),
    h("tbody", bots.map(row)),
  );
}

function report(count, usage) {
  if (!usage.length)
    return empty(
      "chart",
      "Nothing spent in these days",
      "Write to a bot, and its tokens and cost will show here.",
    );
  const spentBy = (bot) =>
    sum(
      usage.filter((row) => row.bot === bot),
      "tokens",
    );
  const bots = [...new Set(usage.map(({ bot }) => bot))].sort((a, b) => spentBy(b) - spentBy(a));
  const whole = table(`All ${count} days. Choose a day to see it alone.`, usage, bots);
  const details = h("div", whole);
  function onDay(column, day) {
    const chosen = column.ariaPressed !== "true";
    for (const other of column.parentNode.children) other.ariaPressed = other === column && chosen;
    fill(
      details,
      chosen
        ? table(
            dayName(day),
            usage.filter((row) => row.day === day),
            bots,
          )
        : whole,
    );
  }
  return h(
    "div.card",
    tiles([
      ["Tokens", amount(sum(usage, "tokens"))],
      ["Cost", cost(usage)],
      ["Model calls", sum(usage, "calls").toLocaleString()],
    ]),
    chart(lastDays(count, usage), usage, bots, onDay),
    details,
  );
}

export function show(main, { signal }) {
  let days = 30;
  const place = h("div");
  const period = segments("Period", PERIODS, days, (chosen) => ((days = chosen), refresh()));
  fill(
    page(main, "Usage"),
    h("div.buttons.apart", period, h("a", { href: "#/settings" }, "Set budgets")),
    place,
  );
  const refresh = follow(
    place,
    { what: "the usage", path: () => `/usage?days=${days}`, types: ["spent"], signal },
    ({ usage }) => [{ key: "report", version: [days, usage], draw: () => report(days, usage) }],
  );
}
