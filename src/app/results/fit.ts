// A list from a source that is too long for a result is cut further, if its flag is there to say so.

import { Flag, List, mapChildren, readingsIn } from "../value/facts.js";
import { data, type Value } from "../value/value.js";
import { TooLongError } from "./size.js";

const lengthOf = (node: unknown) => JSON.stringify(node).length;

/** The body with fewer items in its longest list, or undefined if no list can lose any. */
function shorter(body: unknown, { size, limit }: TooLongError): unknown {
  const { lists, flags } = readingsIn(body);
  const canTell = ({ reading, items }: List) => {
    const own = flags.filter(({ readings }) => readings.includes(reading));
    return items.length > 1 && own.length > 0 && own.every(({ isPlain }) => isPlain);
  };
  const [longest] = lists
    .filter(canTell)
    .map((list) => ({ list, length: lengthOf(list) }))
    .sort((a, b) => b.length - a.length);
  if (!longest) return undefined;
  const { items, reading } = longest.list;
  // A result can be larger than its value's JSON, which it may hold twice, or escaped.
  let [excess, count] = [(size - limit) * Math.min(1, lengthOf(body) / size), items.length];
  while (excess > 0 && count > 1) excess -= lengthOf(items[--count]) + 1;
  return (function visit(node: unknown): unknown {
    if (node === longest.list) return new List(items.slice(0, count), reading);
    return node instanceof Flag && node.readings.includes(reading)
      ? new Flag(true, node.readings)
      : mapChildren(node, visit);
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
