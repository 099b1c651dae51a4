// An argument and its place in the request are merged apart, so a conflict over one can leave the other doing nothing.

import { dictOf } from "../../../bindings/http/openapi/document.js";
import { referencesIn } from "../../../manifest/template.js";
import { omit, toList, valueAt } from "../../../util/json.js";
import { withEdit } from "./yaml-file.js";

const propertiesOf = (tool: unknown) => dictOf(valueAt(tool, ["input", "properties"]));

export const hasArgument = (tool: unknown, name: string) => Object.hasOwn(propertiesOf(tool), name);

/** To delete a tool's `input` is to delete each of its arguments. So where the others have one, it merges as empty. */
export function withInputOf(tool: unknown, others: unknown[]): unknown {
  const hasInput = (version: unknown) => valueAt(version, ["input"]) !== undefined;
  return !hasInput(tool) && others.every(hasInput) ? withEdit(tool, ["input", "properties"], {}) : tool;
}

function unsent(tool: unknown): string[] {
  const used = referencesIn(valueAt(tool, ["http"])).filter(({ path }) => path[0] === "input");
  return Object.keys(propertiesOf(tool)).filter((name) => !used.some(({ path }) => (path[1] ?? name) === name));
}

/** The arguments that a merge leaves out of the request, other than those that the author had left out. */
export function newlyUnsent(before: unknown, after: unknown): string[] {
  const known = unsent(before);
  return unsent(after).filter((name) => !known.includes(name));
}

/** `ours` is the tool that the result will be merged into. */
export function withoutArguments(tool: unknown, names: string[], ours: unknown): unknown {
  if (names.length === 0) return tool;
  const properties = omit(propertiesOf(tool), names);
  const required = toList(valueAt(tool, ["input", "required"])).filter((name) => !names.includes(String(name)));
  const input = { ...(required.length > 0 && { required }), properties };
  const isNeeded = Object.keys(properties).length > 0 || valueAt(ours, ["input"]) !== undefined;
  return withEdit(tool, ["input"], isNeeded ? input : undefined);
}
