// What the pages read. A page asks while it is drawn, and whatever the last drawing asked for is kept fresh.

import { redraw } from "./store.js";
import { link, listen, send } from "./wire.js";

const USUAL_MS = 2000;
const KEPT = 60;

/**
 * @typedef {object} Query
 * @property {Call} call
 * @property {Target | undefined} target
 * @property {number} everyMs
 * @property {number} dueAt Infinite while it is unanswered.
 * @property {number} drawing The last one that asked for it.
 * @property {Fetched<unknown>} result
 */

/** @type {Map<string, Query>} */
const queries = new Map();
let drawing = 0;
let changes = 0;

/**
 * @template T
 * @param {string} verb A verb that only reads.
 * @param {Call["fields"]} [fields]
 * @param {{session?: string, everyMs?: number, stage?: string}} [options] With an infinite `everyMs`, the query is
 *   sent once. An answer from another `stage` is not used.
 * @returns {Fetched<T>}
 */
export function query(verb, fields = {}, { session, everyMs = USUAL_MS, stage } = {}) {
  const key = JSON.stringify([verb, fields, session, stage]);
  const target = session ? { sessionId: session } : undefined;
  const own = queries.get(key) ?? { call: { verb, fields }, target, everyMs, dueAt: 0, drawing, result: {} };
  queries.delete(key);
  queries.set(key, Object.assign(own, { drawing, everyMs }));
  return /** @type {Fetched<T>} */ (own.result);
}

/** @param {() => void} draw @returns {void} */
export function asking(draw) {
  drawing++;
  draw();
  for (const [key, own] of queries) if (queries.size > KEPT && own.drawing !== drawing) queries.delete(key);
  poll();
}

/** Something has changed. @param {number} [haste] How many times sooner than usual to look. @returns {void} */
export function hurry(haste = Infinity) {
  changes++;
  for (const own of queries.values()) {
    if (own.dueAt < Infinity) own.dueAt = Math.min(own.dueAt, Date.now() + own.everyMs / haste);
  }
}

/** @returns {void} */
function poll() {
  if (link.phase !== "connected" || document.hidden) return;
  for (const own of queries.values()) if (own.drawing === drawing && own.dueAt <= Date.now()) fetchAnew(own);
}

/** @param {Query} own @returns {Promise<void>} */
async function fetchAnew(own) {
  const known = changes;
  own.dueAt = Infinity;
  const { ok, isLost, details, text, blocks } = await send(own.call, own.target);
  const everyMs = ok ? own.everyMs : USUAL_MS;
  own.dueAt = Date.now() + (changes === known ? everyMs : everyMs / 8);
  if (!isLost) own.result = ok ? { data: details, blocks } : { error: text };
}

listen((frame) => frame.data.display?.prose || hurry(8));
setInterval(poll, 100);
document.addEventListener("visibilitychange", redraw);
