// An address that names a verb, and a tab that passes from one person to the next.

import assert from "node:assert/strict";
import { finish, given, go, open, press, see } from "./browser.mjs";

const owner = await open(given.link);
await owner.locator(".presence.connected").waitFor();
await owner.goto(new URL(`/#/work/${given.session}/approve`, given.link).href);
await see(owner, "Change things");

const tab = await open(new URL("/", given.link).href);
/** @param {string} name @returns {Promise<void>} */
async function signIn(name) {
  await tab.getByLabel("a new name").fill(name);
  await press(tab, "Sign in");
  await see(tab, "Keep this token");
  await go(tab, "Chat");
  await see(tab, "Here: ");
}
/** @param {string} line @returns {Promise<void>} */
async function command(line) {
  await owner.getByLabel("Message or command").fill(line);
  await owner.keyboard.press("Enter");
}

await signIn("Ada");
await go(owner, "Chat");
await command("/tell Ada a private word");
await see(tab, "a private word");
await go(owner, "Streams");
await owner.getByRole("link", { name: "Ada" }).click();
await press(owner, "Deliveries");
await see(owner.getByRole("log"), "owner → Ada delivered");
await go(owner, "Chat");
await tab.getByLabel("Message or command").fill("an unsent thought");
await command("/resident reset Ada");
await tab.getByRole("alert").waitFor();
assert.doesNotMatch(await tab.locator("body").innerText(), /Keep this token/);
await signIn("Bo");
assert.doesNotMatch(await tab.locator("body").innerText(), /private word/);
assert.equal(await tab.getByLabel("Message or command").inputValue(), "");
await finish();
