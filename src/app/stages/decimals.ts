// A database's exact number is a number in one row and text in the next, by its digits. A tool's `output` settles it.

import { hasDecimals } from "../../manifest/types.js";
import { composition, schemasAt, typesOf } from "../../schema/inspect.js";
import type { Schema, SchemaObject } from "../../schema/walk.js";
import { LongNumber } from "../../util/numbers.js";
import type { MakeStage } from "../stage.js";
import { mapChildren } from "../value/facts.js";
import { data } from "../value/value.js";

/** What an output says of one place in a value. Rows share their places, so each is worked out once. */
class Place {
  readonly types: string[];
  readonly #nodes: SchemaObject[];
  readonly #members = new Map<string | number, Place | undefined>();
  /** The first index from which all items are alike. */
  readonly #rest: number;

  constructor(
    private readonly root: SchemaObject,
    schemas: Schema[],
  ) {
    this.types = schemas.flatMap((schema) => typesOf(root, schema) ?? []);
    this.#nodes = composition(root, ...schemas);
    this.#rest = Math.max(0, ...this.#nodes.map(({ prefixItems = [] }) => prefixItems.length));
  }

  member(given: string | number): Place | undefined {
    const key = typeof given === "number" ? Math.min(given, this.#rest) : given;
    if (!this.#members.has(key)) {
      const schemas = schemasAt(this.#nodes, key);
      this.#members.set(key, schemas.length > 0 ? new Place(this.root, schemas) : undefined);
    }
    return this.#members.get(key);
  }
}

/** `String` would write 0.0000001 as 1e-7. */
const digitsOf = (number: number) =>
  String(number).includes("e")
    ? number.toLocaleString("en-US", { useGrouping: false, maximumSignificantDigits: 21 })
    : String(number);

export const decimals: MakeStage = ({ entry, action }, { redactor }) => {
  const { output } = entry;
  if (!output || action !== entry.action || !hasDecimals(entry)) return undefined;

  /** Only a fraction is ever rounded, since a long whole number may be an id. A rounded secret could not be found. */
  function rounded(long: LongNumber): unknown {
    const number = Number(long);
    return Math.abs(number) <= Number.MAX_SAFE_INTEGER && !redactor.finds(String(long)) ? number : long;
  }

  function settle(node: unknown, place?: Place): unknown {
    if (!place) return node;
    const { types } = place;
    // Each list of types that has "number" has "integer" too.
    if (typeof node === "number") return types.includes("string") && !types.includes("integer") ? digitsOf(node) : node;
    if (node instanceof LongNumber) return types.includes("number") && !types.includes("string") ? rounded(node) : node;
    let index = 0;
    return mapChildren(node, (child, key) => settle(child, place.member(key ?? index++)));
  }

  return async (call, next) => {
    const outcome = await next(call);
    if (!("value" in outcome) || outcome.value.kind !== "data") return outcome;
    return { ...outcome, value: data(settle(outcome.value.body, new Place(output, [output]))) };
  };
};
