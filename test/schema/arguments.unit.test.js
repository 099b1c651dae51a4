import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { inputParser } from "../../src/schema/parser.js";
import { repair } from "../../src/schema/repair.js";
import { Validator } from "../../src/schema/validator.js";
import { anyObject, anySchema, canonical, SEEDED } from "../support/schemas.js";

const parse = (properties, sent, rest = {}) =>
  inputParser(canonical({ type: "object", additionalProperties: false, properties, ...rest }))(sent);
const integer = { type: "integer" };
const listOf = (items) => ({ type: "array", items });
const texts = listOf({ type: "string" });
const point = { type: "object", required: ["n"], properties: { n: integer } };

describe("repair", () => {
  test.each([
    ["an integer", integer, "7", 7],
    ["a boolean", { type: "boolean" }, "false", false],
    ["a number", { type: "number" }, "-1.5e2", -150],
    ["a numeric enum", { enum: [1, 2] }, "2", 2],
    ["an object, and its contents", point, '{"n":"1"}', { n: 1 }],
    ["a list, and its items", { type: "array", items: integer }, ' ["1", 2] ', [1, 2]],
    ["a nullable object", { anyOf: [point, { type: "null" }] }, '{"n":"1"}', { n: 1 }],
    ["nothing in a string", { type: "string" }, '{"n":1}', '{"n":1}'],
    ["nothing that is valid as text", { type: ["string", "integer"] }, "7", "7"],
    ["nothing in a valid null", { type: ["integer", "null"], default: 3 }, null, null],
    ["null to the default", { ...integer, default: 3 }, null, 3],
    ['"null" to the default', { ...integer, default: 3 }, "null", 3],
    ['"" to absent', integer, "", undefined],
    ["one text to a list", texts, "a", ["a"]],
    ["one numeral to a list of texts", texts, "7", ["7"]],
    ["one numeral to a list of integers", listOf(integer), "7", [7]],
    ["one object to a list, and its contents", listOf(point), { n: "1" }, [{ n: 1 }]],
    ["one object's JSON to a list", listOf(point), '{"n":1,"m":2}', [{ n: 1, m: 2 }]],
    ["one value to a nullable list", { anyOf: [texts, { type: "null" }] }, "a", ["a"]],
    ["one choice with a comma to a list", listOf({ enum: ["a, b", "a"] }), "a, b", ["a, b"]],
    ["one value to a list within a list", listOf({ properties: { l: texts } }), [{ l: "a" }], [{ l: ["a"] }]],
    ["nothing in one value that is allowed", { anyOf: [texts, { type: "string" }] }, "a", "a"],
  ])("mends %s", (_name, schema, sent, expected) => {
    expect(parse({ x: schema }, { x: sent }).value).toEqual({ x: expected });
  });

  test.each(["7kg", "", null, " 7", "0x10", "07", "7.5", '"7"', "1e999", true])(
    "refuses %j for a required integer",
    (x) => {
      expect(parse({ x: integer }, { x }, { required: ["x"] }).problems).toHaveLength(1);
    },
  );

  test.each([
    [texts, "a, b"],
    [texts, "a\nb"],
    [texts, '["a", "b"'],
    [texts, ""],
    [texts, null],
    [texts, 7],
    [listOf({}), {}],
    [listOf(integer), "1,2"],
    [{ ...texts, minItems: 2 }, "a"],
    [listOf(listOf(integer)), 1],
    [listOf(listOf(integer)), [1, 2]],
    [listOf({ $ref: "#/properties/x" }), "a"],
  ])("makes no list for %j of %j, and shows what was sent", (schema, x) => {
    const { problems } = parse({ x: schema }, { x }, { required: ["x"] });
    expect(problems[0]).toContain(`got ${JSON.stringify(Array.isArray(x) ? x[0] : x)}; expected an array`);
  });

  test.each([2 ** 53, "9007199254740993"])("refuses %j, whose digits are lost", (x) => {
    expect(parse({ x: integer }, { x }).problems[0]).toMatch(/^x: .*loses digits/);
  });

  test("leaves a valid sibling alone, whichever alternative it would also fit", () => {
    const branch = (kind, id) => ({ type: "object", properties: { kind: { const: kind }, id, n: integer } });
    const x = { oneOf: [branch("a", integer), branch("b", { type: "string" })] };
    expect(parse({ x }, { x: { kind: "b", id: "7", n: "7" } }).value.x).toEqual({ kind: "b", id: "7", n: 7 });
  });

  test("drops a client's bookkeeping, and no other unknown key", () => {
    expect(parse({ a: integer }, { a: 1, toolCallId: "c", sessionId: "s" }).value).toEqual({ a: 1 });
    expect(parse({ a: integer }, { a: 1, status: "open" }).problems).toEqual([
      'status: got "open"; there is no such key. Allowed: a.',
    ]);
  });

  test("drops Gemini CLI's wait_for_previous from any input that does not declare it", () => {
    const sent = { a: 1, wait_for_previous: true };
    for (const additionalProperties of [false, true])
      expect(parse({ a: integer }, sent, { additionalProperties }).value).toEqual({ a: 1 });
    expect(parse({ a: integer, wait_for_previous: { type: "boolean" } }, sent).value).toEqual(sent);
  });

  test("never changes a valid value, nor the value that it is given", () => {
    let valid = 0;
    fc.assert(
      fc.property(anySchema, fc.array(anyObject, { minLength: 8 }), (written, values) => {
        const validator = new Validator(canonical(written));
        for (const value of values) {
          const before = structuredClone(value);
          const mended = repair(validator, value);
          expect(value).toEqual(before);
          if (!validator.accepts(validator.root, value)) continue;
          valid++;
          expect(mended).toBe(value);
        }
      }),
      { ...SEEDED, numRuns: 250 },
    );
    expect(valid).toBeGreaterThan(500);
  });

  test("gives a valid value, or says what is wrong", () => {
    fc.assert(
      fc.property(anySchema, fc.array(anyObject, { minLength: 4 }), (written, values) => {
        const schema = canonical(written);
        const [parser, validator] = [inputParser(schema), new Validator(schema)];
        for (const { value, problems } of values.map(parser)) {
          expect(problems ? problems.length > 0 : validator.accepts(schema, value)).toBe(true);
        }
      }),
      { ...SEEDED, numRuns: 150 },
    );
  });
});

