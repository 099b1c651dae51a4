import { setImmediate } from "node:timers/promises";
import { serve } from "@hono/node-server";
import Ajv from "ajv";
import { answer, describe, inputSchema } from "../tools.js";

// What the SDK's servers over HTTP share. All of it is built once, and the HTTP adapter is toolsheet's.

const tools = Array.from({ length: Number(process.argv[2]) }, (_, n) => ({
  name: `tool_${n}`,
  description: describe(n),
  inputSchema: inputSchema(n),
}));
const ajv = new Ajv({ useDefaults: true });
const byName = new Map(tools.map((tool, n) => [tool.name, { n, validate: ajv.compile(tool.inputSchema) }]));
const reply = (text, isError) => ({ content: [{ type: "text", text }], isError });

/** The SDK checks a call's params in any case. This schema spares it a second check, as toolsheet's does. */
export const AS_SENT = { params: { "~standard": { version: 1, vendor: "bench", validate: (value) => ({ value }) } } };

export const handlers = {
  "tools/list": async () => ({ tools }),
  "tools/call": async ({ name, arguments: input = {} }) => {
    const tool = byName.get(name);
    if (!tool) return reply(`There is no tool ${name}.`, true);
    return tool.validate(input) ? reply(answer(tool.n, input)) : reply(ajv.errorsText(tool.validate.errors), true);
  },
};

export function listen(fetch) {
  const options = { fetch, hostname: "127.0.0.1", port: 0, serverOptions: { keepAliveTimeout: 75_000 } };
  serve(options, ({ port }) => console.error(`http://127.0.0.1:${port}/mcp`));
}

let turn;
/** Lets the requests of one turn of the event loop start together, as toolsheet does. */
export function nextTurn() {
  turn ??= setImmediate().then(() => {
    turn = undefined;
  });
  return turn;
}
