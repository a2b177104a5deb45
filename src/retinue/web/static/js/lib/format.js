/** @import { Spending } from "../types.js" */

/**
 * Makes a formatter of times. It is set up on first use, since that takes a while.
 * @param {Intl.DateTimeFormatOptions} options
 * @returns {(at: number) => string}
 */
function dates(options) {
  /** @type {Intl.DateTimeFormat | undefined} */
  let format;
  return (at) => {
    format ??= new Intl.DateTimeFormat(undefined, options);
    return format.format(at * 1000);
  };
}
export const timeOfDay = dates({ hour: "numeric", minute: "2-digit" });
export const shortDate = dates({ month: "short", day: "numeric" });
/** @type {Intl.DateTimeFormatOptions} */
const DAY_AND_TIME = { weekday: "short", month: "short", day: "numeric", hour: "numeric", minute: "2-digit" };
const [thisYear, otherYear] = [dates(DAY_AND_TIME), dates({ ...DAY_AND_TIME, year: "numeric" })];

/**
 * Formats a day and a time, with the year if that is not this one.
 * @param {number} at
 */
export const dateAndTime = (at) =>
  (new Date(at * 1000).getFullYear() === new Date().getFullYear() ? thisYear : otherYear)(at);

/**
 * Whether the clocks of two time zones show the same, now and in half a year. An unknown zone's do not.
 * @param {string} one
 * @param {string} other
 */
export function showsSameTime(one, other) {
  if (one === other) return true;
  const days = [0, 182].map((ahead) => new Date(Date.now() + ahead * 86_400_000));
  /** @param {string} timeZone */
  const clocks = (timeZone) => days.map((day) => day.toLocaleString("en", { timeZone })).join();
  try {
    return clocks(one) === clocks(other);
  } catch {
    return false;
  }
}

const weekday = dates({ weekday: "short" });
const longDate = dates({ dateStyle: "full" });
const oldDate = dates({ dateStyle: "short" });

/**
 * Gives the midnight before a time, in milliseconds.
 * @param {number} at
 */
export const startOfDay = (at) => new Date(at * 1000).setHours(0, 0, 0, 0);

/**
 * Counts the midnights since a time.
 * @param {number} at
 */
const daysAgo = (at) => Math.round((startOfDay(Date.now() / 1000) - startOfDay(at)) / 86_400_000);

/**
 * Names the day of a time: "Today", "Yesterday" or its date.
 * @param {number} at
 */
export const dayName = (at) => ["Today", "Yesterday"][daysAgo(at)] ?? longDate(at);

/**
 * Formats a time as briefly as its age allows.
 * @param {number} at
 */
export function shortTime(at) {
  const days = daysAgo(at);
  return (days < 1 ? timeOfDay : days < 7 ? weekday : days < 300 ? shortDate : oldDate)(at);
}

/**
 * Formats a length of time in seconds, minutes or hours.
 * @param {number} seconds
 */
export function duration(seconds) {
  if (seconds < 60) return `${seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

/**
 * Shortens a large number, as in "1.2M".
 * @param {number} n
 */
export const compactNumber = (n) =>
  n.toLocaleString(undefined, { notation: "compact", maximumFractionDigits: 1 });

/**
 * Caps a number so that it fits a badge.
 * @param {number} n
 */
export const badgeCount = (n) => (n > 99 ? "99+" : n);

/**
 * Joins a number and its noun, as in "2 tools".
 * @param {number} n
 * @param {string} noun
 */
export const countOf = (n, noun) => `${n.toLocaleString()} ${noun}${n === 1 ? "" : "s"}`;

/**
 * Formats a cost in dollars.
 * @param {number | null} usd
 */
export function money(usd) {
  if (usd === null) return "cost unknown";
  const digits = usd > 0 && usd < 0.1 ? { maximumSignificantDigits: 2 } : {};
  return usd.toLocaleString(undefined, { style: "currency", currency: "USD", ...digits });
}

/**
 * Shortens the tokens of some model calls, and marks a sum that includes estimates.
 * @param {Spending} spending
 */
export const tokenCount = ({ tokens, estimated }) => (estimated ? "~" : "") + compactNumber(tokens);

/**
 * Says exactly what the tokens of some model calls were.
 * @param {Spending} spending
 */
export function tokenSplit({ tokens, fresh, cached, output, estimated }) {
  const parts = Object.entries({ fresh, cached, output }).map(([name, n]) => `${n.toLocaleString()} ${name}`);
  const rest = tokens - fresh - cached - output;
  if (rest > 0) parts.push(`${rest.toLocaleString()} of unknown kind`);
  if (estimated) parts.push(`${estimated.toLocaleString()} of these estimated`);
  return parts.join(" · ");
}

/**
 * Lists the tokens and the cost of some model calls, or nothing if there were none.
 * @param {Spending} spending
 */
export const spendingFacts = (spending) =>
  spending.calls ? [`${tokenCount(spending)} tokens`, money(spending.cost)] : [];

/**
 * Formats the size of a file.
 * @param {number} bytes
 */
export function fileSize(bytes) {
  if (bytes < 1024) return `${bytes} B`;
  return bytes < 1 << 20 ? `${Math.round(bytes / 1024)} KB` : `${(bytes / (1 << 20)).toFixed(1)} MB`;
}

/**
 * Makes the first letter a capital.
 * @param {string} text
 */
export const capitalize = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/**
 * Turns a name such as "over_budget" into "Over budget".
 * @param {string} name
 */
export const humanize = (name) => capitalize(name.replaceAll("_", " "));

/**
 * Gives the start of a Markdown text as one line without its marks.
 * @param {string} text
 */
export const excerpt = (text) =>
  text
    .slice(0, 1000)
    .replace(/```\w*|\|[-:| ]*|\*\*|`|^\s*(#+|>|[-*]) |\]\(\S*\)?|!?\[(?=[^\]]*\]\()/gm, "")
    .replace(/\s+/g, " ")
    .trim();

/**
 * Drops case and accents, so that all the ways to type a word compare equal.
 * @param {string} text
 */
export const searchKey = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

/**
 * Makes a pattern that finds and captures any word or quoted phrase of a search, with or without accents.
 * @param {string} typed
 */
export function searchPattern(typed) {
  const found = [...typed.matchAll(/["“„]([^"“”]+)["“”](?!\S)|(\S+)/g)].map(
    ([, phrase, word]) => phrase ?? word,
  );
  /** @param {string} letter */
  function forms(letter) {
    const plain = searchKey(letter);
    if (!/^[a-z]$/.test(plain)) return letter.replace(/[\\^$.*+?()[\]{}|]/, "\\$&");
    const latin = Array.from({ length: 0x190 }, (_, index) => String.fromCharCode(0xc0 + index));
    return `[${plain}${letter}${latin.filter((other) => searchKey(other) === plain).join("")}]`;
  }
  return new RegExp(`(${found.map((term) => [...term].map(forms).join("")).join("|")})`, "iu");
}

/**
 * Gives the sentence to show for whatever was thrown.
 * @param {unknown} error
 */
export const errorText = (error) => (error instanceof Error ? error.message : String(error));

/**
 * Spells out the characters that would hide or reorder part of a command.
 * @param {string} command
 */
export const revealHidden = (command) =>
  command.replace(/[^\P{C}\n\t]/gu, (letter) => `\\u{${letter.codePointAt(0)?.toString(16)}}`);
