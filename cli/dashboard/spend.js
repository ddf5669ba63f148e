// What the world's model requests have cost.

import { h } from "./dom.js";
import { card, count, dollars, empty, heading, loaded } from "./parts.js";
import { query } from "./queries.js";

const DAY_MS = 86_400_000;
const DAYS = 30;
const DAY = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", timeZone: "UTC" });

/** @returns {Child} */
export function spendPage() {
  /** @type {Fetched<Cost>} */
  const fetched = query("code cost", { everyMs: 5000 });
  return [
    heading("Spend", "By day in UTC. Other makers' agents count as far as they report their cost."),
    loaded(fetched, ({ today, models, days, dailyCapUsd }) =>
      days.length === 0
        ? empty("Nothing has been spent", "The first task's requests will appear here.")
        : [
            card(
              `The last ${DAYS} days`,
              h(
                "span.quiet",
                {},
                "Today ",
                h("strong", {}, dollars(today.usd)),
                dailyCapUsd === null ? ", with no cap" : ` of ${dollars(dailyCapUsd)}`,
              ),
              chart(days),
              days.some((day) => day.unpricedCalls > 0) &&
                h(
                  "p.warning",
                  {},
                  "Calls of unknown price are not in the chart. Give their model a price in your configuration.",
                ),
            ),
            h(
              "div.grid",
              {},
              card(
                "By day",
                null,
                table(
                  "Day",
                  days.toReversed().map((day) => [DAY.format(day.startsAt), day]),
                ),
              ),
              card(
                "Today by model",
                null,
                today.calls === 0 ? h("p.quiet", {}, "Nothing today.") : table("Model", Object.entries(models)),
              ),
            ),
          ],
    ),
  ];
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
    return h(
      "rect",
      { ...box, class: usd > 0 && "spent" },
      h("title", {}, `${DAY.format(starts[at])}: ${dollars(usd)}`),
    );
  };
  return h(
    "figure.chart",
    {},
    h("p.quiet.small", {}, dollars(highest)),
    h("svg", { role: "img", "aria-label": `Spend by day. The highest is ${dollars(highest)}.` }, amounts.map(bar)),
    h(
      "figcaption.quiet.small",
      {},
      [starts[0], starts[DAYS / 2], last].map((start) => h("span", {}, DAY.format(start))),
    ),
  );
}

/** @param {string} title @param {[string, Spend][]} rows @returns {VNode} */
function table(title, rows) {
  const row = (/** @type {[string, Spend]} */ [name, { calls, inputTokens, outputTokens, usd }]) =>
    h(
      "tr",
      {},
      h("th", { scope: "row" }, name),
      [count(calls, "call"), (inputTokens + outputTokens).toLocaleString("en"), dollars(usd)].map((cell) =>
        h("td", {}, cell),
      ),
    );
  return h(
    "table.figures",
    {},
    h(
      "thead",
      {},
      h(
        "tr",
        {},
        [title, "Requests", "Tokens", "Cost"].map((name) => h("th", { scope: "col" }, name)),
      ),
    ),
    h("tbody", {}, rows.map(row)),
  );
}
