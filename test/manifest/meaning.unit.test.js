// Manifests that would load and then do something other than what their author wrote.

import { describe, expect, test } from "vitest";
import { appOf, faultsOf, manifestOf, said } from "../support/app.js";

describe("a number that YAML respells", () => {
  const sending = (data) => `tools: { t: { http: { post: "https://example.com", ${data} } } }`;
  const taking = (schema) => `tools: { t: { text: a, input: { properties: { x: ${schema} } } } }`;

  test.each([
    ["00501", 501, sending("body: { zip: 00501 }")],
    ["+4420", 4420, sending("body: { phones: [+4420] }")],
    ["12e3", 12000, sending("form: { commit: 12e3 }")],
    ["1.0", 1, sending("body: { version: 1.0 }")],
    ["0x1F", 31, `x-shared: &body { code: 0x1F }\n${sending("body: *body")}`],
    ["1.10", 1.1, "tools: { t: { text: a, _meta: { version: 1.10 } } }"],
    ["3.10", 3.1, taking("{ enum: [3.9, 3.10] }")],
    ["3.10", 3.1, taking("{ type: [string, number], const: 3.10 }")],
    ["010", 10, "schemas: { A: { type: array, default: [010] } }"],
  ])("is refused where it may be text: %s", async (spelt, number, yaml) => {
    expect(await faultsOf(yaml)).toEqual([`needs-quotes: YAML reads ${spelt} as the number ${number}`]);
  });

  test.each([
    ["{ type: number, default: 1.0, enum: [1.0, 2.50], maximum: 1e3 }", { default: 1, enum: [1, 2.5], maximum: 1000 }],
    ["{ type: string, enum: [3.10], examples: [3.10] }", { enum: ["3.10"], examples: ["3.10"] }],
    ['{ enum: [3.9, "3.10", -2, 0] }', { enum: [3.9, "3.10", -2, 0] }],
  ])("is read by its type: %s", async (schema, expected) => {
    expect((await manifestOf(taking(schema))).entries[0].input.properties.x).toMatchObject(expected);
  });
});

describe("a call that passes its input on", () => {
  const id = { type: "integer" };
  const calling = (input, theirs) => ({
    tools: { outer: { input, call: { tool: "inner" } }, inner: { input: theirs, text: "ran" } },
  });
  const needsId = { required: ["id"], properties: { id } };

  test.each([
    ['has no argument "order"', { properties: { order: id } }, needsId],
    ['needs the argument "id"', undefined, needsId],
    ['has no argument "stat"', { properties: { stat: {} } }, { allOf: [{ properties: { state: {} } }] }],
    ['takes "id" as string, and is given integer', needsId, { properties: { id: { type: "string" } } }],
  ])("is refused if its tool %s", async (message, input, theirs) => {
    expect(await faultsOf(calling(input, theirs))).toEqual([`bad-call: "inner" ${message}`]);
  });

  test("is checked in a step too", async () => {
    const written = calling(undefined, needsId);
    written.tools.outer = { steps: { first: { call: { tool: "inner" } } } };
    expect(await faultsOf(written)).toEqual(['bad-call: "inner" needs the argument "id"']);
  });

  test.each([
    ["the same", needsId, 7],
    ["text that can be repaired", { properties: { id: { type: "string" } } }, "7"],
    ["open to other keys", { additionalProperties: true }, 7],
  ])("runs if its input is %s", async (_name, input, value) => {
    const { call } = await appOf(calling(input, needsId));
    expect(said(await call("outer", { id: value }))).toBe("ran");
  });
});

test.each([
  "tools: { t: { text: hi, input: { properties: { __proto__: { type: string } } } } }",
  "schemas: { A: { items: { properties: { __proto__: { type: string } } } } }",
])("a property that Ajv would skip is refused: %s", async (written) => {
  expect(await faultsOf(written)).toEqual(['bad-name: a property named "__proto__" cannot be validated']);
});
