// The pieces that several pages are made of.

import { h } from "./dom.js";
import { draft, route, setDraft } from "./store.js";

/** @type {Record<Tone, string[]>} */
const TONES = {
  good: [
    "passed",
    "approved",
    "ready for review",
    "verified",
    "delivered",
    "intact",
    "untouched",
    "here",
    "allowed",
    "merged",
    "committed",
  ],
  bad: ["failed", "rejected", "error", "weakened", "denied", "interrupted", "failure", "conflict"],
  active: ["working", "active", "checks running", "submitted", "in flight", "queued"],
  quiet: ["ready", "idle", "stopped", "closed", "away", "cancelled", "open", "resolved", "undone", "note", "answer"],
  warning: [],
};

/** A word that this page does not know stands out. @param {string} status @param {Tone} [tone] @returns {VNode} */
export function badge(status, tone) {
  const word = status.replaceAll("_", " ");
  const known = Object.entries(TONES).find(([, words]) => words.includes(word))?.[0];
  return h("span.badge", { class: tone ?? known ?? "warning" }, word);
}

/** @param {Child} title @param {Child} about @param {Child[]} tools @returns {VNode} */
export function heading(title, about, ...tools) {
  const text = h("div.grow", {}, h("h1", { tabindex: -1 }, title), h("p.quiet", {}, about));
  return h("header.heading", {}, text, h("div.row", {}, tools));
}

/** @param {string} title @param {Child} corner @param {Child[]} contents @returns {VNode} */
export function card(title, corner, ...contents) {
  return h("section.card", { "aria-label": title }, h("header", {}, h("h2", {}, title), corner), contents);
}

/** @param {Child[]} contents @returns {VNode} */
export function stack(...contents) {
  return h("div.stack", {}, contents);
}

/** @param {Child[]} contents @returns {VNode} */
export function columns(...contents) {
  return h("div.columns", {}, contents);
}

/** A paragraph in the quiet tone. @param {Child[]} words @returns {VNode} */
export function aside(...words) {
  return h("p.quiet", {}, words);
}

/** A paragraph in small print. @param {Child[]} words @returns {VNode} */
export function footnote(...words) {
  return h("p.quiet.small", {}, words);
}

/** The text of a list's item. @param {Child} title @param {Child[]} about @returns {VNode} */
export function itemText(title, ...about) {
  return h("span.grow", {}, h("span.clamp", {}, title), h("span.quiet.small", {}, about));
}

/**
 * A page's chief finding, in the colour of its tone.
 * @param {{label: string, tone: Tone, title: string, text: Child, tools: Child}} finding @param {Child[]} below
 * @returns {VNode}
 */
export function banner({ label, tone, title, text, tools }, ...below) {
  const top = h("div.row", {}, h("div.grow", {}, h("h2", {}, title), text), tools);
  return h("section.verdict", { class: tone, "aria-label": label }, top, below);
}

/** A link to one of the pages. @param {Child} label @param {string[]} path @returns {VNode} */
export function pageLink(label, ...path) {
  return h("a", { href: route(...path) }, label);
}

/** @param {string} title @param {Child[]} advice @returns {VNode} */
export function empty(title, ...advice) {
  return h("div.empty", {}, h("strong", {}, title), aside(advice));
}

/** @template T @param {Fetched<T>} fetched @param {(data: T) => Child} view @returns {Child} */
export function loaded({ data, error }, view) {
  if (data !== undefined) return view(data);
  return error
    ? h("p.notice.bad", { role: "alert" }, error)
    : h("p.quiet.loading", { "aria-busy": "true" }, "Loading…");
}

/** @param {string} selector @param {Child} label @param {() => void} onclick @param {VNode["props"]} [props] @returns {VNode} */
export function button(selector, label, onclick, props = {}) {
  return h(`button${selector}`, { type: "button", onclick, ...props }, label);
}

/** @param {Child} label @param {VNode} input @returns {VNode} */
export function labelled(label, input) {
  return h("label.field", {}, h("span", {}, label), input);
}

/** A checkbox's draft is "on" or empty. @param {string} selector @param {string} label @param {string} place @param {() => void} [changed] @returns {VNode} */
export function checkbox(selector, label, place, changed) {
  const onchange = () => {
    setDraft(place, draft(place) ? "" : "on");
    changed?.();
  };
  const box = h("input", { type: "checkbox", checked: draft(place) !== "", onchange });
  return h(`label.check${selector}`, {}, box, label);
}

