// Through `ctx`, a handler acts as if it had run once, top to bottom, and waited at each question.

import { AsyncResource } from "node:async_hooks";
import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { loadProject } from "../../dist/index.js";
import { accepting, appOf, asAuthor, callerWith, QUESTION, said } from "../support/app.js";
import { httpForTest, MODERN, post, textOf, Wire } from "../support/clients.js";
import { engines } from "../support/databases.js";
import { readDoc } from "../support/docs.js";
import { needs } from "../support/needs.js";
import { CHECKOUT, project } from "../support/project.js";
import { findProgram, mockServer, startRedis } from "../support/servers.js";

const ENGINES = engines();
const [sqlite, postgres] = ENGINES;
const ASKABLE = { capabilities: { elicitation: {} } };
const ACCEPT = { action: "accept", content: {} };
const run = (db, text, ...values) => db.transaction((tx) => tx.query(text, values));
const insert = (db, a) => run(db, "insert into t values (?)", a);

/** An app over a table `t`. Each handler is also a tool of its name, unless `tools` has one. */
async function desk(handlers, { engine = sqlite, rows = "", tools, options, sources, ...more } = {}) {
  const db = await engine.create(`create table t (a integer)${rows && `; insert into t values ${rows}`}`);
  const own = Object.fromEntries(Object.keys(handlers).map((name) => [name, { handler: `${name}.ts` }]));
  const manifest = { ...more, sources: { db: { sql: { url: db.url } }, ...sources }, tools: { ...own, ...tools } };
  const { call, app } = await appOf(manifest, handlers, options);
  const kept = async () => (await db.query("select a from t order by a")).map(({ a }) => a);
  return { db, app, call, kept, t: (onAsk) => accepting(asAuthor(call), "t", {}, onAsk) };
}

describe.each(ENGINES)("$name", (engine) => {
  const { test } = engine;

  test("a check before a write is not made again on what the write has changed", async () => {
    async function t(_, { sources: { db }, elicit }) {
      if ((await db.query`select a from t`).rows[0].a < 80) return "Nothing was paid";
      await run(db, "update t set a = a - 80");
      await elicit("receipt", QUESTION);
      return "Paid";
    }
    const { t: pay, kept } = await desk({ t }, { engine, rows: "(100)" });
    expect([await pay(), await kept()]).toEqual(["Paid", [20]]);
  });

  test("the same write before and after a question is made twice", async () => {
    async function t(_, { sources: { db }, elicit }) {
      if ((await db.query`select a from t`).rows.length === 0) await insert(db, 1);
      await elicit("more", QUESTION);
      await insert(db, 1);
    }
    const { t: book, kept } = await desk({ t }, { engine });
    expect([await book(), await kept()]).toEqual(["", [1, 1]]);
  });

  test("the reads of a transaction that a question rolled back run afresh, and others do not", async () => {
    async function t(_, { sources: { db }, elicit }) {
      await insert(db, 1);
      const count = async () => (await db.query`select a from t`).rows.length;
      const before = await count();
      return db.transaction(async () => [before, await count(), (await elicit("go", QUESTION)).action]);
    }
    const { t: go, db } = await desk({ t }, { engine });
    expect(await go(async () => void (await db.run("insert into t values (2)")))).toBe('[1,2,"accept"]');
  });
});

test("a run that has written nothing keeps nothing", async () => {
  async function t(_, { sources: { db }, call, elicit }) {
    const [{ rows }, count] = [await db.query`select a, zeroblob(100000) from t`, await call("count")];
    await elicit("go", QUESTION);
    return [rows.length, count];
  }
  const count = { sql: { source: "db", query: "select count(*) as n from t", one: true }, select: "n" };
  const { call, db } = await desk({ t }, { rows: "(1)", tools: { count } });
  const { state } = await call("t", {}, ASKABLE);
  await db.run("insert into t values (2)");
  const answer = await call("t", {}, { ...ASKABLE, state, answers: { go: ACCEPT } });
  expect([said(answer), state.length < 500]).toEqual(["[2,2]", true]);
});

