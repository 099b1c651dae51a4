// What is particular to MySQL and MariaDB. sql-engines.test.js has what they share with the other engines.

import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { Database } from "../../src/bindings/sql/database.js";
import { driver } from "../../src/bindings/sql/mysql/index.js";
import { readUrl, warningsOf } from "../../src/bindings/sql/mysql/url.js";
import { messageOf } from "../../src/util/errors.js";
import { appOf, said } from "../support/app.js";
import { LEGACY, officialClient, textOf } from "../support/clients.js";
import { COUNTING, HAS_MARIADB, mariadbTest as it, MYSQLD, startMariadb } from "../support/mariadb.js";
import { startPasswordAsker } from "../support/password-asker.js";
import { makeCertificate, startRelay } from "../support/postgres.js";
import { project, toolsheet } from "../support/project.js";

const TABLE = "create table t (id int primary key, name text); insert into t values (1, 'a'), (2, 'b')";
const READ_ONLY = expect.stringContaining("read-only");
let [server, folder] = [];

beforeAll(async () => {
  if (!HAS_MARIADB) return;
  folder = project();
  makeCertificate(folder, "ca");
  makeCertificate(folder, "other");
  makeCertificate(folder, "server", { issuer: "ca", altName: "DNS:localhost" });
  makeCertificate(folder, "client", { issuer: "ca" });
  const files = { ca: "ca.pem", cert: "server.pem", key: "server.key" };
  const tls = Object.entries(files).map(([option, file]) => `--ssl-${option}=${join(folder, file)}`);
  server = await startMariadb([...tls, "--local-infile=1", "--character-set-server=latin1"]);
}, 120_000);
afterAll(() => server?.stop());

function valueIn(answer) {
  const text = said(answer);
  return text.startsWith("error") ? text : JSON.parse(text);
}

/** `sql(query, input, keys)` calls a tool with that statement, and `handle(handler)` calls a handler with the source. */
async function open(script = TABLE, url = server.url) {
  await server.recreate();
  await server.query(script);
  const sources = { db: { sql: { url, pool: 1 } } };
  async function sql(query, values = {}, { timeout, ...keys } = {}) {
    const input = { required: Object.keys(values), properties: { a: {}, b: {} } };
    const { call } = await appOf({ sources, tools: { t: { input, timeout, sql: { source: "db", query, ...keys } } } });
    return valueIn(await call("t", values));
  }
  let current;
  const { call } = await appOf(
    { sources, tools: { t: { handler: "t.ts" } } },
    { t: (_, { sources }) => current(sources.db) },
  );
  async function handle(handler) {
    current = handler;
    return valueIn(await call("t", {}));
  }
  const ids = async () => (await server.query("select id from t order by id")).map(({ id }) => id);
  return { sql, handle, ids, write: (query, values, keys) => sql(query, values, { write: true, ...keys }) };
}

/** A source without a manifest. Each method gives rows, or the message of its failure. */
function databaseAt(url, options) {
  const database = new Database(driver(url, { root: folder }), { pool: 1, ...options });
  onTestFinished(() => database.close());
  const { signal } = new AbortController();
  const limits = { values: [], maxRows: 10, maxCharacters: 10_000, maxBytes: 10_000 };
  const by = (method, write) => (text) =>
    database[method]({ ...limits, pieces: [text], write }, signal).then(({ rows }) => rows, messageOf);
  return { read: by("run", false), write: by("run", true), adHoc: by("runAdHoc"), undo: () => database.undo() };
}
const running = (start) => server.query(`select id from information_schema.processlist where info like '${start}%'`);

