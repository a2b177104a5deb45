// Calls to the server.

const UNREACHABLE =
  "Retinue cannot be reached. Check your connection and that `retinue up` runs, then try again.";

class ApiError extends Error {
  /** `status` is 0 when no answer came from Retinue, so the request may or may not have been carried out. */
  constructor(message, status = 400) {
    super(message);
    this.status = status;
  }
}

/** A template tag that keeps each value one part of the address: url`/chats/${id}`. */
export const url = (parts, ...values) => String.raw({ raw: parts }, ...values.map(encodeURIComponent));

/** One try. The body is sent as JSON, or as it is if it is a Blob. */
export async function request(method, path, body, signal) {
  const json = body !== undefined && !(body instanceof Blob);
  const options = { method, signal, body: json ? JSON.stringify(body) : body };
  if (json) options.headers = { "Content-Type": "application/json" };
  const response = await fetch(`/api${path}`, options).catch(() => null);
  const answer = await response?.json().catch(() => null);
  if (response?.ok && answer) return answer;
  if (answer?.error) throw new ApiError(answer.error, response.status);
  if (response?.status === 413)
    throw new ApiError("The proxy before Retinue refuses that size. Raise its limit.");
  if (response?.status === 500)
    throw new ApiError("Retinue hit a fault. `retinue doctor` shows the log.", 500);
  throw new ApiError(UNREACHABLE, 0);
}

/** When the sign-in has lapsed, asks for the password in place and then carries on. */
async function call(...parts) {
  try {
    return await request(...parts);
  } catch (error) {
    if (error.status !== 401) throw error;
    await (await import("../forms/signin.js")).signInAgain();
    return call(...parts);
  }
}

export const get = (path) => call("GET", path);
export const post = (path, body = {}, signal = undefined) => call("POST", path, body, signal);
export const put = (path, body) => call("PUT", path, body);
export const patch = (path, body) => call("PATCH", path, body);
export const remove = (path) => call("DELETE", path);