describe("once", () => {
  test("one that a read has chosen is the only one to run", async () => {
    async function t(_, { sources: { db }, once, elicit }) {
      const { rows } = await db.query`select a from t`;
      await (rows.length === 0
        ? once("insert", () => insert(db, 1))
        : once("update", () => run(db, "update t set a = 2")));
      await elicit("go", QUESTION);
    }
    const { t: go, kept } = await desk({ t });
    expect([await go(), await kept()]).toEqual(["", [1]]);
  });

  test("if the read is the handler's own, the other fails before it runs", async () => {
    const done = [];
    async function t(_, { once, elicit }) {
      const key = done.length === 0 ? "insert" : "update";
      await once(key, () => done.push(key));
      await elicit("go", QUESTION);
    }
    expect([await (await desk({ t })).t(), done]).toEqual([expect.stringContaining('the once "insert"'), ["insert"]]);
  });

  test("each use of a key runs, in a loop and in middleware, with an idempotency key of its own", async () => {
    const keys = [];
    const m = (call, next) => call.context.once("send", (key) => keys.push(key)).then(() => next(call));
    async function t(_, { once, elicit }) {
      const counts = [];
      for (let n = 0; n < 3; n++) counts.push(await once("send", (key) => keys.push(key)));
      await elicit("go", QUESTION);
      return counts;
    }
    const { t: go } = await desk({ t, m }, { server: { middleware: ["m.ts"] } });
    expect([await go(), keys.length, new Set(keys).size]).toEqual(["[2,3,4]", 4, 4]);
  });

  test("one that failed fails again, with its code, and does not run again", async () => {
    const work = vi.fn(() => Promise.reject(Object.assign(new RangeError("No."), { code: "E_FULL" })));
    async function t(_, { once, elicit }) {
      const seen = await once("try", work).catch(({ name, code }) => [name, code]);
      await elicit("go", QUESTION);
      return seen;
    }
    expect([await (await desk({ t })).t(), work.mock.calls.length]).toEqual(['["RangeError","E_FULL"]', 1]);
  });
});

test("a key that is used again is another question, also after a once that asked it", async () => {
  async function t(_, { once, elicit }) {
    const ask = async () => (await elicit("go", QUESTION)).action;
    return [await once("first", ask), await ask(), await ask()];
  }
  const keys = [];
  const answer = (key) => ({ action: ["accept", "decline", "cancel"][keys.push(key) - 1], content: {} });
  expect([await (await desk({ t })).t(answer), keys]).toEqual([
    '["accept","decline","cancel"]',
    ["go", "go#2", "go#3"],
  ]);
});

test("work side by side gets its own outcomes, in whatever order they first came", async () => {
  let count = 0;
  const api = await mockServer(({ url }, response) =>
    url === "/next" ? response.end(String(++count)) : setTimeout(() => response.end(), Number(url.slice(1))),
  );
  async function t(_, { sources: { api, db }, elicit }) {
    async function take(delay) {
      await api.fetch(`/${delay}`);
      const ticket = Number(await (await api.fetch("/next")).text());
      await insert(db, delay + ticket);
      return ticket;
    }
    const tickets = await Promise.all([take(900), take(0)]);
    await elicit("go", QUESTION);
    return tickets;
  }
  const { t: go, kept } = await desk({ t }, { sources: { api: { http: { url: api.url } } } });
  expect([await go(), await kept()]).toEqual(["[2,1]", [1, 902]]);
});

test("middleware can ask after a binding has written", async () => {
  const m = (call, next) => next(call).then((value) => call.context.elicit("go", QUESTION).then(() => value));
  const t = { middleware: ["m.ts"], sql: { source: "db", write: true, query: "insert into t values (1)" } };
  const { t: go, kept } = await desk({ m }, { tools: { t } });
  expect([await go(), await kept()]).toEqual(['{"rows":[],"truncated":false,"changes":1}', [1]]);
});

test("a run that ends without meeting an earlier write fails, and says what was written", async () => {
  let runs = 0;
  async function t(_, { sources: { db }, elicit }) {
    if (++runs > 1) return "Nothing was paid";
    await insert(db, 1);
    await elicit("go", QUESTION);
  }
  expect(await (await desk({ t })).t()).toMatch(
    /^error: .*It had made the query "insert into t values \(\?\)"\.\n.*stays/,
  );
});

