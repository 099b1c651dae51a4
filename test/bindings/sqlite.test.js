import { execFileSync } from "node:child_process";
import { setMaxListeners } from "node:events";
import { cpSync, readdirSync, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "@photostructure/sqlite";
import { describe, expect, onTestFinished, test } from "vitest";
import { Database } from "../../src/bindings/sql/database.js";
import { UNBOUNDED } from "../../src/bindings/sql/dialect.js";
import { driver } from "../../src/bindings/sql/sqlite/index.js";
import { WorkerLink } from "../../src/bindings/sql/worker/link.js";
import { appOf, said } from "../support/app.js";
import { LEGACY, serveTools, textOf, Wire } from "../support/clients.js";
import { needs } from "../support/needs.js";
import { CHECKOUT, project, toolsheet } from "../support/project.js";
import { findProgram } from "../support/servers.js";

const COUNTING = "with recursive n(x) as (select 1 union all select x + 1 from n)";
const onLinux = needs(process.platform === "linux" && findProgram("ps"), "Linux and ps");
const { signal } = new AbortController();

function fileWith(script, root = project()) {
  const file = join(root, "a.db");
  const direct = new DatabaseSync(file, { enableDoubleQuotedStringLiterals: true, defensive: false });
  onTestFinished(() => direct.close());
  direct.exec(script);
  return { direct, file, url: `sqlite:${file}` };
}

/** A `?` in a statement stands for a value. */
const queryOf = (text, values, write) => ({ pieces: text.split("?"), values, write, ...UNBOUNDED });

function open(script = "") {
  const { direct, file, url } = fileWith(script);
  const database = new Database(driver(url, { root: CHECKOUT }));
  onTestFinished(() => database.close());
  const runner =
    (write) =>
    async (text, ...values) =>
      (await database.run(queryOf(text, values, write), signal)).rows;
  return { database, direct, file, read: runner(false), write: runner(true) };
}

const workerOf = ({ child }) =>
  execFileSync("ps", ["-o", "pid=", "--ppid", String(child.pid)], { encoding: "utf8" }).trim();

test("the maths is SQLite's, with the same version on every Node", async () => {
  const { read } = open("create table t (lat); create index i on t (floor(lat)); insert into t values (2.5)");
  const maths = "log(100) a, 7 / floor(lat) b, pow(2, 3) c, cast(0.1 + 0.2 as text) d, sqlite_version() e";
  expect(await read(`select ${maths} from t`)).toEqual([{ a: 2, b: 3.5, c: 8, d: "0.30000000000000004", e: "3.53.0" }]);
});

test("a file's views and triggers may put text in double quotes, and a statement may not", async () => {
  const { read, write, database } =
    open(`create table t (status, "a""b"); insert into t values ('open', 1), ('shut', 2);
    create view v as select status from t where status = "open";
    create trigger mark after insert on t begin update t set status = "new" where status is null; end`);
  await write("insert into t values (null, 3)");
  const unknown = "no such column: stauts. Double quotes are for names";
  await expect(write(`delete from t where "stauts" <> 'open'`)).rejects.toThrow(unknown);
  await expect(database.runAdHoc(queryOf('select "stauts" from v', []), signal)).rejects.toThrow(unknown);
  expect(await read('select "status" from "v"')).toEqual([{ status: "open" }]);
  expect(await read(`select max("a""b"), "status", '"' as q from t -- "x"`)).toEqual([
    { 'max("a""b")': 3, status: "new", q: '"' },
  ]);
});

test("describe lists the other tables beside those that cannot be read, and says why", async () => {
  const { database } = open(`create table t (a); create table gone (a); create view broken as select a from gone;
    drop table gone; create view "it's" as select a from t; create virtual table words using fts5 (a);
    pragma writable_schema = on;
    insert into sqlite_master values ('table', 'near', 'near', 0, 'create virtual table near using vec0 (a)')`);
  const tables = await database.describe(signal);
  expect(tables.map(({ name, columns, comment }) => [name, columns.length, comment])).toEqual([
    ["broken", 0, expect.stringContaining("no such table: main.gone")],
    ["it's", 1, undefined],
    ["near", 0, expect.stringContaining("no such module: vec0")],
    ["t", 1, undefined],
    ["words", 1, undefined],
  ]);
});

describe("text", () => {
  test.each(["UTF-8", "UTF-16le"])("keeps a NUL, both ways, in a file of %s", async (encoding) => {
    const { read, write } = open(`pragma encoding = '${encoding}'; create table t (a text)`);
    for (const a of ["a\0b", "\0", '"\\u0000\0\n', "é😀\ufffd\0\\\ufffd", "", "[1]"]) {
      expect(await write("insert into t values (?) returning *", a)).toEqual([{ a }]);
      expect(await read("select a from t where a = ?", a)).toEqual([{ a }]);
    }
    expect(await read("select count(*) as n from t where a = 'a' || char(0) || 'b'")).toEqual([{ n: 1 }]);
  });

  const SCRIPT = `create table t (id integer primary key, r real, "é x" text collate nocase, b blob, g as (id * 2));
    insert into t values (1, 1.5, 'b', x'00'), (2, null, 'A', null), (3, 2, 'a', x'')`;
  test.each([
    "select * from t order by id desc; -- end",
    "; select r, r, t.id + 1, json('[1]'), json_quote('a') from t /* never closed",
    'select "é x" from t order by 1, id desc limit 2 offset 1',
    'select "é x" from t union select \'B\' order by "é x" collate binary desc',
    "select \"é x\" from t union select 'c'",
    "select r from t union all select 9007199254740993",
    "select id from t except select 2 intersect values (3), (4)",
    "values (1, 'a'), (2.5, null)",
    "with recursive n(x) as (select 1 union all select x + 1 from n limit 3) select x, sum(x) over () from n order by 1 desc",
    "select id, id, id, id, id, id, r as id, 1 as 'true' from t order by r desc",
    "select distinct count(*) from t group by r is null order by 1 desc",
    "select id, rank() over w from t window w as (order by r) union all select 0, 0 limit 4",
    "select ';' as [order], 'returning' as `limit`",
    "pragma table_info(t)",
    "insert into t (r) values (4), (5) returning *, r, *",
    `update t set r = 7 returning t.r, (r), r as a, r + id b, "é x" 'it''s', id é, max(r, 1) [c d], r is null, rowid;`,
    "with old as (select 1) delete from t where id in old returning (select count(*) from old), 'x', x'01' as \"r\"",
    "insert into t (id) values (1) on conflict do update set r = 0 returning case when r then 'y' else 'n' end",
  ])("changes no answer of: %s", async (text) => {
    const { database, direct } = open(SCRIPT);
    direct.exec("begin");
    const statement = direct.prepare(text);
    statement.setReturnArrays(true);
    statement.setReadBigInts(true);
    const expected = statement.all();
    direct.exec("rollback");
    const { rows, columns } = await database.run(queryOf(text, [], true), signal);
    const shown = (row) => row.map((value) => (typeof value === "string" ? `'${value}'` : String(value)));
    expect(rows.map((row) => shown(columns.map((name) => row[name])))).toEqual(expected.map(shown));
    expect(columns[0]).toBe(statement.columns()[0].name);
    // A read's rows leave SQLite by another way.
    if (/^[; ]*(select|values|with recursive)/.test(text))
      expect(await database.run(queryOf(text, [], false), signal)).toEqual({ rows, columns, truncated: false });
  });
});

test.each([100, 101, 1500])("a row can have %i columns", async (count) => {
  const { read } = open();
  const numbers = [...Array(count).keys()];
  const rows = await read(`select ${numbers.map((n) => `${n} as c${n}`)}`);
  expect(rows).toEqual([Object.fromEntries(numbers.map((n) => [`c${n}`, n]))]);
});

test("a caller's own statement cannot add to the rows of another", async () => {
  const { read, database } = open();
  await read("select 1 as a");
  const { rows } = await database.runAdHoc(queryOf("select toolsheet_row(2) as a", []), signal);
  expect([rows, await read("select 1 as a")]).toEqual([[{ a: 1 }], [{ a: 1 }]]);
});

test("a transaction sees nothing of an earlier caller's inserts", async () => {
  const { database, write } = open("create table t (id integer primary key, a unique)");
  await write("insert into t values (41, 'x')");
  const { rows } = await database.transact(signal, async (transaction) => {
    await transaction.send(queryOf("insert or ignore into t (a) values ('x')", [], true), signal);
    return transaction.send(queryOf("select last_insert_rowid() as id, total_changes() as n", [], false), signal);
  });
  expect(rows).toEqual([{ id: 0, n: 0 }]);
});

test("last_insert_rowid() fails outside a transaction, where it would store 0", async () => {
  const { write } = open("create table t (a)");
  expect(await write("insert into t values ('last_insert_rowid()') returning last_insert_rowid() as id")).toEqual([
    { id: 1 },
  ]);
  await expect(write("insert into t values (LAST_INSERT_ROWID ())")).rejects.toThrow("one `transaction`");
});

describe("a query that has run before", () => {
  const TABLE = "create table t (a, z); insert into t values (1, 2)";

  test.each(["delete", "wal"])("follows each change of the schema, with a journal of %s", async (mode) => {
    const { read, write, direct } = open(`pragma journal_mode = ${mode}; ${TABLE}`);
    const all = () => read("select * from t");
    expect(await all()).toEqual([{ a: 1, z: 2 }]);
    direct.exec("alter table t rename a to b");
    expect(await all()).toEqual([{ b: 1, z: 2 }]);
    await write("alter table t add c default 'x'");
    expect(await all()).toEqual([{ b: 1, z: 2, c: "x" }]);
    direct.exec("drop table t");
    await expect(all()).rejects.toThrow("no such table");
    direct.exec("create view t as select 3 as z, 4 as a");
    expect(await all()).toEqual([{ z: 3, a: 4 }]);
  });

  test("fails once a name in double quotes is gone", async () => {
    const { read, direct } = open(TABLE);
    await read('select "a" from t');
    direct.exec("alter table t drop a");
    await expect(read('select "a" from t')).rejects.toThrow("Double quotes are for names");
  });

  test("follows a file that was replaced by one whose schema has the same number", async () => {
    const { read, file } = open(TABLE);
    await read("select * from t");
    renameSync(fileWith("create table t (b, y); insert into t values (3, 4)").file, file);
    expect(await read("select * from t")).toEqual([{ b: 3, y: 4 }]);
  });

  test("forgets a change of the schema that was rolled back", async () => {
    const { database } = open(TABLE);
    for (const name of ["b", "c"]) {
      const rows = await database.withSession(signal, async (session) => {
        await session.begin();
        await session.run(queryOf(`alter table t rename a to ${name}`, [], true));
        return (await session.run(queryOf("select * from t", [], false))).rows;
      });
      expect(rows).toEqual([{ [name]: 1, z: 2 }]);
    }
  });

  test("has none of the last caller's values", async () => {
    const { read, database } = open();
    for (const a of ["mine", "a\0b", null, 7]) expect(await read("select ? as a", a)).toEqual([{ a }]);
    const unbound = { ...queryOf("", [], false), pieces: ["select ?1 as a"] };
    expect((await database.run(unbound, signal)).rows).toEqual([{ a: null }]);
    expect((await database.runAdHoc(unbound, signal)).rows).toEqual([{ a: null }]);
  });

  test("holds no lock, and starts from its first row, after it was cut short or failed", async () => {
    const { database, direct, read } = open("create table t (a); insert into t values ('1'), ('2'), ('{')");
    const text = "select json(a) as a from t";
    const { rows } = await database.run({ ...queryOf(text, [], false), maxRows: 1 }, signal);
    expect(rows).toEqual([{ a: "1" }]);
    direct.exec("update t set a = '3' where a = '1'");
    await expect(read(text)).rejects.toThrow("malformed JSON");
    direct.exec("delete from t where a = '{'");
    expect(await read(text)).toEqual([{ a: "3" }, { a: "2" }]);
  });

  test("fails at text that is not UTF-8, and holds no lock or error afterwards", async () => {
    const { direct, read } = open("create table t (a); insert into t values ('a'), (cast(x'e9' as text)), ('c')");
    await expect(read("select a from t")).rejects.toThrow("not UTF-8");
    direct.exec("delete from t where rowid = 2");
    expect(await read("select a from t")).toEqual([{ a: "a" }, { a: "c" }]);
  });

  test("outlasts a file that is replaced again and again", async () => {
    const { read, file } = open(TABLE);
    for (let n = 0; n < 20; n++) {
      renameSync(fileWith(`create table t (a); insert into t values (${n})`).file, file);
      // The rows make garbage enough for the closed connections to be collected.
      const rows = await read(`${COUNTING} select a from n cross join t limit 10000`);
      expect([rows.length, rows[0].a]).toEqual([10_000, n]);
    }
  });

  test("is still right after more queries than are kept", async () => {
    const { read } = open();
    for (let n = 0; n < 250; n++) expect(await read(`select ${n % 120} as n`)).toEqual([{ n: n % 120 }]);
  });
});

onLinux("a worker's memory and open files are bounded", async () => {
  const { url } = fileWith(`create table t (a); create table u (a);
    ${COUNTING} insert into t select hex(zeroblob(1500000)) from n limit 1`);
  const sql = (query, more) => ({ sql: { source: "db", query, ...more } });
  const { call, wire } = await serveTools(
    {
      large: sql(`${COUNTING} select a || x from n cross join t limit 110`),
      add: sql("insert into u values (1)", { write: true, one: true }),
    },
    { sources: { db: { sql: { url } } } },
  );
  expect(await call("large")).toContain("first row alone");
  const status = readFileSync(`/proc/${workerOf(wire)}/status`, "utf8");
  expect(Number(/VmHWM:\s*(\d+)/.exec(status)[1]) / 1024).toBeLessThan(150);
  for (let count = 0; count < 150; count++) expect(await call("add")).toBe('{"changes":1}');
  expect(readdirSync(`/proc/${workerOf(wire)}/fd`).length).toBeLessThan(100);
});

test.each([
  ["one caller's slow queries", { query: `${COUNTING} select count(*) from n` }, "bo"],
  ["one caller's own statements", { adHoc: "${input.a}" }, "bo"],
  ["writes that wait for a lock", { query: "insert into t values (1)", write: true }, "ada"],
  ["transactions that wait for a lock", { query: "insert into t values (1)", write: true, one: true }, "ada"],
])("a read is served beside %s", async (_, sql, reader) => {
  const { url, direct } = fileWith("create table t (a)");
  direct.exec("begin immediate");
  const { call } = await appOf({
    sources: { db: { sql: { url, pool: 2 } } },
    tools: {
      slow: { input: { required: ["a"], properties: { a: { type: "string" } } }, sql: { source: "db", ...sql } },
      read: { sql: { source: "db", query: "select count(*) as n from t", one: true } },
    },
  });
  const ending = new AbortController();
  setMaxListeners(20, ending.signal);
  const as = (id) => ({ caller: { id, claims: {}, scopes: [] }, signal: ending.signal });
  const input = { a: `${COUNTING} select count(*) from n` };
  const slow = Array.from({ length: 10 }, () => call("slow", input, as("ada")).then(said, String));
  const read = () => call("read", {}, as(reader)).then(said);
  // The first read may be ahead of the slow calls in the queue.
  expect(await Promise.race([read().then(read), ...slow])).toBe('{"n":0}');
  ending.abort();
  await Promise.all(slow);
});

describe("a bundle", () => {
  async function serveBundle(prelude) {
    const sql = (query, more) => ({ description: "A tool.", sql: { source: "db", query, ...more } });
    const tools = {
      add: sql("insert into t values ('a' || char(0) || log(100)) returning a", { write: true, one: true }),
      slow: {
        ...sql(`${COUNTING} insert into t select max(x) from (select x from n limit 5e6)`, { write: true, one: true }),
        timeout: "50ms",
      },
      all: { ...sql("select a, 9007199254740993 as n, x'01' as b from t"), select: "rows" },
    };
    const root = project({ "manifest/a.yaml": { sources: { db: { sql: { url: "sqlite:a.db" } } }, tools } });
    fileWith("create table t (a)", root);
    const { entry } = JSON.parse((await toolsheet(root, ["bundle", "--json"])).stdout);
    const host = join(project({ "host.cjs": prelude }), "host.cjs");
    const wire = await Wire.open(LEGACY, root, { command: [process.execPath, "--require", host, entry] });
    const call = async (name) => textOf(await wire.call(name));
    expect(await call("add")).toBe('{"a":"a\\u00002.0"}');
    expect(await call("slow")).toContain("timed out");
    // A thread cannot be stopped, so the file stays locked until the slow statement ends.
    await expect.poll(() => call("add"), { timeout: 60_000 }).not.toContain("locked");
    expect(JSON.parse(await call("all"))).toEqual(Array(2).fill({ a: "a\u00002.0", n: "9007199254740993", b: "AQ==" }));
    wire.child.stdin.end();
    expect(await wire.exited).toBe(0);
  }

  test("gives rows where fork throws", { timeout: 90_000 }, () =>
    serveBundle('require("child_process").fork = () => { throw new Error("The runAsNode fuse is disabled."); };'),
  );

  needs(findProgram("false"), "false")("gives rows where execPath is not Node", { timeout: 90_000 }, () =>
    serveBundle(`process.execPath = ${JSON.stringify(findProgram("false"))};`),
  );
});

test("where the driver's binary cannot load, Node's own SQLite serves, or the error names the way out", async () => {
  const script = join(project(), "worker.mjs");
  cpSync(join(CHECKOUT, "dist/sqlite-worker.js"), script);
  const argument = fileWith(
    `create table t (a); create view v as select log(100) as a, "a b" || char(0) as b`,
  ).url.slice(7);
  const link = new WorkerLink({ engine: "SQLite", script, argument, env: { NODE_NO_WARNINGS: "1" } });
  onTestFinished(() => link.close());
  const running = link.run(queryOf("select *, ? as c from v", ["\0c"], false));
  if (process.getBuiltinModule("node:sqlite")) expect((await running).rows).toEqual([{ a: 2, b: "a b\0", c: "\0c" }]);
  else await expect(running).rejects.toThrow("Use Node 24");
});
