// A caller sends a 64-bit integer as text, because a number would lose digits. An API's JSON must carry it without quotes.

import { composition, schemasAt } from "../../schema/inspect.js";
import type { Schema, SchemaObject } from "../../schema/walk.js";
import { type Dict, isObject, mapValues, toList } from "../../util/json.js";
import { LongNumber } from "../../util/numbers.js";

export const isInt64 = ({ type, format }: SchemaObject) =>
  (format === "int64" || format === "uint64") && toList(type).includes("integer");

const isLong = (text: string) => /^-?[1-9]\d{15,19}$/.test(text);

/** Makes long numbers of the digits that the schema takes as text only in place of a 64-bit integer. */
export function integerMarker(root: SchemaObject): (input: Dict) => Dict {
  function mark(value: unknown, schemas: Schema[]): unknown {
    const mayHoldOne = typeof value === "string" ? isLong(value) : typeof value === "object";
    if (!mayHoldOne || schemas.length === 0) return value;
    const nodes = composition(root, ...schemas);
    if (Array.isArray(value)) return value.map((item, index) => mark(item, schemasAt(nodes, index)));
    if (isObject(value)) return mapValues(value, (item, key) => mark(item, schemasAt(nodes, key)));
    const takingText = nodes.filter(({ type }) => toList(type).includes("string"));
    return value !== null && takingText.length > 0 && takingText.every(isInt64) ? new LongNumber(value) : value;
  }
  return /"u?int64"/.test(JSON.stringify(root)) ? (input) => mark(input, [root]) as Dict : (input) => input;
}
