// Compares who is asked before an entry acts, and before what.

import type { Confirm, Entry } from "../../manifest/types.js";
import { unique } from "../../util/json.js";
import { type Difference, describeChange } from "./difference.js";

/** `unguarded` names the steps that may write before a step's question. `guarded` names the step and those after it. */
export type Confirms = Map<string, Confirm & { unguarded?: string[]; guarded?: string[] }>;

/** Those of an entry, which comes first, and of the tools that it calls, by their path in a report. */
export function confirmsOf(reached: Entry[]): Confirms {
  const confirms: Confirms = new Map();
  for (const [index, { name, confirm, action }] of reached.entries()) {
    const owner = index === 0 ? "" : ` of ${name}`;
    if (confirm) confirms.set(`confirm${owner}`, confirm);
    const steps = Object.entries(action.steps ?? {});
    for (const [position, [step, { confirm: own }]] of steps.entries()) {
      const unguarded = steps.slice(0, position).flatMap(([other, { isReadOnly }]) => (isReadOnly ? [] : other));
      const guarded = steps.slice(position).map(([other]) => other);
      if (own) confirms.set(`confirm of step ${step}${owner}`, { ...own, unguarded, guarded });
    }
  }
  return confirms;
}

/** Whether a caller with just these scopes is asked. Without any, no caller is let through. */
const asks = ({ unless }: Confirm, scopes: string[]) => !unless?.every((scope) => scopes.includes(scope));

export function diffConfirms(before: Confirms, after: Confirms): Difference[] {
  // A client that was asked before can answer. So only a caller who passed every question can be broken by one.
  const couldPass = [...before.values()].every(({ unless }) => unless);
  const passing = [...before.values()].flatMap(({ unless = [] }) => unless);
  return unique([...before.keys(), ...after.keys()]).flatMap((path): Difference[] => {
    const [was, is] = [before.get(path), after.get(path)];
    const breaking = is !== undefined && couldPass && asks(is, passing);
    const wording = describeChange(was?.ask, is?.ask);
    if (!was || !is) return [{ path, message: String(wording), breaking, ...(was && { weakens: true }) }];
    const found: Difference[] = wording ? [{ path, message: wording, breaking: false }] : [];
    if (describeChange(was.unless?.toSorted(), is.unless?.toSorted())) {
      const message = is.unless ? `now lets callers with ${is.unless.join(" ")} through` : "now asks every caller";
      found.push({ path, message, breaking, ...(is.unless && asks(was, is.unless) && { weakens: true }) });
    }
    for (const step of is.unguarded?.filter((name) => was.guarded?.includes(name)) ?? [])
      found.push({ path, message: `is now asked after the step "${step}" has run`, breaking: false, weakens: true });
    return found;
  });
}
