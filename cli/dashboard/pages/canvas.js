// Canvases, and publishing desks on them.

import { form, propose } from "../confirm.js";
import { h } from "../dom.js";
import {
  aside,
  button,
  card,
  columns,
  empty,
  heading,
  itemText,
  labelled,
  loaded,
  pageLink,
  stack,
  submits,
  time,
} from "../parts.js";
import { query } from "../queries.js";
import { bound, draft, pinned } from "../store.js";
import { keep } from "./desks.js";
import { participants } from "./streams.js";
import { sessions } from "./work.js";

const PLACE = "canvas";

/** @returns {Child} */
export function canvasPage() {
  /** @type {Fetched<{canvases: Record<string, {nodes: Published[]}>, actions: Action[]}>} */
  const fetched = query("canvas list");
  return [
    heading(
      "Canvas",
      "Published panels. Everyone sees that a desk is there, and only its session's people see into it.",
    ),
    loaded(fetched, ({ canvases, actions }) =>
      columns(
        stack(Object.entries(canvases).map(([name, { nodes }]) => canvas(name, nodes, actions))),
        stack(
          card(
            "Create coding desk",
            null,
            loaded(sessions(), (own) => publication(Object.keys(canvases), own.sessions)),
          ),
          actions.map((action) => action.name === "+" && card("New canvas", null, form(PLACE, action))),
        ),
      ),
    ),
  ];
}

/** @param {string} name @param {Published[]} nodes @param {Action[]} actions @returns {VNode} */
function canvas(name, nodes, actions) {
  const remove = (/** @type {string} */ what) => actions.map((action) => action.name === what && form(PLACE, action));
  const titleOf = (/** @type {string} */ id) =>
    sessions().data?.sessions.find((session) => session.id === id)?.title ?? "Coding desk";
  const row = (/** @type {Published} */ { id, by, at, desk }) =>
    h(
      "li.item",
      { key: id },
      itemText(titleOf(desk.session), `Desk ${id} · by ${by} · `, time(at)),
      remove(`${name} ${id}`),
      button("", "Open desk", () => keep(`${name} ${id}`)),
    );
  return card(
    name,
    remove(name),
    nodes.length === 0
      ? empty("Nothing is published here", "Create a coding desk to share a session's place on this canvas.")
      : h("ul.list", {}, nodes.map(row)),
  );
}

/** @param {string[]} canvases @param {SessionRow[]} own @returns {Child} */
function publication(canvases, own) {
  if (own.length === 0) return aside("A desk shows one of your sessions. Start one in ", pageLink("Work", "work"), ".");
  const names = participants().data?.participants.map(({ name }) => name) ?? [];
  /** @type {Record<string, [string, string][]>} */
  const choices = {
    Canvas: canvases.map((name) => [name, name]),
    Session: own.map(({ id, title }) => [id, `${title} (${id})`]),
    Participant: ["", ...new Set(names)].map((name) => [name, name || "None"]),
  };
  const chosen = (/** @type {string} */ label) => pinned(`${PLACE}:${label}`, choices[label]?.[0]?.[0]) ?? "";
  const select = (/** @type {[string, [string, string][]]} */ [label, pairs]) => {
    const options = pairs.map(([value, text]) => h("option", { key: value, value }, text));
    return labelled(label, h("select", { ...bound(`${PLACE}:${label}`), value: chosen(label) }, options));
  };
  const review = () => {
    const [name, task, participant] = [chosen("Canvas"), draft(`${PLACE}:task`), chosen("Participant")];
    propose({
      title: "Publish the desk",
      effect: "Everyone will see that it is there. That gives nobody access to the session.",
      call: { verb: "canvas publish", fields: { name, session: chosen("Session"), task, participant } },
      answered: ({ ok, details }) => ok && keep(`${name} ${/** @type {{node: Published}} */ (details).node.id}`),
    });
  };
  return h(
    "form.stack",
    submits(review),
    Object.entries(choices).map(select),
    labelled("Task number, if any", h("input", { ...bound(`${PLACE}:task`), inputmode: "numeric", pattern: "[0-9]*" })),
    h("button.primary", { type: "submit" }, "Publish and open desk"),
  );
}
