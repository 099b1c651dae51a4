import { describe, expect, test, vi } from "vitest";
import { ToolError } from "../../src/api/errors.js";
import { loadManifest } from "../../src/manifest/load.js";
import { features } from "../../src/node/features.js";
import { accepting, appOf, authorsAppOf, callerWith, faultsOf, manifestOf, QUESTION, said } from "../support/app.js";
import { sqliteEngine } from "../support/databases.js";
import { diagnosticsOf, project, write } from "../support/project.js";
import { mockServer } from "../support/servers.js";

const sqlite = sqliteEngine();

describe("middleware", () => {
  const input = { properties: { n: { type: "integer", default: 1 } } };
  async function around(middleware, entry = {}) {
    const ran = vi.fn(({ n }) => n);
    const app = await authorsAppOf(
      { tools: { t: { input, handler: "t.ts", middleware: ["m.ts"], ...entry } } },
      { t: ran, m: middleware },
    );
    return { ...app, ran, text: async (...args) => said(await app.call("t", ...args)) };
  }

  test("runs outermost first: the server's, the file's, then the entry's, each once", async () => {
    const named = (name) => async (call, next) => `${name}(${await next(call)})`;
    const manifest = {
      server: { middleware: ["a.ts"] },
      defaults: { middleware: ["b.ts"] },
      tools: { t: { text: "x", middleware: ["c.ts", "a.ts", "./a.ts", "x/../b.ts#default"] } },
    };
    const { call } = await appOf(manifest, { a: named("a"), b: named("b"), c: named("c") });
    expect(said(await call("t"))).toBe("a(b(c(x)))");
  });

  test("sees the validated call, and can refuse it or answer it", async () => {
    const seen = await around(({ context, ...call }) => ({ ...call, sub: context.user.sub }), { tags: ["a"] });
    expect(JSON.parse(await seen.text({ n: "2" }, callerWith()))).toEqual({
      kind: "tool",
      name: "t",
      tags: ["a"],
      input: { n: 2 },
      sub: "ada",
    });
    const refusing = await around(() => Promise.reject(new ToolError("No.")));
    expect([await refusing.text(), seen.ran.mock.calls, refusing.ran.mock.calls]).toEqual(["error: No.", [], []]);
  });

  test("next reads only the input, validates it again, and runs once", async () => {
    const text = async (middleware) => (await around(middleware)).text();
    expect(await text((call, next) => next({ ...call, name: "other", context: null, input: { n: "5" } }))).toBe("5");
    expect(await text((call, next) => next({ ...call, input: { n: "x" } }))).toContain('m.ts passed "t" invalid input');
    expect(await text((call, next) => Object.assign(call.input, { extra: 1 }) && next(call))).toContain(
      "invalid input",
    );
    expect(await text((_, next) => next())).toContain("as in next(call)");
    expect(await text((call, next) => next(call).then(() => next(call)))).toMatch(
      /called next twice.\nThe tool itself ran/,
    );
  });

  test("it cannot lose the tool's value by leaving out `return`, but can drop it on purpose", async () => {
    const text = async (middleware, value = 1) => {
      const { text, ran } = await around(middleware);
      ran.mockImplementation(() => value ?? undefined);
      return text();
    };
    const forgetful = async (call, next) => void (await next(call));
    expect(await text(forgetful)).toMatch(/^error: The middleware m.ts returned nothing.*\nThe tool itself ran/);
    expect(await text((call, next) => void next(call).catch(() => {}))).toMatch(/^error: .* returned nothing/);
    expect([await text(forgetful, null), await text((call, next) => next(call).then(() => null))]).toEqual([
      "",
      "null",
    ]);
  });

  test("the person confirms the input that really runs, and output checks the value that it gives", async () => {
    const entry = { confirm: "Use ${input.n}?", output: { type: "integer" } };
    const { call, ran } = await around(
      async (call, next) => `${await next({ input: { n: call.input.n * 2 } })}`,
      entry,
    );
    const asked = [];
    expect(await accepting(call, "t", { n: 4 }, (_, { params }) => void asked.push(params.message))).toContain(
      "does not match its output",
    );
    expect([asked, ran.mock.calls.map(([given]) => given)]).toEqual([["Use 8?"], [{ n: 8 }]]);
  });

  test("it can ask before next, but a question after a write cannot make it run twice", async () => {
    const ask = ({ context }) => context.elicit("go", QUESTION);
    const outcomes = [];
    for (const middleware of [
      (call, next) => ask(call).then(() => next(call)),
      (call, next) =>
        ask(call)
          .catch(() => {})
          .then(() => next(call)),
      (call, next) => next(call).then(() => ask(call)),
      (call, next) => call.context.once("run", () => next(call)).then((value) => ask(call).then(() => value)),
    ]) {
      const { call, ran } = await around(middleware);
      outcomes.push([await accepting(call, "t"), ran.mock.calls.length]);
    }
    expect(outcomes).toEqual([
      ["1", 1],
      ["1", 1],
      [expect.stringContaining("cannot stop to ask"), 1],
      ["1", 1],
    ]);
  });

  test("covers resources, prompts, complete and list, and keeps a file's type", async () => {
    const seen = [];
    const m = (call, next) => seen.push(`${call.kind} ${call.name}`) && next(call);
    const manifest = {
      server: { middleware: ["m.ts"] },
      resources: { r: { uri: "r://{id}", file: "manifest/a.yaml", list: { text: "r://1" } } },
      prompts: { p: { input: { properties: { a: {} } }, text: "hi", complete: { a: { text: "x" } } } },
    };
    const { app } = await appOf(manifest, { m });
    expect((await app.request("resources/read", { uri: "r://1" }, {})).result.contents[0].mimeType).toBe("text/yaml");
    await app.request("resources/list", {}, {});
    await app.request("prompts/get", { name: "p" }, {});
    await app.request(
      "completion/complete",
      { ref: { type: "ref/prompt", name: "p" }, argument: { name: "a", value: "" } },
      {},
    );
    expect(seen).toEqual(["resource r", "list r", "prompt p", "complete p"]);
  });

  test("it can put the binding in a transaction, with a confirm inside", async () => {
    const db = await sqlite.create("create table t (a)");
    const m = (call, next) =>
      call.context.sources.db.transaction(async (tx) => {
        await tx.query`insert into t values ('audit')`;
        return next(call);
      });
    const t = {
      middleware: ["m.ts"],
      confirm: "Go?",
      sql: { source: "db", write: true, query: "insert into t values ('work')" },
    };
    const { call } = await appOf({ sources: { db: { sql: { url: db.url } } }, tools: { t } }, { m });
    expect(await accepting(call, "t", {}, () => ({ action: "decline" }))).toContain("so nothing was done");
    await accepting(call, "t");
    expect(await db.query("select a from t")).toEqual([{ a: "audit" }, { a: "work" }]);
  });

  test("a missing module is reported once, where it is named", async () => {
    const root = project({
      "manifest/a.yaml": "server:\n  middleware: [m.ts]\ntools: { a: { text: a }, b: { text: b } }",
    });
    expect(await diagnosticsOf(root)).toMatchObject([{ code: "missing-file", line: 2 }]);
  });
});

