// Every action is shown as the exact command before it is sent, and the review starts on Cancel.

import { h } from "./dom.js";
import { button, document, labelled, output, submits } from "./parts.js";
import { hurry } from "./queries.js";
import { bound, draft, redraw, setDraft } from "./store.js";
import { send } from "./wire.js";

/**
 * @typedef {object} Proposal What is reviewed is what is sent, whatever changes behind the dialog.
 * @property {string} place Where its outcome shows.
 * @property {string} title
 * @property {string} effect
 * @property {string} command
 * @property {Target} [target]
 * @property {(answer: Answer) => void} [answered]
 */

/** @type {Proposal | undefined} */
let proposed;
/** @type {Map<string, Answer | "sending">} */
const outcomes = new Map();

/** @param {Proposal} proposal @returns {void} */
export function propose(proposal) {
  proposed = proposal;
  redraw();
}

/** @returns {VNode} */
export function dialog() {
  const after = (/** @type {HTMLDialogElement} */ element) => {
    if (proposed && !element.open) element.showModal();
    if (!proposed && element.open) element.close();
  };
  const dismiss = () => {
    proposed = undefined;
    redraw();
  };
  const contents = (/** @type {Proposal} */ proposal) => [
    h("h2", { id: "proposal" }, proposal.title),
    h("p", {}, proposal.effect),
    proposal.target &&
      h("p.quiet", {}, "To the session ", h("code", {}, proposal.target.sessionId), precondition(proposal.target)),
    output(proposal.command, "The command"),
    h(
      "div.row.end",
      {},
      button("", "Cancel", dismiss, { autofocus: true }),
      button(".primary", "Confirm", () => {
        if (proposed === proposal) carryOut(proposal);
        dismiss();
      }),
    ),
  ];
  return h("dialog", { "aria-labelledby": "proposal", after, oncancel: dismiss }, proposed && contents(proposed));
}

/** How the last action at a place went. @param {string} place @param {boolean} [onlyFailure] @returns {Child} */
export function outcome(place, onlyFailure = false) {
  const last = outcomes.get(place);
  if (last === "sending") return h("p.notice", { role: "status" }, "Sent. Waiting for the answer…");
  if (!last || (last.ok && onlyFailure)) return null;
  return h("div.notice", { class: last.ok ? "" : "bad", role: last.ok ? "status" : "alert" }, document(last.blocks));
}

/**
 * The form of an action. Its drafts belong to `place`, and go once they have arrived.
 * @param {string} place @param {Action} action
 * @param {{isMain?: boolean, hint?: string, answered?: (answer: Answer) => void}} [options]
 * @returns {VNode}
 */
export function form(place, action, { isMain = false, hint, answered } = {}) {
  const placeOf = (/** @type {Field} */ field) => `${place}:${field.name}`;
  const review = () => {
    const values = action.fields.map((field) => ({ field, value: draft(placeOf(field)) }));
    propose({
      place,
      title: action.label,
      effect: action.effect,
      command:
        action.command +
        values.map(({ field, value }) => argument(field, value.trim())).join("") +
        (action.suffix ?? ""),
      target: action.sessionId ? { sessionId: action.sessionId, runId: action.runId ?? undefined } : undefined,
      answered: (answer) => {
        for (const { field, value } of values)
          if (answer.ok && draft(placeOf(field)) === value) setDraft(placeOf(field), "");
        answered?.(answer);
      },
    });
  };
  const input = (/** @type {Field} */ field) => {
    const props = { ...bound(placeOf(field)), required: field.isRequired, placeholder: hint };
    const isLong = isMain && field.kind === "text";
    const control = isLong ? h("textarea", { ...props, rows: 3, onkeydown: submitOnControlEnter }) : h("input", props);
    return h("div.grow", { key: field.name, class: isLong && "whole" }, labelled(field.label, control));
  };
  const checkbox = (/** @type {Field} */ field) => {
    const onchange = () => setDraft(placeOf(field), draft(placeOf(field)) ? "" : "on");
    const box = h("input", { type: "checkbox", checked: draft(placeOf(field)) !== "", onchange });
    return h("label.check.grow", { key: field.name }, box, field.label);
  };
  return h(
    "form.action",
    { key: action.name, ...submits(review) },
    action.fields.filter((field) => field.kind !== "checkbox").map(input),
    action.fields.filter((field) => field.kind === "checkbox").map(checkbox),
    h("button", { type: "submit", class: isMain && "primary" }, action.label),
  );
}

/** @param {Field} field @param {string} value @returns {string} */
function argument({ kind, prefix }, value) {
  return value && prefix + { text: value, path: `"${value}"`, checkbox: "" }[kind];
}

/** @param {Target} target @returns {Child} */
function precondition({ runId }) {
  return runId && [", only while ", h("code", {}, runId), " is active"];
}

/** @param {KeyboardEvent} event @returns {void} */
function submitOnControlEnter(event) {
  if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  /** @type {HTMLTextAreaElement} */ (event.target).form?.requestSubmit();
}

/** @param {Proposal} proposal @returns {Promise<void>} */
async function carryOut({ place, command, target, answered }) {
  outcomes.set(place, "sending");
  const answer = await send(command, target);
  outcomes.set(place, answer);
  answered?.(answer);
  hurry();
  redraw();
}
