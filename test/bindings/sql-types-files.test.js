// What SQLite and DuckDB say of a statement before it runs, held against the rows that it then gives.

import { join } from "node:path";
import Ajv from "ajv/dist/2020.js";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { plainJson } from "../../src/app/results/encode.js";
import { UNBOUNDED } from "../../src/bindings/sql/dialect.js";
import { openDatabase } from "../../src/bindings/sql/open.js";
import { duckdbEngine, sqliteEngine } from "../support/databases.js";
import { project } from "../support/project.js";

const ajv = new Ajv({ allowUnionTypes: true, validateFormats: false });
const { signal } = new AbortController();
const ANY = { type: ["number", "string", "null"] };
const LONG = { type: ["integer", "string"], pattern: "^-?[0-9]+$" };

/** In its statements, each `?` is a parameter. */
function source(make) {
  let database;
  beforeAll(async () => {
    const { root = project(), ...spec } = await make();
    database = await openDatabase(spec, { root, scope: {} });
  });
  afterAll(() => database.close());
  const isWrite = (text) => /^(insert|update|delete|merge|create)/.test(text);
  const run = (text, values = []) =>
    database.run({ pieces: text.split("?"), values, write: isWrite(text), ...UNBOUNDED }, signal);
  function types(text) {
    const pieces = text.split("?");
    const filled = { pieces, values: pieces.slice(1).map(() => null) };
    return database.withSession(signal, (session) => session.prepare(filled, isWrite(text)));
  }
  async function expectFit(columns, text, values) {
    const result = await run(text, values);
    expect(result.columns, text).toEqual(columns.map(({ name }) => name));
    for (const row of JSON.parse(plainJson(result.rows)))
      for (const { name, schema } of columns)
        expect(ajv.validate(schema, row[name]), `${text}: ${JSON.stringify([name, row[name], schema])}`).toBe(true);
  }
  return {
    run,
    types,
    /** The columns by their names, once every row has fitted them, with each of these lists of values. */
    async fitted(text, ...trials) {
      const { columns } = await types(text);
      for (const values of trials.length > 0 ? trials : [[]]) await expectFit(columns, text, values);
      return Object.fromEntries(columns.map((column) => [column.name, column]));
    },
    async tables(quote = (name) => name) {
      const tables = await database.tableTypes(signal);
      for (const { name, columns } of tables.filter(({ columns }) => columns.length > 0))
        await expectFit(columns, `select * from ${quote(name)}`);
      const byName = (list) => Object.fromEntries(list.map((item) => [item.name, item]));
      return byName(tables.map((table) => ({ ...table, columns: byName(table.columns) })));
    },
  };
}

const schemasOf = (columns) => Object.fromEntries(Object.values(columns).map(({ name, schema }) => [name, schema]));

