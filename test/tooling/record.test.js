// `codegen --live`, and all that reads its record.

import { existsSync, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { appOf, said } from "../support/app.js";
import { duckdbEngine, engines, sqliteEngine } from "../support/databases.js";
import { startDev } from "../support/playground.js";
import { project, toolsheet, write } from "../support/project.js";

const RECORD = "manifest/types.gen.json";
const textOf = (root) => readFileSync(join(root, RECORD), "utf8");
const statementsOf = (root) => JSON.parse(textOf(root)).sources.db.statements;
const namesOf = (statement) => statement.columns?.map(({ name }) => name);

const PEOPLE = `create table people (id integer not null primary key, name varchar(20) not null, email varchar(40));
  create table pets (id integer not null primary key, kind varchar(20));
  insert into people values (1, 'Ada', 'ada@example.com')`;

const tool = (query, { input, output, select, mask, ...sql } = {}) => ({
  input: input && { required: Object.keys(input), properties: input },
  output,
  select,
  mask,
  sql: { source: "db", query, ...sql },
});
const manifestOf = (tools, more) => ({
  "manifest/a.yaml": {
    env: { DB: { secret: true } },
    sources: { db: { sql: { url: "${env.DB}" } } },
    tools,
    ...more,
  },
});

describe.each(engines())("$name", ({ test: it, create, missingUrl }) => {
  it("records statements and tables without running them, and tells of drift", async () => {
    const database = await create(PEOPLE);
    const root = project(
      manifestOf(
        {
          get: tool("select id, name from people where id = ${input.id}", { input: { id: { type: "integer" } } }),
          drop: tool("delete from people", { write: true }),
          both: { steps: { all: tool("select * from people") } },
          sorted: tool("select name from people order by ${input.by}", {
            input: { by: { enum: ["id", "name"] } },
            identifiers: ["by"],
          }),
          either: tool("select * from ${input.t}", { input: { t: { enum: ["people", "pets"] } }, identifiers: ["t"] }),
          any: tool("select * from ${input.t}", { input: { t: { default: "people" } }, identifiers: ["t"] }),
        },
        { env: { DB: { secret: true }, UNRELATED: { secret: true } } },
      ),
    );
    const run = (...flags) => toolsheet(root, ["codegen", "--live", ...flags], { env: { DB: database.url } });
    expect(await run()).toMatchObject({ status: 0, stdout: expect.stringContaining(`wrote ${RECORD}\n`) });
    expect(await database.query("select name from people")).toEqual([{ name: "Ada" }]);
    expect(Object.entries(statementsOf(root)).map(([key, statement]) => [key, namesOf(statement)])).toEqual([
      ["tool any", undefined],
      ["tool both steps.all", ["id", "name", "email"]],
      ["tool drop", []],
      ["tool either", undefined],
      ["tool get", ["id", "name"]],
      ["tool sorted", ["name"]],
    ]);
    const first = textOf(root);
    expect(first).not.toContain(database.url);
    expect(first.match(/^ +\{"name":"kind",.*\}$/gm)).toHaveLength(1);
    expect(await run("--check")).toMatchObject({ status: 0, stdout: "The generated files are up to date.\n" });

    await database.run("alter table people add column age integer");
    const drifted = await run("--check");
    expect([drifted.status, ...drifted.stdout.split("\n").slice(1, -1)]).toEqual([
      1,
      '  source "db": tool both steps.all: column "age" is new',
      '  source "db": table people: column "age" is new',
    ]);
    const down = await toolsheet(root, ["codegen", "--live"], { env: { DB: await missingUrl() } });
    expect(down).toMatchObject({ status: 1, stdout: expect.stringContaining("error[source-down]") });
    expect(textOf(root)).toBe(first);
  });

  it("gives a number the JSON type that `output` declares", async () => {
    const { url } = await create(`create table sales (k integer, total decimal(38, 22));
      insert into sales values (1, 1.5), (2, 0.3333333333333333333333), (3, 0.0000001)`);
    const listOf = (type) => ({ type: "array", items: { type } });
    const totals = (type) =>
      tool("select total from sales order by k", { select: "rows[].total", output: listOf(type) });
    const ids = (type) =>
      tool("select 9007199254740993 as id", { one: true, output: { properties: { id: { type } } } });
    const tools = {
      numbers: totals("number"),
      texts: totals(["string", "null"]),
      either: totals(["number", "string"]),
      stepped: {
        steps: { a: tool("select avg(total) as mean from sales group by k order by k") },
        select: "a.rows[].mean",
        output: listOf("number"),
      },
      id: ids("number"),
    };
    const { call } = await appOf({ sources: { db: { sql: { url } } }, tools });
    const resultOf = async (name) => JSON.parse(said(await call(name, {}))).result;
    const [, third] = await resultOf("either");
    expect(third).toBe(url.startsWith("sqlite:") ? 1 / 3 : "0.3333333333333333333333");
    expect(await resultOf("numbers")).toEqual([1.5, 1 / 3, 1e-7]);
    expect(await resultOf("texts")).toEqual(["1.5", String(third), "0.0000001"]);
    expect(await resultOf("stepped")).toEqual([1.5, expect.closeTo(1 / 3, 15), expect.closeTo(1e-7, 15)]);
    expect(said(await call("id", {}))).toContain("does not match its output schema");
  });
});

test("a refused statement is reported and keeps its types, and a missing variable is named", async () => {
  const { url, run } = await sqliteEngine().create(PEOPLE);
  const root = project(manifestOf({ a: tool("select email from people") }));
  const unset = await toolsheet(root, ["codegen", "--live"]);
  expect([unset.status, existsSync(join(root, RECORD))]).toEqual([1, false]);
  expect(unset.stdout).toMatch(/variables are not set:\s+DB/);
  write(root, { "other.env": `DB="${url}"` });
  const record = () => toolsheet(root, ["codegen", "--live", "--dotenv", "other.env", "--json"]);
  await record();
  await run("alter table people drop column email");
  write(root, manifestOf({ a: tool("select email from people"), b: tool("select kind from pets") }));
  const { status, stdout } = await record();
  expect([status, JSON.parse(stdout).diagnostics]).toMatchObject([
    1,
    [{ code: "would-fail", message: expect.stringMatching(/^tool a: .*email/) }],
  ]);
  expect(Object.values(statementsOf(root)).map(namesOf)).toEqual([["email"], ["kind"]]);
});

test.each([sqliteEngine(), duckdbEngine()])(
  "dev keeps a $name record current, and outlasts its database",
  async ({ create }) => {
    const { url } = await create(PEOPLE);
    const root = project(manifestOf({ a: tool("select name from people") }));
    await toolsheet(root, ["codegen", "--live"], { env: { DB: url } });
    const server = await startDev(root, { DB: url });
    write(root, manifestOf({ a: tool("select name, email from people") }));
    await expect.poll(() => namesOf(statementsOf(root)["tool a"])).toEqual(["name", "email"]);

    const [kept, file] = [textOf(root), url.replace(/^\w+:/, "")];
    renameSync(file, `${file}.away`);
    write(root, manifestOf({ a: tool("select id from people") }));
    await expect.poll(() => server.stderr).toMatch(/may be out of date:\n.*source-down.*toolsheet: reloaded/s);
    expect(textOf(root)).toBe(kept);
    server.child.kill();
  },
);
