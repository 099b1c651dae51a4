// The paths into a reply's body that `pages` and `failIf` take.

import { applySelect, parseSelect } from "../../app/value/select.js";
import { isObject, own, valueAt } from "../../util/json.js";
import { nearest } from "../../util/text.js";
import { isBareKey } from "./spec.js";

/** The keys of a path that is nothing but keys. */
function keysOf(path: string): string[] | undefined {
  if (isBareKey(path)) return [path];
  if (!/^(\w+|"[^"\\]+")(\.(\w+|"[^"\\]+"))*$/.test(path)) return undefined;
  return path.match(/"[^"]+"|\w+/g)?.map((key) => key.replaceAll('"', ""));
}

/** Reads a key of the body, or else a JMESPath expression. An absent key gives undefined. */
export function readPath(body: unknown, path: string): unknown {
  const member = isObject(body) ? own(body, path) : undefined;
  if (member !== undefined) return member;
  const keys = keysOf(path);
  if (!keys) return applySelect(parseSelect(path), body);
  return keys.reduce((value, key) => (isObject(value) ? own(value, key) : undefined), body);
}

/** False as JMESPath has it, so 0 is not blank. */
export const isBlank = (value: unknown) =>
  value === undefined || value === null || value === false || ['""', "[]", "{}"].includes(JSON.stringify(value));

export const holds = (body: unknown, path: string) => !isBlank(readPath(body, path));

/** A key of the path that the body lacks, and the one that it has in a spelling close to it. */
export function nearMissIn(body: unknown, path: string): { key: string; meant: string } | undefined {
  const keys = keysOf(path) ?? [];
  for (const [index, key] of keys.entries()) {
    const parent = valueAt(body, keys.slice(0, index));
    if (!isObject(parent) || Object.hasOwn(parent, key)) continue;
    const meant = nearest(key, Object.keys(parent));
    if (meant !== undefined) return { key, meant };
  }
  return undefined;
}