/** @param {() => void} submit @returns {VNode["props"]} */
export function submits(submit) {
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    submit();
  };
  return { onsubmit };
}

/** Only the chosen one is drawn, and so only it is fetched. @param {string} place @param {Record<string, () => Child>} views @returns {Child} */
export function tabs(place, views) {
  const names = Object.keys(views);
  const chosen = names.find((name) => name === draft(place)) ?? names[0] ?? "";
  const tab = (/** @type {string} */ name) =>
    button("", name, () => setDraft(place, name), { "aria-pressed": String(name === chosen) });
  return [h("div.tabs", {}, names.map(tab)), h("div.stack", { key: chosen }, views[chosen]?.())];
}

/** What is inside is drawn only while it is open. @param {string} place @param {Child} summary @param {() => Child} view @param {boolean} [isOpenAtFirst] @returns {VNode} */
export function fold(place, summary, view, isOpenAtFirst = false) {
  const isOpen = draft(place) ? draft(place) === "open" : isOpenAtFirst;
  const toggle = () => setDraft(place, isOpen ? "shut" : "open");
  const opener = button(".opener", summary, toggle, { "aria-expanded": String(isOpen) });
  return h("div.fold", { key: place }, opener, isOpen && h("div.folded", {}, view()));
}

/** Text as the terminal would show it. @param {Block[]} blocks @returns {VNode} */
export function document(blocks) {
  const signs = new Map(Object.entries({ "+": "good", "-": "bad", "@": "quiet" }));
  const line = (/** @type {string} */ text) => h("span", { class: signs.get(text[0] ?? "") }, text, "\n");
  const block = (/** @type {Block} */ { tone, text }) =>
    h("div", { class: tone === "heading" ? "strong" : tone }, tone === "diff" ? text.split("\n").map(line) : text);
  return h("div.document", {}, blocks.map(block));
}

/** @param {string} text @param {string} label @returns {VNode} */
export function output(text, label) {
  return h("pre.output", { tabindex: 0, role: "region", "aria-label": label }, text);
}

/** A heading, and then each field on a line. @param {string} head @param {Record<string, unknown>} fields @returns {string} */
export function withFields(head, fields) {
  const lines = Object.entries(fields).map(([name, value]) => {
    const text = typeof value === "string" ? value : JSON.stringify(value);
    // A value's further lines are indented, so that none can pass for another field.
    return `  ${name}: ${text.replaceAll("\n", "\n    ")}`;
  });
  return [head, ...lines].join("\n");
}

/** @param {[string, Child][]} pairs @returns {VNode} */
export function facts(pairs) {
  const fact = (/** @type {[string, Child]} */ [name, value]) => value && [h("dt", {}, name), h("dd", {}, value)];
  return h("dl.facts", {}, pairs.map(fact));
}

/** The log stays at its end as it grows, unless its reader has scrolled away. @param {string} label @param {Child[]} lines @returns {VNode} */
export function log(label, ...lines) {
  const after = (/** @type {HTMLElement} */ element) => {
    const wasAtEnd = element.scrollTop + element.clientHeight >= Number(element.dataset.height ?? 0) - 24;
    if (wasAtEnd) element.scrollTop = element.scrollHeight;
    element.dataset.height = String(element.scrollHeight);
  };
  return h("div.log", { role: "log", tabindex: 0, "aria-label": label, after }, lines);
}

const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "medium" });
const CALENDAR = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

/** @param {number} ms @returns {VNode} */
export function time(ms) {
  const date = new Date(ms);
  const isToday = date.toDateString() === new Date().toDateString();
  return h("time", { datetime: date.toISOString() }, (isToday ? CLOCK : CALENDAR).format(date));
}

/** @param {number} number @param {string} noun @returns {string} */
export function count(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

/** @param {number} ms @returns {string} */
export function duration(ms) {
  return ms < 60_000 ? `${(ms / 1000).toFixed(1)} s` : `${Math.floor(ms / 60_000)} min ${Math.floor(ms / 1000) % 60} s`;
}

/** @param {number} usd @returns {string} */
export function dollars(usd) {
  return `$${usd > 0 && usd < 0.1 ? usd.toPrecision(2) : usd.toFixed(2)}`;
}

/** @param {Spend} spend @returns {string} */
export function spent({ pricedUsd, calls, unpricedCalls }) {
  const unknown = unpricedCalls > 0 && `${count(unpricedCalls, "call")} of unknown price`;
  return [(calls > unpricedCalls || !unknown) && dollars(pricedUsd), unknown].filter(Boolean).join(" + ");
}
