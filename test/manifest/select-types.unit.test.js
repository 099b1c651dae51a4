import fc from "fast-check";
import { expect, test } from "vitest";
import { plainJson } from "../../src/app/results/encode.js";
import { Flag } from "../../src/app/value/facts.js";
import { masker } from "../../src/app/value/mask.js";
import { applySelect, parseSelect } from "../../src/app/value/select.js";
import { fromSchema } from "../../src/manifest/infer/from-schema.js";
import { maskedType } from "../../src/manifest/infer/masked.js";
import { mismatches } from "../../src/manifest/infer/mismatch.js";
import { typeOfSelect } from "../../src/manifest/infer/select.js";
import { toSchema } from "../../src/manifest/infer/to-schema.js";
import { ANY } from "../../src/manifest/infer/type.js";
import { Validator } from "../../src/schema/validator.js";
import { anyObject, anySchema, canonical, SEEDED } from "../support/schemas.js";

const typeOf = (schema) => {
  const root = canonical(schema);
  return fromSchema({ schema: root, root });
};
const plainValidator = new Validator({});
function checkerOf(type, isLoose) {
  const { schema, root } = toSchema(type, isLoose);
  const validator = root.$defs ? new Validator(root) : plainValidator;
  return (value) => validator.accepts(schema, value);
}
const runs = (numRuns) => ({ ...SEEDED, numRuns: numRuns * Number(process.env.TOOLSHEET_RUNS ?? 1) });

const name = fc.constantFrom("a", "b", "c");
const pair = (schema, values) => ({ schema, values });

/** A schema, with a way to make values that fit it. */
const { shape, record } = fc.letrec((tie) => ({
  shape: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom(
      pair({ type: "integer" }, fc.constantFrom(0, 2, -7)),
      pair({ type: ["number", "null"] }, fc.constantFrom(0, 1.5, null)),
      pair({ type: "string" }, fc.constantFrom("", "x y", "7", '{"c":1}')),
      pair({ type: "string", pattern: "^[0-9]+$" }, fc.constantFrom("12", "3")),
      pair({ enum: ["on", 1, null] }, fc.constantFrom("on", 1, null)),
      pair({ type: "boolean" }, fc.constantFrom(true, false, new Flag(true, []), new Flag(false, []))),
      pair({}, anyObject),
    ),
    tie("record"),
    tie("list"),
    tie("record").map(({ schema, values }) =>
      pair({ type: "array", items: schema }, fc.array(values, { maxLength: 3 })),
    ),
    fc
      .tuple(tie("shape"), tie("shape"))
      .map((both) => pair({ anyOf: both.map(({ schema }) => schema) }, fc.oneof(...both.map(({ values }) => values)))),
  ),
  list: tie("shape").map(({ schema, values }) =>
    pair({ type: "array", items: schema }, fc.array(values, { maxLength: 3 })),
  ),
  record: fc
    .tuple(fc.dictionary(name, tie("shape"), { minKeys: 1 }), fc.uniqueArray(name, { maxLength: 1 }))
    .map(([members, optional]) => {
      const each = (key) => Object.fromEntries(Object.entries(members).map(([name, member]) => [name, member[key]]));
      const required = Object.keys(members).filter((name) => !optional.includes(name));
      return pair(
        { type: "object", properties: each("schema"), required, additionalProperties: false },
        fc.record(each("values"), { requiredKeys: required, noNullPrototype: true }),
      );
    }),
}));

const FORMS = [
  "%.N ; %.N ; %[0] ; %[-1] ; %[] ; %[*] ; %[*].N ; %[].N ; %.* ; %.*.N ; %[1:] ; %[::-1].N ; %[:1].[@] ; %[?%] ; %[?%].N",
  "%[*].[%] ; %[].{a: %} ; %[*].not_null(%) ; %.{a: %, b: %} ; %.[%, %] ; {a: %, c: %} ; [%] ; (% | %) ; (% || %) ; (% && %)",
  "(!%) ; (% ? % : %) ; (% == %) ; (% < %) ; (% + %) ; (% * %) ; (% / %) ; (% // %) ; (-%) ; (let $v = % in [$v.N, %])",
  "map(&%, %) ; sort_by(%, &%) ; max_by(%, &%) ; min_by(%, &%) ; group_by(%, &%) ; merge(%, %) ; not_null(%, %) ; join(' ', %)",
  "contains(%, %) ; starts_with(%, 'x') ; split(%, ' ') ; find_first(%, 'y') ; replace(%, 'x', 'z') ; pad_left(%, `4`) ; zip(%, %)",
  "length values keys sort reverse max min sum avg abs ceil floor to_array to_number to_string type upper trim items"
    .replaceAll(" ", "(%) ; ")
    .concat("(%)"),
].flatMap((line) => line.split(" ; "));