test("a question past the journal's limit fails only if the call has written, and then says what", async () => {
  const handler =
    (writes) =>
    async (_, { sources: { db }, elicit }) => {
      await db.query`select zeroblob(5000000)`;
      if (writes) await insert(db, 1);
      return (await elicit("go", QUESTION)).action;
    };
  const { call } = await desk({ reads: handler(false), writes: handler(true) });
  expect([await accepting(call, "reads"), await accepting(asAuthor(call), "writes")]).toEqual([
    "accept",
    expect.stringMatching(/cannot stop to ask.*4 MiB.*It had made the query "insert/),
  ]);
});

describe("a round's state", () => {
  test("is spent once, and only by its own caller", async () => {
    const t = vi.fn(() => sleep(20, "Refunded."));
    const { call } = await appOf({ tools: { t: { handler: "t.ts", confirm: "Refund?" } } }, { t });
    const { state, questions } = await call("t", {}, { ...ASKABLE, ...callerWith() });
    const resume = async (more) =>
      said(await call("t", {}, { ...ASKABLE, state, answers: { [Object.keys(questions)[0]]: ACCEPT }, ...more }));
    expect(await resume({ caller: { id: "eve", claims: {}, scopes: [] } })).toContain("belongs to another call");
    const texts = await Promise.all([resume(callerWith()), resume(callerWith()), resume(callerWith())]);
    expect([texts, t.mock.calls.length]).toEqual([
      ["Refunded.", ...Array(2).fill(expect.stringContaining("already used, so nothing ran"))],
      1,
    ]);
  });

  needs(findProgram("redis-server"), "Redis")(
    "is spent once across replicas, and not at all while Redis is down",
    async () => {
      const [redis, api] = [await startRedis(), await mockServer((_, response) => response.end("Refunded."))];
      const root = project({ "manifest/a.yaml": { tools: { t: { confirm: "Refund?", http: { post: api.url } } } } });
      const options = { args: ["--redis", redis.url], env: { TOOLSHEET_STATE_KEY: randomUUID() } };
      const urls = (await Promise.all([httpForTest(root, options), httpForTest(root, options)])).map(({ url }) => url);
      async function lastRound() {
        const { requestState } = (await post(urls[0], "tools/call", { name: "t" }, ASKABLE)).result;
        const params = { name: "t", requestState, inputResponses: { "toolsheet-confirm": ACCEPT } };
        return (url) =>
          post(url, "tools/call", params, ASKABLE).then(({ result, error }) => error?.message ?? textOf(result));
      }
      const texts = await Promise.all([...urls, urls[0]].map(await lastRound()));
      expect(texts.sort()).toEqual(["Refunded.", ...Array(2).fill(expect.stringContaining("already used"))]);
      const resume = await lastRound();
      await redis.stop();
      expect([await resume(urls[1]), api.requests.length]).toEqual([expect.stringContaining("Redis is down"), 1]);
    },
  );

  test("of format 1 resumes, with its journal, and repeats nothing", async () => {
    const api = await mockServer((_, response) => response.end("again"));
    const db = await sqlite.create("create table t (a); insert into t values ('first'), ('nested'), ('step')");
    const env = { TOOLSHEET_STATE_KEY: "format-1-state-key-of-32-characters", API: api.url, DB: db.url };
    const wire = await Wire.open(MODERN, join(CHECKOUT, "test/format-1/journal"), { env, ...ASKABLE });
    const rounds = JSON.parse(readDoc("test/format-1/journal/rounds.json"));
    expect(textOf(await wire.call("book", {}, rounds.book))).toBe('[201,"made",1,"held",1,"Full."]');
    expect(textOf(await wire.call("stepped", {}, rounds.stepped))).toBe('[2,1,"sure"]');
    expect([(await db.query("select a from t")).map(({ a }) => a), api.requests]).toEqual([
      ["first", "nested", "step", "last"],
      [],
    ]);
  });
});

describe("in a PostgreSQL transaction, a step without write", () => {
  const step = (query, more) => ({ sql: { source: "db", query, ...more } });

  postgres.test("keeps its lock", async () => {
    const steps = {
      lock: step("select pg_advisory_xact_lock(1)::text"),
      old: step("select a, pg_sleep(0.1)::text from t", { one: true }),
      add: step("update t set a = ${steps.old.a} + 10", { write: true }),
    };
    const { call, kept } = await desk(
      {},
      { engine: postgres, rows: "(0)", tools: { t: { transaction: "db", steps } } },
    );
    await Promise.all([call("t"), call("t"), call("t")]);
    expect(await kept()).toEqual([30]);
  });

  postgres.test("keeps its setting and its notification", async () => {
    const steps = {
      set: step("select set_config('app.n', '7', true), pg_notify('news', 'sent')::text"),
      add: step("insert into t values (current_setting('app.n')::int)", { write: true }),
    };
    const { call, kept, db } = await desk({}, { engine: postgres, tools: { t: { transaction: "db", steps } } });
    const [listener, heard] = [new pg.Client(db.url), []];
    await listener.on("notification", ({ payload }) => heard.push(payload)).connect();
    onTestFinished(() => listener.end());
    await listener.query("listen news");
    await call("t");
    expect(await kept()).toEqual([7]);
    await expect.poll(() => heard).toEqual(["sent"]);
  });
});

test.each([
  ["fails", (work) => work, /AsyncResource\.bind/],
  ["joins the transaction if its work is bound", (work) => AsyncResource.bind(work), /Undone\./],
])("a call through a queue that calls share %s", async (_, bind, wanted) => {
  const jobs = [];
  const enqueue = (work) => new Promise((resolve) => jobs.push(() => resolve(work())));
  const worker = setInterval(() => jobs.shift()?.(), 5);
  onTestFinished(() => clearInterval(worker));
  const t = (_input, { sources: { db }, call }) =>
    db.transaction(() => enqueue(bind(() => call("add"))).then(() => Promise.reject(new Error("Undone."))));
  const add = { sql: { source: "db", write: true, query: "insert into t values (1)" } };
  const { t: go, kept } = await desk({ t }, { tools: { add } });
  expect([await Promise.all([go(), go()]), await kept()]).toEqual([Array(2).fill(expect.stringMatching(wanted)), []]);
});

test("--read-only refuses what writes by its own word, whatever its entry claims", async () => {
  const api = await mockServer((_, response) => response.end("found"));
  const [sql, annotations] = [{ source: "db", write: true, query: "delete from t" }, { readOnlyHint: true }];
  const tools = {
    sql: { sql, annotations },
    step: { steps: { a: { sql } }, annotations },
    remove: { http: { delete: api.url }, annotations },
    search: { http: { post: api.url }, annotations },
  };
  const more = { rows: "(1)", tools, resources: { r: { uri: "r://r", sql } }, options: { flags: { readOnly: true } } };
  const { call, app, kept } = await desk({}, more);
  const refused = [await call("sql"), await call("step"), await call("remove")];
  refused.push(await app.request("resources/read", { uri: "r://r" }, {}));
  expect(refused.map(({ message }) => message)).toEqual(
    Array(4).fill(expect.stringContaining("This server is read-only")),
  );
  expect([said(await call("search")), api.requests.length, await kept()]).toEqual(["found", 1, [1]]);
});

test("a project that has been closed takes no call", async () => {
  const api = await mockServer((_, response) => response.end());
  const loaded = await loadProject({
    root: project({ "manifest/a.yaml": { tools: { t: { http: { post: api.url } } } } }),
  });
  await loaded.close();
  await expect(loaded.callTool("t")).rejects.toThrow("has been closed");
  expect(api.requests).toEqual([]);
});

describe("a statement that counts no rows runs once", () => {
  const asking = (text) => ({
    async t(_, { sources: { db }, elicit }) {
      await run(db, text);
      return (await elicit("q", QUESTION)).action;
    },
  });

  postgres.test.each(["call p()", "select f()"])("%s", async (text) => {
    const { db, t, kept } = await desk(asking(text), { engine: postgres });
    await db.run("create procedure p() language sql as $$ insert into t values (1) $$");
    await db.run("create function f() returns void language sql as $$ insert into t values (1) $$");
    expect([await t(), await kept()]).toEqual(["accept", [1]]);
  });

  test("DDL", async () => {
    expect(await (await desk(asking("create table u (a)"))).t()).toBe("accept");
  });
});

test.each(["steps", "called"])("what a handler read in a rolled-back transaction is read again: %s", async (name) => {
  const balance = async (_, { sources: { db } }) => (await db.query`select a from t`).rows[0];
  const called = (_, { sources: { db }, call, elicit }) =>
    db.transaction(async (tx) => {
      const { a } = await call("balance");
      await elicit("q", QUESTION);
      await tx.query`update t set a = ${a - 80}`;
    });
  const steps = {
    read: { handler: "balance.ts" },
    ask: { call: { tool: "sure" } },
    pay: { sql: { source: "db", write: true, query: "update t set a = ${steps.read.a} - 80" } },
  };
  const tools = { sure: { text: "ok", confirm: "Sure?" }, steps: { transaction: "db", steps } };
  const { db, call, kept } = await desk({ balance, called }, { rows: "(100)", tools });
  await accepting(call, name, {}, async () => void (await db.run("update t set a = a + 1000")));
  expect(await kept()).toEqual([1020]);
});

test("a once that has started goes on past a question beside it", async () => {
  let mails = 0;
  const { t, kept } = await desk({
    async t(_, { sources: { db }, once, elicit }) {
      const mail = async () => {
        mails++;
        await sleep(5);
        await insert(db, 1);
      };
      await Promise.all([once("mail", mail), elicit("q", QUESTION)]);
      return mails;
    },
  });
  expect([await t(), await kept()]).toEqual(["1", [1]]);
});

test("a remembered error keeps its simple members", async () => {
  const { t } = await desk({
    async t(_, { once, elicit }) {
      const error = await once("charge", () => Promise.reject(Object.assign(new Error("No."), { status: 402 }))).catch(
        (thrown) => thrown,
      );
      await elicit("q", QUESTION);
      return error.status;
    },
  });
  expect(await t()).toBe("402");
});

test("a new write waits for slow work beside it to come to an earlier one", async () => {
  const { t, kept } = await desk({
    slow: () => sleep(1600),
    async t(_, { sources: { db }, call, elicit }) {
      const asked = call("slow").then(() => elicit("q", QUESTION));
      await Promise.all([sleep(1300).then(() => insert(db, 1)), asked.then(() => insert(db, 2))]);
      return "done";
    },
  });
  expect([await t(), await kept()]).toEqual(["done", [1, 2]]);
});
