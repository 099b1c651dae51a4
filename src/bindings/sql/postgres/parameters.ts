import { isObject } from "../../../util/json.js";
import { exactJson, LongNumber } from "../../../util/numbers.js";
import { type Filled, joinPieces } from "../statement.js";

/** The type that a value would have as a SQL literal. Text is left untyped, so that it can also be a date or a uuid. */
function typeOf(value: unknown): string | undefined {
  if (typeof value === "boolean") return "boolean";
  if (typeof value !== "number") return undefined;
  return !Number.isSafeInteger(value) ? "numeric" : Math.abs(value) < 2 ** 31 ? "integer" : "bigint";
}

/** Whether the statement itself gives this value a type. */
export const isCast = (pieces: string[], index: number) =>
  /^\s*::/.test(pieces[index + 1] ?? "") || /\bcast\s*\(\s*$/i.test(pieces[index] ?? "");

/**
 * Joins a statement with `$n` placeholders, casting them where needed. Without a cast, PostgreSQL would read the 2 in
 * `list -> $1` as the key "2", and could not infer a type for `$1 is null`.
 */
export function textOf({ pieces, values }: Filled): string {
  return joinPieces(pieces, (position, following) => {
    const type = typeOf(values[position - 1]) ?? (/^\s+is\s+(not\s+)?null\b/i.test(following) ? "text" : undefined);
    return type && !isCast(pieces, position - 1) ? `($${position}::${type})` : `$${position}`;
  });
}

/** The OIDs of `json` and `jsonb`. */
const JSON_TYPES: unknown[] = [114, 3802];

/** A long number goes as its digits, for the server to give a type to. An object in an array goes as JSON. */
function plain(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(plain);
  return value instanceof LongNumber || isObject(value) ? exactJson(value) : value;
}

/**
 * The values for the driver. It sends every list as a PostgreSQL array, which is not valid JSON or, if it is empty, reads
 * as an object. So a list that is bound to a JSON parameter is serialized here.
 */
export function driverValues(values: unknown[], parameterTypes: number[]): unknown[] {
  return values.map((value, index) =>
    Array.isArray(value) && JSON_TYPES.includes(parameterTypes[index]) ? exactJson(value) : plain(value),
  );
}
