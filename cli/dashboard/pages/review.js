// One attempt with its evidence, and the decision on it. The world reads the source again before it approves.

import { buttons, folded } from "../confirm.js";
import { h } from "../dom.js";
import { markdown } from "../markdown.js";
import { badge, banner, card, columns, fold, footnote, heading, loaded, pageLink, stack, time } from "../parts.js";
import { query } from "../queries.js";
import { route } from "../store.js";
import { changes } from "./diff.js";
import { assumptions, checks, cost, critique, proof, requirements } from "./evidence.js";
import { requestsOf } from "./requests.js";

const NAMED_FILES = 5;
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
  const fetched = query("code review", { attempt: id }, { session, everyMs: 3000 });
  return [
    h("nav.crumbs", { "aria-label": "Breadcrumbs" }, pageLink("Work", "work"), pageLink("Session", "work", session)),
    loaded(fetched, (review) => {
      const { attempt, account } = review;
      const [title = "", ...rest] = account.request.split("\n");
      const call = { verb: "code review diff", fields: { attempt: attempt.id } };
      const stage = attempt.status === "active" ? "active" : undefined;
      const marks = [
        attempt.review ?? attempt.status,
        account.isUndone && "undone",
        account.isCommitted && "committed",
      ];
      return [
        heading(
          h("span.clamp", {}, title),
          [
            marks.map((mark) => mark && [badge(mark), " "]),
            `Task ${attempt.taskId} · ${attempt.worker} · ${account.model}`,
          ],
          h("a.button", { href: route("journal", attempt.id) }, "Timeline"),
        ),
        verdict(session, review),
        requestsOf((request) => request.session === session),
        columns(
          stack(
            (rest.length > 0 || title.length > 120) && card("Request", null, h("p.text", {}, account.request)),
            account.summary && card("Summary", null, markdown(account.summary)),
            changes({ title: "Changes", place: attempt.id, call, session, takesComments: true, stage }),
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
  const { attempt, account, verification, isVerified, actions } = review;
  const isActive = attempt.status === "active";
  const tone = isActive ? "active" : isVerified ? "good" : verification === "failed" ? "bad" : "warning";
  const title = isActive
    ? "The coder is at work"
    : isVerified
      ? "Verified"
      : (VERDICTS[verification] ?? "Not verified");
  const compared = footnote("The source was last compared with the checked bytes at ", time(review.observedAt), ".");
  const text = [
    h("p", {}, review.verificationReason),
    review.reach && h("p", {}, review.reach.text),
    review.receipt && attempt.review !== "approved" && compared,
  ];
  const notes = [
    account.unfinished,
    ...account.uncertain.map((doing) => `It was ${doing} when Marina ended. Whether that was done is unknown.`),
    ...review.notices,
    account.cutShort && `Cut short by ${account.cutShort}.`,
  ];
  return banner(
    { label: "Verdict", tone, title, text, tools: buttons(attempt.id, actions) },
    notes.map((note) => note && h("p.warning", {}, note)),
    account.decision && decision(attempt.review, account.decision),
    since(session, review),
    folded(attempt.id, actions),
  );
}

/** What is no longer as the checks saw it. @param {string} session @param {Review} review @returns {Child} */
function since(session, { attempt: { id }, changedSince }) {
  const more = changedSince.length > NAMED_FILES ? ` and ${changedSince.length - NAMED_FILES} more` : "";
  const call = { verb: "code review diff", fields: { attempt: id, since: true } };
  const diff = () => changes({ title: "Since the checks", place: `${id} since`, call, session, stage: "live" });
  const summary = `Changed since its checks: ${changedSince.slice(0, NAMED_FILES).join(", ")}${more}`;
  return changedSince.length > 0 && fold(`${id}:since`, summary, diff);
}

/** @param {string | null} review @param {NonNullable<Review["account"]["decision"]>} decided @returns {VNode} */
function decision(review, { by, at, reason, wasVerified }) {
  const approved = wasVerified ? "Approved as verified" : "Approved with no checks";
  const words = review === "approved" ? approved : review === "rejected" ? "Rejected" : "Accepted unverified";
  return h("p.decision", {}, h("strong", {}, words), ` by ${by} at `, time(at), reason && `: ${reason}`);
}
