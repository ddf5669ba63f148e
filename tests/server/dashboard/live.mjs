// A coder that is at work: its words as they arrive, and stopping it.

import { act, finish, given, go, open, press, see } from "./browser.mjs";

const page = await open(given.link);
await go(page, "Work");
await page.getByRole("link", { name: "Slow" }).click();
await page.getByLabel("Request", { exact: true }).fill("Think it over.");
await act(page, "Review request");
await see(page.locator(".live"), "Half a");
await page.getByRole("button", { name: "Review steering" }).waitFor();
await page.getByRole("link", { name: "Follow its stream" }).click();
await see(page.locator(".live"), "Half a");
await page.goBack();
await page.getByRole("link", { name: "Think it over." }).click();
await see(page, "The coder is at work");
await act(page, "Stop");
await page.getByRole("button", { name: "Reject" }).waitFor();
await go(page, "Streams");

await page.getByRole("link", { name: "Ada" }).click();
await page.getByLabel("Message").fill("Are you there?");
await act(page, "Review message");
await press(page, "Deliveries");
await see(page.getByRole("log"), "owner → Ada waiting");
await page.getByRole("link", { name: "helper" }).click();
await see(page.getByRole("log"), "Noted, with thanks");
await act(page, "Stop");
await page.getByRole("button", { name: "Resume" }).waitFor();
await see(page.getByRole("log"), "Noted, with thanks");
await act(page, "Resume");
await page.getByRole("button", { name: "Stop" }).waitFor();
await finish();
