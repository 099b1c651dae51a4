// What `cursor: true` adds to a tool's schemas. `app/cursor/` does the work.

import { propertiesOf, typesOf } from "../schema/inspect.js";
import { withMembers } from "../schema/members.js";
import type { SchemaObject } from "../schema/walk.js";
import { type Dict, mapValues, own } from "../util/json.js";
import { flag } from "./shape.js";
import type { AddedArgument } from "./syntax.js";
import type { Entry } from "./types.js";

const ARGUMENT = {
  type: "string",
  description: "To get the rest of a result: its nextCursor, with the other arguments unchanged.",
};

/** What a result that was cut gains. */
export const CURSOR_MEMBERS = {
  truncated: { type: "boolean" },
  nextCursor: { type: "string", description: "Pass it as cursor to get more." },
} satisfies Dict<SchemaObject>;

/** The members that a tool's `output` declares at the top of its structured content. */
export const declaredMembers = ({ output, wrapsOutput }: Entry) => (output && !wrapsOutput ? propertiesOf(output) : {});

export const cursorArgument: AddedArgument = {
  shape: flag("Gives a read-only tool a `cursor` argument, with which a caller reads on where a result was cut."),
  add(entry) {
    const { output, listing } = entry;
    if (!output) return { schema: ARGUMENT };
    const declared = declaredMembers(entry);
    const mayBeTrue = typesOf(output, own(declared, "truncated") ?? true)?.includes("boolean") ?? true;
    const taken = "nextCursor" in declared ? "nextCursor" : !mayBeTrue && "truncated";
    if (taken)
      return { refusal: [`its output has a "${taken}" of its own`, "Rename that member, or remove this key."] };
    const missing = mapValues<SchemaObject, SchemaObject>(CURSOR_MEMBERS, (schema, name) =>
      name in declared ? undefined : schema,
    );
    listing.outputSchema = withMembers(listing.outputSchema as SchemaObject, missing);
    return { schema: ARGUMENT };
  },
};
