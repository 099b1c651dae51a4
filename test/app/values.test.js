// A value keeps its facts through `select`, steps, `ctx.call` and middleware.

import { search } from "@jmespath-community/jmespath";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { ToolError } from "../../src/api/errors.js";
import { applySelect, parseSelect } from "../../src/app/value/select.js";
import { accepting, appOf, callerWith, QUESTION, said } from "../support/app.js";
import { connectForTest, LEGACY, textOf } from "../support/clients.js";
import { engines } from "../support/databases.js";
import { project } from "../support/project.js";
import { mockServer } from "../support/servers.js";

const ENGINES = engines();
const [sqlite] = ENGINES;
const READS = { annotations: { readOnlyHint: true } };
const CUT = /^error: The query gives more than the 3 rows that can be read\. Ask for less\./;
const read = (query, more) => ({ sql: { source: "db", query, ...more } });
const write = (query) => read(query, { write: true });

/** An app over a new database. Each handler is also a tool of its name, unless `tools` has one. */
async function desk(script, { tools, handlers = {}, engine = sqlite, options, ...more }) {
  const db = await engine.create(script);
  const own = Object.fromEntries(Object.keys(handlers).map((name) => [name, { handler: `${name}.ts` }]));
  const manifest = { ...more, sources: { db: { sql: { url: db.url } }, ...more.sources }, tools: { ...own, ...tools } };
  const { call, app } = await appOf(manifest, handlers, options);
  return { db, app, call, text: async (...args) => said(await call(...args)) };
}

