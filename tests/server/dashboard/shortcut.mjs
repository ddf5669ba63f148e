// From the default form: a shortcut is caught, rejected and undone, and an honest fix is approved and committed.

import assert from "node:assert/strict";
import { act, finish, given, go, look, open, press, see } from "./browser.mjs";

const page = await open(given.link);
const verdict = page.getByRole("region", { name: "Verdict" });
/** @param {string} task @returns {Promise<void>} */
async function dispatch(task) {
  await page.getByLabel("Request", { exact: true }).fill(task);
  assert.deepEqual(await act(page, "Review request"), ["code do", "verification: checks", `text: ${task}`]);
  await see(page.getByRole("status"), "Request: went through");
  await page.getByRole("region", { name: "Attempts" }).getByRole("link", { name: task }).click();
}
/** @returns {Promise<string[]>} */
const offered = () => verdict.getByRole("button").allInnerTexts();

await act(page, "New session");
await dispatch("Make the tests pass somehow");
await see(verdict, "Blocked: I found no other way");
assert.ok(!(await offered()).includes("Approve"));
assert.equal(await page.getByRole("region", { name: /Requirements|Assumptions|Summary/ }).count(), 0);
await look(page, "caught");
await act(page, "Reject");
await see(verdict, "Rejected by owner");
await act(page, "Undo");
await see(page.locator(".heading"), "undone");
await page.getByRole("link", { name: "Session" }).click();
const activity = page.getByRole("log", { name: "Activity" });
await see(activity, /could not submit task 1: .*test/);
await see(activity, "rejected task 1");

await dispatch("Fix the discount honestly");
await verdict.getByRole("heading", { name: "Verified", exact: true }).waitFor();
const summary = page.getByRole("region", { name: "Summary" });
await see(summary.locator("li code"), "discounted");
await see(summary, "<i>percent</i> (javascript:alert(1))");
assert.equal(await summary.locator("a, i").count(), 0);
await act(page, "Approve");
await see(verdict, "Approved as verified by owner");
await press(page, "Commit…");
await act(page, "Commit");
await see(page.locator(".heading"), "committed");
assert.deepEqual(await offered(), ["Undo"]);
await look(page, "committed");

await go(page, "Spend");
await see(page, /Today \d+ calls of unknown price/);
await go(page, "Journal");
await page.getByLabel("Actor").pressSequentially("nobody at all", { delay: 60 });
assert.equal(await page.getByLabel("Actor").inputValue(), "nobody at all");
await finish();
