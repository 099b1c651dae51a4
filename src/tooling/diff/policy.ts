// Compares what a caller meets on the way to an entry's value, including in the tools that its `call` bindings reach.

import { type Action, type Entry, type Manifest, toolsByName } from "../../manifest/types.js";
import { unique } from "../../util/json.js";
import type { Rate } from "../../util/units.js";
import { type Confirms, confirmsOf, diffConfirms } from "./confirms.js";
import { type Difference, describeChange, diffField } from "./difference.js";

export interface Policy {
  scopes: string[];
  /** By masked field, the scopes that reveal it, or null if none do. */
  masks: Map<string, string[] | null>;
  confirms: Confirms;
  rateLimit?: string;
  middleware?: string[];
}

export const describeRate = (rate?: Rate) => rate && `${rate.calls} in ${rate.seconds} s`;

const withSteps = ({ action }: Entry): Action[] => [action, ...Object.values(action.steps ?? {})];

export function policyReader({ entries }: Pick<Manifest, "entries">): (entry: Entry) => Policy {
  const tools = toolsByName(entries);
  return (entry) => {
    const reached = new Set([entry]);
    // This loop also visits the tools that it adds.
    for (const each of reached) {
      for (const tool of withSteps(each).flatMap(({ callee }) => (callee && tools.get(callee.tool)) ?? []))
        reached.add(tool);
    }
    const all = [...reached];
    const masks: Policy["masks"] = new Map();
    for (const { fields, unless } of all.flatMap(withSteps).flatMap((action) => action.masks ?? [])) {
      for (const field of fields.map((name) => name.toLowerCase())) {
        const known = masks.get(field);
        masks.set(field, known === null || !unless ? null : unique([...(known ?? []), ...unless]).sort());
      }
    }
    return {
      scopes: unique(all.flatMap(({ scopes = [] }) => scopes)),
      masks,
      confirms: confirmsOf(all),
      rateLimit: describeRate(entry.rateLimit),
      // The path to an included project differs from copy to copy, and its name does not.
      middleware: entry.middleware?.map((reference, index) => {
        const project = entry.middlewareProjects?.[index];
        return project ? reference.replace(`${project.path}/`, () => `${project.name}:`) : reference;
      }),
    };
  };
}

function diffMasks(before: Policy["masks"], after: Policy["masks"]): Difference[] {
  return unique([...before.keys(), ...after.keys()]).flatMap((field): Difference | Difference[] => {
    const [was, is] = [before.get(field), after.get(field)];
    if (!describeChange(was, is)) return [];
    if (is === undefined)
      return { path: "mask", message: `no longer hides "${field}"`, breaking: false, weakens: true };
    const message = `now hides "${field}" from ${is ? `callers without ${is.join(" ")}` : "every caller"}`;
    const hidesMore = was === undefined || (was !== null && (is === null || is.some((scope) => !was.includes(scope))));
    const showsMore = is !== null && was !== undefined && (was === null || was.some((scope) => !is.includes(scope)));
    return { path: "mask", message, breaking: hidesMore, ...(showsMore && { weakens: true }) };
  });
}

export function diffPolicies(before: Policy, after: Policy): Difference[] {
  const scopes = (a: Policy, b: Policy, verb: string, breaking: boolean) =>
    a.scopes
      .filter((scope) => !b.scopes.includes(scope))
      .map(
        (scope): Difference => ({
          path: "scopes",
          message: `${verb} "${scope}"`,
          breaking,
          ...(!breaking && { weakens: true }),
        }),
      );
  return [
    ...scopes(after, before, "now include", true),
    ...scopes(before, after, "no longer include", false),
    ...diffConfirms(before.confirms, after.confirms),
    ...diffMasks(before.masks, after.masks),
    ...diffField("rateLimit", before.rateLimit, after.rateLimit),
    ...diffField("middleware", before.middleware, after.middleware),
  ];
}
