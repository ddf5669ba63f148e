// One attempt with its evidence, and the decision on it. The world reads the source again before it approves.

import { form, outcome, proposing, required } from "../confirm.js";
import { h } from "../dom.js";
import {
  aside,
  badge,
  banner,
  card,
  columns,
  count,
  dollars,
  duration,
  facts,
  fold,
  footnote,
  heading,
  loaded,
  output,
  pageLink,
  stack,
  time,
} from "../parts.js";
import { query } from "../queries.js";
import { route } from "../store.js";
import { changes } from "./diff.js";
import { requestsOf } from "./requests.js";

/** @type {Record<string, string>} */
const VERDICTS = {
  failed: "The checks failed",
  stale: "The evidence is stale",
  missing: "There is no verdict",
  not_applicable: "Nothing changed",
};

/** @param {string} session @param {string} id @returns {Child} */
export function reviewPage(session, id) {
  /** @type {Fetched<Review>} */
  const fetched = query("code review", { attempt: id }, { session, everyMs: 5000 });
  return [
    h("nav.crumbs", { "aria-label": "Breadcrumbs" }, pageLink("Work", "work"), pageLink("Session", "work", session)),
    loaded(fetched, (review) => {
      const { attempt, account } = review;
      const [title = "", ...rest] = account.request.split("\n");
      const summary = account.summary ?? account.unfinished ?? "The coder is still at work.";
      return [
        heading(
          h("span.clamp", {}, title),
          [badge(attempt.review ?? attempt.status), ` Task ${attempt.taskId} · ${attempt.worker} · ${account.model}`],
          h("a.button", { href: route("journal", attempt.id) }, "Timeline"),
        ),
        verdict(session, review),
        requestsOf((request) => request.session === session),
        columns(
          stack(
            (rest.length > 0 || title.length > 120) && card("Request", null, h("p.text", {}, account.request)),
            card("Summary", null, h("p.text", { class: !account.summary && "quiet" }, summary)),
            changes(session, attempt.id, attempt.status === "active"),
            checks(session, review.receipt),
          ),
          stack(proof(review), critique(review), requirements(review), assumptions(review), cost(review)),
        ),
      ];
    }),
  ];
}

/** @param {string} session @param {Review} review @returns {VNode} */
function verdict(session, review) {
  const { attempt, account, verification, isVerified } = review;
  const tone = isVerified ? "good" : verification === "failed" ? "bad" : "warning";
  const title = isVerified ? "Verified" : (VERDICTS[verification] ?? "Not verified");
  const compared = footnote("The source was last compared with the checked bytes at ", time(review.observedAt), ".");
  const text = [
    h("p", {}, review.verificationReason),
    review.reach && h("p", {}, review.reach.text),
    review.receipt && compared,
  ];
  const tools = attempt.review === null && attempt.status !== "active" && choices(session, attempt, isVerified);
  const notes = [...review.notices, account.cutShort && `Cut short by ${account.cutShort}.`];
  return banner(
    { label: "Verdict", tone, title, text, tools },
    notes.map((note) => note && h("p.warning", {}, note)),
    account.decision ? decision(attempt.review, account.decision) : acceptance(session, attempt.id),
    outcome(attempt.id, true),
  );
}

/** @param {string} sessionId @param {Review["attempt"]} attempt @param {boolean} isVerified @returns {VNode} */
function choices(sessionId, { id, status }, isVerified) {
  const about = (/** @type {string} */ verb) => ({
    place: id,
    call: { verb, fields: { attempt: id } },
    target: { sessionId },
  });
  const reject = proposing("", "Reject", {
    ...about("code review reject"),
    title: "Reject the attempt",
    effect: "Its task opens again. Its changes stay in the files.",
  });
  const approve = proposing(isVerified ? ".primary" : "", "Approve", {
    ...about("code review approve"),
    title: "Approve the attempt",
    effect: "It is approved only if its checks still hold for the present source. Nothing is committed.",
  });
  return h("div.row", {}, reject, status === "submitted" && approve);
}

/** @param {string} sessionId @param {string} id @returns {VNode} */
function acceptance(sessionId, id) {
  return fold(`${id}:accepting`, "Accept it without evidence…", () =>
    form(id, {
      name: "accept",
      label: "Accept unverified",
      sessionId,
      call: { verb: "code review accept-unverified", fields: { attempt: id } },
      effect: "You take the risk. The journal records your reason, and that the work was not verified.",
      fields: [required("text", "Reason")],
    }),
  );
}

