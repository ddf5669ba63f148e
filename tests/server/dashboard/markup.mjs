// Markup from a model, a file and its name stays text, on every page that shows it. A long diff comes in pages.

import assert from "node:assert/strict";
import { act, finish, given, go, open, press, see } from "./browser.mjs";

const page = await open(given.link);
/** @param {string[]} texts */
async function staysText(...texts) {
  for (const text of texts) await see(page, text);
  assert.equal(await page.locator("main :is(img, script, b)").count(), 0);
}

await go(page, "Streams");
await staysText(given.summary.slice(0, 20));
await go(page, "Work");
await page.getByRole("link", { name: given.request }).last().click();
await staysText(given.request, given.summary.replace("\u202e", "\ufffd"), given.name, given.line);

await see(page, "Page 1 of 11");
assert.equal(await page.locator(".diff tr").count(), 500);
await press(page, "Next");
await see(page, "Page 2 of 11");
await see(page.locator(".diff"), /^line 900$/);

await press(page, "Accept unverified…");
await page.getByLabel("Reason").fill("<b>mine</b>");
await act(page, "Accept unverified");
await staysText("Accepted unverified by owner", "<b>mine</b>");
await page.getByRole("link", { name: "Session" }).click();
await press(page, "Files");
await staysText(given.name);
await go(page, "Journal");
await staysText(given.request);
await finish();
