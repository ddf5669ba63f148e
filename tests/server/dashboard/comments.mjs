// A comment on a line of a diff, and the job that its tag starts.
import { act, finish, given, go, look, open, press, see } from "./browser.mjs";

const page = await open(given.link);
await go(page, "Comments");
await see(page, "No threads yet");
await go(page, "Work");
await page.getByRole("link", { name: "Write a greeting" }).last().click();
await press(page, "Comment on line 2");
await page.getByLabel("Comment", { exact: true }).fill("@marina make it <b>louder</b>");
await look(page, "commenting");
await act(page, "Review comment");
await page.getByRole("link", { name: "hello.txt:2" }).click();
await see(page, "make it <b>louder</b>");
await see(page, "marina, openai/scripted, for owner");
await see(page, "+HELLO");
await look(page, "comments");
await act(page, "Undo");
await see(page, "It was merged, and then taken back.");
await page.getByLabel("Comment", { exact: true }).fill("@marina think for ever");
await act(page, "Review reply");
await act(page, "Stop");
await see(page, "The job was not finished. Stopped by owner.");
await act(page, "Resolve");
await see(page.getByRole("navigation", { name: "Threads" }), "resolved");
await finish();
