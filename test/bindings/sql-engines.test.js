// The one suite that every engine must pass. Transactions are also in steps.test.js and app/sources.test.js.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect } from "vitest";
import { appOf, asAuthor, said } from "../support/app.js";
import { serveTools } from "../support/clients.js";
import { engines } from "../support/databases.js";
import { diagnosticsOf, project } from "../support/project.js";

const COUNTING = "with recursive n(x) as (select 1 union all select x + 1 from n)";
const SQL_INPUT = { required: ["a"], properties: { a: { type: "string" } } };

describe.each(engines())(
  "$name",
  ({ name: engine, test: it, create, missingUrl, running, writesWaitForReads, sql }) => {
    const newDatabase = (more = "") =>
      create(`create table t (id bigint, name text, done boolean, day date, data ${sql.bytes[0]});
      insert into t values (1, 'it''s', true, '2026-01-31', ${sql.bytes[1]}), (9007199254740993, 'big', false, null, null);
      ${more}`);
    const manifestOf = (url, specs) => ({
      sources: { db: { sql: { url } } },
      tools: Object.fromEntries(
        Object.entries(specs).map(([name, { timeout, select, input, ...sql }]) => [
          name,
          { timeout, select, ...(input && { input }), sql: { source: "db", ...sql } },
        ]),
      ),
    });
    async function serve(specs, { script, asReader } = {}) {
      const database = await newDatabase(script);
      const { tools, sources } = manifestOf(asReader ? database.readerUrl : database.url, specs);
      return { ...(await serveTools(tools, { sources }, { TZ: "Pacific/Auckland" })), database };
    }

    it("binds every reference, and NULL for an absent one", async () => {
      const { json } = await serve({
        find: {
          query:
            "select name from t -- ${input.list}\nwhere (${input.a} is null or name = ${input.a}) and (${input.b} is null or done = ${input.b}) order by id;",
        },
        grouped: {
          query: "select coalesce(name, ${input.a}) as k, count(*) as n from t group by 1",
          select: "rows[].n",
        },
        among: {
          query: `select name from t where id ${sql.among("${input.list}")} limit \${input.a}`,
          select: "rows[].name",
        },
      });
      expect(await json("find", { a: "it's" })).toEqual({ rows: [{ name: "it's" }], truncated: false });
      expect((await json("find", { a: "' or 1=1; drop table t; --" })).rows).toEqual([]);
      expect([(await json("find")).rows.length, (await json("find", { b: false })).rows]).toEqual([
        2,
        [{ name: "big" }],
      ]);
      expect(await json("among", { list: [1, 2], a: 5 })).toEqual(["it's"]);
      expect(await json("grouped", { a: "x" })).toEqual([1, 1]);
    });

    it("refuses a list as an item of `in`, wherever it comes from", async () => {
      const { url, query } = await newDatabase();
      const drop = (test) => ({ sql: { source: "db", write: true, query: `delete from t where ${test}` } });
      const keep = { sql: { source: "db", query: "select name from t" }, select: "rows[].name" };
      const handlers = {
        tagged: (_, { sources }) => sources.db.query`select id from t where name in (${["big"]})`,
        text: (_, { sources }) => sources.db.query("select id from t where name in (?, ?)", ["a", ["big"]]),
        fine: (_, { sources }) =>
          sources.db.query(`select name from t where id in ($1) and id ${sql.among("$2")}`, [1, [1]]),
      };
      const tools = {
        step: { steps: { keep, drop: drop("name not in (${steps.keep})") } },
        untyped: { input: { properties: { a: {} } }, ...drop("name NOT IN (lower('A'), ${input.a})") },
        ...Object.fromEntries(Object.keys(handlers).map((name) => [name, { handler: `${name}.ts` }])),
      };
      const { call } = await appOf({ sources: { db: { sql: { url } } }, tools }, handlers);
      const names = { step: "${steps.keep}", untyped: "${input.a}", tagged: "$1", text: "$2" };
      for (const [tool, name] of Object.entries(names))
        expect(said(await asAuthor(call)(tool, tool === "untyped" ? { a: ["big"] } : {}))).toContain(
          `${name} is bound as one value`,
        );
      expect([said(await call("fine")), (await query("select name from t")).length]).toEqual([
        expect.stringContaining("it's"),
        2,
      ]);
    });

    it("quotes identifiers, which can never be anything but names", async () => {
      const { call, json } = await serve({
        pick: {
          identifiers: ["a", "list"],
          query: "select ${input.list} from ${input.a} where id = ${input.b}",
          input: { required: ["a", "list"], properties: { a: {}, b: {}, list: {} } },
        },
      });
      expect((await json("pick", { a: "t", list: ["id", "name"], b: 1 })).rows).toEqual([{ id: 1, name: "it's" }]);
      expect([
        await call("pick", { a: "t; drop table t --", list: "id" }),
        await call("pick", { a: "t", list: "nmae" }),
      ]).toEqual([
        expect.stringMatching(/^error: .*t; drop table t --/),
        expect.stringMatching(/^error: .*column.*nmae/),
      ]);
      for (const a of ['t"', "t`", "t]", "t*/", "t\n", "", [], null, 1])
        expect(await call("pick", { a, list: "id" })).toMatch(/^error: a: .*expected the name/);
    });

    it("never passes some rows off as all of them", async () => {
      const some = (select) => ({ query: "select id from t order by id", maxRows: 1, select });
      const { call } = await serve({
        count: some("length(rows)"),
        first: some("rows[0].id"),
        told: some("[rows[].id, truncated]"),
        fields: some("rows[0].{n: id}"),
        column: some("rows[].truncated"),
        beyond: some("rows[1]"),
        counted: some("rows[0] && length(rows)"),
      });
      for (const name of ["count", "column", "beyond", "counted"])
        expect(await call(name), name).toMatch(/^error: .*more than the 1 row /);
      expect([await call("first"), await call("fields"), await call("told")]).toEqual(["1", '{"n":1}', "[[1],true]"]);
    });

    it("loses no digit, moves no date and drops no column", async () => {
      const { json } = await serve({
        all: { query: "select id, day, data, name as id, 1.50 as price from t order by 1" },
      });
      const [first, second] = (await json("all")).rows;
      expect([first, second.id]).toEqual([
        { id: 1, day: "2026-01-31", data: "AQI=", id_2: "it's", price: 1.5 },
        "9007199254740993",
      ]);
    });

    it("bytes from a step can be bound back", async () => {
      const { url } = await newDatabase();
      const [column, bytes] = {
        SQLite: ["hex(data)", "unhex(${steps.a.b})"],
        PostgreSQL: ["data", "decode(${steps.a.b}, 'base64')"],
      }[engine] ?? ["data", "from_base64(${steps.a.b})"];
      const step = (query, write) => ({ sql: { source: "db", one: true, query, write } });
      const steps = {
        a: step(`select ${column} as b from t where id = 1`),
        add: step(`insert into t (id, data) values (2, ${bytes})`, true),
        copy: step("select data from t where id = 2"),
      };
      const { call } = await appOf({ sources: { db: { sql: { url } } }, tools: { t: { steps, select: "copy.data" } } });
      expect(said(await call("t"))).toBe("AQI=");
    });

    it("JSON goes in as a value, and comes back whole", async () => {
      const [type, stored] = sql.json;
      const specs = {
        add: { write: true, query: "insert into j values (${input.a})" },
        get: { query: "select doc from j", one: true },
      };
      const { json } = await serve(specs, { script: `create table j (doc ${type})` });
      await json("add", { a: { a: [1] } });
      expect(await json("get")).toEqual({ doc: stored });
    });

    it("a transaction keeps all of its steps or none", async () => {
      const database = await newDatabase();
      const step = (query, one) => ({ sql: { source: "db", write: true, query, one } });
      const steps = {
        add: step("insert into t (id) values (5)"),
        drop: step("delete from t where id = ${input.a}", true),
      };
      const { call } = await serveTools(
        { move: { transaction: "db", steps } },
        { sources: { db: { sql: { url: database.url } } } },
      );
      const names = async () => (await database.query("select name from t order by id")).map(({ name }) => name);
      expect([await call("move", { a: 2 }), await names()]).toEqual([
        expect.stringContaining("rolled back"),
        ["it's", "big"],
      ]);
      expect([await call("move", { a: 1 }), await names()]).toEqual([
        expect.stringContaining('"changes":1'),
        [null, "big"],
      ]);
    });

    it("adHoc runs one query that reads, and nothing else", async () => {
      const { call, json, database } = await serve(
        { ask: { adHoc: "${input.a}", input: SQL_INPUT, maxRows: 1 } },
        { asReader: true },
      );
      expect(await json("ask", { a: "-- why?\n/* ; */ SELECT name, ';${input.a}' as x from t order by id;" })).toEqual({
        rows: [{ name: "it's", x: ";${input.a}" }],
        truncated: true,
      });
      const file = join(project(), "outside");
      const common = [
        "delete from t",
        "drop table t",
        "create table u (a int)",
        "select 1; delete from t",
        "select 1; select 2",
      ];
      const endings = [
        "commit",
        "commit; delete from t",
        "set transaction read write",
        "select 1\0; delete from t",
        "",
      ];
      for (const a of [...common, ...endings, sql.hiddenWrite, ...sql.escapes(file)])
        expect([a, await call("ask", { a })]).toEqual([a, expect.stringMatching(/^error: /)]);
      expect([(await database.query("select name from t")).length, existsSync(file)]).toEqual([2, false]);
      expect((await json("ask", { a: "select count(*) as n from t" })).rows).toEqual([{ n: 2 }]);
    });

    it("describe gives the tables, columns, keys and comments", async () => {
      const script = `create table p (b integer not null, a integer not null, primary key (a, b));
      create table c (id integer primary key, x integer, y integer, foreign key (y, x) references p (a, b));
      create view v as select name from t; ${sql.comment ?? ""}`;
      const { call, json, database } = await serve(
        { all: { describe: true }, some: { describe: "${input.a}" } },
        { script, asReader: true },
      );
      const { tables, truncated } = await json("all");
      expect([tables.map(({ name }) => name), truncated]).toEqual([["c", "p", "t", "v"], false]);
      const integer = expect.stringMatching(/^int/i);
      expect(tables[0]).toEqual({
        name: "c",
        columns: [
          { name: "id", type: integer, notNull: true },
          { name: "x", type: integer },
          { name: "y", type: integer },
        ],
        primaryKey: ["id"],
        foreignKeys: [{ columns: ["y", "x"], table: "p", references: ["a", "b"] }],
      });
      expect([tables[1].primaryKey, tables[3].view]).toEqual([["a", "b"], true]);
      expect([tables[2].comment, tables[2].columns[1].comment]).toEqual(
        sql.comment ? ["Things", "Its name"] : [undefined, undefined],
      );
      expect([(await json("some", { a: "P" })).tables, (await json("some")).tables]).toEqual([[tables[1]], tables]);
      expect(await call("some", { a: "nothing" })).toContain('There is no table "nothing"');

      const [schema, quote] = { PostgreSQL: ["public", '"'], MariaDB: [database.name, "`"] }[engine] ?? ["main", '"'];
      const items = `${quote}Order Items${quote}`;
      await database.run(`create table ${items} (sku integer)`);
      if (engine === "PostgreSQL") await database.run(`grant select on ${items} to ${database.reader}`);
      for (const a of ["Order Items", items, `${schema}.${items}`, `${schema}.order items`])
        expect([a, (await json("some", { a })).tables]).toMatchObject([a, [{ columns: [{ name: "sku" }] }]]);
      expect(await call("some", { a: "other.p" })).toContain("There is no table");
    });

    it("writes only where the manifest says so", async () => {
      const { call, json } = await serve({
        sneaky: { query: sql.hiddenWrite },
        rename: { write: true, query: "update t set name = ${input.a} where name <> ${input.a}" },
        add: { write: true, maxRows: 1, query: "insert into t (id) values (5), (6), (7) returning id" },
        count: { query: "select count(*) as n from t", select: "rows[0].n" },
      });
      expect(await call("sneaky")).toMatch(/^error: .*read-?only/);
      expect([await json("rename", { a: "x" }), (await json("rename", { a: "x" })).changes]).toEqual([
        { rows: [], truncated: false, changes: 2 },
        0,
      ]);
      expect([await json("add"), await json("count")]).toEqual([{ rows: [{ id: 5 }], truncated: true, changes: 3 }, 5]);
    });

    it("stops reading at the limit, and stops an endless query while others are served", async () => {
      const { call, json } = await serve({
        rows: { query: `${sql.counting ?? COUNTING} select x from n` },
        wide: { query: `${sql.counting ?? COUNTING} select x, '${"w".repeat(1000)}' as w from n` },
        endless: { timeout: "3s", query: `${sql.counting ?? COUNTING} select count(*) from n` },
        read: { one: true, query: "select count(*) as n from t" },
        write: { write: true, query: "delete from t" },
      });
      const [rows, wide] = await Promise.all([json("rows"), json("wide")]);
      expect([rows.rows.length, rows.truncated, wide.rows.length, wide.truncated]).toEqual([1000, true, 49, true]);
      const endless = call("endless");
      if (writesWaitForReads) expect(await Promise.race([endless, json("read")])).toEqual({ n: 2 });
      const write = json("write");
      expect(await (writesWaitForReads ? write : Promise.race([endless, write]))).toMatchObject({ changes: 2 });
      expect(await endless).toContain("timed out");
      if (running) await expect.poll(running).toEqual([]);
    });

    it("check --live finds a wrong table and an undeclared write, and changes nothing", async () => {
      const specs = {
        good: { write: true, query: "delete from t" },
        plan: { query: "explain select 1" },
        typo: { query: "select * from tickets" },
        writes: { query: "delete from t" },
        named: {
          identifiers: ["a"],
          query: "select nmae from ${input.a}",
          input: { properties: { a: { examples: ["t"] } }, required: ["a"] },
        },
        unknowable: {
          identifiers: ["a"],
          query: "select 1 from ${input.a}",
          input: { required: ["a"], properties: { a: {} } },
        },
      };
      const manifest = manifestOf((await newDatabase()).url, specs);
      const root = project({ "manifest/a.yaml": manifest });
      expect(await diagnosticsOf(root)).toEqual([]);
      expect((await diagnosticsOf(root, "--live")).map(({ message }) => message)).toEqual([
        expect.stringMatching(/^typo: .*tickets/),
        expect.stringContaining("write: true"),
        expect.stringMatching(/^named: .*nmae/),
        expect.stringMatching(/^unknowable: .*without a name/),
      ]);
      const { json } = await serveTools(
        { all: { sql: { source: "db", query: "select id from t" } } },
        { sources: manifest.sources },
      );
      expect((await json("all")).rows).toHaveLength(2);
    });

    it("a database that is not there fails only its own entries, and is not created", async () => {
      const url = await missingUrl();
      const { tools, sources } = manifestOf(url, { write: { write: true, query: "create table t (a int)" } });
      const { call, root } = await serveTools({ ...tools, other: { text: "fine" } }, { sources });
      expect([await call("write"), await call("other")]).toEqual([
        expect.stringMatching(/does not exist|could not be reached/),
        "fine",
      ]);
      expect([
        existsSync(join(root, "none.db")),
        (await diagnosticsOf(root, "--live")).map(({ code }) => code),
      ]).toEqual([false, ["source-down"]]);
    });
  },
);
