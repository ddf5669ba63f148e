// How the latest actions went, in one tray. An answer is what Marina said at that moment, so it has a time and stays
// folded away unless it warns. The pages themselves show only the present state.

import { h } from "./dom.js";
import { button, document, fold, time } from "./parts.js";
import { draft, redraw } from "./store.js";
import { link } from "./wire.js";

const SHOWN_MS = 10_000;

/**
 * @typedef {object} Outcome
 * @property {string} place
 * @property {string} title
 * @property {{answer: Answer, at: number, page: string, connection: number}} [end]
 */

/** @type {Outcome[]} */
let outcomes = [];
let numbered = 0;

/** Whether a command has run well, or waits for approval. Either way it must not be sent again. @param {Answer} answer @returns {boolean} */
export function isTaken(answer) {
  return answer.ok || isHeld(answer);
}

/** @param {string} title @param {Promise<Answer>} sent @returns {Promise<Answer>} */
export async function track(title, sent) {
  /** @type {Outcome} */
  const own = { place: `outcome ${numbered++}`, title };
  outcomes = [...outcomes.filter(({ end }) => !end), own];
  const answer = await sent;
  own.end = { answer, at: Date.now(), page: location.hash, connection: link.connections };
  setTimeout(redraw, SHOWN_MS);
  return answer;
}

/** @returns {VNode} */
export function tray() {
  outcomes = outcomes.filter(isCurrent);
  return h("div.tray", {}, outcomes.map(notice));
}

/** @param {Answer} answer @returns {boolean} */
function isHeld({ ok, details }) {
  return !ok && /** @type {{request?: Approval} | undefined} */ (details)?.request?.status === "pending";
}

/** @param {Answer} answer @returns {boolean} */
function needsReading(answer) {
  return !isHeld(answer) && (!answer.ok || answer.blocks.some(({ tone }) => tone === "warning" || tone === "bad"));
}

/** @param {Outcome} outcome @returns {boolean} */
function isCurrent({ place, end }) {
  if (!end) return true;
  if (end.answer.isUnsent) return end.connection === link.connections;
  const isBeingRead = needsReading(end.answer) || draft(place) === "open";
  return (isBeingRead && end.page === location.hash) || Date.now() - end.at < SHOWN_MS;
}

/** @param {Outcome} outcome @returns {VNode} */
function notice(outcome) {
  const { place, title, end } = outcome;
  if (!end) return h("p.notice", { key: place, role: "status" }, `${title}: waiting for the answer…`);
  const { answer, at } = end;
  const word = isHeld(answer)
    ? "sent for approval"
    : answer.ok
      ? "went through"
      : answer.isLost
        ? "no answer"
        : "did not succeed";
  const dismiss = () => {
    outcomes = outcomes.filter((other) => other !== outcome);
    redraw();
  };
  const summary = [h("strong", {}, `${title}: ${word}`), h("span.quiet.small", {}, time(at))];
  return h(
    "div.notice",
    { key: place, class: !isTaken(answer) && "bad", role: isTaken(answer) ? "status" : "alert" },
    fold(place, summary, () => document(answer.blocks), needsReading(answer)),
    button(".link", "Dismiss", dismiss),
  );
}
