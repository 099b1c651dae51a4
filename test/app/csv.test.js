import { expect, test } from "vitest";
import { appOf, faultsOf, said } from "../support/app.js";
import { sqliteEngine } from "../support/databases.js";

async function blocksOf(value, more) {
  const { call } = await appOf({ tools: { t: { handler: "t.ts", as: "csv", ...more } } }, { t: () => value });
  const answer = await call("t");
  return answer.result?.content.map(({ text }) => text) ?? said(answer);
}

test("every kind of cell is written so that it reads back as it was", async () => {
  const rows = [
    { a: 'say "hi", twice', b: "two\nlines", c: "cr\r", d: "é" },
    { a: "", b: null, c: true, d: { x: [1] }, e: 0 },
  ];
  expect(await blocksOf(rows)).toEqual([
    'a,b,c,d,e\n"say ""hi"", twice","two\nlines","cr\r",é,\n"",,true,"{""x"":[1]}",0\n',
  ]);
});

test("text that opens like a formula stays text, and a negative number stays a number", async () => {
  const cells = ["=1+1", "+1", "-1+1", "@A1", "\t=1", -5, "-9007199254740993.5"];
  expect(await blocksOf(cells.map((cell) => ({ "=h": cell })))).toEqual([
    "'=h\n'=1+1\n'+1\n'-1+1\n'@A1\n'\t=1\n-5\n-9007199254740993.5\n",
  ]);
});

test.each([
  [{ items: [{ a: 1 }], truncated: false }, ["a\n1\n"]],
  [{ rows: [{ a: 1 }], truncated: false, changes: 1 }, ["a\n1\n", '{"changes":1}']],
  [
    { rows: [{ a: 1 }], truncated: true },
    ["a\n1\n", "Rows were left out: this is only the first 1 row. Ask for less."],
  ],
  [{ rows: [], truncated: false }, ["No rows."]],
  [{ a: 1 }, ["a\n1\n"]],
  [{ names: ["x"], truncated: true }, ["value\nx\n", expect.stringContaining("Rows were left out")]],
  ['{"rows":[{"a":9007199254740993}]}', ["a\n9007199254740993\n"]],
  [{ content: [{ type: "text", text: '[{"a":1}]' }] }, ["a\n1\n"]],
  [["x", "y"], ["value\nx\ny\n"]],
  ["text", expect.stringContaining("The result is not rows")],
])("%j", async (value, expected) => {
  expect(await blocksOf(value)).toEqual(expected);
});

test("more rows fit than as JSON, none is cut in two, and the rest are owned up to", async () => {
  const { url } = await sqliteEngine().create("");
  const query =
    "with recursive n(x) as (select 1 union all select x + 1 from n limit 500) select 1000 + x as a_long_name from n";
  const [json, limits] = [{ sql: { source: "db", query } }, { result: 1000 }];
  const tools = { json, csv: { ...json, as: "csv" }, nested: { call: { tool: "csv" }, select: "length(rows)" } };
  const resources = { r: { uri: "r://r", as: "csv", sql: { source: "db", query, maxRows: 1 } } };
  const { call, app } = await appOf({ server: { limits }, sources: { db: { sql: { url } } }, tools, resources });
  const [csv, note] = (await call("csv")).result.content.map(({ text }) => text);
  const count = csv.split("\n").length - 2;
  expect([csv, note]).toEqual([
    expect.stringMatching(/^a_long_name\n(\d{4}\n)+$/),
    expect.stringContaining(`first ${count} rows`),
  ]);
  expect(count).toBeGreaterThan(3 * JSON.parse(said(await call("json"))).rows.length);
  expect(said(await call("nested"))).toBe("500");
  expect((await app.request("resources/read", { uri: "r://r" }, {})).result.contents).toMatchObject([
    { mimeType: "text/csv", text: "a_long_name\n1001\n" },
    { mimeType: "text/plain", text: expect.stringContaining("left out") },
  ]);
});

test("it comes after mask and select, and cannot go with output", async () => {
  const more = { mask: { fields: ["email"] }, select: "people[].{to: email}" };
  expect(await blocksOf({ people: [{ email: "a@b" }] }, more)).toEqual(["to\n[masked]\n"]);
  expect(await faultsOf({ tools: { t: { text: "a", as: "csv", output: {} } } })).toEqual([
    expect.stringContaining("cannot give CSV"),
  ]);
});