describe("defaults", () => {
  const $defs = {
    size: { ...integer, default: 5 },
    page: { type: "object", properties: { size: { $ref: "#/$defs/size" } } },
  };
  const page = { $ref: "#/$defs/page" };

  test("are filled in behind references, in lists and in alternatives", () => {
    const properties = {
      size: { $ref: "#/$defs/size" },
      pages: { items: page },
      maybe: { anyOf: [page, { type: "null" }] },
      whole: { ...page, default: {} },
    };
    expect(parse(properties, { pages: [{}, { size: 1 }], maybe: {} }, { $defs }).value).toEqual({
      size: 5,
      pages: [{ size: 5 }, { size: 1 }],
      maybe: { size: 5 },
      whole: { size: 5 },
    });
  });

  test("stand in for a required value, and are fresh for each call", () => {
    const parser = inputParser(canonical({ required: ["x"], properties: { x: { default: [] }, y: { default: [] } } }));
    for (const list of Object.values(parser({}).value)) list.push(1);
    expect(parser({}).value).toEqual({ x: [], y: [] });
  });

  test("end, in a schema that holds itself", () => {
    expect(parse({ next: { $ref: "#", default: {} } }, {}).value.next).toBeTypeOf("object");
  });
});

describe("refusals", () => {
  test("give every bad argument its path, what was sent and what is allowed", () => {
    const properties = {
      status: { enum: ["open", "closed"] },
      customer_id: integer,
      since: { type: "string", format: "date" },
      rows: { type: "array", items: { anyOf: [point, { type: "null" }] } },
      query: { type: "string", minLength: 2, description: "What to look for." },
    };
    const sent = { status: "Open", customerId: 1, since: "May 1", rows: [{ n: 1 }, { n: "x" }] };
    expect(parse(properties, sent, { required: ["query"] }).problems).toEqual([
      "query: missing, but required; expected a string (at least 2 characters). What to look for.",
      'status: got "Open"; expected one of "open", "closed".',
      'customerId: got 1; there is no such key. Did you mean "customer_id"?',
      'since: got "May 1"; expected a string (in date format, like 2026-01-31).',
      'rows[1].n: got "x"; expected an integer.',
    ]);
  });

  test("spell out alternatives and conditions", () => {
    const properties = { id: integer, url: { type: "string" } };
    const oneOf = [{ required: ["id"] }, { required: ["url"] }];
    expect(parse(properties, {}, { oneOf }).problems[0]).toMatch(/with \{ id \}.*or .*with \{ url \}/);
    expect(parse(properties, { id: 1, url: "u" }, { oneOf }).problems[0]).toContain("only one of");
    expect(parse(properties, { id: 1 }, { dependentRequired: { id: ["url"] } }).problems[0]).toContain(
      "required when id is given",
    );
  });

  test.each([
    [{ not: { required: ["a", "b"] } }, "an object (not both a and b)"],
    [{ not: { type: "object", required: ["a"] } }, "an object (without a)"],
    [{ not: { required: ["a", "b", "c"] } }, "an object (not all of a, b and c)"],
    [{ not: { anyOf: [{ required: ["a"] }, { required: ["b"] }] } }, "an object (without a, without b)"],
    [
      { not: { required: ["a"] }, allOf: [{ not: { required: ["b", "c"] } }] },
      "an object (without a, not both b and c)",
    ],
    [{ not: { required: ["a"], properties: { a: { const: 1 } } } }, "an object (not a value (with { a: 1 }))"],
    [{ not: {} }, "nothing"],
  ])("say what %j rules out", (rule, words) => {
    const x = { type: "array", items: { type: "object", ...rule } };
    const item = { a: 1, b: 1, c: 1 };
    expect(parse({ x }, { x: [item] }).problems).toEqual([`x[0]: got ${JSON.stringify(item)}; expected ${words}.`]);
    expect(parse({ x }, { x: 1 }).problems).toEqual([`x: got 1; expected an array (each item ${words}).`]);
  });

  test("name every kind that an alternative can have", () => {
    const kind = (name, required) => ({ required, properties: { kind: { const: name }, n: integer } });
    expect(parse({ x: { oneOf: [kind("a", ["n"]), kind("b", [])] } }, { x: { kind: "c" } }).problems).toEqual([
      'x.kind: got "c"; expected one of "a", "b".',
    ]);
  });

  test("cover what a default sets off", () => {
    const properties = { unit: { default: "kg" }, amount: integer };
    const rest = { dependentRequired: { unit: ["amount"] } };
    expect(parse(properties, {}, rest).problems).toEqual([
      expect.stringMatching(/^amount: missing.*defaults filled in/),
    ]);
    expect(parse(properties, { amount: 1 }, rest).value).toEqual({ unit: "kg", amount: 1 });
  });

  test("stay short for a huge bad value", () => {
    const { problems } = parse({ x: { type: "array", items: integer } }, { x: Array(50_000).fill("y".repeat(500)) });
    expect(problems.join().length).toBeLessThan(6000);
  });

  test("are not fooled by the prototype's keys", () => {
    expect(parse({ constructor: integer }, {}, { required: ["constructor"] }).problems[0]).toContain("missing");
    expect(parse({}, JSON.parse('{"__proto__":{"x":1}}')).problems[0]).toContain("no such key");
  });
});

