import { expect, test } from "vitest";
import { appOf, faultsOf, manifestOf, said } from "../support/app.js";

const annotations = { readOnlyHint: true };
const argumentsOf = ({ entries }) =>
  Object.fromEntries(entries.map(({ name, listing }) => [name, Object.keys(listing.inputSchema.properties ?? {})]));

test("an inherited argument skips a tool that writes, has that input, or switches it off", async () => {
  const tools = {
    reads: { text: "a" },
    calls: { call: { tool: "reads" } },
    writes: { handler: "t.ts" },
    own: { text: "a", input: { properties: { cursor: { type: "integer" } } } },
    off: { text: "a", cursor: false },
  };
  for (const section of ["server", "defaults"]) {
    const manifest = await manifestOf({ [section]: { cursor: true }, tools });
    expect(argumentsOf(manifest)).toEqual({
      reads: ["cursor"],
      calls: ["cursor"],
      writes: [],
      own: ["cursor"],
      off: [],
    });
    expect(manifest.entries.filter(({ added }) => added).map(({ name }) => name)).toEqual(["reads", "calls"]);
  }
  const nearest = await manifestOf({ server: { cursor: true }, defaults: { cursor: false }, tools });
  expect(argumentsOf(nearest).reads).toEqual([]);
});

test("on such a tool itself, it is an error", async () => {
  const own = { text: "a", cursor: true, input: { properties: { cursor: {} } } };
  expect(await faultsOf({ tools: { writes: { handler: "t.ts", cursor: true }, own } })).toEqual([
    'bad-value: "writes" cannot have `cursor`, since it may write',
    'bad-value: "own" cannot have `cursor`, since it has an input named "cursor" already',
  ]);
});

test("it is checked with the input, and then kept from middleware and the handler", async () => {
  const seen = [];
  const closed = { properties: { a: { type: "integer" } }, additionalProperties: false, minProperties: 1 };
  const tool = { handler: "t.ts", middleware: ["m.ts"], annotations, input: { $ref: "Closed" } };
  const { call } = await appOf(
    { server: { cursor: true }, schemas: { Closed: closed }, tools: { t: tool } },
    { t: (input) => input, m: (call, next) => seen.push(call.input) && next(call) },
  );
  for (const cursor of ["", null]) expect(said(await call("t", { a: "1", cursor }))).toBe('{"a":1}');
  expect(seen).toEqual([{ a: 1 }, { a: 1 }]);
  expect(said(await call("t", { a: 1, cursr: "x" }))).toContain('"cursor"');
  expect(said(await call("t", { cursor: "" }))).toContain("Invalid arguments");
});
