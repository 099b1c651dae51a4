// Adjusts what one schema says about numbers, booleans and null.

import { longDigits } from "../../../schema/long-integers.js";
import type { SchemaObject } from "../../../schema/walk.js";
import { type Dict, mapValues, parseJson, toList, unique } from "../../../util/json.js";
import { isInt64 } from "../integers.js";

const BOUND = /^((exclusiveM|m)(in|ax)imum|multipleOf|(min|max)(Length|Items|Properties|Contains))$/;
const FLAG = /^(exclusiveM(in|ax)imum|uniqueItems|additionalProperties|(x-)?nullable|deprecated)$/;

/** Reads a quoted number or boolean, as in `maximum: "50"`, as what it spells wherever text cannot be meant. */
export function unquoted(written: Dict): Dict {
  const types = toList(written.type).map(String);
  const takesText = types.includes("string");
  return mapValues(written, (value, keyword) => {
    const isValue = !takesText && ["enum", "const", "default"].includes(keyword);
    const fits: Dict<boolean> = {
      number: BOUND.test(keyword) || (isValue && (types.includes("number") || types.includes("integer"))),
      boolean: FLAG.test(keyword) || (isValue && types.includes("boolean")),
    };
    const read = (item: unknown) => {
      const parsed = typeof item === "string" && (fits.number || fits.boolean) ? parseJson(item) : undefined;
      return fits[typeof parsed] ? parsed : item;
    };
    return keyword === "enum" && Array.isArray(value) ? value.map(read) : read(value);
  });
}

/** Lets a 64-bit integer be given as text when it is too long for a number, which is how a reply gives it. */
export function withLongIntegers(node: SchemaObject): SchemaObject {
  const types = toList(node.type);
  const isSmall = [node.maximum, node.exclusiveMaximum].some(
    (most) => typeof most === "number" && most <= Number.MAX_SAFE_INTEGER,
  );
  if (!isInt64(node) || types.includes("string") || isSmall || node.enum || "const" in node) return node;
  const isUnsigned =
    node.format === "uint64" ||
    [node.minimum, node.exclusiveMinimum].some(
      (least) => typeof least === "number" && least >= Number.MIN_SAFE_INTEGER,
    );
  return { ...node, type: unique([...types, "string"]), pattern: longDigits(node.format, !isUnsigned) };
}

/** Applies the `nullable` of OpenAPI 3.0, or the `x-nullable` of 2.0. It may change `node`. */
export function withNull(node: SchemaObject, written: Dict): SchemaObject {
  if (written.nullable !== true && written["x-nullable"] !== true) return node;
  if (node.$ref || node.allOf || node.anyOf || node.oneOf || "const" in node) {
    const { description, ...rest } = node;
    return { ...(description && { description }), anyOf: [rest, { type: "null" }] };
  }
  if (node.type) node.type = unique([...toList(node.type), "null"]);
  if (Array.isArray(node.enum)) node.enum = unique([...node.enum, null]);
  return node;
}
