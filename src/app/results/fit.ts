// A list from a source that is too long for a result is cut further, if its flag is there to say so.

import { Flag, List, mapChildren, readingsIn } from "../value/facts.js";
import { data, type Value } from "../value/value.js";
import { plainJson } from "./encode.js";
import { TooLongError } from "./size.js";

const lengthOf = (node: unknown) => plainJson(node).length;

/** The body with fewer items in its longest lists, or undefined if no list can lose any. */
function shorter(body: unknown, { size, limit }: TooLongError): unknown {
  const { lists, flags } = readingsIn(body);
  const told = new Set(flags.flatMap(({ readings }) => readings));
  // What was worked out from a flag would not change with it.
  for (const { isPlain, readings } of flags) if (!isPlain) for (const reading of readings) told.delete(reading);
  const longestFirst = lists
    .filter(({ items, reading }) => items.length > 1 && told.has(reading))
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
    while (excess > 0 && count > 1) excess -= lengthOf(list.items[--count]) + 1;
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
