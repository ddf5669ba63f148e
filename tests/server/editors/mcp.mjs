// The official MCP client, steered by a test. The arguments are the server's command.
// Each line of input is a call, or `{}` for the list of tools; each line of output is a result or an error.
import { createInterface } from "node:readline";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

/** @param {object} value */
const report = (value) => console.log(JSON.stringify(value));

const [command, ...args] = process.argv.slice(2);
const env = /** @type {Record<string, string>} */ (process.env);
const client = new Client({ name: "test", version: "1" });
// Such as a line on the server's output that is no message.
client.onerror = (/** @type {Error} */ error) => report({ fault: error.message });
await client.connect(new StdioClientTransport({ command, args, env }));

for await (const line of createInterface({ input: process.stdin })) {
  /** @type {{ name?: string, arguments?: Record<string, unknown> }} */
  const call = JSON.parse(line);
  const answer = call.name ? client.callTool({ name: call.name, arguments: call.arguments }) : client.listTools();
  answer.then(
    (result) => report({ result }),
    (/** @type {Error} */ error) => report({ error: error.message }),
  );
}
await client.close();
