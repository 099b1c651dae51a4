import {
  dictOf,
  isTrue,
  itemsOf,
  type Notes,
  targetOf,
  textOf,
  whyMissing,
} from "../../../bindings/http/openapi/document.js";
import { unquoted, withLongIntegers, withNull } from "../../../bindings/http/openapi/scalars.js";
import { canonicalize, type SharedSchemas } from "../../../schema/canonical.js";
import { toPortable } from "../../../schema/portable.js";
import { constrains, mapSubschemas, type Schema, type SchemaObject, walk } from "../../../schema/walk.js";
import { type Dict, isObject, mapValues, omit, unique } from "../../../util/json.js";
import { pointerSteps } from "../../../util/pointer.js";
import type { Names } from "../imported.js";
import { normalizeDocument, rewriteDialects } from "../normalize.js";

const ANNOTATIONS = ["title", "description", "deprecated", "contentEncoding", "contentMediaType"];
const isKept = (keyword: string) =>
  ANNOTATIONS.includes(keyword) || (constrains(keyword) && keyword !== "$defs" && keyword !== "definitions");

/** `structuredClone` is slow even for a scalar, and most values are scalars. */
const copyOf = (value: unknown) => (typeof value === "object" ? structuredClone(value) : value);

/** The size of a schema as clients receive it, or the reason why `check` would reject its references. */
interface Size {
  size: number;
  fault?: string;
}

/** Converts a document's schemas for use in requests, and collects the referenced ones as shared schemas. */
export class Schemas implements SharedSchemas {
  readonly #names = new Map<string, string>();
  readonly #shared = new Map<string, SchemaObject>();
  readonly #waiting: [name: string, written: unknown][] = [];
  /** Many operations take the same arguments, and a size costs as much as all that they refer to. */
  readonly #sizes = new Map<string, Size>();

  constructor(
    private readonly document: Dict,
    private readonly taken: Names,
    private readonly notes: Notes,
  ) {}

  get = (name: string) => this.#shared.get(name);
  names = () => [...this.#shared.keys()];

  /** `where` names the schema in notes. */
  convert(written: unknown, where: string, isRequired = false): SchemaObject {
    const schema = this.#normalize(written, where, isRequired);
    // Referenced schemas are converted in a loop, so that a long chain of references cannot overflow the stack.
    for (const [name, target] of this.#waiting) this.#shared.set(name, this.#normalize(target, name, false));
    this.#waiting.length = 0;
    return schema;
  }

  /** Merges a converted schema with the targets of its top-level `$ref`. */
  open(schema: Schema = {}): SchemaObject {
    let node = typeof schema === "object" ? schema : {};
    for (const seen = new Set<string>(); node.$ref && !seen.has(node.$ref); ) {
      seen.add(node.$ref);
      node = { ...this.get(node.$ref), ...omit(node, ["$ref"]) };
    }
    return node;
  }

  measure(written: SchemaObject): Size {
    const key = JSON.stringify(written);
    const known = this.#sizes.get(key);
    if (known) return known;
    let fault: string | undefined;
    const { schema } = canonicalize(written, this, (_path, { message }) => {
      fault = message;
    });
    const found = { fault, size: fault ? Number.MAX_SAFE_INTEGER : JSON.stringify(toPortable(schema)).length };
    this.#sizes.set(key, found);
    return found;
  }

  /** The shared schemas that `roots` refer to, directly or indirectly. */
  usedBy(roots: Schema[]): Dict<SchemaObject> {
    const used = new Set<string>();
    const collect = (schema: Schema = true) => walk(schema, ({ $ref }) => $ref && used.add($ref));
    for (const root of roots) collect(root);
    for (const name of used) collect(this.get(name));
    return Object.fromEntries([...used].sort().map((name) => [name, this.get(name) ?? {}]));
  }

  /** The `readOnly` properties of an unconverted schema. They appear only in responses. */
  readOnlyIn(written: unknown): string[] {
    return this.#parts(written).flatMap((part) =>
      Object.entries(dictOf(part.properties))
        .filter(([, property]) => this.#parts(property).some(({ readOnly }) => isTrue(readOnly)))
        .map(([name]) => name),
    );
  }

  #parts(written: unknown): Dict[] {
    const parts = new Set([dictOf(written)]);
    for (const { $ref, allOf } of parts) {
      const target = typeof $ref === "string" ? targetOf(this.document, $ref) : undefined;
      for (const part of [target, ...itemsOf(allOf)]) if (isObject(part)) parts.add(part);
    }
    return [...parts];
  }

  #normalize(written: unknown, where: string, isRequired: boolean): SchemaObject {
    const schema = written === false ? { not: {} } : this.#node(dictOf(written), where, isRequired, []);
    rewriteDialects(schema);
    normalizeDocument({ schemas: { [where]: schema } }, this.notes.changed);
    return schema;
  }

