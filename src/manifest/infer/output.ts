// A tool's `output`: checks one that is written, and derives one for `output: infer`.

import { canonicalize } from "../../schema/canonical.js";
import { typesOf } from "../../schema/inspect.js";
import { withPartialItems } from "../../schema/partial.js";
import { asObject, type Schema, type SchemaObject } from "../../schema/walk.js";
import type { Report } from "../../util/diagnostic.js";
import { formatPath, own, type Path } from "../../util/json.js";
import { advertise } from "../listing.js";
import type { Entry } from "../types.js";
import { typeOfRoot } from "./actions.js";
import { mismatches } from "./mismatch.js";
import { toSchema } from "./to-schema.js";
import type { Type } from "./type.js";

/** Where a part of the value is described, as far as that is written in place. */
function placeIn(schema: Schema | undefined, [key, ...rest]: Path): Path {
  if (key === undefined || typeof schema !== "object") return [];
  if (typeof key === "number") return ["items", ...placeIn(schema.items, rest)];
  return ["properties", key, ...placeIn(own(schema.properties, key), rest)];
}

export function checkOutput(output: SchemaObject, value: Type, report: Report, hasDecimals: boolean): void {
  for (const { path, message, ...rest } of mismatches(value, typeOfRoot(output), { hasDecimals })) {
    const subject = path.length > 0 ? `"${formatPath(path).replaceAll("[0]", "[]")}"` : "the value";
    report(["output", ...placeIn(output, path)], {
      ...rest,
      code: "bad-output",
      message: `${subject} ${message}`,
      atKey: true,
    });
  }
}

/** Drops the definitions that are not used. */
const pruned = (schema: SchemaObject) => canonicalize(schema, { get: () => undefined, names: () => [] }, () => {});

/** Tells clients that the items at `path` may lack any key. The tool's own code is still held to `output`. */
export function loosenOutput(entry: Entry, output: SchemaObject, path: string[]): void {
  const loose = pruned(withPartialItems(output, path));
  entry.outputForClients = loose.schema;
  entry.listing.outputSchema = advertise(loose.schema, loose, !entry.isVerbatim, entry.wrapsOutput);
}

export function setOutput(entry: Entry, type: Type): void {
  // A column that a table gains must fail no call, and a list may be cut.
  const { schema, root } = toSchema(type, true);
  const output = pruned({ ...asObject(schema), ...root });
  entry.output = output.schema;
  entry.wrapsOutput = String(typesOf(output.schema, output.schema)) !== "object" || undefined;
  entry.listing.outputSchema = advertise(output.schema, output, !entry.isVerbatim, entry.wrapsOutput);
}
