// The SDK reads and writes messages with plain JSON, which rounds a long number. So between the SDK and the wire, data
// that has one travels as exact text in the message's `_meta`.

import type { ToolResult } from "../../api/content.js";
import { composition, schemasAt } from "../../schema/inspect.js";
import type { Schema, SchemaObject } from "../../schema/walk.js";
import { type Dict, isObject, mapValues, omit, parseJson, toList, valueAt } from "../../util/json.js";
import { exactJson, hasLongNumber, LongNumber, parseExactJson } from "../../util/numbers.js";

const EXACT = "toolsheet/exact";

/** Turns long numbers into text where the tool's schema takes text, which no server can round. */
export function fitted(input: Dict, root: SchemaObject): Dict {
  function fit(value: unknown, schemas: Schema[]): unknown {
    const nodes = composition(root, ...schemas);
    if (Array.isArray(value)) return value.map((item, index) => fit(item, schemasAt(nodes, index)));
    if (isObject(value)) return mapValues(value, (item, key) => fit(item, schemasAt(nodes, key)));
    const takesText = nodes.some(({ type }) => toList(type).includes("string"));
    return value instanceof LongNumber && takesText ? String(value) : value;
  }
  return fit(input, [root]) as Dict;
}

/** What to add to a request's `_meta`, for `toWire` to find. */
export const exactArguments = (input: Dict) => (hasLongNumber(input) ? { [EXACT]: exactJson(input) } : undefined);

/** A message as the SDK wrote it, with its exact arguments put in their place. */
export function toWire(text: string): string {
  const message = text.includes(EXACT) ? parseJson(text) : undefined;
  const exact = valueAt(message, ["params", "_meta", EXACT]);
  if (typeof exact !== "string") return text;
  const { params } = message as { params: { _meta: Dict } };
  const restored = { ...params, arguments: parseExactJson(exact), _meta: omit(params._meta, [EXACT]) };
  return exactJson({ ...(message as Dict), params: restored });
}

/** A message for the SDK to read, with a copy of any structured content that it would round. */
export function fromWire(text: string): string {
  const message = /[\d.]{16}/.test(text) ? parseJson(text, parseExactJson) : undefined;
  const result = valueAt(message, ["result"]);
  if (!isObject(result) || !hasLongNumber(result.structuredContent)) return text;
  const _meta = { ...(result._meta as Dict), [EXACT]: exactJson(result.structuredContent) };
  return exactJson({ ...(message as Dict), result: { ...result, _meta } });
}

/** A result as the SDK gave it, with that copy put in its place. */
export function exactResult(result: ToolResult & { _meta?: Dict }): ToolResult {
  const { [EXACT]: exact, ...others } = result._meta ?? {};
  if (typeof exact !== "string") return result;
  const rest = { ...omit(result, ["_meta"]), ...(Object.keys(others).length > 0 && { _meta: others }) };
  return { ...rest, structuredContent: parseExactJson(exact) } as ToolResult;
}
