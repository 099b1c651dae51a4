// Arguments that the server adds to a tool, such as `cursor`. Clients see them in the input schema, and a stage reads
// them from `call.added`. They are no part of `entry.input`, so templates, code and other tools never meet them.

import { propertiesOf, requiredOf } from "../schema/inspect.js";
import { withMembers } from "../schema/members.js";
import type { SchemaObject } from "../schema/walk.js";
import { type Diagnostic, diagnostic } from "../util/diagnostic.js";
import { type Dict, mapValues } from "../util/json.js";
import { cursorArgument } from "./cursor.js";
import { fieldsArgument } from "./fields.js";
import type { AddedArgument, Load, Refusal } from "./syntax.js";
import { type Entry, mayWrite } from "./types.js";

const ADDED: Dict<AddedArgument> = {
  // It writes the output again, so it comes before any argument that adds to that.
  fields: fieldsArgument,
  cursor: cursorArgument,
};

export const addedArgumentKeys = () => mapValues(ADDED, ({ shape }) => shape);

/** The input that a client may send, in canonical form. */
export const inputForClients = ({ input, added }: Pick<Entry, "input" | "added">) =>
  added
    ? withMembers(
        input,
        mapValues(added, ({ schema }) => schema),
      )
    : input;

function refusalOf(entry: Entry, name: string): Refusal | undefined {
  if (Object.hasOwn(propertiesOf(entry.input), name) || requiredOf(entry.input, entry.input).includes(name))
    return [`it has an input named "${name}" already`, "Rename that input, or remove this key."];
  if (mayWrite(entry)) return ["it may write", "If it only reads, give it `annotations: { readOnlyHint: true }`."];
  return undefined;
}

/** Runs last at each load, since other files decide whether a tool only reads, and what its output is. */
export async function addArguments(load: Load): Promise<Diagnostic[]> {
  const found: Diagnostic[] = [];
  const all = Object.entries(ADDED);
  for (const entry of load.manifest.entries) {
    if (!entry.asked) continue;
    for (const [name, argument] of all) {
      const { setting, place } = entry.asked[name] ?? {};
      if (!setting) continue;
      const refusal = refusalOf(entry, name);
      const outcome = refusal ? { refusal } : await argument.add(entry, setting, load);
      if ("schema" in outcome) {
        entry.added = { ...entry.added, [name]: { setting, ...outcome } };
        entry.listing.inputSchema = withMembers(entry.listing.inputSchema as SchemaObject, { [name]: outcome.schema });
      } else if (place) {
        const [reason, hint] = outcome.refusal;
        const message = `"${entry.name}" cannot have \`${name}\`, since ${reason}`;
        found.push(diagnostic(place, { code: "bad-value", message, hint }));
      }
    }
  }
  return found;
}
