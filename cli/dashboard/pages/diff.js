// A diff, a page at a time.

import { h } from "../dom.js";
import { aside, badge, button, card, count, fold, loaded, stack } from "../parts.js";
import { query } from "../queries.js";
import { draft, setDraft } from "../store.js";
import { composer, link, threads } from "./comments.js";

const LISTED_FILES = 300;
/** @type {Record<string, string>} */
const KINDS = { "+": "added", "-": "removed", "@": "hunk", "\\": "hunk" };

/** At each place, the last page stays until the next has come, and so does the focus. @type {Map<string, DiffPage>} */
const shown = new Map();
const KEPT_PAGES = 4;

/**
 * @param {object} source
 * @param {string} source.title
 * @param {string} source.place Names the diff.
 * @param {Call} source.call
 * @param {string} [source.session]
 * @param {boolean} [source.takesComments]
 * @param {string} [source.stage] Given while the diff may still change.
 * @returns {Child}
 */
export function changes({ title, place: name, call, session, takesComments, stage }) {
  const place = `${name}:page`;
  const options = { session, everyMs: stage ? 5000 : Infinity, stage: `${name} ${stage}` };
  /** @type {Fetched<{diff: DiffPage}>} */
  const { data, error } = query(call.verb, { ...call.fields, page: draft(place) || 1 }, options);
  if (data) shown.set(name, data.diff);
  for (const old of [...shown.keys()].slice(0, -KEPT_PAGES)) shown.delete(old);
  const diff = error ? undefined : (data?.diff ?? shown.get(name));
  const listed = threads().data?.threads ?? [];
  const open = (/** @type {string} */ path) => listed.filter((thread) => thread.path === path && !thread.resolved);
  const turn = (/** @type {number} */ page) => setDraft(place, String(page));
  const total = (/** @type {"added" | "removed"} */ side) =>
    diff?.files.reduce((sum, file) => sum + file[side], 0) ?? 0;
  return card(
    title,
    diff && h("span.quiet", {}, count(diff.files.length, "file"), " ", tally(total("added"), total("removed"))),
    error && draft(place) && button(".link", "Back to the first page", () => turn(1)),
    loaded({ data: diff, error }, (own) => [
      own.files.length === 0 && aside("No file has changed."),
      own.pages > 1 && [fold(`${name}:files`, "Go to a file", () => index(own, turn)), pager(own, turn)],
      own.sections.map((section) => file(takesComments ? session : undefined, own.page, section, open(section.path))),
      own.isCut && h("p.notice.warning", {}, "The diff is over 16 MiB, so its end is left out."),
      own.pages > 1 && pager(own, turn),
    ]),
  );
}

/** @param {string | undefined} session @param {number} page @param {DiffPage["sections"][0]} section @param {Thread[]} open @returns {VNode} */
function file(session, page, { path, rows }, open) {
  const isWorkedOn = open.some(({ state }) => state === "working");
  const title = h("h3", {}, h("code", {}, path), " ", isWorkedOn && badge("working"));
  const lines = rows.map((own) => row(session, path, own, open));
  return h("div.file", { key: `${page} ${path}` }, title, h("table.diff", {}, h("tbody", {}, lines)));
}

/** @param {DiffPage} diff @param {(page: number) => void} turn @returns {Child} */
function index({ files }, turn) {
  const entry = (/** @type {DiffPage["files"][0]} */ { path, kind, added, removed, page }) =>
    h(
      "li.row",
      {},
      badge(kind, "quiet"),
      h("span.grow", {}, page ? button(".link", path, () => turn(page)) : path),
      tally(added, removed),
    );
  return [
    h("ul.files", {}, files.slice(0, LISTED_FILES).map(entry)),
    files.length > LISTED_FILES && aside("The pages hold the rest."),
  ];
}

/** @param {DiffPage} diff @param {(page: number) => void} turn @returns {VNode} */
function pager({ page, pages }, turn) {
  const step = (/** @type {string} */ label, /** @type {number} */ to) =>
    button("", label, () => turn(to), { disabled: to < 1 || to > pages });
  const after = (/** @type {HTMLElement} */ element) => {
    if (element.dataset.page && element.dataset.page !== String(page)) element.parentElement?.scrollIntoView();
    element.dataset.page = String(page);
  };
  return h(
    "nav.row.pager",
    { "aria-label": "Pages of the diff", after },
    step("Previous", page - 1),
    h("span.quiet", {}, `Page ${page} of ${pages}`),
    step("Next", page + 1),
  );
}

/** @param {number} added @param {number} removed @returns {VNode} */
function tally(added, removed) {
  return h("span.small", {}, h("span.good", {}, `+${added}`), " ", h("span.bad", {}, `−${removed}`));
}

/** A row with its threads under it. @param {string | undefined} session @param {string} path @param {DiffRow} own @param {Thread[]} open @returns {Child} */
function row(session, path, { sign, old, new: now, text, isNotRun }, open) {
  const [isHeader, subject, place] = [KINDS[sign] === "hunk", `${path}:${now}`, `${session}:commenting`];
  const [isComposing, pinned] = [draft(place) === subject, open.filter(({ line }) => now && line === now)];
  const toggle = () => setDraft(place, isComposing ? "" : subject);
  const about = { "aria-label": `Comment on line ${now}`, title: "Comment" };
  const comment = now && session ? button(".link", now, toggle, about) : now;
  const line = h(
    "tr",
    isNotRun ? { class: "not-run", title: "No test ran this line" } : { class: KINDS[sign] },
    h("td.number", {}, old),
    h("td.number", {}, comment),
    h("td.sign", {}, isNotRun ? "!" : !isHeader && sign),
    h("td", {}, sign === "@" && sign, text.replace(/\r$/, sign === " " ? "" : "␍")),
  );
  if (!isComposing && pinned.length === 0) return line;
  const talk = [
    pinned.map((thread) => link(thread)),
    isComposing && session && composer(session, subject, text, () => setDraft(place, "")),
  ];
  return [line, h("tr", {}, h("td.talk", { colspan: 4 }, stack(talk)))];
}
