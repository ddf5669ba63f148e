// Two people: a request and its card, a published desk, the chat, a layout, and drafts across a lost connection.

import assert from "node:assert/strict";
import { act, finish, given, go, look, open, press, see } from "./browser.mjs";

/** @type {import("playwright-core").WebSocketRoute[]} */
const sockets = [];
const owner = await open(given.link, (page) =>
  page.routeWebSocket(/\/ws$/, (socket) => {
    // Only the page's end is ever closed. Playwright then closes the server's, after what the page has sent.
    socket.connectToServer();
    sockets.push(socket);
  }),
);
await go(owner, "Requests");
await see(owner, "Ada asks for approval");
await see(owner, "+patched");
await look(owner, "requests");
await act(owner, "Approve");
await see(owner, "No requests are waiting");

await go(owner, "Canvas");
await owner.getByLabel("Task number").fill("1");
assert.deepEqual(await act(owner, "Publish and open desk"), [
  "canvas publish",
  "name: main",
  `session: ${given.session}`,
  "task: 1",
]);
const desk = owner.getByRole("region", { name: "Secret plans" });
await see(desk, "Task 1: a private task");
await desk.getByLabel("Request", { exact: true }).fill("An unsent thought");
await owner.getByLabel("Message or command").fill("half a sentence");

const bo = await open(new URL("/", given.link).href);
await bo.getByLabel("a new name").fill("Bo");
await press(bo, "Sign in");
await see(bo, "Keep this token");
await press(bo, "I have kept it");
await go(bo, "Canvas");
await press(bo, "Open desk");
await see(bo, "You have no access to this session");
assert.doesNotMatch(await bo.locator("body").innerText(), /Secret|private/);
await look(bo, "no-access");
await go(bo, "Journal");
await see(bo.getByRole("alert"), "That needs the world.operate gate");
await bo.goto(new URL("/chat", given.link).href);
await see(bo, "Here: ");
await bo.getByLabel("Message or command").fill("May I <b>see</b> it?");
await bo.keyboard.press("Enter");
await see(owner.getByRole("log", { name: "Messages" }), "May I <b>see</b> it?");
await bo.getByLabel("Message or command").fill("/who");
await bo.keyboard.press("Enter");
await see(bo.locator(".message.answer"), "owner");
await look(bo, "chat");

const before = sockets.length;
await Promise.all(sockets.map((socket) => socket.close()));
while (sockets.length === before) await owner.waitForTimeout(50);
await owner.locator(".presence.connected").waitFor();
assert.equal(await desk.getByLabel("Request", { exact: true }).inputValue(), "An unsent thought");
assert.equal(await owner.getByLabel("Message or command").inputValue(), "half a sentence");

await press(desk, "Files");
await press(desk.getByRole("listitem"), "Inspect image");
await press(desk.locator("form"), "Inspect image");
await see(owner.getByRole("dialog"), /^code see\s+source: logo\.png$/);
await owner.keyboard.press("Escape");
await desk.getByLabel("Manifest").fill(`no "such' one.json`);
assert.deepEqual(await act(owner, "Review delivery check"), ["code verify delivery", `path: no "such' one.json`]);
await see(owner.getByRole("alert"), `no "such' one.json`);

await owner.getByLabel("Name", { exact: true }).fill("mine");
await act(owner, "Save layout");
await owner.getByRole("button", { name: "Restore" }).waitFor();
await look(owner, "desks");
await press(desk, "Close");
await see(owner, "No desk is open");
await owner.reload();
await press(owner, "Restore");
assert.equal(await desk.getByLabel("Request", { exact: true }).inputValue(), "");
await go(owner, "Canvas");
await look(owner, "canvas");
await finish();
