import { execFileSync } from "node:child_process";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import Ajv from "ajv";
import Database from "libsql";
import { beforeAll, describe, expect, test } from "vitest";
import { checkProject } from "../../dist/index.js";
import { inferTypes } from "../../src/manifest/infer/index.js";
import { loadManifest } from "../../src/manifest/load.js";
import { features } from "../../src/node/features.js";
import { appOf, faultsOf } from "../support/app.js";
import { readDoc } from "../support/docs.js";
import { withGit } from "../support/git.js";
import { startDev } from "../support/playground.js";
import { diagnosticsOf, exec, project, toolsheet, write } from "../support/project.js";

const SOURCES = "sources: { db: { sql: { url: 'sqlite:shop.db' } } }\n";
const PEOPLE = "{ source: db, query: select * from people }";

function alter(root, statements) {
  const database = new Database(join(root, "shop.db"));
  database.exec(statements);
  database.close();
}

async function shop(files) {
  const root = project(files);
  alter(
    root,
    `create table people (id integer primary key, name text not null, height real, pin integer) strict;
    with recursive n(i) as (select 1 union all select i + 1 from n where i < 50)
    insert into people select i, 'Person ' || i, nullif(i % 3, 0) + 0.5, 1000 + i from n`,
  );
  expect((await toolsheet(root, ["codegen", "--live"])).status).toBe(0);
  return root;
}

describe("check", () => {
  // A line's comment is the finding that it must get.
  const MISTAKES = `${SOURCES}tools:
  person:
    handler: person.ts
    input: { properties: { id: { type: integer }, kind: { enum: [a, b] }, note: { type: string } } }
    output: { type: object, properties: { name: { type: string }, boss: { $ref: "#" } }, required: [name] }
  wrapped: { sql: ${PEOPLE}, middleware: [person.ts], output: { type: integer }, view: { table: true } }
  selects:
    steps:
      a:
        sql: ${PEOPLE}
        select: rows[].nmae # error unknown-name: the value has no "nmae" / Did you mean "name"?
      b:
        sql: ${PEOPLE}
        select: rows.name # error unknown-name: there is no "name" in a list / Write [].name
      c:
        sql: ${PEOPLE}
        select: |
          {all: rows,
           tall: sort_by(rows[?hieght > \`1\`], &id) }
      d:
        call: { tool: person }
        select: boss.boss.naem # warning unknown-name: the value's schema lists no "naem" / Did you mean "name"?
      unknown: { handler: person.ts, select: a.b }
      changed: { call: { tool: wrapped }, select: "abs(@)" }
  references:
    steps:
      all: { sql: ${PEOPLE} }
      one: { sql: { source: db, query: select name as who from people, one: true } }
      fine: { text: "\${steps.all.rows[0].name} \${steps.all.rows.length} \${steps.one.who}" }
      a: { text: "\${steps.one.how}" } # error unknown-name: \${steps.one.how}: the value has no "how" / who
      b: { text: "\${steps.all.rows.id}" } # error unknown-name: there is no "id" in a list / [0].id
      repaired: { call: { tool: person, arguments: { id: "7", kind: "", note: "\${steps.one.who}" } } }
      text: { call: { tool: person, arguments: { id: "\${steps.one.who}" } } }
      c:
        call:
          tool: person
          arguments:
            id: seven # error wrong-type: the argument "id" of "person" is text, but the tool takes an integer / Pass
            kind: c # error wrong-type: is "c", but the tool takes "a", "b" / Pass
            note: \${steps.all.rows[0]} # error wrong-type: is an object, but the tool takes text / Pass
    select: one.name # error unknown-name: the value has no "name" / who
  output:
    sql: ${PEOPLE}
    select: rows
    output:
      type: array
      items:
        type: object
        required: [nam]
        properties:
          nam: { type: string } # error bad-output: "[].nam" is required / Did you mean "name"?
          name: { type: [integer, "null"] } # error bad-output: "[].name" is text, but \`output\` takes an integer / infer
          height: { type: number }
  closed:
    sql: ${PEOPLE}
    select: "{rows: rows}"
    output: { additionalProperties: false } # error bad-output: "rows" is in the value / Add it
  table:
    sql: ${PEOPLE}
    view:
      table: true
      columns: [id, nmae] # error bad-view: the value has no column "nmae" / Did you mean "name"?
      actions:
        Open: { tool: person, arguments: { id: "\${row.di}" } } # error bad-view: no column "di" / id
  chart:
    sql: ${PEOPLE}
    as: csv
    view: { chart: bar, x: name, y: hight } # error bad-view: no column "hight" / Did you mean "height"?
  path:
    sql: ${PEOPLE}
    view: { table: row } # error bad-view: no property "row" / Did you mean "rows"?
prompts:
  greet:
    input: { properties: { name: { type: string } }, required: [name] }
    text: Hello \${input.name}
    complete:
      name:
        sql: ${PEOPLE}
        select: rows[].nane # error unknown-name: the value has no "nane" / name
`;

  test("finds each mistake at its line, and none of them stops the server", async () => {
    const root = await shop({ "manifest/a.yaml": MISTAKES, "person.ts": "export default () => ({ name: 'a' });" });
    const expected = MISTAKES.split("\n").flatMap((text, index) => {
      const written = text.includes("hieght") ? '# error unknown-name: no "hieght" / "height"' : text;
      const [, severity, code, message, hint] = /# (\w+) ([\w-]+): (.*) \/ (.*)/.exec(written) ?? [];
      const words = code && { message: expect.stringContaining(message), hint: expect.stringContaining(hint) };
      return code ? { line: index + 1, severity, code, ...words } : [];
    });
    expect(await diagnosticsOf(root)).toMatchObject(expected);
    expect(await checkProject({ root })).toMatchObject(expected);
    expect(await toolsheet(root, ["call", "person"])).toMatchObject({ status: 0, stderr: "" });
  });

  test("ends on tools that call each other in a loop", async () => {
    const tools = { a: { call: { tool: "b" }, select: "x" }, b: { call: { tool: "a" } } };
    const { manifest } = await loadManifest(project({ "manifest/a.yaml": { tools } }), features);
    const { diagnostics, typeOfTool } = await inferTypes(manifest, features);
    expect([diagnostics, manifest.entries.map(typeOfTool)]).toEqual([[], [undefined, undefined]]);
  });
});