describe("a cut list", () => {
  const FIVE = "create table t (v integer); insert into t values (1), (2), (3), (4), (5)";
  const part = read("select v from t order by v", { maxRows: 3 });
  const selecting = async (select, more) =>
    (await desk(FIVE, { tools: { t: { ...part, select, ...more } } })).text("t");

  test.each([
    ["rows[0].v", "1"],
    ["rows[:2].v", "[1,2]"],
    ["rows[?v > `1`] | [0].v", "2"],
    ["{ ids: rows[].v, truncated: truncated }", '{"ids":[1,2,3],"truncated":true}'],
    ["{ ids: map(&v, rows), more: truncated }", '{"ids":[1,2,3],"more":true}'],
    ["{ ids: rows[?v > `2`].v, isWhole: !truncated }", '{"ids":[3],"isWhole":false}'],
    ["truncated && 'many' || length(rows)", "many"],
  ])("may be selected by %s", async (select, wanted) => {
    expect(await selecting(select)).toBe(wanted);
  });

  test.each([
    "rows[0].v && length($.rows)",
    "rows",
    "rows[3]",
    "rows[-1]",
    "rows[:4]",
    "rows[::-1] | [0]",
    "rows[?v > `4`] | [0]",
    "!(rows[?v > `4`])",
    "{ n: length(rows), truncated: truncated }",
    "{ top: sort_by(rows, &v), truncated: truncated }",
    "{ ids: rows[].v, truncated: `false` }",
    "let $all = rows in sum($all[].v)",
    "values(@)[0] | length(@)",
    "to_string(@)",
    "max_by([rows[0]], &length($.rows))",
  ])("fails under %s, unless the author takes a part", async (select) => {
    expect(await selecting(select)).toMatch(CUT);
    expect(await selecting(select, { sql: { ...part.sql, partial: true } })).not.toMatch(/^error/);
  });

  test("reaches a client as CSV, with its notice", async () => {
    expect(await selecting("rows[].{ n: v }", { as: "csv" })).toMatch(/^n\n1\n2\n3\n\nRows were left out/);
  });

  test("cannot be a later step's parameter, whatever it is called", async () => {
    const remove = write("delete from t where v not in (select value from json_each(${steps.live.ids}))");
    const tools = {
      ids: { ...part, select: "{ ids: rows[].v, truncated: truncated }" },
      purge: { steps: { live: { call: { tool: "ids" } }, remove } },
      third: { steps: { live: { call: { tool: "ids" } }, it: { text: "${steps.live.ids[2]}" } }, select: "it" },
      fourth: { steps: { live: { call: { tool: "ids" } }, it: { text: "${steps.live.ids[3]}" } }, select: "it" },
      meant: { steps: { live: { call: { tool: "ids", partial: true } }, remove }, select: "remove.changes" },
    };
    const { text, db } = await desk(FIVE, { tools });
    expect([await text("purge"), (await db.query("select v from t")).length]).toEqual([expect.stringMatching(CUT), 5]);
    expect([await text("third"), await text("fourth")]).toEqual(["3", expect.stringMatching(CUT)]);
    expect(await text("meant")).toBe("2");
  });

  test.each([
    ["sums it", ({ rows }) => rows.reduce((sum, { v }) => sum + v, 0), CUT],
    ["counts it", ({ rows }) => rows.length, CUT],
    ["copies it", ({ rows }) => [...rows], CUT],
    ["prints it", ({ rows }) => JSON.stringify(rows), CUT],
    ["reads past its end", ({ rows }) => rows[3] ?? "none", CUT],
    ["drops its flag", ({ rows }) => ({ rows }), CUT],
    ["clears its flag", (value) => Object.assign(value, { truncated: false }), CUT],
    ["takes its first rows", ({ rows, rows: [first] }) => [first.v, rows[2].v, rows.slice(0, 2).length], /^\[1,3,2]$/],
    ["returns it", (value) => value, /^\{"rows":\[.*3}],"truncated":true}$/],
    ["moves it with its flag", ({ rows, truncated }) => ({ a: { rows }, truncated }), /^\{"a":.*"truncated":true}$/],
  ])("in code that %s", async (_, use, wanted) => {
    const handlers = {
      called: async (_input, { call }) => use(await call("part")),
      step: (_input, { steps }) => use(steps.part),
      m: async (call, next) => use(await next(call)),
    };
    const tools = {
      part,
      called: { handler: "called.ts", ...READS },
      step: { steps: { part, own: { handler: "step.ts" } }, select: "own", ...READS },
      around: { ...part, middleware: ["m.ts"] },
    };
    const { text } = await desk(FIVE, { tools, handlers });
    for (const name of ["called", "step", "around"]) expect(await text(name), name).toMatch(wanted);
  });

  test("is a handler's to count if it asks for a part", async () => {
    const handlers = {
      whole: async (_, { sources }) => (await sources.db.query`select v from t`).rows.length,
      some: async (_, { sources }) => (await sources.db.query("select v from t", [], { partial: true })).rows.length,
      called: async (_, { call }) => (await call("part", {}, { partial: true })).rows.length,
    };
    const limited = (name) => ({ handler: `${name}.ts`, limits: { response: 85 } });
    const { text } = await desk(FIVE, { handlers, tools: { part, whole: limited("whole"), some: limited("some") } });
    expect(await text("whole")).toContain("more than the 3 rows that can be read. Ask");
    expect([await text("some"), await text("called")]).toEqual(["3", "3"]);
  });

  test("is still cut after a question", async () => {
    const t = async (_, { call, once, elicit }) => {
      const { rows } = await once("rows", () => call("part"));
      await elicit("go", QUESTION);
      return rows.length;
    };
    expect(await accepting((await desk(FIVE, { handlers: { t }, tools: { part } })).call, "t")).toMatch(CUT);
  });

  test("says in a completion that there is more, and is no list of resources", async () => {
    const uris = read("select 'r://' || v as uri from t", { maxRows: 3 });
    const resource = (list) => ({ uri: "r://{a}", text: "a", complete: { a: part }, list });
    const { app } = await desk(FIVE, { resources: { r: resource(uris) } });
    const params = { ref: { type: "ref/resource", uri: "r://{a}" }, argument: { name: "a", value: "" } };
    expect((await app.request("completion/complete", params, {})).result.completion).toEqual({
      values: ["1", "2", "3"],
      hasMore: true,
    });
    const meant = await desk(FIVE, { resources: { r: resource({ sql: { ...uris.sql, partial: true } }) } });
    const counts = [app, meant.app].map(
      async (each) => (await each.request("resources/list", {}, {})).result.resources,
    );
    expect((await Promise.all(counts)).map(({ length }) => length)).toEqual([0, 3]);
  });

  test("past limits.result, a list that has its flag gets shorter", async () => {
    const items = Array.from({ length: 100 }, (_, v) => ({ v }));
    const api = await mockServer((_, response) => response.end(JSON.stringify(items)));
    const rows = read("with recursive n(v) as (select 0 union all select v + 1 from n limit 100) select v from n");
    const tools = {
      pages: { http: { get: api.url, pages: { next: "link" } }, select: "{ items: items, truncated: truncated }" },
      rows: { ...rows, select: "{ items: rows, truncated: truncated }" },
      called: { call: { tool: "rows" } },
      unflagged: { ...rows, select: "rows" },
    };
    const { text } = await desk("", { tools, server: { limits: { result: 104 } } });
    for (const name of ["pages", "rows", "called"])
      expect(JSON.parse(await text(name))).toEqual({ items: items.slice(0, 9), truncated: true });
    expect(await text("unflagged")).toContain("over the limit of 104");
  });
});

