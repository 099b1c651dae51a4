// Compares what a request sends with the document's schema for it.

import type { TypeContext } from "../../../manifest/infer/context.js";
import { parseTemplate, referencesOf, wholeReference } from "../../../manifest/template.js";
import {
  choicesOf,
  composition,
  conjuncts,
  keywordOf,
  propertiesOf,
  requiredOf,
  schemasAt,
  typeOf,
  typesOf,
} from "../../../schema/inspect.js";
import type { Schema, SchemaObject } from "../../../schema/walk.js";
import type { Report } from "../../../util/diagnostic.js";
import { type Dict, isObject, own, type Path, parseJson, unique } from "../../../util/json.js";
import { suggest } from "../../../util/text.js";
import { isFilePart } from "../spec.js";

const describe = (types: string[]) =>
  types.filter((type) => type !== "integer" || !types.includes("number")).join(" or ");

export const anyOf = (schemas: Schema[]): Schema => (schemas.length > 1 ? { anyOf: schemas } : (schemas[0] ?? true));

/** The schema of a property or an item, in whichever branch has it. */
export const memberOf = (root: SchemaObject, schema: Schema, key: string | number) =>
  anyOf(schemasAt(composition(root, schema), key));

export class Values {
  constructor(
    private readonly root: SchemaObject,
    private readonly context: TypeContext,
    /** The operation, as messages name it. */
    private readonly what: string,
    private readonly report: Report,
  ) {}

  unknown(path: Path, kind: string, name: string, known: string[]): void {
    const message = `the document gives ${this.what} no ${kind} "${name}"`;
    this.report(path, { code: "not-in-api", message, hint: suggest(name, known, "Remove it."), atKey: true });
  }

  missing(path: Path, kind: string, name: string, key: string): void {
    const message = `${this.what} requires the ${kind} "${name}", which is not sent`;
    this.report(path, { code: "api-requires", message, hint: `Add it under \`${key}\`.`, atKey: true });
  }

  unknownBody(path: Path, offered: string[]): void {
    const message = `the document gives ${this.what} no body${offered.length > 0 ? " of this kind" : ""}`;
    const hint = offered.length > 0 ? `Send ${offered.join(" or ")}.` : "Remove it, or use `query`.";
    this.report(path, { code: "not-in-api", message, hint, atKey: true });
  }

  missingBody(path: Path, offered: string[]): void {
    const message = `${this.what} requires a body, which is not sent`;
    this.report(path, { code: "api-requires", message, hint: `Send ${offered.join(" or ")}.`, atKey: true });
  }

  /** Reports a required value that comes from an input which the caller may leave out. */
  checkPresence(value: unknown, path: Path, kind: string, name: string): void {
    const { input } = this.context.entry;
    const [scope, key = "", ...rest] = (typeof value === "string" && wholeReference(parseTemplate(value))?.path) || [];
    if (scope !== "input" || rest.length > 0 || requiredOf(input, input).includes(key)) return;
    const schema = own(propertiesOf(input), key);
    if (schema === undefined || keywordOf(input, schema, "default") !== undefined) return;
    const message = `${this.what} requires the ${kind} "${name}", which is not sent when the caller leaves out ${key}`;
    this.report(path, { code: "api-requires", message, hint: `Make ${key} required, or give it a default.` });
  }

  /** The keys that an object may have, or undefined if the document does not limit them. */
  keysOf(schema: Schema): string[] | undefined {
    const nodes = composition(this.root, schema);
    const namesKeys = (each: Schema) => Object.keys(propertiesOf(this.root, each)).length > 0;
    const takesObject = (each: Schema) => typesOf(this.root, each)?.includes("object") ?? true;
    const isOpen = (node: SchemaObject) =>
      node.additionalProperties ||
      (!node.properties && node.anyOf?.some((each) => takesObject(each) && !namesKeys(each)));
    if (!namesKeys(schema) || nodes.some(isOpen)) return undefined;
    return unique(nodes.flatMap(({ properties = {}, required = [] }) => [...Object.keys(properties), ...required]));
  }

  /** Whether a place that holds text can take this text. */
  takesText(schema: Schema, text: string): boolean {
    const types = typesOf(this.root, schema);
    const isScalar = types?.length && !types.some((type) => ["string", "array", "object"].includes(type));
    return !isScalar || types.includes(/^-?\d+$/.test(text) ? "integer" : typeOf(parseJson(text)));
  }

