// Parses and fills templates, which are strings with references such as `${input.name}` or `${env.NAME}`.

import { ToolError } from "../api/errors.js";
import { worded } from "../util/errors.js";
import { type Dict, isObject, mapValues, type Path, valueAt } from "../util/json.js";
import { asText } from "../util/text.js";
import type { Words } from "../util/words.js";
import { forAuthor, say } from "../util/words.js";

export interface Reference {
  /** `${input.a.b}` and `${input.a["b"]}` are both ["input", "a", "b"]. */
  path: string[];
  /** The reference as it was written. */
  text: string;
}

export type Template = (string | Reference)[];

/** The values that references can name. */
export interface Scope {
  input: Dict;
  env: Dict<string | undefined>;
  user?: Dict;
  steps?: Dict;
}

/** A name in brackets can hold any character. In double quotes it is a JSON string, and in single quotes it is as written. */
const BRACKETED = String.raw`\["(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[\da-fA-F]{4}){0,1024}"\]|\['[^'\n]{0,1024}'\]`;
const PIECE = new RegExp(String.raw`(\$\$\{|\$\{(?:${BRACKETED}|[^{}$\n[]+|\[){0,1024}\}?)`);
const BRACKETED_STEP = new RegExp(`(${BRACKETED})`);

function pathOf(reference: string): string[] {
  if (!reference.endsWith("}")) return [];
  const pieces = `.${reference.slice(2, -1).trim()}`.split(BRACKETED_STEP);
  const isStep = /^\.steps\b/.test(pieces[0] ?? "");
  const path = pieces.flatMap((piece, index): (string | undefined)[] => {
    if (index % 2 === 1) return [piece[1] === '"' ? JSON.parse(piece.slice(1, -1)) : piece.slice(2, -2)];
    // In a step's value `[0]` is an index, as in a `select`. In an input it can be part of a property's name.
    const [beforeDot, ...names] = (isStep ? piece.replace(/\[(\d+)\]/g, ".$1") : piece).split(".");
    return beforeDot ? [undefined] : names.map((name) => (/^\S+$/.test(name) ? name : undefined));
  });
  return path.every((name) => name !== undefined) ? path : [];
}

/** Writes the reference to a path, with brackets around each name that needs them. */
export function formatReference([scope, ...names]: string[]): string {
  const steps = names.map((name) => (/^[^\s.{}$[\]]+$/.test(name) ? `.${name}` : `[${JSON.stringify(name)}]`));
  return `\${${scope}${steps.join("")}}`;
}

/** Never throws. A malformed reference gets an empty path, which the load-time check reports. */
export function parseTemplate(text: string): Template {
  const parts: Template = [];
  let literal = "";
  for (const [index, piece] of text.split(PIECE).entries()) {
    if (index % 2 === 0) literal += piece;
    else if (piece === "$${") literal += "${";
    else {
      if (literal) parts.push(literal);
      literal = "";
      parts.push({ path: pathOf(piece), text: piece });
    }
  }
  if (literal) parts.push(literal);
  return parts;
}

export function escapeTemplate(text: string): string {
  return text.replaceAll("${", () => "$${");
}

export function referencesOf(template: Template): Reference[] {
  return template.filter((part) => typeof part !== "string");
}

/** Whether a part of a template is one that the caller controls. */
export function isCallers(part: string | Reference | undefined): part is Reference {
  return typeof part === "object" && part.path[0] !== "env";
}

/**
 * The name by which options such as `allowDash` refer to an input. For `${input.a.b}` or `${input["a.b"]}` it is "a.b".
 * A step's value keeps its scope, as in "steps.a.b", so that what is allowed for an input is not allowed for it too.
 */
export const nameOf = ({ path }: Reference) => path.slice(path[0] === "steps" ? 0 : 1).join(".");

/** A reference's value in an error. A caller knows their own arguments and claims, but not the steps or the variables. */
export const callersNameOf = (reference: Reference): Words =>
  ["input", "user"].includes(String(reference.path[0]))
    ? nameOf(reference)
    : forAuthor(nameOf(reference), "A value that the server worked out");

/** The start of a template, up to the first part that a caller controls. */
export function fixedPart(template: Template): Template {
  const first = template.findIndex(isCallers);
  return first < 0 ? template : template.slice(0, first);
}

/** The template's reference, if the template consists of one reference and nothing else. */
export function wholeReference([first, ...rest]: Template): Reference | undefined {
  return rest.length === 0 && typeof first === "object" ? first : undefined;
}

export function lookUp(reference: Reference, scope: Scope): unknown {
  return valueAt(scope, reference.path);
}

export function fillText(template: Template, scope: Scope): string {
  return template.map((part) => (typeof part === "string" ? part : asText(lookUp(part, scope)))).join("");
}

/** For text that is sent or used, and not shown: a header or a path with "null" in it would mean something else. */
export function fillWithoutNull(template: Template, scope: Scope): string {
  const gap = referencesOf(template).find((reference) => lookUp(reference, scope) === null);
  if (gap)
    throw worded(
      ToolError,
      say`${forAuthor(gap.path.join("."), callersNameOf(gap))} is null, which cannot be part of a text. It needs a value.`,
    );
  return fillText(template, scope);
}

/**
 * Compiles data whose strings are templates. A string that is just one reference takes the value with its type, and is
 * dropped if there is no value.
 */
export function compileData(data: unknown): (scope: Scope) => unknown {
  if (typeof data === "string") {
    const template = parseTemplate(data);
    const whole = wholeReference(template);
    return whole ? (scope) => lookUp(whole, scope) : (scope) => fillWithoutNull(template, scope);
  }
  if (Array.isArray(data)) {
    const items = data.map(compileData);
    return (scope) => items.map((fill) => fill(scope)).filter((item) => item !== undefined);
  }
  if (!isObject(data)) return () => data;
  const members = mapValues(data, compileData);
  return (scope) => mapValues(members, (fill) => fill(scope));
}

export function stringsIn(data: unknown, path: Path = []): [string, Path][] {
  if (typeof data === "string") return [[data, path]];
  const members = typeof data === "object" && data !== null ? Object.entries(data) : [];
  return members.flatMap(([key, item]) => stringsIn(item, [...path, key]));
}

export function referencesIn(data: unknown): Reference[] {
  return stringsIn(data).flatMap(([text]) => referencesOf(parseTemplate(text)));
}

/**
 * Fills in data that refers only to the environment, so that its type is unchanged. Returns undefined if any variable
 * is unset.
 */
export function fillIfComplete<T>(data: T, scope: Scope): T | undefined {
  return referencesIn(data).some((reference) => lookUp(reference, scope) === undefined)
    ? undefined
    : (compileData(data)(scope) as T);
}

/** Fills in each member separately, and leaves out those that refer to an unset variable. */
export function fillMembers<T>(members: Dict<T> | undefined, scope: Scope): Dict<T> {
  return mapValues(members ?? {}, (value) => fillIfComplete(value, scope));
}
