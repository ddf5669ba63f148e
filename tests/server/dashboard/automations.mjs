// A question that a run is parked on, and the run after its answer.

import assert from "node:assert/strict";
import { act, finish, given, go, look, open, press, see } from "./browser.mjs";

const page = await open(given.link);
await page.getByRole("link", { name: "Automations" }).getByLabel("1 waiting").waitFor();
await go(page, "Automations");
const question = page.getByRole("region", { name: "job asks" });
await see(question, given.question);
await page.getByRole("button", { name: "Run 1" }).click();
await see(page, "Recorded the observation");
await look(page, "automations");
await press(question, "Show its diff");
await see(question.locator("tr.added"), "the fix");
await press(question, "Yes");
await see(page.getByRole("dialog"), given.question);
await page.keyboard.press("Escape");
await question.getByRole("link", { name: "Open its session" }).click();
await see(page, "Run 1 of job");

await go(page, "Automations");
assert.deepEqual(await act(page, "Yes"), ["auto answer", "name: job", "answer: yes", "ticket: 1"]);
await see(page, "succeeded");
await act(page, "Run now");
assert.deepEqual(await act(page, "No"), ["auto answer", "name: job", "answer: no", "ticket: 2"]);
await see(page, "cancelled");
await act(page, "Pause");
await page.getByRole("button", { name: "Resume" }).waitFor();
await finish();
