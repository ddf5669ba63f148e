// Talk with the world, and what is heard of it meanwhile.

import { h } from "../dom.js";
import { card, document, empty, log, submits, time } from "../parts.js";
import { hurry, query } from "../queries.js";
import { bound, draft, redraw, setDraft } from "../store.js";
import { link, listen, send, sendLine } from "../wire.js";

const KEPT_LINES = 500;
const LIVE_CHARS = 20_000;
/** A tab's storage takes about five million. */
const STORED_CHARS = 1_000_000;
const PLACE = "chat";
const STORED = "marina.chat";

/**
 * @typedef {object} Line
 * @property {number} number
 * @property {number} at When it was sent.
 * @property {"world" | "own" | "answer"} kind
 * @property {Block[]} blocks
 * @property {string} [letter] Names a tell, which comes again if its arrival was not confirmed.
 * @property {boolean} [isUnread]
 * @property {boolean} [isUnacknowledged]
 */

/** @type {Line[]} */
const lines = JSON.parse(sessionStorage.getItem(STORED) ?? "[]");
/** The prose that is arriving in each session. @type {Map<string, string>} */
const arriving = new Map();
/** The latest steps in each session, which are shown and never replayed. @type {Map<string, Block[]>} */
const steps = new Map();
let numbered = (lines.at(-1)?.number ?? 0) + 1;

listen(({ timestamp, data: { display, label, sessionId = "", sentAt, messageRef: letter } }) => {
  const blocks = display?.text ?? display?.ending;
  const isInChat = link.state.codeMode && sessionId === link.state.session?.id;
  if (display?.prose)
    arriving.set(sessionId, ((arriving.get(sessionId) ?? "") + display.prose.text).slice(-LIVE_CHARS));
  if (display?.prose_ended) {
    if (isInChat && arriving.has(sessionId)) add("answer", [{ tone: "prose", text: arriving.get(sessionId) ?? "" }]);
    arriving.delete(sessionId);
  }
  if (!blocks?.length) return;
  if (sessionId) steps.set(sessionId, display?.ending ? [] : blocks);
  if (letter && lines.some((line) => line.letter === letter)) return;
  if (label === "world") add("world", blocks, { at: sentAt ?? timestamp, letter, isUnread: true });
  else if (isInChat || (!sessionId && label !== "request")) add("answer", blocks);
});

/** @returns {number} */
export function unread() {
  return lines.filter(({ isUnread }) => isUnread).length;
}

/** What is being written in a session, or else the step that it last took. @param {string} session @returns {Child} */
export function live(session) {
  const prose = arriving.get(session);
  const blocks = prose ? [{ tone: "prose", text: prose }] : (steps.get(session) ?? []);
  return blocks.length > 0 && h("div.entry.live", {}, h("span.kind", {}, "live"), document(blocks));
}

/** @returns {Child} */
export function feed() {
  const heard = lines.filter((line) => line.kind === "world").slice(-20);
  if (heard.length === 0) return empty("The world is quiet", "What is said and told appears here.");
  return log("World feed", heard.map(entry));
}

/** @returns {VNode} */
export function chat() {
  if (unread() > 0 && !globalThis.document.hidden) {
    for (const line of lines) line.isUnread = false;
    save();
  }
  /** @type {Fetched<{present: {name: string}[]}>} */
  const who = query("who", {}, { everyMs: 5000 });
  const hint = link.state.codeMode
    ? "Describe a task, or /exit to leave Code Mode"
    : "Say something, or type a /command";
  const [tell, inbox, help] = ["/tell <name> <text>", "/tell inbox", "/help"].map((line) => h("code", {}, line));
  const advice = ["A line goes to everyone here. Try ", tell, ", ", inbox, " or ", help, "."];
  const session = link.state.codeMode && link.state.session?.id;
  const present = who.data?.present.map(({ name }) => name) ?? [];
  const others = present.length > 6 ? ` and ${present.length - 6} more` : "";
  return card(
    "Chat",
    present.length > 0 && h("span.quiet.small", {}, "Here: ", present.slice(0, 6).join(", "), others),
    log(
      "Messages",
      lines.length === 0 && empty("Nothing has been said yet", advice),
      lines.map(entry),
      session && arriving.has(session) && live(session),
    ),
    h(
      "form.action",
      submits(speak),
      h("input.grow", { ...bound(PLACE), placeholder: hint, "aria-label": "Message or command", autocomplete: "off" }),
      h("button.primary", { type: "submit" }, "Send"),
    ),
  );
}

/** @returns {Promise<void>} */
async function speak() {
  const typed = draft(PLACE).trim();
  if (!typed) return;
  const isCommand = typed.startsWith("/") || link.state.codeMode;
  setDraft(PLACE, "");
  const own = add("own", [{ tone: isCommand ? "heading" : "plain", text: typed }], { isUnacknowledged: true });
  const answer = await (isCommand ? sendLine(typed) : send({ verb: "say", fields: { text: typed } }));
  if (!answer.ok && !draft(PLACE) && (answer.isLost || !isCommand)) setDraft(PLACE, typed);
  own.isUnacknowledged = answer.isLost;
  if (!answer.isLost && (isCommand || !answer.ok)) add("answer", answer.blocks);
  save();
  redraw();
  hurry();
}

/** @param {Line["kind"]} kind @param {Block[]} blocks @param {Partial<Line>} [more] @returns {Line} */
function add(kind, blocks, more = {}) {
  const line = { number: numbered++, at: Date.now(), kind, blocks, ...more };
  lines.push(line);
  lines.splice(0, lines.length - KEPT_LINES);
  save();
  redraw();
  return line;
}

/** Keeps the newest lines that fit. A tab that is being signed out keeps none. @returns {void} */
function save() {
  if (link.phase === "signed out") return;
  let room = STORED_CHARS;
  const first = lines.findLastIndex((line) => {
    room -= JSON.stringify(line).length;
    return room < 0;
  });
  sessionStorage.setItem(STORED, JSON.stringify(lines.slice(first + 1)));
}

/** @param {Line} line @returns {VNode} */
function entry({ number, at, kind, blocks, isUnacknowledged }) {
  const mark = isUnacknowledged && h("span.warning.small", {}, " Not acknowledged");
  return h("div.message", { key: number, class: kind }, document(blocks), kind !== "answer" && time(at), mark);
}