  /** `isText` is set where a value is sent as text, as in a query. `added` are the keys that are sent unwritten. */
  check(value: unknown, schema: Schema, path: Path, isText: boolean, added: string[] = []): void {
    if (schema === true || (path[0] === "multipart" && path.length === 2 && isFilePart(value))) return;
    const template = typeof value === "string" ? parseTemplate(value) : [];
    const reference = wholeReference(template);
    if (reference) {
      const type = this.context.typeOfReference(reference);
      // A variable is text, which may spell anything.
      if (type && !(isText && reference.path[0] === "env"))
        this.#compare(reference.text, type.root, type.schema, schema, path, isText);
    } else if (isObject(value)) {
      if (isText || this.#compare("this", {}, { type: "object" }, schema, path, false))
        this.#checkMembers(value, schema, path, isText, added);
    } else if (Array.isArray(value)) {
      if (!isText && !this.#compare("this", {}, { type: "array" }, schema, path, false)) return;
      const items = memberOf(this.root, schema, 0);
      for (const [index, item] of value.entries()) this.check(item, items, [...path, index], isText);
    } else if (referencesOf(template).length > 0) {
      if (!isText) this.#compare("this", {}, { type: "string" }, schema, path, false);
    } else {
      const literal = typeof value === "string" ? template.join("") : value;
      const isSpelt = isText && this.takesText(schema, String(literal));
      if (isSpelt) this.#checkChoices("this", [literal], schema, path);
      else this.#compare("this", {}, { const: literal }, schema, path, false);
    }
  }

  #checkMembers(value: Dict, schema: Schema, path: Path, isText: boolean, added: string[]): void {
    const known = this.keysOf(schema);
    // In a form, `a[b]` is a member of `a`.
    const nameOf = (key: string) => (isText && !known?.includes(key) ? key.replace(/\[.*/s, "") : key);
    for (const [key, member] of Object.entries(value)) {
      if (known && !known.includes(nameOf(key))) this.unknown([...path, key], "key", key, known);
      else if (key === nameOf(key)) {
        const inner = added.flatMap((name) => (name.startsWith(`${key}.`) ? name.slice(key.length + 1) : []));
        this.check(member, memberOf(this.root, schema, key), [...path, key], isText, inner);
      }
    }
    const sent = [...Object.keys(value).map(nameOf), ...added.map((name) => name.split(".")[0])];
    for (const name of this.#requiredBy(schema)) {
      if (sent.includes(name)) this.checkPresence(own(value, name), [...path, name], "key", name);
      else this.missing(path, "key", name, String(path.at(-1)));
    }
  }

  /** The keys that an object needs, whichever branch of a union it takes. */
  #requiredBy(schema: Schema): string[] {
    const shared = conjuncts(this.root, schema).flatMap(({ anyOf: branches = [] }) => {
      const objects = branches.filter((each) => typesOf(this.root, each)?.includes("object") ?? true);
      const [first = [], ...rest] = objects.map((each) => requiredOf(this.root, each));
      return first.filter((name) => rest.every((others) => others.includes(name)));
    });
    return unique([...requiredOf(this.root, schema), ...shared]);
  }

  /** Reports a value that cannot have a type which the document takes, and says whether it can. */
  #compare(name: string, root: SchemaObject, given: Schema, wanted: Schema, path: Path, isText: boolean): boolean {
    const [has, takes] = [typesOf(root, given), typesOf(this.root, wanted)];
    const types = has?.filter((type) => type !== "null") ?? [];
    if (types.length === 0 || !takes?.length) return true;
    const isList = (all: string[]) => all.filter((type) => type !== "null").join() === "array";
    // In text, one value is a list of one, and a list repeats its key.
    if (isText ? isList(types) || isList(takes) : isList(types) && isList(takes)) {
      const items = isList(types) ? memberOf(root, given, 0) : given;
      const wantedItems = takes.includes("array") ? memberOf(this.root, wanted, 0) : wanted;
      // Lists may nest without end, so only the first is opened.
      if (name.startsWith("an item")) return true;
      return this.#compare(`an item of ${name}`, root, items, wantedItems, path, isText);
    }
    const spells = isText && (takes.includes("string") || takes.includes("array") || takes.includes("object"));
    if (!spells && !types.some((type) => takes.includes(type))) {
      const message = `${name} is ${describe(types)}, and ${this.what} takes ${describe(takes)} here`;
      this.report(path, { code: "api-type", message, hint: `Send ${describe(takes)}.` });
      return false;
    }
    if (conjuncts(root, given).some((node) => node.enum || "const" in node))
      this.#checkChoices(name, choicesOf(root, given), wanted, path);
    return true;
  }

  #checkChoices(name: string, given: unknown[], wanted: Schema, path: Path): void {
    if (!conjuncts(this.root, wanted).some((node) => node.enum)) return;
    const choices = choicesOf(this.root, wanted).map(String);
    const stray = given.find((value) => value !== null && !choices.includes(String(value)));
    if (stray === undefined) return;
    const message = `${name} ${given.length > 1 ? "may be" : "is"} "${stray}", which ${this.what} does not take here`;
    this.report(path, { code: "api-type", message, hint: suggest(String(stray), choices) });
  }
}
