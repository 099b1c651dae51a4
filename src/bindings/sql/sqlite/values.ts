// Turns SQLite's values into JSON's, and says which of them a column can give.

import type { SchemaObject } from "../../../schema/walk.js";
import { LongNumber } from "../../../util/numbers.js";
import { BYTES, FLOAT, LONG_INTEGER, TEXT } from "../schemas.js";
import { decodeText } from "./exact-text.js";

export function fromColumn(value: unknown, isEncoded: boolean): unknown {
  if (typeof value === "string") return isEncoded ? decodeText(value) : value;
  if (typeof value === "bigint") return Number.isSafeInteger(Number(value)) ? Number(value) : new LongNumber(value);
  return typeof value === "number" && !Number.isFinite(value) ? String(value) : value;
}

/** Everything but NULL that `fromColumn` gives. Bytes, a long integer and infinity are all shown as text. */
export const ANY_VALUE: SchemaObject = { type: ["number", "string"] };

/** SQLite's own rules for a declared type, in their order. */
export function affinityOf(type: string): "integer" | "text" | "blob" | "real" | "numeric" {
  if (/int/i.test(type)) return "integer";
  if (/char|clob|text/i.test(type)) return "text";
  if (/blob|^$/i.test(type)) return "blob";
  return /real|floa|doub/i.test(type) ? "real" : "numeric";
}

const STRICT_VALUES = { integer: LONG_INTEGER, text: TEXT, blob: BYTES, real: FLOAT, numeric: ANY_VALUE };

/** What a stored column gives, other than NULL. Outside a STRICT table, only one of text keeps numbers out. */
export function schemaOf(type: string, isStrict: boolean): SchemaObject {
  const affinity = affinityOf(type);
  return isStrict || affinity === "text" ? STRICT_VALUES[affinity] : ANY_VALUE;
}
