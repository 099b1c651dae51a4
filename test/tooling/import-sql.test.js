import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { Ajv } from "ajv";
import Sqlite from "libsql";
import { describe, expect, onTestFinished, test } from "vitest";
import { loadProject } from "../../dist/index.js";
import { engines } from "../support/databases.js";
import { MYSQLD } from "../support/mariadb.js";
import { corpusPath, corpusTest } from "../support/needs.js";
import { project, toolsheet, tsc, write } from "../support/project.js";

const [sqlite, postgres, mariadb, duckdb] = engines();

const textsIn = (root) =>
  readdirSync(root, { recursive: true })
    .filter((path) => statSync(join(root, path)).isFile())
    .map((path) => readFileSync(join(root, path), "utf8"));

/** Imports a database, sees that the project passes `check --strict` with no variable, and loads it. */
async function imported(url, ...flags) {
  const root = project();
  const run = await toolsheet(root, ["import", "sql", url, "--root", ".", "--json", ...flags]);
  expect(run, run.stdout + run.stderr).toMatchObject({ status: 0, stderr: "" });
  const report = JSON.parse(run.stdout);
  const check = await toolsheet(root, ["check", "--strict"]);
  expect(check.status, check.stdout + check.stderr).toBe(0);
  const server = await loadProject({ root, env: { [report.variable]: url } });
  onTestFinished(() => server.close());
  const tools = Object.fromEntries((await server.list()).tools.map((tool) => [tool.name, tool]));
  const ajv = new Ajv({ strict: false });

  /** The value, which a client's own validator has found to fit the advertised output, or else the error's text. */
  async function call(name, input, confirm = true) {
    const { isError, content, structuredContent } = await server.callTool(name, input, { confirm });
    if (isError) return content[0].text;
    expect(ajv.validate(tools[name].outputSchema, structuredContent), ajv.errorsText()).toBe(true);
    return structuredContent;
  }
  async function all(name, filters) {
    const rows = [];
    for (let page = { truncated: true }; page.truncated; rows.push(...page.rows)) {
      page = await call(name, { ...filters, offset: rows.length });
      expect(page).toHaveProperty("rows");
    }
    return rows;
  }
  return { root, report, tools, call, all };
}

const CHINOOK = {
  album: 347,
  artist: 275,
  customer: 59,
  employee: 8,
  genre: 25,
  invoice: 412,
  invoice_line: 2240,
  media_type: 5,
  playlist: 18,
  playlist_track: 8715,
  track: 3503,
};

describe.each([
  [sqlite.name, sqlite, "sqlite"],
  [postgres.name, postgres, "postgres"],
  [mariadb.name, mariadb, "mysql"],
])("Chinook on %s", (_, engine, dialect) => {
  (corpusTest === test ? engine.test : corpusTest)(
    "gives a server that passes check and tsc, and whose every row fits its output",
    async () => {
      // The script makes a database of its own, and the test has one already.
      const script = readFileSync(corpusPath("databases", `chinook-${dialect}.sql`), "utf8");
      const { url } = await engine.create(
        script.replace(/^(\ufeff|(drop database|create database|use|\\c) .*)/gim, ""),
      );
      const { root, report, tools, call, all } = await imported(url, "--write");
      expect(report).toMatchObject({ tools: 54, changed: [], skipped: [] });
      const named = (name) => (engine === postgres ? name : name.replace(/(?:^|_)(.)/g, (_, c) => c.toUpperCase()));

      for (const [table, count] of Object.entries(CHINOOK)) {
        const rows = await all(`list_${table}`);
        expect([rows.length, new Set(rows.map((row) => JSON.stringify(row))).size]).toEqual([count, count]);
        const { inputSchema, outputSchema } = tools[`get_${table}`];
        const key = Object.fromEntries(inputSchema.required.map((name) => [name, rows.at(-1)[name]]));
        expect(await call(`get_${table}`, key)).toEqual(rows.at(-1));
        expect(Object.keys(outputSchema.properties)).toEqual(Object.keys(rows[0]));
        expect(Object.values(outputSchema.properties).every(({ type, anyOf }) => type ?? anyOf)).toBe(true);
      }
      const albums = await all("list_album", { [named("artist_id")]: 1 });
      expect(albums.map((row) => row[named("album_id")])).toEqual([1, 4]);

      const source = report.variable.replace("_DATABASE_URL", "").toLowerCase();
      write(root, {
        "handlers/use.ts": `import type { Context, Rows } from "./manifest.gen.js";
export async function titles(ctx: Context): Promise<(string | null)[]> {
  const album = await ctx.call("get_album", { ${named("album_id")}: 1 });
  const { rows } = await ctx.sources.${source}.query<Rows["${source}"]["${named("album")}"]>("select * from album");
  // @ts-expect-error
  rows.map((row) => row.nmae);
  return [album.${named("title")}, ...rows.map((row) => row.${named("title")})];
}`,
      });
      expect(await tsc(root)).toMatchObject({ status: 0, stdout: "" });
      expect((await toolsheet(root, ["codegen", "--check"])).status).toBe(0);
    },
    180_000,
  );
});

