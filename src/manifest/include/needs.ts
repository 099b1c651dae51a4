// Works out the sources and variables that the included entries need. No one can tell what code will use, so code
// needs all of its project's, less those that are there for entries that were left out.

import { type Dict, mapValues, omit, pick, unique } from "../../util/json.js";
import { referencesIn } from "../template.js";
import { actionsOf, type Entry, type Manifest, parseModule, type Variable } from "../types.js";

/** What a project's entries are to the server. */
export interface Reach {
  /** Those that it serves, and the tools that their `call` bindings lead to. */
  needed: Entry[];
  /** Those, and the tools that their code could call. */
  reached: Entry[];
  /** Whether any of its handlers or middleware can run. */
  runsCode: boolean;
}

export interface Needs {
  /** The project, with only what the server can come to use. */
  manifest: Manifest;
  /** Those of its sources and variables that only code could reach. The server starts without them. */
  spareSources: string[];
  spareVariables: string[];
}

export function sourcesOf(entries: Entry[], { sources }: Manifest): string[] {
  const named = entries
    .flatMap(actionsOf)
    .flatMap(({ traits, beside = {} }) => [traits.source, ...Object.values(beside)]);
  return Object.keys(sources).filter((name) => named.includes(name));
}

function variablesOf(entries: Entry[], sources: string[], manifest: Manifest, more?: unknown): string[] {
  const written = entries.map((entry) => omit(entry, ["listing", "input", "output", "tests"]));
  const references = referencesIn([written, pick(manifest.sources, sources), more]);
  return unique(references.flatMap(({ path: [scope, name = ""] }) => (scope === "env" ? name : [])));
}

const without = (names: string[], others: string[]) => names.filter((name) => !others.includes(name));

export function needsOf(whole: Manifest, { needed, reached, runsCode }: Reach): Needs {
  const setup = runsCode || reached.length > 0 ? whole.setup : undefined;
  const [allSources, namedSources] = [Object.keys(whole.sources), sourcesOf(needed, whole)];
  const sources = runsCode ? allSources : sourcesOf(reached, whole);
  const spareSources = without(sourcesOf(whole.entries, whole), namedSources).filter((name) => sources.includes(name));

  const used = variablesOf(needed, without(sources, spareSources), whole);
  const variables = runsCode || setup ? Object.keys(whole.env) : variablesOf(reached, sources, whole);
  const spareVariables = without(variablesOf(whole.entries, allSources, whole, whole.auth), used);

  const only = <T>(dict: Dict<T>, names: string[]) => pick(dict, names) as Dict<T>;
  const manifest: Manifest = {
    ...whole,
    setup,
    entries: reached,
    env: only(whole.env, variables),
    sources: only(whole.sources, sources),
    sourcePlaces: only(whole.sourcePlaces, sources),
    sourceTraits: only(whole.sourceTraits, sources),
    dependencies: whole.dependencies.filter(
      ({ path, exported }) =>
        exported === undefined || runsCode || (setup !== undefined && parseModule(setup).path === path),
    ),
  };
  return { manifest, spareSources, spareVariables };
}

/** The variables as the including project must supply them. */
export const demandedBy = ({ manifest, spareVariables }: Needs): Dict<Variable> =>
  mapValues(manifest.env, (variable, name) =>
    spareVariables.includes(name) && variable.default === undefined ? { ...variable, optional: true } : variable,
  );
