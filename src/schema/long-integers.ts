// A 64-bit integer that is too long for a JavaScript number travels as a string of digits.

import { toList } from "../util/json.js";
import { type SchemaObject, walk } from "./walk.js";

/** The pattern of the strings that stand for such integers. */
export const longDigits = (format: unknown, isSigned: boolean) =>
  `^${isSigned ? "-?" : ""}[1-9][0-9]{15,${format === "uint64" ? 19 : 18}}$`;

/** Whether a schema is of an integer, and takes a string only in place of one that is too long. */
export function isLongInteger({ type, format, pattern }: SchemaObject): boolean {
  if (format !== "int64" && format !== "uint64") return false;
  return toList(type).includes("integer") && [true, false].some((isSigned) => pattern === longDigits(format, isSigned));
}

/**
 * Shows each such schema as a plain integer, in place. Many APIs call every integer `int64`, down to a page number, and
 * a union with a pattern on each only misleads the model. One that sends a long number is told to quote it.
 */
export function showAsIntegers(advertised: SchemaObject): void {
  walk(advertised, (node) => {
    if (isLongInteger(node)) showAsInteger(node);
  });
}

export function showAsInteger(node: SchemaObject): void {
  const types = toList(node.type).filter((type) => type !== "string");
  node.type = types.length === 1 ? types[0] : types;
  delete node.pattern;
}
