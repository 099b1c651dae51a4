import {
  BIGINT,
  BLOB,
  BOOLEAN,
  blobValue,
  DECIMAL,
  DOUBLE,
  type DuckDBPreparedStatement,
  type DuckDBType,
  DuckDBTypeId,
  type DuckDBValue,
  decimalValue,
  HUGEINT,
  INTEGER,
  LIST,
  listValue,
  SQLNULL,
  VARCHAR,
} from "@duckdb/node-api";
import type { SchemaObject } from "../../../schema/walk.js";
import { exactJson } from "../../../util/numbers.js";
import { orNull } from "../schemas.js";
import { type Filled, joinPieces } from "../statement.js";

export const textOf = ({ pieces }: Filled) => joinPieces(pieces, (position) => `$${position} `);

const CAST_TO_JSON = /^\s*(::\s*json\b(?!\s*\[)|as\s+json\s*\))/i;

const isWhole = (value: unknown) => typeof value === "bigint" || Number.isSafeInteger(value);

/** Up to 18 digits, DuckDB keeps a product within 18 too, and fails if it does not fit. */
const DECIMAL_WIDTH = 19;

/**
 * A literal such as 1.15 is a decimal. As a double, it would turn exact sums of money into rounded ones. A longer
 * fraction stays a double, since a product of such decimals soon has too many digits.
 */
function decimalTypeOf(value: unknown): DuckDBType | undefined {
  const fraction = typeof value === "number" && /^-?\d{1,9}\.(\d{1,6})$/.exec(String(value))?.[1];
  return fraction ? DECIMAL(DECIMAL_WIDTH, fraction.length) : undefined;
}

/** The one type that holds all of these values. The driver would go by the first, and cut 2.5 to 2 in [1, 2.5]. */
function typeOf(values: unknown[]): DuckDBType {
  const present = values.filter((value) => value !== null && value !== undefined);
  if (present.length === 0) return SQLNULL;
  if (present.every(Array.isArray)) return LIST(typeOf(present.flat()));
  if (present.every((value) => typeof value === "boolean")) return BOOLEAN;
  if (present.every((value) => value instanceof Uint8Array)) return BLOB;
  if (!present.every(isWhole))
    return present.every((value) => typeof value === "number" || isWhole(value)) ? DOUBLE : VARCHAR;
  const isBelow = (limit: number) => present.every((value) => Math.abs(Number(value)) < limit);
  return isBelow(2 ** 31) ? INTEGER : isBelow(2 ** 63) ? BIGINT : isBelow(2 ** 127) ? HUGEINT : VARCHAR;
}

function toValue(value: unknown, type: DuckDBType): DuckDBValue {
  if (value === null || value === undefined) return null;
  switch (type.typeId) {
    case DuckDBTypeId.LIST:
      return listValue((value as unknown[]).map((item) => toValue(item, type.valueType)));
    case DuckDBTypeId.BLOB:
      return blobValue(value as Uint8Array);
    case DuckDBTypeId.BOOLEAN:
      return Boolean(value);
    case DuckDBTypeId.BIGINT:
    case DuckDBTypeId.HUGEINT:
      return BigInt(value as number | bigint);
    case DuckDBTypeId.DECIMAL:
      return decimalValue(BigInt(Number(value).toFixed(type.scale).replace(".", "")), type.width, type.scale);
    case DuckDBTypeId.VARCHAR:
      return typeof value === "object" ? exactJson(value) : String(value);
    default:
      return Number(value);
  }
}

/** An object is bound as JSON text. A list is bound as a list, except where the statement wants text or JSON. */
export function bind(statement: DuckDBPreparedStatement, { pieces, values }: Filled): void {
  for (const [index, value] of values.entries()) {
    // DuckDB infers no type for any parameter if it cannot infer them all, so a cast is also looked for.
    const wantsText =
      Array.isArray(value) &&
      (statement.parameterTypeId(index + 1) === DuckDBTypeId.VARCHAR || CAST_TO_JSON.test(pieces[index + 1] ?? ""));
    const type = wantsText ? VARCHAR : (decimalTypeOf(value) ?? typeOf([value]));
    statement.bindValue(index + 1, toValue(value, type), type);
  }
}

/** By the names in `DuckDBTypeId`. DuckDB casts text to any type, and numbers and booleans to each other. */
const BINDABLE: [RegExp, string[]][] = [
  [/^(U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|BIGNUM|DECIMAL|FLOAT|DOUBLE|BOOLEAN)$/, ["number", "boolean", "string"]],
  [/^(UUID|DATE|INTERVAL|TIME\w*)$/, ["string"]],
  [/^(LIST|ARRAY)$/, ["array", "string"]],
];

/** The JSON values that `bind` can give to a parameter of this type. It is undefined if that may be any. */
export function bindableAs(type: DuckDBType): SchemaObject | undefined {
  if (type.typeId === DuckDBTypeId.ENUM) return orNull({ type: "string", enum: [...type.values] });
  const types = BINDABLE.find(([names]) => names.test(DuckDBTypeId[type.typeId]))?.[1];
  return types && orNull({ type: types });
}
