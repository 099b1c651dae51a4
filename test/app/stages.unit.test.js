import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test, vi } from "vitest";
import { ProtocolError, ToolError } from "../../src/api/errors.js";
import { appOf, faultsOf, manifestOf, said } from "../support/app.js";

const NUMBER = { required: ["n"], properties: { n: { type: "integer" } } };
const AUTH = { env: { KEY: { secret: true, optional: true } }, auth: { keys: { a: { key: "${env.KEY}" } } } };
const ASKABLE = { capabilities: { elicitation: {} } };
const TAKES_TASKS = { capabilities: { elicitation: {}, extensions: { "io.modelcontextprotocol/tasks": {} } } };
const QUESTION = { message: "Go?", schema: { properties: {} } };
const signedIn = (scopes = [], claims = {}) => ({ caller: { id: "a", claims, scopes } });
/** One word for how a call ended: its text, "asked", "task", or the kind of its failure. */
const endOf = (answer) =>
  answer.failure ?? (answer.questions ? "asked" : (answer.result.resultType ?? answer.result.content[0].text));
const accepting = ({ questions, state }, requester = ASKABLE) => ({
  ...requester,
  state,
  answers: Object.fromEntries(Object.keys(questions).map((key) => [key, { action: "accept" }])),
});

describe("observers", () => {
  test("see lists, unknown names and refusals, outermost first", async () => {
    const seen = [];
    const observer = (name) => async (call, next) => {
      const outcome = await next(call);
      seen.push(`${name} ${call.route.target ?? call.method} ${outcome.failure ?? "ok"}`);
      return outcome;
    };
    const observers = [observer("outer"), observer("inner")];
    const { app, call } = await appOf({ tools: { t: { text: "a", scopes: ["s"] } } }, {}, { observers });
    await app.request("tools/list", {}, {});
    await call("none");
    await call("t", {}, signedIn());
    expect(seen).toEqual(
      ["tools/list ok", "none unknown-entry", "t forbidden"].flatMap((line) => [`inner ${line}`, `outer ${line}`]),
    );
  });
});

describe("authorize", () => {
  test("needs every scope, and comes before validation, which would give the schema away", async () => {
    const { call } = await appOf({ tools: { t: { input: NUMBER, text: "ran", scopes: ["a", "b"] } } });
    const ends = [await call("t", {}, signedIn(["a"])), await call("t", { n: 1 }, signedIn(["a", "b"]))];
    expect(ends.map(endOf)).toEqual(["forbidden", "ran"]);
  });

  test("covers completions and subscriptions", async () => {
    const input = { properties: { id: { enum: ["x"] } } };
    const { app } = await appOf({ resources: { r: { uri: "r://{id}", input, text: "a", scopes: ["s"] } } });
    const completion = { ref: { type: "ref/resource", uri: "r://{id}" }, argument: { name: "id", value: "" } };
    expect([
      (await app.request("completion/complete", completion, signedIn())).failure,
      (await app.request("resources/subscribe", { uri: "r://x" }, signedIn())).failure,
    ]).toEqual(["forbidden", "forbidden"]);
  });
});

describe("concurrency", () => {
  test("a call that is refused as busy is not counted against its rate", async () => {
    const tool = { handler: "slow.ts", limits: { concurrent: 1 }, rateLimit: "2/h" };
    const { call } = await appOf({ tools: { t: tool } }, { slow: () => sleep(20, "ran") });
    const together = await Promise.all([call("t"), call("t"), call("t")]);
    expect([...together, await call("t")].map(endOf)).toEqual(["ran", "busy", "busy", "ran"]);
  });

  test("a job waits for its place, and the wait is not part of its timeout", async () => {
    const tool = { handler: "slow.ts", limits: { concurrent: 1 }, timeout: "10s" };
    const { call } = await appOf(
      { tools: { t: tool } },
      { slow: () => new Promise((end) => setTimeout(end, 8000, "ran")) },
    );
    vi.useFakeTimers();
    const jobs = Promise.all(["a", "b"].map((id) => call("t", {}, { job: { id, timeout: 1, lifetime: 1 } })));
    await vi.runAllTimersAsync().finally(vi.useRealTimers);
    expect((await jobs).map(endOf)).toEqual(["ran", "ran"]);
  });
});

