import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import { ToolError } from "../../src/api/errors.js";
import { accepting, appOf, asAuthor, callerWith, faultsOf, QUESTION, said } from "../support/app.js";
import { diagnosticsOf, project } from "../support/project.js";

const OPEN = { properties: { n: {} } };
const READS = { annotations: { readOnlyHint: true } };

/** `outer` is a handler that may call `inner`. */
async function pair(outer, inner = {}, handler = () => "inner", { options, ...more } = {}) {
  const tools = {
    outer: { handler: "outer.ts" },
    inner: { input: OPEN, handler: "inner.ts", ...inner },
    ...more.tools,
  };
  const ran = vi.fn(handler);
  const app = await appOf({ ...more, tools }, { outer: (_, context) => outer(context), inner: ran }, options);
  return { ...app, ran, text: async (requester) => said(await app.call("outer", {}, requester)) };
}
const callInner = ({ call }) => call("inner");

test("gives the callee's value: validated, repaired, reshaped and never cut", async () => {
  const inner = {
    input: { properties: { n: { type: "integer" }, unit: { default: "x" } } },
    output: { type: "array", items: { type: "string" } },
    select: "list",
    limits: { result: 5 },
  };
  const { text } = await pair(
    async ({ call }) => (await call("inner", { n: "3" })).join(),
    inner,
    ({ n, unit }) => ({ list: Array(n).fill(unit) }),
  );
  expect(await text()).toBe("x,x,x");
});

test.each([
  ["text", "hi", '{"value":"hi"}'],
  ["nothing", undefined, '{"value":null}'],
  ["blocks", { content: [{ type: "text", text: "hi" }] }, '{"value":"hi"}'],
  ["structured content", { content: [], structuredContent: { a: 1 } }, '{"value":{"a":1}}'],
  ["an error result", { content: [{ type: "text", text: "No." }], isError: true }, "error: No."],
])("a callee that returns %s", async (_, value, expected) => {
  const { text } = await pair(
    async ({ call }) => ({ value: await call("inner") }),
    READS,
    () => value,
  );
  expect(await text()).toBe(expected);
});

test("a failure throws, and can be caught", async () => {
  const fail = () => Promise.reject(new ToolError("No."));
  expect(await (await pair(callInner, {}, fail)).text()).toBe("error: No.");
  expect(await (await pair(({ call }) => call("inner").catch(({ message }) => `[${message}]`), {}, fail)).text()).toBe(
    "[No.]",
  );
  expect(await (await pair(({ call }) => call("inner", { m: 1 }))).text()).toMatch(
    /Invalid arguments for tool "inner"/,
  );
  expect(said(await asAuthor((await pair(({ call }) => call("iner"))).call)("outer"))).toContain(
    'no tool "iner" to call. Did you mean "inner"?',
  );
});

test("a handler that fails after its nested write says so", async () => {
  const { text } = await pair(({ call }) => call("inner").then(() => Promise.reject(new ToolError("Late."))));
  expect(await text()).toBe(
    "error: Late.\nPart of its work was already done. If that changed anything, it stays changed.",
  );
});

test("the callee runs as the same caller, under its own scopes and rate limit", async () => {
  const { text, ran } = await pair(callInner, { scopes: ["a"], rateLimit: "1/h" }, (_, { user }) => user.sub);
  expect(await text(callerWith())).toBe('error: Calling "inner" failed: This needs the scopes: a.');
  expect(await text(callerWith("a"))).toBe("ada");
  expect([await text(callerWith("a")), ran.mock.calls.length]).toEqual([expect.stringContaining("allows 1 call"), 1]);
});

test("a loop is an error that names it", async () => {
  const { call } = await pair(callInner, {}, (_, { call }) => call("outer"));
  expect(said(await asAuthor(call)("outer"))).toBe(
    "error: The tools call each other in a loop: outer -> inner -> outer.",
  );
});

