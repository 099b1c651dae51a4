// From `codegen --live` to `check` and a real call, on each engine.

import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import Ajv from "ajv/dist/2020.js";
import { describe, expect, test } from "vitest";
import { connectForTest, MODERN, Wire } from "../support/clients.js";
import { engines, sqliteEngine } from "../support/databases.js";
import { withGit } from "../support/git.js";
import { diagnosticsOf, exec, project, toolsheet, write } from "../support/project.js";

const RECORD = "manifest/types.gen.json";
const SHOP = `create table people (id integer not null primary key, name varchar(20) not null, email varchar(40));
  create table orders (id bigint not null primary key, person integer, kind varchar(9) not null, total decimal(10, 2) not null);
  create view sales as select p.name, o.total from people p left join orders o on o.person = p.id;
  insert into people values (1, 'Ada', 'ada@example.com'), (2, 'Bo', null);
  insert into orders values (1, 1, 'a', 1), (2, 1, 'a', 2), (3, 1, 'a', 2), (9007199254740993, null, 'b', 2.5)`;

const SUMS = "select kind, sum(total) as total, avg(total) as mean, count(*) as n from orders group by";
const ROLLUPS = {
  SQLite: `${SUMS} kind union all select null, sum(total), avg(total), count(*) from orders`,
  MariaDB: `${SUMS} kind with rollup`,
};
/** Each gives a NULL in a column that its table declares `not null`. */
const queriesOf = (engine) => ({
  left: "select p.name, o.id, o.total from people p left join orders o on o.person = p.id",
  right: "select p.id, o.id, p.name from people p right join orders o on o.person = p.id",
  union: "select id, name from people union all select id, null from orders",
  rollup: ROLLUPS[engine] ?? `${SUMS} rollup (kind)`,
  view: "select * from sales",
});

const tool = (query, { input, output, select, mask, ...sql } = {}) => ({
  input: input && { required: Object.keys(input), properties: input },
  output,
  select,
  mask,
  sql: { source: "db", query, ...sql },
});
const manifestOf = (tools) => ({
  "manifest/a.yaml": { env: { DB: { secret: true } }, sources: { db: { sql: { url: "${env.DB}" } } }, tools },
});

async function recorded(url, tools) {
  const root = project(manifestOf(tools));
  return { root, ...(await toolsheet(root, ["codegen", "--live"], { env: { DB: url } })) };
}

/** Each finding, with the text that it points at. */
async function findingsOf(root) {
  const lineOf = (file, line) => readFileSync(join(root, file), "utf8").split("\n")[line - 1];
  return (await diagnosticsOf(root)).map(({ severity, code, message, hint, file, line }) => ({
    said: `${severity}[${code}]: ${message}. ${hint}`,
    line: lineOf(file, line),
  }));
}
const finding = (said, line) => ({ said: expect.stringMatching(said), line: expect.stringContaining(line) });

describe.each(engines())("$name", ({ name: engine, test: it, create }) => {
  it("every row of a join, a union, a rollup and a view fits its inferred output", async () => {
    const { url } = await create(SHOP);
    const [output, input] = ["infer", { id: { type: "integer" } }];
    const queries = Object.entries(queriesOf(engine));
    const others = {
      one: tool("select * from people where id = ${input.id}", { output, input, one: true }),
      cut: tool("select * from people", { output, maxRows: 1 }),
      update: tool("update people set name = 'Al' where id = ${input.id}", { output, input, write: true }),
      updateOne: tool("update people set name = 'Cy' where id = ${input.id}", {
        output,
        input,
        write: true,
        one: true,
      }),
      insert: tool("insert into people values (3, 'Di', null) returning id", { output, write: true }),
      remove: tool("delete from people where id = 3 returning name", { output, write: true, one: true }),
    };
    const tools = { ...Object.fromEntries(queries.map(([name, query]) => [name, tool(query, { output })])), ...others };
    const { root, ...made } = await recorded(url, tools);
    expect(made).toMatchObject({ status: 0, stderr: "" });
    expect(await toolsheet(root, ["check", "--strict"])).toMatchObject({ status: 0, stderr: "" });

    const client = await connectForTest(MODERN, root, { env: { DB: url } });
    const values = {};
    for (const { name, inputSchema, outputSchema } of (await client.listTools()).tools) {
      const result = await client.callTool({ name, arguments: inputSchema.required?.length ? { id: 1 } : {} });
      expect(result.isError, JSON.stringify(result)).toBeFalsy();
      const fits = new Ajv({ strict: false }).compile(outputSchema);
      values[name] = result.structuredContent;
      expect(fits(values[name]), name).toBe(true);
      if (name in others) continue;
      expect(values[name].rows.flatMap(Object.values), name).toContain(null);
      expect(fits({ ...values[name], rows: [{}] }), name).toBe(false);
    }
    expect(Object.keys(values)).toEqual(Object.keys(tools));
    expect(values).toMatchObject({ cut: { truncated: true }, updateOne: { changes: 1 }, remove: { name: "Di" } });
  });

  it("finds a masked column under another name, and nothing in a decimal that is declared as text", async () => {
    const { url } = await create(SHOP);
    const mask = { fields: ["email", "also"] };
    const { root } = await recorded(url, {
      leak: tool("select id,\n  email as contact\nfrom people\n", { mask }),
      fine: tool("select email, email, email as also, name as who from people", { mask }),
      id: tool("select id from people", { one: true, output: { properties: { id: { type: "string" } } } }),
      text: tool("select total from orders", { one: true, output: { properties: { total: { type: "string" } } } }),
    });
    expect(await findingsOf(root)).toEqual([
      finding(/^warning\[bad-mask\]: "contact" is the column "email" of people/, "email as contact"),
      // In SQLite, any column can hold text.
      ...(engine === "SQLite" ? [] : [finding(/^warning\[bad-output\]: "id" is an integer/, "id:")]),
    ]);
  });

  if (engine !== "PostgreSQL" && engine !== "DuckDB") return;
  it("finds an input of the wrong type, and a value that an enum lacks", async () => {
    const { url } = await create(`create type mood as enum ('happy', 'sad'); create table t (id integer, m mood)`);
    const byId = (a) => tool("select m from t\nwhere id = ${input.a}\n", { input: { a } });
    const byMood = (a) => tool("select id from t\nwhere m = ${input.a}\n", { input: { a } });
    const { root } = await recorded(url, {
      list: byId({ type: "array" }),
      misspelt: byMood({ enum: ["hapy", "sad", null] }),
      number: byId({ type: ["number", "null"] }),
      digits: byId({ type: "string", pattern: "^[0-9]+$" }),
      anything: byId({}),
      some: byMood({ enum: ["sad"] }),
      text: byMood({ type: "string" }),
      stepped: {
        steps: {
          a: tool("select * from t", { one: true }),
          b: tool("select 1 from t where id = ${steps.a.id} and m = ${steps.a.m}"),
        },
      },
      free: byId({ type: "string" }),
    });
    expect(await findingsOf(root)).toEqual([
      finding(/^error\[wrong-type\]: \$\{input.a\} has the type array, but the database wants integer/, "where id ="),
      finding(/^error\[wrong-type\]: .* may be "hapy", .* Did you mean "happy"\?/, "where m ="),
      ...(engine === "PostgreSQL" ? [finding(/^warning\[wrong-type\]: .* may be any text/, "where id =")] : []),
    ]);
  });
});