const { expression } = fc.letrec((tie) => ({
  expression: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom("a", "b", "c", "a", "b", "@", "@", "$", "$.a", "`null`", "`0`", "'x'", '`[{"a":1}]`'),
    {
      weight: 4,
      arbitrary: fc
        .tuple(fc.constantFrom(...FORMS), name, tie("expression"), tie("expression"), tie("expression"))
        .map(([form, key, ...parts]) => form.replace("N", key).replaceAll("%", () => parts.pop())),
    },
  ),
}));

function attempt(run) {
  try {
    return run();
  } catch {
    return undefined;
  }
}

test("what a select gives fits its type, and a name that is reported makes no difference to it", () => {
  const counts = { results: 0, findings: 0, typed: 0 };
  const cases = fc
    .oneof(record, shape)
    .chain(({ schema, values }) => fc.tuple(fc.constant(schema), fc.array(values, { minLength: 4, maxLength: 4 })));
  const expressions = fc.array(expression, { minLength: 8, maxLength: 8 });
  fc.assert(
    fc.property(cases, expressions, fc.boolean(), fc.boolean(), ([schema, values], texts, isMasked, isLoose) => {
      const root = isMasked ? maskedType(typeOf(schema), [{ fields: ["C"] }]) : typeOf(schema);
      const bodies = isMasked ? [...values, ...values.map(masker(new Set(["c"])))] : values;
      for (const text of texts) {
        const tree = attempt(() => parseSelect(text));
        if (!tree) continue;
        const resultsOf = () => bodies.map((body) => attempt(() => plainJson(applySelect(tree, body, {}))));
        const missing = [];
        const type = typeOfSelect(tree, root, ANY, (field) => missing.push(field));
        const results = resultsOf();
        const given = results.filter((result) => result !== undefined);
        if (given.length === 0) continue;
        const fits = checkerOf(type, isLoose);
        expect(
          given.filter((result) => !fits(JSON.parse(result))),
          text,
        ).toEqual([]);
        for (const field of missing) field.name = "other";
        expect(resultsOf(), text).toEqual(results);
        counts.results += given.length;
        counts.findings += missing.length;
        counts.typed += Number(!type.cases.some(({ kind }) => kind === "any"));
      }
    }),
    { ...runs(400), endOnFailure: true },
  );
  expect(Math.min(...Object.values(counts))).toBeGreaterThan(300);
});

test("a type allows all that its schema does, whatever the keywords", () => {
  let accepted = 0;
  fc.assert(
    fc.property(anySchema, fc.array(anyObject, { minLength: 20, maxLength: 20 }), (written, values) => {
      const schema = canonical(written);
      const validator = new Validator(schema);
      // A mask of no field makes it be written from its cases.
      const fits = checkerOf(maskedType(typeOf(written), []));
      const valid = values.filter((value) => validator.accepts(schema, value));
      accepted += valid.length;
      expect(valid.filter((value) => !fits(value))).toEqual([]);
    }),
    runs(60),
  );
  expect(accepted).toBeGreaterThan(200);
});

/** Whether a value has something other than null at a mismatch's path, or the object that lacks it. */
function reaches(value, [key, ...rest], isAbsent) {
  if (key === undefined) return value !== null && value !== undefined;
  if (typeof key === "number") return Array.isArray(value) && value.some((item) => reaches(item, rest, isAbsent));
  if (typeof value !== "object" || value === null || Array.isArray(value)) return false;
  return (isAbsent && rest.length === 0) || reaches(value[key], rest, isAbsent);
}

test("a value that has a part with a mismatch does fail the schema", () => {
  let reached = 0;
  const isPlain = ({ schema }) => !JSON.stringify(schema).includes("anyOf");
  const cases = record.filter(isPlain).chain(({ schema, values }) => fc.tuple(fc.constant(schema), values));
  fc.assert(
    fc.property(cases, record.filter(isPlain), ([schema, body], { schema: output }) => {
      expect(mismatches(typeOf(schema), typeOf(schema))).toEqual([]);
      const value = JSON.parse(plainJson(body));
      const found = mismatches(typeOf(schema), typeOf(output));
      if (!found.some(({ path, message }) => reaches(value, path, message.includes("required")))) return;
      reached++;
      expect(plainValidator.accepts(output, value)).toBe(false);
    }),
    runs(300),
  );
  expect(reached).toBeGreaterThan(100);
});

test("a type that doubles at each step is written in linear size", () => {
  const tree = parseSelect(Array(60).fill("{a: @, b: @}").join(" | "));
  const type = maskedType(
    typeOfSelect(tree, typeOf({ type: "integer" }), ANY, () => {}),
    [{ fields: ["x"] }],
  );
  expect(JSON.stringify(toSchema(type)).length).toBeLessThan(60 * 200);
  const twin = { type: "object", properties: { a: { $ref: "#" }, b: { $ref: "#" } } };
  expect(mismatches(type, typeOf(twin)).length).toBeLessThanOrEqual(40);
});
