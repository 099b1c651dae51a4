// Finds the list in an imported tool's value, so that the tool can be given `fields`.

import { itemsInType, keysOf, memberOf, objectsIn } from "../../manifest/infer/items.js";
import { itemsOf, type Type } from "../../manifest/infer/type.js";
import { rowsKey } from "../../util/rows-key.js";

export interface FoundList {
  /** Its key, unless `fields` finds it without one. */
  list?: string;
  /** The keys of its items, if the type lists them. */
  choices?: string[];
}

const isList = (type: Type) => objectsIn(itemsOf(type)).length > 0;

/** A list of objects, or the only one in an object. An object with an `id` is a thing of its own, and no list's wrapper. */
export function listIn(type: Type): FoundList | undefined {
  if (isList(type)) return { choices: itemsInType(type, []).names };
  const keys = keysOf(objectsIn(type));
  const [key, other] = keys.filter((name) => isList(memberOf(type, name)));
  if (!key || other !== undefined || keys.includes("id") || key.includes(".")) return undefined;
  return { list: rowsKey([key], false) ? undefined : key, choices: itemsInType(type, [key]).names };
}
