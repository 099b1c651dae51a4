// YAML reads `00501` as 501 and `3.10` as 3.1. Where text is meant, the spelling is kept. Where either text or a number
// may be meant, only the author knows which, so such a number is refused.

import type { Report } from "../util/diagnostic.js";
import { type Dict, membersOf, type Path, toList } from "../util/json.js";

/** Returns the source text of the scalar at a path, before YAML gave it a type. */
export type Spelling = (path: Path) => string | undefined;

function eachNumber(data: unknown, path: Path, visit: (number: number, path: Path) => void): void {
  if (typeof data === "number") visit(data, path);
  for (const [key, item] of membersOf(data)) eachNumber(item, [...path, key], visit);
}

function refuseRespelt(number: number, spelt: string | undefined, path: Path, report: Report): void {
  if (spelt === undefined || spelt === String(number) || spelt === "-0" || !Number.isFinite(number)) return;
  const hint = `Put it in quotes if it is text, or write ${number}.`;
  report(path, { code: "needs-quotes", message: `YAML reads ${spelt} as the number ${number}`, hint });
}

/** Checks the numbers in data that stands where text could stand too. Those in a schema are left to `keepSpelling`. */
export function checkNumbers(data: unknown, at: Path, spelling: Spelling, report: Report): void {
  const [section, , key] = at;
  if (section === "schemas" || key === "input" || key === "output" || String(at.at(-1)).startsWith("x-")) return;
  eachNumber(data, at, (number, path) => {
    const spelt = spelling(path);
    if (spelt && /^-?\d+$/.test(spelt) && !Number.isSafeInteger(number) && key !== "_meta")
      report(path, { code: "bad-value", message: `${spelt} would lose digits as a number`, hint: "Put it in quotes." });
    // A test that has a number in place of text fails, and shows both.
    else if (key !== "tests") refuseRespelt(number, spelt, path, report);
  });
}

/** Reads the values in a schema by its `type`, in place. Under `type: string`, `enum: [1.10, 010]` is two texts. */
export function keepSpelling(schema: Dict, path: Path, spelling: Spelling, report: Report): Dict {
  const types = toList(schema.type).filter((type) => type !== "null");
  if (String(types) === "string") {
    const spelt = (value: unknown, ...at: Path) =>
      typeof value === "number" || typeof value === "boolean" ? (spelling([...path, ...at]) ?? value) : value;
    for (const key of ["default", "const", "example"]) if (key in schema) schema[key] = spelt(schema[key], key);
    for (const key of ["enum", "examples"]) {
      const values = schema[key];
      if (Array.isArray(values)) schema[key] = values.map((value, index) => spelt(value, key, index));
    }
  } else if (types.length === 0 || types.some((type) => type !== "number" && type !== "integer")) {
    for (const key of ["default", "const", "enum"])
      eachNumber(schema[key], [...path, key], (number, at) => refuseRespelt(number, spelling(at), at, report));
  }
  return schema;
}
