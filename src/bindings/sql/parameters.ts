// What all databases do alike with a statement's values.

import { isObject, mapValues } from "../../util/json.js";
import { base64Of, exactJson } from "../../util/numbers.js";
import type { Query } from "./dialect.js";

/** An object that keeps its keys in an order of its own cannot be sent to a child process. */
function plainCopy(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(plainCopy);
  return isObject(value) ? mapValues(value, plainCopy) : value;
}

/** Whether the value between these pieces of SQL is the argument of a function that takes base64. */
const wantsBase64 = (before = "", after = "") =>
  /\bfrom_base64\s*\(\s*$/i.test(before) || (/\bdecode\s*\(\s*$/i.test(before) && /^\s*,\s*'base64'/i.test(after));

/** Turns each object into JSON text. A list is left for its database, which may have a type for it. */
export function withParameters(query: Query): Query {
  const { pieces, values } = query;
  const parameterOf = (value: unknown, index: number) => {
    if (value instanceof Uint8Array) return wantsBase64(pieces[index], pieces[index + 1]) ? base64Of(value) : value;
    return isObject(value) ? exactJson(value) : plainCopy(value);
  };
  return values.some((value) => typeof value === "object") ? { ...query, values: values.map(parameterOf) } : query;
}
