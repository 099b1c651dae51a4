// Variables of one name are shared, so their declarations become one.

import { type Diagnostic, diagnostic } from "../../util/diagnostic.js";
import { type Dict, own, unique } from "../../util/json.js";
import { mustBeSet, type Variable } from "../types.js";
import type { Origin } from "./read.js";

/** `inner` has what the included projects ask for. The including project's default, or its demand, wins. */
function merged(outer: Variable | undefined, inner: Variable[]): Variable {
  const all = outer ? [outer, ...inner] : inner;
  const description = all.find((variable) => variable.description)?.description;
  if (outer?.default !== undefined) return { description, default: outer.default };
  if (all.some(mustBeSet)) return { description };
  const fallback = inner.find((variable) => variable.default !== undefined)?.default;
  return fallback === undefined ? { description, optional: true } : { description, default: fallback };
}

/** One project's `secret: false` does not speak for another, whose variable may be a credential by its place. */
function secrecyOf(name: string, origins: Origin[]): boolean | undefined {
  const marks = origins.flatMap(({ manifest }) => own(manifest.env, name) ?? []).map(({ secret }) => secret);
  return marks.includes(true) || (marks.includes(undefined) ? undefined : false);
}

export function sharedVariables(
  top: Origin,
  others: Origin[],
  demandsOf: (origin: Origin) => Dict<Variable>,
  found: Diagnostic[],
): Dict<Variable> {
  const names = unique([top, ...others].flatMap((origin) => Object.keys(demandsOf(origin))));

  function variableIn(origin: Origin, name: string, isSettled: boolean): Variable | undefined {
    const outer = own(demandsOf(origin), name);
    const settles = isSettled || (outer !== undefined && (outer.default !== undefined || mustBeSet(outer)));
    const inner = origin.links.flatMap(({ include, origin: other }) => {
      const variable = variableIn(other, name, settles);
      return variable ? { variable, include } : [];
    });
    if (!outer && inner.length === 0) return undefined;
    const variable = merged(
      outer,
      inner.map((each) => each.variable),
    );
    const [first, ...rest] = inner.filter((each) => each.variable.default !== undefined);
    const rival = rest.find((each) => each.variable.default !== first?.variable.default);
    if (first && rival && !settles && variable.default !== undefined) {
      const message = `${first.include.from} and ${rival.include.from} share the variable ${name}, and give it different defaults`;
      const hint = "Declare it under `env:` in this project, with the one value that both are to get.";
      found.push(diagnostic(rival.include.place, { code: "bad-include", message, hint }));
    }
    return variable;
  }

  return Object.fromEntries(
    names.map((name) => [name, { ...variableIn(top, name, false), secret: secrecyOf(name, [top, ...others]) }]),
  );
}
