// Talking to the server. The page's own address holds the token.

import { state } from "./state.js";
import { sentence } from "./words.js";

const PATIENCE_MS = 20_000;
const NO_ANSWER = "The server did not answer, so this may not have been done. Check the connection and try again.";
export const WITHDRAWN = "This link no longer works. Ask the venue's admin for a new one.";

export class Refusal extends Error {
  /** `status` is 0 if there was no answer. */
  constructor(message, status) {
    super(sentence(message));
    this.status = status;
    this.detail = message;
  }
}

/** A template tag that keeps each name within its own part of a path. */
export const path = (texts, ...names) => String.raw(texts, ...names.map(encodeURIComponent));

/** A path that begins with a slash, or an empty one, is within the venue. Empty parameters are left out. */
export function address(route, parameters = {}) {
  const url = new URL(/^(\/|$)/.test(route) ? path`v1/venues/${state.venue}` + route : route, location.href);
  for (const [name, values] of Object.entries(parameters)) {
    for (const value of [values].flat()) if ((value ?? "") !== "") url.searchParams.append(name, value);
  }
  return url.href;
}

/** `stamp` names the plan that a place was chosen on. `slow` is for work that has no time limit. */
export async function call(method, route, { query, body, stamp, slow } = {}) {
  const file = body instanceof Blob;
  try {
    const reply = await fetch(address(route, query), {
      method,
      body: file ? body : JSON.stringify(body),
      headers: stamp ? { "Plan-Stamp": stamp } : {},
      signal: file || slow ? null : AbortSignal.timeout(PATIENCE_MS),
    });
    if (!reply.ok) throw await refusal(reply);
    if (reply.status === 204) return null;
    return await (reply.headers.get("Content-Type").includes("json") ? reply.json() : reply.blob());
  } catch (error) {
    throw error instanceof Refusal ? error : new Refusal(NO_ANSWER, 0);
  }
}

async function refusal(reply) {
  if (reply.status === 401) return new Refusal(WITHDRAWN, 401);
  // A proxy's own errors are not JSON.
  const { detail } = await reply.json().catch(() => ({}));
  return new Refusal(detail ?? `the server answered with error ${reply.status}`, reply.status);
}
