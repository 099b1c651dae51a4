import { readFileSync } from "node:fs";
import { distance } from "fastest-levenshtein";
import { UserError } from "./errors.js";
import { base64Of, exactJson } from "./numbers.js";

const utf8 = new TextDecoder("utf-8", { fatal: true });

export function readText(file: string): string {
  const bytes = readFileSync(file);
  try {
    return utf8.decode(bytes);
  } catch {
    throw new UserError(`${file} is not UTF-8 text. Save it again with the encoding UTF-8.`);
  }
}

const letters = (name: string) => name.toLowerCase().replace(/[-_.\s$]/g, "");
const sorted = (name: string) => [...name].sort().join("");

/** A set of a name's characters, as bits. A shift takes its count modulo 32, so some characters share a bit. */
function characterBits(name: string): number {
  let bits = 0;
  for (let at = 0; at < name.length; at++) bits |= 1 << name.charCodeAt(at);
  return bits;
}

function countBits(bits: number): number {
  let count = 0;
  for (let rest = bits; rest !== 0; rest &= rest - 1) count++;
  return count;
}

/** The candidate that `name` most likely misspells, through its case, a separator, swapped letters or a typo. */
export function nearest(name: string, candidates: Iterable<string>): string | undefined {
  return nearestAmong(candidates)(name);
}

/** Like `nearest`, for many names. */
export function nearestAmong(candidates: Iterable<string>): (name: string) => string | undefined {
  const prepared = [...candidates].map((candidate) => {
    const other = letters(candidate);
    return { candidate, other, otherBits: characterBits(other) };
  });
  return (name) => {
    if (name.length > 200) return undefined;
    const wanted = letters(name);
    let best: string | undefined;
    let bestCost = wanted.length <= 2 ? 1 : wanted.length <= 6 ? 2 : 3;
    const bits = characterBits(wanted);
    for (const { candidate, other, otherBits } of prepared) {
      // Each extra or unshared character takes an edit, and counting them is much cheaper than the distance.
      if (Math.abs(wanted.length - other.length) >= bestCost) continue;
      if (countBits(bits & ~otherBits) >= bestCost || countBits(otherBits & ~bits) >= bestCost) continue;
      let cost = distance(wanted, other);
      if (cost === 2 && sorted(wanted) === sorted(other)) cost = 1;
      if (cost < bestCost) [best, bestCost] = [candidate, cost];
    }
    return best;
  };
}

/** A hint for an unknown name: "Did you mean …?" if a candidate is close, or else a list of the candidates. */
export function suggest(name: string, candidates: readonly string[], none = "There are none."): string {
  const near = nearest(name, candidates);
  if (near !== undefined) return `Did you mean "${near}"?`;
  return candidates.length === 0 ? none : `Use one of: ${listSome(candidates)}.`;
}

export function listSome(items: readonly string[], most = 40): string {
  const rest = items.length > most ? `, and ${items.length - most} more` : "";
  return items.slice(0, most).join(", ") + rest;
}

/** Cuts text to a length without splitting a surrogate pair. */
export function cut(text: string, length: number): string {
  return text.slice(0, (text.codePointAt(length - 1) ?? 0) > 0xffff ? length - 1 : length);
}

/** Like `cut`, but adds an ellipsis if anything was removed. */
export function clip(text: string, length: number): string {
  return text.length > length ? `${cut(text, length)}…` : text;
}

/** Text as it is, bytes as base64, and anything else as JSON. */
export function asText(value: unknown): string {
  if (typeof value === "string") return value;
  return value instanceof Uint8Array ? base64Of(value) : (exactJson(value) ?? "");
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

export const isHeaderName = (name: string) => /^[\w!#$%&'*+.^`|~-]+$/.test(name);

/** Whether text is what an encoder writes, on one line or several. Node's decoder takes any text, and skips the rest. */
export function isBase64(text: string): boolean {
  const joined = text.replace(/\r?\n/g, "");
  return Buffer.from(joined, "base64").toString("base64") === joined;
}