test("every amount in cents is a multiple of 0.01, and none with half a cent", () => {
  const cents = inputParser(canonical({ properties: { x: { multipleOf: 0.01 } } }));
  fc.assert(
    fc.property(fc.integer({ min: -1e13, max: 1e13 }), (n) => {
      expect([cents({ x: Number(`${n}e-2`) }).problems, cents({ x: Number(`${n}5e-3`) }).problems?.length]).toEqual([
        undefined,
        1,
      ]);
    }),
    SEEDED,
  );
});

test.each([
  ["http://localhost:3000/a", true],
  ["https://10.0.0.1/é", true],
  ["example.com", false],
  ["javascript:alert(1)", false],
])("%s as a url is %s", (x, isValid) => {
  expect("value" in parse({ x: { format: "url" } }, { x })).toBe(isValid);
});

describe("a near miss of an absent key", () => {
  const filter = { type: "object", properties: { status: {}, meta: {} } };
  const open = (schema, sent) => inputParser(canonical({ type: "object", ...schema }))(sent);
  const typo = { stauts: "open" };

  test.each([
    ["filter.stauts", { filter }, { filter: typo }],
    ["all[1].stauts", { all: { type: "array", items: filter } }, { all: [{ status: 1 }, typo] }],
    ["pair[1].stauts", { pair: { prefixItems: [{}, filter] } }, { pair: [typo, typo, typo] }],
    ["named.a.stauts", { named: { additionalProperties: filter } }, { named: { a: typo } }],
    ["maybe.stauts", { maybe: { anyOf: [filter, { type: "null" }] } }, { maybe: typo }],
    ["text.stauts", { text: filter }, { text: JSON.stringify(typo) }],
  ])("is refused at %s", (path, properties, sent) => {
    expect(parse(properties, sent).problems).toEqual([
      `${path}: got "open"; there is no such key. Did you mean "status"?`,
    ]);
  });

  test("is refused in a root that composes, and in a recursive schema", () => {
    const $defs = { node: { properties: { state: {}, next: { $ref: "#/$defs/node" } } } };
    const { problems } = open({ allOf: [{ $ref: "#/$defs/node" }], $defs }, { stat: 1, next: { next: { State: 2 } } });
    expect(problems.map((problem) => problem.split(":")[0])).toEqual(["stat", "next.next.State"]);
  });

  test.each([
    ["beside the key itself", filter, { ...typo, status: "open" }],
    ["where other keys are invited", { ...filter, additionalProperties: true }, typo],
    ["where a pattern declares it", { ...filter, patternProperties: { "^sta": {} } }, typo],
    ["where another branch declares it", { anyOf: [filter, { properties: { stauts: {} } }] }, typo],
    ["if it is like no key", filter, { colour: "red" }],
    ["if a client added it", filter, { _meta: {} }],
  ])("passes %s", (_name, schema, sent) => {
    expect(open(schema, sent)).toEqual({ value: sent });
  });
});
