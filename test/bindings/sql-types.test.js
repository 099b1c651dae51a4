// No real row may fail the schema that is derived for it, and the schemas must say something.

import Ajv from "ajv/dist/2020.js";
import addFormats from "ajv-formats";
import { describe, expect, onTestFinished } from "vitest";
import { openDatabase } from "../../src/bindings/sql/open.js";
import { appOf, said } from "../support/app.js";
import { engines } from "../support/databases.js";
import { project } from "../support/project.js";
import * as mariadb from "./sql-types/mariadb.js";
import * as postgres from "./sql-types/postgres.js";

/**
 * An engine's cases have:
 * - `script`, which makes the table `every`, and whatever `queries` need;
 * - `every`, the JSON types of each of its columns, as `typesOf` writes them;
 * - `queries`, each a statement and the types of its columns, and then any values for its `?` to be run with;
 * - `integer`, the types of a column declared `integer`, and `hasOrigins`.
 */
const CASES = { PostgreSQL: postgres, MariaDB: mariadb };

const COMMON = `create table parent (id integer not null primary key, name varchar(20) not null, note varchar(20));
  create table child (id integer not null primary key, parent_id integer, label varchar(20) not null);
  create table nothing_yet (id integer not null primary key, name varchar(20) not null);
  create view joined as select p.name, c.label from parent p left join child c on c.parent_id = p.id;
  create view counted as select max(name) as name from nothing_yet;
  insert into parent values (1, 'a', null), (2, 'b', 'n');
  insert into child values (1, 1, 'x'), (2, null, 'y')`;

/** Each gives a NULL for `name`, which its table declares `not null`. */
const MAKES_NULL = [
  "select c.label as name from parent p left join child c on c.parent_id = p.id",
  "select p.name from parent p right join child c on c.parent_id = p.id",
  "select n.name from parent left join (select * from nothing_yet) n on 1 = 1",
  "select name from parent union all select note from parent",
  "select name from parent where id = 1 union select null",
  "select max(name) as name from nothing_yet",
  "select (select name from nothing_yet) as name from parent",
  "select (select name from parent where id = 3) as name from parent",
  "select label as name from joined",
  "select name from counted",
  "select name from (select note as name from parent) parent",
  "with nothing_yet as (select note as name from parent) select name from nothing_yet",
  "select note as name from parent",
  "select note name from parent",
];

const ajv = addFormats(new Ajv({ allowUnionTypes: true }));
const typesOf = ({ type }) => (type === undefined ? "any" : [type].flat().sort().join(" "));
const typesByName = (columns) => Object.fromEntries(columns.map(({ name, schema }) => [name, typesOf(schema)]));

function expectToFit(rows, columns, what) {
  const properties = Object.fromEntries(columns.map(({ name, schema }) => [name, schema]));
  const items = { type: "object", properties, required: Object.keys(properties), additionalProperties: false };
  const fits = ajv.compile({ type: "array", items, minItems: 1 });
  fits(rows);
  expect(fits.errors, `${what} gave ${JSON.stringify(rows).slice(0, 2000)}`).toBeNull();
}

