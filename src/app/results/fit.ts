// A list that is too long for a result loses items from its end, if a flag is there to say so.

import type { Dict } from "../../util/json.js";
import { Flag, List, mapChildren, readingsIn } from "../value/facts.js";
import { data, type Value } from "../value/value.js";
import { plainJson } from "./encode.js";
import { TooLongError } from "./size.js";

const lengthOf = (node: unknown) => plainJson(node).length;

/** The body with fewer items in its longest lists, or undefined if no list can lose any. */
function shorter(body: unknown, { size, limit }: { size: number; limit: number }, fewest = 1): unknown {
  const { lists, flags } = readingsIn(body);
  const told = new Set(flags.flatMap(({ readings }) => readings));
  // What was worked out from a flag would not change with it.
  for (const { isPlain, readings } of flags) if (!isPlain) for (const reading of readings) told.delete(reading);
  const longestFirst = lists
    .filter(({ items, reading }) => items.length > fewest && told.has(reading))
    .map((list) => ({ list, length: lengthOf(list) }))
    .sort((a, b) => b.length - a.length);
  if (longestFirst.length === 0) return undefined;

  // A result can be larger than its value's JSON, which it may hold twice, or escaped.
  let excess = (size - limit) * Math.min(1, lengthOf(body) / size);
  const counts = new Map<unknown, number>();
  const cut = new Set<unknown>();
  for (const { list } of longestFirst) {
    if (excess <= 0) break;
    let count = list.items.length;
    while (excess > 0 && count > fewest) excess -= lengthOf(list.items[--count]) + 1;
    counts.set(list, count);
    cut.add(list.reading);
  }
  return (function visit(node: unknown): unknown {
    if (node instanceof List && counts.has(node))
      return new List(node.items.slice(0, counts.get(node)).map(visit), node.reading);
    const isSet = node instanceof Flag && node.readings.some((reading) => cut.has(reading));
    return isSet ? new Flag(true, node.readings) : mapChildren(node, visit);
  })(body);
}

export function fitted<T>(value: Value, present: (value: Value) => T): T {
  try {
    return present(value);
  } catch (error) {
    const body = error instanceof TooLongError && value.kind === "data" ? shorter(value.body, error) : undefined;
    if (body === undefined) throw error;
    return fitted(data(body), present);
  }
}

/** The JSON of plain data whose `truncated` stands for all of its lists, cut to fit. Undefined if it cannot fit. */
export function fittedJson(plain: Dict, limit: number): string | undefined {
  const reading = {};
  const withLists = (node: unknown): unknown =>
    Array.isArray(node) ? new List(node, reading) : mapChildren(node, withLists);
  let body: unknown = { ...(withLists(plain) as Dict), truncated: new Flag(true, [reading]) };
  while (body !== undefined) {
    const text = plainJson(body);
    if (text.length <= limit) return text;
    body = shorter(body, { size: text.length, limit }, 0);
  }
  return undefined;
}
