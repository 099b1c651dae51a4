import { expect, test } from "vitest";
import { withBoundsTold } from "../../src/schema/tell-bounds.js";
import { appOf } from "../support/app.js";

const told = (a) => withBoundsTold({ type: "object", properties: { a } }).properties.a;

test.each([
  [{ minimum: 1, maximum: 50, default: 10 }, "1 to 50. Default 10."],
  [{ minimum: 1, maximum: 50, default: 10, description: "How many." }, "How many. 1 to 50. Default 10."],
  [{ minimum: 1, maximum: 1000, description: "Up to 1,000" }, "Up to 1,000\nAt least 1."],
  [{ minimum: 1, maximum: 50, default: 1, description: "From 1 to 50." }, "From 1 to 50. Default 1."],
  [{ enum: ["asc", "desc"], default: "asc", description: "asc or desc." }, 'asc or desc. Default "asc".'],
  [{ default: "main", description: "The domain's branch." }, `The domain's branch. Default "main".`],
  [{ exclusiveMinimum: 0, multipleOf: 5 }, "Above 0, a multiple of 5."],
  [{ minLength: 3, maxLength: 80 }, "At least 3 characters, at most 80 characters."],
  [{ maxItems: 1, default: ["a"] }, 'At most 1 item. Default ["a"].'],
  [{ default: true }, "Default true."],
])("%j is described as %j, once", (schema, description) => {
  expect(told(schema)).toEqual({ ...schema, description });
  expect(told(told(schema))).toEqual(told(schema));
});

test.each([
  { minimum: -0.5, maximum: 1000, default: 10, description: "-0.5 to 1,000, or 10 if left out." },
  { enum: ["asc", "desc"], default: "asc", description: "Defaults to ASC." },
  { minimum: -(2 ** 31), maximum: 2 ** 31 - 1 },
  { minLength: 1, minItems: 2, pattern: "^a", format: "date" },
  { default: false },
  { default: "a".repeat(100) },
  { not: { maximum: 5 }, if: { minimum: 9 } },
  { anyOf: [{ maximum: 5 }, { type: "null" }], description: "At most 5." },
])("%j gains no words", (schema) => {
  expect(told(schema)).toEqual(schema);
});

test("nested values are described too", () => {
  expect(told({ items: { properties: { n: { anyOf: [{ maximum: 5 }] } } } }).items.properties.n.anyOf).toEqual([
    { maximum: 5, description: "At most 5." },
  ]);
});

test("an input does not grow past the size at which it would lose its descriptions", () => {
  const [fits, full] = [4900, 4930].map((length) => ({ maximum: 5, description: `${"a".repeat(length)}.` }));
  expect([told(fits).description.slice(-11), told(full)]).toEqual([" At most 5.", full]);
});

test("only a portable input is advertised so", async () => {
  const schema = { properties: { n: { type: "integer", maximum: 5 } } };
  const tool = { input: schema, output: schema, handler: "h.ts" };
  const { app } = await appOf({ tools: { a: tool, b: { ...tool, portable: false } } });
  const { tools } = (await app.request("tools/list", {}, {})).result;
  const descriptions = tools
    .flatMap((each) => [each.inputSchema, each.outputSchema])
    .map(({ properties }) => properties.n.description);
  expect(descriptions).toEqual(["At most 5.", undefined, undefined, undefined]);
});
