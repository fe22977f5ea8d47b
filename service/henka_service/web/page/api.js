// The public API. Addresses are relative, so that the page works under a proxy's prefix.

const TOKEN = `henka token ${new URL(".", location).pathname}`;
const PATIENCE = 30_000;

export class ApiError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const token = {
  get: () => localStorage.getItem(TOKEN),
  set: (value) => localStorage.setItem(TOKEN, value),
  forget: () => localStorage.removeItem(TOKEN),
};

/** A query string of those parameters that have a value. */
export function query(parameters) {
  const text = new URLSearchParams(
    Object.entries(parameters).filter(([, value]) => value != null && value !== ""),
  ).toString();
  return text && `?${text}`;
}

/** A template tag: an id from a link stays one part of the path. */
export const path = (parts, ...ids) =>
  String.raw({ raw: parts }, ...ids.map((id) => encodeURIComponent(id).replace(/^\.+$/, "-")));

export const get = (route, parameters = {}) => call("GET", route + query(parameters));

export async function call(method, route, body) {
  const headers = {
    ...(token.get() && { Authorization: `Bearer ${token.get()}` }),
    ...(body && { "Content-Type": "application/json" }),
  };
  const request = fetch(route, {
    method,
    headers,
    body: body && JSON.stringify(body),
    cache: "no-store",
    signal: AbortSignal.timeout(PATIENCE),
  });
  const response = await request.catch(() => {
    throw new ApiError(0, "the server does not answer");
  });
  if (response.ok) return response.status === 204 ? null : response.json();
  const problem = await response.json().catch(() => ({}));
  throw new ApiError(response.status, problem.error ?? `the server answered ${response.status}`);
}

/** For a `catch`: null if the thing is gone or cannot be read, as a deleted stream is. */
export function ifGone(error) {
  if (error.status === 404 || error.status === 409) return null;
  throw error;
}