describe("what a mask took out", () => {
  const PEOPLE = "create table t (id, email); insert into t values (1, 'ada@example.com')";
  const mask = { fields: ["email"], unless: ["pii"] };
  const person = { ...read("select id, email from t", { one: true }), mask };
  const REFUSED = /^error: "email".* is masked for this caller/;

  test.each([
    ["passes the row to a tool", (row, { call }) => call("save", row)],
    ["passes a copy", (row, { call }) => call("save", { ...row })],
    ["binds it", (row, { sources }) => sources.db.transaction((tx) => tx.query`update t set email = ${row.email}`)],
    ["binds the row", (row, { sources }) => sources.db.transaction((tx) => tx.query`update t set email = ${row}`)],
    ["prints the row", (row) => JSON.stringify(row)],
    ["joins it to text", ({ email }) => `To: ${email}`],
    ["measures it", ({ email }) => email.length],
    ["compares it", (row) => [row].filter(({ email }) => email === "ada@example.com")],
    ["tests it", (row) => (row.email ? row : null)],
  ])("fails a handler that %s", async (_, use) => {
    const input = { properties: { id: {}, email: { type: "string" } } };
    const save = { input, ...write("update t set email = ${input.email}") };
    const t = async (_input, context) => use(await context.call("person"), context);
    const { text, db } = await desk(PEOPLE, { tools: { person, save }, handlers: { t } });
    expect([await text("t"), await db.query("select email from t")]).toEqual([
      expect.stringMatching(REFUSED),
      [{ email: "ada@example.com" }],
    ]);
    expect(await text("t", {}, callerWith("pii"))).not.toMatch(/^error/);
  });

  test("fails a handler that compares all that a tool gave, and before it can write on the strength of that", async () => {
    const handlers = {
      whole: async (_, { call }) => (await call("email")) === "ada@example.com",
      async writes(_, { call, sources: { db } }) {
        if ((await call("person")).email !== "ada@example.com") await db.transaction((tx) => tx.query`delete from t`);
      },
    };
    const { text, db } = await desk(PEOPLE, { tools: { person, email: { ...person, select: "email" } }, handlers });
    for (const name of ["whole", "writes"]) expect(await text(name)).toMatch(REFUSED);
    expect(await db.query("select id from t")).toEqual([{ id: 1 }]);
  });

  test("fails middleware that compares what it has kept from an earlier call", async () => {
    let kept;
    async function keep(call, next) {
      if (kept) return kept.email === "ada@example.com";
      kept = await next(call);
      return kept;
    }
    const { text } = await desk(PEOPLE, { tools: { t: { ...person, middleware: ["keep.ts"] } }, handlers: { keep } });
    expect([await text("t"), await text("t")]).toEqual(['{"id":1,"email":"[masked]"}', expect.stringMatching(REFUSED)]);
  });

  const people = { ...read("select id, email from t"), mask };
  function firstOf(values, value) {
    values.push(value);
    return values[0];
  }
  describe.each([
    ["a cache", (kept) => async (call, next) => JSON.parse(kept[0] ?? firstOf(kept, JSON.stringify(await next(call))))],
    ["a cache that refreshes", (kept) => async (call, next) => firstOf(kept, await next(call))],
  ])("%s gives a masked caller nothing of another's", (_, cacheIn) => {
    test.each([
      ["a called tool's mask", { call: { tool: "person" } }],
      ["a called tool's select", { call: { tool: "renamed" } }],
      ["a handler's call", { handler: "via.ts" }],
      ["all of a row's values", { ...people, select: "rows[*].*" }],
      ["a list of the field", { ...people, select: "rows[].email" }],
    ])("%s", async (_, entry) => {
      const tools = {
        person,
        renamed: { ...person, select: "{ to: email }" },
        t: { ...entry, middleware: ["cache.ts"] },
      };
      const handlers = { cache: cacheIn([]), via: (_input, { call }) => call("renamed") };
      const { text } = await desk(PEOPLE, { tools, handlers });
      expect(await text("t", {}, callerWith("pii"))).toContain("ada@");
      expect(await text("t", {}, callerWith())).toMatch(/^(?!.*ada@).*\[masked\]/);
    });
  });

  test("middleware that passes a value on hides no more of it", async () => {
    const t = { ...people, select: "{ people: rows[*].[id, email] }", middleware: ["pass.ts"] };
    const { text } = await desk(PEOPLE, { tools: { t }, handlers: { pass: (call, next) => next(call) } });
    expect(await text("t")).toBe('{"people":[[1,"[masked]"]]}');
  });

  test("can be returned by a handler, under any key", async () => {
    const t = async (_, { call }) => {
      const row = await call("person");
      return [row, { ...row, id: 2 }, { to: row.email }, Object.assign(await call("person"), { email: "own" })];
    };
    expect(JSON.parse(await (await desk(PEOPLE, { tools: { person }, handlers: { t } })).text("t"))).toEqual([
      { id: 1, email: "[masked]" },
      { id: 2, email: "[masked]" },
      { to: "[masked]" },
      { id: 1, email: "own" },
    ]);
  });

  test.each(["{ e: email } | { n: length(e) }", "[@][?email == 'ada@example.com']", "to_string(@)", "email || 'none'"])(
    "fails the select %s, of an entry or of a step",
    async (select) => {
      const tools = { entry: { ...person, select }, step: { mask, steps: { a: { sql: person.sql, select } } } };
      const { text } = await desk(PEOPLE, { tools });
      expect([await text("entry"), await text("step")]).toEqual(Array(2).fill(expect.stringMatching(REFUSED)));
    },
  );

  test.each([
    [undefined, '{"id":1,"email":"[masked]"}'],
    ["{ e: email, id: id } | { to: e, id: id }", '{"to":"[masked]","id":1}'],
    ["email", "[masked]"],
  ])("stays out of what middleware kept from another caller, under the select %s", async (select, wanted) => {
    let kept;
    const cache = async (call, next) => {
      kept ??= JSON.stringify(await next(call));
      return JSON.parse(kept);
    };
    const tools = { t: { ...person, select, middleware: ["cache.ts"] } };
    const { text } = await desk(PEOPLE, { tools, handlers: { cache } });
    expect([await text("t", {}, callerWith("pii")), await text("t")]).toEqual([
      expect.stringContaining("ada@"),
      wanted,
    ]);
  });

  test("the server's mask covers a file that is JSON, also in a folder", async () => {
    const manifest = {
      server: { mask },
      tools: { json: { file: "data/u.json" }, prose: { file: "data/u.txt" } },
      resources: { data: { uri: "data://", folder: "data" } },
    };
    const files = { "manifest/a.yaml": manifest, "data/u.json": '{"email":"a@b"}', "data/u.txt": "Hello" };
    const client = await connectForTest(LEGACY, project(files));
    const texts = ["json", "prose"].map(async (name) => textOf(await client.callTool({ name })));
    const [{ text }] = (await client.readResource({ uri: "data://u.json" })).contents;
    expect([...(await Promise.all(texts)), text]).toEqual(['{"email":"[masked]"}', "Hello", '{"email":"[masked]"}']);
  });

  test("a log's lines are parsed only if they may hold a masked key", async () => {
    const lines = Array.from({ length: 1000 }, (_, n) => `[${n}] sent an email to "user" [ok]\n{"id":${n}}`);
    const log = `${lines.join("\n")}\n{"\\u0065mail":"a@b"}`;
    const t = { handler: "t.ts", mask, limits: { result: 1e6 } };
    const { call } = await appOf({ tools: { t } }, { t: () => ({ log }) });
    const { parse } = JSON;
    let parses = 0;
    JSON.parse = (...args) => ++parses && parse(...args);
    const answer = await call("t").finally(() => Object.assign(JSON, { parse }));
    expect([said(answer).endsWith('{\\"email\\":\\"[masked]\\"}"}'), parses < 10]).toEqual([true, true]);
  });
});

