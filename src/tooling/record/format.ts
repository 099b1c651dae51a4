// Writes the record so that it diffs well: names in order, and a line for each column or parameter.

import type { ColumnType, TypeRecord } from "../../manifest/infer/record.js";
import { isObject, mapValues } from "../../util/json.js";

function block(open: string, lines: string[], close: string): string {
  return lines.length === 0 ? open + close : `${open}\n${lines.join(",\n").replace(/^ */gm, "  $&")}\n${close}`;
}

const byKey = ([a]: [string, unknown], [b]: [string, unknown]) => (a < b ? -1 : 1);

/** `^` would take these for the ends of lines. */
const escapeSeparators = (json: string) =>
  json.replace(/[\u2028\u2029]/g, (mark) => `\\u${mark.charCodeAt(0).toString(16)}`);

function print(value: unknown): string {
  if (Array.isArray(value)) return block("[", value.map(printItem), "]");
  if (!isObject(value)) return JSON.stringify(value);
  const members = Object.entries(mapValues(value, (member) => member)).sort(byKey);
  return block(
    "{",
    members.map(([key, member]) => `${escapeSeparators(JSON.stringify(key))}: ${print(member)}`),
    "}",
  );
}

function printItem({ name, type, schema, isDecimal, origin }: Partial<ColumnType>): string {
  return escapeSeparators(JSON.stringify({ name, type, schema, isDecimal, origin }));
}

export const formatRecord = (record: TypeRecord) => `${print(record)}\n`;
