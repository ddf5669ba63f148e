// Sessions and their attempts.

import { form } from "../confirm.js";
import { h } from "../dom.js";
import { aside, badge, button, card, columns, count, empty, heading, loaded, pageLink, time } from "../parts.js";
import { query } from "../queries.js";
import { route } from "../store.js";
import { attemptLink, desk } from "./desk.js";
import { keep } from "./desks.js";
import { requestsOf } from "./requests.js";
import { reviewPage } from "./review.js";

/** @type {Action} */
const START = {
  name: "start",
  label: "New session",
  effect: "Starts a session in your workspace. Nothing runs until you give it a task.",
  call: { verb: "code start" },
  fields: [{ name: "title", label: "Title", kind: "text", field: "title", isRequired: false }],
};

/** @param {string[]} path @returns {Child} */
export function workPage([session, attempt]) {
  if (session) return attempt ? reviewPage(session, attempt) : sessionPage(session);
  const open = (/** @type {Answer} */ { ok, details }) => {
    if (ok) location.hash = route("work", /** @type {{session: {id: string}}} */ (details).session.id);
  };
  const none = empty("No sessions yet", "Start one here, or give Marina a task in the terminal.");
  return [
    heading("Work", "Your sessions, newest first. Open one for its desk."),
    requestsOf(() => true),
    loaded(sessions(), ({ sessions }) => [
      sessions.length === 0 ? none : h("div.grid", {}, sessions.map(sessionCard)),
      card("Start a session", null, form("start", START, { answered: open, hint: "The folder's name" })),
    ]),
  ];
}

/** @returns {Fetched<{sessions: SessionRow[]}>} */
export function sessions() {
  return query("desk list");
}

/** @param {SessionRow} session @returns {VNode} */
function sessionCard({ id, title, workspace, status, activity, startedAt, attemptCount, latest }) {
  return h(
    "section.card",
    { key: id },
    h("header", {}, h("h2", {}, pageLink(title, "work", id)), badge(status === "open" ? activity : status)),
    h("p.quiet.small", {}, workspace, h("br"), count(attemptCount, "attempt"), " · started ", time(startedAt)),
    latest ? h("ul.list", {}, attemptLink(id, latest)) : aside("No task has been given."),
  );
}

/** @param {string} id @returns {Child} */
function sessionPage(id) {
  /** @type {Fetched<{desk: Desk}>} */
  const fetched = query("desk", { session: id });
  return [
    h("nav.crumbs", { "aria-label": "Breadcrumbs" }, pageLink("Work", "work")),
    loaded(fetched, (own) => [
      heading(
        own.desk.session.title,
        own.desk.session.workspace,
        h("a.button", { href: route("streams", id) }, "Follow its stream"),
        button("", "Keep on Desks", () => keep(id)),
      ),
      columns(h("section.card", { "aria-label": "Desk" }, desk(id, own.desk)), attempts(own.desk)),
    ]),
  ];
}

/** @param {Desk} own @returns {VNode} */
function attempts({ session, attempts }) {
  const rows = attempts.map((attempt) => attemptLink(session.id, attempt));
  const none = empty("No attempts yet", "Each task that you give the coder is one.");
  return card("Attempts", null, rows.length === 0 ? none : h("ul.list", {}, rows));
}
