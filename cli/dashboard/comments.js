// Comment threads: their list, one of them, and starting one.
import { form, outcome } from "./confirm.js";
import { h } from "./dom.js";
import { badge, card, count, document, empty, heading, loaded, time } from "./parts.js";
import { query } from "./queries.js";
import { route } from "./store.js";

const EFFECT = "With @marina in it, an agent works on it and its change is merged. Without, it starts nothing.";

/** @returns {Fetched<{threads: Thread[], omitted: number, mentions: {text: string}}>} */
export function threads() {
  return query("comment list");
}

/** @param {string[]} path @returns {Child} */
export function commentsPage([given]) {
  const advice = ["Click a line's number in a diff, or type ", h("code", {}, "/comment new <path> -- <text>"), "."];
  return loaded(threads(), (own) => {
    const rows = own.threads.toSorted((a, b) => Number(a.resolved) - Number(b.resolved) || b.id - a.id);
    const chosen = given ?? rows[0]?.id;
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
            h("div.stack", { key: chosen }, loaded(query(`comment show ${chosen}`), shown)),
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
  const [place, longest] = [
    `comment ${session} ${subject}`,
    words
      .split(/["']/)
      .toSorted((a, b) => b.length - a.length)[0]
      ?.trim(),
  ];
  // With its quotes out of the way, any name is one word.
  const quoted = subject.includes('"') ? `'${subject}'` : `"${subject}"`;
  const command = `comment new ${quoted}${longest ? ` --on "${longest}" --nth 1` : ""}`;
  const answered = (/** @type {Answer} */ { ok }) => ok && done();
  return [
    form(place, { ...writing("Review comment", command), sessionId: session }, { isMain: true, answered }),
    outcome(place, true),
  ];
}

/** @param {string} label @param {string} command @returns {Action} */
function writing(label, command) {
  /** @type {Field} */
  const field = { name: "text", label: "Comment", kind: "text", prefix: " -- ", isRequired: true };
  return { name: "write", label, effect: EFFECT, command, fields: [field] };
}

/** @param {{thread: Thread}} reply @returns {Child} */
function shown({ thread: { id, on, excerpt, state, worker, resolved, messages } }) {
  const place = `thread ${id}`;
  const effect = "Closes the thread, and drops its jobs that have not begun.";
  const resolve = { name: "resolve", label: "Resolve", effect, command: `comment resolve ${id}`, fields: [] };
  return card(
    on,
    h("div.row", {}, worker && h("span.quiet", {}, worker), badge(state), !resolved && form(place, resolve)),
    excerpt && h("pre.text.quiet", {}, excerpt),
    messages.map(message),
    form(place, writing("Review reply", `comment reply ${id}`), {
      isMain: true,
      hint: "Tag @marina to have it worked on",
    }),
    outcome(place),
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
    h("p.text", {}, text),
    change && [
      document([{ tone: "diff", text: change.diff ?? "" }]),
      h(
        "p",
        {},
        badge(change.isVerified ? "verified" : change.verification),
        ` In its worktree: ${change.verificationReason}`,
      ),
      h("p.quiet", {}, badge(change.fate), ` ${change.account}`),
    ],
  );
}
