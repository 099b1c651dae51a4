// Where a `select` may put the fields that it names.

import { type Dict, isObject, membersOf } from "../../util/json.js";
import { parseSelect } from "./select.js";

/** Whether a part of an expression takes one of these fields out of its object: by name, or with all the others. */
function takesField({ type, name }: Dict, fields: Set<string>): boolean {
  if (type === "Field") return fields.has(String(name).toLowerCase());
  return type === "ValueProjection" || (type === "Function" && (name === "values" || name === "items"));
}

/**
 * These fields, and the keys that any of the expressions build from them, in lower case. `isBare` says that one takes such
 * a field out from under every key, as `rows[].email` does.
 */
export function carriedFields(expressions: string[], fields: Set<string>): { keys: Set<string>; isBare: boolean } {
  const keys = new Set(fields);
  let isBare = false;
  function visit(node: unknown, key?: string): void {
    if (isObject(node) && node.type === "Literal") return;
    if (isObject(node) && takesField(node, keys)) {
      if (key === undefined) isBare = true;
      else keys.add(key.toLowerCase());
    }
    const inner = isObject(node) && node.type === "KeyValuePair" ? String(node.name) : key;
    for (const [, child] of membersOf(node)) visit(child, inner);
  }
  // A tree's members are in the order in which they are evaluated, so one pass follows a chain of renamings.
  for (const expression of expressions) visit(parseSelect(expression));
  return { keys, isBare };
}
