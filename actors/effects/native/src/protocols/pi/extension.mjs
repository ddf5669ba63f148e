// Makes pi ask Marina before it changes anything, and gives it the world's tool.
// An extension reaches the RPC client only through dialogs, so both travel as JSON in text prompts.

/**
 * The parts of pi's extension API that are used here.
 * @typedef {{ signal?: AbortSignal }} Abortable
 * @typedef {Abortable & { cwd: string, ui: {
 *   input(title: string, placeholder: string, options: Abortable): Promise<string | undefined>,
 *   setStatus(key: string, text: string): void,
 * } }} Context
 * @typedef {{ toolName: string, input: unknown }} ToolCall
 * @typedef {(id: string, input: unknown, signal: AbortSignal | undefined, onUpdate: unknown, context: Context)
 *   => Promise<unknown>} Execute
 * @typedef {{
 *   on(name: string, handler: (event: ToolCall, context: Context) => unknown): void,
 *   registerTool(tool: { name: string, label: string, description: string, parameters: unknown, execute: Execute }): void,
 * }} Pi
 */

/** @type {{ name: string, description: string, inputSchema: unknown }} */
const world = JSON.parse(process.env.MARINA_WORLD_TOOL ?? "");
const harmless = ["read", "grep", "find", "ls", world.name];

/**
 * Without the signal, an abort would wait for the dialog.
 * @param {Context} context
 * @param {string} title
 * @param {unknown} question
 * @returns {Promise<{ ok: boolean, text: string }>}
 */
async function ask(context, title, question, signal = context.signal) {
  const answer = await context.ui.input(title, JSON.stringify(question), { signal });
  return answer ? JSON.parse(answer) : { ok: false, text: "Marina gave no answer." };
}

/** @param {Pi} pi */
export default function (pi) {
  pi.on("session_start", (_, context) => context.ui.setStatus("marina:gate", context.cwd));
  pi.on("tool_call", async ({ toolName, input }, context) => {
    if (harmless.includes(toolName)) return undefined;
    const { ok, text } = await ask(context, "marina:permission", { tool: toolName, input });
    return ok ? undefined : { block: true, reason: text };
  });
  pi.registerTool({
    name: world.name,
    label: "Marina",
    description: world.description,
    parameters: world.inputSchema,
    async execute(_id, input, signal, _onUpdate, context) {
      const { ok, text } = await ask(context, "marina:world", input, signal);
      if (!ok) throw new Error(text);
      return { content: [{ type: "text", text }], details: {} };
    },
  });
}
