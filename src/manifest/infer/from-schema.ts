// Reads a canonical schema as a type. What a type cannot express is left out, so it allows all that the schema does.

import { conjuncts, schemasAt, typeOf, unionsOf } from "../../schema/inspect.js";
import { constrains, type Schema, type SchemaObject } from "../../schema/walk.js";
import { pick, toList, unique } from "../../util/json.js";
import type { ValueType } from "./context.js";
import { ANY, type Case, deferred, NEVER, type ObjectCase, type Type, union } from "./type.js";

const KINDS = ["object", "array", "string", "number", "integer", "boolean", "null"] as const;
const STRING_KEYWORDS = ["pattern", "format", "contentEncoding"];
/** Unions that apply together multiply. Past this many branches, the value may be anything. */
const MAX_BRANCHES = 512;

const readers = new WeakMap<SchemaObject, (schemas: Schema[]) => Type>();

export function fromSchema({ schema, root, isFromDocument }: ValueType): Type {
  const read = readers.get(root) ?? createReader(root, isFromDocument);
  readers.set(root, read);
  return read([schema]);
}

/** The ways to take one branch of each union, each as the schemas that then apply together. */
function branchesOf(root: SchemaObject, schemas: Schema[]): SchemaObject[][] | undefined {
  const found: SchemaObject[][] = [];
  const pending = [{ nodes: conjuncts(root, ...schemas), taken: new Set<Schema[]>() }];
  for (const { nodes, taken } of pending) {
    const open = nodes.flatMap(unionsOf).find((branches) => !taken.has(branches));
    if (!open) found.push(nodes);
    else if (pending.length + open.length > MAX_BRANCHES) return undefined;
    for (const branch of open ?? []) {
      if (branch !== false)
        pending.push({ nodes: conjuncts(root, ...nodes, branch), taken: new Set(taken).add(open ?? []) });
    }
  }
  return found;
}

const choicesIn = (node: SchemaObject) => ("const" in node ? [node.const] : node.enum);

const allows = ({ type }: SchemaObject, kind: string) =>
  type === undefined || toList(type).some((name) => name === kind || (name === "number" && kind === "integer"));

const tellsOfOthers = (node: SchemaObject) =>
  ["additionalProperties", "unevaluatedProperties", "patternProperties", "if", "dependentSchemas"].some(
    (keyword) => node[keyword],
  );

function createReader(root: SchemaObject, isFromDocument?: boolean): (schemas: Schema[]) => Type {
  const ids = new Map<unknown, number>();
  const types = new Map<string, Type>();

  function idOf(node: SchemaObject): number {
    const key = node.$ref && Object.keys(node).length === 1 ? node.$ref : node;
    if (!ids.has(key)) ids.set(key, ids.size);
    return ids.get(key) ?? 0;
  }

  /** The type of a value that fits all of these. */
  function read(schemas: Schema[]): Type {
    if (schemas.includes(false)) return NEVER;
    const nodes = schemas.filter((schema) => typeof schema === "object");
    const [first, second] = nodes;
    if (!first) return ANY;
    const key = unique(nodes.map(idOf)).sort().join();
    let type = types.get(key);
    if (!type) {
      type = deferred(() => branchesOf(root, nodes)?.flatMap(casesOf) ?? ANY.cases);
      type.description = first.description;
      if (!second) type.origin = { schema: first, root, isFromDocument };
      types.set(key, type);
    }
    return type;
  }

  function casesOf(nodes: SchemaObject[]): Case[] {
    const isOwn = (keyword: string) => constrains(keyword) && !/^(\$ref|\$defs|allOf|anyOf|oneOf)$/.test(keyword);
    if (!nodes.some((node) => Object.keys(node).some(isOwn))) return ANY.cases;
    const choices = nodes.map(choicesIn).find((values) => values !== undefined);
    const kinds = KINDS.filter((kind) => nodes.every((node) => allows(node, kind)));
    return kinds.flatMap((kind): Case | Case[] => {
      const values = choices?.filter((value) => typeOf(value) === kind);
      if (values ? values.length === 0 : kind === "integer" && kinds.includes("number")) return [];
      if (kind === "object") return { ...objectIn(nodes), isFromDocument };
      if (kind === "array") return { kind, items: itemsIn(nodes), isFromDocument };
      const keywords = kind === "string" ? pick(Object.assign({}, ...nodes), STRING_KEYWORDS) : undefined;
      return { kind, values, keywords, isFromDocument };
    });
  }

  function itemsIn(nodes: SchemaObject[]): Type {
    const last = Math.max(...nodes.map(({ prefixItems = [] }) => prefixItems.length));
    const each = Array.from({ length: last + 1 }, (_, index) => read(schemasAt(nodes, index)));
    return last === 0 ? union(...each) : deferred(() => union(...each).cases);
  }

  function objectIn(nodes: SchemaObject[]): ObjectCase {
    const listed = nodes.flatMap(({ properties = {} }) => Object.keys(properties));
    const required = new Set(nodes.flatMap((node) => node.required ?? []));
    const rest = nodes.flatMap((node) => (node.patternProperties ? [] : toList<Schema>(node.additionalProperties)));
    return {
      kind: "object",
      members: new Map([...listed, ...required].map((name) => [name, read(schemasAt(nodes, name))])),
      required,
      others: rest.includes(false) ? undefined : read(rest),
      isListed: listed.length > 0 && !nodes.some(tellsOfOthers),
    };
  }

  return read;
}
