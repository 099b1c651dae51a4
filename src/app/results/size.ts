import { type Dict, isObject } from "../../util/json.js";
import { formatBytes } from "../../util/units.js";
import { say, setBy, type Words } from "../../util/words.js";
import { Fault } from "../fault.js";

export class TooLongError extends Fault {
  constructor(
    words: Words,
    readonly size: number,
    readonly limit: number,
  ) {
    super(words);
  }
}

/** About the length of a value's JSON, without the cost of writing it. */
export function roughLength(value: unknown): number {
  if (typeof value === "string" || value instanceof Uint8Array) return value.length + 1;
  let length = 5;
  if (Array.isArray(value)) for (const item of value) length += roughLength(item);
  else if (isObject(value)) for (const key in value) length += key.length + roughLength(value[key]);
  return length;
}

/** The size of a value's JSON in bytes if it is over the limit, or else undefined. */
export function sizeIfOver(
  value: unknown,
  maxBytes: number,
  write: (value: unknown) => string = JSON.stringify,
): number | undefined {
  // Escaping makes text at most six times as long, so most values need no exact count.
  const size = roughLength(value) * 6 > maxBytes ? Buffer.byteLength(write(value)) : 0;
  return size > maxBytes ? size : undefined;
}

/** Throws if a result is too large. Clients drop an oversized message, and their caller would wait for ever. */
export function withinSize(result: Dict, maxBytes: number, write?: (value: unknown) => string): Dict {
  const size = sizeIfOver(result, maxBytes, write);
  if (size === undefined) return result;
  const words = say`The result has ${formatBytes(size)}, over the limit of ${formatBytes(maxBytes)}${setBy("limits.response")}. Ask for less.`;
  throw new TooLongError(words, size, maxBytes);
}
