// What is particular to DuckDB. It also runs the suite in sql-engines.test.js.

import { cpSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { DuckDBInstance } from "@duckdb/node-api";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { appOf, said } from "../support/app.js";
import { LEGACY, serveTools, textOf, Wire } from "../support/clients.js";
import { duckdbEngine } from "../support/databases.js";
import { BIN, baseEnv, CHECKOUT, diagnosticsOf, exec, project, toolsheet, write } from "../support/project.js";

const { create } = duckdbEngine();
const TABLE = "create table t (a integer unique); create sequence s";
const SECRET = "hunter2-secret";
const input = { required: ["a"], properties: { a: { type: "string" } } };
const sql = (spec) => ({ sql: { source: "db", ...spec } });
const ask = { input, ...sql({ adHoc: "${input.a}" }) };
const add = sql({ write: true, query: "insert into t values (${input.a})" });
const count = sql({ query: "select count(*) as n from t", one: true });
const refuse = () => Promise.reject(new Error("No."));

/** An app in this process, whose handler `run` calls what it is given with the source and the context. */
async function withHandler(script = TABLE, tools = {}) {
  const database = await create(script);
  const handler = vi.fn();
  const { call } = await appOf(
    { sources: { db: { sql: { url: database.url } } }, tools: { run: { handler: "run.ts" }, ...tools } },
    { run: (_, context) => handler(context.sources.db, context) },
  );
  async function run(work) {
    let outcome;
    handler.mockImplementationOnce(async (...args) => {
      outcome = await work(...args).catch((error) => `error: ${error.message}`);
    });
    await call("run");
    return outcome;
  }
  const kept = async () => (await database.query("select a from t order by a")).map(({ a }) => a);
  return { run, kept, database, text: async (...args) => said(await call(...args)) };
}

describe("values", () => {
  test("every type comes back exactly", async () => {
    const expected = {
      "170141183460469231731687303715884105727::hugeint": "170141183460469231731687303715884105727",
      "sum(2)": 2,
      "18446744073709551615::ubigint": "18446744073709551615",
      "-0.05::decimal(38, 10)": -0.05,
      "1234567890.0123456789::decimal(38, 10)": "1234567890.0123456789",
      "1.1::float": 1.1,
      "'nan'::double": "NaN",
      "timestamp '2026-01-31 23:59:59.000001'": "2026-01-31 23:59:59.000001",
      "timestamptz '2026-01-31 10:00+02'": "2026-01-31 08:00:00+00",
      "'-infinity'::date": "-infinity",
      "interval '1 day 2 hours'": "1 day 02:00:00",
      "'00000000-0000-0000-0000-00000000000f'::uuid": "00000000-0000-0000-0000-00000000000f",
      "'{\"id\": 12345678901234567890}'::json": { id: "12345678901234567890" },
      "[{n: 9007199254740993, b: '\\x01\\x02'::blob, j: '[1]'::json}, null]": [
        { n: "9007199254740993", b: "AQI=", j: [1] },
        null,
      ],
      "map {date '2026-01-31': [1.5]}": { "2026-01-31": [1.5] },
      "row(1, 'a')": [1, "a"],
      "[1, 2]::int[2]": [1, 2],
      "union_value(n := 3)": 3,
      "{a: 1::bigint}::variant": { a: 1 },
    };
    const query = `select ${Object.keys(expected).map((text, index) => `${text} as c${index}`)}`;
    const sources = { db: { sql: { url: "duckdb:" } } };
    const { json } = await serveTools({ all: sql({ query, one: true }) }, { sources }, { TZ: "Pacific/Auckland" });
    expect(Object.values(await json("all"))).toEqual(Object.values(expected));
  });

  test("a fraction acts as its literal would, and a double keeps every digit", async () => {
    const { run } = await withHandler("create table t as select 123456789012345678.91 as amount, 0.50 as price");
    const { rows } = await run(
      (db) => db.query`select amount + ${0.01} as sum, round(price * ${1.15}, 2) as gross, ${-0.5} as half,
        ${0.1 + 0.2}::double as long, ${1e-7} as tiny, 0.1::double = ${0.1} as same, ${[10, 0.25]} as list from t`,
    );
    const [sum, list] = ["123456789012345678.92", [10, 0.25]];
    expect(rows).toEqual([{ sum, gross: 0.58, half: -0.5, long: 0.1 + 0.2, tiny: 1e-7, same: true, list }]);
    const products = await run(
      (db) => db.query`select 9999999999999999.99::decimal(18, 2) * ${1.5} as wide,
        round(25000.00::decimal(12, 2) * ${0.921234567891}, 2) as rate`,
    );
    expect(products.rows).toEqual([{ wide: "14999999999999999.985", rate: 23030.86 }]);
  });

  test("a list is bound as a list, or as JSON where that is wanted", async () => {
    const { run } = await withHandler("create table t (a int, j json, l text[], s struct(x int))");
    const rows = await run((db) =>
      db.transaction(async (tx) => {
        await tx.query`insert into t values (1, ${[1, { a: "b" }]}, ${["x,y", null, "'"]}, ${{ x: 2 }})`;
        const { rows } = await tx.query`select *, ${[1, 2.5]} as mixed, ${[[], [2 ** 40]]} as nested,
          ${[1, "a"]}::json as json, a = any(${[]}) as in_none, ${1e21} as large,
          date '2026-01-31' = any(${["2026-01-31"]}::date[]) as in_days from t`;
        return rows;
      }),
    );
    expect(rows).toEqual([
      {
        a: 1,
        j: [1, { a: "b" }],
        l: ["x,y", null, "'"],
        s: { x: 2 },
        mixed: [1, 2.5],
        nested: [[], [2 ** 40]],
        json: [1, "a"],
        in_none: false,
        large: 1e21,
        in_days: true,
      },
    ]);
  });

  test("an error late in a result fails the call, and does not end the rows early", async () => {
    const query = "select if(range = 3000000, error('late'), range) from range(4000000) where range % 5000 = 0";
    const { text } = await withHandler(TABLE, { late: sql({ query }) });
    expect(await text("late")).toMatch(/^error: .*late/);
  });
});

describe("files", () => {
  const FILES = {
    ".env": `TOKEN=${SECRET}`,
    "private.csv": `a\n${SECRET}`,
    "data-old/a.csv": `a\n${SECRET}`,
    "data/a.csv": "id,name\n1,Zoë\n",
    "one.csv": "n\n7\n",
  };
  const serve = (tools, files, url = "duckdb:", named = ["data/", "one.csv"]) =>
    serveTools({ ask, ...tools }, { files: { ...FILES, ...files }, sources: { db: { sql: { url, files: named } } } });

  test("only what files names can be read, from the root, wherever the server was started", async () => {
    const { root, call } = await serve({ get: sql({ query: "from read_csv(${input.a})" }) });
    symlinkSync(join(root, ".env"), join(root, "data/link.csv"));
    symlinkSync(root, join(root, "data/up"));
    const outside = [
      ".env",
      "private.csv",
      join(root, ".env"),
      `file://${root}/.env`,
      "data/../.env",
      "data-old/a.csv",
    ];
    const roundabout = ["*.csv", "data*/a.csv", "data/*/../../.env", "data/link.csv", "data/l*", "data/up/.env"];
    for (const path of [...outside, ...roundabout]) {
      const answers = [await call("get", { a: path }), await call("ask", { a: `from read_text('${path}')` })];
      expect([path, answers[0]]).toEqual([path, expect.stringMatching(/^error: /)]);
      expect([path, answers.join()]).toEqual([path, expect.not.stringContaining(SECRET)]);
    }
    expect(await call("get", { a: ".env" })).toContain("only the data files that this server offers");

    // The server's working directory is /.
    const answer = await call("ask", { a: "select name, n from 'data/a*.csv', 'one.csv'" });
    expect(JSON.parse(answer).rows).toEqual([{ name: "Zoë", n: 7 }]);
  });

  test("files cannot take in the root or its .env, or name what is not there", async () => {
    const names = [".", "..", ".env", "whole", "data/*.csv"];
    const sources = Object.fromEntries(
      names.map((_, index) => [`s${index}`, { sql: { url: "duckdb:", files: [`\${env.F${index}}`] } }]),
    );
    const tools = Object.fromEntries(
      Object.keys(sources).map((source) => [source, sql({ source, query: "select 1" })]),
    );
    const env = Object.fromEntries(names.map((name, index) => [`F${index}`, { default: name }]));
    const { root, call, wire } = await serveTools(tools, { files: FILES, sources, env });
    symlinkSync(root, join(root, "whole"));
    expect(await Promise.all(Object.keys(tools).map((name) => call(name)))).toEqual([
      ...Array(4).fill(expect.stringContaining("not set up correctly")),
      expect.stringContaining("data/*.csv does not exist"),
    ]);
    await expect.poll(() => wire.stderr.match(/would let a query read the project's \.env/g)).toHaveLength(4);
  });

  test("no statement writes a file, attaches, loads or sets anything, even with write", async () => {
    const copy = "with x as (copy (select 1) to 'data/a.csv') select 1";
    const quoted = `'${copy.replaceAll("'", "''")}'`;
    const statements = [
      "copy t to 'data/b.csv'",
      "copy t to 'one.csv'",
      "explain analyze copy t to 'data/b.csv'",
      copy,
      copy.replace("copy", "\u00a0copy\u00a0"),
      `create table u as ${copy}`,
      `from json_execute_serialized_sql(json_serialize_sql(${quoted}))`,
      `from system.main."JSON_execute_serialized_sql" /* */ (json_serialize_sql(${quoted}))`,
      `from query('from json_execute' || '_serialized_sql(json_serialize_sql($x$${copy.replaceAll("'", "''")}$x$))')`,
      "export database 'data/out'",
      "import database 'data'",
      "pragma import_database('data')",
      "attach 'data/new.duckdb'",
      "attach ':memory:' as other",
      "use memory",
      "install httpfs",
      "load json",
      "set enable_external_access = true",
      "reset lock_configuration",
      "set variable a = 1",
      "pragma enable_profiling",
      "call enable_logging(storage = 'file', storage_path = 'data/logs')",
      "create persistent secret (type http, bearer_token 'x')",
    ];
    const tools = Object.fromEntries(statements.map((query, index) => [`w${index}`, sql({ write: true, query })]));
    const { root, call, json } = await serve(tools, { "data/schema.sql": copy }, (await create(TABLE)).url);
    const contents = () => [readdirSync(root, { recursive: true }), readFileSync(join(root, "data/a.csv"), "utf8")];
    const before = contents();
    for (const [index, a] of statements.entries()) {
      const answers = [a, await call("ask", { a }), await call(`w${index}`)];
      expect(answers).toEqual([a, ...Array(2).fill(expect.stringMatching(/^error: /))]);
    }
    expect(contents()).toEqual(before);
    const settings = `select list(value order by name) as v from duckdb_settings() where name in
      ('autoinstall_known_extensions', 'autoload_known_extensions', 'enable_external_access', 'lock_configuration')`;
    expect((await json("ask", { a: settings })).rows).toEqual([{ v: ["false", "false", "false", "true"] }]);
  });

  test("DuckDB's own ways to read are allowed, and a source with no database takes no writes", async () => {
    const { call } = await serve({ make: sql({ write: true, query: "create table u (a int)" }) });
    const reads = [
      "summarize 'one.csv'",
      "describe 'one.csv'",
      "pivot 'one.csv' on n using count(*)",
      "explain (format json) from 'one.csv'",
      `select max(update), 'copy to' as "copy" from (select 1 as update)`,
    ];
    for (const a of reads) expect([a, await call("ask", { a })]).toEqual([a, expect.stringMatching(/^{"rows":\[{/)]);
    expect([await call("make"), await call("ask", { a: "selec 1" })]).toEqual([
      expect.stringContaining("has no database file"),
      expect.stringContaining('syntax error at or near "selec"'),
    ]);
  });

  test("a partitioned table takes in no file that lies beside its folders", async () => {
    const files = { "data/year=2025/s.csv": "amount\n1\n", "data/year=2026/s.csv": "amount\n2\n" };
    const { json } = await serve({ all: sql({ describe: true }) }, files);
    const { name } = (await json("all")).tables.find((table) => table.name.includes("year"));
    expect((await json("ask", { a: `from ${name} order by year` })).rows).toEqual([
      { amount: 1, year: 2025 },
      { amount: 2, year: 2026 },
    ]);
  });

  test("describe names each table and file as a query must write it", async () => {
    const script = `create schema sales; create table sales."order" (state enum('Open')); insert into sales."order" values ('Open')`;
    const database = await create(script);
    const files = { "data/it's [1].CSV": "a\n1\n", "data/._a.csv": "\0", "data/notes.txt": "", "data/bad.parquet": "" };
    const { root, json } = await serve({ all: sql({ describe: "${input.a}" }) }, files, database.url);
    symlinkSync(join(root, "private.csv"), join(root, "data/link.csv"));
    await database.run(`copy (select 1.5 as price) to '${root}/data/p.parquet';
      copy (select range as n, range as year from range(2)) to '${root}/data/events' (format parquet, partition_by year)`);
    const { tables } = await json("all");
    expect(tables.map(({ name, columns }) => [name, columns.map(({ name, type }) => `${name} ${type}`)])).toEqual([
      ['sales."order"', ["state enum('Open')"]],
      ["'data/a.csv'", ["id bigint", "name varchar"]],
      ["'data/bad.parquet'", []],
      ["'data/events/year=*/*.parquet'", ["n bigint", "year bigint"]],
      ["'data/it''s [[]1].CSV'", ["a bigint"]],
      ["'data/p.parquet'", ["price decimal(2,1)"]],
      ["'one.csv'", ["n bigint"]],
    ]);
    expect((await json("all", { a: "data/it's [1].CSV" })).tables).toEqual([tables[4]]);
    expect(tables[2].comment).toContain("too small to be a Parquet file");
    for (const { name } of tables.filter(({ columns }) => columns.length > 0))
      expect((await json("ask", { a: `from ${name}` })).rows).not.toEqual([]);
  });
});

describe("transactions", () => {
  const insert = (tx, a) => tx.query`insert into t values (${a})`;
  const LOST = expect.stringMatching(/^error: .*whole transaction was rolled back.*no savepoints/s);

  test("undoing a part fails the whole, even if the error is caught", async () => {
    const { run, kept } = await withHandler();
    const around = (part) => (db) =>
      db.transaction(async (tx) => {
        await insert(tx, 1);
        await part(db, tx).catch(() => {});
      });
    expect(await run(around((db) => db.transaction((tx) => insert(tx, 2).then(refuse))))).toEqual(LOST);
    expect(await run(around((_, tx) => insert(tx, 1)))).toEqual(LOST);
    expect(await run(around((_, tx) => tx.query`select error('No.')`))).toEqual(LOST);
    expect(await kept()).toEqual([]);
  });

  test("a part can be undone if nothing was written before it, or in it", async () => {
    const { run, kept } = await withHandler();
    const work = (db) =>
      db.transaction(async (tx) => {
        await db.transaction((inner) => insert(inner, 1).then(refuse)).catch(() => {});
        await insert(tx, 2);
        await db.transaction((inner) => inner.query`delete from t where a = 9`.then(refuse)).catch(() => {});
        await tx.query`select typo from t`.catch(() => {});
        return (await insert(tx, 3)).changes;
      });
    expect([await run(work), await kept()]).toEqual([1, [2, 3]]);
  });

  test("a read cannot hide a write inside a transaction that may write", async () => {
    const hidden = [
      "with x as (delete from t returning a) from x",
      "with x as (select 1) update t set a = 5",
      "explain analyze delete from t",
      "select nextval('s')",
    ];
    const tools = Object.fromEntries(hidden.map((query, index) => [`r${index}`, sql({ query })]));
    const { run, kept } = await withHandler(TABLE, tools);
    const work = (db, { call }) =>
      db.transaction(async (tx) => {
        await insert(tx, 1);
        return Promise.all(Object.keys(tools).map((name) => call(name).catch(String)));
      });
    expect([await run(work), await kept()]).toEqual([hidden.map(() => expect.stringContaining("read-only")), [1]]);
  });

  test("the next caller finds nothing that the last one left", async () => {
    const { run } = await withHandler();
    const leave = (text) => (db) => db.transaction((tx) => tx.query(text));
    const left = "select table_name from duckdb_tables() union all select name from duckdb_secrets()";
    for (const text of ["temp table u (a int)", "table memory.u (a int)", "secret (type http, bearer_token 'x')"]) {
      expect(await run(leave(`create ${text}`))).toMatchObject({ changes: 0 });
      expect((await run((db) => db.query(left))).rows).toEqual([{ table_name: "t" }]);
    }
  });
});

describe("the file's lock", () => {
  test("two servers write to one file, and check --live runs beside them", async () => {
    const database = await create(TABLE);
    const start = () => serveTools({ add, count }, { sources: { db: { sql: { url: database.url, pool: 2 } } } });
    const servers = await Promise.all([start(), start()]);
    const checking = diagnosticsOf(servers[0].root, "--live");
    const calls = Array.from({ length: 12 }, (_, a) => servers[a % 2].call(a % 3 ? "add" : "count", { a }));
    expect([(await Promise.all(calls)).filter((text) => text.startsWith("error")), await checking]).toEqual([[], []]);
    expect([await servers[0].json("count"), await servers[1].json("count")]).toEqual([{ n: 8 }, { n: 8 }]);
  });

  test("two apps in one process, as during a reload, lose no write", async () => {
    const database = await create(TABLE);
    const tools = { add: { input: { properties: { a: {} } }, ...add } };
    const start = () => appOf({ sources: { db: { sql: { url: database.url, pool: 1 } } }, tools });
    const apps = [await start(), await start()];
    await Promise.all(Array.from({ length: 8 }, (_, a) => apps[a % 2].call("add", { a })));
    expect(await database.query("select count(*)::int as n from t")).toEqual([{ n: 8 }]);
  });

  test("a program that keeps the file open is named, and the next call works once it has let go", async () => {
    const database = await create(TABLE);
    const { call } = await serveTools({ count }, { sources: { db: { sql: { url: database.url } } } });
    const holder = await DuckDBInstance.create(database.url.replace("duckdb:", ""));
    expect(await call("count")).toMatch(new RegExp(`locked by another process.*PID ${process.pid}`));
    holder.closeSync();
    expect(await call("count")).toBe('{"n":0}');
  });

  test("a test that is rolled back can describe and query after its own write", async () => {
    const database = await create(TABLE);
    const steps = {
      add: sql({ write: true, query: "insert into t values (1)" }),
      tables: sql({ describe: true }),
      rows: { call: { tool: "ask", arguments: { a: "from t" } } },
    };
    const tests = { "sees its write": { equals: ["t", 1] } };
    const all = { steps, select: "[tables.tables[0].name, rows.rows[0].a]", tests };
    const manifest = {
      server: { testRollback: true },
      sources: { db: { sql: { url: database.url } } },
      tools: { ask, all },
    };
    const { status, stdout } = await toolsheet(project({ "manifest/a.yaml": manifest }), ["test"]);
    expect([status, stdout, await database.query("from t")]).toEqual([0, expect.stringContaining("1 passed"), []]);
  });

  test("a write that times out is stopped, keeps nothing and frees the file", async () => {
    const query = "insert into t select count(*) from range(1000000000000) where hash(range) = 1";
    const { text, kept } = await withHandler(TABLE, { slow: { timeout: "3s", ...sql({ write: true, query }) }, count });
    expect([await text("count"), await text("slow")]).toEqual(['{"n":0}', expect.stringContaining("timed out")]);
    expect([await kept(), await text("count")]).toEqual([[], '{"n":0}']);
  });
});

describe("the package", () => {
  const manifest = (url) => ({
    server: { name: "desk" },
    env: { MORE: { default: "more" } },
    sources: { db: { sql: { url, files: ["data/", "${env.MORE}"] } } },
    tools: { all: { description: "All.", ...sql({ query: "from t, 'data/a.csv', 'more/b.csv'", one: true }) } },
  });
  const DATA = { "data/a.csv": "b\n2\n", "more/b.csv": "c\n3\n" };

  test("if it is missing, the error gives the command that installs it", async () => {
    const copy = project({ "manifest/a.yaml": manifest("duckdb:"), ...DATA });
    cpSync(join(CHECKOUT, "dist"), join(copy, "dist"), { recursive: true, filter: (path) => !/\/lib$/.test(path) });
    write(copy, { "package.json": '{ "type": "module" }', LICENSE: "" });
    mkdirSync(join(copy, "node_modules"));
    for (const name of readdirSync(join(CHECKOUT, "node_modules")).filter((name) => name !== "@duckdb"))
      symlinkSync(join(CHECKOUT, "node_modules", name), join(copy, "node_modules", name));
    for (const args of [["check", "--live"], ["bundle"]]) {
      const bin = BIN.replace(CHECKOUT, `${copy}/`);
      const { stdout, stderr } = await exec(process.execPath, [bin, ...args], { cwd: copy, env: baseEnv() });
      expect(stdout + stderr).toContain("npm install @duckdb/node-api");
    }
  });

  test("a bundle carries it, the database and the files", { timeout: 180_000 }, async () => {
    const database = await create(`${TABLE}; insert into t values (1)`);
    const [root, out] = [project({ "manifest/a.yaml": manifest("duckdb:shop.duckdb"), ...DATA }), project()];
    onTestFinished(() => rmSync(out, { recursive: true }));
    cpSync(database.url.replace("duckdb:", ""), join(root, "shop.duckdb"));
    const { stdout, stderr } = await toolsheet(root, ["bundle", "--json", "--out", out]);
    expect(stderr).toBe("");
    const { entry, notes } = JSON.parse(stdout);
    rmSync(root, { recursive: true });
    const wire = await Wire.open(LEGACY, "/", { command: [process.execPath, entry] });
    expect([textOf(await wire.call("all")), notes.join()]).toEqual([
      '{"a":1,"b":2,"c":3}',
      expect.stringContaining("native code (@duckdb/"),
    ]);
  });
});
