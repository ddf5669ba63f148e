// A task from its dispatch to its approval, and then in the streams, the journal and the chart.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { act, finish, given, go, look, open, press, see } from "./browser.mjs";

const page = await open(given.link);
await see(page, "No sessions yet");
assert.equal(new URL(page.url()).hash, "#/work");
await see(await open(given.link), "That link was used already");

await page.getByLabel("Title").fill("Checkout");
assert.deepEqual(await act(page, "New session"), ["code start", "title: Checkout"]);
await page.getByLabel("Request", { exact: true }).fill("Fix the discount: 10% off 250 cents should be 225.");
await page.getByLabel("Run the checks in a clean copy").check();
await page.getByLabel("Request", { exact: true }).press("Control+Enter");
await see(page.getByRole("dialog"), "To the session code_");
await look(page, "confirm");
await page.keyboard.press("Enter");
await page.getByRole("dialog").waitFor({ state: "hidden" });
await see(page, "No attempts yet");
const command = await act(page, "Review request");
assert.deepEqual(command, [
  "code do",
  "verification: candidate",
  "text: Fix the discount: 10% off 250 cents should be 225.",
]);
await see(page, "ready for review");
assert.equal(await page.getByLabel("Request", { exact: true }).inputValue(), "");
await look(page, "desk");
await press(page, "Artifacts & verification");
await see(page, "As recorded");
await look(page, "artifacts");
await go(page, "Work");
await look(page, "work");

await page.getByRole("link", { name: "Fix the discount" }).click();
const [verdict, changes] = ["Verdict", "Changes"].map((name) => page.getByRole("region", { name }));
await verdict.getByRole("heading", { name: "Verified", exact: true }).waitFor();
await see(changes.locator("tr.added"), given.cure);
await see(page, "A discount is rounded in the customer's favour");
await see(page.getByRole("region", { name: "Proof" }), "untouched");
await look(page, "review");
await page.getByRole("button", { name: "cargo test" }).click();
await see(page, "test result: ok");

const source = readFileSync("src/lib.rs", "utf8");
const edit = () => writeFileSync("src/lib.rs", `${source}// An edit after the checks.\n`);
await press(page, "Approve");
edit();
await press(page.getByRole("dialog"), "Confirm");
await see(page.getByRole("alert"), "Approval is withheld: the source changed after the checks");
await see(verdict, "The evidence is stale");
assert.doesNotMatch(await verdict.innerText(), /withheld|Approve\b/);
await press(verdict, "Changed since its checks: src/lib.rs");
await see(verdict.locator("tr.added"), "An edit after the checks");
await look(page, "stale");
await go(page, "Work");
await see(page.locator(".badge"), "stale");
await page.goBack();
writeFileSync("src/lib.rs", source);
await act(page, "Approve");
await see(verdict, "Approved as verified by owner");
edit();
await see(verdict, "Changed since its checks");
await verdict.getByRole("heading", { name: "Verified", exact: true }).waitFor();

await page.getByRole("link", { name: "Timeline" }).click();
await see(page, "The chain is intact");
await see(page.locator(".timeline"), "AttemptReviewed");
await look(page, "journal");
await page.getByLabel("Event").selectOption("AttemptStarted");
await see(page, "1–1 of 1 record");
await page.locator(".timeline .opener").click();
await press(page, "State after it");
assert.equal(JSON.parse(await page.getByLabel("The state").innerText()).attempts[0].ended, null);
await look(page, "state");

await go(page, "Streams");
await see(page.getByRole("log"), "The percent is subtracted as if it were cents.");
await look(page, "streams");
await go(page, "Spend");
await page.locator("rect.spent").waitFor();
await look(page, "spend");

await page.reload();
await see(page, "Today by model");
console.log(await page.evaluate("sessionStorage.getItem('marina.view')"));
await act(page, "Disconnect this view");
await see(page, "in Marina's terminal");
assert.equal(await page.evaluate("sessionStorage.length"), 0);
await look(page, "sign-in");
await finish();
