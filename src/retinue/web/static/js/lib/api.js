// Calls the server. `Routes` in types.d.ts says what each route takes and answers.

/** @import { Routes } from "../types.js" */

const UNREACHABLE =
  "Retinue cannot be reached. Check your connection and that `retinue up` runs, then try again.";

// The screen already shows what such a command would list.
const LISTING = / (`retinue [^`]*` lists|See `retinue status`)[^.]*\.$/;

/** The browser's time zone. The first that the server hears of becomes the owner's. */
export const TIMEZONE = Intl.DateTimeFormat().resolvedOptions().timeZone;

/** A request that the server refused, or that did not reach it. */
export class ApiError extends Error {
  /**
   * @param {string} message
   * @param {number} status It is 0 when no answer came, so the request may or may not have been carried out.
   */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/**
 * Encodes each value of a template as one part of an address, as in url`#/chat/${id}`.
 * @param {TemplateStringsArray} parts
 * @param {string[]} values
 */
export const url = (parts, ...values) => String.raw({ raw: parts }, ...values.map(encodeURIComponent));

/**
 * Builds the address and the options of a request. The body is sent as JSON, or as it is if it is a Blob.
 * @param {keyof Routes} route
 * @param {{ body?: unknown, signal?: AbortSignal, [parameter: string]: unknown }} [input]
 * @returns {[string, RequestInit]}
 */
function fetchArguments(route, { body, signal, ...parameters } = {}) {
  const [method, pattern] = route.split(" ");
  let path = pattern;
  const query = [];
  for (const [name, value] of Object.entries(parameters)) {
    if (value === undefined) continue;
    const encoded = encodeURIComponent(String(value));
    if (pattern.includes(`{${name}}`)) path = path.replace(`{${name}}`, encoded);
    else query.push(`${name}=${encoded}`);
  }
  const address = `/api${path}${query.length ? "?" : ""}${query.join("&")}`;
  if (body instanceof Blob) return [address, { method, signal, body }];
  const headers = { "Content-Type": "application/json", "X-Retinue-Timezone": TIMEZONE };
  if (method === "GET" || method === "DELETE") return [address, { method, signal, headers }];
  return [address, { method, signal, headers, body: JSON.stringify(body ?? {}) }];
}

/**
 * Calls a route once, without asking the person to sign in.
 * @template {keyof Routes} R
 * @param {R} route
 * @param {Parameters<Routes[R]>} input
 * @returns {Promise<ReturnType<Routes[R]>>}
 */
export async function request(route, ...input) {
  const response = await fetch(...fetchArguments(route, input[0])).catch(() => null);
  const answer = await response?.json().catch(() => null);
  if (response?.ok && answer) return answer;
  if (response && answer?.error) throw new ApiError(answer.error.replace(LISTING, ""), response.status);
  if (response?.status === 413)
    throw new ApiError("The proxy in front of Retinue refuses a request of that size. Raise its limit.", 413);
  if (response?.status === 500)
    throw new ApiError("Retinue hit a fault. `retinue doctor` shows the log.", 500);
  throw new ApiError(UNREACHABLE, 0);
}

/** @type {(() => Promise<void>) | undefined} */
let signIn;

/**
 * Sets the function that asks for the password when the sign-in has lapsed.
 * @param {() => Promise<void>} handler It resolves once the person has signed in.
 */
export function onSignInLapsed(handler) {
  signIn = handler;
}

/**
 * Calls a route, as in api("GET /bots/{name}", { name }). If the sign-in has lapsed, it waits for a new one.
 * @template {keyof Routes} R
 * @param {R} route
 * @param {Parameters<Routes[R]>} input
 * @returns {Promise<ReturnType<Routes[R]>>}
 */
export async function api(route, ...input) {
  try {
    return await request(route, ...input);
  } catch (error) {
    if (!(signIn && error instanceof ApiError && error.status === 401)) throw error;
    await signIn();
    return api(route, ...input);
  }
}

/** Fetches the owner's time zone. */
export const ownerZone = async () => (await api("GET /settings")).values.timezone ?? TIMEZONE;
