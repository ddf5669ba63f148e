// Automations, their runs, and the questions that those are parked on.

import { buttons, form } from "../confirm.js";
import { h } from "../dom.js";
import { aside, badge, card, count, empty, fold, heading, loaded, output, pageLink, stack, time } from "../parts.js";
import { query } from "../queries.js";
import { changes } from "./diff.js";

/** @type {Record<string, Tone>} */
const TONES = { succeeded: "good", done: "good", armed: "good", running: "active", orphaned: "bad", manual: "quiet" };

/** @returns {Child} */
export function automationsPage() {
  const none = empty("No automations yet", "Add a file of them here, or with `auto add` in a terminal.");
  return [
    heading("Automations", "Work that starts on a schedule, or when files or a URL change."),
    loaded(all(), ({ automations, actions }) => [
      automations.length === 0 && none,
      automations.map(parkedCard),
      automations.map(automationCard),
      actions.map((action) => card("Add automations", null, form("automations", action, { hint: "automations.toml" }))),
    ]),
  ];
}

/** @returns {number} */
export function questionCount() {
  return all().data?.automations.filter(({ latest }) => latest?.parked?.question).length ?? 0;
}

/** @returns {Fetched<{automations: Automation[], actions: Action[]}>} */
function all() {
  return query("auto list");
}

/** @param {Action} action @returns {boolean} */
function isAnswer({ name }) {
  return name === "yes" || name === "no";
}

/** @param {Automation} automation @returns {Child} */
function parkedCard({ name, latest, fix, actions }) {
  if (!latest?.parked) return null;
  const { ticket, question, until } = latest.parked;
  const title = `${name} ${until === null ? "asks" : "pauses"}`;
  const diff = () =>
    changes({ title: "Its change", place: `fix ${fix}`, call: { verb: "auto diff", fields: { name } } });
  return h(
    "section.card.request",
    { key: `ticket ${ticket}`, "aria-label": title },
    h("header", {}, h("h2", {}, title), sessionLink(latest)),
    h("p.text", {}, until === null ? question : ["Until ", time(until)]),
    fix && fold(`fix ${fix}:open`, "Show its diff", diff),
    buttons(name, actions.filter(isAnswer)),
  );
}

/** @param {Automation} automation @returns {VNode} */
function automationCard({ name, author, on, status, steps, recover, nextAt, skipped, trouble, latest, actions }) {
  const about = [
    on,
    nextAt !== null && [", next ", time(nextAt)],
    skipped > 0 && `, ${count(skipped, "tick")} skipped`,
  ];
  const plan = [...steps, ...recover.map((step) => `to recover: ${step}`)];
  return h(
    "section.card",
    { key: name, "aria-label": name },
    h("header", {}, h("h2", {}, name), badge(status, TONES[status])),
    trouble && h("p.notice.warning", {}, trouble),
    aside(about, " · by ", author),
    output(plan.join("\n"), "Its steps"),
    latest && runFold(latest),
    latest && latest.number > 1 && fold(`runs ${name}`, "Earlier runs", () => earlierRuns(name)),
    buttons(
      name,
      actions.filter((action) => !isAnswer(action)),
    ),
  );
}

/** @param {string} name @returns {Child} */
function earlierRuns(name) {
  /** @type {Fetched<{runs: AutomationRun[]}>} */
  const fetched = query("auto runs", { name });
  return loaded(fetched, ({ runs }) => runs.slice(1).map(runFold));
}

/** @param {AutomationRun} run @returns {VNode} */
function runFold(run) {
  const { automation, number, status, cause, startedAt, steps } = run;
  const summary = [`Run ${number}`, badge(status, TONES[status]), time(startedAt), h("span.quiet", {}, cause)];
  const step = (/** @type {AutomationRun["steps"][number]} */ own) => [
    h("div.row", {}, h("span.text.grow", {}, own.title), badge(own.status, TONES[own.status])),
    own.output && output(own.output, `The output of ${own.title}`),
  ];
  return fold(`run ${automation} ${number}`, h("span.row", {}, summary), () =>
    stack(steps.map(step), sessionLink(run)),
  );
}

/** @param {AutomationRun} run @returns {Child} */
function sessionLink({ session }) {
  return session && pageLink("Open its session", "work", session);
}
