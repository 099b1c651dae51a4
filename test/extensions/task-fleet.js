import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { post, startHttp, textOf } from "../support/clients.js";
import { project } from "../support/project.js";

const capabilities = { elicitation: {}, extensions: { "io.modelcontextprotocol/tasks": {} } };
const input = { properties: { id: {}, ask: {}, block: {}, gate: {}, load: {}, isDeaf: {} } };

const HANDLERS = `import { appendFileSync, existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
const file = (name) => new URL(name, import.meta.url);
const note = (id) => appendFileSync(file("starts"), JSON.stringify({ id, pid: process.pid }) + "\\n");
export async function work({ id, ask, block = 0, gate, isDeaf }, context) {
  if (ask) await context.elicit("go", { message: "Go?", schema: { properties: {} } });
  note(id);
  context?.signal.addEventListener("abort", () => note("abort of " + id));
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, block);
  while (gate && !existsSync(file(gate))) await sleep(25, 0, isDeaf ? {} : { signal: context?.signal });
  return "done";
}
export const touch = (_, { resourceUpdated }) => resourceUpdated("n://1");
export function heap() {
  setFlagsFromString("--expose-gc");
  runInNewContext("gc")();
  const { heapUsed, external } = process.memoryUsage();
  return heapUsed + external;
}`;

const task = (more) => ({ task: "optional", input, handler: "h.js#work", ...more });

export const manifestWith = (server) => ({
  server: { name: "fleet", ...server },
  tools: {
    a: task({ tags: ["a"] }),
    b: task({ tags: ["b"], annotations: { readOnlyHint: true } }),
    safe: task({ annotations: { idempotentHint: true } }),
    single: task({ limits: { concurrent: 1 } }),
    slow: task({ handler: "slow.js#work" }),
    heap: { handler: "h.js#heap" },
    touch: { handler: "h.js#touch" },
    limited: { text: "passed", rateLimit: "1000/h" },
  },
  resources: { note: { uri: "n://1", text: "a" } },
});

/** A project whose tasks note each start and abort, then block the thread for `block` ms or wait for `gate` to open. */
export function fleet({ expect, onTestFinished }, redisUrl, server = {}, moreFiles = {}) {
  const files = {
    "manifest/a.yaml": manifestWith(server),
    "h.js": HANDLERS,
    "slow.js": `import { work } from "./h.js";\nawait work({ id: "loading", gate: "load" });\nexport { work };`,
    ...moreFiles,
  };
  const root = project(files);
  const starts = (id) =>
    (existsSync(join(root, "starts")) ? readFileSync(join(root, "starts"), "utf8") : "")
      .split("\n")
      .flatMap((line) => (line ? JSON.parse(line) : []))
      .filter((start) => start.id === id)
      .map(({ pid }) => pid);
  const until = (read) => expect.poll(read, { timeout: 90_000, interval: 50 });

  async function replica({ args = [], env, at = root, untilAnswer = "no such task" } = {}) {
    const server = await startHttp(at, {
      args: [...(redisUrl ? ["--redis", redisUrl] : []), ...args],
      env: { TOOLSHEET_STATE_KEY: "k".repeat(32), ...env },
    });
    onTestFinished(server.stop);
    const ask = async (method, params) => {
      const { result, error } = await post(server.url, method, params, { capabilities });
      return result ?? error;
    };
    const call = (name, values) => ask("tools/call", { name, arguments: values });
    const get = (taskId) => ask("tasks/get", { taskId });
    async function start(name, values) {
      const answer = await call(name, values);
      expect(answer, answer.message).toHaveProperty("taskId");
      return answer.taskId;
    }
    async function result(taskId) {
      await until(async () => (await get(taskId)).status).toMatch(/completed|failed|cancelled/);
      const { result, statusMessage, status } = await get(taskId);
      return result ? textOf(result) : status === "failed" ? statusMessage : status;
    }
    /** A tool that is at its `concurrent` limit takes no new call, so a backlog is made of tasks that were parked. */
    async function park(name, values) {
      const taskId = await start(name, { ...values, ask: true });
      await until(async () => (await get(taskId)).status).toBe("input_required");
      return taskId;
    }
    const resume = (taskId) => ask("tasks/update", { taskId, inputResponses: { go: { action: "accept" } } });
    // On a busy machine the server may be up before its connection to Redis is.
    if (redisUrl) await until(async () => (await get("none")).message).toContain(untilAnswer);
    return Object.assign(server, { pid: server.child.pid, ask, call, get, start, park, resume, result });
  }

  const started = (id, times = 1) => until(() => starts(id).length).toBeGreaterThanOrEqual(times);
  return { root, files, replica, starts, started, until, open: (gate) => writeFileSync(join(root, gate), "") };
}
