// The page's one connection, in `marina.wire.v1`. It comes back by itself, and never sends a command twice.

import { redraw } from "./store.js";

const STORED = "marina.view";
/** What the sign-in page says after the reload that follows a sign-out. */
const PARTING = "marina.parting";
const NAME = "marina.name";
const NEXT_TOKEN = "marina.token";
const PING_MS = 30_000;
const LONGEST_WAIT_MS = 5000;

export const link = {
  /** @type {"signed out" | "connecting" | "connected" | "reconnecting"} */
  phase: "signed out",
  name: "",
  /** Why it is signed out. */
  problem: "",
  /** A resident's own next token, which only its person can keep. */
  nextToken: sessionStorage.getItem(NEXT_TOKEN) ?? "",
  /** How often it has connected. */
  connections: 0,
  /** @type {ConnectionState} */
  state: { codeMode: false, requests: [] },
};

/** @type {Map<string, {resolve: (answer: Answer) => void, output?: FrameData}>} */
const unanswered = new Map();
/** @type {((frame: Frame) => void)[]} */
const listeners = [];
/** @type {WebSocket | undefined} */
let socket;
let requests = 0;
let failures = 0;

/** The listener hears every frame that answers no command. @param {(frame: Frame) => void} listener @returns {void} */
export function listen(listener) {
  listeners.push(listener);
}

/** Takes a link's credential out of the address before anything else happens. @returns {void} */
export function start() {
  Object.assign(link, JSON.parse(sessionStorage.getItem(PARTING) ?? "{}"));
  sessionStorage.removeItem(PARTING);
  keepToken(link.nextToken);
  const pass = /^#view=(.*)/.exec(location.hash)?.[1];
  if (pass) {
    history.replaceState(null, "", location.pathname.endsWith("/") ? "#/work" : location.pathname);
    sessionStorage.setItem(STORED, pass);
  }
  const token = sessionStorage.getItem(STORED);
  if (token && (pass || !socket)) enter({ type: "auth", token });
}

/** @param {{type: "auth", token: string} | {type: "login", name: string}} claim @returns {void} */
export function enter(claim) {
  hangUp();
  const url = new URL("ws", location.href);
  url.protocol = url.protocol.replace("http", "ws");
  const own = new WebSocket(url);
  socket = own;
  if (link.phase !== "reconnecting") link.phase = "connecting";
  own.onopen = () =>
    own.send(JSON.stringify({ ...claim, principal: "person", terminal: { typed: true, listens: true } }));
  own.onmessage = (message) => receive(JSON.parse(message.data));
  own.onclose = () => {
    hangUp();
    if (!sessionStorage.getItem(STORED)) return signOut("Marina does not answer. Is it still running?");
    link.phase = "reconnecting";
    setTimeout(start, Math.min(LONGEST_WAIT_MS, 250 * 2 ** failures++));
    redraw();
  };
  redraw();
}

/** @param {Call} call @param {Target} [target] @returns {Promise<Answer>} */
export function send(call, target) {
  return request({ type: "call", ...call, coding_target: target });
}

/** Only for a line that a person has typed. @param {string} command @returns {Promise<Answer>} */
export function sendLine(command) {
  return request({ type: "command", command });
}

/** @param {object} frame @returns {Promise<Answer>} */
function request(frame) {
  if (!canSend()) return Promise.resolve({ ...lost("Not sent: there is no connection."), isUnsent: true });
  const id = String(++requests);
  socket?.send(JSON.stringify({ ...frame, request_id: id }));
  return new Promise((resolve) => unanswered.set(id, { resolve }));
}

/** Forgets all that this tab holds. The reload empties its memory too. @param {object} [parting] @returns {void} */
export function forget(parting = {}) {
  link.phase = "signed out";
  sessionStorage.clear();
  sessionStorage.setItem(PARTING, JSON.stringify(parting));
  history.replaceState(null, "", location.pathname);
  location.reload();
}

/** It outlasts a reload, until its person says that they have it. @param {string} token @returns {void} */
export function keepToken(token) {
  link.nextToken = token;
  if (token) sessionStorage.setItem(NEXT_TOKEN, token);
  else sessionStorage.removeItem(NEXT_TOKEN);
}

/** A socket is closing for a while before it says so. @returns {boolean} */
function canSend() {
  return link.phase === "connected" && socket?.readyState === WebSocket.OPEN;
}

/** @param {Frame} frame @returns {void} */
function receive(frame) {
  const { data } = frame;
  link.state = data.state ?? link.state;
  const waiting = unanswered.get(frame.command_request_id ?? data.command_result?.request_id ?? "");
  if (frame.kind === "auth_error") signOut(data.text ?? "");
  else if (data.entityId) welcome(data);
  else if (waiting && data.command_result) {
    unanswered.delete(data.command_result.request_id);
    const { text = "", details, display } = waiting.output ?? {};
    const blocks = display?.text ?? display?.ending ?? [{ tone: "bad", text }];
    waiting.resolve({ ok: data.command_result.ok, text, details, blocks });
  } else if (waiting) waiting.output = data;
  else for (const listener of listeners) listener(frame);
  redraw();
}

/** @param {FrameData} session @returns {Promise<void>} */
async function welcome({ name = "", token = "" }) {
  const isAnother = (sessionStorage.getItem(NAME) ?? name) !== name;
  Object.assign(link, { phase: "connected", name, problem: "", connections: link.connections + 1 });
  failures = 0;
  if (token.includes(".view.")) {
    // What one person drafted or read must not be there for the next.
    if (isAnother) sessionStorage.clear();
    sessionStorage.setItem(STORED, token);
    sessionStorage.setItem(NAME, name);
    if (isAnother) {
      hangUp();
      link.phase = "signed out";
      location.reload();
    }
    return;
  }
  // A resident's own token works once, so a tab that kept it would take the identity with it when it closed.
  keepToken(token);
  const asked = send({ verb: "dashboard" });
  // The tab has no token of its own yet, so a reload would sign it out. It loads no page until it has one.
  link.phase = "connecting";
  const answer = await asked;
  if (answer.ok) enter({ type: "auth", token: /** @type {{pass: string}} */ (answer.details).pass });
  else signOut(answer.text);
}

/** A reload takes all that the last person read or drafted out of memory. @param {string} problem @returns {void} */
function signOut(problem) {
  hangUp();
  // A token that was given for a sign-in which then failed is its person's only way back.
  const parting = { problem, nextToken: sessionStorage.getItem(STORED) ? "" : link.nextToken };
  sessionStorage.clear();
  Object.assign(link, { phase: "signed out" }, parting);
  keepToken(link.nextToken);
  if (link.name) forget(parting);
  else redraw();
}

/** @returns {void} */
function hangUp() {
  if (socket) Object.assign(socket, { onopen: null, onclose: null, onmessage: null }).close();
  socket = undefined;
  for (const { resolve } of unanswered.values()) {
    resolve(lost("The connection ended before the answer, so the outcome is unknown. It is not sent again."));
  }
  unanswered.clear();
}

/** @param {string} text @returns {Answer} */
function lost(text) {
  return { ok: false, isLost: true, text, blocks: [{ tone: "warning", text }] };
}

setInterval(() => canSend() && socket?.send('{"type":"ping"}'), PING_MS);
