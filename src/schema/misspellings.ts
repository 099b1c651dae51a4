// JSON Schema lets an undeclared key through. If that key is a misspelled filter, the call gives a wrong answer.

import { type Dict, isObject, type Path } from "../util/json.js";
import { nearest, nearestAmong } from "../util/text.js";
import { composition, schemasAt } from "./inspect.js";
import { toRegExp } from "./pattern.js";
import type { Schema, SchemaObject } from "./walk.js";

export interface Misspelling {
  path: Path;
  value: unknown;
  meant: string;
}

const MOST = 25;

/** Whether the author has said that keys which these schemas do not declare are welcome. */
export const invitesOtherKeys = (nodes: SchemaObject[]) =>
  nodes.some((node) => node.additionalProperties || node.unevaluatedProperties);

/** What all the schemas that may apply to one place in a value say of its members. */
class Place {
  readonly #declared: Set<string>;
  readonly #patterns: ReturnType<typeof toRegExp>[];
  /** The keys that an undeclared one may have been meant as. */
  readonly #targets: string[];
  readonly #nearest: (key: string) => string | undefined;
  /** The items from this index on share their schemas. */
  readonly #tupleLength: number;
  readonly #members = new Map<string | number, Place | undefined>();

  constructor(
    private readonly nodes: SchemaObject[],
    private readonly placeOf: (schemas: Schema[]) => Place | undefined,
  ) {
    const properties = nodes.flatMap((node) => Object.entries(node.properties ?? {}));
    this.#declared = new Set([...properties.map(([name]) => name), ...nodes.flatMap((node) => node.required ?? [])]);
    this.#patterns = nodes.flatMap((node) => Object.keys(node.patternProperties ?? {}).map((key) => toRegExp(key)));
    this.#targets = invitesOtherKeys(nodes) ? [] : properties.filter(([, schema]) => schema).map(([name]) => name);
    this.#nearest = nearestAmong(this.#targets);
    this.#tupleLength = Math.max(0, ...nodes.map((node) => node.prefixItems?.length ?? 0));
  }

  meantBy(key: string, object: Dict): string | undefined {
    if (this.#targets.length === 0 || this.#declared.has(key) || this.#nearest(key) === undefined) return undefined;
    if (this.#patterns.some((pattern) => pattern.test(key))) return undefined;
    const absent = this.#targets.filter((name) => !Object.hasOwn(object, name));
    return nearest(key, absent);
  }

  member(key: string | number): Place | undefined {
    // Only what the schema names is remembered, since a caller can make up any number of other keys.
    if (typeof key === "string" && !this.#declared.has(key)) return this.placeOf(schemasAt(this.nodes, key));
    const slot = typeof key === "number" ? Math.min(key, this.#tupleLength) : key;
    if (!this.#members.has(slot)) this.#members.set(slot, this.placeOf(schemasAt(this.nodes, slot)));
    return this.#members.get(slot);
  }
}

/** Returns a function that finds, at any depth, the undeclared keys that are a near miss of a key that was not sent. */
export function misspellingFinder(root: SchemaObject): (value: unknown) => Misspelling[] {
  const ids = new Map<Schema, number>();
  const idOf = (schema: Schema) => ids.get(schema) ?? ids.set(schema, ids.size).size - 1;
  const places = new Map<string, Place>();

  function placeOf(schemas: Schema[]): Place | undefined {
    if (schemas.length === 0) return undefined;
    const id = [...new Set(schemas.map(idOf))].join();
    if (!places.has(id)) places.set(id, new Place(composition(root, ...schemas), placeOf));
    return places.get(id);
  }

  let rootPlace: Place | undefined;
  return (whole) => {
    const found: Misspelling[] = [];
    const path: Path[number][] = [];
    function enter(place: Place, key: string | number, item: unknown): void {
      if (typeof item !== "object" || item === null) return;
      path.push(key);
      visit(place.member(key), item);
      path.pop();
    }
    function visit(place: Place | undefined, value: unknown): void {
      if (!place) return;
      if (Array.isArray(value)) for (let index = 0; index < value.length; index++) enter(place, index, value[index]);
      if (!isObject(value)) return;
      for (const key of Object.keys(value)) {
        if (found.length === MOST) return;
        const meant = place.meantBy(key, value);
        if (meant !== undefined) found.push({ path: [...path, key], value: value[key], meant });
        else enter(place, key, value[key]);
      }
    }
    rootPlace ??= placeOf([root]);
    visit(rootPlace, whole);
    return found;
  };
}
