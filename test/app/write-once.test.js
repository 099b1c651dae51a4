// Writes that meet questions, rollbacks and work beside them: each happens once, and a failure says what stays.

import { randomUUID } from "node:crypto";
import { describe, expect, test, vi } from "vitest";
import { ProtocolError, ToolError } from "../../src/api/errors.js";
import { Journal } from "../../src/app/replay/journal.js";
import { accepting, appOf, asAuthor, QUESTION, said } from "../support/app.js";
import { engines } from "../support/databases.js";
import { mockServer } from "../support/servers.js";

const STAYS = "Part of its work was already done. If that changed anything, it stays changed.";
const insert = (db, a) => db.transaction((tx) => tx.query`insert into t values (${a})`);
const sqlInsert = (a) => ({ sql: { source: "db", write: true, query: `insert into t values (${a})` } });
const ask = (_, { elicit }) => elicit("go", QUESTION);
const refuse = () => {
  throw new ToolError("No.");
};

function gate() {
  let open;
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  return Object.assign(opened, { open });
}

describe.each(engines())("$name", ({ test, create }) => {
  /** Each handler is also a tool of its name, unless `tools` has one. */
  async function desk(handlers, { tools, server, pool } = {}) {
    const [db, api] = [await create("create table t (a integer)"), await mockServer((_, response) => response.end())];
    const own = Object.fromEntries(Object.keys(handlers).map((name) => [name, { handler: `${name}.ts` }]));
    const sources = { db: { sql: { url: db.url, pool } }, crm: { http: { url: api.url } } };
    const { call } = await appOf({ server, sources, tools: { ...own, ...tools } }, handlers);
    const kept = async () => (await db.query("select a from t order by a")).map(({ a }) => a);
    return { call, kept, requests: api.requests, run: (onAsk) => accepting(asAuthor(call), "t", {}, onAsk) };
  }

  test.each([
    ["a nested call that has written", (_work, { call }) => call("slow"), true],
    ["a nested call that has yet to write", (_work, { call }) => call("slow"), false],
    ["a once that has written", (work, context) => context.once("slow", () => work({}, context)), true],
  ])("%s, and outlasts a question's rollback, writes after the answer", async (_, start, writesFirst) => {
    const [started, rolledBack] = [gate(), gate()];
    async function slow(_input, { sources: { db } }) {
      if (writesFirst) await insert(db, 1);
      started.open();
      await rolledBack;
      if (!writesFirst) await insert(db, 1);
    }
    const t = (_input, context) =>
      context.sources.db
        .transaction(async () => {
          await Promise.all([start(slow, context), started.then(() => ask({}, context))]);
        })
        .finally(rolledBack.open);
    const { run, kept } = await desk({ t, slow });
    expect([await run(), await kept()]).toEqual(["", [1]]);
  });

  test.each([
    ["a transaction", (_, work) => work()],
    ["a savepoint", (db, work) => db.transaction(work)],
  ])("%s that was tried again before a question is kept once", async (_, within) => {
    const mishap = vi.fn().mockImplementationOnce(refuse);
    const t = async (_input, context) => {
      const { db } = context.sources;
      const attempt = () => db.transaction((tx) => tx.query`insert into t values (1)`.then(mishap));
      const cause = await within(db, () => attempt().catch(({ message }) => attempt().then(() => message)));
      await ask({}, context);
      return cause;
    };
    const { run, kept } = await desk({ t });
    expect([await run(), await kept()]).toEqual(["No.", [1]]);
  });

  test("middleware does not keep a transaction of nested calls from asking", async () => {
    const steps = { add: { call: { tool: "add" } }, ask: { handler: "ask.ts" } };
    const { run, kept } = await desk(
      { ask, m: (call, next) => next(call) },
      {
        server: { middleware: ["m.ts"] },
        tools: { add: sqlInsert(1), t: { transaction: "db", steps, select: "ask.action" } },
      },
    );
    expect([await run(), await kept()]).toEqual(["accept", [1]]);
  });

  test("a request is not sent again because its middleware's write was rolled back", async () => {
    const m = (call, next) => insert(call.context.sources.db, 1).then(() => next(call));
    const mail = { middleware: ["m.ts"], http: { source: "crm", post: "/mail" } };
    const t = { transaction: "db", steps: { mail: { call: { tool: "mail" } }, ask: { handler: "ask.ts" } } };
    const { run, requests } = await desk({ ask, m }, { tools: { mail, t } });
    expect([await run(), requests.length]).toEqual([expect.stringContaining('"action":"accept"'), 1]);
  });

  test("a step that fails says what it changed outside the transaction", async () => {
    const both = async (_, { sources: { db, crm } }) => {
      await Promise.all([insert(db, 1), crm.fetch("/mail", { method: "POST" })]);
      refuse();
    };
    const inner = { transaction: "db", steps: { both: { handler: "both.ts" } } };
    const { run, kept } = await desk({ both }, { tools: { inner, t: { call: { tool: "inner" } } } });
    expect([await run(), await kept()]).toEqual([
      expect.stringContaining(
        'The step "both" of "inner" failed. Part of its work was already done. If that changed anything elsewhere, it stays changed. All changes to "db" were rolled back.',
      ),
      [],
    ]);
  });

  test("a failure of steps says what middleware changed before them", async () => {
    const m = (call, next) => insert(call.context.sources.db, 1).then(() => next(call));
    const t = { middleware: ["m.ts"], transaction: "db", steps: { no: { handler: "refuse.ts" } } };
    const { run } = await desk({ m, refuse }, { tools: { t } });
    expect(await run()).toContain("If middleware changed anything before the steps, it stays changed.");
  });

  test("a write that middleware rolls back is not said to stay", async () => {
    const m = (call, next) => call.context.sources.db.transaction(() => next(call).then(refuse));
    const { run, kept } = await desk({ m }, { tools: { t: { middleware: ["m.ts"], ...sqlInsert(1) } } });
    expect([await run(), await kept()]).toEqual([expect.not.stringContaining("stays changed"), []]);
  });

  test("a write before a question is reported if the answer is invalid, never comes, or is refused", async () => {
    const t = (_, context) => insert(context.sources.db, 1).then(() => ask({}, context));
    let isClosed = false;
    const m = (call, next) => (isClosed ? refuse() : next(call));
    const { run } = await desk({ t, m }, { server: { middleware: ["m.ts"] } });
    expect(await run(() => ({ action: "maybe" }))).toMatch(new RegExp(`is invalid.*\n${STAYS}$`));
    expect(await run(refuse)).toBe(`error: A question to the client got no answer: No.\n${STAYS}`);
    const close = () => {
      isClosed = true;
    };
    expect(await run(close)).toBe(`error: No.\nIt had made the query "insert into t values (?)".\n${STAYS}`);
  });

  test.each([
    ["by itself", (_, read) => read()],
    ["in once", ({ once }, read) => once("seen", read)],
  ])("a read %s does not see the write that came after it", async (_, around) => {
    async function t(_input, context) {
      const { db } = context.sources;
      const { rows } = await around(context, () => db.query("select a from t"));
      await (rows.length === 0 ? insert(db, 1) : db.transaction((tx) => tx.query("update t set a = a + 1")));
      return (await ask({}, context)).action;
    }
    const { run, kept } = await desk({ t });
    expect([await run(), await kept()]).toEqual(["accept", [1]]);
  });

  test("a run goes on to write after the answer", async () => {
    async function t(_input, context) {
      const { db } = context.sources;
      if ((await db.query("select a from t")).rows.length === 0) await insert(db, 1);
      await ask({}, context);
      await db.transaction((tx) => tx.query("insert into t values (2)"));
    }
    const { run, kept } = await desk({ t });
    expect([await run(), await kept()]).toEqual(["", [1, 2]]);
  });

  test("a run may make a new write elsewhere, as to renew a token, before it meets an earlier one", async () => {
    let runs = 0;
    async function t(_input, context) {
      if (++runs === 2) await context.sources.crm.fetch("/token", { method: "POST" });
      await insert(context.sources.db, 1);
      await ask({}, context);
    }
    const { run, kept, requests } = await desk({ t });
    expect([await run(), await kept(), requests.length]).toEqual(["", [1], 1]);
  });

  test("a run that skips an earlier write stops before it writes again, and says what was written", async () => {
    let isSignedIn = false;
    async function t(_input, context) {
      const { db } = context.sources;
      if (!isSignedIn) await context.once("state", () => insert(db, 1)).then(() => ask({}, context));
      await db.transaction((tx) => tx.query("insert into t values (2)"));
    }
    const signIn = () => {
      isSignedIn = true;
    };
    const { run, kept } = await desk({ t });
    expect([await run(signIn), await kept()]).toEqual([
      expect.stringMatching(
        /did not come to the once "state".*It had made the query "insert into t.*\n.*stays changed/,
      ),
      [1],
    ]);
  });

  test("a write whose rows a step or a select would cut short is undone", async () => {
    const sql = { source: "db", write: true, maxRows: 2, query: "insert into t values (1), (2), (3) returning a" };
    const tools = {
      step: { steps: { add: { sql } } },
      joined: { transaction: "db", steps: { add: { sql, select: "rows[].a" } } },
      count: { sql, select: "length(rows)" },
      changes: { steps: { add: { sql, select: "{ rows: changes }" } } },
    };
    const { call, kept } = await desk({}, { tools });
    for (const name of ["step", "joined", "count"])
      expect(said(await call(name))).toContain("2 rows that can be read, so it changed nothing");
    expect(await kept()).toEqual([]);
    expect([said(await call("changes")), await kept()]).toEqual(['{"add":{"rows":3}}', [1, 2, 3]]);
  });

  test("a mask finds a column that a subquery repeats", async () => {
    const query = "select * from (select * from (select 'x' as email) a, (select 'y' as email) b) c";
    const t = { sql: { source: "db", query }, mask: { fields: ["email"] } };
    const text = await (await desk({}, { tools: { t } })).run();
    // MySQL refuses such a subquery.
    expect(text).toMatch(/^(error: .*|\{"rows":\[\{"email":"\[masked\]","email.\d":"\[masked\]"\}.*)$/);
  });

  test("describe in a transaction needs no second connection", async () => {
    const steps = { add: sqlInsert(1), schema: { sql: { source: "db", describe: true } } };
    const t = { transaction: "db", steps, select: "schema.tables[].name", timeout: "5s" };
    expect(await (await desk({}, { tools: { t }, pool: 1 })).run()).toBe('["t"]');
  });

  test("another tool gets a description uncut by limits.result", async () => {
    const tools = { schema: { sql: { source: "db", describe: true }, limits: { result: 60 } } };
    const { run, call } = await desk({ t: async (_, { call }) => (await call("schema")).truncated }, { tools });
    expect([await run(), JSON.parse(said(await call("schema"))).truncated]).toEqual(["false", true]);
  });

  test("another tool gets rows uncut by limits.result, and never takes a part for the whole", async () => {
    const query = "with recursive s(n) as (select 1 union all select n + 1 from s where n < 500) select n from s";
    const tools = {
      all: { sql: { source: "db", query }, limits: { result: 1000 } },
      part: { sql: { source: "db", query, maxRows: 2 } },
      alias: { call: { tool: "all" }, limits: { result: 1000 } },
      count: { call: { tool: "part" }, select: "length(rows)" },
      column: { call: { tool: "part" }, select: "rows[].truncated" },
      step: { steps: { part: { call: { tool: "part" } } }, select: "part.rows" },
    };
    const { run, call } = await desk({ t: async (_, { call }) => (await call("all")).rows.length }, { tools });
    expect([await run(), JSON.parse(said(await call("alias"))).truncated]).toEqual(["500", true]);
    for (const name of ["count", "column", "step"])
      expect(said(await call(name))).toContain("more than the 2 rows that can be read");
  });
});

test("a write beside ctx.background() is not made again in the task", async () => {
  const [started, paused] = [gate(), gate()];
  const send = vi.fn(() => {
    started.open();
    return paused;
  });
  const t = async (_, { call, background }) => {
    await Promise.all([call("send"), started.then(background).finally(paused.open)]);
  };
  const tools = { t: { handler: "t.ts", task: "optional", taskStart: "handler" }, send: { handler: "send.ts" } };
  const { call, app } = await appOf({ tools }, { t, send });
  const client = { capabilities: { extensions: { "io.modelcontextprotocol/tasks": {} } } };
  const { taskId } = (await call("t", {}, client)).result;
  await expect.poll(async () => (await app.request("tasks/get", { taskId }, client)).result.status).toBe("completed");
  expect(send).toHaveBeenCalledOnce();
});

test.each([
  ["skips its write", false, "completed with an error", ["first"]],
  ["makes another write", true, "completed with an error", ["first"]],
])("a task that %s before ctx.background()", async (_, branches, status, wanted) => {
  const sent = [];
  const t = async (_input, { call, background }) => {
    if (sent.length === 0) await call("first");
    else if (branches) await call("last");
    await background();
    await call("last");
  };
  const tools = {
    t: { handler: "t.ts", task: "optional", taskStart: "handler" },
    first: { handler: "first.ts" },
    last: { handler: "last.ts" },
  };
  const { call, app } = await appOf({ tools }, { t, first: () => sent.push("first"), last: () => sent.push("last") });
  const client = { capabilities: { extensions: { "io.modelcontextprotocol/tasks": {} } } };
  const { taskId } = (await call("t", {}, client)).result;
  const statusOf = ({ result: task }) => task.status + (task.result?.isError ? " with an error" : "");
  await expect.poll(() => app.request("tasks/get", { taskId }, client).then(statusOf)).toBe(status);
  expect(sent).toEqual(wanted);
});

test("a remembered error keeps its class, code and data", async () => {
  const seen = [];
  const t = async (_, context) => {
    await context.call("no").catch((error) => seen.push([error instanceof ProtocolError, error.code, error.data]));
    await ask({}, context);
  };
  const no = () => Promise.reject(new ProtocolError(-32001, "No.", { a: 1 }));
  await accepting((await appOf({ tools: { t: { handler: "t.ts" }, no: { handler: "no.ts" } } }, { t, no })).call, "t");
  expect(seen).toEqual(Array(2).fill([true, -32001, { a: 1 }]));
});

describe("middleware that catches the error of a request that may have run", () => {
  async function cut(m, binding = (http) => ({ http })) {
    const api = await mockServer((_, response) => response.destroy());
    const { call } = await appOf({ tools: { t: { middleware: ["m.ts"], ...binding({ post: api.url }) } } }, { m });
    return [await accepting(call, "t"), api.requests.length];
  }

  test.each([
    ["a binding", undefined],
    ["a step", (http) => ({ steps: { send: { http } } })],
  ])("cannot hide that of %s by throwing its own", async (_, binding) => {
    const outcome = await cut((call, next) => next(call).catch(refuse), binding);
    expect(outcome).toEqual([expect.stringMatching(/^error: No.\nThe tool may have run/), 1]);
  });

  test("can ask, and the request is not sent again", async () => {
    const outcome = await cut((call, next) => next(call).catch(() => ask({}, call.context)));
    expect(outcome).toEqual([expect.stringContaining("accept"), 1]);
  });
});

test("the limit on what a question remembers is for the call and its nested calls together", async () => {
  const tools = { t: { handler: "t.ts" }, half: { handler: "half.ts" }, large: { handler: "large.ts" } };
  const handlers = {
    t: (_, { call }) => Promise.all([call("half"), call("half")]),
    half: (_, context) => context.call("large").then(() => ask({}, context)),
    large: () => "x".repeat(3 * 2 ** 20),
  };
  expect(await accepting((await appOf({ tools }, handlers)).call, "t")).toContain("cannot stop to ask");
});

test("matching many changed items looks at each only a few times", () => {
  let looks = 0;
  const itemOf = (_, index) => {
    const input = randomUUID();
    const read = () => {
      looks++;
      return input;
    };
    return Object.defineProperty({ name: "a", ordinal: index + 1 }, "input", { get: read, set() {} });
  };
  const journal = new Journal({ list: Array.from({ length: 1000 }, itemOf) }, true);
  const ordinals = Array.from({ length: 1000 }, () => journal.meet("a", "changed", true).ordinal);
  expect([ordinals[0], ordinals.at(-1), looks < 10_000]).toEqual([1, 1000, true]);
});
