// Adjusts what one schema says about numbers and booleans.

import { isInt64 } from "../../../bindings/http/integers.js";
import { longDigits } from "../../../schema/long-integers.js";
import type { SchemaObject } from "../../../schema/walk.js";
import { type Dict, mapValues, parseJson, toList, unique } from "../../../util/json.js";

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