it("values are bound by the server, and act as their literals would", async () => {
  const { sql, write, handle } = await open();
  const text = "\\'; -- ? 🦆";
  const literals = await sql("select ${input.a} + 0.2 as sum, ${input.b} as text", { a: 0.1, b: text });
  expect(literals.rows).toEqual([{ sum: 0.3, text }]);
  // A column with no name takes that of its expression, as the server received it.
  expect((await sql("select ${input.b}", { b: text })).rows).toEqual([{ "?": text }]);
  expect(await handle((db) => db.query`select id from t limit ${undefined}`)).toMatch(
    /^error: .*limit or an offset has no value/,
  );
  await write("update t set name = ${input.a} where id = 1", { a: [text, { b: null }] });
  expect(JSON.parse((await server.query("select name from t"))[0].name)).toEqual([text, { b: null }]);
});

it("numbers are exact, and dates are as stored", async () => {
  const columns = {
    big: ["bigint unsigned", "18446744073709551615", "18446744073709551615"],
    next: ["bigint", "9007199254740993", "9007199254740993"],
    price: ["decimal(10, 2)", "-1.50", -1.5],
    fine: ["decimal(30, 20)", "0.12345678901234567891", "0.12345678901234567891"],
    single: ["float", "1.1", 1.1],
    flag: ["bit(1)", "b'1'", 1],
    bits: ["bit(64)", "x'ffffffffffffffff'", "18446744073709551615"],
    at: ["datetime(6)", "'2026-03-29 02:30:00.000120'", "2026-03-29 02:30:00.000120"],
    midnight: ["datetime", "'2026-01-01'", "2026-01-01 00:00:00"],
    span: ["time", "'-838:59:59'", "-838:59:59"],
    doc: ["json", `'{"id": 9007199254740993, "é": [1.5]}'`, { id: "9007199254740993", é: [1.5] }],
    code: ["varchar(5) collate utf8mb4_bin", "'é'", "é"],
    bytes: ["varbinary(2)", "x'00ff'", "AP8="],
    none: ["json", "null", null],
  };
  const entries = Object.entries(columns);
  const { sql } = await open(`create table v (${entries.map(([name, [type]]) => `${name} ${type}`)});
    insert into v values (${entries.map(([, [, literal]]) => literal)})`);
  const find = async (a) => (await sql("select * from v where next = ${input.a}", { a })).rows;
  expect(await find("9007199254740993")).toEqual([
    Object.fromEntries(entries.map(([name, [, , value]]) => [name, value])),
  ]);
  expect(await find("9007199254740992")).toEqual([]);
});

it("a bit is the same number in a column and in an expression", async () => {
  // The bytes of 12594 are the digits "12".
  const { sql } = await open("create table b (a bit(1), w bit(16)); insert into b values (1, 12594), (0, 5)");
  const cases = {
    "max(a), min(a), max(w) from b": [1, 0, 12594],
    "w, ifnull(w, w), if(a, a, a), case when a then a end, (select min(a) from b) from b where a": [
      12594, 12594, 1, 1, 0,
    ],
    "max(w) from b group by a + 0 order by 1 desc": [12594],
    "max(a) over () from b": [1],
    "ifnull(a, a), ifnull(w, w) from b where w = 5": [0, 5],
  };
  for (const [query, row] of Object.entries(cases))
    expect([query, Object.values((await sql(`select ${query}`)).rows[0])]).toEqual([query, row]);
});

it("changes counts each matched row once, changed or not", async () => {
  const { write } = await open();
  const statements = [
    "update t set name = name where id = 1",
    "replace into t values (1, 'c')",
    "insert into t values (1, 'd') on duplicate key update name = 'd'",
    "insert ignore into t values (1, 'e'), (3, 'e')",
  ];
  for (const query of statements)
    expect([query, await write(query, {}, { one: true })]).toEqual([query, { changes: 1 }]);
  expect((await write("replace into t values (1, 'f'), (2, 'f')")).changes).toBe(2);
});

