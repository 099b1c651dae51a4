// Converts values on their way to the server and back.

import mysql, { type FieldPacket } from "mysql2";
import { exactJson, exactNumber, LongNumber } from "../../../util/numbers.js";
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

/** How to read a column's values other than NULL, if the driver's way will not do. */
export function readerOf(field: FieldPacket): ((value: unknown) => unknown) | undefined {
  const { columnType, extendedFormat } = field;
  // MariaDB's JSON is text with a label.
  switch (extendedFormat === "json" ? Types.JSON : columnType) {
    case Types.LONGLONG:
    case Types.DECIMAL:
    case Types.NEWDECIMAL:
      return (value) => exactNumber(String(value));
    case Types.FLOAT:
      return (value) => shortestFloat(Number(value));
    case Types.BIT:
      return (value) => numberOfBits(value as Buffer, field);
    case Types.JSON:
      return (value) => parseJsonColumn(String(value));
    default:
      return undefined;
  }
}
