import { isInt64 } from "../../../bindings/http/integers.js";
import type { Notes } from "../../../bindings/http/openapi/document.js";
import { formatReference } from "../../../manifest/template.js";
import { canonicalize } from "../../../schema/canonical.js";
import { composition, typesOf } from "../../../schema/inspect.js";
import { isLongInteger } from "../../../schema/long-integers.js";
import { invitesOtherKeys } from "../../../schema/misspellings.js";
import { asObject, type SchemaObject } from "../../../schema/walk.js";
import { type Dict, mapValues } from "../../../util/json.js";
import { Names } from "../imported.js";
import { membersOf } from "./members.js";
import type { Schemas } from "./schemas.js";

/**
 * The most characters of JSON in one tool's input. It is capped because `tools/list` repeats a shared schema in every
 * tool that uses it.
 */
const MAX_CHARACTERS = 24_000;

/** A name may end in a comparison, as `Day<` does. An argument's key cannot hold one, so it gets a word for it. */
const COMPARISONS: Dict<string> = { "<": "_lt", "<=": "_lte", ">": "_gt", ">=": "_gte", "!": "_not", "!=": "_not" };

/** A key that identifies a parameter by its location and name. Header names ignore case. */
export const slotOf = (place: string, name: string) => `${place} ${place === "header" ? name.toLowerCase() : name}`;

/** How an earlier import laid out a tool's arguments, which an update keeps. */
export interface EarlierArguments {
  /** The key of each argument, by its slot. */
  keys: Map<string, string>;
  hasWholeBody: boolean;
}

/** Collects the arguments of one tool, and builds its input schema. */
export class Arguments {
  /** The key that each slot was given. */
  readonly keys = new Map<string, string>();
  readonly #names: Names;
  readonly #reserved: string[];
  readonly #properties = new Map<string, SchemaObject>();
  readonly #required: string[] = [];

  constructor(
    readonly tool: string,
    readonly schemas: Schemas,
    readonly notes: Notes,
    readonly earlier: EarlierArguments = { keys: new Map(), hasWholeBody: false },
  ) {
    this.#reserved = [...earlier.keys.values()];
    this.#names = new Names(["__proto__", ...this.#reserved]);
  }

  /**
   * Declares an argument for the API's parameter `name` in `place` (such as the query), and returns the argument's key.
   */
  add(name: string, place: string, schema: SchemaObject, isRequired: boolean): string {
    const safe = name.replace(/^[^\w]+|[^\w]+$/g, "").replace(/[^\w-]+/g, "_") || place;
    const comparison = COMPARISONS[/[<>!]=?$/.exec(name)?.[0] ?? ""] ?? "";
    const isTaken = this.#properties.has(safe + comparison) || this.#reserved.includes(safe + comparison);
    const wanted = (isTaken ? `${place}_${safe}` : safe).slice(0, 60 - comparison.length) + comparison;
    const slot = slotOf(place, name);
    const key = (this.keys.has(slot) ? undefined : this.earlier.keys.get(slot)) ?? this.#names.claim(wanted);
    if (!this.keys.has(slot)) this.keys.set(slot, key);
    if (key !== name) this.notes.changed(`${this.tool}: "${name}" in the ${place} is the argument ${key}`);
    this.#properties.set(key, schema);
    if (isRequired) this.#required.push(key);
    return key;
  }

  /** Builds the input schema. If it would be too large, the largest arguments are reduced to an outline. */
  toSchema(): SchemaObject | undefined {
    if (this.#properties.size === 0) return undefined;
    const properties: Dict<SchemaObject> = Object.fromEntries(this.#properties);
    const fits = () => this.schemas.measure({ properties }).size <= MAX_CHARACTERS;
    const measured = fits()
      ? []
      : [...this.#properties].map(([key, schema]) => ({
          key,
          schema,
          ...this.schemas.measure({ properties: { schema } }),
        }));
    for (const { key, schema, size, fault } of measured.sort((a, b) => b.size - a.size)) {
      if (size < MAX_CHARACTERS / 20 || fits()) break;
      properties[key] = this.#outline(schema, 2);
      const reason = fault ?? `its schema takes ${size} characters`;
      this.notes.changed(`${this.tool}.${key}: ${reason}; only its outline is kept`);
    }
    return { ...(this.#required.length > 0 && { required: this.#required }), properties };
  }

  /**
   * Keeps only the type and description of a value and of its members. The result accepts all that `written` accepts.
   */
  #outline(written: SchemaObject, depth: number): SchemaObject {
    const { schema } = canonicalize(written, this.schemas, () => {});
    const types = typesOf(schema, schema);
    const opened = this.schemas.open(written);
    const { description, items, prefixItems, anyOf, oneOf } = opened;
    const outline: SchemaObject = { type: types?.length === 1 ? types[0] : types, description };
    // The format is what has a long integer sent as a number.
    if (isInt64(opened)) outline.format = opened.format;
    if (isLongInteger(opened)) outline.pattern = opened.pattern;
    if (depth > 0 && items && !prefixItems) outline.items = this.#outline(asObject(items), depth - 1);
    else if (depth > 0 && !anyOf && !oneOf) {
      const { properties, required } = membersOf(written, this.schemas, []);
      if (properties.size > 0) {
        outline.required = [...required].filter((name) => properties.has(name));
        outline.properties = mapValues(Object.fromEntries(properties), (property) => this.#outline(property, 0));
        if (invitesOtherKeys(composition(schema, schema))) outline.additionalProperties = true;
      }
    }
    return mapValues(outline, (value) => (Array.isArray(value) && value.length === 0 ? undefined : value));
  }
}

export const inputReference = (...path: string[]) => formatReference(["input", ...path]);
