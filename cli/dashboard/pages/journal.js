// The journal as a timeline: its records, what is uncertain among them, the state after each, and the chain.

import { proposing } from "../confirm.js";
import { h } from "../dom.js";
import {
  badge,
  banner,
  button,
  checkbox,
  count,
  empty,
  fold,
  footnote,
  heading,
  labelled,
  loaded,
  output,
  submits,
  tabs,
  time,
} from "../parts.js";
import { query } from "../queries.js";
import { bound, draft, route, setDraft } from "../store.js";

/** The last that was shown stays until the next has come, and so does the focus. @type {{place: string, timeline: Timeline} | undefined} */
let shown;

/** @param {string[]} path @returns {Child} */
export function journalPage([attempt]) {
  const place = `journal ${attempt}`;
  const typed = ["type", "actor", "stream"].map((name) => [name, draft(`${place}:${name}`).trim()]);
  const cursor = JSON.parse(draft(`${place}:cursor`) || "{}");
  const fields = { attempt, ...Object.fromEntries(typed), ...cursor, uncertain: draft(`${place}:uncertain`) !== "" };
  /** @type {Fetched<Timeline>} */
  const { data, error } = query("journal timeline", fields, { everyMs: 3000 });
  if (data) shown = { place, timeline: data };
  const last = shown?.place === place ? shown.timeline : undefined;
  const about = attempt
    ? ["The records of ", h("code", {}, attempt), "."]
    : "Every record of this world. An attempt's review leads to its own.";
  return [
    heading("Journal", about, attempt && h("a.button", { href: route("journal") }, "Every record")),
    // The filters stay whatever the answer is, or an error about half a name would take the field away.
    last ? chain(last) : loaded({ error }, () => null),
    last &&
      h(
        "section.card",
        { "aria-label": "Timeline", "aria-busy": String(!data && !error) },
        filters(place, last),
        loaded({ data: error ? undefined : last, error }, (timeline) => [
          pager(place, timeline),
          timeline.rows.length === 0
            ? empty("No record matches", "Clear a filter to see more.")
            : h("div.timeline", {}, timeline.rows.map(record)),
        ]),
      ),
  ];
}

/** @param {Timeline} timeline @returns {VNode} */
function chain({ chain: { records, head, fault }, uncertain }) {
  const again = proposing("", "Check again", {
    title: "Check the chain again",
    effect: "Reads every record from the start, and checks each against its hash. Nothing changes.",
    call: { verb: "journal chain" },
  });
  const upTo = head && [", up to ", h("code", { title: head }, head.slice(0, 16))];
  const text = h("p", {}, count(records, "record"), " checked as they were read", upTo, ". ", fault);
  const tools = [uncertain > 0 && badge(count(uncertain, "uncertain action"), "warning"), again];
  const title = fault ? "The chain is broken" : "The chain is intact";
  return banner({ label: "Chain", tone: fault ? "bad" : "good", title, text, tools });
}

/** @param {string} place @param {Timeline} timeline @returns {VNode} */
function filters(place, { types }) {
  const rewind = () => setDraft(`${place}:cursor`, "");
  const input = (/** @type {string} */ label, /** @type {string} */ name, /** @type {string} */ placeholder) =>
    h("div.grow", {}, labelled(label, h("input", { ...bound(`${place}:${name}`, rewind), placeholder })));
  const kinds = ["", ...types].map((value) => h("option", { key: value, value }, value || "Any"));
  return h(
    "form.action",
    { role: "search", ...submits(() => {}) },
    h("div.grow", {}, labelled("Event", h("select", bound(`${place}:type`, rewind), kinds))),
    input("Actor", "actor", "A whole name"),
    input("Stream", "stream", "Such as session"),
    checkbox("", "Only uncertain", `${place}:uncertain`, rewind),
  );
}

/** @param {string} place @param {Timeline} timeline @returns {VNode} */
function pager(place, { rows, older, newer }) {
  const step = (/** @type {string} */ label, /** @type {number} */ beyond, /** @type {object} */ cursor) =>
    button("", label, () => setDraft(`${place}:cursor`, JSON.stringify(cursor)), { disabled: beyond === 0 });
  const range =
    rows.length > 0 ? `${(older + 1).toLocaleString("en")}–${(older + rows.length).toLocaleString("en")} of ` : "";
  return h(
    "nav.row.pager",
    { "aria-label": "Pages of the timeline" },
    step("Oldest", older, { after: 0 }),
    step("Older", older, { before: rows[0]?.seq ?? 0 }),
    h("span.quiet", {}, range, count(older + rows.length + newer, "record")),
    step("Newer", newer, { after: rows.at(-1)?.seq ?? 0 }),
    step("Latest", newer, {}),
  );
}

/** @param {TimelineRow} row @returns {VNode} */
function record({ seq, at, stream, actor, type, preview, doubt }) {
  const mark = doubt && (doubt === "interrupted" ? badge("outcome unknown", "warning") : badge(doubt));
  const summary = [
    h("span.seq", {}, seq),
    h("span.when", {}, time(at)),
    h("span.who", {}, actor),
    h("strong.what", {}, type),
    h("span.grow.clamp", {}, mark, " ", preview),
  ];
  return fold(`record ${seq}`, summary, () => {
    /** @type {Fetched<{data: unknown, state: unknown}>} */
    const fetched = query("journal event", { id: seq }, { everyMs: Infinity });
    return loaded(fetched, ({ data, state }) => [
      footnote("In the stream ", h("code", {}, stream), ". Long lists and texts are cut."),
      tabs(`record ${seq}:tab`, {
        Event: () => output(JSON.stringify(data, null, 2), "The event"),
        "State after it": () => output(JSON.stringify(state, null, 2), "The state"),
      }),
    ]);
  });
}