  #node(quoted: Dict, where: string, isRequired: boolean, inherited: string[]): SchemaObject {
    const written = unquoted(quoted);
    const readOnly = [
      ...inherited,
      ...(written.properties || written.required || written.allOf ? this.readOnlyIn(written) : []),
    ];
    const own: SchemaObject = mapValues(written, (value, key) =>
      isKept(key) && (value !== null || key === "const") ? copyOf(value) : undefined,
    );
    const required = unique(itemsOf(own.required).map(String)).filter((name) => !readOnly.includes(name));
    if (required.length > 0) own.required = required;
    else delete own.required;
    if (isObject(own.properties)) own.properties = omit(own.properties, readOnly) as Dict<Schema>;
    const node = mapSubschemas(own, (child, [keyword]) =>
      typeof child === "boolean" ? child : this.#node(child, where, false, keyword === "allOf" ? readOnly : []),
    );
    delete node.$ref;
    const name = typeof written.$ref === "string" ? this.#refer(written.$ref, where) : undefined;
    if (name) node.$ref = name;
    else if (written.$recursiveRef === "#" && [...this.#names.values()].includes(where)) node.$ref = where;
    // In OpenAPI the discriminator picks the branch, so a valid value may fit several and would fail `oneOf`.
    if (written.discriminator && node.oneOf && !node.anyOf) {
      node.anyOf = node.oneOf;
      delete node.oneOf;
    }
    return annotate(withNull(withLongIntegers(node), written), written, isRequired);
  }

  #refer(ref: string, where: string): string | undefined {
    let name = this.#names.get(ref);
    if (name) return name;
    const target = targetOf(this.document, ref);
    if (target === undefined) {
      this.notes.changed(`${where}: ${whyMissing(ref)}; any value is taken in its place`);
      return undefined;
    }
    const stem = (pointerSteps(ref).at(-1) ?? "").replace(/[^\w.-]+/g, "_");
    name = this.taken.claim(/^[A-Za-z_]/.test(stem) ? stem : `Schema${stem}`, ref);
    this.#names.set(ref, name);
    this.#waiting.push([name, target]);
    return name;
  }
}

/**
 * Adds the description, the default and an example. An optional value's default is only described: as a manifest's
 * `default` it would be sent, and so overwrite the stored value in an update.
 */
function annotate(node: SchemaObject, written: Dict, isRequired: boolean): SchemaObject {
  const sentences = [textOf(node.description)];
  if (written.default !== undefined && written.default !== null) {
    if (isRequired) node.default = written.default;
    else sentences.push(`(Default: ${JSON.stringify(written.default)})`);
  }
  delete node.description;
  const description = sentences.filter(Boolean).join(" ");
  const example = written.example ?? itemsOf(written.examples)[0];
  const isBrief = typeof example === "string" && example.length <= 80 && !node.enum;
  return { ...node, ...(description && { description }), ...(isBrief && { examples: [example] }) };
}
