// Numbers that a JavaScript number would round.

import { randomUUID } from "node:crypto";

/**
 * A number that is kept as its digits. It is shown as text, and sent on as a number. It is a boxed string, because that
 * is also what it is after a trip from a database's child process.
 */
export class LongNumber extends String {
  static override [Symbol.hasInstance](value: unknown): boolean {
    return value instanceof String;
  }
}

export function hasLongNumber(value: unknown): boolean {
  if (typeof value !== "object" || value === null || value instanceof Uint8Array) return false;
  return value instanceof LongNumber || (Array.isArray(value) ? value : Object.values(value)).some(hasLongNumber);
}

/** The digits from the first to the last that is not zero. Trimming with `/0+$/` would take quadratic time. */
const significant = (number: string) => /[1-9](\d*[1-9])?/.exec(number.replace(/e.*|\D/gi, ""))?.[0];

/** Parses a number, unless a JavaScript number would lose digits. Text such as "NaN" stays as it is. */
export function exactNumber(text: string): number | LongNumber | string {
  const number = Number(text);
  const isExact = significant(String(number)) === significant(text) && Math.abs(number) <= Number.MAX_SAFE_INTEGER;
  return isExact ? number : JSON_NUMBER.test(text) ? new LongNumber(text) : text;
}

const JSON_NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?(e[-+]?\d+)?$/i;

/** Whether parsing would round it. Some programs print a float with more digits than it needs, which loses nothing. */
function wouldRound(text: string): boolean {
  if (text.length < 16) return false;
  const number = Number(text);
  if (/^-?\d+$/.test(text)) return !Number.isSafeInteger(number);
  const digits = significant(text) ?? "";
  if (digits === (significant(String(number)) ?? "")) return false;
  return digits.length > 100 || significant(number.toPrecision(digits.length)) !== digits;
}

/** Whether it is an integer that parsing would turn into another. A JavaScript client never sends one. */
export const isRoundedInteger = (text: string) =>
  /^-?\d{16,}$/.test(text) && significant(String(Number(text))) !== significant(text);

let mark: string | undefined;
/** Node 20 can neither read nor write a number's own digits in JSON, so they pass as text with this mark before it. */
const markOf = () => (mark ??= randomUUID());

/** Like `JSON.parse`, but the numbers that `isLong` picks become `LongNumber`s. */
export function parseExactJson(text: string, isLong = wouldRound): unknown {
  if (!/[\d.]{16}/.test(text)) return JSON.parse(text);
  let inString = false;
  const quoted = text.replace(/\\.|"|-?\d[\d.e+-]*/gi, (token) => {
    if (token === '"') inString = !inString;
    return !inString && isLong(token) && JSON_NUMBER.test(token) ? `"${markOf()}${token}"` : token;
  });
  if (quoted.length === text.length) return JSON.parse(text);
  const isMarked = (item: unknown): item is string => typeof item === "string" && item.startsWith(markOf());
  return JSON.parse(quoted, (_, item) => (isMarked(item) ? new LongNumber(item.slice(markOf().length)) : item));
}

export const base64Of = ({ buffer, byteOffset, byteLength }: Uint8Array) =>
  Buffer.from(buffer, byteOffset, byteLength).toString("base64");

/** Like `JSON.stringify`, for another system to read: a long number is written as a number, and bytes as base64. */
export function exactJson(value: unknown): string {
  let hasLong = false;
  const text = JSON.stringify(value, function (this: Record<string, unknown>, key, item: unknown) {
    const original = this[key];
    if (original instanceof Uint8Array) return base64Of(original);
    if (!(item instanceof LongNumber)) return item;
    hasLong = true;
    return markOf() + item;
  });
  return hasLong ? text.replace(new RegExp(`"${markOf()}([-+.\\deE]+)"`, "g"), "$1") : text;
}