it("# comments and backslashes either work or are refused, and never bind wrongly", async () => {
  const { sql } = await open();
  const input = { a: 1, b: 2 };
  expect((await sql("select # not ${input.a}\n ${input.b} as b # don't", input)).rows).toEqual([{ b: 2 }]);
  expect((await sql("select ${input.a} as a, 'it\\'s \\\\' as b", input)).rows).toEqual([{ a: 1, b: "it's \\" }]);
  for (const query of [
    "select 'a\\' ${input.a} \\'b'",
    "select # don't\n '${input.a}'",
    "select 'a\\' -- ${input.a}\n'",
  ])
    expect(await sql(query, input)).toContain("Write a quote in a string as ''");
  expect(await sql("select 5--1 + ${input.a}", input)).toContain("only before a space");
  expect(await sql("select 1 /*! + ${input.a} */", input)).toContain("/*! comment cannot be used");

  await server.query("set global sql_mode = 'NO_BACKSLASH_ESCAPES'");
  onTestFinished(() => server.query("set global sql_mode = default"));
  expect((await sql("select 'a\\' as a, ${input.b} as b", input)).rows).toEqual([{ a: "a\\", b: 2 }]);
});

it("without write nothing changes, even for root, by a function, or inside a transaction that writes", async () => {
  const { ids } = await open(`${TABLE}; create function wipe() returns int begin delete from t; return 1; end;
    create procedure drop_it() drop table t; create procedure list_it() select id from t where id = 2`);
  const file = join(project(), "out");
  const statements = [
    "drop table t",
    "truncate t",
    "set global max_connections = 50",
    "select wipe()",
    "call drop_it()",
    `select 1 into outfile '${file}'`,
    `(select 1) union (select 2) into outfile '${file}'`,
    `with x as (select 1) select * from x into dumpfile '${file}'`,
  ];
  const [alone, inside] = [databaseAt(server.url), databaseAt(server.url, { isRehearsal: true })];
  await inside.write("do 0");
  for (const { read } of [alone, inside])
    for (const text of statements)
      expect([text, await read(text)]).toEqual([text, expect.stringMatching(/read.only/i)]);
  expect(await alone.read("call list_it()")).toEqual([{ id: 2 }]);

  // No other session can see a temporary table.
  await inside.write("create temporary table own select 1 as n");
  await inside.read("select wipe() from own");
  expect(await inside.read("select count(*) as n from t, own")).toEqual([{ n: 2 }]);
  await inside.undo();
  expect([await ids(), existsSync(file)]).toEqual([[1, 2], false]);
});

it("DDL runs alone, but never commits a transaction or a test's writes unseen", async () => {
  const { write, handle, ids } = await open(`${TABLE}; create procedure keep() begin commit; start transaction; end`);
  expect(await write("create table u (a int)")).toMatchObject({ changes: 0 });
  const after = (text) =>
    handle((db) => db.transaction(async (tx) => [await tx.query("delete from t"), await tx.query(text)]));
  for (const text of [
    "drop table u",
    "lock tables u write",
    "set @a = 1, autocommit = 1",
    "# why\ncommit",
    "analyze table u",
  ])
    expect(await after(text)).toContain("could make MySQL commit");
  const rehearsal = databaseAt(server.url, { isRehearsal: true });
  await rehearsal.write("delete from t");
  expect(await rehearsal.write("drop table u")).toContain("could make MySQL commit");
  await rehearsal.undo();
  expect(await ids()).toEqual([1, 2]);
  expect(await after("call keep()")).toMatch(/ended inside the procedure.*may have/s);
});

it("a deadlock ends the transaction, even if the handler catches it and goes on", async () => {
  const { handle, ids } = await open();
  const answer = await handle((db) =>
    db.transaction(async (tx) => {
      await tx.query("update t set name = 'x' where id = 1");
      // The server gives up the transaction that has done less.
      await server.query("begin; insert into t (id) values (7), (8), (9); update t set name = 'y' where id = 2");
      const other = server.query("update t set name = 'y' where id = 1; rollback");
      await tx.query("update t set name = 'x' where id = 2").catch(() => {});
      await other;
      await tx.query("insert into t (id) values (3)");
    }),
  );
  expect([answer, await ids()]).toEqual([expect.stringMatching(/^error: .*Deadlock.*rolled back/), [1, 2]]);
});

