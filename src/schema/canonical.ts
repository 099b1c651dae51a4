import type { Report } from "../util/diagnostic.js";
import { type Dict, isObject, mapValues, omit, type Path, toList, unique, valueAt } from "../util/json.js";
import { pointerSteps } from "../util/pointer.js";
import { suggest } from "../util/text.js";
import { refTo } from "./inspect.js";
import { referenceFault } from "./reference-limits.js";
import { asObject, isSchema, mapSubschemas, type Schema, type SchemaObject, subschemas } from "./walk.js";

/** The schemas that a manifest declares under `schemas:`. */
export interface SharedSchemas {
  get(name: string): Schema | undefined;
  names(): string[];
}

const BASE = "toolsheet:///";
/** The keywords that only serve to locate schemas. They are dropped once the references are resolved. */
const ADDRESSING = ["$schema", "$id", "id", "$anchor", "$dynamicAnchor", "$dynamicRef", "$defs", "definitions"];

export interface Canonical {
  schema: SchemaObject;
  /** The path in the source at which each node of `schema` was written. Nodes of shared schemas are left out. */
  written: Map<SchemaObject, Path>;
  usesShared: boolean;
}

/**
 * Converts a schema to the canonical form that the rest of toolsheet reads. That form is draft 2020-12 and
 * self-contained, and every reference in it is `#/$defs/<name>`. A definition has a shared schema's name only if it is
 * that schema.
 */