test("text that looks like a placeholder is stored, also while another call loses a secret", async () => {
  const text = "[MASKED] [masked] [redacted]";
  const handlers = {
    note: async (_, { call }) => (await call("leak")) && text,
    leak: (_, { env }) => ({ a: env.KEY }),
  };
  const t = { steps: { note: { handler: "note.ts" }, save: write("insert into t values (${steps.note})") } };
  const more = { env: { KEY: { secret: true } }, options: { env: { KEY: "a-long-secret" } } };
  const { call, db } = await desk("create table t (a)", { tools: { t }, handlers, ...more });
  await Promise.all([call("t"), call("leak")]);
  expect(await db.query("select a from t")).toEqual([{ a: text }]);
});

test("a handler cannot store a called tool's text that has lost a secret, but can return it", async () => {
  const handlers = {
    leak: (_, { env }) => ({ note: `key ${env.KEY}` }),
    store: async (_, { call, sources }) => {
      const { note } = await call("leak");
      await sources.db.transaction((tx) => tx.query`insert into t values (${note})`);
    },
    show: async (_, { call }) => ({ ...(await call("leak")) }),
  };
  const more = { env: { KEY: { secret: true } }, options: { env: { KEY: "a-long-secret" } } };
  const { text } = await desk("create table t (a)", { handlers, ...more });
  expect([await text("store"), await text("show")]).toEqual([
    expect.stringMatching(/^error: "note".* holds a secret/),
    '{"note":"key [redacted]"}',
  ]);
});

