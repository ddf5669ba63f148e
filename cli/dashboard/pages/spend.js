// What the world's model requests have cost.

import { h } from "../dom.js";
import { card, count, dollars, empty, footnote, heading, loaded, spent } from "../parts.js";
import { query } from "../queries.js";

const DAY_MS = 86_400_000;
const DAYS = 30;
const DAY = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", timeZone: "UTC" });

/** @returns {Child} */
export function spendPage() {
  /** @type {Fetched<Cost>} */
  const fetched = query("code cost", {}, { everyMs: 5000 });
  const none = empty("Nothing has been spent", "The first task's requests will appear here.");
  return [
    heading("Spend", "By day in UTC. Other makers' agents count as far as they report their cost."),
    loaded(fetched, (cost) => (cost.days.length === 0 ? none : [lastDays(cost), tables(cost)])),
  ];
}

/** @param {Cost} cost @returns {VNode} */
function lastDays({ today, days, dailyCapUsd }) {
  const cap = dailyCapUsd === null ? ", with no cap" : ` of ${dollars(dailyCapUsd)}`;
  const warning = "Calls of unknown price are not in the chart. Give their model a price in your configuration.";
  return card(
    `The last ${DAYS} days`,
    h("span.quiet", {}, "Today ", h("strong", {}, spent(today)), cap),
    chart(days),
    days.some((day) => day.unpricedCalls > 0) && h("p.warning", {}, warning),
  );
}

/** @param {Cost} cost @returns {VNode} */
function tables({ today, models, days }) {
  /** @type {[string, Spend][]} */
  const byDay = days.toReversed().map((day) => [DAY.format(day.startsAt), day]);
  const byModel = today.calls > 0 && card("Today by model", null, table("Model", Object.entries(models)));
  return h("div.grid", {}, card("By day", null, table("Day", byDay)), byModel);
}

/** @param {Cost["days"]} days @returns {VNode} */
function chart(days) {
  const last = Math.max(Math.floor(Date.now() / DAY_MS) * DAY_MS, days.at(-1)?.startsAt ?? 0);
  const starts = Array.from({ length: DAYS }, (_, at) => last - (DAYS - 1 - at) * DAY_MS);
  const amounts = starts.map((start) => days.find((day) => day.startsAt === start)?.pricedUsd ?? 0);
  const highest = Math.max(...amounts);
  const bar = (/** @type {number} */ usd, /** @type {number} */ at) => {
    const height = usd > 0 ? Math.max(1.5, (100 * usd) / highest) : 0.6;
    const box = {
      x: `${((at + 0.15) * 100) / DAYS}%`,
      width: `${70 / DAYS}%`,
      y: `${100 - height}%`,
      height: `${height}%`,
      rx: 2,
    };
    const title = h("title", {}, `${DAY.format(starts[at])}: ${dollars(usd)}`);
    return h("rect", { ...box, class: usd > 0 && "spent" }, title);
  };
  const dates = [starts[0], starts[DAYS / 2], last].map((start) => h("span", {}, DAY.format(start)));
  return h(
    "figure.chart",
    {},
    footnote(dollars(highest)),
    h("svg", { role: "img", "aria-label": `Spend by day. The highest is ${dollars(highest)}.` }, amounts.map(bar)),
    h("figcaption.quiet.small", {}, dates),
  );
}

/** @param {string} title @param {[string, Spend][]} rows @returns {VNode} */
function table(title, rows) {
  const row = (/** @type {[string, Spend]} */ [name, spend]) => {
    const { calls, inputTokens, outputTokens } = spend;
    const figures = [count(calls, "call"), (inputTokens + outputTokens).toLocaleString("en"), spent(spend)];
    const cells = figures.map((figure) => h("td", {}, figure));
    return h("tr", {}, h("th", { scope: "row" }, name), cells);
  };
  const headers = [title, "Requests", "Tokens", "Cost"].map((name) => h("th", { scope: "col" }, name));
  return h("table.figures", {}, h("thead", {}, h("tr", {}, headers)), h("tbody", {}, rows.map(row)));
}
