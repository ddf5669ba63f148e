// What surrounds every page.

import { dialog, propose } from "./confirm.js";
import { h } from "./dom.js";
import { tray } from "./outcomes.js";
import { automationsPage, questionCount } from "./pages/automations.js";
import { canvasPage } from "./pages/canvas.js";
import { chat, unread } from "./pages/chat.js";
import { commentsPage } from "./pages/comments.js";
import { desksPage } from "./pages/desks.js";
import { journalPage } from "./pages/journal.js";
import { requestsPage } from "./pages/requests.js";
import { signIn, tokenNotice } from "./pages/sign-in.js";
import { spendPage } from "./pages/spend.js";
import { streamsPage } from "./pages/streams.js";
import { workPage } from "./pages/work.js";
import { button, heading } from "./parts.js";
import { here, route } from "./store.js";
import { forget, link } from "./wire.js";

const UNANSWERED =
  "Marina does not answer, so what you see may be old. Trying again; your drafts are kept. " +
  "If you have restarted it, its address has changed: type /dashboard in its terminal for a new tab, and close this one.";

/** @type {[string, (path: string[]) => Child][]} */
const PAGES = [
  ["Work", workPage],
  ["Streams", streamsPage],
  ["Comments", commentsPage],
  ["Requests", requestsPage],
  ["Automations", automationsPage],
  ["Desks", desksPage],
  ["Canvas", canvasPage],
  ["Journal", journalPage],
  ["Spend", spendPage],
  ["Chat", () => [heading("Chat", "Talk with everyone here, or send the world a command."), h("div.tall", {}, chat())]],
];

/** @returns {{title: string, contents: Child[]}} */
export function shell() {
  if (link.phase === "signed out") return { title: "Sign in", contents: [signIn()] };
  const [given, ...path] = here();
  const isChat = location.pathname.endsWith("/chat");
  const [title, page] = isChat
    ? ["Chat", () => h("div.tall", {}, chat())]
    : (PAGES.find(([name]) => name.toLowerCase() === given) ?? ["Work", () => workPage([])]);
  // The page comes first, since a chat that is drawn has been read.
  const contents = page(path);
  const waiting = link.state.requests.length;
  /** @type {Record<string, number>} */
  const counts = { Requests: waiting, Automations: isChat ? 0 : questionCount(), Chat: unread() };
  const items = PAGES.map(([name]) => {
    const count = counts[name] ? h("span.count", { "aria-label": `${counts[name]} waiting` }, counts[name]) : null;
    return h("a", { href: route(name.toLowerCase()), "aria-current": name === title && "page" }, name, count);
  });
  const bar = h(
    "header.bar",
    {},
    button(".skip", "Skip to the page", focusPage),
    h("a.brand", { href: isChat ? "./" : route("work") }, h("img", { src: "assets/icon.svg", alt: "" }), "Marina"),
    !isChat && h("nav", { "aria-label": "Pages" }, items),
    h(
      "div.account",
      {},
      h("span.presence", { class: link.phase }, link.name || "Connecting…"),
      button(".link", "Disconnect this view", disconnect),
    ),
  );
  const main = h(
    "main",
    { tabindex: -1 },
    link.phase === "reconnecting" && h("p.notice.warning.sticky", { role: "status" }, UNANSWERED),
    tokenNotice(),
    h("div.stack.page", { key: location.hash }, contents),
  );
  return {
    title: waiting > 0 ? `(${waiting}) ${title}` : title,
    contents: [h("div.shell", { class: isChat && "compact" }, bar, main), tray(), dialog()],
  };
}

/** @returns {void} */
export function focusPage() {
  document.querySelector("main")?.focus({ preventScroll: true });
}

/** @returns {void} */
function disconnect() {
  const isConnected = link.phase === "connected";
  propose({
    title: "Disconnect this view",
    effect: isConnected
      ? "Revokes this tab's credential and drops its drafts. Your terminal and all work go on."
      : "With no connection, this tab can only forget its credential. `dashboard close all` in a terminal revokes it.",
    call: { verb: "dashboard close" },
    // Revoking ends the connection, often before the answer.
    answered: ({ ok, isLost }) => (ok || isLost) && forget({ nextToken: link.nextToken }),
  });
}