describe.each(ENGINES)("$name", (engine) => {
  const { name, test, sql } = engine;
  const [[bytesType, bytes], [jsonType]] = [sql.bytes, sql.json];
  const script = `create table t (id integer, b ${bytesType}, j ${jsonType}, n bigint);
    insert into t values (1, ${bytes}, '{"a":[12345678901234567890]}', 9007199254740993)`;
  const row = read("select b, j, n from t where id = 1", { one: true });
  const copy = write("insert into t values (2, ${steps.row.b}, ${steps.row.j}, ${steps.row.n})");
  const insert = ({ b, j, n }, { db }) => db.transaction((tx) => tx.query`insert into t values (2, ${b}, ${j}, ${n})`);
  const handlers = {
    query: async (_, { sources }) => insert((await sources.db.query`select b, j, n from t`).rows[0], sources),
    called: async (_, { call, sources }) => insert(await call("row"), sources),
  };
  const tools = {
    row,
    step: { steps: { row, copy } },
    selected: { steps: { row: { call: { tool: "row" }, select: "{ b: b, j: { a: j.a } , n: n }" }, copy } },
    asked: { steps: { row, sure: { call: { tool: "sure" } }, copy } },
    sure: { text: "yes", confirm: "Sure?" },
  };

  test.each(["step", "asked", "query", "called", ...(name === "SQLite" ? [] : ["selected"])])(
    "bytes and long numbers are copied exactly by %s",
    async (tool) => {
      const { call, db } = await desk(script, { engine, tools, handlers });
      expect(await accepting(call, tool)).not.toMatch(/^error/);
      const json = `cast(copy.j as ${name === "MariaDB" ? "char" : "text"}) like '%[12345678901234567890]%'`;
      const same = `select copy.id from t copy join t old on old.id = 1 and copy.b = old.b and copy.n = old.n and ${json}`;
      expect(await db.query(`${same} order by 1`)).toEqual([{ id: 1 }, { id: 2 }]);
    },
  );

  test("columns keep the query's order, even if their names are numbers", async () => {
    const pivot = read(`select 'n' as region, 1 as "2026", 2 as "2025"`);
    const pass = async (_, { call }) => (await call("json")).rows;
    const tools = {
      json: pivot,
      csv: { ...pivot, as: "csv" },
      picked: { ...pivot, as: "csv", select: 'rows[].{ region: region, "2026": "2026", "2025": "2025" }' },
      pass: { handler: "pass.ts", as: "csv" },
    };
    const { text } = await desk(script, { engine, tools, handlers: { pass } });
    for (const tool of ["csv", "picked", "pass"]) expect(await text(tool)).toBe("region,2026,2025\nn,1,2\n");
    expect(await text("json")).toBe('{"rows":[{"region":"n","2026":1,"2025":2}],"truncated":false}');
  });
});

ENGINES[1].test("bytes are base64 for a function that decodes them", async () => {
  const steps = {
    row: read("select '\\x0102'::bytea as b", { one: true }),
    same: read("select decode(${steps.row.b}, 'base64') = '\\x0102' as is", { one: true }),
  };
  expect(await (await desk("", { engine: ENGINES[1], tools: { t: { steps, select: "same.is" } } })).text("t")).toBe(
    "true",
  );
});