describe("defaults", () => {
  test("lists add up, the nearest of the rest wins, and only their own file has them", async () => {
    const root = project({
      "manifest/a.yaml": `tools:
  own: { text: a, tags: [c], scopes: [], rateLimit: 1/s, timeout: 1s, limits: { result: 1 } }
  plain: { text: a }
---
defaults: { tags: [a], scopes: [b], rateLimit: 2/s, timeout: 2s, limits: { result: 2, concurrent: 2 } }`,
      "manifest/b.yaml": "tools: { other: { text: a } }",
      "manifest/c.yaml": "server: { scopes: [s] }",
    });
    const policies = async () =>
      (await loadManifest(root, features)).manifest.entries.map(({ tags, scopes, rateLimit, timeout, limits }) => [
        tags,
        scopes,
        rateLimit?.calls,
        timeout,
        limits,
      ]);
    expect(await policies()).toEqual([
      [["a", "c"], ["s", "b"], 1, 1000, { result: 1, concurrent: 2 }],
      [["a"], ["s", "b"], 2, 2000, { result: 2, concurrent: 2 }],
      [undefined, ["s"], undefined, undefined, undefined],
    ]);
    write(root, { "manifest/c.yaml": "server: { scopes: [changed] }" });
    expect((await policies()).map(([, scopes]) => scopes[0])).toEqual(Array(3).fill("changed"));
  });

  test("server.rateLimit counts a caller's calls of all entries, but not nested ones", async () => {
    const tools = { a: { call: { tool: "b" } }, b: { text: "b" } };
    const { call } = await appOf({ server: { rateLimit: "2/h" }, tools });
    const answers = [await call("a"), await call("b"), await call("a"), await call("a", {}, callerWith())];
    expect(answers.map(said)).toEqual([
      "b",
      "b",
      expect.stringContaining("This server allows 2 calls in 3600 s."),
      "b",
    ]);
  });
});

