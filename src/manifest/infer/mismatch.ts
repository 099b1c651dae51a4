// Finds where a value cannot fit a schema. A value that only may not fit, such as one that may be null, is no mismatch.

import type { Finding } from "../../util/diagnostic.js";
import { type Path, parseJson } from "../../util/json.js";
import { listSome, suggest } from "../../util/text.js";
import { lacks, severityOf } from "./names.js";
import { type Case, describeCases, type ObjectCase, type Type, typeOfValue } from "./type.js";

export interface Mismatch extends Omit<Finding, "code"> {
  /** Where it is in the value. 0 stands for any item of a list. */
  path: Path;
}

const isNumeric = ({ kind }: Case) => kind === "integer" || kind === "number";
const valuesIn = (each: Case) => ("values" in each ? each.values : undefined);

function mayOverlap(given: Case, wanted: Case): boolean {
  if (given.kind !== wanted.kind && !(isNumeric(given) && isNumeric(wanted))) return false;
  const [some, allowed] = [valuesIn(given), valuesIn(wanted)];
  if (some && given.kind === "number" && wanted.kind === "integer") return false;
  return !some || !allowed || some.some((value) => allowed.includes(value));
}

function describe(cases: Case[], showsValues: boolean): string {
  const values = cases.map(valuesIn);
  if (!showsValues || values.includes(undefined)) return describeCases(cases);
  return listSome(
    values.flat().map((value) => JSON.stringify(value)),
    10,
  );
}

/** What repair can make of an argument: text may be read as JSON, and a blank may be left out. */
function repaired(each: Case): Case[] {
  if (each.kind !== "string") return [each];
  if (!each.values || each.values.some((value) => value === "" || value === "null")) return [{ kind: "any" }];
  const parsed = each.values.map((value) => parseJson(String(value))).filter((value) => value !== undefined);
  return [each, ...parsed.flatMap((value) => typeOfValue(value).cases)];
}

const within = (key: string | number, found: Mismatch[]) =>
  found.map((each) => ({ ...each, path: [key, ...each.path] }));

/** What happens to a value before it meets the schema. */
interface Handling {
  /** It is repaired and given its defaults. */
  isInput?: boolean;
  /** Its numbers become text where the schema takes only that. */
  hasDecimals?: boolean;
}

/** It works, but an integer needs no text to keep its digits, so the schema is likely a slip. */
const INTEGER_AS_TEXT: Mismatch = {
  path: [],
  message: "is an integer, but `output` takes text",
  hint: "Write `type: integer`. If text is meant, cast the column in the statement.",
  severity: "warning",
};

export function mismatches(value: Type, schema: Type, { isInput, hasDecimals }: Handling = {}): Mismatch[] {
  const known = new Map<Type, Map<Type, Mismatch[]>>();
  const owner = isInput ? "the tool" : "`output`";

  function compareObjects(given: ObjectCase, wanted: ObjectCase): Mismatch[] {
    const found: Mismatch[] = [];
    for (const name of isInput ? [] : wanted.required) {
      if (!lacks(given, name)) continue;
      const [hint, severity] = [suggest(name, [...given.members.keys()]), severityOf(!given.others, [given])];
      found.push({ path: [name], message: "is required, but the value has no such name", hint, severity });
    }
    for (const [name, member] of given.members) {
      const allowed = wanted.members.get(name) ?? wanted.others;
      // Only the first faults of a member are passed up, since shared parts could multiply them.
      if (allowed) found.push(...within(name, compare(member, allowed).slice(0, 20)));
      else if (given.required.has(name) && !isInput) {
        const [hint, severity] = ["Add it to `properties`, or leave it out with `select`.", severityOf(true, [given])];
        found.push({ path: [name], message: "is in the value, but `output` does not allow it", hint, severity });
      }
    }
    return found;
  }

  function compareCases(given: Case, wanted: Case): Mismatch[] {
    if (given.kind === "array" && wanted.kind === "array") return within(0, compare(given.items, wanted.items));
    return given.kind === "object" && wanted.kind === "object" ? compareObjects(given, wanted) : [];
  }

  function compareUnions(type: Type, { cases: wanted }: Type): Mismatch[] {
    const present = type.cases.filter(({ kind }) => kind !== "null");
    const given = isInput ? present.flatMap(repaired) : present;
    if (given.length === 0 || [...given, ...wanted].some(({ kind }) => kind === "any")) return [];
    const pairs = given.flatMap((one) =>
      wanted.filter((other) => mayOverlap(one, other)).map((other) => compareCases(one, other)),
    );
    const isError = ({ severity }: Mismatch) => severity === "error";
    // The branch that comes nearest to fitting decides.
    const [nearest] = pairs.sort((a, b) => Number(a.some(isError)) - Number(b.some(isError)) || a.length - b.length);
    if (nearest) return nearest;
    if (hasDecimals && given.some(isNumeric) && wanted.some(({ kind }) => kind === "string"))
      return given.some(({ kind }) => kind === "number") ? [] : [INTEGER_AS_TEXT];
    const showsValues = present.some((one) => wanted.some(({ kind }) => kind === one.kind));
    const [is, takes] = [
      describe(present, showsValues),
      describe(
        wanted.filter(({ kind }) => kind !== "null"),
        showsValues,
      ),
    ];
    const hint = isInput ? "Pass a value that the tool takes." : "Correct the schema, or write `output: infer`.";
    return [{ path: [], message: `is ${is}, but ${owner} takes ${takes}`, hint, severity: severityOf(true, present) }];
  }

  function compare(type: Type, wanted: Type): Mismatch[] {
    const results = known.get(type) ?? new Map<Type, Mismatch[]>();
    known.set(type, results);
    // A pair that is met within itself has no fault of its own.
    if (!results.has(wanted)) results.set(wanted, []).set(wanted, compareUnions(type, wanted));
    return results.get(wanted) ?? [];
  }
  return compare(value, schema);
}