test("a statement is untyped once its text, its source or the type of its input has changed", async () => {
  const { url } = await sqliteEngine().create(SHOP);
  const get = (id, columns = "name", more = {}) =>
    tool(`select ${columns} from people where id = \${input.id}`, { input: { id }, ...more });
  const integer = { type: "integer" };
  const { root } = await recorded(url, { text: get(integer), type: get(integer), same: get(integer) });
  const tools = {
    text: get(integer, "email", { select: "rows[].email" }),
    type: get({ type: "boolean" }),
    same: get({ ...integer, default: 2, description: "Whose" }, "name", { maxRows: 3 }),
    added: get(integer, "id"),
  };
  write(root, manifestOf(tools));
  const stale = (state, line) => finding(new RegExp(`^warning\\[stale-record\\]: this statement ${state}`), line);
  expect(await findingsOf(root)).toEqual([
    stale("has changed", "email"),
    stale("has changed", "name"),
    stale("is not in", "select id"),
  ]);
  write(root, { "manifest/a.yaml": { sources: { db: { sql: { url: "sqlite:b.db" } } }, tools: { same: tools.same } } });
  expect(await findingsOf(root)).toEqual([stale("has changed", "name")]);
  rmSync(join(root, RECORD));
  expect(await findingsOf(root)).toEqual([]);
});

test("a record that cannot be used says why, and is written again unless it is of a later format", async () => {
  const { url } = await sqliteEngine().create(SHOP);
  const { root } = await recorded(url, { a: tool("select name from people", { output: "infer" }) });
  const good = readFileSync(join(root, RECORD), "utf8");
  const cases = [
    [good.replace('  "sources"', '<<<<<<< HEAD\n  "sources"'), /has a merge conflict. Run/, "<<<<<<<"],
    [good.slice(0, 50), /is not JSON. Run/, "{"],
    [good.replace('"schema":{"type":"string"}', '"schema":{"type":"word"}'), /is damaged. Run/, "{"],
    ['{"format":2}', /has format 2, .* Upgrade toolsheet/, "{"],
  ];
  for (const [text, said, line] of cases) {
    write(root, { [RECORD]: text });
    expect(await findingsOf(root)).toContainEqual(finding(said, line));
    const { status } = await toolsheet(root, ["codegen", "--live"], { env: { DB: url } });
    expect([status, readFileSync(join(root, RECORD), "utf8")]).toEqual(text.includes(":2}") ? [1, text] : [0, good]);
  }
});

withGit("`--watch`, `diff` and `bundle` read the record", async () => {
  const { url, run } = await sqliteEngine().create(SHOP);
  const env = { DB: url };
  const { root } = await recorded(url, {
    a: tool("select * from people where id = 1", { output: "infer", one: true }),
  });
  const filed = { tools: { b: tool(undefined, { file: "b.sql", output: "infer" }) } };
  write(root, { "manifest/b.yaml": filed, "b.sql": "select name from people" });
  await toolsheet(root, ["codegen", "--live"], { env });
  const git = (...args) => exec("git", ["-c", "user.name=a", "-c", "user.email=a@example.com", ...args], { cwd: root });
  for (const args of [["init"], ["add", "."], ["commit", "-m", "a"]]) await git(...args);
  const client = await connectForTest(MODERN, root, { env, args: ["--watch"] });
  const columns = async () => Object.keys((await client.listTools()).tools[0].outputSchema.properties);
  expect(await columns()).toEqual(["id", "name", "email"]);

  await run("alter table people drop column email");
  await toolsheet(root, ["codegen", "--live"], { env });
  await expect.poll(columns).toEqual(["id", "name"]);
  expect(await toolsheet(root, ["diff", "HEAD"])).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/^breaking .*email/m),
  });
  const { entry } = JSON.parse((await toolsheet(root, ["bundle", "--json"])).stdout);
  const bundled = await Wire.open(MODERN, root, { command: [process.execPath, entry], env });
  const { result, error } = await bundled.request("tools/list");
  expect(error).toBeUndefined();
  expect(Object.keys(result.tools[0].outputSchema.properties)).toEqual(["id", "name"]);
});