it("a transaction still reads while DDL waits for it", { timeout: 60_000 }, async () => {
  await open();
  const { write, read, undo } = databaseAt(server.url, { isRehearsal: true });
  await write("delete from t where id = 1");
  const dropping = databaseAt(server.url).write("drop table t");
  await expect.poll(() => running("drop table")).toHaveLength(1);
  // Node 20 collects a timeout's signal if only `AbortSignal.any` refers to it.
  setFlagsFromString("--expose-gc");
  const collecting = setInterval(runInNewContext("gc"), 300);
  onTestFinished(() => clearInterval(collecting));
  expect(await read("select id from t")).toEqual([{ id: 2 }]);
  await undo();
  expect(await dropping).toEqual([]);
});

it("a timeout kills a write on the server, and it changes nothing", async () => {
  const { write, ids } = await open();
  expect(await write("delete from t where id = 1 or sleep(60)", {}, { timeout: "2s" })).toContain("timed out");
  await expect.poll(() => running("delete"), { timeout: 4000 }).toEqual([]);
  expect(await ids()).toEqual([1, 2]);
});

it("reading stops within a huge row, and at the cap inside a transaction, which lives on", async () => {
  await open();
  expect(
    await databaseAt(server.url).read("select repeat('a', 10) as a union all select repeat('b', 8000000)"),
  ).toHaveLength(1);
  expect(await databaseAt(server.url).write("select repeat('b', 8000000)")).toContain("limits.response");
  const { write, read } = databaseAt(server.url, { isRehearsal: true });
  await write("delete from t where id = 1");
  expect(await read(`${COUNTING} select x from n`)).toHaveLength(10);
  expect([await running("with digit"), await read("select id from t")]).toEqual([[], [{ id: 2 }]]);
});

it("a recursion that the server cuts short is an error", async () => {
  await open();
  const count = (last) =>
    databaseAt(server.url).read(
      `with recursive n(x) as (select 1 union all select x + 1 from n where x < ${last}) select count(*) as n from n`,
    );
  expect([await count(500), await count(5000)]).toEqual([[{ n: 500 }], expect.stringMatching(/max_recursi/)]);
  await server.query(`create view deep as with recursive n(x) as (select 1 union all select x + 1 from n where x < 5000)
    select count(*) as n from n; create procedure go_deep() select * from deep;
    create function depth() returns int return (select n from deep)`);
  for (const text of ["select * from deep", "call go_deep()", "select depth()"])
    expect([text, await databaseAt(server.url).read(text)]).toEqual([text, expect.stringMatching(/max_recursi/)]);
});

it("a value that the server cuts short is an error, in a view, a write and a part of the rows too", async () => {
  const { sql, handle, ids } = await open(`${TABLE}; create view joined as
    select group_concat(repeat(name, 1100000)) as text from t; create view lengths as select length(text) as n from joined`);
  const CUT = expect.stringMatching(/^error: .*was cut by.*group_concat_max_len/i);
  expect(await sql("select n from lengths")).toEqual(CUT);
  expect(await sql(`${COUNTING} select (select n from lengths) as l, x from n`, {}, { maxRows: 1 })).toEqual(CUT);
  expect(await sql("select repeat('a', @@max_allowed_packet + 1)")).toMatch(/^error: .*max_allowed_packet/);
  const noisy = `${COUNTING} select sum(1 / (x - x)), group_concat(x) from (select x from n limit 2000) as some_rows`;
  expect(await sql(noisy)).toMatch(/^error: .*too many warnings.*Division by 0/);
  const goOnAfter = (text) =>
    handle((db) => db.transaction((tx) => tx.query(text).catch(async () => (await tx.query("select 1 as n")).rows)));
  expect(await goOnAfter("select n from lengths")).toEqual([{ n: 1 }]);
  const insert = "insert ignore into t (id) select n from lengths";
  expect([await sql(insert, {}, { write: true }), await goOnAfter(insert), await ids()]).toEqual([CUT, CUT, [1, 2]]);
  expect((await sql("select group_concat(name order by id) as a, 1 / 0 as b from t")).rows).toEqual([
    { a: "a,b", b: null },
  ]);
});