/** @param {string | null} review @param {NonNullable<Review["account"]["decision"]>} decided @returns {VNode} */
function decision(review, { by, at, reason, wasVerified }) {
  const approved = wasVerified ? "Approved as verified" : "Approved with no checks";
  const words = review === "approved" ? approved : review === "rejected" ? "Rejected" : "Accepted unverified";
  return h("p.decision", {}, h("strong", {}, words), ` by ${by} at `, time(at), reason && `: ${reason}`);
}

/** @param {string} session @param {string | null} receipt @returns {VNode} */
function checks(session, receipt) {
  if (!receipt) return card("Checks", null, aside("No checks have been recorded for this attempt."));
  /** @type {Fetched<Receipt>} */
  const fetched = query("code show", { artifactId: receipt }, { session, everyMs: Infinity });
  /** @param {Check} check @param {number} at @returns {VNode} */
  const row = ({ command, status, exit, tests, durationMs, output: text }, at) => {
    const counts = tests ? `${tests.passed} passed, ${tests.failed} failed, ${tests.skipped} skipped` : exit.text;
    const summary = [
      status ? badge(status) : badge("install", "quiet"),
      h("code.grow", {}, command),
      h("span.quiet.small", {}, counts, " · ", duration(durationMs)),
    ];
    return fold(
      `${receipt}:${at}`,
      summary,
      () => output(`${text.trimEnd() || "It printed nothing."}\n\n${exit.text}`, `Output of ${command}`),
      status !== undefined && status !== "passed",
    );
  };
  return card(
    "Checks",
    h("code.quiet.small", {}, receipt),
    loaded(fetched, ({ checks = [], installation, notes = [], digests = [] }) => [
      h("div", {}, [...(installation ? [installation] : []), ...checks].map(row)),
      notes.map((note) => aside(note)),
      digests.length > 0 &&
        output(
          digests.map(({ sha256, bytes, path }) => `${sha256}  ${count(bytes, "byte")}  ${path}`).join("\n"),
          "The delivered files",
        ),
    ]),
  );
}

/** @param {Review} review @returns {VNode} */
function proof({ proof, candidate, account, changedByCommands, changedByOthers }) {
  return card(
    "Proof",
    null,
    !proof && aside("The tests were not compared with those at the start."),
    facts([
      ["Required", account.requiredVerification ?? "nothing"],
      ["Existing tests", proof && badge(proof.existingTests)],
      ["Regression test", proof?.regression.replaceAll("_", " ")],
      ["Small faults", proof?.mutants?.text],
      ["Test files changed", proof?.paths.join(", ")],
      ["Changed by its commands", changedByCommands.join(", ")],
      ["Changed by someone else", changedByOthers.join(", ")],
      ["Tests concerned", proof?.tests.join(", ")],
      ["Why", proof?.reason],
      ["The coder's reason", account.testChanges],
      ["Checked tree", candidate && h("code", { title: candidate.tree }, candidate.tree.slice(0, 12))],
    ]),
  );
}

/** @param {Review} review @returns {Child} */
function critique({ critique: text }) {
  return text && card("A model's opinion", h("span.quiet.small", {}, "It verifies nothing"), h("p.text", {}, text));
}

/** @param {Review} review @returns {VNode} */
function requirements({ requirements }) {
  const row = (/** @type {string} */ status, /** @type {string} */ text) => h("li", {}, badge(status), " ", text);
  if (!requirements) return card("Requirements", null, aside("None are listed. A delivery's manifest lists them."));
  const rows = [
    requirements.verified.map((text) => row("verified", text)),
    requirements.unverified.map((text) => row("unverified", text)),
    requirements.notCheckable.map(({ text, reason }) => row("not checkable", `${text} (${reason})`)),
  ];
  return card("Requirements", null, h("ul.files", {}, rows));
}

/** @param {Review} review @returns {VNode} */
function assumptions({ attempt }) {
  const row = (/** @type {{text: string, source: string}} */ { text, source }) =>
    h("li.text", {}, source === "block" && [badge("asked nobody"), " "], text);
  const rows = attempt.assumptions.map(row);
  return card("Assumptions", null, rows.length > 0 ? h("ul.files", {}, rows) : aside("The coder recorded none."));
}

/** @param {Review} review @returns {VNode} */
function cost({ cost, account }) {
  return card(
    "Cost",
    h("strong", {}, cost.calls > 0 ? dollars(cost.usd) : "None recorded"),
    facts([
      ["Model calls", String(cost.calls)],
      ["Tokens in", `${cost.inputTokens.toLocaleString("en")} (${cost.cachedInputTokens.toLocaleString("en")} cached)`],
      ["Tokens out", cost.outputTokens.toLocaleString("en")],
      ["Time", account.endedAt !== null && duration(account.endedAt - account.startedAt)],
    ]),
  );
}
