import type { Canonical } from "../schema/canonical.js";
import { choicesOf, keywordOf, propertiesOf, requiredOf } from "../schema/inspect.js";
import { showAsIntegers } from "../schema/long-integers.js";
import { toPortable } from "../schema/portable.js";
import { withBoundsTold } from "../schema/tell-bounds.js";
import type { SchemaObject } from "../schema/walk.js";
import type { Dict } from "../util/json.js";
import { listSome } from "../util/text.js";

/**
 * The schema that clients see. Even with `portable: false`, a schema that uses shared schemas is sent in canonical
 * form, which includes them.
 */
export function advertise(
  written: SchemaObject,
  canonical: Canonical,
  portable: boolean,
  wrapped = false,
): SchemaObject {
  const { $defs, ...result } = canonical.schema;
  const schema = wrapped ? { type: "object", properties: { result }, required: ["result"], $defs } : canonical.schema;
  if (portable) return toPortable(schema);
  return { ...(wrapped || canonical.usesShared ? schema : written), type: "object" };
}

export function advertiseInput(written: SchemaObject, canonical: Canonical, portable: boolean): SchemaObject {
  const schema = advertise(written, canonical, portable);
  if (!portable) return schema;
  showAsIntegers(schema);
  return withBoundsTold(schema);
}

/**
 * The protocol gives prompt arguments no schema, so an argument without a description lists its enum's values there.
 */
export function promptArguments(input: SchemaObject): Dict[] {
  const required = requiredOf(input, input);
  return Object.entries(propertiesOf(input)).map(([name, schema]) => {
    const choices = choicesOf(input, schema).map(String);
    return {
      name,
      title: keywordOf(input, schema, "title"),
      description:
        keywordOf(input, schema, "description") ?? (choices.length > 0 ? `One of: ${listSome(choices)}` : undefined),
      required: required.includes(name) && keywordOf(input, schema, "default") === undefined,
    };
  });
}