it.for(["+02:00", "+00:00", "-09:30"])("a date-time input and a Date are the same instant at %s", async (zone) => {
  await server.query(`set global time_zone = '${zone}'`);
  onTestFinished(() => server.query("set global time_zone = default"));
  const { handle } = await open("create table e (at timestamp(6) null, far datetime)");
  const input = {
    required: ["a"],
    properties: { a: { properties: { at: { type: "string", format: "date-time" } }, required: ["at"] } },
  };
  const tool = (query, write) => ({ input, sql: { source: "db", query, write, one: true } });
  const { call } = await appOf({
    sources: { db: { sql: { url: server.url } } },
    tools: {
      add: tool("insert into e (at) values (${input.a.at})", true),
      count: tool("select count(*) as n from e where at = ${input.a.at}"),
      show: tool("select ${input.a.at} as text"),
    },
  });
  const use = async (name, at) => valueIn(await call(name, { a: { at } }));
  await use("add", "2026-01-02T04:00:00.25+02:00");
  await handle((db) =>
    db.transaction((tx) => tx.query`insert into e (at) values (${new Date("2026-01-02T02:00:00.25Z")})`),
  );
  expect(await server.query("select unix_timestamp(at) + 0e0 as n from e")).toEqual(
    Array(2).fill({ n: 1767319200.25 }),
  );
  for (const at of ["2026-01-02T02:00:00.250Z", "2026-01-01t21:00:00.25-05:00"])
    expect(await use("count", at)).toEqual({ n: 2 });
  for (const year of [1950, 2090])
    expect(await use("show", `${year}-06-01T12:00:00${zone}`)).toEqual({ text: `${year}-06-01 12:00:00` });

  // Text that nobody declared to be a time is compared rightly, or not at all.
  const find = (at) => handle(async (db) => (await db.query`select 1 from e where at = ${at}`).rows.length);
  const misread = expect.stringContaining("ignores the time zone");
  expect(await find("2026-01-02T07:00:00.25+05:00")).toEqual(MYSQLD ? 2 : misread);
  expect(await find("2026-01-02T02:00:00.25Z")).toEqual(MYSQLD || zone === "+00:00" ? 2 : misread);
});

it("an instant follows summer time, and fails in the hour that comes twice", async () => {
  await server.query(`insert into mysql.time_zone values (900, 'N'); insert into mysql.time_zone_name values ('Own', 900);
    insert into mysql.time_zone_transition_type values (900, 0, 3600, 0, 'W'), (900, 1, 7200, 1, 'S');
    insert into mysql.time_zone_transition values (900, 1774746000, 1), (900, 1792890000, 0); set global time_zone = 'Own'`);
  onTestFinished(() => server.query("set global time_zone = default"));
  const { handle } = await open();
  const local = (at) => handle(async (db) => (await db.query`select ${new Date(at)} as a`).rows.map(({ a }) => a));
  expect(await local("2026-01-01T10:00Z")).toEqual(["2026-01-01 11:00:00.000"]);
  expect(await local("2026-07-01T10:00Z")).toEqual(["2026-07-01 12:00:00.000"]);
  expect([await local("2026-10-25T00:30Z"), await local("2026-10-25T01:30Z")]).toEqual([
    ["2026-10-25 02:30:00.000"],
    expect.stringContaining("time zone repeats"),
  ]);
});