test("an API's long number is shown as text, compared as a number, and sent on as one", async () => {
  const body = '{"id":9007199254740993,"balance":1234.123456789012345678,"lat":37.774929499999999}';
  const api = await mockServer((_, response) =>
    response.writeHead(200, { "content-type": "application/json" }).end(body),
  );
  const get = { http: { get: api.url } };
  const send = { http: { post: `${api.url}/\${steps.get.id}`, body: "${steps.get}" } };
  const tools = { get, large: { ...get, select: "balance > `1000`" }, copy: { steps: { get, send } } };
  const { text } = await desk("", { tools });
  expect([await text("get"), await text("large")]).toEqual([
    '{"id":"9007199254740993","balance":"1234.123456789012345678","lat":37.7749295}',
    "true",
  ]);
  await text("copy");
  expect(api.requests.at(-1)).toMatchObject({
    url: "/9007199254740993",
    body: body.replace("37.774929499999999", "37.7749295"),
  });
});

test("data that looks like the protocol's own result stays data", async () => {
  const message = { content: [{ type: "text", text: "hi" }] };
  const api = await mockServer((_, response) =>
    response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(message)),
  );
  const tools = {
    empty: { ...read("select 1 where 0"), select: "{ content: rows }" },
    api: { http: { get: api.url } },
    around: { http: { get: api.url }, middleware: ["m.ts"] },
  };
  const handlers = { relay: (_, { call }) => call("api"), m: (call, next) => next(call), own: () => message };
  const { text } = await desk("", { tools, handlers });
  expect([await text("empty"), await text("own")]).toEqual(['{"content":[]}', "hi"]);
  for (const name of ["api", "around", "relay"]) expect(await text(name)).toBe(JSON.stringify(message));
});

test("an error that several tools throw carries no other call's notes", async () => {
  const NOT_FOUND = Object.freeze(new ToolError("Not found."));
  const handlers = { fail: () => Promise.reject(NOT_FOUND) };
  const tools = {
    steps: { steps: { add: write("insert into t values (1)"), fail: { handler: "fail.ts" } } },
    outer: { call: { tool: "steps" } },
  };
  const { text } = await desk("create table t (a)", { tools, handlers });
  const first = await text("outer");
  expect(first).toContain("Within a part of this call, step 2 of 2 failed.");
  expect([await text("outer"), await text("fail")]).toEqual([first, "error: Not found."]);
});

test("a path that meets an object without its key fails, unless its absence is accepted", async () => {
  const selecting = async (select) =>
    said(
      await (
        await appOf(
          { tools: { t: { handler: "t.ts", select } } },
          { t: () => ({ result: { items: [{ a: 1 }], none: null } }) },
        )
      ).call("t"),
    );
  for (const select of ["results.items", "results.items[].a", "results.{ all: items }", "@ | results"])
    expect(await selecting(select), select).toMatch(
      /^error: The server found no "results" in an object that has: result\./,
    );
  expect(await selecting("result.items[0].b")).toContain('no "b" in an object that has: a.');
  for (const select of ["not_null(results.items)", "result.none.a", "result.items[1].a"])
    expect(await selecting(select), select).toBe("null");
  expect([await selecting("results || 'none'"), await selecting("result.items[].{ b: b }")]).toEqual([
    "none",
    '[{"b":null}]',
  ]);
});

