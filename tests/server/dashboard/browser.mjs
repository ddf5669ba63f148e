// A real Chromium, and the steps that the scripts share. Any error on a page, any refusal by its policy, any alert
// and any request to another origin fails the script.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { chromium } from "playwright-core";

/** @typedef {import("playwright-core").Page} Page */
/** @typedef {Page | import("playwright-core").Locator} Part */

/** @type {Record<string, string>} */
export const given = JSON.parse(process.argv[2] ?? "{}");
/** @type {string[]} */
const faults = [];
const browser = await chromium.launch({
  executablePath: execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim(),
  args: ["--disable-gpu", "--disable-quic"],
});

/** A tab of a browser of its own. @param {string} url @param {(page: Page) => Promise<unknown>} [prepare] */
export async function open(url, prepare) {
  const context = await browser.newContext({ viewport: { width: 1360, height: 900 }, locale: "en-GB" });
  const page = await context.newPage();
  page.setDefaultTimeout(60_000);
  page.on("pageerror", (error) => faults.push(String(error.stack)));
  page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  page.on("dialog", (dialog) => faults.push(`an alert: ${dialog.message()}`) && dialog.dismiss());
  page.on("request", (request) => new URL(request.url()).origin !== new URL(url).origin && faults.push(request.url()));
  await prepare?.(page);
  await page.goto(url);
  return page;
}

/** @param {Part} part @param {string | RegExp} text */
export async function see(part, text) {
  try {
    await part.getByText(text).first().waitFor();
  } catch {
    assert.fail(`${text} is not in:\n${await state(part)}`);
  }
}

/** What a failed step reports. @param {Part} part */
async function state(part) {
  return [await ("page" in part ? part.page() : part).locator("body").innerText(), ...faults].join("\n");
}

/** @param {Part} part @param {string} name */
export async function press(part, name) {
  try {
    await part.getByRole("button", { name, exact: true }).first().click();
  } catch (cause) {
    assert.fail(`${cause} in:\n${await state(part)}`);
  }
}

/** @param {Page} page @param {string} name */
export function go(page, name) {
  return page.getByRole("navigation", { name: "Pages", exact: true }).getByRole("link", { name }).click();
}

/** Takes an action through its review, and gives the call that was shown, as its lines. @param {Page} page @param {string} name @param {Part} [part] */
export async function act(page, name, part = page) {
  await press(part, name);
  const dialog = page.getByRole("dialog");
  const command = await dialog.getByLabel("The command").innerText();
  assert.equal(await page.locator(":focus").innerText(), "Cancel");
  await press(dialog, "Confirm");
  await dialog.waitFor({ state: "hidden" });
  return command.split("\n  ");
}

/** The page must fit a phone. With SCREENSHOTS set, it is also saved light, dark and narrow. @param {Page} page @param {string} name */
export async function look(page, name) {
  await page.locator(".loading").first().waitFor({ state: "detached" });
  const save = (/** @type {string} */ look) =>
    process.env.SCREENSHOTS && page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}${look}.png` });
  await save("");
  await page.emulateMedia({ colorScheme: "dark" });
  await save("-dark");
  await page.emulateMedia({ colorScheme: "light" });
  await page.setViewportSize({ width: 375, height: 900 });
  await save("-phone");
  assert.equal(await page.evaluate("document.documentElement.scrollWidth"), 375, `${name} is wider than a phone`);
  await page.setViewportSize({ width: 1360, height: 900 });
}

export async function finish() {
  await browser.close();
  assert.deepEqual(faults, []);
}
