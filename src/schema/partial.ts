// Loosens a canonical schema, so that it still holds when the items of a value have lost some keys.

import { isObject, mapValues, omit } from "../util/json.js";
import { definition } from "./inspect.js";
import type { Schema, SchemaObject } from "./walk.js";

/** What may not hold of a value once something inside it has lost a key. */
const ABOUT_THE_WHOLE = [
  ...["not", "if", "then", "else", "dependentSchemas", "unevaluatedProperties", "unevaluatedItems"],
  ...["uniqueItems", "contains", "minContains", "maxContains"],
];
const ABOUT_PRESENCE = ["required", "dependentRequired", "minProperties"];

const isComposite = (value: unknown) => isObject(value) || Array.isArray(value);

/** `path` leads to a list of items, or to one item. */
export function withPartialItems(root: SchemaObject, path: string[]): SchemaObject {
  /** `rest` is what remains of the path, and is absent for an item of the list. */
  function loosen(schema: Schema, rest?: string[]): Schema {
    if (typeof schema === "boolean") return schema;
    const [key, ...further] = rest ?? [];
    const hasComposites = [schema.const, ...(schema.enum ?? [])].some(isComposite);
    const { $ref, allOf, anyOf, oneOf, ...node }: SchemaObject = omit(schema, [
      ...ABOUT_THE_WHOLE,
      ...(key === undefined ? ABOUT_PRESENCE : []),
      ...(hasComposites ? ["const", "enum"] : []),
    ]);
    if (key !== undefined) {
      const member = (child: Schema) => loosen(child, further);
      const { properties = {}, patternProperties, additionalProperties } = node;
      if (patternProperties) node.patternProperties = mapValues(patternProperties, member);
      if (Object.hasOwn(properties, key))
        node.properties = mapValues(properties, (child, name) => (name === key ? member(child) : child));
      else if (additionalProperties) node.additionalProperties = member(additionalProperties);
    } else if (rest) {
      if (node.items) node.items = loosen(node.items);
      if (node.prefixItems) node.prefixItems = node.prefixItems.map((child) => loosen(child));
    }

    const same = (child: Schema) => loosen(child, rest);
    // Without its keys an item may fit several branches, so `oneOf` becomes `anyOf`.
    const [union, other] = [anyOf, oneOf].flatMap((branches) => (branches ? { anyOf: branches.map(same) } : []));
    // A definition may be used elsewhere, where it must stay as it is.
    const parts = [...($ref ? [definition(root, $ref)] : []), ...(allOf ?? [])].map(same).concat(other ?? []);
    const [first] = parts;
    if (parts.length === 1 && isObject(first) && !union && Object.keys(node).length === 0) return first;
    return { ...node, ...union, ...(parts.length > 0 && { allOf: parts }) };
  }
  return loosen(root, path) as SchemaObject;
}
