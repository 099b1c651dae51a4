import { spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { SourceMap } from "node:module";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import stripJsonComments from "strip-json-comments";
import { WebSocket } from "undici";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { LEGACY, officialClient, textOf } from "../support/clients.js";
import { baseEnv, project } from "../support/project.js";
import { install, recipe } from "./recipe.js";

const { files, scripts } = recipe("debugger");
const HANDLER = "handlers/total.ts";
const TOOL = {
  "manifest/total.yaml": {
    tools: {
      total: {
        input: { required: ["prices"], properties: { prices: { type: "array", items: { type: "number" } } } },
        handler: HANDLER,
        tests: { "adds the tax": { input: { prices: [10, 30] }, expect: "50.00" } },
      },
    },
  },
  [HANDLER]: `import type { Tool } from "./manifest.gen.js";

    const TAX = 0.25;

    const total: Tool<"total"> = ({ prices }) => {
      const net = prices.reduce((sum, price) => sum + price, 0);
      return (net * (1 + TAX)).toFixed(2); // The breakpoint
    };
    export default total;`,
};
const MARKED_LINE = TOOL[HANDLER].split("\n").findIndex((line) => line.includes("breakpoint"));
const FREE_PORT = "--inspect-port=0";

let root;
beforeAll(() => {
  root = install(project(TOOL));
});

/** Connects to the inspector that a process announces on stderr. */
async function attach(stderr) {
  let text = "";
  stderr.setEncoding("utf8").on("data", (more) => {
    text += more;
  });
  await expect.poll(() => text).toMatch(/ws:\/\/127\.0\.0\.1:\S+\n/);
  const socket = new WebSocket(/ws:\S+/.exec(text)[0]);
  const events = new EventEmitter();
  socket.addEventListener("message", ({ data }) => {
    const { id, method, params, result, error } = JSON.parse(data);
    events.emit(method ?? id, params ?? result ?? error);
  });
  await once(socket, "open");
  let lastId = 0;
  async function send(method, params) {
    socket.send(JSON.stringify({ id: ++lastId, method, params }));
    return (await once(events, lastId))[0];
  }
  return { events, send, close: () => socket.close() };
}

/** The line of a script that its source map gives for the marked line, if the script was made from the handler. */
function generatedLine({ url, sourceMapURL, endLine }) {
  if (!sourceMapURL?.startsWith("data:")) return undefined;
  const payload = JSON.parse(Buffer.from(sourceMapURL.split(",")[1], "base64"));
  if (new URL(payload.sources[0], url).href !== pathToFileURL(join(root, HANDLER)).href) return undefined;
  const map = new SourceMap(payload);
  return [...Array(endLine).keys()].find((line) => map.findEntry(line, Infinity).originalLine === MARKED_LINE);
}

/**
 * Does as an editor does: it pauses before each script with a source map, to set the breakpoint in time.
 * `net` resolves to the value of that variable at the breakpoint.
 */
async function debug(stderr) {
  const { events, send, close } = await attach(stderr);
  const parsed = [];
  events.on("Debugger.scriptParsed", (script) => parsed.push(script));
  const net = new Promise((resolve) => {
    let breakpointId;
    events.on("Debugger.paused", async ({ hitBreakpoints = [], callFrames: [frame] }) => {
      if (hitBreakpoints.includes(breakpointId)) {
        const { callFrameId } = frame;
        resolve((await send("Debugger.evaluateOnCallFrame", { callFrameId, expression: "net" })).result.value);
        return close();
      }
      for (const script of parsed.splice(0)) {
        const location = { scriptId: script.scriptId, lineNumber: generatedLine(script) };
        if (location.lineNumber) ({ breakpointId } = await send("Debugger.setBreakpoint", { location }));
      }
      void send("Debugger.resume");
    });
  });
  await send("Debugger.enable");
  await send("Debugger.setInstrumentationBreakpoint", { instrumentation: "beforeScriptWithSourceMapExecution" });
  await send("Runtime.runIfWaitingForDebugger");
  return { net };
}

const [launch] = JSON.parse(stripJsonComments(files[".vscode/launch.json"])).configurations;

test.each([
  ["the command", scripts[0].trim().split(" ").slice(1)],
  ["launch.json", ["--inspect-brk", launch.program.replace("${workspaceFolder}", "."), ...launch.args]],
])("a test that %s starts stops in the handler", async (_, args) => {
  const child = spawn(process.execPath, [FREE_PORT, ...args], { cwd: root, env: baseEnv() });
  onTestFinished(() => void child.kill("SIGKILL"));
  const output = child.stdout.setEncoding("utf8").toArray();
  const { net } = await debug(child.stderr);
  expect(await Promise.race([net, output])).toBe(40);
  expect((await output).join("")).toContain("1 passed, 0 failed");
});

test.each(["--inspect", "SIGUSR1"])("a server that a client launched stops in the handler, with %s", async (way) => {
  const [, ...args] = scripts[1]
    .trim()
    .split(" ")
    .map((word) => word.replace("/srv/hello", root));
  const transport = new StdioClientTransport({
    command: process.execPath,
    args: [FREE_PORT, ...args.filter((arg) => arg !== "--inspect" || way === arg)],
    env: baseEnv(),
    cwd: "/",
    stderr: "pipe",
  });
  const client = officialClient(LEGACY);
  onTestFinished(() => client.close());
  await client.connect(transport);
  if (way === "SIGUSR1") process.kill(transport.pid, way);
  const { net } = await debug(transport.stderr);
  const call = client.callTool({ name: "total", arguments: { prices: [1, 3] } });
  expect(await Promise.race([net, call])).toBe(4);
  expect(textOf(await call)).toBe("5.00");
});
