import type { Dict } from "../../util/json.js";
import { base64Of, LongNumber } from "../../util/numbers.js";
import type { Redactor } from "../redact.js";
import { conceal } from "../value/conceal.js";
import { Flag, Hidden, itemsIn } from "../value/facts.js";
import { shownOf, type Value } from "../value/value.js";

/** Past this depth the search gives up, so that a cycle is left for `JSON.stringify` to report. */
const DEEPEST = 32;

function mayHoldBytes(node: unknown, depth = 0): boolean {
  if (typeof node !== "object" || node === null || node instanceof LongNumber) return false;
  if (node instanceof Uint8Array || depth > DEEPEST) return true;
  if (node instanceof Hidden || node instanceof Flag) return mayHoldBytes(node.shown, depth + 1);
  const items = itemsIn(node);
  if (items) return items.some((item) => mayHoldBytes(item, depth + 1));
  if ("toJSON" in node) return true;
  for (const key in node) if (mayHoldBytes((node as Dict)[key], depth + 1)) return true;
  return false;
}

/** A body as JSON, with long numbers as text, and bytes as base64. */
export function plainJson(body: unknown, clean = (bytes: Uint8Array) => bytes): string {
  function replace(this: Dict, key: string, item: unknown): unknown {
    if (typeof item !== "object" || item === null) return item;
    // A `Buffer` has been turned into a list of numbers by now.
    const bytes = item instanceof Uint8Array ? item : this[key];
    return bytes instanceof Uint8Array ? base64Of(clean(bytes)) : item;
  }
  // A replacer makes writing several times slower.
  return JSON.stringify(body, mayHoldBytes(body) ? replace : undefined) ?? "null";
}

/** The JSON that a client gets, which has no secrets. */
export function encode(body: unknown, redactor: Redactor): string {
  const text = plainJson(body, (bytes) => redactor.bytes(bytes));
  return redactor.finds(text) ? plainJson(conceal(body, redactor)) : text;
}

/** What a client would see of a value, at its top level. Only media stays bytes. */
export function shownBody({ kind, body }: Value, redactor: Redactor): unknown {
  const shown = shownOf(body);
  return kind === "data" && shown instanceof Uint8Array ? plainOf(shown, redactor) : shown;
}

/** A body as a client gets it, as data. */
export const plainOf = (body: unknown, redactor: Redactor): unknown => JSON.parse(encode(body, redactor));
