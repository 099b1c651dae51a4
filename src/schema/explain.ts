// Explains why a value fails its schema, in messages from which a model can correct its call.

import { type Dict, formatPath, isObject, omit, type Path, pick, unique } from "../util/json.js";
import { hasLongNumber, LongNumber } from "../util/numbers.js";
import { clip, listSome, nearest } from "../util/text.js";
import { applicable, likelyBranches, unknownDiscriminator } from "./applicable.js";
import { describe, describeUnion } from "./describe.js";
import { composition, eachMember, keywordOf, schemasAt, typesOf, unionsOf } from "./inspect.js";
import type { Misspelling } from "./misspellings.js";
import type { Validator } from "./validator.js";
import { ASSERTIONS, type Schema, type SchemaObject } from "./walk.js";

const MAX_PROBLEMS = 25;
const OWN_KEYWORDS = [...ASSERTIONS, "not", "contains", "propertyNames"];
const ownParts = new WeakMap<SchemaObject, SchemaObject>();

/** The constraints that a node puts on the value itself, leaving out those on its members and its unions. */
function ownPart(node: SchemaObject): SchemaObject {
  const part = ownParts.get(node) ?? omit(pick(node, OWN_KEYWORDS), ["required", "dependentRequired"]);
  ownParts.set(node, part);
  return part;
}

export function show(value: unknown): string {
  return clip(typeof value === "number" ? String(value) : (JSON.stringify(value) ?? "nothing"), 120);
}

const problemAt = (path: Path, text: string) => `${clip(formatPath(path), 200) || "(root)"}: ${text}`;
const noSuchKey = (item: unknown, hint: string) => `got ${show(item)}; there is no such key. ${hint}`;

const LOSES_DIGITS = `an integer beyond ±${Number.MAX_SAFE_INTEGER} loses digits and is refused.`;

export interface Problems {
  /** A line for each problem, giving its path, what was sent and what is allowed. */
  problems: string[];
  /** Those paths alone. */
  paths: Path[];
}

export const explainMisspellings = (found: Misspelling[]): Problems => ({
  problems: found.map(({ path, value, meant }) => problemAt(path, noSuchKey(value, `Did you mean "${meant}"?`))),
  paths: found.map(({ path }) => path),
});

/** Reports the integers that a decoder has kept as their digits, since no number holds them. */
export function explainLongNumbers(whole: unknown): Problems | undefined {
  if (!hasLongNumber(whole)) return undefined;
  const found: Problems = { problems: [], paths: [] };
  const path: Path[number][] = [];
  function visit(value: unknown): void {
    if (value instanceof LongNumber) {
      found.problems.push(problemAt(path, `got ${clip(String(value), 120)}; ${LOSES_DIGITS}`));
      found.paths.push([...path]);
      return;
    }
    for (const [key, item] of eachMember(value)) {
      if (typeof item !== "object" || found.paths.length === MAX_PROBLEMS) continue;
      path.push(key);
      visit(item);
      path.pop();
    }
  }
  visit(whole);
  return found;
}

export function explain(validator: Validator, whole: unknown, schema: Schema = validator.root): Problems {
  const { root } = validator;
  const problems = new Map<string, Path>();
  const add = (path: Path, text: string) => problems.set(problemAt(path, text), path);

  function visit(schemas: Schema[], value: unknown, path: Path): void {
    const failing = schemas.filter((one) => !validator.accepts(one, value));
    if (failing.length === 0) return;
    const before = problems.size;
    const nodes = applicable(validator, failing, value);
    const expected = (allowed: string) => add(path, `got ${show(value)}; expected ${allowed}.`);

    const types = lostDigits(value) ? failing.flatMap((one) => typesOf(root, one) ?? []) : [];
    const takesText = types.includes("string");
    if (types.includes("integer") && !(takesText && typeof value === "string")) {
      const fix = takesText ? " Send its digits as a string." : "";
      add(path, `got ${show(value)}; ${LOSES_DIGITS}${fix}`);
      return;
    }
    const unmet = nodes.filter((node) => !validator.accepts(ownPart(node), value));
    if (unmet.length > 0) expected(describe(root, { allOf: unmet }));
    if (isObject(value)) reportMissing(nodes, value, path);
    for (const [key, item] of eachMember(value)) {
      if (problems.size > MAX_PROBLEMS) return;
      const members = schemasAt(nodes, key);
      if (typeof key === "string" && (members.includes(false) || isUnevaluated(nodes, key))) {
        reportUnknown(nodes, key, item, path);
      } else visit(members, item, [...path, key]);
    }
    for (const node of unmet.length > 0 ? [] : nodes) {
      for (const branches of unionsOf(node)) {
        const passing = branches.filter((branch) => validator.accepts(branch, value));
        const likely = passing.length === 0 ? likelyBranches(validator, branches, value) : [];
        const tag = passing.length === 0 ? unknownDiscriminator(root, branches, value) : undefined;
        if (tag) add([...path, tag.name], `got ${show(tag.given)}; expected ${describe(root, { enum: tag.tags })}.`);
        else if (likely.length === 1 && typeof value === "object") visit(likely, value, path);
        else if (passing.length === 0) expected(describeUnion(root, branches));
        else if (passing.length > 1 && branches === node.oneOf)
          expected(`only one of these: ${describeUnion(root, passing)}`);
      }
    }
    if (problems.size === before) expected(describe(root, { allOf: failing }));
  }

  function reportMissing(nodes: SchemaObject[], value: Dict, path: Path): void {
    const needs = nodes.flatMap(({ required = [], dependentRequired = {} }) => [
      ...required.map((name) => ({ name, reason: "" })),
      ...Object.entries(dependentRequired)
        .filter(([trigger]) => Object.hasOwn(value, trigger))
        .flatMap(([trigger, names]) => names.map((name) => ({ name, reason: ` when ${trigger} is given` }))),
    ]);
    for (const { name, reason } of needs.filter((need) => !Object.hasOwn(value, need.name))) {
      const member = { allOf: schemasAt(nodes, name) };
      const description = keywordOf(root, member, "description");
      const about = typeof description === "string" ? ` ${clip(description.replace(/\s+/g, " "), 160)}` : "";
      add([...path, name], `missing, but required${reason}; expected ${describe(root, member)}.${about}`);
    }
  }

  function namesIn(nodes: SchemaObject[]): string[] {
    return unique(composition(root, ...nodes).flatMap((node) => Object.keys(node.properties ?? {})));
  }

  function isUnevaluated(nodes: SchemaObject[], key: string): boolean {
    if (!nodes.some((node) => node.unevaluatedProperties === false)) return false;
    return schemasAt(composition(root, ...nodes), key).length === 0;
  }

  function reportUnknown(nodes: SchemaObject[], key: string, item: unknown, path: Path): void {
    const names = namesIn(nodes).filter((name) => name !== key);
    const near = nearest(key, names);
    const allowed = names.length > 0 ? `Allowed: ${listSome(names)}.` : "Leave it out.";
    add([...path, key], noSuchKey(item, near ? `Did you mean "${near}"?` : allowed));
  }

  visit([schema], whole, []);
  const lines = [...problems.keys()];
  return {
    problems: lines.length > MAX_PROBLEMS ? [...lines.slice(0, MAX_PROBLEMS), "There may be more."] : lines,
    paths: [...problems.values()],
  };
}

function lostDigits(value: unknown): boolean {
  const number = typeof value === "string" && /^-?\d+$/.test(value) ? Number(value) : value;
  return typeof number === "number" && Math.abs(number) > Number.MAX_SAFE_INTEGER;
}