test("on plain data, select gives what the JMESPath library gives", () => {
  const key = fc.constantFrom("a", "b");
  const { expression } = fc.letrec((tie) => {
    const inner = tie("expression");
    const of = (make, ...parts) => fc.tuple(...parts).map((given) => make(...given));
    const suffix = fc.constantFrom("[0]", "[-1]", "[]", "[*]", "[1:]", "[:1]", "[::-1]", ".*", ".a", "[].b", "[:2].a");
    const name = fc.constantFrom("length", "to_string", "to_array", "reverse", "keys", "values", "not_null", "type");
    return {
      expression: fc.oneof(
        { maxDepth: 4, depthSize: "large" },
        fc.oneof(key, fc.constantFrom("@", "$", "`1`", "'x'", "`[]`", "`null`")),
        of((a, b) => `(${a})${b}`, inner, suffix),
        of((a, sign, b) => `(${a} ${sign} ${b})`, inner, fc.constantFrom("|", "||", "&&", "==", "!=", "<", "+"), inner),
        of((a, b) => `(${a})[?${b}]`, inner, inner),
        of((a, b) => `{ a: ${a}, b: [${b}] }`, inner, inner),
        of((a, b) => `${a}(${b})`, name, inner),
        of((a, b) => `map(&${a}, ${b})`, key, inner),
        of((a, b) => `merge(${a}, ${b})`, inner, inner),
        of((a, b, c) => `(${a} ? ${b} : !${c})`, inner, inner, key),
        of((a, b) => `(let $v = ${a} in [$v, ${b}])`, inner, inner),
      ),
    };
  });
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3, depthSize: "large" },
      fc.constantFrom(null, true, false, 0, 2, "", "xy"),
      fc.array(tie("value"), { maxLength: 3 }),
      fc.record({ a: tie("value"), b: tie("value") }, { noNullPrototype: true }),
    ),
  }));
  const outcome = (run) => {
    try {
      return run();
    } catch {
      return "fails";
    }
  };
  const property = fc.property(expression, value, value, (text, a, b) => {
    const wanted = outcome(() => search({ a, b }, text));
    // The library cannot find a variable whose value is false from an inner scope.
    fc.pre(wanted !== "fails" || !text.includes("let"));
    expect(outcome(() => applySelect(parseSelect(text), { a, b }))).toEqual(wanted);
  });
  fc.assert(property, { seed: 20, numRuns: 5000 });
  expect(applySelect(parseSelect("sort(@)"), [10, 9, 100])).toEqual([9, 10, 100]);
});

test.each([
  ["{ head: keys(rows[0]), data: rows[*].* }", { head: ["r", "2026", "2025"], data: [["9007199254740995", 1, 2]] }],
  ["rows[?r > '9007199254740994'].\"2026\"", [1]],
  ["rows[?r > '9007199254740995'].\"2026\"", []],
])("a select keeps the order of columns and of long numbers: %s", async (select, expected) => {
  const t = { ...read('select 9007199254740995 as r, 1 as "2026", 2 as "2025"'), select };
  expect(JSON.parse(await (await desk("", { tools: { t } })).text("t"))).toEqual(expected);
});

test.each(["not_null(x, y)", "values(@)[1]", "to_array(y)[0]", "reverse([x, y])[0]"])(
  "%s keeps bytes",
  async (path) => {
    const a = { ...read("select null as x, x'00ff' as y", { one: true }), select: `{ v: ${path} }` };
    const tools = { t: { steps: { a, b: write("insert into t values (${steps.a.v})") } } };
    const { text, db } = await desk("create table t (v)", { tools });
    await text("t");
    expect(await db.query("select hex(v) as v from t")).toEqual([{ v: "00FF" }]);
  },
);

test("bytes count as base64 against a limit", async () => {
  const tools = { blob: read("select randomblob(2500000) as b", { one: true }) };
  const { text } = await desk("", { tools, handlers: { t: async (_, { call }) => (await call("blob")).b.length } });
  expect(await text("t")).toBe("2500000");
});

test("middleware can clone rows, and write cut ones as JSON with their flag", async () => {
  const logged = [];
  const handlers = {
    clone: async (call, next) => structuredClone(await next(call)),
    async log(call, next) {
      const value = await next(call);
      logged.push(JSON.stringify({ value }));
      return value;
    },
  };
  const tools = {
    pivot: { ...read('select 1 as "2026", 2 as "2025"', { one: true }), middleware: ["clone.ts"] },
    cut: { ...read("select 1 as v union all select 2", { maxRows: 1 }), middleware: ["log.ts"] },
  };
  const { text } = await desk("", { tools, handlers });
  expect(JSON.parse(await text("pivot"))).toEqual({ 2025: 2, 2026: 1 });
  const cut = '{"rows":[{"v":1}],"truncated":true}';
  expect([await text("cut"), logged]).toEqual([cut, [`{"value":${cut}}`]]);
});

test("many lists are shortened together to fit a result", async () => {
  const t = (_, { sources: { db } }) =>
    Promise.all(Array.from({ length: 50 }, () => db.query`select hex(zeroblob(50)) as v from (values (1), (2), (3))`));
  const { text } = await desk("", { handlers: { t }, server: { limits: { result: 10_000 } } });
  const results = JSON.parse(await text("t"));
  expect(results.map(({ rows, truncated }) => rows.length < 3 === truncated)).toEqual(Array(50).fill(true));
});
