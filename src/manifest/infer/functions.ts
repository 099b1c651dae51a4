// The types of JMESPath's functions. A call with operands of the wrong type fails, so it needs no type.

import { type Dict, own } from "../../util/json.js";
import {
  BOOLEAN,
  filterCases,
  INTEGER,
  itemsOf,
  listOf,
  mapCases,
  mayBe,
  NEVER,
  NUMBER,
  type ObjectCase,
  only,
  STRING,
  type Type,
  union,
  unknown,
  valuesOf,
} from "./type.js";

/** What becomes null only when it is sent, such as NaN, so that a projection does not drop it. */
export const LATE_NULL = only({ kind: "null" });

export const withoutNull = (type: Type) =>
  filterCases(type, (each) => each.kind !== "null" || LATE_NULL.cases.includes(each));

const giving = (type: Type, names: string) => names.split(" ").map((name) => [name, type] as const);

const FIXED = new Map([
  ...giving(BOOLEAN, "starts_with ends_with"),
  ...giving(INTEGER, "length"),
  ...giving(NUMBER, "abs ceil floor sum"),
  ...giving(STRING, "join to_string type lower upper trim trim_left trim_right pad_left pad_right replace"),
  ...giving(listOf(STRING), "keys split"),
  ...giving(union(NUMBER, LATE_NULL), "avg to_number"),
  ...giving(union(INTEGER, LATE_NULL), "find_first find_last"),
]);

const cannotTell = (name: string) =>
  unknown({ message: `the type of ${name}() is not known here`, hint: "Write the schema, or select without it." });

function merge(operands: Type[]): Type {
  const merged: ObjectCase = { kind: "object", members: new Map(), required: new Set() };
  for (const operand of operands) {
    const [each, other] = operand.cases.filter(({ kind }) => kind !== "null");
    if (each?.kind === "any") return only(each);
    if (each?.kind !== "object" || other || each.isFromDocument) return cannotTell("merge");
    const required = mayBe(operand, "null") ? new Set<string>() : each.required;
    for (const name of new Set([...merged.members.keys(), ...each.members.keys()])) {
      const earlier = required.has(name) ? NEVER : (merged.members.get(name) ?? merged.others ?? NEVER);
      merged.members.set(name, union(each.members.get(name) ?? each.others ?? NEVER, earlier));
    }
    for (const name of required) merged.required.add(name);
    if (each.others) merged.others = union(each.others, merged.others ?? NEVER);
  }
  return only(merged);
}

const reordered = ([list = NEVER]: Type[]) =>
  mapCases(list, (each) => (each.kind === "array" ? only(each) : each.kind === "string" ? STRING : NEVER));
const oneItem = ([list = NEVER]: Type[]) => union(itemsOf(list), LATE_NULL);

const DERIVED: Dict<(operands: Type[]) => Type> = {
  merge,
  // The library gives null for anything but text that is looked for in text.
  contains: ([whole = NEVER, part = NEVER]) =>
    mayBe(whole, "string") && part.cases.some(({ kind }) => kind !== "string") ? union(BOOLEAN, LATE_NULL) : BOOLEAN,
  sort: reordered,
  sort_by: reordered,
  reverse: reordered,
  max: oneItem,
  min: oneItem,
  max_by: oneItem,
  min_by: oneItem,
  map: ([each = NEVER]) => listOf(each),
  values: ([record = NEVER]) => mapCases(record, (each) => (each.kind === "object" ? listOf(valuesOf(each)) : NEVER)),
  to_array: ([value = NEVER]) => listOf(mapCases(value, (each) => (each.kind === "array" ? each.items : only(each)))),
  group_by: ([list = NEVER]) =>
    only({ kind: "object", members: new Map(), required: new Set(), others: listOf(itemsOf(list)) }),
  not_null: (operands) =>
    operands.reduceRight((rest, first) => (mayBe(first, "null") ? union(withoutNull(first), rest) : first), LATE_NULL),
};

export const typeOfCall = (name: string, operands: Type[]): Type =>
  FIXED.get(name) ?? own(DERIVED, name)?.(operands) ?? cannotTell(name);
