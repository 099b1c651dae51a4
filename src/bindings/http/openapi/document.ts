// Helpers for reading an OpenAPI document, which may be malformed.

import { type Dict, isObject, omit, valueAt } from "../../../util/json.js";
import { pointerSteps } from "../../../util/pointer.js";

/** Thrown for something that a manifest cannot express. The import skips that operation or parameter and goes on. */
export class Unsupported extends Error {}

/** Collects notes on what an import changed and what it left out. */
export interface Notes {
  changed(text: string): void;
  skipped(text: string): void;
}

export const NO_NOTES: Notes = { changed() {}, skipped() {} };

// A part of the wrong type is read as empty.
export const dictOf = (value: unknown): Dict => (isObject(value) ? value : {});
export const itemsOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
export const textOf = (value: unknown) => (typeof value === "string" && value.trim()) || undefined;
/** Some documents quote their booleans. */
export const isTrue = (value: unknown) => value === true || value === "true";

export const isJson = (mediaType: string) => /^[^;]*[/+]json\s*(;|$)/i.test(mediaType);

/** Resolves a `$ref` within the document. It never reads the network or the disk. */
export function targetOf(document: Dict, ref: string): unknown {
  return ref.startsWith("#/") ? valueAt(document, pointerSteps(ref)) : undefined;
}

export function whyMissing(ref: string): string {
  return ref.startsWith("#")
    ? `the document has nothing at ${ref}`
    : `${ref} is outside the document (bundle it into one file first)`;
}

/** Follows the references of a parameter, body, path item or security scheme. */
export function resolve(document: Dict, value: unknown): Dict {
  let node = dictOf(value);
  const seen = new Set<string>();
  while (typeof node.$ref === "string") {
    if (seen.has(node.$ref)) throw new Unsupported(`${node.$ref} refers to itself`);
    seen.add(node.$ref);
    const target = targetOf(document, node.$ref);
    if (!isObject(target)) throw new Unsupported(whyMissing(node.$ref));
    node = { ...target, ...omit(node, ["$ref"]) };
  }
  return node;
}

/** Runs `convert`, and reports `what` as skipped if it cannot be expressed. */
export function attempt<T>(notes: Notes, what: string, convert: () => T): T | undefined {
  try {
    return convert();
  } catch (error) {
    if (!(error instanceof Unsupported)) throw error;
    notes.skipped(`${what}: ${error.message}`);
    return undefined;
  }
}
