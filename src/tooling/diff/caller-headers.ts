import { requestHeaderOf } from "../../manifest/request-headers.js";
import { isCallers, nameOf, referencesIn } from "../../manifest/template.js";
import type { SourceTraits } from "../../manifest/traits.js";
import { actionsOf, type Manifest } from "../../manifest/types.js";
import { own, unique } from "../../util/json.js";
import type { Difference } from "./difference.js";

/** For each header of a source, and for each of its alternatives, what a caller must bring. */
const needsOf = ({ callerHeaders = {} }: SourceTraits): string[][][] =>
  Object.values(callerHeaders).map((choices) =>
    choices.map((choice) =>
      referencesIn(choice)
        .filter(isCallers)
        .map((each) => (requestHeaderOf(each) ? `the header ${requestHeaderOf(each)}` : `the claim ${nameOf(each)}`)),
    ),
  );

/** A source breaks a caller who had enough for it before, and now has not. */
export function diffCallerHeaders(before: Manifest, after: Manifest): Difference[] {
  return Object.entries(after.sourceTraits).flatMap(([name, traits]) => {
    const old = own(before.sourceTraits, name);
    const was = needsOf(old ?? {});
    const isMet = (choices: string[][], brought: string[]) =>
      choices.some((choice) => choice.every((need) => brought.includes(need)));
    const broken = needsOf(traits).filter(
      (choices) => !isMet(choices, []) && !was.some((earlier) => earlier.every((brought) => isMet(choices, brought))),
    );
    // A new source matters only to the entries that were there before.
    const isUsed = old !== undefined || isUsedByOldEntry(name, before, after);
    return (isUsed ? broken : []).map((choices) => {
      const needs = unique(choices.map((choice) => choice.join(" and "))).join(", or ");
      return { path: `sources.${name}`, message: `now needs ${needs}`, breaking: true };
    });
  });
}

const isUsedByOldEntry = (source: string, before: Manifest, after: Manifest) =>
  after.entries.some(
    (entry) =>
      actionsOf(entry).some(({ traits }) => traits.source === source) &&
      before.entries.some(({ kind, name }) => kind === entry.kind && name === entry.name),
  );