describe("SQLite", () => {
  const { run, types, fitted, tables } = source(async () => {
    const { url } = await sqliteEngine().create(`
      create table t (id integer primary key, name varchar(9) not null, n int default 1, point "charint", bytes blob,
        twice text as (id * 2));
      insert into t (id, name, n, point, bytes) values (1, 5, 'many', 1.5, x'01'), (9007199254740993, x'02', 1e999, null, 7);
      create table s (i int not null, r real, x text, b blob, a any) strict;
      insert into s values (9007199254740993, -1e999, 1, x'01', 1.5), (1, 2, null, null, 'a');
      create table loose (code text primary key); insert into loose values (null);
      create table down (id integer primary key desc); insert into down values (null);
      create table keyed (code text primary key) without rowid; insert into keyed values ('a');
      create view names as select name from t;
      create trigger naming instead of insert on names begin select 1; end;
      create view "Mixed ""é""" as select 1.5 as name union all select name from t union all select 2;
      create view first_arm as select name from t union all select r from s union all select x from s;
      create view outer_view as select * from FIRST_ARM;
      create virtual table notes using fts5(body); insert into notes values (1);
      create table gone (a); create view broken as select a from gone; drop table gone`);
    return { url };
  });

  test("only text affinity and a STRICT table narrow a column", async () => {
    const text = { type: ["string", "null"] };
    expect(schemasOf(await fitted("select * from t"))).toEqual({
      id: { type: ["number", "string"] },
      name: { type: "string" },
      n: ANY,
      point: ANY,
      bytes: ANY,
      twice: text,
    });
    expect(schemasOf(await fitted("select * from s"))).toMatchObject({
      i: LONG,
      r: { type: ["number", "string", "null"], pattern: expect.stringContaining("Infinity") },
      x: text,
      b: { ...text, contentEncoding: "base64" },
      a: ANY,
    });
  });

  test.each([
    "select name from t union all select r from s",
    "select r from s union all select name from t",
    "select * from (select r from s union all select name from t)",
    "select * from (select name from t union all select r from s union all select x from s)",
    "select (select r from s union all select name from t) as name",
    "with recursive c as (select name from t union all select 1 from c limit 4) select * from c",
    "values ((select name from t)), (1)",
    'select * from "mixed ""é"""',
    "select * from [outer_view]",
    "select name || '' from t",
    "insert into names values (5) returning name",
    "update loose set code = null returning (select r from s union all select name from t)",
  ])("no one arm's type is trusted in %s", async (text) => {
    expect(Object.values(await fitted(text))).toEqual([{ name: expect.any(String), schema: ANY }]);
  });

  test.each([
    "select name, count(*) from t where 0",
    "select name from s left join t on 0",
    "select name from t right join s on 0",
    "select (select name from t where 0) as name",
    "select name from (select name, max(id) from t where 0)",
    "select name from names",
  ])("a column that is not null may be so in %s", async (text) => {
    expect((await fitted(text)).name.schema).toEqual({ type: ["string", "null"] });
  });

  test("a column has its origin under any name, and a union that only filters does not hide it", async () => {
    const text = "select name as who, name as who from T where id in (select ? union select 2)";
    const who = { type: "varchar(9)", schema: { type: "string" }, origin: { table: "t", column: "name" } };
    expect(await fitted(text, [1])).toEqual({ who: { name: "who", ...who }, who_2: { name: "who_2", ...who } });
    expect((await types(text)).parameters).toEqual([{}]);
  });

  test("a write is described, and not run", async () => {
    const text = "insert into keyed values (?) returning code";
    expect((await types(text)).columns).toMatchObject([{ name: "code", schema: { type: ["string", "null"] } }]);
    expect((await types("delete from keyed")).columns).toEqual([]);
    expect((await run("select * from keyed")).rows).toEqual([{ code: "a" }]);
    await fitted(text, [7]);
  });

  test("each table's rows fit its columns, though a primary key may hold NULL", async () => {
    const { t, keyed, loose, down, notes, broken } = await tables((name) => `\`${name}\``);
    expect(t.columns).toMatchObject({
      id: { isRequired: true, hasDefault: true, accepts: LONG },
      name: { isRequired: true, hasDefault: false, accepts: { type: "string" } },
      n: { isRequired: false, hasDefault: true },
      twice: { isGenerated: true },
    });
    expect(keyed.columns.code.schema).toEqual({ type: "string" });
    expect([loose.columns.code.isRequired, down.columns.id.hasDefault]).toEqual([false, false]);
    expect(notes.columns.body.schema).toEqual(ANY);
    expect([broken.columns, broken.comment]).toEqual([{}, expect.stringContaining("cannot be read")]);
  });
});