test("nesting takes no second place in the server, and never waits for one of the callee's", async () => {
  const server = { limits: { concurrent: 1 } };
  expect(await (await pair(callInner, {}, undefined, { server })).text()).toBe("inner");
  const twice = ({ call }) => Promise.all([call("inner"), call("inner")]);
  const { text } = await pair(twice, { limits: { concurrent: 1 }, ...READS }, () => sleep(20));
  const job = { id: "j", timeout: 60_000, lifetime: 60_000 };
  expect(await text({ job })).toContain("Only 1 call can run at once");
});

test("a callee with a concurrency limit can be called again straight away", async () => {
  const { text } = await pair(async ({ call }) => [await call("inner"), await call("inner")], {
    limits: { concurrent: 1 },
  });
  expect(await text()).toBe('["inner","inner"]');
});

test("a call that has ended starts no nested call, and aborts the one that it left running", async () => {
  let late;
  const outer = async (context) => {
    late = context;
    context.call("inner").catch(() => {});
    await expect.poll(() => ran.mock.calls.length).toBe(1);
    return "done";
  };
  const { text, ran } = await pair(outer, {}, (_, { signal }) => sleep(60_000, null, { signal }));
  expect(await text()).toBe("done");
  await expect(late.call("inner")).rejects.toThrow("The call has ended.");
  expect(ran.mock.calls.map(([, { signal }]) => signal.aborted)).toEqual([true]);
});

test("an internal tool, or one that --tags hides, is only for other tools", async () => {
  const hidden = [
    await pair(callInner, { internal: true }),
    await pair(callInner, {}, undefined, {
      tools: { outer: { handler: "outer.ts", tags: ["a"] } },
      options: { flags: { tags: ["a"] } },
    }),
  ];
  for (const { text, call, app } of hidden) {
    expect([await text(), said(await call("inner"))]).toEqual([
      "inner",
      'error: Unknown tool "inner". Available: outer.',
    ]);
    expect((await app.request("tools/list", {}, {})).result.tools.map(({ name }) => name)).toEqual(["outer"]);
  }
  const { call } = await pair(callInner, { internal: true }, undefined, { options: { flags: { search: true } } });
  expect(said(await call("call_tool", { name: "inner" }))).toContain("Unknown tool");
});

test("--read-only stops a write through a tool that claims to only read", async () => {
  const more = { tools: { outer: { handler: "outer.ts", ...READS } }, options: { flags: { readOnly: true } } };
  const { call, ran } = await pair(callInner, {}, undefined, more);
  expect([said(await asAuthor(call)("outer")), ran.mock.calls]).toEqual([
    expect.stringMatching(/This server is read-only.*"inner".*readOnlyHint: true/),
    [],
  ]);
  expect(await (await pair(callInner, READS, undefined, more)).text()).toBe("inner");
});

test("a read-only tool whose call or step reaches a write gets a warning", async () => {
  const tools = {
    direct: { ...READS, call: { tool: "writes" } },
    step: { ...READS, steps: { a: { call: { tool: "reads" } }, b: { call: { tool: "unmarked" } } } },
    fine: { ...READS, call: { tool: "implied" } },
    unmarked: { call: { tool: "writes" } },
    implied: { call: { tool: "reads" } },
    writes: { command: { run: ["git", "gc"] } },
    reads: { command: { run: ["git", "log"], readOnly: true } },
  };
  expect(await faultsOf({ tools })).toEqual([
    expect.stringContaining('not-read-only: "direct" is marked read-only but "writes" is not'),
    expect.stringContaining('not-read-only: "step" is marked read-only but "unmarked" is not'),
  ]);
  expect(await diagnosticsOf(project({ "manifest/a.yaml": { tools } }))).toMatchObject([
    { severity: "warning" },
    { severity: "warning" },
  ]);
});

