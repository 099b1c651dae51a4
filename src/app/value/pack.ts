// Writes data that may hold a value's facts as plain JSON, and reads it again. This is stored in sealed state.

import { type Dict, isObject, objectOf } from "../../util/json.js";
import { base64Of, LongNumber } from "../../util/numbers.js";
import { Flag, Hidden, List, type Reading } from "./facts.js";

/** Anything but a plain list or object is an object with the single key "$". */
type Tagged =
  | ["bytes" | "long", string]
  | ["entries", [string, unknown][]]
  | ["hidden", Hidden["by"], string, unknown, unknown?]
  | ["list", unknown[], number, (number[] | null)?]
  | ["flag", unknown, number[], boolean];

export interface Packed {
  data: unknown;
  readings: Reading[];
}

export function pack(data: unknown): Packed {
  const indexes = new Map<Reading, number>();
  const indexOf = (reading: Reading) => indexes.set(reading, indexes.get(reading) ?? indexes.size).get(reading) ?? 0;
  const tag = (...tagged: Tagged) => ({ $: tagged });
  function visit(node: unknown): unknown {
    if (node instanceof Uint8Array) return tag("bytes", base64Of(node));
    if (node instanceof LongNumber) return tag("long", String(node));
    if (node instanceof Hidden) return tag("hidden", node.by, node.name, visit(node.shown), visit(node.parsed));
    if (node instanceof List) return tag("list", node.items.map(visit), indexOf(node.reading), node.places);
    if (node instanceof Flag) return tag("flag", node.shown, node.readings.map(indexOf), node.isPlain);
    if (Array.isArray(node)) return node.map(visit);
    if (!isObject(node)) return node;
    const entries = Object.entries(node).flatMap(([key, member]): [string, unknown][] =>
      member === undefined ? [] : [[key, visit(member)]],
    );
    // JSON would not keep the order of keys that are numbers.
    return entries.some(([key]) => /^(\$|\d+)$/.test(key)) ? tag("entries", entries) : Object.fromEntries(entries);
  }
  return { data: visit(data), readings: [...indexes.keys()] };
}

export function unpack({ data, readings }: Packed): unknown {
  const readingAt = (index: number) => readings[index] ?? {};
  const record = (entries: [string, unknown][]): Dict => objectOf(entries.map(([key, item]) => [key, visit(item)]));
  function visit(node: unknown): unknown {
    if (Array.isArray(node)) return node.map(visit);
    if (!isObject(node)) return node;
    const tagged = node.$ as Tagged | undefined;
    switch (tagged?.[0]) {
      case "bytes":
        return Buffer.from(tagged[1], "base64");
      case "long":
        return new LongNumber(tagged[1]);
      case "entries":
        return record(tagged[1]);
      case "hidden":
        return new Hidden(tagged[1], tagged[2], visit(tagged[3]), visit(tagged[4]) ?? undefined);
      case "list":
        return new List(tagged[1].map(visit), readingAt(tagged[2]), tagged[3] ?? undefined);
      case "flag":
        return new Flag(tagged[1], tagged[2].map(readingAt), tagged[3]);
      default:
        return record(Object.entries(node));
    }
  }
  return visit(data);
}
