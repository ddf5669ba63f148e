// The official ACP client, steered by a test. The arguments are the agent's command.
// Each line of input is a message for the agent, or the outcome of its permission request.
// Each line of output is an update, a permission request, a result or an error.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { Readable, Writable } from "node:stream";
import * as acp from "@agentclientprotocol/sdk";

/** @param {object} value */
const report = (value) => console.log(JSON.stringify(value));

const [command, ...args] = process.argv.slice(2);
const agent = spawn(command, args, { stdio: ["pipe", "pipe", "inherit"] });
const exited = once(agent, "exit");
const output = /** @type {ReadableStream<Uint8Array>} */ (Readable.toWeb(agent.stdout));
/** @type {((response: acp.RequestPermissionResponse) => void) | undefined} */
let decide;

await acp
  .client({ name: "test" })
  .onNotification(acp.methods.client.session.update, ({ params }) => report(params))
  .onRequest(acp.methods.client.session.requestPermission, ({ params }) => {
    report({ permission: params });
    return new Promise((resolve) => (decide = resolve));
  })
  .connectWith(acp.ndJsonStream(Writable.toWeb(agent.stdin), output), async (connection) => {
    for await (const line of createInterface({ input: process.stdin })) {
      /** @type {{ method: string, params: any, outcome?: acp.RequestPermissionOutcome }} */
      const { method, params, outcome } = JSON.parse(line);
      if (outcome) {
        decide?.({ outcome });
      } else if (method === acp.methods.agent.session.cancel) {
        await connection.notify(acp.methods.agent.session.cancel, params);
      } else {
        // The SDK hands over updates a few ticks after it reads them, and those before an answer must come first.
        connection.request(method, params).then(
          (result) => setImmediate(report, { result }),
          (/** @type {Error} */ error) => setImmediate(report, { error: error.message }),
        );
      }
    }
  });
agent.stdin.end();
[process.exitCode] = await exited;
