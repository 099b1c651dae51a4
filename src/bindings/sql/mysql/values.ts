// Converts values on their way to the server and back.

import mysql, { type FieldPacket } from "mysql2";
import type { SchemaObject } from "../../../schema/walk.js";
import { exactJson, exactNumber, LongNumber } from "../../../util/numbers.js";
import { BYTES, DECIMAL, INTEGER, LONG_INTEGER, NUMBER, TEXT } from "../schemas.js";
import { parseJsonColumn, shortestFloat } from "../values.js";

const { TypedParameter, Types } = mysql;

/** Gives a value the type of its literal. The driver would send each number as a double, which `limit` refuses. */
export function parameterOf(value: unknown): unknown {
  if (typeof value === "number" || typeof value === "bigint") {
    const isInteger = typeof value === "number" ? Number.isSafeInteger(value) : BigInt.asIntN(64, value) === value;
    if (isInteger) return TypedParameter.BIGINT(value);
    return /^[-\d.]+$/.test(String(value)) ? TypedParameter.DECIMAL(String(value)) : value;
  }
  // As text, it is compared exactly with a column of text too.
  if (value instanceof LongNumber) return String(value);
  return value instanceof Uint8Array ? Buffer.from(value) : Array.isArray(value) ? exactJson(value) : value;
}

const BINARY_FLAG = 128;

/**
 * Some `bit` expressions come as decimal digits. MariaDB flags those as binary, but also some that come as bits. MySQL
 * flags none, so there they show only by not fitting the column's width.
 */
function numberOfBits(bytes: Buffer, { flags, columnLength: width = 64 }: FieldPacket): unknown {
  const [text, bits] = [bytes.toString("latin1"), BigInt(`0x0${bytes.toString("hex")}`)];
  const fits = bytes.length === Math.ceil(width / 8) && bits >> BigInt(width) === 0n;
  const isDecimal = /^\d+$/.test(text) && (Number(flags) & BINARY_FLAG || !fits);
  return exactNumber(isDecimal ? text : String(bits));
}

const BINARY_CHARACTER_SET = 63;

interface Conversion {
  /** How to read a value other than NULL, if the driver's way will not do. */
  read?(value: unknown): unknown;
  /** Of every value other than NULL. */
  schema: SchemaObject;
}

export function conversionOf(field: FieldPacket): Conversion {
  const { columnType, extendedFormat, characterSet } = field;
  // MariaDB's JSON is text with a label.
  switch (extendedFormat === "json" ? Types.JSON : columnType) {
    case Types.TINY:
    case Types.SHORT:
    case Types.INT24:
    case Types.LONG:
    case Types.YEAR:
      return { schema: INTEGER };
    case Types.LONGLONG:
      return { read: (value) => exactNumber(String(value)), schema: LONG_INTEGER };
    case Types.DECIMAL:
    case Types.NEWDECIMAL:
      return { read: (value) => exactNumber(String(value)), schema: DECIMAL };
    // The server has no NaN and no infinity.
    case Types.FLOAT:
      return { read: (value) => shortestFloat(Number(value)), schema: NUMBER };
    case Types.DOUBLE:
      return { schema: NUMBER };
    case Types.BIT:
      return { read: (value) => numberOfBits(value as Buffer, field), schema: LONG_INTEGER };
    case Types.JSON:
      return { read: (value) => parseJsonColumn(String(value)), schema: {} };
    // No `format` fits these, which can be 0000-00-00 or 838:59:59.
    case Types.DATE:
    case Types.NEWDATE:
    case Types.DATETIME:
    case Types.TIMESTAMP:
    case Types.TIME:
      return { schema: TEXT };
    case Types.NULL:
    case Types.GEOMETRY:
    case Types.VECTOR:
      return { schema: {} };
    default:
      return { schema: characterSet === BINARY_CHARACTER_SET ? BYTES : TEXT };
  }
}

export const readerOf = (field: FieldPacket) => conversionOf(field).read;
