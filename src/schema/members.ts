import type { Dict } from "../util/json.js";
import { composition } from "./inspect.js";
import type { SchemaObject } from "./walk.js";

/** An object's schema with more optional members. Each part of it that refuses unknown members is told of them. */
export function withMembers(schema: SchemaObject, members: Dict<SchemaObject>): SchemaObject {
  const root = composition(schema, schema).length > 1 ? structuredClone(schema) : { ...schema };
  for (const part of composition(root, root)) {
    if (part === root || part.additionalProperties !== undefined || part.unevaluatedProperties !== undefined)
      part.properties = { ...part.properties, ...members };
    if (typeof part.maxProperties === "number") part.maxProperties += Object.keys(members).length;
  }
  return root;
}
