// One coding desk: a session's activity, artifacts and recorded verification, and requests to that exact session.

import { form } from "../confirm.js";
import { h } from "../dom.js";
import {
  aside,
  badge,
  button,
  count,
  document,
  empty,
  fold,
  footnote,
  itemText,
  loaded,
  log,
  tabs,
  time,
} from "../parts.js";
import { query } from "../queries.js";
import { draft, route, setDraft } from "../store.js";
import { feed, live } from "./chat.js";
import { requestsOf } from "./requests.js";

const IMAGE = /\.(png|jpe?g|gif|webp)$/i;

/** @param {string} place The place owns the drafts. @param {Desk} own @returns {Child} */
export function desk(place, own) {
  const { session, doing, actions } = own;
  const action = (/** @type {string} */ name) => actions.find((action) => action.name === name);
  const [request, stop] = [action("request"), action("stop")];
  const others = actions.filter((action) => action !== request && action !== stop);
  return [
    h(
      "div.row",
      {},
      badge(session.status === "open" ? session.activity : session.status),
      h("span.quiet.grow", {}, doing),
      stop && form(place, stop),
    ),
    requestsOf((request) => request.session === session.id),
    request
      ? form(place, request, {
          isMain: true,
          hint: request.runId ? "Tell the working coder something" : "Describe a task for this session",
        })
      : aside("This session takes no requests from you now."),
    tabs(`${place}:tab`, {
      Activity: () => activity(own),
      "Artifacts & verification": () => evidence(place, own),
      Files: () => [
        others.map((action) => form(place, action)),
        files(place, session.id, action("image") !== undefined),
      ],
      World: feed,
    }),
  ];
}

/** @param {string} session @param {AttemptRow} attempt @returns {VNode} */
export function attemptLink(session, { id, title, status, review, worker, startedAt, isUndone }) {
  const text = itemText(title, worker, " · ", time(startedAt));
  const state = badge(isUndone ? "undone" : (review ?? status));
  return h("li", { key: id }, h("a.item", { href: route("work", session, id) }, text, state));
}

/** @param {Desk} own @returns {VNode} */
function activity({ history, session }) {
  const lines = history
    .toReversed()
    .map(({ at, by, text }) =>
      h("div.entry", {}, h("span.kind", {}, time(at)), h("span", {}, h("strong", {}, by), " ", text)),
    );
  return log("Activity", lines, live(session.id));
}

/** @param {string} place @param {Desk} own @returns {Child} */
function evidence(place, { session, verification, artifacts }) {
  const row = (/** @type {Desk["artifacts"][0]} */ { id, kind, headline, at }) =>
    fold(
      `${place}:${id}`,
      [badge(kind, "quiet"), h("span.grow.clamp", {}, headline), h("span.quiet.small", {}, time(at))],
      () => {
        // A verification that is running has the id that its receipt will have.
        const everyMs = headline.startsWith("running") ? 2000 : 60_000;
        const shown = query("code show", { artifactId: id }, { session: session.id, everyMs });
        return loaded(shown, () => h("div.output", { tabindex: 0 }, document(shown.blocks ?? [])));
      },
    );
  const caveat = footnote("As recorded. An attempt's review shows whether it still holds for the present files.");
  return [
    verification && h("div.notice", {}, h("p", {}, badge(verification.status), " ", verification.reason), caveat),
    artifacts.length === 0
      ? empty("No artifacts yet", "Changes, notes, checkpoints and receipts appear here.")
      : h("div", {}, artifacts.map(row)),
  ];
}

/** @param {string} place @param {string} session @param {boolean} canInspect @returns {Child} */
function files(place, session, canInspect) {
  const folder = draft(`${place}:folder`);
  /** @type {Fetched<{paths: string[], omitted: number}>} */
  const listing = query("code files", { path: folder }, { session, everyMs: 10_000 });
  const go = (/** @type {string} */ path) => setDraft(`${place}:folder`, path);
  const row = (/** @type {string} */ path) =>
    h(
      "li.row",
      { key: path },
      path.endsWith("/") ? button(".link", path, () => go(path)) : h("code.grow", {}, path),
      canInspect && IMAGE.test(path) && button(".link", "Inspect image", () => setDraft(`${place}:image`, path)),
    );
  const top = button(".link", "Top folder", () => go(""));
  return [
    folder && h("p", {}, top, " / ", folder),
    loaded(listing, ({ paths, omitted }) => [
      h("ul.files", {}, paths.map(row)),
      omitted > 0 && aside(count(omitted, "more file"), " not listed."),
    ]),
  ];
}