it("last_insert_id() is the id or an error, and never 0", async () => {
  const { sql, write } = await open("create table p (id int auto_increment primary key); create table c (p int)");
  const step = (query) => ({ sql: { source: "db", query, write: true } });
  const steps = { a: step("insert into p values ()"), b: step("insert into c values (LAST_INSERT_ID ( ))") };
  const read = (query) => ({ sql: { source: "db", query } });
  const { call } = await appOf({
    sources: { db: { sql: { url: server.url } } },
    tools: {
      apart: { steps },
      together: { transaction: "db", steps },
      none: { transaction: "db", steps: { ...steps, a: step("insert ignore into p values (1)") } },
      found: {
        transaction: "db",
        steps: { a: read("select sql_calc_found_rows * from p limit 1"), b: read("select found_rows() as n") },
        select: "b.rows[0].n",
      },
    },
  });
  expect(said(await call("apart"))).toMatch(/^error: .*one `transaction` with the insert/);
  expect(said(await call("none"))).toMatch(/^error: .*no id to give/);
  await call("together");
  expect([await server.query("select p from c"), said(await call("found"))]).toEqual([[{ p: 2 }], "2"]);
  for (const name of ["row_count()", "found_rows()", "@@identity"])
    expect(await sql(`select ${name}`)).toMatch(/^error/);
  expect(await write("create view own as select last_insert_id() as id")).toMatchObject({
    changes: 0,
  });
});

it("a filter works on the text of a view that the server's own client made", async () => {
  const { sql } = await open(`${TABLE}; set names utf8mb4;
    create view v as select id, case when id = 1 then 'open' else 'shut' end as state from t`);
  expect((await sql("select id from v where state = ${input.a} or state = 'none'", { a: "open" })).rows).toEqual([
    { id: 1 },
  ]);
});

it("every call has what init_connect sets", async () => {
  await open(`create user plain; grant select on app.* to plain; set global init_connect = 'set time_zone = "+09:00"'`);
  onTestFinished(() => server.query("set global init_connect = ''"));
  const { read } = databaseAt(server.urlOf("plain"));
  for (const _ of [1, 2]) expect(await read("select @@time_zone as zone")).toEqual([{ zone: "+09:00" }]);
});

it("a password goes as plain text only if the URL allows it, and only under TLS", async () => {
  const passwordsSent = async (hasTls, query) => {
    const asker = await startPasswordAsker(hasTls && folder);
    const answer = await databaseAt(`mysql://a:token@127.0.0.1:${asker.port}/app?${query}`).read("select 1");
    return [asker.passwords, answer.includes("enable-cleartext-plugin=true, over TLS")];
  };
  const allowed = "enable-cleartext-plugin=true";
  expect(await passwordsSent(true, allowed)).toEqual([["token"], false]);
  for (const [hasTls, query] of [
    [true, ""],
    [true, `${allowed}&ssl-mode=DISABLED`],
    [false, allowed],
  ])
    expect(await passwordsSent(hasTls, query)).toEqual([[], true]);
});

it("the next caller gets a clean session", async () => {
  await open();
  const { read, write } = databaseAt(server.url);
  const state = "select @a as a, is_used_lock('l') as held, database() as db, @@time_zone as zone, '🦆' as duck";
  const [first, connection] = [await read(state), await read("select connection_id()")];
  expect(first).toMatchObject([{ db: "app", duck: "🦆" }]);
  await read("select @a := 1, get_lock('l', 0)");
  expect([await read(state), await read("select connection_id()")]).toEqual([first, connection]);
  for (const text of [
    "set time_zone = '+09:00'",
    "set names latin1",
    "use mysql",
    "create temporary table t (a int)",
  ]) {
    await write(text);
    expect([await read(state), await read("select id from t")]).toEqual([first, [{ id: 1 }, { id: 2 }]]);
  }
});

