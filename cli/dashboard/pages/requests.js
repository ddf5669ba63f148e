// Approval cards: what someone wants to do, in full, and the decision on it.

import { form } from "../confirm.js";
import { h } from "../dom.js";
import { badge, document, empty, footnote, heading, loaded, output } from "../parts.js";
import { query } from "../queries.js";

/** Each card asks for its own text. */
const SHOWN = 10;

/** @returns {Child} */
export function requestsPage() {
  const none = empty(
    "No requests are waiting",
    "A command that meets a shut gate is held here until a person decides on it.",
  );
  return [
    heading("Requests", "Commands that are held for approval."),
    loaded(pending(), ({ requests }) => requests.length === 0 && none),
    requestsOf(() => true),
  ];
}

/** @returns {Fetched<{requests: Approval[]}>} */
function pending() {
  return query("code approvals");
}

/** The cards of the requests that belong somewhere. @param {(request: Approval) => boolean} belongs @returns {VNode[]} */
export function requestsOf(belongs) {
  const own = pending().data?.requests.filter(belongs) ?? [];
  const more =
    own.length > SHOWN ? [h("p.quiet", { key: "more" }, `${own.length - SHOWN} more wait behind these.`)] : [];
  return [...own.slice(0, SHOWN).map(requestCard), ...more];
}

/** Nothing can be approved before its whole text is there. @param {Approval} request @returns {VNode} */
function requestCard({ id, by, gates, workspace }) {
  /** @type {Fetched<{text: string, patch: string | null, actions: Action[]}>} */
  const details = query("code approval show", { id }, { everyMs: 30_000 });
  const control = (/** @type {Action} */ action) =>
    h("div", { key: action.name, class: action.fields.length > 0 && "grow" }, form(id, action));
  return h(
    "section.card.request",
    { key: id, "aria-label": `Request from ${by}` },
    h(
      "header",
      {},
      h("h2", {}, by, " asks for approval"),
      h(
        "span.row",
        {},
        gates.map((gate) => badge(gate)),
      ),
    ),
    workspace && footnote("In ", workspace),
    loaded(details, ({ text, patch, actions }) => [
      output(text, "The request"),
      patch && h("div.output", { tabindex: 0 }, document([{ tone: "diff", text: patch }])),
      h("div.row.bottom", {}, actions.map(control)),
    ]),
  );
}