for (const engine of engines().filter(({ name }) => CASES[name])) {
  const { script, every, queries, integer, hasOrigins } = CASES[engine.name];
  let created;

  /** `rowsOf` gives what a client gets from a tool. Each `?` of the statements is one of its arguments. */
  async function open(statements) {
    created ??= engine.create(`${COMMON}; ${script}`);
    const { url } = await created;
    const database = await openDatabase({ url }, { root: project(), scope: {} });
    onTestFinished(() => database.close());
    const toolOf = (text, index) => {
      const [first, ...rest] = text.split("?");
      const query = first + rest.map((piece, position) => `\${input.v${position}}${piece}`).join("");
      const properties = Object.fromEntries(rest.map((_, position) => [`v${position}`, {}]));
      return [`q${index}`, { description: "Rows.", input: { properties }, sql: { source: "db", query } }];
    };
    const tools = Object.fromEntries(statements.map(toolOf));
    const { call } = await appOf(JSON.stringify({ sources: { db: { sql: { url } } }, tools }));
    const { signal } = new AbortController();
    return {
      tables: () => database.tableTypes(signal),
      prepare(text, sample = null) {
        const pieces = text.split("?");
        const values = pieces.slice(1).map(() => sample);
        return database.withSession(signal, (session) => session.prepare({ pieces, values }, false));
      },
      async rowsOf(text, value) {
        const input = Object.fromEntries([...text.matchAll(/\?/g)].map((_, position) => [`v${position}`, value]));
        const answer = said(await call(`q${statements.indexOf(text)}`, input));
        expect(answer, text).toMatch(/^\{"rows"/);
        return JSON.parse(answer).rows;
      },
    };
  }

  describe(engine.name, () => {
    engine.test("the extreme values of every type fit, by the statement's types and by the table's", async () => {
      const all = "select * from every";
      const { prepare, rowsOf, tables } = await open([all]);
      const [{ columns }, rows] = [await prepare(all), await rowsOf(all)];
      expect(typesByName(columns)).toEqual(every);
      expectToFit(rows, columns, all);
      const table = (await tables()).find(({ name }) => name === "every");
      expect(table.columns.map(({ name, schema }) => [name, schema])).toEqual(
        columns.map(({ name, schema }) => [name, schema]),
      );
      for (const { accepts } of table.columns) if (accepts) ajv.compile({ ...accepts, format: undefined });
    });

    engine.test("every type still fits after a join, a union, a subquery or a sort", async () => {
      const statements = [
        "select every.* from parent left join every on parent.id = 1",
        "select * from every union all select * from every",
        "select * from (select * from every limit 100) as inner_rows",
        "select every.* from parent, every order by parent.note, every.id + parent.id",
      ];
      const { prepare, rowsOf } = await open(statements);
      for (const text of statements) expectToFit(await rowsOf(text), (await prepare(text)).columns, text);
    });

    engine.test("a column that a statement can make NULL is nullable", async () => {
      const { prepare, rowsOf } = await open(MAKES_NULL);
      for (const text of MAKES_NULL) {
        const [{ columns }, rows] = [await prepare(text), await rowsOf(text)];
        expect(rows, text).toContainEqual({ name: null });
        expectToFit(rows, columns, text);
      }
    });

    engine.test("a plain select keeps its table's `not null`, and a repeated name is numbered", async () => {
      const statements = [
        "select id, name, note, name from parent where id > ? order by name limit 5",
        "select p.*, p.name from parent as p where p.id in (select parent_id from child group by parent_id) or id > ?",
      ];
      const { prepare, rowsOf } = await open(statements);
      for (const text of statements) {
        const { columns, parameters } = await prepare(text);
        expect(typesByName(columns)).toEqual({ id: integer, name: "string", note: "null string", name_2: "string" });
        expect(parameters).toHaveLength(1);
        if (hasOrigins) expect(columns[3].origin).toEqual({ table: "parent", column: "name" });
        expectToFit(await rowsOf(text, 0), columns, text);
      }
    });

    engine.test("the rows of every table and view fit, and no column of a view is known to lack NULL", async () => {
      const names = ["parent", "child", "joined", "counted"];
      const { rowsOf, tables } = await open(names.map((name) => `select * from ${name}`));
      const byName = Object.fromEntries((await tables()).map((table) => [table.name, table]));
      for (const name of names) expectToFit(await rowsOf(`select * from ${name}`), byName[name].columns, name);
      expect(typesByName(byName.parent.columns)).toEqual({ id: integer, name: "string", note: "null string" });
      expect(byName.parent.primaryKey).toEqual(["id"]);
      expect(byName.joined.isView).toBe(true);
      for (const { schema } of byName.joined.columns) expect(ajv.validate(schema, null)).toBe(true);
    });

    engine.test("the engine's own queries have these types, whatever values are bound", async () => {
      const { prepare, rowsOf } = await open(queries.map(([text]) => text));
      for (const [text, types, values = [undefined]] of queries) {
        const { columns } = await prepare(text, values[0]);
        expect.soft(typesByName(columns), text).toEqual(types);
        for (const value of values) expectToFit(await rowsOf(text, value), columns, text);
      }
    });
  });
}
