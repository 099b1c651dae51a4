// The three-way merge of one declaration. "Ours" is the author's, and "theirs" is what the new document gives.

import { canonicalJson, type Dict, isObject, own, toList, unique, valueAt } from "../../../util/json.js";
import { type Digests, digestsOf } from "./base.js";

/** Sets the value at a path, or removes it if `value` is undefined. */
export interface Edit {
  path: string[];
  value: unknown;
}

export interface Clash extends Edit {
  reason: string;
}

/** The lists whose order means nothing, and those of them that are empty when absent. */
const SETS = ["required", "tags", "indexed", "enum", "type", "choices"];
const EMPTY_SETS = ["required", "tags", "indexed"];

/** Text that is equal for equal values, in the form that the base's digests have. */
const fingerprint = (value: unknown) => (value === undefined ? undefined : canonicalJson(digestsOf(value)));
export const isAsRecorded = (base: Digests | undefined, value: unknown) => canonicalJson(base) === fingerprint(value);
const keysOf = (...values: unknown[]) => unique(values.flatMap((value) => (isObject(value) ? Object.keys(value) : [])));

function mergeLists(key: string, base: unknown, ours: unknown, theirs: unknown): unknown[] | undefined {
  const [old, mine, next] = [base, ours, theirs].map((list) => list ?? (EMPTY_SETS.includes(key) ? [] : undefined));
  if (!Array.isArray(old) || !Array.isArray(mine) || !Array.isArray(next)) return undefined;
  if (SETS.includes(key)) {
    const [was, has, stays] = [
      new Set(old.map(canonicalJson)),
      new Set(mine.map(fingerprint)),
      new Set(next.map(fingerprint)),
    ];
    const merged = [
      ...mine.filter((item) => stays.has(fingerprint(item)) || !was.has(String(fingerprint(item)))),
      ...next.filter((item) => !has.has(fingerprint(item)) && !was.has(String(fingerprint(item)))),
    ];
    return merged.length > 0 || EMPTY_SETS.includes(key) ? merged : undefined;
  }
  // Other lists merge only where each side changed different items, since items may have moved.
  if (mine.length !== old.length || next.length !== old.length) return undefined;
  const merged = old.map((item, at) => {
    if (isAsRecorded(item, mine[at]) || fingerprint(mine[at]) === fingerprint(next[at])) return next[at];
    return isAsRecorded(item, next[at]) ? mine[at] : undefined;
  });
  return merged.includes(undefined) ? undefined : merged;
}

const UNMET = "you removed or renamed it, and the document now requires it";

/** The newly required properties that the author has taken out. A schema that required one could never be met. */
function unmetRequirements(base: unknown, ours: Dict, theirs: Dict): string[] {
  const required = Array.isArray(theirs.required) ? theirs.required.map(String) : [];
  const has = (schema: unknown, name: string) => valueAt(schema, ["properties", name]) !== undefined;
  const wasRequired = (name: string) => toList(valueAt(base, ["required"])).includes(digestsOf(name));
  return required.filter((name) => has(base, name) && !has(ours, name) && !wasRequired(name));
}

export function merge(base: Digests, ours: unknown, theirs: unknown): { edits: Edit[]; clashes: Clash[] } {
  const [edits, clashes]: [Edit[], Clash[]] = [[], []];
  (function visit(old: Digests | undefined, mine: unknown, next: unknown, path: string[]): void {
    if (isAsRecorded(old, next) || fingerprint(mine) === fingerprint(next)) return;
    if (isObject(mine) && isObject(next) && (old === undefined || isObject(old))) {
      const unmet = unmetRequirements(old, mine, next);
      for (const name of unmet) clashes.push({ path: [...path, "properties", name], value: undefined, reason: UNMET });
      for (const key of keysOf(next, mine)) {
        const given = own(next, key);
        const kept =
          key === "required" && unmet.length > 0
            ? toList(given).filter((name) => !unmet.includes(String(name)))
            : given;
        visit(own(old as Dict<Digests>, key), own(mine, key), kept, [...path, key]);
      }
      return;
    }
    const value = isAsRecorded(old, mine) ? next : mergeLists(path.at(-1) ?? "", old, mine, next);
    if (value !== undefined || isAsRecorded(old, mine)) {
      if (fingerprint(value) !== fingerprint(mine)) edits.push({ path, value });
      return;
    }
    const verb = (side: unknown) => (side === undefined ? "removed" : old === undefined ? "added" : "changed");
    clashes.push({ path, value: next, reason: `you ${verb(mine)} it, and the document ${verb(next)} it` });
  })(base, ours, theirs, []);
  return { edits, clashes };
}

/** With no base, nothing tells who made a difference. */
export function differences(ours: unknown, theirs: unknown, path: string[] = []): Clash[] {
  if (isObject(ours) && isObject(theirs))
    return keysOf(theirs, ours).flatMap((key) => differences(own(ours, key), own(theirs, key), [...path, key]));
  if (fingerprint(ours) === fingerprint(theirs)) return [];
  const reason =
    ours === undefined ? "only the document has it" : theirs === undefined ? "only you have it" : "it differs";
  return [{ path, value: theirs, reason }];
}
