// Keeps `state.data` in step with the server, which is how every open page follows what others do.

import { call, WITHDRAWN } from "./api.js";
import { change, state } from "./state.js";

const TICK_MS = 1000;
const LOST = "No connection to the server. This is the last that it sent.";
const asked = new Map(); // by name, the latest request
let wanted = () => ({});

/**
 * `sources()` gives those that the page needs now, by name, each as { route, query, every_s } or, for one that changes
 * only with something else, { route, query, when }. That one is asked for again when `when` changes.
 */
export function follow(sources) {
  wanted = sources;
  setInterval(() => document.hidden || load(), TICK_MS);
}

/** Ask for whatever is due. */
export function load() {
  return Promise.all(Object.entries(wanted()).map(([name, source]) => source && loadOne(name, source)));
}

/** Ask again for everything that an action may have changed. */
export function refresh() {
  for (const request of asked.values()) request.outdated = Boolean(request.every_s);
  return load();
}

function isDue({ outdated, done, failed, every_s, at }) {
  const pause_ms = failed ? TICK_MS : (every_s ?? Infinity) * 1000;
  return outdated || (done && performance.now() - at > pause_ms - TICK_MS / 2);
}

async function loadOne(name, { route, query, when, every_s = when === undefined ? 3 : null }) {
  const [question, occasion] = [JSON.stringify([route, query]), JSON.stringify(when)];
  const last = asked.get(name);
  if (last?.question === question && last.occasion === occasion && !isDue(last)) return;
  if (last && last.question !== question) delete state.data[name];
  const request = { question, occasion, every_s, at: performance.now(), failed: last?.failed };
  asked.set(name, request);
  try {
    const answer = await call("GET", route, { query });
    if (asked.get(name) !== request) return; // a later request has overtaken it
    // An unchanged answer stays the same object, so that what was drawn from it is left alone.
    if (JSON.stringify(answer) !== JSON.stringify(state.data[name])) {
      state.data[name] = answer;
      change();
    }
    request.failed = null;
  } catch (error) {
    request.failed = error;
  }
  request.done = true;
  if (trouble() !== state.trouble) change({ trouble: trouble() });
}

function trouble() {
  const failures = Object.entries(wanted()).map(([name, source]) => source && asked.get(name)?.failed);
  const failure = failures.find(Boolean);
  if (!failure) return null;
  return { 0: LOST, 401: WITHDRAWN }[failure.status] ?? failure.message;
}
