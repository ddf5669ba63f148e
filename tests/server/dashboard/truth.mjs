// Two people at once: each is offered only what they can do, learns how it went, and keeps their place.

import assert from "node:assert/strict";
import { act, finish, given, go, open, press, see } from "./browser.mjs";

const owner = await open(given.link);
/** @type {import("playwright-core").WebSocketRoute[]} */
const sockets = [];
let isCut = false;
const bo = await open(new URL("/", given.link).href, async (page) => {
  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  await page.routeWebSocket(/\/ws$/, (socket) =>
    isCut ? socket.close() : sockets.push(socket.connectToServer(), socket),
  );
});
/** @param {import("playwright-core").Page} page @param {string} line @returns {Promise<void>} */
async function type(page, line) {
  await page.getByLabel("Message or command").fill(line);
  await page.keyboard.press("Enter");
}

await bo.getByLabel("a new name").fill("Bo");
await press(bo, "Sign in");
const token = await bo.getByLabel("Your token").innerText();
await see(bo, "No sessions yet");
await bo.reload();
await press(bo, "Copy");
await see(bo, "Copied");
assert.equal(await bo.evaluate("navigator.clipboard.readText()"), token);
await press(bo, "I have kept it");

// A tag that starts nothing says so, and a new thread does not take the reply.
await go(bo, "Comments");
await bo.getByLabel("Comment", { exact: true }).fill("@marina please");
await go(owner, "Chat");
await type(owner, "/comment new a.txt -- a newer thread");
await see(bo.getByRole("navigation", { name: "Threads" }), "a newer thread");
assert.equal(await bo.getByRole("button", { name: "Resolve" }).count(), 0);
assert.deepEqual(await act(bo, "Review reply"), ["comment reply", "id: 1", "text: @marina please"]);
await see(bo.getByRole("status"), /The tag starts nothing: .*code\.mention/);

await type(owner, "/tell Bo are you there");
await bo.getByRole("link", { name: "Chat" }).getByLabel("1 waiting").waitFor();
await go(bo, "Chat");
await bo.getByRole("link", { name: "Chat" }).getByLabel("1 waiting").waitFor({ state: "detached" });
await bo.reload();
await see(bo.locator(".message.world:has(time)"), "are you there");

// A held command leaves the composer, and a denial that comes too late says so.
await go(bo, "Work");
await act(bo, "New session");
await press(bo, "Files");
await bo.getByLabel("Manifest").fill("delivery.json");
await act(bo, "Review delivery check");
await see(bo.getByRole("status"), "sent for approval");
assert.equal(await bo.getByLabel("Manifest").inputValue(), "");
await see(bo, "Bo asks for approval");
await press(bo, "Withdraw");
assert.equal(await bo.getByRole("button", { name: "Approve" }).count(), 0);
await go(owner, "Requests");
await act(owner, "Approve");
await see(owner, "No requests are waiting");
await press(bo.getByRole("dialog"), "Confirm");
await see(bo.getByRole("alert"), "Withdraw: did not succeed");

isCut = true;
await Promise.all(sockets.map((socket) => socket.close()));
await see(bo, "type /dashboard in its terminal");
await act(bo, "Review project checks");
await see(bo.getByRole("alert"), "Not sent");
await go(bo, "Chat");
await type(bo, "into the void");
await see(bo.locator(".message.own"), "Not acknowledged");
isCut = false;
await bo.getByRole("alert").waitFor({ state: "detached" });
await finish();