test("each nested call asks under its own keys, together, and is counted once", async () => {
  const outer = async ({ call, elicit }) => {
    await Promise.all([call("inner", { n: 1 }), call("inner", { n: 2 })]);
    return (await elicit("go", QUESTION)).action;
  };
  const inner = { confirm: "Really?", rateLimit: "2/h" };
  const { call, ran } = await pair(outer, inner, (_, { once, elicit }) =>
    once("a", () => 1).then(() => elicit("go", QUESTION)),
  );
  const keys = [];
  expect(await accepting(call, "outer", {}, (key) => void keys.push(key))).toBe("accept");
  expect(keys).toEqual(["inner/toolsheet-confirm", "inner#2/toolsheet-confirm", "inner/go", "inner#2/go", "go"]);
  expect(ran.mock.calls.map(([{ n }]) => n)).toEqual([1, 2, 1, 2]);
});

test("a declined confirm, or a client that cannot be asked, runs nothing", async () => {
  const { call, text, ran } = await pair(callInner, { confirm: "Really?" });
  expect(await accepting(call, "outer", {}, () => ({ action: "decline" }))).toMatch(
    /The person declined "Really\?", so "\w+" did not run\./,
  );
  expect([(await call("outer")).failure, await text(), ran.mock.calls]).toEqual([
    "missing-capability",
    expect.any(String),
    [],
  ]);
});

test("a write before a question happens once, whether it succeeded or failed", async () => {
  const outer = async ({ call, elicit }) => {
    const outcomes = [
      await call("inner", { n: 1 }),
      await call("inner", { n: 1 }),
      await call("inner", { n: 0 }).catch(String),
    ];
    await elicit("a", QUESTION);
    await elicit("b", QUESTION);
    return [...outcomes, await call("inner", { n: 1 })];
  };
  let count = 0;
  const { call } = await pair(outer, {}, ({ n }) => (++count && n ? count : Promise.reject(new ToolError("No."))));
  expect(await accepting(call, "outer")).toBe('[1,2,"ToolError: No.",4]');
});

test("a write that differs from run to run is refused, and works in once", async () => {
  const write = ({ call }) => call("inner", { n: randomUUID() });
  const bare = await pair((context) => write(context).then(() => context.elicit("a", QUESTION)));
  expect([await accepting(asAuthor(bare.call), "outer"), bare.ran.mock.calls.length]).toEqual([
    expect.stringContaining("ctx.once"),
    1,
  ]);
  const wrapped = await pair(async (context) => {
    await context.once("first", () => write(context));
    await context.elicit("a", QUESTION);
    return write(context);
  });
  expect([await accepting(wrapped.call, "outer"), wrapped.ran.mock.calls.length]).toEqual(["inner", 2]);
});

test("a write beside a question is waited for, and one after a caught question never starts", async () => {
  const beside = await pair(
    ({ call, elicit }) => Promise.all([call("inner"), elicit("a", QUESTION)]),
    {},
    () => sleep(30, 1),
  );
  await accepting(beside.call, "outer");
  const caught = await pair(({ call, elicit }) => elicit("a", QUESTION).catch(() => call("inner")));
  await accepting(caught.call, "outer");
  expect([beside.ran.mock.calls.length, caught.ran.mock.calls.length]).toEqual([1, 0]);
});

test("a call that has done more than it can remember may finish, but not ask", async () => {
  const large = () => "x".repeat(5 * 2 ** 20);
  expect(await (await pair(async ({ call }) => (await call("inner")).length, {}, large)).text()).toBe(
    String(5 * 2 ** 20),
  );
  const { call, ran } = await pair(({ call, elicit }) => call("inner").then(() => elicit("a", QUESTION)), {}, large);
  expect([await accepting(call, "outer"), ran.mock.calls.length]).toEqual([
    expect.stringContaining("cannot stop to ask"),
    1,
  ]);
});

test("two nested calls get different idempotency keys, which a task's second run repeats", async () => {
  const { text } = await pair(
    async ({ call }) => [await call("inner"), await call("inner")],
    {},
    (_, { once }) => once("k", String),
  );
  const job = { id: "j", timeout: 60_000, lifetime: 60_000 };
  const keys = JSON.parse(await text({ job }));
  expect([new Set(keys).size, JSON.parse(await text({ job }))]).toEqual([2, keys]);
});