describe("output: infer", () => {
  const MANIFEST = `${SOURCES}server: { name: shop }
tools:
  people:
    description: Lists people.
    sql: { source: db, file: people.sql }
    mask: { fields: [pin] }
    limits: { result: 600 }
    output: infer
    view: table
  names:
    description: Lists names.
    steps: { all: { call: { tool: people } }, note: { handler: note.ts } }
    select: all.rows[:2].name
    output: infer
    tests: { two: { equals: [Person 1, Person 2] } }
`;
  const FILES = {
    "manifest/a.yaml": MANIFEST,
    "people.sql": "select * from people",
    "note.ts": "export default () => 1;",
  };
  let root;
  beforeAll(async () => {
    root = await shop(FILES);
  });
  const json = async (...args) => JSON.parse((await toolsheet(root, [...args, "--json"])).stdout);

  test("advertises a schema that a masked and cut result fits, even once the table has a new column", async () => {
    const [people, names] = (await json("list")).tools.sort((a, b) => b.name.localeCompare(a.name));
    expect(names.outputSchema.properties.result).toEqual({ type: "array", items: { type: "string" } });
    alter(root, "alter table people add column city text");
    const { structuredContent } = await json("call", "people");
    expect([structuredContent.truncated, structuredContent.rows[0]]).toEqual([
      true,
      { id: 1, name: "Person 1", height: 1.5, pin: "[masked]", city: null },
    ]);
    const fits = new Ajv({ strict: false }).compile(people.outputSchema);
    const withRow = (change) => fits({ ...structuredContent, rows: [{ ...structuredContent.rows[0], ...change }] });
    expect([fits(structuredContent), ...[{ pin: 7 }, { name: null }, { pin: "x" }].map(withRow)]).toEqual([
      true,
      true,
      false,
      false,
    ]);
  });

  test("is seen by test, docs, codegen, the editor schema and a bundle", async () => {
    expect((await toolsheet(root, ["test"])).stdout).toContain("1 passed, 0 failed");
    expect((await toolsheet(root, ["docs"])).stdout).toContain("height");
    expect(readFileSync(join(root, "handlers/manifest.gen.ts"), "utf8")).toMatch(/height: [^\n]*number/);
    expect((await toolsheet(root, ["bundle"])).status).toBe(0);
    const clientInfo = { name: "test", version: "1" };
    const input = [
      { id: 1, method: "initialize", params: { protocolVersion: "2025-11-25", capabilities: {}, clientInfo } },
      { id: 2, method: "tools/list" },
    ].map((message) => `${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
    const served = await exec(process.execPath, [join(root, "bundle/shop/server.js")], { input: input.join("") });
    const schemasIn = ({ tools }) => tools.map(({ outputSchema }) => outputSchema);
    expect(schemasIn(JSON.parse(served.stdout.split("\n")[1]).result)).toEqual(schemasIn(await json("list")));
    const validate = new Ajv({ strict: false }).compile(JSON.parse(readDoc("dist/manifest.schema.json")));
    expect(["infer", "guess"].map((output) => validate({ tools: { t: { text: "a", output } } }))).toEqual([
      true,
      false,
    ]);
  });

  test("is shown by the playground, which also shows what `check` finds", async () => {
    const slip = { description: "Lists.", call: { tool: "people" }, select: "rows[].nmae" };
    const { url } = await startDev(await shop({ ...FILES, "manifest/b.yaml": { tools: { slip } } }));
    const state = async () => (await fetch(`${url}state`)).json();
    await expect.poll(async () => (await state()).problems.join()).toMatch(/unknown-name.*"nmae"/);
    const { items, failed } = await state();
    expect(failed).toBe(false);
    expect(items.find(({ name }) => name === "names").listing.outputSchema.properties.result.type).toBe("array");
  });

  withGit("fails a call whose column has another type, and does not load with a stale or missing record", async () => {
    const root = await shop(FILES);
    const git = (...args) =>
      execFileSync("git", ["-c", "user.name=t", "-c", "user.email=t@example.com", ...args], { cwd: root });
    for (const args of [
      ["init", "-q"],
      ["add", "."],
      ["commit", "-qm", "First"],
    ])
      git(...args);
    alter(root, "alter table people drop column name; alter table people add column name integer");
    const { stdout, stderr } = await toolsheet(root, ["call", "people"]);
    expect(stdout + stderr).toContain("does not match its output schema");

    write(root, { "people.sql": "select id, name from people" });
    expect(await toolsheet(root, ["serve"])).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/cannot-infer.*has changed/),
    });
    await toolsheet(root, ["codegen", "--live"]);
    expect(await toolsheet(root, ["diff", "HEAD"])).toMatchObject({
      status: 1,
      stdout: expect.stringContaining("height"),
    });

    rmSync(join(root, "manifest/types.gen.json"));
    const codesOf = async (options) =>
      (await loadManifest(root, features, undefined, options)).diagnostics.map(({ code }) => code);
    expect([await codesOf(), await codesOf({ isRecording: true })]).toEqual([["cannot-infer", "cannot-infer"], []]);
    write(root, { "manifest/types.gen.json": "{" });
    expect([await codesOf(), await codesOf({ isRecording: true })]).toEqual([["bad-record"], []]);
  });

  test.each([
    [{ handler: "x.ts" }, "a handler can give anything"],
    [{ steps: { a: { text: "a" }, b: { handler: "x.ts" } } }, 'in the step "b", a handler'],
    [{ text: "a", middleware: ["x.ts"] }, "middleware can change the value"],
    [{ http: { source: "api", get: "/a" } }, "only the API knows"],
    [{ call: { tool: "other" } }, '"other" has no known type'],
    [{ steps: { a: { text: "a" } }, select: "{a: items(@)}" }, "the type of items() is not known"],
    [{ text: "a", as: "csv" }, "cannot give CSV"],
  ])("is refused for %j", async (tool, cause) => {
    const sources = { api: { http: { url: "https://api.example.com" } } };
    const tools = { t: { ...tool, output: "infer" }, other: { handler: "x.ts" } };
    expect(await faultsOf({ sources, tools })).toEqual([expect.stringContaining(cause)]);
  });

  test("follows a recursive output through a mask and a select", async () => {
    const output = { type: "object", properties: { pin: { type: "integer" }, boss: { $ref: "#" } }, required: ["pin"] };
    const tools = {
      person: { handler: "person.ts", output },
      t: { call: { tool: "person" }, mask: { fields: ["pin"] }, select: "boss", output: "infer" },
    };
    const { call } = await appOf({ tools }, { person: () => ({ pin: 1, boss: { pin: 2, boss: { pin: 3 } } }) });
    expect((await call("t", {})).result.structuredContent).toEqual({
      result: { pin: "[masked]", boss: { pin: "[masked]" } },
    });
  });
});
