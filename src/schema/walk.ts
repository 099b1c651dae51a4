// The types of a JSON Schema, its keywords by kind, and functions that traverse its subschemas.

import { type Dict, isObject, mapValues, type Path } from "../util/json.js";

export type Schema = boolean | SchemaObject;

export interface SchemaObject {
  $ref?: string;
  $defs?: Dict<Schema>;
  type?: string | string[];
  enum?: unknown[];
  format?: string;
  pattern?: string;
  title?: string;
  description?: string;
  properties?: Dict<Schema>;
  patternProperties?: Dict<Schema>;
  additionalProperties?: Schema;
  required?: string[];
  dependentRequired?: Dict<string[]>;
  dependentSchemas?: Dict<Schema>;
  items?: Schema;
  prefixItems?: Schema[];
  allOf?: Schema[];
  anyOf?: Schema[];
  oneOf?: Schema[];
  not?: Schema;
  if?: Schema;
  then?: Schema;
  else?: Schema;
  [keyword: string]: unknown;
}

const words = (text: string) => text.split(" ");

/** Keywords whose value is a schema, a list of schemas, or a map of them. */
export const HOLDS_ONE = words(
  "items additionalItems unevaluatedItems contains additionalProperties unevaluatedProperties propertyNames not if then else",
);
const HOLDS_LIST = words("allOf anyOf oneOf prefixItems");
export const HOLDS_MAP = words("properties patternProperties dependentSchemas dependencies $defs definitions");
/** Keywords whose subschemas apply to the same value as their parent, and not to a member of it. */
export const IN_PLACE = words("allOf anyOf oneOf not if then else dependentSchemas");
/** Keywords that test a value directly, without a subschema. */
export const ASSERTIONS = words(
  "type enum const format pattern minLength maxLength minimum maximum exclusiveMinimum exclusiveMaximum multipleOf " +
    "minItems maxItems uniqueItems minContains maxContains required dependentRequired minProperties maxProperties",
);

const HOLDERS = new Set([...HOLDS_ONE, ...HOLDS_LIST, ...HOLDS_MAP]);
const CONSTRAINTS = new Set([...HOLDERS, ...ASSERTIONS, "$ref"]);

/** Whether a keyword can reject a value. Annotations such as `title` cannot. */
export function constrains(keyword: string): boolean {
  return CONSTRAINTS.has(keyword);
}

/** A copy of `schema` without its annotations. */
export function constraintsOf(schema: SchemaObject): SchemaObject {
  return mapValues(schema, (value, keyword) => (constrains(keyword) ? value : undefined));
}

export function isSchema(value: unknown): value is Schema {
  return typeof value === "boolean" || isObject(value);
}

/** A copy of `schema` with each direct subschema mapped. */
export function mapSubschemas(schema: SchemaObject, map: (child: Schema, path: Path) => Schema): SchemaObject {
  const copy = { ...schema };
  const visit = (child: unknown, ...path: Path) => (isSchema(child) ? map(child, path) : child);
  for (const keyword of Object.keys(schema)) {
    if (!HOLDERS.has(keyword)) continue;
    const value = schema[keyword];
    if (Array.isArray(value)) copy[keyword] = value.map((child, index) => visit(child, keyword, index));
    else if (!HOLDS_MAP.includes(keyword)) copy[keyword] = visit(value, keyword);
    else if (isObject(value)) copy[keyword] = mapValues(value, (child, name) => visit(child, keyword, name));
  }
  return copy;
}

function eachSubschema(
  schema: SchemaObject,
  visit: (child: SchemaObject, keyword: string, key?: string | number) => void,
): void {
  for (const keyword of Object.keys(schema)) {
    if (!HOLDERS.has(keyword)) continue;
    const value = schema[keyword];
    if (Array.isArray(value)) {
      for (const [index, child] of value.entries()) if (isObject(child)) visit(child, keyword, index);
    } else if (isObject(value) && HOLDS_MAP.includes(keyword)) {
      for (const name of Object.keys(value)) if (isObject(value[name])) visit(value[name], keyword, name);
    } else if (isObject(value)) visit(value, keyword);
  }
}

export function subschemas(schema: SchemaObject): [SchemaObject, Path][] {
  const found: [SchemaObject, Path][] = [];
  eachSubschema(schema, (child, keyword, key) => found.push([child, key === undefined ? [keyword] : [keyword, key]]));
  return found;
}

/** Visits `schema` and every schema object in it. References are not followed. */
export function walk(schema: Schema, visit: (node: SchemaObject) => void): void {
  if (typeof schema === "boolean") return;
  visit(schema);
  eachSubschema(schema, (child) => walk(child, visit));
}

/** The same, with the path to each. Making the paths takes longer than the walk. */
export function walkWithPaths(schema: Schema, visit: (node: SchemaObject, path: Path) => void, path: Path = []): void {
  if (typeof schema === "boolean") return;
  visit(schema, path);
  for (const [child, step] of subschemas(schema)) walkWithPaths(child, visit, [...path, ...step]);
}

export function asObject(schema: Schema): SchemaObject {
  return schema === true ? {} : schema === false ? { not: {} } : schema;
}
