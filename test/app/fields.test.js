import { readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { loadManifest } from "../../src/manifest/load.js";
import { features } from "../../src/node/features.js";
import { withPartialItems } from "../../src/schema/partial.js";
import { Validator } from "../../src/schema/validator.js";
import { diffManifests } from "../../src/tooling/diff/index.js";
import { appOf, faultsOf, manifestOf, said } from "../support/app.js";
import { connectForTest, ERAS, textOf } from "../support/clients.js";
import { CHECKOUT, diagnosticsOf, project, toolsheet } from "../support/project.js";
import { dataIn, readOn, resultsOf } from "../support/read-on.js";
import { anyObject, anySchema, canonical, SEEDED } from "../support/schemas.js";
import { mockServer } from "../support/servers.js";

const READS = { annotations: { readOnlyHint: true } };
const PEOPLE = [
  { id: 1, name: "Ada", email: "ada@example.com" },
  { id: 2, name: "Bob", email: "bob@example.com", nick: "b" },
];
const NAMES = [{ name: "Ada" }, { name: "Bob" }];
const PERSON = {
  type: "object",
  required: ["id", "name", "email"],
  properties: { id: { type: "integer" }, name: { type: "string" }, email: { type: "string" }, nick: {} },
  additionalProperties: false,
};
const LIST = { type: "array", items: PERSON };
const NUMBERS = `with recursive n(i) as (select 1 union all select i + 1 from n where i < 300)
  select i as n, i % 2 as odd, printf('%.80c', 'x') as filler from n`;

/** Serves one tool whose handler gives `value`. */
async function serving(value, tool = {}, rest = {}) {
  const t = { ...READS, handler: "t.ts", fields: true, ...tool };
  const { app, call } = await appOf({ ...rest, tools: { t } }, { t: () => structuredClone(value) });
  const text = async (fields) => said(await call("t", { fields }));
  const { listing } = app.manifest.entries[0];
  return { call, text, json: async (fields) => JSON.parse(await text(fields)), listing };
}

const argumentOf = ({ inputSchema }) => inputSchema.properties?.fields;

describe("the items", () => {
  test.each([
    ["a list", PEOPLE, NAMES],
    ["one object", PEOPLE[0], NAMES[0]],
    ["rows", { rows: PEOPLE, total: 2 }, { rows: NAMES, total: 2 }],
    ["a list beside truncated", { people: PEOPLE, truncated: false }, { people: NAMES, truncated: false }],
    ["JSON as text", JSON.stringify(PEOPLE), NAMES],
    ["a result's text", { content: [{ type: "text", text: JSON.stringify(PEOPLE) }] }, NAMES],
    ["a mixed list", [PEOPLE[0], null, 7], [NAMES[0], null, 7]],
    ["an empty list", [], []],
  ])("of %s", async (_, value, expected) => {
    expect(await (await serving(value)).json(["name"])).toEqual(expected);
  });

  test("at a path, with the keys in the caller's order", async () => {
    const { text } = await serving({ page: { data: [PEOPLE[0]], more: true } }, { fields: { list: "page.data" } });
    expect(await text(["name", "id", "name"])).toBe('{"page":{"data":[{"name":"Ada","id":1}],"more":true}}');
  });

  test("of structured content, whose text does not keep the other keys", async () => {
    const structuredContent = { items: PEOPLE };
    const { call } = await serving({ content: [{ type: "text", text: JSON.stringify(PEOPLE) }], structuredContent });
    expect((await call("t", { fields: ["name"] })).result).toEqual({
      content: [{ type: "text", text: JSON.stringify({ items: NAMES }) }],
      structuredContent: { items: NAMES },
    });
  });

  test("beside a flag that a select has renamed, as JSON and as CSV", async () => {
    const sources = { db: { sql: { url: `sqlite:${join(project({ "a.db": "" }), "a.db")}` } } };
    const sql = { source: "db", query: NUMBERS, maxRows: 2 };
    const json = { sql, fields: true, select: "{ numbers: rows[].{ n: n, odd: odd }, more: truncated }" };
    const { app, call } = await appOf({ sources, tools: { json, csv: { ...json, as: "csv" } } });
    expect(argumentOf(app.manifest.entries[0].listing).items.enum).toEqual(["n", "odd"]);
    expect(said(await call("json", { fields: ["n"] }))).toBe('{"numbers":[{"n":1},{"n":2}],"more":true}');
    expect(said(await call("csv", { fields: ["n"] }))).toMatch(/^n\n1\n2\n\s*Rows were left out/);
  });

  test("come after masks and select, and before CSV", async () => {
    const tool = { mask: { fields: ["email"] }, select: "[].{ who: name, mail: email, id: id }", as: "csv" };
    const { text, listing } = await serving(PEOPLE, tool);
    expect(argumentOf(listing).items.enum).toEqual(["who", "mail", "id"]);
    expect(await text(["mail", "who"])).toBe("mail,who\n[masked],Ada\n[masked],Bob\n");
  });
});

test.each([
  ["data[?open].{ a: id } | [:5]", ["a"]],
  ["{ people: sort_by(data, &id)[].{ a: id }, truncated: more }", ["a"]],
  ["{ a: id, b: name }", ["a", "b"]],
  ["data", undefined],
  ["data[].merge(@, { a: id })", undefined],
  ["{ items: data }", undefined],
])("over an unknown value, the select %s gives the enum %j", async (select, names) => {
  expect(argumentOf((await serving(null, { select })).listing).items.enum).toEqual(names);
});

describe("an unknown name", () => {
  test("is refused with the keys that the items have", async () => {
    const { call, json } = await serving(PEOPLE);
    expect(await call("t", { fields: ["id", "nmae", "__proto__"] })).toMatchObject({
      failure: "invalid-input",
      refused: [
        ["fields", 1],
        ["fields", 2],
      ],
      message: expect.stringMatching(/"nmae"\. Did you mean "name"\?.*The items have: id, name, email, nick\.$/s),
    });
    expect(await json(["nick"])).toEqual([{}, { nick: "b" }]);
    expect(await (await serving("Hello")).text(["a"])).toContain("no keys to choose from");
  });

  test("is refused before the tool runs, where the keys are known", async () => {
    for (const tool of [{ output: LIST }, { fields: { choices: ["id", "name", "email", "nick"] } }]) {
      const { text } = await serving(undefined, tool);
      expect(await text(["age"])).toMatch(/^error: .*fields\[0\].*"id", "name", "email", "nick"/s);
    }
  });
});

describe("a default", () => {
  test("applies unless the caller names others, or all", async () => {
    const { json } = await serving(PEOPLE, { fields: ["name"] });
    expect(await Promise.all([undefined, [], ["id"], ["*"]].map(json))).toEqual([
      NAMES,
      NAMES,
      [{ id: 1 }, { id: 2 }],
      PEOPLE,
    ]);
  });

  test("takes nothing from another tool, from middleware or from ${input}", async () => {
    const seen = [];
    const tools = {
      inner: { ...READS, handler: "inner.ts", output: LIST, fields: ["name"], middleware: ["spy.ts"] },
      coded: { handler: "coded.ts" },
      bound: { call: { tool: "inner" } },
    };
    const { app, call } = await appOf(
      { tools },
      {
        inner: () => PEOPLE,
        coded: (_, ctx) => ctx.call("inner", {}),
        async spy(each, next) {
          const value = await next(each);
          seen.push([each.input, value]);
          return value;
        },
      },
    );
    for (const name of ["coded", "bound"]) expect(JSON.parse(said(await call(name)))).toEqual(PEOPLE);
    await call("inner", { fields: ["id"] });
    expect(seen.at(-1)).toEqual([{}, PEOPLE]);
    // Codegen types the handler and `ctx.call` from this.
    expect(app.manifest.entries[0].output.items.required).toEqual(PERSON.required);
  });

  test("that is inherited leaves a tool with other keys whole", async () => {
    const defaults = { fields: ["title"] };
    for (const tool of [{}, { output: LIST }]) {
      const { json } = await serving(PEOPLE, { ...tool, fields: undefined }, { defaults });
      expect(await json()).toEqual(tool.output ? { result: PEOPLE } : PEOPLE);
    }
  });

  test("is a breaking change if it drops a key, and the argument alone is not", async () => {
    const versions = await Promise.all(
      [false, true, ["id", "name"], ["id"], ["id", "email"]].map((fields) =>
        manifestOf({ tools: { t: { ...READS, handler: "t.ts", output: LIST, fields } } }),
      ),
    );
    const lost = versions
      .slice(1)
      .map((after, index) => diffManifests(versions[index], after).filter(({ breaking }) => breaking))
      .map((changes) => changes.filter(({ path }) => !path.startsWith("input")).map(({ message }) => message));
    expect(diffManifests(versions[0], versions[1]).map(({ breaking }) => breaking)).toEqual([false]);
    expect(lost).toEqual([
      [],
      ["now leaves out by default: keys other than id, name"],
      ["now leaves out by default: name"],
      [],
    ]);
  });
});

describe("the output", () => {
  test("still holds the tool's own code to its required keys", async () => {
    const { text } = await serving([{ id: 1 }], { output: LIST });
    for (const fields of [undefined, ["id"]]) expect(await text(fields)).toMatch(/^error: .*does not match its output/);
  });

  test("keeps what it requires of everything but the items", async () => {
    const person = { $ref: "Person" };
    const properties = { owner: person, items: { type: "array", uniqueItems: true, items: person } };
    const { listing, json } = await serving(
      { owner: PEOPLE[0], items: PEOPLE },
      { output: { required: ["owner", "items"], properties } },
      { schemas: { Person: PERSON } },
    );
    const validator = new Validator(canonical(listing.outputSchema));
    const accepts = (value) => validator.accepts(validator.root, value);
    expect([await json(["nick"]), { owner: {}, items: [] }, { owner: PEOPLE[0] }].map(accepts)).toEqual([
      true,
      false,
      false,
    ]);
    expect([[{}, {}], [{ id: "x" }]].map((items) => accepts({ owner: PEOPLE[0], items }))).toEqual([true, false]);
  });

  test("of any schema allows an item that has lost any keys", () => {
    let count = 0;
    const kept = fc.subarray(["a", "b", "c"]);
    fc.assert(
      fc.property(anySchema, fc.array(anyObject, { minLength: 20 }), kept, (written, objects, keys) => {
        const { $defs, ...item } = written;
        const root = canonical({ $defs, properties: { list: { items: item, uniqueItems: true } } });
        const [whole, loose] = [root, withPartialItems(root, ["list"])].map((schema) => new Validator(schema));
        for (const object of objects.filter((each) => whole.accepts(root, { list: [each] }))) {
          const part = Object.fromEntries(Object.entries(object).filter(([key]) => keys.includes(key)));
          expect(loose.accepts(loose.root, { list: [part, part] })).toBe(true);
          count++;
        }
      }),
      { ...SEEDED, numRuns: 150 },
    );
    expect(count).toBeGreaterThan(300);
  });
});

describe("the key", () => {
  test("is inherited only by tools that it suits", async () => {
    const handler = { ...READS, handler: "t.ts" };
    const tools = {
      unknown: handler,
      listed: { ...handler, output: LIST },
      writes: { handler: "t.ts" },
      off: { ...handler, fields: false },
      text: { text: "Hello" },
      words: { ...handler, output: { type: "array", items: { type: "string" } } },
      viewed: { ...handler, view: { table: true } },
      own: { ...handler, input: { properties: { fields: { type: "string" } } } },
    };
    const { entries } = await manifestOf({ server: { fields: true }, tools });
    expect(entries.filter(({ added }) => added?.fields).map(({ name }) => name)).toEqual(["unknown", "listed"]);
  });

  test.each([
    [{ output: LIST, fields: ["nmae"] }, 'its items have no "nmae"'],
    [{ output: { type: "string" }, fields: true }, "it gives no objects"],
    [{ output: { type: "object" }, fields: true }, "does not say where its items are"],
  ])("%j is an error on the tool", async (tool, message) => {
    const faults = await faultsOf({ tools: { t: { ...READS, handler: "t.ts", ...tool } } });
    expect(faults).toEqual([expect.stringContaining(message)]);
  });

  test("is checked against an API's document", async () => {
    const responses = { 200: { content: { "application/json": { schema: LIST } } } };
    const root = project({
      "api.yaml": { openapi: "3.0.0", paths: { "/people": { get: { responses } } } },
      "manifest/a.yaml": {
        sources: { api: { http: { url: "https://example.com", openapi: "api.yaml" } } },
        tools: {
          t: { description: "T", http: { source: "api", get: "/people" }, fields: { choices: ["id", "nmae"] } },
        },
      },
    });
    expect(await diagnosticsOf(root)).toMatchObject([
      { code: "unknown-name", severity: "warning", hint: 'Did you mean "name"?' },
    ]);
  });

  test("works in a test", async () => {
    const file = "manifest/fields.yaml";
    const root = project({ [file]: readFileSync(join(CHECKOUT, "test/format-1/fields", file), "utf8") });
    expect((await toolsheet(root, ["test"])).stdout).toContain("2 passed, 0 failed");
  });
});

describe("with a cursor", () => {
  const server = { cursor: true, fields: true, limits: { result: 2000 } };

  test("SQL gets its enum from the record, and real clients accept each page", async () => {
    const sql = { source: "db", query: NUMBERS, maxRows: 300 };
    const tools = { typed: { sql, output: "infer" }, table: { sql, as: "csv" }, uncut: { sql, cursor: false } };
    const root = project({
      "a.db": "",
      "manifest/a.yaml": { server, sources: { db: { sql: { url: "sqlite:a.db" } } }, tools },
    });
    expect((await toolsheet(root, ["codegen", "--live"])).status).toBe(0);
    const { manifest } = await loadManifest(root, features);
    for (const { listing } of manifest.entries) expect(argumentOf(listing).items.enum).toEqual(["n", "odd", "filler"]);

    const numbers = Array.from({ length: 300 }, (_, index) => index + 1);
    for (const era of ERAS) {
      const client = await connectForTest(era, root);
      await client.listTools();
      const read = (name, input) => readOn((given) => client.callTool({ name, arguments: given }), input);
      const pages = await read("typed", { fields: ["n"] });
      expect(pages.flatMap(({ structuredContent }) => structuredContent.rows)).toEqual(numbers.map((n) => ({ n })));
      expect(pages).toHaveLength(2);
      const [table] = await read("table", { fields: ["n"] });
      expect(textOf(table)).toBe(`n\n${numbers.join("\n")}\n`);
      // Whole, only 18 rows would fit.
      const [uncut] = dataIn(await read("uncut", { fields: ["n"] }));
      expect([uncut.rows.length > 150, uncut.truncated]).toEqual([true, true]);
    }
  });

  test("an API's pages are read as far as the narrowed items fit", async () => {
    const api = await mockServer(({ url }, response) => {
      const page = Number(new URL(url, "http://a").searchParams.get("page") ?? 1);
      const items = Array.from({ length: page > 3 ? 0 : 10 }, (_, n) => ({ id: page * 10 + n, text: "x".repeat(300) }));
      response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(items));
    });
    const t = { http: { get: api.url, pages: { next: { page: "page" } } } };
    const { call } = await appOf({ server, tools: { t } });
    const pages = dataIn(await readOn(resultsOf(call, "t"), { fields: ["id"] }));
    expect(pages.map(({ items }) => items.length)).toEqual([30]);
  });

  test.each([[true], [["n"]]])("an empty list is the same argument as none (fields: %j)", async (fields) => {
    const items = Array.from({ length: 900 }, (_, n) => ({ n, kind: "a" }));
    const tools = { t: { ...READS, handler: "t.ts", fields } };
    const { call } = await appOf({ server, tools }, { t: () => ({ items }) });
    const page = async (input) => JSON.parse(said(await call("t", input)));
    const first = await page({ fields: [], cursor: "" });
    expect((await page({ cursor: first.nextCursor })).items[0].n).toBe(first.items.length);
  });

  test("the fields must stay the same, a later page may lack one, and a move shows in any key", async () => {
    const items = Array.from({ length: 900 }, (_, n) => (n === 0 ? { n, kind: "a", rare: 1 } : { n, kind: "a" }));
    const { call } = await appOf({ server, tools: { t: { ...READS, handler: "t.ts" } } }, { t: () => ({ items }) });
    const fields = ["kind", "rare"];
    const pages = dataIn(await readOn(resultsOf(call, "t"), { fields }));
    expect(pages.flatMap((page) => page.items)).toHaveLength(900);
    const cursor = pages[0].nextCursor;
    expect(said(await call("t", { cursor, fields: ["n"] }))).toContain("keep the other arguments");
    items.splice(1, 1);
    expect(said(await call("t", { cursor, fields }))).toContain("The data has changed");
  });
});
