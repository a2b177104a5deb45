// Times and amounts, in the person's own language and time zone. Times are in seconds, as the server gives them.

const dates = (options) => {
  let format;
  return (at) => (format ??= new Intl.DateTimeFormat(undefined, options)).format(at * 1000);
};
export const clock = dates({ hour: "numeric", minute: "2-digit" });
export const shortDate = dates({ month: "short", day: "numeric" });
export const moment = dates({
  weekday: "short",
  month: "short",
  day: "numeric",
  hour: "numeric",
  minute: "2-digit",
});
const weekday = dates({ weekday: "short" });
const longDate = dates({ dateStyle: "full" });
const oldDate = dates({ dateStyle: "short" });

export const midnight = (at) => new Date(at * 1000).setHours(0, 0, 0, 0);
const daysAgo = (at) => Math.round((midnight(Date.now() / 1000) - midnight(at)) / 86_400_000);

export const day = (at) => ["Today", "Yesterday"][daysAgo(at)] ?? longDate(at);

/** As short as a list needs. */
export function when(at) {
  const days = daysAgo(at);
  return (days < 1 ? clock : days < 7 ? weekday : days < 300 ? shortDate : oldDate)(at);
}

export function duration(seconds) {
  if (seconds < 60) return `${seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

export const amount = (n) => n.toLocaleString(undefined, { notation: "compact", maximumFractionDigits: 1 });
export const tally = (n) => (n > 99 ? "99+" : n);
export const count = (n, noun) => `${n.toLocaleString()} ${noun}${n === 1 ? "" : "s"}`;

export function money(usd) {
  if (usd === null) return "cost unknown";
  const digits = usd > 0 && usd < 0.1 ? { maximumSignificantDigits: 2 } : {};
  return usd.toLocaleString(undefined, { style: "currency", currency: "USD", ...digits });
}

export const spent = ({ calls, tokens, cost }) => (calls ? [`${amount(tokens)} tokens`, money(cost)] : []);

export function size(bytes) {
  if (bytes < 1024) return `${bytes} B`;
  return bytes < 1 << 20 ? `${Math.round(bytes / 1024)} KB` : `${(bytes / (1 << 20)).toFixed(1)} MB`;
}

export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const label = (name) => capital(name.replaceAll("_", " "));

/** The start of a Markdown text as one line without its marks. */
export const gist = (text) =>
  text
    .slice(0, 1000)
    .replace(/```\w*|\|[-:| ]*|\*\*|`|^\s*(#+|>|[-*]) |\]\(\S*\)?|!?\[(?=[^\]]*\]\()/gm, "")
    .replace(/\s+/g, " ")
    .trim();

/** The same for all the ways to type a word. */
export const fold = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
