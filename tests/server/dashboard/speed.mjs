// For the benchmark: the milliseconds from a click until the page has drawn what was asked for.

import { finish, given, go, open, press, see } from "./browser.mjs";

const page = await open(given.link);
await go(page, "Work");

/** @param {() => Promise<unknown>} step @param {string} selector Its text changes. */
async function timed(step, selector) {
  await page.evaluate(`{
    const text = () => document.querySelector("${selector}")?.textContent;
    const before = text();
    globalThis.drawn = new Promise((resolve) => addEventListener("click", ({ timeStamp }) => {
      const look = () => (text() === before ? requestAnimationFrame(look) : setTimeout(() => resolve(performance.now() - timeStamp)));
      look();
    }, { once: true, capture: true }));
    0;
  }`);
  await step();
  return Number(await page.evaluate("drawn"));
}

/** The median of five. @param {string} name @param {string} selector */
async function turning(name, selector) {
  const times = [];
  while (times.length < 5) times.push(await timed(() => press(page, name), selector));
  return times.sort((a, b) => a - b)[2];
}

await see(page, "Write it");
const diff = [
  await timed(() => page.getByRole("link", { name: "Write it" }).last().click(), ".diff tr"),
  await turning("Next", ".diff tr"),
];
const timeline = [await timed(() => go(page, "Journal"), ".timeline .seq"), await turning("Older", ".timeline .seq")];
console.log(JSON.stringify([diff, timeline]));
await finish();
