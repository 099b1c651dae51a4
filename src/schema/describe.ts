import { own, toList, unique } from "../util/json.js";
import { listSome } from "../util/text.js";
import { conjuncts, requiredOf, typesOf, unionsOf } from "./inspect.js";
import { isLongInteger, showAsInteger } from "./long-integers.js";
import { constrains, type Schema, type SchemaObject } from "./walk.js";

const NOUNS: Record<string, string> = {
  string: "a string",
  integer: "an integer",
  number: "a number",
  boolean: "true or false",
  array: "an array",
  object: "an object",
  null: "null",
};

const FORMAT_EXAMPLES: Record<string, string> = {
  date: "2026-01-31",
  time: "09:30:00Z",
  "date-time": "2026-01-31T09:30:00Z",
  duration: "P1DT12H",
  email: "name@example.com",
  uri: "https://example.com/page",
  uuid: "123e4567-e89b-12d3-a456-426614174000",
};

export const BOUNDS: Record<string, string> = {
  minimum: "at least #",
  exclusiveMinimum: "above #",
  maximum: "at most #",
  exclusiveMaximum: "below #",
  multipleOf: "a multiple of #",
  minLength: "at least # characters",
  maxLength: "at most # characters",
  pattern: "matching the pattern #",
  minItems: "at least # items",
  maxItems: "at most # items",
  minProperties: "at least # keys",
  maxProperties: "at most # keys",
};

/** Describes what a schema allows, in words that a model can act on. `depth` is how many nested levels to include. */
export function describe(root: SchemaObject, schema: Schema, depth = 2): string {
  // `false` is read as `not: {}`.
  const nodes = conjuncts(root, schema);
  if (nodes.some(({ not }) => not !== undefined && limitsOf(root, not).length === 0)) return "nothing";
  const node: SchemaObject = Object.assign({}, ...nodes.toReversed());
  // The string is only for an integer that is too long for a number, and whoever sends one of those is told so.
  if (isLongInteger(node)) showAsInteger(node);
  if ("const" in node) return JSON.stringify(node.const);
  const choices = node.enum?.map((value) => JSON.stringify(value));
  if (choices) return `one of ${listSome(choices, 100)}`;

  const inner = (child: Schema) => describe(root, child, depth - 1);
  const nouns = toList(node.type).map((type) => NOUNS[type]);
  const details = Object.entries(BOUNDS)
    .filter(([keyword]) => keyword in node)
    .map(([keyword, phrase]) => phrase.replace("#", () => String(node[keyword])));
  if (node.format) {
    const example = own(FORMAT_EXAMPLES, node.format);
    details.push(`in ${node.format} format${example ? `, like ${example}` : ""}`);
  }
  if (node.uniqueItems) details.push("no item twice");
  if (depth > 0) {
    if (node.prefixItems) details.push(`opening with ${node.prefixItems.map(inner).join(", then ")}`);
    if (typeof node.items === "object")
      details.push(`each ${node.prefixItems ? "later " : ""}item ${inner(node.items)}`);
    if (node.items === false) details.push("no further items");
    if (node.contains !== undefined) {
      const count = `${node.minContains ?? 1} ${node.maxContains === undefined ? "or more" : `to ${node.maxContains}`}`;
      details.push(`${count} items that are ${inner(node.contains as Schema)}`);
    }
    if (node.propertyNames !== undefined) details.push(`each key ${inner(node.propertyNames as Schema)}`);
    for (const { not } of nodes) if (not !== undefined) details.push(...ruledOut(root, not, depth));
    const required = unique(nodes.flatMap((part) => part.required ?? []));
    const properties = new Map(nodes.flatMap((part) => Object.entries(part.properties ?? {})));
    const keys = unique([...properties.keys(), ...required]).map((name) => {
      const child = properties.get(name);
      return `${name}${required.includes(name) ? "" : "?"}${child === undefined ? "" : `: ${inner(child)}`}`;
    });
    if (keys.length > 0) details.push(`with { ${listSome(keys)} }`);
  }
  const alternatives =
    depth < -1 ? [] : nodes.flatMap(unionsOf).map((branches) => describeUnion(root, branches, depth));
  if (nouns.length + details.length === 0) return alternatives.join(", and ") || "any value";
  const all = [...details, ...alternatives];
  return (nouns.join(" or ") || "a value") + (all.length > 0 ? ` (${all.join(", ")})` : "");
}

/** The keywords that limit a value, apart from those that only lead to the schema's conjuncts. */
function limitsOf(root: SchemaObject, schema: Schema): string[] {
  const keywords = conjuncts(root, schema).flatMap((node) => Object.keys(node));
  return unique(keywords).filter((keyword) => constrains(keyword) && !["$ref", "allOf", "$defs"].includes(keyword));
}

/** The phrases for `not: schema`. It is about the same value, so it costs no depth. */
function ruledOut(root: SchemaObject, schema: Schema, depth: number): string[] {
  if (schema === false) return [];
  const isForObjects = String(typesOf(root, schema)) === "object";
  const limits = String(limitsOf(root, schema).filter((keyword) => !(keyword === "type" && isForObjects)));
  const names = requiredOf(root, schema);
  if (limits === "required" && names.length > 0) {
    if (names.length === 1) return [`without ${names[0]}`];
    return [`not ${names.length === 2 ? "both" : "all of"} ${names.slice(0, -1).join(", ")} and ${names.at(-1)}`];
  }
  const [branches, ...others] = conjuncts(root, schema).flatMap(unionsOf);
  if (limits === "anyOf" && branches && others.length === 0)
    return unique(branches.flatMap((branch) => ruledOut(root, branch, depth)));
  const text = describe(root, schema, depth);
  return [text === "any value" ? "within the schema's `not` rule" : `not ${text}`];
}

/** Describes the branches of a union as "A, or B". */
export function describeUnion(root: SchemaObject, branches: Schema[], depth = 2): string {
  const nested = (branch: Schema) => conjuncts(root, branch).some((node) => unionsOf(node).length > 0);
  return unique(branches.map((branch) => describe(root, branch, nested(branch) ? depth - 1 : depth))).join(", or ");
}
