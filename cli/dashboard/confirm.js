// Every action is shown as its verb and every field before it is sent, and the review starts on Cancel.

import { h } from "./dom.js";
import { isTaken, track } from "./outcomes.js";
import { aside, button, checkbox, fold, labelled, output, submits, withFields } from "./parts.js";
import { hurry } from "./queries.js";
import { bound, draft, redraw, setDraft } from "./store.js";
import { send } from "./wire.js";

/**
 * @typedef {object} Proposal What is reviewed is what is sent, whatever changes behind the dialog.
 * @property {string} title
 * @property {string} effect
 * @property {Call} call
 * @property {Target} [target]
 * @property {(answer: Answer) => void} [answered]
 */

/** @type {Proposal | undefined} */
let proposed;

/** @param {Proposal} proposal @returns {void} */
export function propose(proposal) {
  const given = Object.entries(proposal.call.fields ?? {}).filter(([, value]) => (value ?? "") !== "");
  proposed = { ...proposal, call: { verb: proposal.call.verb, fields: Object.fromEntries(given) } };
  redraw();
}

/** A button that puts a proposal up for review. @param {string} selector @param {string} label @param {Proposal} proposal @returns {VNode} */
export function proposing(selector, label, proposal) {
  return button(selector, label, () => propose(proposal));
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
    h("p.text", {}, proposal.effect),
    proposal.target &&
      aside("To the session ", h("code", {}, proposal.target.sessionId), precondition(proposal.target)),
    output(withFields(proposal.call.verb, proposal.call.fields ?? {}), "The command"),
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

/**
 * The form of an action. Its drafts belong to `place`, and go once they have arrived.
 * @param {string} place @param {Action} action
 * @param {{isMain?: boolean, hint?: string, answered?: (answer: Answer) => void}} [options]
 * @returns {VNode}
 */
export function form(place, action, { isMain = action.isMain ?? false, hint, answered } = {}) {
  const placeOf = (/** @type {Field} */ field) => `${place}:${field.name}`;
  const review = () => {
    const values = action.fields.map((field) => ({ field, value: draft(placeOf(field)) }));
    const given = values.filter(({ value }) => value.trim());
    const filled = given.map(({ field, value }) => [field.field, field.value ?? value.trim()]);
    propose({
      title: action.label,
      effect: action.effect,
      call: { verb: action.call.verb, fields: { ...action.call.fields, ...Object.fromEntries(filled) } },
      target: action.sessionId ? { sessionId: action.sessionId, runId: action.runId ?? undefined } : undefined,
      answered: (answer) => {
        for (const { field, value } of values)
          if (isTaken(answer) && draft(placeOf(field)) === value) setDraft(placeOf(field), "");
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
  return h(
    "form.action",
    { key: action.name, ...submits(review) },
    action.fields.filter((field) => field.kind !== "checkbox").map(input),
    action.fields
      .filter((field) => field.kind === "checkbox")
      .map((field) => checkbox(".grow", field.label, placeOf(field))),
    h("button", { type: "submit", class: isMain && "primary" }, action.label),
  );
}

/** The actions that need no typing, as a row of buttons. @param {string} place @param {Action[]} actions @returns {Child} */
export function buttons(place, actions) {
  const bare = actions.filter(({ fields }) => fields.length === 0);
  return (
    bare.length > 0 &&
    h(
      "div.row.end",
      {},
      bare.map((action) => form(place, action)),
    )
  );
}

/** The others, each behind its name. @param {string} place @param {Action[]} actions @returns {Child} */
export function folded(place, actions) {
  const typed = actions.filter(({ fields }) => fields.length > 0);
  return typed.map((action) =>
    fold(`${place}:${action.name}`, `${action.label}…`, () => form(`${place}:${action.name}`, action)),
  );
}

/** A text field that must be filled in. @param {string} field @param {string} label @returns {Field} */
export function required(field, label) {
  return { name: field, label, kind: "text", field, isRequired: true };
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
async function carryOut({ title, call, target, answered }) {
  const answer = await track(
    title.replace(/^Review (\w)/, (_, first) => first.toUpperCase()),
    send(call, target),
  );
  answered?.(answer);
  hurry();
  redraw();
}
