// Turns a document's schemas into canonical ones that say only what a type does: which values, and which keys.

import type { ValueType } from "../../../manifest/infer/context.js";
import { defName, refTo } from "../../../schema/inspect.js";
import { type Schema, type SchemaObject, walk } from "../../../schema/walk.js";
import { type Dict, isObject, mapValues, toList, unique } from "../../../util/json.js";
import { pointerSteps } from "../../../util/pointer.js";
import { dictOf, isTrue, itemsOf, targetOf } from "./document.js";
import { unquoted, withLongIntegers, withNull } from "./scalars.js";

type Direction = "request" | "reply";

const TYPES = ["string", "number", "integer", "boolean", "object", "array", "null"];
/** With any of these, an object may have keys that its `properties` do not name. */
const OPENERS = ["additionalProperties", "unevaluatedProperties", "patternProperties", "dependentSchemas", "if"];
const ANYTHING: SchemaObject = { additionalProperties: true };

/** The schemas that apply to the same value as this one. */
const partsOf = ({ allOf, anyOf, oneOf }: Dict) => [allOf, anyOf, oneOf].flatMap(itemsOf);

/** Each definition is converted when it is first read, since most checks need few of them. */
class Converter {
  readonly root: SchemaObject & { $defs: Dict<Schema> } = { $defs: {} };
  readonly #names = new Map<string, string>();
  readonly #targets = new Map<string, unknown>();

  constructor(
    private readonly document: Dict,
    private readonly direction: Direction,
  ) {}

  #target(ref: unknown): unknown {
    if (typeof ref !== "string") return undefined;
    if (!this.#targets.has(ref)) this.#targets.set(ref, targetOf(this.document, ref));
    return this.#targets.get(ref);
  }

  #reach(start: unknown, next: (node: Dict) => unknown[]): Set<Dict> {
    const found = new Set([dictOf(start)]);
    for (const node of found)
      for (const part of [this.#target(node.$ref), ...next(node)]) if (isObject(part)) found.add(part);
    return found;
  }

  /** A request need not have what is `readOnly`, nor a reply what is `writeOnly`. */
  #excused(written: Dict): string[] {
    const flag = this.direction === "request" ? "readOnly" : "writeOnly";
    const conjuncts = (node: unknown) => [...this.#reach(node, ({ allOf }) => itemsOf(allOf))];
    return conjuncts(written)
      .flatMap(({ properties }) => Object.entries(dictOf(properties)))
      .flatMap(([name, property]) => (conjuncts(property).some((part) => isTrue(part[flag])) ? name : []));
  }

  #refer(ref: string, target: unknown): string {
    const known = this.#names.get(ref);
    if (known) return known;
    const { $defs } = this.root;
    const stem = (pointerSteps(ref).at(-1) ?? "").replace(/[^\w.-]+/g, "_");
    const name = stem && !(stem in $defs) ? stem : `${stem}_${this.#names.size}`;
    let converted: Schema | undefined;
    const get = () => (converted ??= this.convert(target, target));
    Object.defineProperty($defs, name, { enumerable: true, configurable: true, get });
    this.#names.set(ref, refTo(name));
    return refTo(name);
  }

  /** `owner` is the definition that applies to the same value, if there is one. */
  convert(quoted: unknown, owner?: unknown, inherited: string[] = []): Schema {
    if (!isObject(quoted)) return quoted !== false;
    const written = quoted.enum || "const" in quoted || "nullable" in quoted ? unquoted(quoted) : quoted;
    const excused = written.required || written.allOf ? [...inherited, ...this.#excused(written)] : inherited;
    const node: SchemaObject = {};
    const types = toList(written.type).map((type) => String(type).toLowerCase());
    if (types.length > 0 && types.every((type) => TYPES.includes(type)))
      node.type = types.length > 1 ? types : types[0];
    if (Array.isArray(written.enum)) node.enum = written.enum;
    if ("const" in written) node.const = written.const;
    if (written.format === "int64" || written.format === "uint64") node.format = written.format;
    if (isObject(written.items) && !written.prefixItems) node.items = this.convert(written.items);
    if (isObject(written.properties)) node.properties = mapValues(written.properties, (each) => this.convert(each));
    const required = unique(itemsOf(written.required).map(String)).filter((name) => !excused.includes(name));
    if (required.length > 0) node.required = required;

    const allOf = itemsOf(written.allOf).map((part) => this.convert(part, owner, excused));
    const [anyOf, other] = [written.anyOf, written.oneOf]
      .map((branches) => itemsOf(branches).map((branch) => this.convert(branch, owner, excused)))
      .filter((branches) => branches.length > 0);
    if (anyOf) node.anyOf = anyOf;
    if (other) allOf.push({ anyOf: other });
    if (allOf.length > 0) node.allOf = allOf;

    // A discriminator with no union beside it stands for subtypes that are declared elsewhere.
    const openers = [
      ...OPENERS.filter((key) => written[key]),
      ...(written.discriminator && !anyOf ? ["subtypes"] : []),
    ];
    if (openers.length > 0)
      node.additionalProperties =
        openers.join() !== "additionalProperties" || this.convert(written.additionalProperties);

    if (typeof written.$ref === "string") {
      const target = this.#target(written.$ref);
      // A schema that is a part of itself has no meaning in JSON Schema, though OpenAPI's inheritance is written so.
      const isCircular = isObject(owner) && this.#reach(target, partsOf).has(owner);
      if (target === undefined || isCircular) Object.assign(node, ANYTHING);
      else node.$ref = this.#refer(written.$ref, target);
    }
    return withNull(this.direction === "reply" ? withLongIntegers(node) : node, written);
  }
}

/** A document's schemas, as they apply to requests and to replies. */
export class Types {
  readonly request: Converter;
  readonly reply: Converter;
  readonly #references = new Map<Schema, string[]>();

  constructor(document: Dict) {
    this.request = new Converter(document, "request");
    this.reply = new Converter(document, "reply");
  }

  #namesIn(schema: Schema): string[] {
    const known = this.#references.get(schema);
    if (known) return known;
    const names: string[] = [];
    walk(schema, ({ $ref }) => $ref && names.push(defName($ref)));
    this.#references.set(schema, names);
    return names;
  }

  /** The type of a schema that `reply` converted. Its root has only the definitions that it needs. */
  replyType(schema: Schema): ValueType {
    const { $defs } = this.reply.root;
    const gather = () => {
      const names = new Set(this.#namesIn(schema));
      for (const name of names) for (const more of this.#namesIn($defs[name] ?? true)) names.add(more);
      return { $defs: Object.fromEntries([...names].map((name) => [name, $defs[name] ?? true])) };
    };
    let root: SchemaObject | undefined;
    return {
      schema,
      isFromDocument: true,
      get root() {
        root ??= gather();
        return root;
      },
    };
  }
}
