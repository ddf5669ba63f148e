// Following a participant: its output as it comes and as it was, its messages, its requests, and stopping it.

import { buttons, form } from "../confirm.js";
import { h } from "../dom.js";
import { aside, badge, count, empty, fold, heading, loaded, log, pageLink, tabs, time, withFields } from "../parts.js";
import { query } from "../queries.js";
import { pinned, route } from "../store.js";
import { live } from "./chat.js";
import { requestsOf } from "./requests.js";

const FOLDED_LINES = 6;
const FOLDED_CHARS = 400;

/** @returns {Fetched<{participants: Participant[]}>} */
export function participants() {
  return query("stream list");
}

/** @param {string[]} path @returns {Child} */
export function streamsPage([given]) {
  const advice = [
    "A coder appears here with its first task. Give one in ",
    pageLink("Work", "work"),
    " or in the terminal.",
  ];
  return [
    heading("Streams", "What each participant says and does, live and replayed."),
    loaded(participants(), (own) => {
      const chosen = given ?? pinned("first stream", own.participants[0]?.id);
      if (!chosen) return empty("Nobody is at work yet", advice);
      const rows = own.participants.map((participant) => row(participant, participant.id === chosen));
      return h(
        "div.columns.flipped",
        {},
        h("nav.card", { "aria-label": "Participants" }, h("ul.list", {}, rows)),
        h(
          "section.card.tall",
          { key: chosen, "aria-label": "Stream" },
          loaded(query("stream show", { participant: chosen }), stream),
        ),
      );
    }),
  ];
}

/** @param {Participant} participant @param {boolean} isChosen @returns {VNode} */
function row({ id, name, kind, about, state }, isChosen) {
  const text = h("span.grow", {}, h("strong", {}, name), h("span.quiet.small.clamp", {}, kind, about && ` · ${about}`));
  const link = h("a.item", { href: route("streams", id), "aria-current": isChosen && "true" }, text, badge(state));
  return h("li", { key: id }, link);
}

/** @param {{stream: Stream}} reply @returns {Child} */
function stream({ stream: { participant, entries, omitted, deliveries, actions } }) {
  const { id, name, state, session } = participant;
  const place = `stream ${id}`;
  const silence = empty(
    "No output to show",
    participant.kind === "resident"
      ? "A resident's own work is theirs. What passed between you is under Deliveries."
      : "It has not been given anything yet.",
  );
  return [
    h(
      "header",
      {},
      h("h2", {}, name, " ", badge(state)),
      h(
        "div.row",
        {},
        session && h("a.button", { href: route("work", session) }, "Open its desk"),
        buttons(place, actions),
      ),
    ),
    requestsOf((request) => request.by === name || (session !== null && request.session === session)),
    tabs(`${place}:tab`, {
      Output: () =>
        log(
          "Output",
          omitted > 0 && aside(count(omitted, "older message"), " left out. The journal has them."),
          entries.length === 0 && silence,
          entries.map((own, at) => entry(`${place}:${omitted + at}`, own)),
          session && live(session),
        ),
      Deliveries: () =>
        deliveries.length === 0
          ? empty("No messages", "What it is told, and what it tells you, is listed here with whether it has arrived.")
          : log("Deliveries", deliveries.map(delivery)),
    }),
    actions.map((action) => action.fields.length > 0 && form(place, action)),
  ];
}

/** @param {Stream["deliveries"][0]} own @returns {VNode} */
function delivery({ from, to, at, text, isDelivered }) {
  const header = h("p", {}, h("strong", {}, `${from} → ${to} `), badge(isDelivered ? "delivered" : "waiting"));
  return h("div.entry", {}, h("span.kind", {}, time(at)), h("div", {}, header, h("p.text", {}, text)));
}

/** @param {string} place @param {Stream["entries"][0]} own @returns {VNode} */
function entry(place, { at, kind, text: given }) {
  const text = kind === "did" ? call(given) : given;
  const lines = text.split("\n");
  const body = () => h(["told", "said"].includes(kind) ? "p.text" : "pre.text", {}, text);
  const isLong = kind !== "said" && (lines.length > FOLDED_LINES || text.length > FOLDED_CHARS);
  return h(
    "div.entry",
    { class: kind },
    h("span.kind", { title: at && new Date(at).toLocaleString() }, kind),
    isLong ? fold(place, h("span.grow.clamp", {}, lines[0]), body) : body(),
  );
}

/** A tool call's JSON as its action and then its fields. Anything else stays as it is. @param {string} text @returns {string} */
function call(text) {
  try {
    const { action = "", path = "", ...rest } = JSON.parse(text);
    return withFields(`${action} ${path}`.trim(), rest).trim();
  } catch {
    return text;
  }
}
