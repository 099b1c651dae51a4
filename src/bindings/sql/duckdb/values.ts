// Turns DuckDB's values into JSON's, without losing digits, and says which of them each type can give.

import {
  DuckDBArrayValue,
  DuckDBBlobValue,
  DuckDBDecimalValue,
  DuckDBGeometryValue,
  DuckDBListValue,
  DuckDBMapValue,
  DuckDBStructValue,
  DuckDBTupleValue,
  type DuckDBType,
  DuckDBTypeId,
  DuckDBUnionValue,
  type DuckDBValue,
  DuckDBVariantValue,
} from "@duckdb/node-api";
import type { SchemaObject } from "../../../schema/walk.js";
import { parseJson } from "../../../util/json.js";
import { exactNumber } from "../../../util/numbers.js";
import { BOOLEAN, BYTES, DECIMAL, FLOAT, INTEGER, LONG_INTEGER, NUMBER, orNull, TEXT } from "../schemas.js";
import { parseJsonColumn, shortestFloat } from "../values.js";

/** DuckDB's JSON may hold NaN or a trailing comma, and then stays text. */
function fromJson(text: string): unknown {
  const value = parseJson(text, parseJsonColumn);
  return value === undefined ? text : value;
}

/** A part of a variant has no `type`. */
export function fromValue(value: DuckDBValue, type?: DuckDBType): unknown {
  if (value === null || typeof value === "boolean") return value;
  if (typeof value === "string") return type?.alias === "JSON" ? fromJson(value) : value;
  if (typeof value === "bigint" || value instanceof DuckDBDecimalValue) return exactNumber(String(value));
  if (typeof value === "number")
    return !Number.isFinite(value) ? String(value) : type?.typeId === DuckDBTypeId.FLOAT ? shortestFloat(value) : value;
  if (value instanceof DuckDBBlobValue || value instanceof DuckDBGeometryValue) return Buffer.from(value.bytes);
  if (value instanceof DuckDBVariantValue) return fromValue(value.value, value.type);

  const inner = type && "valueType" in type ? type.valueType : undefined;
  const struct = type?.typeId === DuckDBTypeId.STRUCT ? type : undefined;
  if (value instanceof DuckDBListValue || value instanceof DuckDBArrayValue)
    return value.items.map((item) => fromValue(item, inner));
  if (value instanceof DuckDBTupleValue)
    return value.items.map((item, index) => fromValue(item, struct?.entryTypes[index]));
  if (value instanceof DuckDBStructValue) {
    const entries = Object.entries(value.entries);
    return Object.fromEntries(entries.map(([key, item]) => [key, fromValue(item, struct?.typeForEntry(key))]));
  }
  if (value instanceof DuckDBMapValue)
    return Object.fromEntries(value.entries.map((entry) => [String(entry.key), fromValue(entry.value, inner)]));
  if (value instanceof DuckDBUnionValue)
    return fromValue(value.value, type?.typeId === DuckDBTypeId.UNION ? type.memberTypeForTag(value.tag) : undefined);
  // The driver prints an infinite date as a day that is millions of years away.
  if ("days" in value && "isFinite" in value && !value.isFinite) return value.days > 0 ? "infinity" : "-infinity";
  return String(value);
}

/** A JavaScript number holds any decimal of so many digits. */
const EXACT_DIGITS = 15;

/** By the names in `DuckDBTypeId`. A date has no `format`, since it may be `infinity`, or have `(BC)` after it. */
const SCALARS: [RegExp, SchemaObject][] = [
  [/^BOOLEAN$/, BOOLEAN],
  [/^U?(TINYINT|SMALLINT|INTEGER)$/, INTEGER],
  [/^(U?(BIG|HUGE)INT|BIGNUM)$/, LONG_INTEGER],
  [/^(FLOAT|DOUBLE)$/, FLOAT],
  [/^(BLOB|GEOMETRY)$/, BYTES],
  [/^(VARCHAR|UUID|BIT|DATE|INTERVAL|TIME\w*)$/, TEXT],
];

/** A part of a list, a struct or a map can always be NULL. */
const partOf = (type: DuckDBType) => orNull(schemaOf(type));

/** What `fromValue` gives for a value of this type, other than NULL. */
export function schemaOf(type: DuckDBType): SchemaObject {
  if (type.alias === "JSON") return {};
  switch (type.typeId) {
    case DuckDBTypeId.DECIMAL:
      if (type.width <= EXACT_DIGITS) return type.scale === 0 ? INTEGER : NUMBER;
      return type.scale === 0 ? LONG_INTEGER : DECIMAL;
    case DuckDBTypeId.ENUM:
      return type.values.length > 0 ? { type: "string", enum: [...type.values] } : TEXT;
    case DuckDBTypeId.LIST:
    case DuckDBTypeId.ARRAY:
      return { type: "array", items: partOf(type.valueType) };
    case DuckDBTypeId.MAP:
      return { type: "object", additionalProperties: partOf(type.valueType) };
    case DuckDBTypeId.UNION:
      return { anyOf: type.memberTypes.map(partOf) };
    case DuckDBTypeId.STRUCT: {
      const parts = type.entryTypes.map(partOf);
      if (type.isTuple) return { type: "array", prefixItems: parts, minItems: parts.length, maxItems: parts.length };
      const properties = Object.fromEntries(type.entryNames.map((name, index) => [name, parts[index] ?? {}]));
      return { type: "object", properties, required: [...type.entryNames], additionalProperties: false };
    }
    default:
      return SCALARS.find(([names]) => names.test(DuckDBTypeId[type.typeId]))?.[1] ?? {};
  }
}
