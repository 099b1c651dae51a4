import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { toPortable } from "../../src/schema/portable.js";
import { repair } from "../../src/schema/repair.js";
import { Validator } from "../../src/schema/validator.js";
import { corpusJson, corpusPath, corpusTest } from "../support/needs.js";
import { CHECKOUT } from "../support/project.js";
import { canonical, inBothDialects } from "../support/schemas.js";

const DIALECTS = { "draft2020-12": undefined, draft7: "http://json-schema.org/draft-07/schema#" };

/** The groups of the official suite that load: those with remote references are refused. */
function* groups() {
  for (const [dialect, $schema] of Object.entries(DIALECTS)) {
    for (const file of readdirSync(corpusPath("json-schema-suite/tests", dialect)).filter((name) =>
      name.endsWith(".json"),
    )) {
      for (const group of corpusJson("json-schema-suite/tests", dialect, file)) {
        const faults = [];
        const schema = canonical(
          typeof group.schema === "object" ? { $schema, ...group.schema } : group.schema,
          faults,
        );
        const isCustomDialect = group.schema.$schema?.includes("localhost");
        if (faults.length === 0 && !isCustomDialect) yield { ...group, file, schema, validator: new Validator(schema) };
      }
    }
  }
}

corpusTest("validation departs from the suite only where the docs say", () => {
  const departures = new Map();
  let cases = 0;
  for (const { file, schema, validator, tests } of groups()) {
    for (const { data, valid } of tests) {
      cases++;
      if (validator.accepts(schema, data) !== valid) departures.set(file, (departures.get(file) ?? 0) + 1);
    }
  }
  const docs = readFileSync(join(CHECKOUT, "docs/schemas.md"), "utf8");
  const documented = [...docs.matchAll(/^\| `(\w+\.json)` +\| (\d+) +\|/gm)].map(([, file, count]) => [
    file,
    Number(count),
  ]);
  expect(Object.fromEntries(departures)).toEqual(Object.fromEntries(documented));
  expect(docs).toContain(`${cases.toLocaleString("en")} cases`);
});

corpusTest("repair keeps, and the portable form accepts, each value of the suite that is valid", () => {
  let checked = 0;
  for (const { schema, validator, tests, description } of groups()) {
    const { $defs, ...value } = schema;
    const nested = inBothDialects(toPortable({ type: "object", properties: { value }, $defs }));
    const flattened = inBothDialects(toPortable(schema));
    for (const { data } of tests.filter((item) => item.valid && validator.accepts(schema, item.data))) {
      checked++;
      expect(repair(validator, data)).toBe(data);
      expect(
        nested.map((validate) => validate({ value: data })),
        description,
      ).toEqual([true, true]);
      if (data?.constructor === Object)
        expect(
          flattened.map((validate) => validate(data)),
          description,
        ).toEqual([true, true]);
    }
  }
  expect(checked).toBeGreaterThan(1000);
});
