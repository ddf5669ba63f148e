// The cards of a review: its checks, its proof and what else is known of the attempt. One with nothing to say is left out.

import { h } from "../dom.js";
import { markdown } from "../markdown.js";
import { aside, badge, card, count, duration, facts, fold, loaded, output, spent } from "../parts.js";
import { query } from "../queries.js";

/** @param {string} session @param {string | null} receipt @returns {Child} */
export function checks(session, receipt) {
  if (!receipt) return null;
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

/** @param {Review} review @returns {Child} */
export function proof({ proof, candidate, account, changedByCommands, changedByOthers }) {
  if (!proof && !candidate && !account.testChanges && changedByCommands.length + changedByOthers.length === 0)
    return null;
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
export function critique({ critique: text }) {
  return text && card("A model's opinion", h("span.quiet.small", {}, "It verifies nothing"), markdown(text));
}

/** @param {Review} review @returns {Child} */
export function requirements({ requirements }) {
  const row = (/** @type {string} */ status, /** @type {string} */ text) => h("li", {}, badge(status), " ", text);
  if (!requirements) return null;
  const rows = [
    requirements.verified.map((text) => row("verified", text)),
    requirements.unverified.map((text) => row("unverified", text)),
    requirements.notCheckable.map(({ text, reason }) => row("not checkable", `${text} (${reason})`)),
  ];
  return card("Requirements", null, h("ul.files", {}, rows));
}

/** @param {Review} review @returns {Child} */
export function assumptions({ attempt }) {
  const row = (/** @type {{text: string, source: string}} */ { text, source }) =>
    h("li.text", {}, source === "block" && [badge("asked nobody"), " "], text);
  const rows = attempt.assumptions.map(row);
  return rows.length > 0 && card("Assumptions", null, h("ul.files", {}, rows));
}

/** @param {Review} review @returns {Child} */
export function cost({ cost, account }) {
  if (cost.calls === 0) return null;
  return card(
    "Cost",
    h("strong", {}, spent(cost)),
    facts([
      ["Model calls", String(cost.calls)],
      ["Tokens in", `${cost.inputTokens.toLocaleString("en")} (${cost.cachedInputTokens.toLocaleString("en")} cached)`],
      ["Tokens out", cost.outputTokens.toLocaleString("en")],
      ["Time", account.endedAt !== null && duration(account.endedAt - account.startedAt)],
    ]),
  );
}
