// Comment threads: their list, one of them, and starting one.
import { buttons, form, required } from "../confirm.js";
import { h } from "../dom.js";
import { markdown } from "../markdown.js";
import { isTaken } from "../outcomes.js";
import { aside, badge, card, count, document, empty, heading, loaded, time } from "../parts.js";
import { query } from "../queries.js";
import { pinned, route } from "../store.js";

const PINNED_CHARS = 200;

/** @returns {Fetched<{threads: Thread[], omitted: number, mentions: {isOn: boolean, text: string, effect: string}}>} */
export function threads() {
  return query("comment list");
}

/** @param {string[]} path @returns {Child} */
export function commentsPage([given]) {
  const advice = ["Click a line's number in a diff, or type ", h("code", {}, "/comment new <path> -- <text>"), "."];
  return loaded(threads(), (own) => {
    const rows = own.threads.toSorted((a, b) => Number(a.resolved) - Number(b.resolved) || b.id - a.id);
    const chosen = given ?? pinned("first thread", rows[0]?.id.toString());
    const row = (/** @type {Thread} */ thread) =>
      h("li", { key: thread.id }, link(thread, `${thread.id}` === `${chosen}`));
    return [
      heading("Comments", own.mentions.text),
      chosen === undefined
        ? empty("No threads yet", advice)
        : h(
            "div.columns.flipped",
            {},
            h("nav.card", { "aria-label": "Threads" }, h("ul.list", {}, rows.map(row))),
            h("div.stack", { key: chosen }, loaded(query("comment show", { id: chosen }), shown)),
          ),
    ];
  });
}

/** @param {Thread} thread @param {boolean} [isCurrent] @returns {VNode} */
export function link({ id, on, state, messages }, isCurrent = false) {
  const about = `${count(messages.length, "message")} · ${messages.at(-1)?.text}`;
  return h(
    "a.item",
    { href: route("comments", String(id)), "aria-current": isCurrent && "true" },
    h("span.grow", {}, h("strong.clamp", {}, on), h("span.quiet.small.clamp", {}, about)),
    badge(state),
  );
}

/**
 * @param {string} session @param {string} subject
 * @param {string} words The line as the diff has it. Where the file has changed since, the comment is refused.
 * @param {() => void} done @returns {Child}
 */
export function composer(session, subject, words, done) {
  const place = `comment ${session} ${subject}`;
  // A very long line ends in a mark of what was cut from it, which the file does not have.
  const on = [...words.trim()].slice(0, PINNED_CHARS).join("");
  const call = { verb: "comment new", fields: on ? { subject, on, nth: 1 } : { subject } };
  const effect = threads().data?.mentions.effect ?? "";
  const action = { name: "write", label: "Review comment", effect, call, fields: [required("text", "Comment")] };
  return form(
    place,
    { ...action, sessionId: session },
    { isMain: true, answered: (answer) => isTaken(answer) && done() },
  );
}

/** @param {{thread: Thread, actions: Action[]}} reply @returns {Child} */
function shown({ thread: { id, on, excerpt, state, worker, messages }, actions }) {
  const place = `thread ${id}`;
  const hint = threads().data?.mentions.isOn ? "Tag @marina to have it worked on" : undefined;
  return card(
    on,
    h("div.row", {}, worker && h("span.quiet", {}, worker), badge(state), buttons(place, actions)),
    excerpt && h("pre.text.quiet", {}, excerpt),
    messages.map(message),
    actions.map((action) => action.fields.length > 0 && form(place, action, { hint })),
  );
}

/** @param {Thread["messages"][0]} own @returns {VNode} */
function message({ by, at, kind, text, provenance, change }) {
  const origin =
    provenance && [provenance.harness, provenance.model, `for ${provenance.user}`].filter(Boolean).join(", ");
  return h(
    "article.remark",
    {},
    h(
      "p.row",
      {},
      h("strong", {}, by),
      kind !== "comment" && badge(kind),
      h("span.quiet.small", {}, time(at), origin && ` · ${origin}`),
    ),
    kind === "answer" ? markdown(text) : h("p.text", {}, text),
    change && [
      document([{ tone: "diff", text: change.diff ?? "" }]),
      h(
        "p",
        {},
        badge(change.isVerified ? "verified" : change.verification),
        ` In its worktree: ${change.verificationReason}`,
      ),
      aside(badge(change.fate), ` ${change.account}`),
    ],
  );
}
