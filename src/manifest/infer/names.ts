// Finds the names that a value does not have.

import type { Finding } from "../../util/diagnostic.js";
import { unique } from "../../util/json.js";
import { suggest } from "../../util/text.js";
import type { Reference } from "../template.js";
import { type Case, describeCases, INTEGER, mapCases, NEVER, type ObjectCase, type Type, unknown } from "./type.js";

export const lacks = ({ members, others, isListed }: ObjectCase, name: string) =>
  !members.has(name) && (!others || isListed === true);

/** A finding is an error only if it cannot be false. */
export const severityOf = (isCertain: boolean, cases: Case[]): Finding["severity"] =>
  isCertain && !cases.some(({ isFromDocument }) => isFromDocument) ? "error" : "warning";

/** A finding, if no value of this type has a member of this name. `inList` tells how to reach into a list. */
export function missingName(type: Type, name: string, inList: string): Finding | undefined {
  const cases = type.cases.filter(({ kind }) => kind !== "null");
  if (cases.length === 0 || cases.some((each) => each.kind === "any" || (each.kind === "object" && !lacks(each, name))))
    return undefined;
  const objects = cases.filter((each) => each.kind === "object");
  const isClosed = objects.every(({ others }) => !others);
  const found = { code: "unknown-name", severity: severityOf(isClosed, cases) };
  if (objects.length === 0) {
    const hint = cases.some(({ kind }) => kind === "array") ? inList : "Only an object has names.";
    return { ...found, message: `there is no "${name}" in ${describeCases(cases)}`, hint };
  }
  const names = unique(objects.flatMap(({ members }) => [...members.keys()]));
  const lister = cases.some(({ isFromDocument }) => isFromDocument) ? "the API's document" : "the value's schema";
  const message = found.severity === "error" ? `the value has no "${name}"` : `${lister} lists no "${name}"`;
  return { ...found, message, hint: suggest(name, names) };
}

/** The type of what a reference names, given that of its scope, and the finding if it names nothing. */
export function followReference(scope: Type, { path, text }: Reference): { type: Type; finding?: Finding } {
  let type = scope;
  for (const name of path.slice(1)) {
    const isOfList = /^(\d+|length)$/.test(name);
    const isFound = isOfList && type.cases.some(({ kind }) => kind === "array");
    const missing = isFound ? undefined : missingName(type, name, `Pick an item, as in [0].${name}.`);
    if (missing) return { type: unknown(missing), finding: { ...missing, message: `${text}: ${missing.message}` } };
    type = mapCases(type, (each) => {
      if (each.kind === "array" && isOfList) return name === "length" ? INTEGER : each.items;
      return each.kind === "object" ? (each.members.get(name) ?? each.others ?? NEVER) : NEVER;
    });
  }
  return { type };
}
