import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { ERAS, textOf, Wire } from "../support/clients.js";
import { needs } from "../support/needs.js";
import { project } from "../support/project.js";

const HANDLERS = `
import { execSync, spawn } from "node:child_process";
import { writeFileSync, writeSync } from "node:fs";
import { stdout } from "node:process";
import { setTimeout as sleep } from "node:timers/promises";
console.log("noise at import");
let started = 0;
export function setup({ onClose }) {
  setInterval(() => {}, 1000);
  onClose(() => writeFileSync(new URL("closed", import.meta.url), ""));
}
export async function noisy() {
  console.log("by console");
  stdout.write("by stream");
  writeSync(1, "by descriptor");
  execSync("echo by child", { stdio: "inherit" });
  await new Promise((resolve) => spawn("cat", { stdio: "inherit" }).on("close", resolve));
  return "quiet";
}
export function stray() {
  setTimeout(() => { throw new Error("in a timer"); });
  Promise.reject(new Error("left behind"));
  return "ok";
}
export async function wait({ ms, heeds }, { signal }) {
  signal.addEventListener("abort", () => console.error("aborted:", signal.reason.message));
  console.error("waiting");
  await sleep(ms, undefined, heeds ? { signal } : {});
  return "waited";
}
export const echo = ({ value }) => value;
export function bulk() { console.error("bulk " + ++started); return "x".repeat(40_000); }
export function odd({ value }) {
  const loop = {};
  loop.self = loop;
  const huge = { content: [{ type: "image", mimeType: "image/png", data: "A".repeat(9 * 2 ** 20) }] };
  return { loop, huge, big: { small: 1n, large: 2n ** 64n, set: new Set([1]) } }[value];
}`;

function server(settings = {}) {
  const tool = (name, properties = { value: {} }) => ({ input: { properties }, handler: `h.js#${name}` });
  const wait = tool("wait", { ms: { type: "integer" }, heeds: { type: "boolean" } });
  const tools = {
    ...Object.fromEntries(["noisy", "stray", "echo", "bulk", "odd"].map((name) => [name, tool(name)])),
    wait,
    hurried: { ...wait, timeout: "50ms" },
    match: tool("echo", { value: { type: "string", pattern: "^(a+)+$" } }),
    broken: { handler: "broken.ts" },
    throws: { handler: "throws.ts" },
  };
  return project({
    "manifest/a.yaml": { server: settings, setup: "h.js#setup", tools },
    "h.js": HANDLERS,
    "broken.ts": "export default (",
    "throws.ts": 'throw new Error("no database"); export default () => 1;',
  });
}

const shared = server();
const expectAlive = async (wire) => expect(textOf(await wire.call("echo", { value: "alive" }))).toBe("alive");
const untilWaiting = (wire) => expect.poll(() => wire.stderr).toContain("waiting");

