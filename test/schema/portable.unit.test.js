import fc from "fast-check";
import { expect, test } from "vitest";
import { toPortable } from "../../src/schema/portable.js";
import { Validator } from "../../src/schema/validator.js";
import { anyObject, anySchema, canonical, inBothDialects, SEEDED } from "../support/schemas.js";

const portable = (schema) => toPortable(canonical({ type: "object", ...schema }));
const text = { type: "string" };

test("inlines references, drops $schema, and leaves no bare true or array", () => {
  const written = {
    $schema: "http://json-schema.org/draft-07/schema#",
    definitions: { name: { ...text, description: "general" } },
    properties: { a: { $ref: "#/definitions/name", description: "particular" }, any: true, list: { type: "array" } },
  };
  expect(portable(written)).toEqual({
    type: "object",
    properties: { a: { ...text, description: "particular" }, any: {}, list: { type: "array", items: {} } },
  });
  expect(portable({})).toEqual({ type: "object", properties: {} });
});

test("keeps a definition only for recursion, or where copies would multiply", () => {
  const tree = { type: "object", properties: { next: { $ref: "#/$defs/tree" }, name: { $ref: "#/$defs/name" } } };
  const recursive = portable({ $defs: { tree, name: text }, properties: { root: { $ref: "#/$defs/tree" } } });
  expect(Object.keys(recursive.$defs)).toEqual(["tree"]);

  const level = (n) =>
    n === 30 ? text : { properties: { l: { $ref: `#/$defs/d${n + 1}` }, r: { $ref: `#/$defs/d${n + 1}` } } };
  const $defs = Object.fromEntries(Array.from({ length: 31 }, (_, n) => [`d${n}`, level(n)]));
  expect(JSON.stringify(portable({ $defs, properties: { x: { $ref: "#/$defs/d0" } } })).length).toBeLessThan(200_000);
});

test("flattens a root that composes, and says which arguments go together", () => {
  const branch = (kind, name) => ({
    required: ["kind", name],
    additionalProperties: false,
    properties: { kind: { const: kind }, [name]: text },
  });
  expect(portable({ oneOf: [branch("web", "url"), branch("disk", "path")] })).toEqual({
    type: "object",
    description: "Give kind and url, or kind and path.",
    properties: {
      kind: {
        anyOf: [
          { ...text, const: "web" },
          { ...text, const: "disk" },
        ],
      },
      url: text,
      path: text,
    },
    required: ["kind"],
    additionalProperties: false,
  });
});

test.each([
  [{ enum: [1, 2] }, { type: "integer" }],
  [{ enum: [1, 2.5] }, { type: "number" }],
  [{ enum: ["a"] }, { type: "string" }],
  [{ enum: [1, null] }, { type: ["integer", "null"] }],
  [{ const: true }, { type: "boolean" }],
  [{ const: null }, { type: "null" }],
  [{ const: [1] }, { type: "array", items: {} }],
  [{ enum: [1], type: "number" }, {}],
])("gives %j the type of its values", (x, added) => {
  expect(portable({ properties: { x } }).properties.x).toEqual({ ...x, ...added });
});

test("a type written beside a reference to an enum is the one advertised", () => {
  const written = { $defs: { size: { enum: [1, 2] } }, properties: { x: { $ref: "#/$defs/size", type: "number" } } };
  expect(portable(written).properties.x).toEqual({ enum: [1, 2], type: "number" });
});

test("never refuses a valid value, in either dialect", () => {
  let valid = 0;
  fc.assert(
    fc.property(anySchema, fc.array(anyObject, { minLength: 20, maxLength: 30 }), (written, values) => {
      const schema = canonical(written);
      const form = toPortable(schema);
      for (const keyword of ["oneOf", "anyOf", "allOf", "if", "not", "$ref"]) expect(form).not.toHaveProperty(keyword);
      const [validator, dialects] = [new Validator(schema), inBothDialects(form)];
      for (const value of values.filter((item) => validator.accepts(schema, item))) {
        valid++;
        expect(dialects.map((validate) => validate(value))).toEqual([true, true]);
      }
    }),
    { ...SEEDED, numRuns: 500 },
  );
  expect(valid).toBeGreaterThan(2000);
});
