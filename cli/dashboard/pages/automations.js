// Automations, their runs, and the questions that those are parked on.

import { form, outcome, proposing, required } from "../confirm.js";
import { h } from "../dom.js";
import { aside, badge, card, count, empty, fold, heading, loaded, output, pageLink, stack, time } from "../parts.js";
import { query } from "../queries.js";

const PLACE = "automations";

/** @type {Action} */
const ADD = {
  name: "add",
  label: "Add",
  effect: "Arms the automations in that file as they are now. Their steps run with your gates.",
  call: { verb: "auto add" },
  fields: [required("path", "File in your workspace")],
};

/** @type {Record<string, Tone>} */
const TONES = { succeeded: "good", done: "good", armed: "good", running: "active", orphaned: "bad", manual: "quiet" };

/** @returns {Child} */
export function automationsPage() {
  const none = empty("No automations yet", "Add a file of them here, or with `auto add` in a terminal.");
  return [
    heading("Automations", "Work that starts on a schedule, or when files or a URL change."),
    outcome(PLACE, true),
    loaded(all(), ({ automations }) => [
      automations.length === 0 && none,
      parked().map(parkedCard),
      automations.map(automationCard),
      card(
        "Add automations",
        null,
        form("add automations", ADD, { hint: "automations.toml" }),
        outcome("add automations"),
      ),
    ]),
  ];
}

/** @returns {number} */
export function questionCount() {
  return parked().filter(({ parked }) => parked.question !== null).length;
}

/** @returns {Fetched<{automations: Automation[]}>} */
function all() {
  return query("auto list");
}

/** @returns {{run: AutomationRun, parked: Parking}[]} */
function parked() {
  const runs = all().data?.automations.map(({ latest }) => latest) ?? [];
  return runs.flatMap((run) => (run?.parked ? [{ run, parked: run.parked }] : []));
}

/** The ticket ties an answer to what was shown. @param {{run: AutomationRun, parked: Parking}} own @returns {VNode} */
function parkedCard({ run, parked: { ticket, question, until } }) {
  const isQuestion = until === null;
  /** @param {string} selector @param {string} title @param {string} effect @param {string} answer @returns {VNode} */
  const choice = (selector, title, effect, answer) => {
    const call = { verb: "auto answer", fields: { name: run.automation, answer, ticket } };
    return proposing(selector, title, { place: PLACE, title, effect, call });
  };
  const title = `${run.automation} ${isQuestion ? "asks" : "pauses"}`;
  return h(
    "section.card.request",
    { key: `ticket ${ticket}`, "aria-label": title },
    h("header", {}, h("h2", {}, title), sessionLink(run)),
    h("p.text", {}, isQuestion ? question : ["Until ", time(until)]),
    h(
      "div.row.end",
      {},
      choice("", isQuestion ? "No" : "Cancel the run", "Cancels the run. Its changes stay.", "no"),
      choice(".primary", isQuestion ? "Yes" : "Go on now", "The run goes on with its next step.", "yes"),
    ),
  );
}

/** @param {Automation} automation @returns {VNode} */
function automationCard({ name, author, on, status, steps, recover, nextAt, skipped, trouble, latest }) {
  const isOpen = latest !== null && latest.endedAt === null;
  const about = [
    on,
    nextAt !== null && [", next ", time(nextAt)],
    skipped > 0 && `, ${count(skipped, "tick")} skipped`,
  ];
  /** @param {string} title @param {string} effect @param {string} verb @returns {VNode} */
  const action = (title, effect, verb) =>
    proposing("", title, { place: PLACE, title, effect, call: { verb, fields: { name } } });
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
    h(
      "div.row.end",
      {},
      action("Remove", `Forgets ${name} and the list of its runs.`, "auto remove"),
      status === "paused" && action("Resume", "Switches its trigger on.", "auto resume"),
      status === "armed" && action("Pause", "Switches its trigger off.", "auto pause"),
      isOpen
        ? action("Cancel the run", "Stops its step. Its changes stay.", "auto cancel")
        : action("Run now", `Runs its steps with the gates of ${author}.`, "auto run"),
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