it("a write that may have taken effect says so, and one that cannot have does not", async () => {
  const relay = await startRelay(server);
  const { write, ids } = await open(
    `${TABLE}; create table old (id int primary key) engine = MyISAM`,
    `mysql://root@127.0.0.1:${new URL(relay.url).port}/app?ssl-mode=disabled`,
  );
  relay.cutAfter = "lost";
  expect(await write("insert into t values (3, ${input.a})", { a: "lost" })).toMatch(/^error: (?!.*may have)/s);
  expect(await write("insert into t (id) values (3), (1)")).toMatch(/^error: .*Duplicate(?!.*may have)/s);
  expect(await write("insert into old values (1), (1)")).toMatch(/Duplicate.*may have/s);
  relay.cutAfter = "commit";
  expect([await write("insert into t (id) values (4)"), await ids()]).toEqual([
    expect.stringContaining("may have"),
    [1, 2, 4],
  ]);
});

it("the server gets no local file, and no second statement", async () => {
  const { ids } = await open();
  const file = join(project(), "rows");
  writeFileSync(file, "3\tc\n");
  const { write } = databaseAt(server.url);
  expect(await write(`load data local infile '${file}' into table t`)).toMatch(/not allowed|disabled|not supported/);
  expect([await write("do 0; delete from t"), await ids()]).toEqual([expect.stringContaining("syntax"), [1, 2]]);
});

it("adHoc refuses a user with rights to the server, through any role too", async () => {
  await open(`${TABLE}; create role files, middle, harmless; grant file on *.* to files; grant files to middle;
    create user direct, nested, hashes, fit; grant super on *.* to direct; grant middle to nested;
    grant select on mysql.* to hashes; grant select on app.* to direct, nested, hashes, harmless; grant harmless to fit;
    set default role harmless ${MYSQLD ? "to" : "for"} fit`);
  const ask = (user) => databaseAt(server.urlOf(user)).adHoc("select count(*) as n from t");
  expect(await Promise.all(["root", "direct", "nested", "hashes", "fit"].map(ask))).toEqual([
    expect.stringContaining("grant select, show view on DATABASE.* to reader"),
    expect.stringContaining("SUPER on *.*"),
    expect.stringContaining("FILE on *.*"),
    expect.stringMatching(/SELECT on .mysql/),
    [{ n: 2 }],
  ]);
});

it("adHoc cannot write through a function, and describe shows a mere reader its keys and nothing else", async () => {
  const { sql } = await open(
    `${TABLE}; create table secret (a int); create table c (t_id int, hidden int, foreign key (t_id) references t (id));
    create function wipe() returns int begin delete from t; return 1; end; create user narrow;
    grant select on t to narrow; grant select (t_id) on c to narrow; grant execute on function wipe to narrow`,
    server.urlOf("narrow"),
  );
  expect(await sql(undefined, { a: "select wipe()" }, { adHoc: "${input.a}" })).toEqual(READ_ONLY);
  // Any control character after -- starts a comment, in which a quote opens no string.
  const ask = (a) => sql(undefined, { a }, { adHoc: "${input.a}" });
  expect((await ask("select 1 as a --\x7f'\n, 2 as b -- '")).rows).toEqual([{ a: 1, b: 2 }]);
  expect(await ask("select 1 --\x7f'\n, load_file('none') -- '")).toContain("cannot read files");
  expect((await sql(undefined, { a: "show tables" }, { adHoc: "${input.a}" })).rows).toHaveLength(2);
  expect((await sql(undefined, {}, { describe: true })).tables).toMatchObject([
    { name: "c", columns: [{ name: "t_id" }] },
    { name: "t", primaryKey: ["id"] },
  ]);
});