describe("present", () => {
  test("masks and logs only the errors that the author did not throw on purpose", async () => {
    const errors = { plain: new Error("inner"), tool: new ToolError("meant"), rpc: new ProtocolError(7, "coded") };
    const tools = Object.fromEntries(Object.keys(errors).map((name) => [name, { handler: `${name}.ts` }]));
    const handlers = Object.fromEntries(
      Object.entries(errors).map(([name, error]) => [name, () => Promise.reject(error)]),
    );
    const { call, logged } = await appOf({ server: { maskErrors: true }, tools }, handlers);
    expect([await call("plain"), await call("tool"), await call("rpc"), logged]).toMatchObject([
      { message: expect.not.stringContaining("inner") },
      { message: "meant" },
      { message: "coded", code: 7 },
      ['tool "plain" failed:'],
    ]);
  });
});

describe("validate", () => {
  test("an invalid call is neither counted nor confirmed, and the person sees the repaired input", async () => {
    const tool = { input: NUMBER, confirm: "Use ${input.n}?", rateLimit: "1/h", text: "ran" };
    const { call } = await appOf({ tools: { t: tool } });
    expect(endOf(await call("t", { n: "x" }, ASKABLE))).toBe("invalid-input");
    expect(Object.values((await call("t", { n: "7" }, ASKABLE)).questions)[0].params.message).toBe("Use 7?");
  });
});

describe("claims", () => {
  test("an absent or empty claim stops the call before it is counted", async () => {
    const { call } = await appOf({ ...AUTH, tools: { t: { text: "${user.org}", rateLimit: "1/h" } } });
    const ends = [];
    for (const claims of [{}, { org: "" }, { org: "acme" }])
      ends.push(endOf(await call("t", {}, signedIn([], claims))));
    expect(ends).toEqual(["failed", "failed", "acme"]);
  });
});

describe("replay", () => {
  test("state opens only for its own call, and forged state buys no free round", async () => {
    const { call } = await appOf({ tools: { t: { input: NUMBER, confirm: "Sure?", rateLimit: "1/h", text: "ran" } } });
    const resume = accepting(await call("t", { n: 1 }, ASKABLE));
    const ends = [
      await call("t", { n: 2 }, resume),
      await call("t", { n: 1 }, { ...resume, ...signedIn() }),
      await call("t", { n: 1 }, resume),
    ];
    expect(ends.map(endOf)).toEqual(["bad-answer", "bad-answer", "ran"]);
  });

  test("work that runs beside a question is remembered, and a changed input is not", async () => {
    let runs = 0;
    const ask = async (input, { once, elicit }) => {
      input.n++;
      const [run] = await Promise.all([once("work", () => sleep(20, ++runs)), elicit("go", QUESTION)]);
      return [run, input.n];
    };
    const { call } = await appOf({ tools: { t: { input: NUMBER, handler: "ask.ts" } } }, { ask });
    const input = { n: 1 };
    expect(endOf(await call("t", input, accepting(await call("t", input, ASKABLE))))).toBe("[1,2]");
  });
});

describe("rateLimit", () => {
  test.each([
    ["a client", {}, 2],
    ["the library", { via: "library" }, 2],
    ["the author", { via: "author" }, 5],
  ])("2/h serves %s", async (_, requester, served) => {
    const { call } = await appOf({ tools: { t: { text: "ran", rateLimit: "2/h" } } });
    const answers = await Promise.all(Array.from({ length: 5 }, () => call("t", {}, requester)));
    expect(answers.filter(({ result }) => result)).toHaveLength(served);
  });
});

