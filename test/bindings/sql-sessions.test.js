import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import Sqlite from "libsql";
import pg from "pg";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { Database } from "../../src/bindings/sql/database.js";
import { dialectOf } from "../../src/bindings/sql/dialects.js";
import { LEGACY, serveTools, textOf, Wire } from "../support/clients.js";
import { needs } from "../support/needs.js";
import { installPinned } from "../support/pinned.js";
import { postgresDatabase, startPgBouncer, startRelay } from "../support/postgres.js";
import { BIN, diagnosticsOf, project } from "../support/project.js";
import { findProgram } from "../support/servers.js";

const COUNTING = "with recursive n(x) as (select 1 union all select x + 1 from n)";
const MAY_HAVE_RUN = "may have run";
const hasPostgres = findProgram("initdb");
const withPostgres = needs(hasPostgres, "PostgreSQL");
const withPgBouncer = needs(hasPostgres && findProgram("pgbouncer"), "PostgreSQL and PgBouncer");
const withPs = needs(process.platform === "linux" && findProgram("ps"), "Linux and ps");
let postgres;
beforeAll(async () => {
  postgres = hasPostgres && (await postgresDatabase());
});
afterAll(() => postgres?.drop());

const write = (query, more) => ({ query, write: true, ...more });

/** Each spec is a statement to read with, or the keys of `sql` and a `timeout` or `select`. */
function serve(url, specs) {
  const tools = Object.entries(specs).map(([name, spec]) => {
    const { timeout, select, ...sql } = typeof spec === "string" ? { query: spec } : spec;
    return [name, { timeout, select, sql: { source: "db", ...sql } }];
  });
  return serveTools(Object.fromEntries(tools), { sources: { db: { sql: { url } } } });
}

function sqliteFile(script = "") {
  const file = join(project(), "a.db");
  const database = new Sqlite(file);
  database.exec(`create table t (a integer unique); ${script}`);
  return { file, database, url: `sqlite:${file}` };
}

const newTable = () =>
  postgres.query("drop table if exists t; create table t (a integer unique deferrable initially deferred)");
const running = (start) =>
  postgres.query(
    `select 1 from pg_stat_activity where datname = current_database() and state = 'active' and query like '${start}%'`,
  );

