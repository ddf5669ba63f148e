// The desks that this tab has open, beside the chat. A layout holds references and widths, and no draft.

import { form, proposing, required } from "../confirm.js";
import { h } from "../dom.js";
import { badge, button, card, columns, empty, footnote, heading, loaded, pageLink, stack } from "../parts.js";
import { query } from "../queries.js";
import { redraw, route } from "../store.js";
import { chat } from "./chat.js";
import { desk } from "./desk.js";

const STORED = "marina.desks";
const PLACE = "layouts";
/** Each desk is asked for every two seconds. */
const MOST = 8;

let slots = parse(sessionStorage.getItem(STORED) ?? "[]");

/** Opens a desk here. Past the limit, the oldest is closed. @param {string} reference @returns {void} */
export function keep(reference) {
  if (slots.every((slot) => slot.reference !== reference))
    arrange([...slots, { reference, isWide: slots.length === 0 }]);
  location.hash = route("desks");
}

/** @returns {Child} */
export function desksPage() {
  const advice = [
    "Open a session in ",
    pageLink("Work", "work"),
    " and keep it here, or open a published desk from a ",
    pageLink("canvas", "canvas"),
    ".",
  ];
  return [
    heading("Desks", "Opening or closing a desk runs and stops nothing."),
    columns(
      slots.length === 0 ? empty("No desk is open", advice) : h("div.desks", {}, slots.map(panel)),
      stack(chat(), layouts()),
    ),
  ];
}

/** @param {Slot} slot @param {number} at @returns {VNode} */
function panel(slot, at) {
  const { reference, isWide } = slot;
  const [name, id] = reference.split(" ");
  /** @type {Fetched<Panel>} */
  const fetched = id ? query("canvas open", { name, id }) : query("desk", { session: reference });
  const title = fetched.data?.desk?.session.title ?? `Desk ${reference}`;
  const closed = empty(
    "You have no access to this session",
    "Publishing a desk gives nobody access. Its contents show only to those who work in the session.",
  );
  const others = slots.filter((other) => other !== slot);
  const tools = [
    at > 0 && button(".link", "Move up", () => arrange(others.toSpliced(at - 1, 0, slot))),
    button(".link.roomy", isWide ? "Narrow" : "Widen", () => arrange(slots.with(at, { reference, isWide: !isWide }))),
    button(".link", "Close", () => arrange(others)),
  ];
  const linked = fetched.data?.desk ? pageLink(title, "work", fetched.data.desk.session.id) : title;
  return h(
    "section.card",
    { key: reference, class: isWide && "wide", "aria-label": title },
    h("header", {}, h("h2", {}, linked), h("span.row", {}, tools)),
    loaded(fetched, ({ node, desk: own, task, participant }) => [
      node && footnote(`Published by ${node.by} on the canvas ${name}`),
      task && h("p", {}, badge(task.status.toLowerCase(), "quiet"), ` Task ${task.id}: `, task.title),
      participant && h("p", {}, badge(participant.state), " ", pageLink(participant.name, "streams", participant.id)),
      own ? desk(reference, own) : closed,
    ]),
  );
}

/** @returns {VNode} */
function layouts() {
  /** @type {Fetched<{layouts: Record<string, string>}>} */
  const saved = query("dashboard layouts", {}, { everyMs: 10_000 });
  const forget = (/** @type {string} */ name) =>
    proposing(".link", "Forget", {
      title: "Forget the layout",
      effect: "Its desks and their sessions stay as they are.",
      call: { verb: "dashboard forget", fields: { name } },
    });
  /** @type {Action} */
  const save = {
    name: "save",
    label: "Save layout",
    effect: "Keeps which desks are open, their order and their widths. Drafts are not saved.",
    call: { verb: "dashboard save", fields: { text: JSON.stringify(slots) } },
    fields: [required("name", "Name")],
  };
  const row = (/** @type {[string, string]} */ [name, layout]) =>
    h(
      "li.row",
      { key: name },
      h("span.grow", {}, name),
      button(".link", "Restore", () => arrange(parse(layout))),
      forget(name),
    );
  return card(
    "Saved layouts",
    null,
    loaded(saved, (own) => h("ul.files", {}, Object.entries(own.layouts).map(row))),
    form(PLACE, save),
  );
}

/** @param {Slot[]} next @returns {void} */
function arrange(next) {
  slots = next.slice(-MOST);
  sessionStorage.setItem(STORED, JSON.stringify(slots));
  redraw();
}

/** Any text can be saved as a layout, so only well-formed references are kept. @param {string} layout @returns {Slot[]} */
function parse(layout) {
  try {
    return /** @type {Slot[]} */ (JSON.parse(layout)).filter((slot) =>
      /^(code_[\w-]+|[\w-]+ \d+)$/.test(slot.reference),
    );
  } catch {
    return [];
  }
}