describe.each(ERAS)("over stdio in %s", (era) => {
  test("whatever a handler writes to stdout goes to stderr", async () => {
    const wire = await Wire.open(era, shared);
    expect(textOf(await wire.call("noisy"))).toBe("quiet");
    for (const text of ["at import", "by console", "by stream", "by descriptor", "by child"])
      await expect.poll(() => wire.stderr).toContain(text);
    expect(wire.noise).toEqual([]);
  });

  test("stray errors are logged, and a module that cannot load fails only its entry", async () => {
    const wire = await Wire.open(era, shared);
    await wire.call("stray");
    await expect.poll(() => wire.stderr).toMatch(/left behind.*in a timer/s);
    expect(await wire.call("broken")).toMatchObject({
      isError: true,
      content: [{ text: expect.stringContaining("failed to load") }],
    });
    await expect.poll(() => wire.stderr).toContain("broken.ts:1:17");
    expect(textOf(await wire.call("throws"))).toContain("failed to load");
    await expect.poll(() => wire.stderr).toContain("no database");
    await expect.poll(() => wire.stderr).toContain(`${join(shared, "throws.ts")}:1`);
    await expectAlive(wire);
  });

  test("each malformed line gets its error, and the next is served", async () => {
    const wire = await Wire.open(era, shared);
    const bad = (params) => JSON.stringify(wire.message("tools/call", params, "x"));
    for (const [line, id, code] of [
      ["{nope", null, -32700],
      ["[]", null, -32600],
      ["7", null, -32600],
      ['{"id":"x","method":"ping"}', "x", -32600],
      ['{"jsonrpc":"2.0","id":"x"}', "x", -32600],
      ['{"jsonrpc":"2.0","id":{},"method":"ping"}', null, -32600],
      [bad({}), "x", -32602],
      [bad({ name: "echo", arguments: [] }), "x", -32602],
      [bad({ name: "echo", _meta: { progressToken: {} } }), "x", -32602],
      [JSON.stringify(wire.message("no/such", {}, "x")), "x", -32601],
    ]) {
      expect((await wire.exchange(line, id)).error.code, line).toBe(code);
    }
    const lenient = { ...wire.message("tools/call", { name: "echo", arguments: null }, "y"), extra: 1 };
    expect((await wire.exchange(`\r\n\n${JSON.stringify(lenient)}\r`, "y")).result.content).toEqual([]);
  });

  test("a message past a limit is refused by its id and the limit's name", async () => {
    const wire = await Wire.open(era, shared);
    const { id, ...huge } = wire.message("tools/call", {
      name: "echo",
      arguments: { value: "x".repeat(33 * 2 ** 20) },
    });
    for (const message of [
      { id, ...huge },
      { ...huge, id },
    ]) {
      expect((await wire.exchange(JSON.stringify(message), id)).error.message).toMatch(/is over 32 MiB/);
    }
    const deep = JSON.parse("[".repeat(129) + "]".repeat(129));
    expect((await wire.call("echo", { value: deep })).error.message).toMatch(/more than 128 deep/);
    expect(textOf(await wire.call("echo", { value: '\\"['.repeat(500) }))).toHaveLength(1500);
  });

  test("a result that cannot be sent is an error or safely encoded", async () => {
    const wire = await Wire.open(era, shared);
    expect(textOf(await wire.call("odd", { value: "huge" }))).toContain("over the limit of 8 MiB");
    expect(textOf(await wire.call("odd", { value: "loop" }))).toContain("circular");
    expect(textOf(await wire.call("odd", { value: "big" }))).toBe(
      '{"small":1,"large":"18446744073709551616","set":[1]}',
    );
  });

  test("a runaway pattern is stopped, and an honest match is not", async () => {
    const wire = await Wire.open(era, shared);
    expect(await wire.call("match", { value: `${"a".repeat(10_000)}!` })).toMatchObject({
      isError: true,
      content: [{ text: expect.stringContaining("^(a+)+$") }],
    });
    expect(textOf(await wire.call("match", { value: "a".repeat(10_000) }))).toHaveLength(10_000);
  });

  test("a timeout aborts the signal and answers; a cancellation aborts it and does not", async () => {
    const wire = await Wire.open(era, shared);
    void wire.request("tools/call", { name: "wait", arguments: { ms: 600_000 } }, "slow");
    await untilWaiting(wire);
    wire.notify("notifications/cancelled", { requestId: "slow" });
    await expect.poll(() => wire.stderr).toContain("aborted: The call was cancelled");
    expect(textOf(await wire.call("hurried", { ms: 600_000 }))).toMatch(/timed out after 50 ms/);
    wire.child.stdin.end();
    expect(await wire.exited).toBe(0);
    expect(wire.messages.filter(({ id }) => id === "slow")).toEqual([]);
  });

  test.each(["end of input", "SIGTERM", "SIGINT"])("%s lets a call finish, closes setup and exits 0", async (how) => {
    const root = server();
    const wire = await Wire.open(era, root);
    const answer = wire.call("wait", { ms: 300 });
    await untilWaiting(wire);
    if (how.startsWith("SIG")) wire.child.kill(how);
    else wire.child.stdin.end();
    expect([textOf(await answer), await wire.exited, existsSync(join(root, "closed"))]).toEqual(["waited", 0, true]);
  });

  test("a call that outlasts the grace is answered with an error", async () => {
    const wire = await Wire.open(era, server({ grace: "100ms" }));
    const answer = wire.call("wait", { ms: 600_000 });
    wire.child.stdin.end();
    expect([(await answer).error.message, await wire.exited]).toEqual([
      expect.stringContaining("The server stopped before"),
      0,
    ]);
  });

  needs(existsSync("/proc/self/task"), "Linux")("a client that closes its end leaves no process behind", async () => {
    const wire = await Wire.open(era, server());
    await expectAlive(wire);
    const { pid } = wire.child;
    const children = readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").split(" ").filter(Boolean);
    wire.child.stdout.destroy();
    void wire.call("echo");
    expect([await wire.exited, wire.stderr]).toEqual([0, "noise at import\n"]);
    const isRunning = (child) =>
      existsSync(`/proc/${child}`) && !/\) Z/.test(readFileSync(`/proc/${child}/stat`, "utf8"));
    await expect.poll(() => children.filter(isRunning)).toEqual([]);
  });

  test("a client that stops reading stops being served, and loses nothing", async () => {
    const wire = await Wire.open(era, shared);
    // A tool's first call waits for its import, and until one has answered there is no output to hold the rest back.
    await wire.call("bulk");
    wire.lines.pause();
    const lines = Array.from({ length: 1500 }, () => JSON.stringify(wire.message("tools/call", { name: "bulk" })));
    wire.child.stdin.write(`${lines.join("\n")}\n`);
    await expect.poll(() => wire.stderr).toContain("bulk 2\n");
    await sleep(500);
    expect(wire.stderr).not.toContain("bulk 300\n");
    wire.lines.resume();
    await expect.poll(() => wire.messages.length).toBe(1502);
  });

  /** Sends 1,100 long calls, sees that only 1,024 start, and cancels the first. */
  async function floodAndCancel(heeds) {
    const wire = await Wire.open(era, shared);
    const params = { name: "wait", arguments: { ms: 600_000, heeds } };
    const calls = Array.from({ length: 1100 }, () => wire.message("tools/call", params));
    const started = () => wire.stderr.split("waiting\n").length - 1;
    const refused = () => wire.messages.filter((message) => JSON.stringify(message).includes("can run at once"));
    wire.child.stdin.write(calls.map((call) => `${JSON.stringify(call)}\n`).join(""));
    await expect.poll(started).toBeGreaterThanOrEqual(1024);
    await sleep(200);
    expect([started(), refused()]).toEqual([1024, []]);
    wire.notify("notifications/cancelled", { requestId: calls[0].id });
    return () => ({ started: started(), refused: refused().length });
  }

  test("beyond 1,024 at once, a call starts when another ends", async () => {
    await expect.poll(await floodAndCancel(true)).toEqual({ started: 1025, refused: 0 });
  });

  test("calls do not wait for a cancelled handler that runs on, and are told of the limit", async () => {
    await expect.poll(await floodAndCancel(false)).toEqual({ started: 1024, refused: 76 });
  });
});

test("a secret that a logger writes to a descriptor is redacted, and counts as written", async () => {
  const root = project({
    "manifest/a.yaml": { env: { KEY: { secret: true } }, tools: { log: { handler: "log.mjs" } } },
    "log.mjs": `import { write, writeSync, writevSync } from "node:fs";
      export default async (_, { env }) => {
        const line = env.KEY + ";";
        const later = await new Promise((resolve) => write(2, line, "utf8", (_, count) => resolve(count)));
        return [later, writeSync(1, Buffer.from("x" + line), 1), writevSync(2, [Buffer.from(line)])];
      };`,
  });
  const wire = await Wire.open(ERAS[0], root, { env: { KEY: "a-long-secret-value" } });
  expect(textOf(await wire.call("log"))).toBe("[20,20,20]");
  await expect.poll(() => wire.stderr).toContain("[redacted];".repeat(3));
});
