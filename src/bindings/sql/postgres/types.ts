import pg from "pg";
import type { SchemaObject } from "../../../schema/walk.js";
import { exactNumber } from "../../../util/numbers.js";
import { BOOLEAN, BYTES, DECIMAL, FLOAT, INTEGER, LONG_INTEGER, TEXT } from "../schemas.js";
import { parseJsonColumn } from "../values.js";

export type Parse = (text: string) => unknown;

const finite: Parse = (text) => (Number.isFinite(Number(text)) ? Number(text) : text);
const BYTEA: number = 17;

/** A point or a circle, whose text is its numbers among brackets. */
function figure(...keys: string[]): [Parse, SchemaObject] {
  const each = (make: (index: number) => unknown) => Object.fromEntries(keys.map((key, index) => [key, make(index)]));
  const parse: Parse = (text) => {
    const numbers = text.match(/[^<>(),]+/g) ?? [];
    return each((index) => finite(numbers[index] ?? ""));
  };
  const properties = each(() => FLOAT) as SchemaObject["properties"];
  return [parse, { type: "object", properties, required: keys, additionalProperties: false }];
}

/**
 * Each type's OID, the OID of its array type, its parser, and the schema of what that gives. It has every plain type
 * that the driver would parse, so any other is text. The driver's own parsers would round numbers, lose NaN, and shift
 * dates to the local time zone.
 */
const TYPES: [number, number, Parse, SchemaObject][] = [
  [16, 1000, (text) => text === "t", BOOLEAN],
  [BYTEA, 1001, pg.types.getTypeParser(BYTEA), BYTES],
  [21, 1005, Number, INTEGER],
  [23, 1007, Number, INTEGER],
  [26, 1028, Number, INTEGER],
  [20, 1016, exactNumber, LONG_INTEGER],
  [1700, 1231, exactNumber, DECIMAL],
  [700, 1021, finite, FLOAT],
  [701, 1022, finite, FLOAT],
  [114, 199, parseJsonColumn, {}],
  [3802, 3807, parseJsonColumn, {}],
  [600, 1017, ...figure("x", "y")],
  [718, 719, ...figure("x", "y", "radius")],
  [19, 1003, String, TEXT],
  [1082, 1182, String, TEXT],
  [1114, 1115, String, TEXT],
  [1184, 1185, String, TEXT],
  [1186, 1187, String, TEXT],
];

/** The schema of a type that is no array, domain or enum. */
export const plainSchema = (id: number) => TYPES.find(([own]) => own === id)?.[3] ?? TEXT;

const TEXT_ARRAY: number = 1009;

/** The driver's parser knows only commas, and some types, such as `box`, have another delimiter. */
function withCommas(text: string, delimiter: string): string {
  const mark = `\\x${delimiter.charCodeAt(0).toString(16).padStart(2, "0")}`;
  const token = new RegExp(String.raw`"(?:[^"\\]|\\.)*"|[^{}"${mark}]+|${mark}`, "gs");
  return text.slice(text.indexOf("{")).replace(token, (found) => {
    if (found === delimiter) return ",";
    return found.startsWith('"') || found === "NULL" ? found : `"${found}"`;
  });
}

export function arrayParser(parse: Parse, delimiter = ","): Parse {
  const each = (item: unknown): unknown =>
    Array.isArray(item) ? item.map(each) : item === null ? null : parse(String(item));
  return (text) => each(pg.types.getTypeParser(TEXT_ARRAY)(delimiter === "," ? text : withCommas(text, delimiter)));
}

export const types = new pg.TypeOverrides();
for (const [id, arrayId, parse] of TYPES) {
  types.setTypeParser(id, parse);
  types.setTypeParser(arrayId, arrayParser(parse));
}