describe("DuckDB", () => {
  const { run, types, fitted, tables } = source(async () => {
    // A file's type is that of all its lines, and not only of those that `describe` reads.
    const root = project({ "data/a.csv": `n,day,zip\n${"1,2026-01-02,00123\n".repeat(21_000)}2.5,,\n` });
    const { url } = await duckdbEngine().create(`
      create type mood as enum ('sad', 'Glad'); create sequence ids start 5;
      create table t (id int primary key default nextval('ids'), name text not null, mood mood, price decimal(10, 2),
        day date, doc json not null default 'null', place struct(id int), tags mood[], twice int as (id * 2));
      comment on column t.name is 'Its name';
      insert into t values (1, 'a', 'Glad', 1.5, 'infinity', '{"a":[1]}', {id: null}, ['sad', null]);
      create schema "Other one"; create table "Other one"."order" ("a b" bigint not null);
      insert into "Other one"."order" values (9007199254740993);
      create view joined as select t.id from range(1) left join t on false;
      create table gone (a int); create view broken as from gone; drop table gone;
      copy (select 1.5::decimal(30, 20) as d, [{a: 1}] as l) to '${join(root, "data/b.parquet")}'`);
    return { url, root, files: ["data"] };
  });
  const orNull = (type, more) => ({ type: [type, "null"].flat(), ...more });
  const INT = orNull("integer");
  const MOOD = orNull("string", { enum: ["sad", "Glad", null] });

  test.each([
    ["true", orNull("boolean")],
    ["4294967295::uinteger", INT],
    ["unnest([1, -9007199254740993, null])", orNull(LONG.type, { pattern: LONG.pattern })],
    ["unnest([1, 1e30])::bignum", orNull(LONG.type, { pattern: LONG.pattern })],
    ["999999999999.999::decimal(15, 3)", orNull("number")],
    ["9007199254740993::decimal(16, 0)", orNull(LONG.type, { pattern: LONG.pattern })],
    ["unnest(['nan', 'inf', '-inf', '1.1'])::float", { ...ANY, pattern: "^(NaN|-?Infinity)$" }],
    ["'\\x01'::blob", orNull("string", { contentEncoding: "base64" })],
    ["'Glad'::mood", MOOD],
    ["[[1, null], null]", orNull("array", { items: orNull("array", { items: INT }) })],
    ["[1, null]::int[2]", orNull("array", { items: INT })],
    ["map {1: 2, 3: null}", orNull("object", { additionalProperties: INT })],
    ["(1, '2'::json)", orNull("array", { prefixItems: [INT, {}], minItems: 2, maxItems: 2 })],
    [
      "{a: 1, j: '[1]'::json}",
      orNull("object", { properties: { a: INT, j: {} }, required: ["a", "j"], additionalProperties: false }),
    ],
    ["unnest([1::union(i int, m mood), union_value(m := 'sad'::mood), null])", { anyOf: [INT, MOOD] }],
    ["unnest(['1', '\"a\"', 'null', '[NaN]'])::json", {}],
    ["[1]::variant", {}],
    ...["uuid()", "now()", "interval 1 day", "time '1:02:03'", "'-infinity'::timestamp_ns", "'101'::bit"].map(
      (value) => [value, orNull("string")],
    ),
  ])("the type of %s", async (value, schema) => {
    const { x } = await fitted(`select ${value} as x`);
    expect([x.schema, x.isDecimal]).toEqual([schema, undefined]);
  });

  test("a wide decimal is a number or text", async () => {
    const { x } = await fitted("select unnest([1.5, 0.12345678901234567891]) as x");
    expect(x).toEqual({ name: "x", type: "decimal(21,20)", schema: ANY, isDecimal: true });
  });

  test("only a plain select has origins, and columns that are not null", async () => {
    const id = { type: "integer", schema: { type: "integer" }, origin: { table: "t", column: "id" } };
    expect(await fitted("select ID as key, upper(name) as up, * from main.T where id = ?", [1])).toMatchObject({
      key: id,
      up: { schema: orNull("string") },
      id,
    });
    for (const text of [
      "select place.id from t",
      "select place.* from t",
      "select * replace (null::int as id) from t",
      "select id from t group by rollup (id)",
      "select id from t union all select null",
      "select id from joined",
      "with t as (select null::int as id) select id from t",
    ])
      expect((await fitted(text)).id, text).toEqual({ name: "id", type: "integer", schema: INT });
  });

  test.each([
    ["select mood from t where (? is null or id = ?) and name like '%' || ?", [null, 1, "a"]],
    ["select mood from t where id = any(?) and id = ?::int order by id + ? limit ?", [[1], 1, 0.5, 1]],
    ["select mood from t join range(2) r on r.range + ? = t.id", [1]],
    ["select case when id > ? - 1 then mood end as mood from t", [1]],
    ["select count(*) filter (id > ?::int), count(*) filter (where id > -?), mood from t group by all", [0, 0]],
    ["with p as (select ?::int as id) select mood from t join p using (id)", [1]],
    ["update t set price = price * ? where ? is null returning mood", [1, null]],
  ])("a parameter that only chooses rows leaves the types known in %s", async (text, values) => {
    expect((await fitted(text, values)).mood.schema).toEqual(MOOD);
  });

  test.each([
    ["select id, id * ? as x, x + 1 as y from t", ["id"], [2], [1.5]],
    ["select id, coalesce(mood, ?), id + ? from t", ["id"], ["other", 0.5]],
    ["select coalesce(nullif(id, 1), ?) as x from t", [], [1], [1.5]],
    ["select *, id * ? as x from (select id from t)", ["id"], [1.5]],
    ["select date_part(?::text, timestamp '2026-01-01 00:00:00.5') as x", [], ["year"], ["epoch"]],
    ["select id from t union all select ?", [], [1.5], ["a"]],
    ["with p as (select ? as x) select x from p", [], [1], ["a"]],
    ["select x from t join range(1) on true, (values (?)) v(x)", [], [1], ["a"]],
    ["select distinct on (id) coalesce(nullif(id, 1), ?) as x from t", [], [1.5]],
    ["select s.*,id*? as x,[?] as y from (select id, 1 as one from t) s", ["id", "one"], [1.5, "a"]],
    ["from t select id, {a:-?} as x", ["id"], [1.5]],
    ["select percentile_disc(0.5) within group (order by id * ?) as x from t", [], [1.5]],
  ])("a column whose type turns on a value is unknown in %s", async (text, typed, ...trials) => {
    const columns = Object.values(await fitted(text, ...trials));
    expect(columns.filter(({ schema }) => schema.type).map(({ name }) => name)).toEqual(typed);
  });

  test.each([
    "pivot t on name using sum(id)",
    "select columns(lambda c: c = 'id' or c = ?) from t",
    "from query_table(coalesce(?, 't'))",
    `select unnest(from_json(?, '{"a":"int","b":"int"}'))`,
  ])("the columns are unknown if the data or a value names them, in %s", async (text) => {
    expect((await types(text)).columns).toBeUndefined();
  });

  test("a write is described, with its parameters, and not run", async () => {
    const text = "insert into t (name, mood, day, price) values (?, ?, ?, ?)";
    expect(await types(text)).toMatchObject({
      columns: [],
      parameters: [
        { type: "varchar" },
        { type: "enum('sad', 'Glad')", schema: MOOD },
        { type: "date", schema: orNull("string") },
        { type: "decimal(10,2)" },
      ],
    });
    expect((await types(`${text} returning id`)).columns).toEqual([{ name: "id", type: "integer", schema: INT }]);
    expect((await types("create table u as select 1")).columns).toEqual([]);
    expect((await run("select count(*) as n from t")).rows).toEqual([{ n: 1 }]);
    expect((await run(`${text} returning id`, ["b", "sad", null, 1])).rows).toEqual([{ id: 5 }]);
  });

  test("an enum binds other text where the statement has a use for it", async () => {
    for (const text of ["select coalesce(mood, ?) from t", "select id from t where mood = ? or id = 1"]) {
      expect((await types(text)).parameters[0].schema).toBeUndefined();
      await fitted(text, ["all"]);
    }
    expect((await types("select id from t where mood = ?")).parameters[0].schema).toEqual(MOOD);
  });

  test("each table's and file's rows fit its columns", { timeout: 60_000 }, async () => {
    const all = await tables();
    expect(all.t.columns).toMatchObject({
      id: { schema: { type: "integer" }, isRequired: true, hasDefault: true, accepts: { type: "integer" } },
      name: { comment: "Its name", hasDefault: false },
      day: { accepts: { type: "string", format: "date" } },
      doc: { type: "json", isRequired: true },
      tags: { accepts: { type: "array", items: { type: "string", enum: ["sad", "Glad"] } } },
      twice: { isGenerated: true, hasDefault: false },
    });
    expect(all['"Other one"."order"'].columns["a b"].schema).toEqual(LONG);
    expect(all["'data/a.csv'"].columns).toMatchObject({
      n: { type: "double" },
      day: { type: "date" },
      zip: { type: "varchar", schema: orNull("string") },
    });
    expect(all["'data/b.parquet'"].columns).toMatchObject({ d: { isDecimal: true }, l: { schema: orNull("array") } });
    expect([all.broken.columns, all.broken.comment]).toEqual([{}, expect.stringContaining("cannot be read")]);
    const { n } = await fitted("select n from read_csv('data/a.csv', header = true) where ? is null limit 1", [null]);
    expect(n.type).toBe("double");
  });
});