it("ssl-mode and ssl-ca mean what they do to the mysql client", async () => {
  await open("create user signed require x509; grant select on app.* to signed");
  async function outcome(address, query) {
    const rows = await databaseAt(`mysql://${address}:${server.port}/app?${query}`).read(
      "show status like 'Ssl_cipher'",
    );
    return typeof rows === "string" ? rows : rows[0].Value ? "TLS" : "plain";
  }
  const [byName, byNumber] = ["root@localhost", "root@127.0.0.1"];
  const cases = [
    [byNumber, "", /^TLS$/],
    [byNumber, "ssl-mode=DISABLED", /^plain$/],
    [byNumber, `socket=${server.socket}`, /^plain$/],
    [byNumber, "ssl-mode=REQUIRED&ssl-ca=other.pem", /^TLS$/],
    [byNumber, "ssl-ca=ca.pem", /^TLS$/],
    [byNumber, "ssl-ca=other.pem", /certificate/],
    [byNumber, "ssl-ca=none.pem", /none.pem/],
    [byName, "ssl-mode=VERIFY_IDENTITY&ssl-ca=ca.pem", /^TLS$/],
    [byNumber, "ssl-mode=VERIFY_IDENTITY&ssl-ca=ca.pem", /127.0.0.1 is not in the cert/],
    [byName, "sslMode=verify_identity", /certificate/],
    ["signed@127.0.0.1", "", /denied/],
    ["signed@127.0.0.1", "ssl-cert=client.pem&ssl-key=client.key", /^TLS$/],
  ];
  for (const [address, query, expected] of cases)
    expect([address, query, await outcome(address, query)]).toEqual([address, query, expect.stringMatching(expected)]);
});

it("a password may hold odd characters, and no error shows it", async () => {
  const password = "p@s:s#w?o%rd é+&";
  await open(`create user odd identified by '${password}'; grant select on app.* to odd`);
  const read = (text) => databaseAt(server.urlOf(`odd:${text}`)).read("select 1 as n");
  expect([await read(password), await read(encodeURIComponent(password))]).toEqual([[{ n: 1 }], [{ n: 1 }]]);
  expect([await read("hush/hush"), await read("12/hush"), await read("hush")]).toEqual([
    expect.stringMatching(/^(?!.*hush).*write \/ as %2F/),
    expect.stringMatching(/^(?!.*hush).*write \/ as %2F/),
    expect.stringMatching(/^(?!.*hush).*Access denied/),
  ]);
});

it("a bundle carries the driver and the certificate's authority", { timeout: 90_000 }, async () => {
  await open();
  const url = `mariadb://root@localhost:${server.port}/app?ssl-mode=VERIFY_IDENTITY&ssl-ca=ca.pem`;
  const count = { description: "Counts.", sql: { source: "db", query: "select count(*) as n from t", one: true } };
  const root = project({
    "manifest/a.yaml": { server: { name: "shop" }, sources: { db: { sql: { url } } }, tools: { count } },
    "ca.pem": readFileSync(join(folder, "ca.pem"), "utf8"),
  });
  const made = JSON.parse((await toolsheet(root, ["bundle", "--json"])).stdout);
  rmSync(join(root, "ca.pem"));
  const client = officialClient(LEGACY);
  await client.connect(new StdioClientTransport({ command: process.execPath, args: [made.entry], cwd: "/" }));
  onTestFinished(() => client.close());
  expect([made.packages, textOf(await client.callTool({ name: "count" }))]).toEqual([
    expect.arrayContaining(["mysql2"]),
    '{"n":2}',
  ]);
});

test("a URL is warned of if its certificate goes unverified, and refused if its TLS would be ignored", () => {
  const codes = (query) => warningsOf(`mysql://a@h/d?${query}`).map(({ code }) => code);
  expect(["ssl-mode=required", "ssl-ca=a", "ssl-mode=VERIFY_IDENTITY", "", "charset=utf8"].map(codes)).toEqual([
    ["unverified-tls"],
    ["unverified-tls"],
    [],
    [],
    ["ignored-parameter"],
  ]);
  for (const query of ["ssl=true", "sslaccept=strict", "ssl-mode=require", "ssl-mode=VERIFY_CA"])
    expect(() => readUrl(`mysql://a@h/d?${query}`)).toThrow("ssl-mode");
});
