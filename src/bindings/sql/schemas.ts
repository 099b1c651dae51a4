// The schemas of the values that several databases give, as a tool shows them. None of them allows NULL.

import { longDigits } from "../../schema/long-integers.js";
import type { SchemaObject } from "../../schema/walk.js";
import { toList } from "../../util/json.js";

export const TEXT: SchemaObject = { type: "string" };
export const BOOLEAN: SchemaObject = { type: "boolean" };
export const INTEGER: SchemaObject = { type: "integer" };
export const NUMBER: SchemaObject = { type: "number" };
export const BYTES: SchemaObject = { type: "string", contentEncoding: "base64" };
/** What `exactNumber` makes of an integer: text, if a number would lose digits. */
export const LONG_INTEGER: SchemaObject = { type: ["integer", "string"], pattern: "^-?[0-9]+$" };
/** What `exactNumber` makes of a decimal. */
export const DECIMAL: SchemaObject = { type: ["number", "string"] };
/** JSON has no number for these three. */
export const FLOAT: SchemaObject = { type: ["number", "string"], pattern: "^(NaN|-?Infinity)$" };

/** The most digits that a number always holds exactly. */
export const EXACT_DIGITS = 15;

/** Input schemas, for a value on its way to a column. */
export const ACCEPTS = {
  integer: (bits: number, isSigned = true): SchemaObject => {
    const [minimum, maximum] = isSigned ? [-(2 ** (bits - 1)), 2 ** (bits - 1) - 1] : [0, 2 ** bits - 1];
    if (bits < 64) return { type: "integer", minimum, maximum };
    const format = isSigned ? "int64" : "uint64";
    return {
      type: ["integer", "string"],
      format,
      pattern: longDigits(format, isSigned),
      ...(!isSigned && { minimum }),
    };
  },
  /** Only a decimal that a number could round needs text. */
  decimal: (isExact: boolean): SchemaObject =>
    isExact ? NUMBER : { type: ["number", "string"], pattern: "^-?[0-9]+(\\.[0-9]+)?$" },
  date: { type: "string", format: "date" },
  instant: { type: "string", format: "date-time" },
  /** A date and a time with no zone, which no `format` stands for. */
  localTime: {
    type: "string",
    pattern: "^[0-9]{4}-[0-9]{2}-[0-9]{2}([ T][0-9]{2}:[0-9]{2}(:[0-9]{2}(\\.[0-9]+)?)?)?$",
  },
  /** Any other value would be bound as SQL's own text or number, and not as JSON. */
  json: { type: ["object", "array"] },
};

/** It takes a schema with a `type`, or one that allows everything. */
export function orNull(schema: SchemaObject): SchemaObject {
  if (schema.type === undefined || toList(schema.type).includes("null")) return schema;
  return { ...schema, type: [...toList(schema.type), "null"], ...(schema.enum && { enum: [...schema.enum, null] }) };
}

/** What can be bound where a database wants a number. Text is read as one, which is how a long number travels. */
export const BINDS_AS_NUMBER: SchemaObject = {
  type: ["number", "string"],
  pattern: "^\\s*[-+]?([0-9.]|[nN][aA][nN]|[iI][nN][fF])",
};