export function canonicalize(root: Schema, shared: SharedSchemas, report: Report): Canonical {
  const addresses = new Map<string, Schema>();
  const origins = new Map<Schema, { base: string; path?: Path; draft7: boolean }>();
  const dynamicAnchors: unknown[] = [];
  const names = new Map<Schema, string>();
  const defs = new Map<string, Schema>();
  const written = new Map<SchemaObject, Path>();
  let usesShared = false;

  /** Records the base URI, ids and anchors of a node and its subschemas, so that references can find them. */
  function index(node: Schema, base: string, inDraft7: boolean, path?: Path): void {
    if (typeof node === "boolean" || origins.has(node)) return;
    const draft7 = typeof node.$schema === "string" ? node.$schema.includes("draft-07") : inDraft7;
    const id = typeof node.$id === "string" ? absolute(node.$id, base) : undefined;
    if (id) addresses.set(id, node);
    const here = id?.split("#")[0] ?? base;
    for (const anchor of [node.$anchor, node.$dynamicAnchor]) if (anchor) addresses.set(`${here}#${anchor}`, node);
    if (node.$dynamicAnchor) dynamicAnchors.push(node.$dynamicAnchor);
    origins.set(node, { base: here, path, draft7 });
    for (const [child, step] of subschemas(node)) index(child, here, draft7, path && [...path, ...step]);
  }

  function openShared(name: string): Schema | undefined {
    const schema = shared.get(name);
    if (schema === undefined) return undefined;
    usesShared = true;
    addresses.set(BASE + name, schema);
    index(schema, BASE + name, false);
    return schema;
  }

  function find(ref: string, base: string): Schema | undefined {
    const address = absolute(ref, base) ?? ref;
    const [documentAddress = "", fragment = ""] = address.split("#");
    const document = addresses.get(documentAddress) ?? openShared(ref.split("#")[0] ?? "");
    if (document === undefined || fragment === "") return document;
    const origin = origins.get(document);
    if (!fragment.startsWith("/")) return addresses.get(`${origin?.base}#${fragment}`);
    const steps = pointerSteps(fragment);
    const target = valueAt(document, steps);
    if (!isSchema(target)) return undefined;
    index(target, origin?.base ?? base, origin?.draft7 ?? false, origin?.path && [...origin.path, ...steps]);
    return target;
  }

  /** Gives a reference's target a unique name in `$defs`. */
  function define(target: Schema, ref: string): string {
    let name = names.get(target);
    if (name !== undefined) return name;
    const stem = (ref.split(/[/#]/).at(-1) || "Root").replace(/[^\w.-]/g, "_");
    name = stem;
    for (let count = 2; defs.has(name) || (shared.get(name) ?? target) !== target; count++) name = `${stem}${count}`;
    names.set(target, name);
    // The target is converted later, in a loop, so that a long chain of references cannot overflow the stack.
    defs.set(name, target);
    return name;
  }

  function convert(node: Schema): Schema {
    if (typeof node === "boolean") return node;
    const { base = BASE, path, draft7 = false } = origins.get(node) ?? {};
    const result = mapSubschemas(omit(modernize(node, draft7), ADDRESSING), convert);
    delete result.$ref;
    if (path && isObject(node.properties) && Object.hasOwn(node.properties, "__proto__")) {
      const message = 'a property named "__proto__" cannot be validated';
      report([...path, "properties", "__proto__"], { code: "bad-name", message, hint: "Give it another name." });
    }
    for (const keyword of ["$ref", "$dynamicRef"]) {
      const ref = node[keyword];
      if (typeof ref !== "string") continue;
      const target = find(ref, base);
      const ambiguous =
        keyword === "$dynamicRef" && dynamicAnchors.filter((name) => ref.endsWith(`#${name}`)).length > 1;
      if (target === undefined || ambiguous) {
        if (path) report([...path, keyword], unresolved(ref, ambiguous, shared));
      } else if (result.$ref) result.allOf = [...(result.allOf ?? []), { $ref: refTo(define(target, ref)) }];
      else result.$ref = refTo(define(target, ref));
    }
    if (path) written.set(result, path);
    return result;
  }

  addresses.set(`${BASE}~`, root);
  index(root, `${BASE}~`, false, []);
  const schema = asObject(convert(root));
  for (const [name, target] of defs) defs.set(name, convert(target));
  const fault = referenceFault(defs);
  if (fault) {
    report([], fault);
    for (const name of defs.keys()) defs.set(name, {});
  }
  if (defs.size > 0) schema.$defs = Object.fromEntries(defs);
  return { schema, written, usesShared };
}

function absolute(ref: string, base: string): string | undefined {
  if (ref.startsWith("#")) return ref === "#" ? base : base + ref;
  // Most references are the name of a shared schema, and parsing a URL is slow.
  if (/^\w[\w.-]*$/.test(ref) && /^toolsheet:\/\/\/[\w.~-]*$/.test(base)) return BASE + ref;
  return URL.canParse(ref, base) ? new URL(ref, base).href.replace(/#$/, "") : undefined;
}

/** Rewrites the keywords of draft-07 and OpenAPI 3.0 as their 2020-12 equivalents. */
function modernize(node: SchemaObject, draft7: boolean): SchemaObject {
  const { dependencies, additionalItems, nullable, ...rest } = node;
  const result: SchemaObject = rest;
  if (Array.isArray(node.items)) {
    result.prefixItems = node.items;
    result.items = isSchema(additionalItems) ? additionalItems : true;
  } else if (draft7) delete result.prefixItems;
  if (isObject(dependencies)) {
    const lists = mapValues(dependencies, (value) => (Array.isArray(value) ? (value as string[]) : undefined));
    const schemas: Dict<Schema> = mapValues(dependencies, (value) => (isSchema(value) ? value : undefined));
    if (Object.keys(lists).length > 0) result.dependentRequired = { ...lists, ...node.dependentRequired };
    if (Object.keys(schemas).length > 0) result.dependentSchemas = { ...schemas, ...node.dependentSchemas };
  }
  if (nullable === true && node.type) result.type = unique([...toList(node.type), "null"]);
  return result;
}

function unresolved(ref: string, ambiguous: boolean, shared: SharedSchemas) {
  if (ambiguous) {
    const message = `"${ref}" has more than one $dynamicAnchor to choose from, which is not supported`;
    return { code: "bad-ref", message, hint: "Use $ref, and name the schema that you mean." };
  }
  const name = ref.split("/").at(-1) ?? ref;
  const hint = /^\w+:\/\/|\.(json|ya?ml)(#|$)/.test(ref)
    ? "A $ref never reads the network or the disk. Put the schema under `schemas:` and refer to it by name."
    : ref.startsWith("#")
      ? `A "#" points into this schema only. For one under \`schemas:\`, write \`$ref: ${name}\`.`
      : suggest(ref, shared.names(), "Declare it under `schemas:`.");
  return { code: "bad-ref", message: `there is no schema "${ref}"`, hint };
}