const TYPES = {
  SQLite: { id: "integer primary key", state: "text", bytes: "blob", time: "text", json: "text" },
  PostgreSQL: {
    before: "create type mood as enum ('open', 'it''s done');",
    id: "integer generated by default as identity primary key",
    state: "mood",
    bytes: "bytea",
    time: "timestamp",
    json: "json",
  },
  MariaDB: {
    id: "integer auto_increment primary key",
    state: "enum('open', 'it''s done')",
    bytes: "varbinary(20)",
    time: "datetime(6)",
    json: "json",
  },
  DuckDB: {
    before: "create sequence ids;",
    id: "integer primary key default nextval('ids')",
    state: "enum('open', 'it''s done')",
    bytes: "blob",
    time: "timestamp",
    json: "json",
  },
};

describe.each([sqlite, postgres, mariadb, duckdb])("on $name", (engine) => {
  const types = TYPES[engine.name];
  const mark = engine === mariadb ? "`" : '"';
  const quote = (name) => mark + name.replaceAll(mark, mark + mark) + mark;

  engine.test("--write creates, updates and deletes, and changes only what it is told to", async () => {
    const { url } = await engine.create(`${types.before ?? ""}
      create table t (id ${types.id}, name varchar(20) not null, note varchar(20), state ${types.state} default 'open',
        price decimal(10, 2) not null default 0, big bigint default 0, ratio float, data ${types.bytes},
        seen ${types.time}, doc ${types.json}, twice decimal(12, 2) generated always as (price * 2) ${engine === duckdb ? "" : "stored"});
      create table pairs (a integer, b ${types.bytes}, n integer, primary key (b, a));
      create table log (line varchar(20), doc ${types.json});
      create table counted (id ${types.id});
      create view lines_seen as select line from log;
      ${engine === postgres ? engine.sql.comment : ""}
      ${engine === mariadb ? "alter table t comment 'Things', modify name varchar(20) not null comment 'Its name'" : ""}`);
    const { report, tools, call, all } = await imported(url, "--write");
    expect(report.skipped).toEqual(["log: it has no primary key, so no tool finds one of its rows"]);
    expect(Object.keys(tools).filter((name) => /log|lines/.test(name))).toEqual([
      "list_lines_seen",
      "list_log",
      "create_log",
    ]);
    expect(tools.list_t.annotations).toMatchObject({ readOnlyHint: true });
    expect(tools.create_t.annotations).toMatchObject({ readOnlyHint: false, destructiveHint: false });
    expect(tools.delete_t.annotations).toMatchObject({ readOnlyHint: false, destructiveHint: true });
    expect(tools.create_t.inputSchema.required).toEqual(["name"]);
    if (engine === postgres || engine === mariadb) {
      expect(tools.get_t.description).toBe("Get one row of t, by its id. Things\n- name: Its name");
      expect(tools.create_t.inputSchema.properties.name.description).toContain("Its name");
    }

    const empty = { note: null, ratio: null, data: null, seen: null, doc: null };
    const first = { id: 1, name: "a", state: "open", price: 0, big: 0, twice: 0, ...empty };
    expect(await call("create_t", { name: "a" })).toEqual(first);
    const bytes = engine === sqlite ? "01ff" : "Af8=";
    const given = {
      name: "b",
      note: "x",
      state: "it's done",
      price: 1.25,
      big: "9007199254740993",
      ratio: 0.1234567,
      seen: "2024-02-03 04:05:06.123456",
      doc: engine === sqlite ? "{}" : { a: [1] },
    };
    const second = { ...given, id: 2, data: "Af8=", twice: 2.5 };
    expect(await call("create_t", { ...given, data: bytes })).toEqual(second);
    expect(await call("update_t", { id: 2, name: "c", note: null })).toEqual({ ...second, name: "c" });
    expect(await call("update_t", { id: 1, ...given, data: bytes })).toEqual({ ...second, id: 1 });
    expect(await call("update_t", { id: 1, note: "", clear: ["state", "doc"] })).toEqual({
      ...second,
      ...{ id: 1, note: "", state: null, doc: null },
    });
    expect(await call("update_t", { id: 1, clear: ["name"] })).toContain("Invalid arguments");
    expect(await call("update_t", { id: 9, name: "z" })).toContain("There is no row of t with id 9.");
    if (engine !== sqlite) expect(await all("list_t", { state: "it's done" })).toMatchObject([{ id: 2 }]);

    expect(await call("update_t", { id: 2, name: "z" }, false)).toMatch(/declined "Change the row of t with id 2.*"z"/);
    expect(await call("create_t", { name: "z" }, false)).toContain("declined");
    expect(await call("delete_t", { id: 2 }, false)).toContain("declined");
    expect(await call("delete_t", { id: 1 })).toEqual({ changes: 1 });
    expect(await call("delete_t", { id: 1 })).toContain("There is no row");
    expect(await all("list_t")).toEqual([{ ...second, name: "c" }]);

    for (const a of [2, 1]) expect(await call("create_pairs", { a, b: bytes })).toMatchObject({ a, n: null });
    const [pair] = await all("list_pairs");
    expect(await call("update_pairs", { ...pair, n: 5 })).toEqual({ ...pair, a: 1, n: 5 });
    expect(await call("get_pairs", { a: 2, b: pair.b })).toMatchObject({ n: null });
    expect(await call("create_counted", {})).toEqual({ id: engine === duckdb ? 3 : 1 });
    for (const line of ["b", "a"]) await call("create_log", { line });
    expect(await all("list_log")).toMatchObject([{ line: "a" }, { line: "b" }]);
  });

  engine.test("names stay text", async () => {
    const table = 'it\'s "a" `b` ${env.X}; -- ?';
    const columns = ["order", "a b", "a_b", "${input.order}", "x'y\"z`", "offset", "名前", "constructor", "a\\", "1"];
    const hasSchemas = engine === postgres || engine === duckdb;
    const { url } = await engine.create(`
      create table ${quote(table)} (${quote("the $1.key")} integer primary key,
        ${columns.map((name) => `${quote(name)} varchar(20) default '\${input.order}'`).join(", ")});
      ${["a b", "a_b", "select", "sources"].map((name) => `create table ${quote(name)} (id integer primary key)`).join(";")};
      insert into ${quote("a b")} values (1); insert into a_b values (2)
      ${hasSchemas ? `; create schema "o.s"; create table "o.s"."T" (id integer primary key); insert into "o.s"."T" values (3)` : ""}`);
    if (engine === postgres) onTestFinished(() => engine.create('drop schema "o.s" cascade').then(() => {}));
    const { report, tools, call, all } = await imported(url, "--write");
    expect(report.skipped).toEqual([]);
    expect(report.changed).toContain("a b: its get tool is named get_a_b_2");
    expect([await all("list_a_b_2"), await all("list_a_b"), await all("list_select")]).toEqual([
      [{ id: 1 }],
      [{ id: 2 }],
      [],
    ]);
    if (hasSchemas) expect(await call("get_o_s_t", { id: 3 })).toEqual({ id: 3 });

    const stem = "it_s_a_b_env_x";
    const [key, ...others] = Object.keys(tools[`create_${stem}`].inputSchema.properties);
    const rowOf = (value) => ({ "the $1.key": 7, ...Object.fromEntries(columns.map((name, at) => [name, value(at)])) });
    expect(await call(`create_${stem}`, { [key]: 7 })).toEqual(rowOf(() => "${input.order}"));
    const values = Object.fromEntries(others.map((name, at) => [name, `v${at}`]));
    expect(await call(`update_${stem}`, { [key]: 7, ...values })).toEqual(rowOf((at) => `v${at}`));
    expect(await call(`update_${stem}`, { [key]: 7, clear: others })).toEqual(rowOf(() => null));
    expect(await all(`list_${stem}`)).toEqual([rowOf(() => null)]);
    expect(await call(`get_${stem}`, { [key]: 8 })).toContain(`There is no row of ${table} with the $1.key 8.`);
    expect(await call(`delete_${stem}`, { [key]: 7 })).toEqual({ changes: 1 });
  });
});

mariadb.test("an update leaves `on update` to the database, and keeps bits", async () => {
  const { url, query } = await mariadb.create(`create table t (id integer primary key, n integer,
      flags bit(12) default b'101', at datetime not null default current_timestamp on update current_timestamp);
    insert into t values (1, 1, 3000, '2001-01-01')`);
  const { call } = await imported(url, "--write");
  expect(await call("update_t", { id: 1, n: 2 })).toMatchObject({ n: 2, flags: 3000 });
  expect(await call("create_t", { id: 2 })).toMatchObject({ flags: 5 });
  expect(await call("update_t", { id: 2, flags: 49 })).toMatchObject({ flags: 49 });
  expect(await query("select id from t where year(at) > 2001")).toHaveLength(2);
});

mariadb.test("create works where the database makes a key that it does not count", async () => {
  const { url } = await mariadb.create("create table t (id char(36) default (uuid()) primary key, n integer)");
  const { call, all } = await imported(url, "--write");
  expect(await call("create_t", { n: 1 })).toMatchObject(MYSQLD ? { changes: 1 } : { n: 1 });
  expect(await all("list_t")).toEqual([{ id: expect.stringMatching(/^[0-9a-f-]{36}$/), n: 1 }]);
});

postgres.test("a row's key finds it again, whatever its types", async () => {
  const { url } = await postgres.create(`create domain email as text check (value like '%@%');
    create table t (id uuid default gen_random_uuid(), at timestamptz default now(), day date default now(),
      mail email default 'a@b', code char(3) default 'ab', big numeric default 1e30, isset boolean default false,
      note text, primary key (id, at, day, mail, code, big, isset))`);
  const { call, all } = await imported(url, "--write");
  const row = await call("create_t", {});
  const { note: _, ...key } = row;
  expect([await call("get_t", key), await all("list_t", key)]).toEqual([row, [row]]);
  expect(await call("update_t", { ...key, note: "x" })).toEqual({ ...row, note: "x" });
  expect(await call("delete_t", key)).toEqual({ changes: 1 });
});

postgres.test("no password is written or printed, and the report says what to set", async () => {
  const { urlOf, name } = await postgres.create("create table t (id integer primary key)");
  const [root, url] = [project(), urlOf(`${name}:hunter2-secret`)];
  const attempt = (given, ...flags) => toolsheet(root, ["import", "sql", given, "--root", ".", ...flags]);
  const failures = [
    await attempt(`${url}_none`),
    await attempt(url.replace("postgres", "postgre")),
    await attempt(url, "--tables", "tt"),
  ];
  expect(failures.map(({ status }) => status)).toEqual([1, 2, 1]);
  expect(failures[2].stderr).toContain('There is no table "tt".');
  expect(readdirSync(root)).toEqual([]);
  const run = await attempt(url);
  const variable = /To run it, set (\w+_DATABASE_URL) /.exec(run.stdout)[1];
  expect(JSON.stringify([failures, run, textsIn(root)])).not.toContain("hunter2");
  expect(textsIn(join(root, "manifest")).join()).toMatch(new RegExp(`${variable}:\\s+secret: true`));
  expect(await toolsheet(root, ["call", "list_t"], { env: { [variable]: url } })).toMatchObject({ status: 0 });
});

test("a file's server runs at once, only reads, and can be imported into again", async () => {
  const folder = project();
  new Sqlite(join(folder, "shop.db")).exec(`create table Orders (id integer primary key, note text);
    create table people (id integer primary key); insert into Orders values (1, printf('%.30000c', 'x')), (2, printf('%.30000c', 'y'))`);
  const run = (...args) => toolsheet(folder, [...args, "--root", "server"]);
  const names = async () => JSON.parse((await run("list", "--json")).stdout).tools.map(({ name }) => name);
  expect((await run("import", "sql", "sqlite:shop.db", "--tables", "orders")).stdout).not.toContain("To run it");
  expect(await names()).toEqual(["get_orders", "list_orders"]);
  // A page that is cut to fit a result also says that there is more.
  const { structuredContent: page } = JSON.parse((await run("call", "list_orders", "--json")).stdout);
  expect(page).toMatchObject({ rows: [{ id: 1 }], truncated: true });

  const again = await run("import", "sql", "${env.SHOP_DATABASE_URL}");
  expect(again.stdout).toContain("changed Orders: its get tool is named get_orders_2");
  expect((await names()).sort()).toEqual(
    ["get", "list"].flatMap((verb) => [`${verb}_orders`, `${verb}_orders_2`, `${verb}_people`]),
  );
  expect((await run("check", "--strict")).status).toBe(0);
});
