// Approval cards: what someone wants to do, in full, and the decision on it.

import { form, outcome, proposing } from "../confirm.js";
import { h } from "../dom.js";
import { badge, document, empty, footnote, heading, loaded, output } from "../parts.js";
import { query } from "../queries.js";
import { link } from "../wire.js";

const PLACE = "requests";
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
    outcome(PLACE),
    loaded(pending(), ({ requests }) => requests.length === 0 && none),
    cards(() => true),
  ];
}

/** The cards of the requests that belong somewhere. @param {(request: Approval) => boolean} belongs @returns {Child} */
export function requestsOf(belongs) {
  const own = cards(belongs);
  return own.length > 0 && [outcome(PLACE, true), own];
}

/** @returns {Fetched<{requests: Approval[]}>} */
function pending() {
  return query("code approvals");
}

/** @param {(request: Approval) => boolean} belongs @returns {VNode[]} */
function cards(belongs) {
  const own = pending().data?.requests.filter(belongs) ?? [];
  const more =
    own.length > SHOWN ? [h("p.quiet", { key: "more" }, `${own.length - SHOWN} more wait behind these.`)] : [];
  return [...own.slice(0, SHOWN).map(requestCard), ...more];
}

/** Nothing can be approved before its whole text is there. @param {Approval} request @returns {VNode} */
function requestCard({ id, by, gates, workspace, headline, always }) {
  /** @type {Fetched<{text: string, patch: string | null}>} */
  const details = query("code approval show", { id }, { everyMs: Infinity });
  const isDecidable = link.state.requests.some((request) => request.id === id);
  const approve = proposing(isDecidable ? ".primary" : "", "Approve", {
    place: PLACE,
    title: "Approve the request",
    effect: `${by} may do this once: ${headline}`,
    call: { verb: "code approve", fields: { id } },
  });
  const approveAlways = proposing("", "Always", {
    place: PLACE,
    title: "Approve it for always",
    effect: `From now on, in this project: ${always.join(", ")}`,
    call: { verb: "code approve", fields: { id, always: true } },
  });
  /** @type {Action} */
  const deny = {
    name: "deny",
    label: "Deny",
    effect: `Nothing runs, and ${by} is told.`,
    call: { verb: "code deny", fields: { id } },
    fields: [{ name: id, label: "Reason, if you deny it", kind: "text", field: "text", isRequired: false }],
  };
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
    loaded(details, ({ text, patch }) => [
      output(text, "The request"),
      patch && h("div.output", { tabindex: 0 }, document([{ tone: "diff", text: patch }])),
      h("div.row.bottom", {}, h("div.grow", {}, form(PLACE, deny)), always.length > 0 && approveAlways, approve),
    ]),
  );
}