test("a call from before a reload still counts against its entry's limit", async () => {
  let resolve;
  const gate = new Promise((settle) => {
    resolve = settle;
  });
  const written = { tools: { t: { handler: "t.ts", limits: { concurrent: 1 } } } };
  const t = vi.fn(() => gate);
  const { app, call, importHandler } = await appOf(written, { t });
  const first = call("t");
  await expect.poll(() => t.mock.calls).toHaveLength(1);
  await app.reload(await manifestOf(written), importHandler);
  const second = call("t");
  resolve("done");
  expect([said(await first), said(await second)]).toEqual(["done", expect.stringContaining("Only 1 call")]);
});

describe("mask", () => {
  const mask = { fields: ["email", "SSN"], unless: ["pii", "staff"] };
  async function masked(value, entry, requester) {
    const { call } = await appOf(
      { defaults: { mask }, tools: { t: { handler: "t.ts", ...entry } } },
      { t: () => value },
    );
    return said(await call("t", {}, requester));
  }

  test("hides its keys in any case and at any depth, even in JSON text, before select", async () => {
    const value = {
      Email: "a",
      list: [{ deep: { ssn: { a: 1 } } }],
      json: '{"email": "a"}',
      email_2: "a",
      other: "{ }",
      lines: 'Started\r\n{"email": "a"}\r\n{"ssn": 1}\n',
      marked: '\ufeff{"email": "a"}',
    };
    expect(JSON.parse(await masked(value))).toEqual({
      Email: "[masked]",
      list: [{ deep: { ssn: "[masked]" } }],
      json: '{"email":"[masked]"}',
      email_2: "[masked]",
      other: "{ }",
      lines: 'Started\r\n{"email":"[masked]"}\r\n{"ssn":"[masked]"}\n',
      marked: '{"email":"[masked]"}',
    });
    expect(await masked(value, { select: "{to: Email}" })).toBe('{"to":"[masked]"}');
    expect(await masked(new Map([["email", "a"]]))).toBe('{"email":"[masked]"}');
    expect(await masked({ content: [{ type: "text", text: '{"email":"a"}' }] })).toBe('{"email":"[masked]"}');
  });

  test("only a caller with all of its scopes sees them, and an entry's own mask adds to it", async () => {
    const value = { email: "a", phone: "b" };
    expect(await masked(value, {}, callerWith("pii"))).toBe('{"email":"[masked]","phone":"b"}');
    expect(await masked(value, {}, callerWith("pii", "staff"))).toBe('{"email":"a","phone":"b"}');
    expect(await masked(value, { mask: { fields: ["phone"] } })).toBe('{"email":"[masked]","phone":"[masked]"}');
  });

  test.each([
    ["text", "email: a@b"],
    ["broken JSON", '{"email": "a@b"'],
    ["bytes", Buffer.from("a@b")],
    ["a text block", { content: [{ type: "text", text: "a@b" }], structuredContent: {} }],
    ["an image", { content: [{ type: "image", data: "", mimeType: "image/png" }] }],
  ])("%s is an error, and never a pass", async (_, value) => {
    expect(await masked(value)).toMatch(
      /^error: The result is withheld, because it is not JSON.*\nThe tool itself ran/,
    );
  });

  test("an inherited one passes the text of a text or file entry, and an entry's own does not", async () => {
    expect(await masked(undefined, { handler: undefined, text: "email: a" })).toBe("email: a");
    expect(await masked(undefined, { handler: undefined, file: "manifest/a.yaml" })).toContain("defaults:");
    expect(await masked(undefined, { handler: undefined, file: "manifest/a.yaml", mask })).toContain("not JSON");
  });

  test("a called tool's text passes if it is the author's own, or has been through the same masks", async () => {
    const callees = {
      own: { text: "sent" },
      picked: { handler: "t.ts", select: "state" },
      file: { file: "manifest/a.yaml" },
      replaced: { text: "sent", middleware: ["m.ts"] },
    };
    const callers = Object.keys(callees).map((tool) => [`via_${tool}`, { call: { tool } }]);
    const tools = { ...callees, ...Object.fromEntries(callers) };
    const { call } = await appOf({ defaults: { mask }, tools }, { t: () => ({ state: "paid" }), m: () => "a@b" });
    expect(await Promise.all(callers.map(async ([name]) => said(await call(name))))).toEqual([
      "sent",
      "paid",
      expect.stringContaining("defaults:"),
      expect.stringContaining("not JSON"),
    ]);
  });

  test("a field that is written as a path or a list gets a warning, unless its last name is there too", async () => {
    const faults = (...fields) => faultsOf({ server: { mask: { fields } } });
    expect(await faults("customer.email", "phone, ssn")).toEqual(
      ["customer.email", "phone, ssn"].map((field) => `bad-mask: "${field}" masks only a key that has this whole name`),
    );
    expect(await faults("customer.email", "email", "Date of birth")).toEqual([]);
  });

  test("an upstream's error body is withheld, also when a nested call meets it", async () => {
    const api = await mockServer(({ url }, response) =>
      response.writeHead(url === "/bad" ? 422 : 200).end("a@b is taken"),
    );
    const tools = {
      bad: { http: { get: `${api.url}/bad` }, mask },
      csv: { http: { get: `${api.url}/csv` }, mask },
      open: { http: { get: `${api.url}/bad` } },
      outer: { call: { tool: "open" }, mask },
    };
    const { call } = await appOf({ tools });
    const withheld = (name) => `error: The API answered 422. The rest is withheld, because "${name}" has a mask.`;
    expect([said(await call("bad")), said(await call("outer"))]).toEqual([withheld("bad"), withheld("outer")]);
    expect(said(await call("csv"))).toContain("not JSON");
    expect(said(await call("bad", {}, callerWith("pii", "staff")))).toContain("a@b is taken");
  });

  test("rows that only fitted before they were masked are cut again, and say so", async () => {
    const db = await sqlite.create("create table t (ssn); insert into t values (1), (2), (3), (4), (5), (6), (7), (8)");
    const t = { sql: { source: "db", query: "select ssn from t" }, mask, limits: { result: 150 } };
    const { call } = await appOf({ sources: { db: { sql: { url: db.url } } }, tools: { t } });
    expect(JSON.parse(said(await call("t")))).toEqual({ rows: Array(6).fill({ ssn: "[masked]" }), truncated: true });
    expect(JSON.parse(said(await call("t", {}, callerWith("pii", "staff")))).rows).toHaveLength(8);
  });

  test("completions are masked too", async () => {
    const db = await sqlite.create("create table t (email); insert into t values ('a@b')");
    const p = {
      input: { properties: { a: {} } },
      text: "hi",
      complete: { a: { sql: { source: "db", query: "select email from t" } } },
    };
    const { app } = await appOf({ server: { mask }, sources: { db: { sql: { url: db.url } } }, prompts: { p } });
    const params = { ref: { type: "ref/prompt", name: "p" }, argument: { name: "a", value: "" } };
    expect((await app.request("completion/complete", params, {})).result.completion.values).toEqual(["[masked]"]);
  });

  test("an output that forbids the placeholder, or a value that has no keys, is a load error", async () => {
    const faults = (t) =>
      faultsOf({ defaults: { mask }, schemas: { Row: { properties: { ssn: { type: "integer" } } } }, tools: { t } });
    const output = { properties: { EMAIL: { type: "string", format: "email" }, rows: { items: { $ref: "Row" } } } };
    expect(await faults({ handler: "t.ts", output })).toEqual(
      ["EMAIL", "ssn"].map(
        (name) => `bad-mask: "${name}" is masked, but the output does not allow it to be "[masked]"`,
      ),
    );
    expect(await faults({ handler: "t.ts", output: { properties: { email: { type: "string" } } } })).toEqual([]);
    expect(await faults({ command: { run: ["ls"], parse: "lines" } })).toEqual([expect.stringContaining("bad-mask")]);
  });
});