describe("deadline", () => {
  test("a timeout wins over a question whose other work has not ended", async () => {
    const ask = (_, { once, elicit }) =>
      Promise.all([once("hang", () => new Promise(() => {})), elicit("go", QUESTION)]);
    const { call } = await appOf({ tools: { t: { handler: "ask.ts", timeout: "30ms" } } }, { ask });
    expect((await call("t", {}, ASKABLE)).message).toContain("timed out after 30 ms");
  });
});

describe("confirm", () => {
  test("takes no answer that comes before its question, and is asked before a task starts", async () => {
    const { call } = await appOf({ tools: { t: { confirm: "Sure?", task: "required", text: "ran" } } });
    const asked = await call("t", {}, TAKES_TASKS);
    const ends = [
      asked,
      await call("t", {}, accepting({ questions: asked.questions }, TAKES_TASKS)),
      await call("t", {}, accepting(asked, TAKES_TASKS)),
      await call("t", {}, ASKABLE),
    ];
    expect(ends.map(endOf)).toEqual(["asked", "asked", "task", "missing-capability"]);
  });
});

describe("select", () => {
  test("cannot slice a secret", async () => {
    const tool = { handler: "get.ts", select: "key[:4]", output: { type: "string" } };
    const options = { env: { KEY: "hunter2-key" } };
    const { call } = await appOf({ ...AUTH, tools: { t: tool } }, { get: (_, { env }) => ({ key: env.KEY }) }, options);
    expect((await call("t")).message).toMatch(/^"key" holds a secret of this server, so it can be returned, but not/);
  });

  const input = { properties: { word: { type: "string" }, flag: { type: "boolean", default: false } } };

  test.each([
    ["names[?contains(@, $input.word)]", "`'b", '["a`\'b"]'],
    ["map(&join('', [@, $input.word]), names[:1])", "!", '["ab!"]'],
    ["join(': ', [$input.word, trim(lower(' A '))])", "w", "w: a"],
    ["let $input = $input.word in $input", "own", "own"],
    ["let $n = length($.names) in [$n, $input.flag, $input.word]", undefined, "[2,false,null]"],
  ])("has the input as a variable: %s", async (select, word, expected) => {
    const tools = { t: { input, handler: "get.ts", select } };
    const { call } = await appOf({ tools }, { get: () => ({ names: ["ab", "a`'b"] }) });
    expect(said(await call("t", word ? { word } : {}))).toBe(expected);
  });

  test.each([
    ["$inptu.word", "bad-select: there is no variable $inptu"],
    ["a[?b == $input.wrod]", "bad-select: $input.wrod names no input"],
  ])("warns of %s", async (select, expected) => {
    expect(await faultsOf({ tools: { t: { input, text: "a", select } } })).toEqual([expected]);
  });
});

describe("the app", () => {
  test("a handler that failed to load is tried again", async () => {
    const importHandler = vi
      .fn()
      .mockRejectedValueOnce(new Error("absent"))
      .mockResolvedValue(() => "ran");
    const { call } = await appOf({ tools: { t: { handler: "t.ts" } } }, {}, { importHandler });
    expect([(await call("t")).message, endOf(await call("t"))]).toEqual([
      expect.stringContaining("failed to load"),
      "ran",
    ]);
  });

  test("a reload keeps the setup's state while the code is the same", async () => {
    const events = [];
    const setup = ({ onClose }) => {
      onClose(() => events.push("close"));
      return events.push("setup");
    };
    const written = { setup: "setup.ts", tools: { t: { handler: "t.ts" } } };
    const { app, call, importHandler } = await appOf(written, { setup, t: (_, { state }) => state });
    await app.reload(await manifestOf(written), importHandler);
    expect([endOf(await call("t")), [...events]]).toEqual(["1", ["setup"]]);
    await app.reload(await manifestOf(written), (reference) => importHandler(reference));
    await expect.poll(() => events).toEqual(["setup", "setup", "close"]);
  });
});
