// Turns a document's schemas into canonical ones that say only what a type does: which values, and which keys.

import type { ValueType } from "../../../manifest/infer/context.js";
import { defName, refTo } from "../../../schema/inspect.js";
import { type Schema, type SchemaObject, walk } from "../../../schema/walk.js";
import { type Dict, isObject, mapValues, toList, unique } from "../../../util/json.js";
import { lazy } from "../../../util/memoize.js";
import { pointerSteps } from "../../../util/pointer.js";
import { dictOf, isTrue, itemsOf, targetOf } from "./document.js";
import { unquoted, withLongIntegers, withNull } from "./scalars.js";

type Direction = "request" | "reply";

const TYPES = ["string", "number", "integer", "boolean", "object", "array", "null"];
/** With any of these, an object may have keys that its `properties` do not name. */
const OPENERS = ["additionalProperties", "unevaluatedProperties", "patternProperties", "dependentSchemas", "if"];
/** A value that more schemas than this apply to may be anything, so that a chain of them cannot overflow the stack. */
const MOST_PARTS = 1000;
const ANYTHING: SchemaObject = { additionalProperties: true };

/** The schemas that apply to the same value as this one. */
const partsOf = ({ allOf, anyOf, oneOf }: Dict) => [allOf, anyOf, oneOf].flatMap(itemsOf);

/** Each definition is converted when it is first read, since most checks need few of them. */
class Converter {
  readonly root: SchemaObject & { $defs: Dict<Schema> } = { $defs: {} };
  readonly #names = new Map<string, string>();
  readonly #definitions = new Map<string, { property: PropertyDescriptor; uses(): string[] }>();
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
    for (const node of found) {
      if (found.size > MOST_PARTS) break;
      for (const part of [this.#target(node.$ref), ...next(node)]) if (isObject(part)) found.add(part);
    }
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
    const property = { enumerable: true, configurable: true, get };
    Object.defineProperty($defs, name, property);
    this.#definitions.set(refTo(name), { property, uses: lazy(() => this.#usedBy(target)) });
    this.#names.set(ref, refTo(name));
    return refTo(name);
  }

  /** The definitions that an unconverted schema refers to. */
  #usedBy(written: unknown): string[] {
    const used: string[] = [];
    const nodes = [written];
    for (const node of nodes) {
      if (!isObject(node)) continue;
      const target = this.#target(node.$ref);
      if (target !== undefined) used.push(this.#refer(String(node.$ref), target));
      nodes.push(node.items, node.additionalProperties, ...partsOf(node), ...Object.values(dictOf(node.properties)));
    }
    return used;
  }

  /** A root with only the definitions that a converted schema needs. */
  rootFor(schema: Schema): SchemaObject {
    const refs = new Set<string>();
    walk(schema, ({ $ref }) => $ref && refs.add($ref));
    const $defs = {};
    for (const ref of refs) {
      const { property = {}, uses } = this.#definitions.get(ref) ?? {};
      Object.defineProperty($defs, defName(ref), property);
      for (const more of uses?.() ?? []) refs.add(more);
    }
    return { $defs };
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
      const parts = isObject(owner) ? this.#reach(target, partsOf) : new Set();
      // A schema that is a part of itself has no meaning in JSON Schema, though OpenAPI's inheritance is written so.
      if (target === undefined || parts.has(owner) || parts.size > MOST_PARTS) Object.assign(node, ANYTHING);
      else node.$ref = this.#refer(written.$ref, target);
    }
    return withNull(this.direction === "reply" ? withLongIntegers(node) : node, written);
  }
}

/** A document's schemas, as they apply to requests and to replies. */
export class Types {
  readonly request: Converter;
  readonly reply: Converter;

  constructor(document: Dict) {
    this.request = new Converter(document, "request");
    this.reply = new Converter(document, "reply");
  }

  /** The type of a schema that `reply` converted. */
  replyType(schema: Schema): ValueType {
    const gather = lazy(() => this.reply.rootFor(schema));
    return {
      schema,
      isFromDocument: true,
      get root() {
        return gather();
      },
    };
  }
}