describe("PostgreSQL", () => {
  const STATE = `select pg_backend_pid() as pid, current_user::text as role, current_setting('search_path') as path,
    coalesce(current_setting('app.tenant', true), '') as tenant, to_regclass('pg_temp.mine')::text as temporary,
    (select count(*) from pg_locks join pg_database on oid = database
      where datname = current_database() and locktype = 'advisory') as locks,
    (select count(*) from pg_prepared_statements) as prepared, (select count(*) from pg_cursors where name <> '') as cursors,
    (select count(*) from pg_listening_channels()) as channels, current_setting('application_name') as name`;
  const LITTER = {
    setting: write("select set_config('app.tenant', 'a', false)"),
    readSetting: "select set_config('app.tenant', 'a', false)",
    path: write("set search_path = elsewhere"),
    role: write("set role pg_monitor"),
    user: write("set session authorization pg_monitor"),
    temporary: write("create temp table mine (a int)"),
    lock: "select pg_advisory_lock(1)",
    lockThenFail: "select pg_advisory_lock(1), 1 / (random() * 0)::int",
    lockThenTruncate: { query: "select pg_advisory_lock(1) from generate_series(1, 3)", maxRows: 1 },
    lockThenFailCommit: write("insert into t select 1 from generate_series(1, 2), pg_advisory_lock(1)"),
    prepared: "prepare mine as select 1",
    cursor: write("declare mine cursor with hold for select 1"),
    listen: write("listen mine"),
    begin: write("begin"),
  };
  for (const [it, way, urlOf] of [
    [withPostgres, "directly", () => postgres.url],
    [withPgBouncer, "behind PgBouncer", () => startPgBouncer(postgres, "transaction")],
  ]) {
    it(`the next caller gets the same connection, clean, ${way}`, async () => {
      await newTable();
      const { call, json } = await serve(await urlOf(), { ...LITTER, state: STATE });
      const clean = await json("state");
      for (const name of Object.keys(LITTER)) {
        const failed = (await call(name)).startsWith("error");
        expect([name, failed, await json("state")]).toEqual([name, name.includes("Fail"), clean]);
      }
    });
  }

  withPgBouncer("the role and settings that PgBouncer gave a session are kept, for other clients too", async () => {
    await newTable();
    await postgres.query(`grant all on t to ${postgres.reader}`);
    const url = await startPgBouncer(postgres, "transaction", `set work_mem = 777; set role ${postgres.reader}`);
    const calls = { ...LITTER, memory: write("set work_mem = 888"), none: write("reset role"), read: "select 1" };
    const { call } = await serve(url, calls);
    const other = new pg.Client(url);
    await other.connect();
    onTestFinished(() => other.end());
    for (const name of Object.keys(calls)) {
      const failed = (await call(name)).startsWith("error");
      const { rows } = await other.query("select current_user::text as role, current_setting('work_mem') as memory");
      expect([name, failed, rows]).toEqual([name, name.includes("Fail"), [{ role: postgres.reader, memory: "777kB" }]]);
    }
  });

  withPgBouncer("cleaning keeps the text's encoding behind PgBouncer", async () => {
    await postgres.query(`create database ${postgres.name}_latin encoding 'LATIN1' locale 'C' template template0`);
    const url = `${await startPgBouncer(postgres, "transaction")}_latin`;
    const { call } = await serve(url, { text: { query: "select chr(233) as a", select: "rows[0].a" } });
    expect([await call("text"), await call("text")]).toEqual(["é", "é"]);
  });

  for (const mode of ["session", "transaction"]) {
    withPgBouncer(`a timeout stops the query behind PgBouncer in ${mode} mode, with no server to spare`, async () => {
      const { call, json } = await serve(await startPgBouncer(postgres, mode), {
        slow: { query: "select pg_sleep(600)", timeout: "3s" },
        one: "select 1 as n",
      });
      await json("one");
      const slow = call("slow");
      await expect.poll(() => running("select pg_sleep(600)")).toHaveLength(1);
      expect(await slow).toContain("timed out");
      await expect.poll(() => running("select pg_sleep(600)")).toEqual([]);
      expect((await json("one")).rows).toEqual([{ n: 1 }]);
    });
  }

  withPostgres("a call waits for a connection within its timeout, and starts nothing once that is over", async () => {
    await newTable();
    const { call } = await serve(postgres.url, {
      slow: "select pg_sleep(12)",
      late: write("insert into t values (1)", { timeout: "300ms" }),
      one: "select 1 as n",
    });
    const slow = Array.from({ length: 10 }, () => call("slow"));
    await expect.poll(() => running("select pg_sleep(12)")).toHaveLength(10);
    expect(await Promise.all([call("late"), call("one")])).toEqual([
      expect.stringContaining("timed out"),
      '{"rows":[{"n":1}],"truncated":false}',
    ]);
    expect((await Promise.all(slow)).filter((text) => text.startsWith("error"))).toEqual([]);
    expect(await postgres.query("select * from t")).toEqual([]);
  });

  withPostgres("a write that times out is stopped and never committed", async () => {
    await newTable();
    const holder = new pg.Client(postgres.url);
    await holder.connect();
    onTestFinished(() => holder.end());
    await holder.query("begin; lock t");
    const { call } = await serve(postgres.url, { add: write("insert into t values (1)", { timeout: "2s" }) });
    expect(await call("add")).toContain("timed out");
    await expect.poll(() => running("insert into t")).toEqual([]);
    await holder.query("commit");
    expect(await postgres.query("select * from t")).toEqual([]);
  });

  withPostgres("a cut connection is never a success or a resend, and says if the write may have run", async () => {
    await newTable();
    const relay = await startRelay(postgres);
    const { call } = await serve(relay.url, {
      add: write("insert into t values (${input.a})"),
      many: "select generate_series(1, 900) as n",
      all: { query: "select a from t", select: "rows[].a" },
    });
    const cut = async (cutAfter, keep, ...args) => {
      Object.assign(relay, { cutAfter, keep });
      const text = await call(...args);
      relay.cutAfter = undefined;
      return [text.startsWith("error"), text.includes(MAY_HAVE_RUN), await call("all")];
    };
    expect(await cut("generate_series", 2000, "many")).toEqual([true, false, "[]"]);
    expect(await cut("insert into", 0, "add", { a: 1 })).toEqual([true, false, "[]"]);
    expect(await cut("commit", 0, "add", { a: 2 })).toEqual([true, true, "[2]"]);
    // The server refuses this one at its commit, so its fate is known.
    expect(await cut(undefined, 0, "add", { a: 2 })).toEqual([true, false, "[2]"]);
    expect(relay.sent.filter((text) => text.includes("insert into"))).toHaveLength(3);
  });

  withPostgres("a read takes one round trip, and a write two", async () => {
    await newTable();
    const relay = await startRelay(postgres);
    const { json } = await serve(relay.url, {
      find: "select a from t where a = ${input.a}",
      add: write("insert into t values (1)"),
    });
    const trips = async (name) => {
      relay.sent.length = 0;
      await json(name, { a: 1 });
      return relay.sent.length;
    };
    await trips("find");
    expect([await trips("find"), await trips("add")]).toEqual([1, 2]);
  });

  withPostgres("copy to or from the client is an error that names it", async () => {
    await newTable();
    const copies = {
      out: "copy (select 1) to stdout",
      empty: "copy t to stdout",
      in: write("copy t from stdin"),
      writing: write("/* a */ COPY (insert into t values (1) returning a) TO STDOUT"),
    };
    const { call, json, root } = await serve(postgres.url, { ...copies, all: "select a from t" });
    for (const name of Object.keys(copies))
      expect([await call(name), (await json("all")).rows]).toEqual([expect.stringMatching(/^error: .*`copy`/), []]);
    expect((await diagnosticsOf(root, "--live")).filter(({ message }) => message.includes("`copy`"))).toHaveLength(4);
  });

  needs(hasPostgres && process.platform === "linux", "PostgreSQL on Linux")(
    "reading stops near the limit, and says why",
    async () => {
      await newTable();
      const { call, json, wire } = await serve(postgres.url, {
        huge: "select repeat('x', 200000000)",
        second: "select repeat('x', n) as a from unnest(array[1, 30000000]) as n",
        long: "select repeat('x', 60000)",
        writing: write("insert into t values (1) returning repeat('x', 30000000)"),
        all: "select a from t",
        digits: { query: "select 1e100000::numeric + 1 as n", select: "length(rows[0].n)" },
      });
      const peak = () =>
        Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${wire.child.pid}/status`, "utf8"))[1]) / 1024;
      await json("all");
      const before = peak();
      expect(await call("huge")).toMatch(/^error: .*first row alone is over the limit/);
      expect(peak() - before).toBeLessThan(150);
      expect([await json("second"), await call("long"), await call("writing"), (await json("all")).rows]).toEqual([
        { rows: [{ a: "x" }], truncated: true },
        expect.stringMatching(/^error: .*first row alone is over the limit/),
        expect.stringMatching(/^error: A row is over the limit.*changed nothing/),
        [],
      ]);
      expect(await json("digits")).toBe(100001);
    },
  );
});

describe("SQLite", () => {
  const workersOf = ({ child }) =>
    execFileSync("ps", ["-o", "pid=", "--ppid", String(child.pid)], { encoding: "utf8" }).match(/\d+/g);

  test("the next caller gets a clean session", async () => {
    const litter = {
      keys: write("pragma foreign_keys = off"),
      like: "/* a */ PRAGMA case_sensitive_like(1)",
      explained: "explain pragma case_sensitive_like = 1",
      attach: write("attach ':memory:' as mine"),
      temporary: write("create table temp.mine (a)"),
      begin: write("begin exclusive"),
      savepoint: write("savepoint mine"),
      insert: write("insert into t values (null)"),
    };
    const state = `select 'a' like 'A' as folds, (select * from pragma_foreign_keys) as keys,
      (select count(*) from temp.sqlite_master) as temporary,
      (select count(*) from pragma_database_list where name = 'mine') as attached`;
    const { url, database } = sqliteFile();
    const { json } = await serve(url, {
      ...litter,
      read: state,
      written: write(state),
      history: write("select changes(), total_changes()"),
    });
    const look = async () => [await json("read"), await json("written")];
    const clean = await look();
    for (const name of Object.keys(litter)) {
      await json(name);
      database.exec("begin exclusive; commit");
      expect([name, await look()]).toEqual([name, clean]);
    }
    expect(Object.values((await json("history")).rows[0])).toEqual([0, 0]);
  });

  withPs("the worker is kept after an error or a truncation, and holds no lock", async () => {
    const { url, database } = sqliteFile(`${COUNTING} insert into t select x from n limit 500`);
    const specs = {
      syntax: "selec 1",
      midway: "select abs(case a when 300 then -9223372036854775808 else a end) from t",
      refused: "delete from t",
      duplicate: write("insert into t values (1) returning a"),
      early: { query: "select a from t where a > ${input.a}", maxRows: 1 },
      nearEnd: { query: "select a from t limit 5", maxRows: 1 },
      long: "select hex(zeroblob(60000))",
      columns: "pragma table_info(t)",
    };
    const { call, json, wire } = await serve(url, { ...specs, add: write("insert into t values (null)") });
    await json("add");
    const workers = workersOf(wire);
    const outcomes = [];
    for (const name of Object.keys(specs)) {
      outcomes.push(/^error|"truncated":\w+/.exec(await call(name, { a: 0 }))[0].replace('"truncated":', ""));
      database.exec("begin exclusive; commit");
    }
    expect(outcomes).toEqual(["error", "error", "error", "error", "true", "true", "error", "false"]);

    database.exec("begin immediate");
    expect(await call("add")).toMatch(
      /^error: The query failed: database is locked\. SQLite .* try again.*transactions\.$/,
    );
    database.exec("rollback");
    expect((await json("add")).changes).toBe(1);
    expect([database.prepare("select count(*) as n from t").all(), workersOf(wire)]).toEqual([[{ n: 502 }], workers]);
  });

  test("a read works after a large write was stopped", async () => {
    const { url, file } = sqliteFile("insert into t values (0)");
    const { json, wire } = await serve(url, {
      fill: write(`${COUNTING} insert into t select x from n where x < 500000`),
      all: "select a from t",
    });
    void wire.request("tools/call", { name: "fill" }, "fill");
    // The file grows once the write no longer fits in memory. From then on only its journal can restore it.
    await expect.poll(() => statSync(file).size).toBeGreaterThan(2 ** 20);
    expect(existsSync(`${file}-journal`)).toBe(true);
    wire.notify("notifications/cancelled", { requestId: "fill" });
    expect((await json("all")).rows).toEqual([{ a: 0 }]);
  });

  test("a write says so if it may have run", async () => {
    const { call } = await serve(sqliteFile("insert into t values (1)").url, {
      none: write("insert into t values (1)"),
      some: write("insert or fail into t values (2), (1)"),
      crash: write("insert into t values (3) returning cast(x'e9' as text)"),
      endless: write(`${COUNTING} insert into t select x from n where x < 0`, { timeout: "1s" }),
      all: { query: "select a from t order by a", select: "rows[].a" },
    });
    const texts = [await call("none"), await call("some"), await call("crash"), await call("endless")];
    expect(texts.map((text) => text.startsWith("error") && text.includes(MAY_HAVE_RUN))).toEqual([
      false,
      true,
      true,
      true,
    ]);
    expect(await call("all")).toBe("[1,2]");
  });

  test("the columns follow a table that another process has changed", async () => {
    const { url, database } = sqliteFile("insert into t values (1)");
    const { json } = await serve(url, { all: "select * from t" });
    await json("all");
    database.exec("alter table t add b default 2");
    expect((await json("all")).rows).toEqual([{ a: 1, b: 2 }]);
  });

  test("a tool gives rows on Bun", async () => {
    const bun = join(await installPinned("bun", "1.5.0"), "bun");
    const { root } = await serve(sqliteFile("insert into t values (1)").url, {
      add: write("insert into t values (${input.a})"),
      first: { query: "select a, x'01' as b from t order by a desc", maxRows: 1 },
    });
    const wire = await Wire.open(LEGACY, root, { command: [bun, BIN, "serve", "--root", root] });
    await wire.call("add", { a: 2 });
    expect(textOf(await wire.call("first"))).toBe('{"rows":[{"a":2,"b":"AQ=="}],"truncated":true}');
    wire.child.stdin.end();
    expect(await wire.exited).toBe(0);
  });
});

describe.each(["SQLite", "PostgreSQL"])("a session of %s", (dialect) => {
  const it = dialect === "SQLite" ? test : withPostgres;
  const bounds = { maxRows: 2, maxCharacters: 1000, maxBytes: 1000 };
  const run = (session, text, write = true) => session.run({ pieces: [text], values: [], write, ...bounds });

  async function open() {
    const url = dialect === "SQLite" ? sqliteFile().url : await newTable().then(() => postgres.url);
    const { driver } = await dialectOf(url).load();
    const database = new Database({ ...driver(url, { root: "/" }), maxLinks: 1 });
    onTestFinished(() => database.close());
    const use = (work, signal = new AbortController().signal) => database.withSession(signal, work);
    return { use, all: async () => (await use((session) => run(session, "select a from t", false))).rows };
  }

  it("holds several statements, and keeps only what it commits", async () => {
    const { use, all } = await open();
    const add = (a, commits) =>
      use(async (session) => {
        await session.begin();
        await run(session, `insert into t values (${a})`);
        await run(session, "savepoint s");
        await run(session, "insert into t values (7), (8), (9)");
        expect((await run(session, `${COUNTING} select x from n, t limit 500`, false)).truncated).toBe(true);
        await expect(run(session, "select nothing", false)).rejects.toThrow("nothing");
        await run(session, "rollback to s");
        if (commits) await session.commit();
        return session;
      });
    await add(1, false);
    const ended = await add(2, true);
    await expect(run(ended, "delete from t")).rejects.toThrow("has ended");
    expect(await all()).toEqual([{ a: 2 }]);
  });

  it("starts nothing after its signal, whether it held a connection or waited for one", async () => {
    const { use, all } = await open();
    const controller = new AbortController();
    const holding = use(async (session) => {
      await session.begin();
      await run(session, "insert into t values (1)");
      controller.abort(new Error("over"));
      await session.commit();
    }, controller.signal);
    const waiting = use((session) => run(session, "insert into t values (2)"), controller.signal);
    const outcomes = await Promise.allSettled([holding, waiting]);
    expect([outcomes.map(({ reason }) => reason?.message), await all()]).toEqual([["over", "over"], []]);
  });
});
