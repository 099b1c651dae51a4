import { isDeepStrictEqual } from "node:util";
import { inputForClients } from "../../manifest/added-arguments.js";
import { namedEntries } from "../../manifest/projects.js";
import type { Entry, Kind, Manifest } from "../../manifest/types.js";
import { features } from "../../node/features.js";
import { type Dict, isObject, omit, own, unique } from "../../util/json.js";
import { diffAuth } from "./auth.js";
import { diffCallerHeaders } from "./caller-headers.js";
import { type Difference, diffField } from "./difference.js";
import { diffDefaultFields } from "./fields.js";
import { diffHeaders } from "./headers.js";
import { diffLogins } from "./logins.js";
import { describeRate, diffPolicies, type Policy, policyReader } from "./policy.js";
import { diffSchemas } from "./schemas.js";

export interface Change extends Difference {
  kind: Kind | "server";
  name: string;
}

/** These keys of a listing are skipped, because they derive from fields of the entry that are compared directly. */
const DERIVED = ["inputSchema", "outputSchema", "arguments", "uri", "uriTemplate"];

/** Lists every change that a client can see, breaking ones first. Without `before`, every entry is new. */
export function diffManifests(before: Manifest | undefined, after: Manifest): Change[] {
  const changes: Change[] = [];
  const add = ({ kind, name }: Pick<Change, "kind" | "name">, differences: Difference[]) =>
    changes.push(...differences.map((difference) => ({ kind, name, ...difference })));

  // Clients read a resource by its URI, so a renamed resource is matched by URI.
  const byUri = new Map(after.entries.filter(({ uri }) => uri).map((entry) => [entry.uri, entry]));
  const byName = new Map(namedEntries(after).map((entry) => [`${entry.kind} ${entry.name}`, entry]));
  const added = new Set(after.entries.filter(({ internal }) => !internal));
  const [oldPolicy, newPolicy] = [policyReader(before ?? { entries: [] }), policyReader(after)];
  for (const old of before?.entries.filter(({ internal }) => !internal) ?? []) {
    const entry = byUri.get(old.uri) ?? byName.get(`${old.kind} ${old.name}`);
    if (entry && !entry.internal) {
      add(entry, diffEntry(old, entry, oldPolicy(old), newPolicy(entry)));
      added.delete(entry);
    } else add(old, [{ path: "", message: entry ? "was removed: it is now internal" : "was removed", breaking: true }]);
  }
  for (const entry of added) add(entry, [{ path: "", message: "was added", breaking: false }]);
  if (before) {
    const differences = [
      ...diffFields(serverOf(before), serverOf(after)),
      ...diffAuth(before.auth, after.auth),
      ...diffSources(before, after),
      ...diffLogins(before, after),
      ...diffCallerHeaders(before, after),
    ];
    add({ kind: "server", name: after.server.info.name }, differences);
  }
  return changes.sort((a, b) => Number(b.breaking) - Number(a.breaking));
}

// The name is not compared, because it defaults to the folder's name, which differs between two copies of a project.
const serverOf = ({ server }: Manifest) => ({
  ...omit(server.info, ["name", "version"]),
  instructions: server.instructions,
  rateLimit: describeRate(server.rateLimit),
});

/** A changed source may give other answers under the same schemas. Its values are not shown, since one may be a secret. */
function diffSources(before: Manifest, after: Manifest): Difference[] {
  return Object.entries(after.sources)
    .filter(([name, source]) => !isDeepStrictEqual(own(before.sources, name) ?? source, source))
    .map(([name]) => ({ path: `sources.${name}`, message: "was changed", breaking: false }));
}

function diffFields(before: Dict, after: Dict, prefix = ""): Difference[] {
  return unique([...Object.keys(before), ...Object.keys(after)]).flatMap((key) => {
    const [was = {}, is = {}] = [before[key], after[key]];
    if (isObject(was) && isObject(is)) return diffFields(was, is, `${prefix}${key}.`);
    return diffField(prefix + key, before[key], after[key], prefix + key === "mimeType");
  });
}

function diffEntry(before: Entry, after: Entry, was: Policy, is: Policy): Difference[] {
  return [
    ...diffField("uri", before.uri, after.uri, true),
    ...diffField("as", before.as, after.as, true),
    ...diffPolicies(was, is),
    ...features.extensions
      .flatMap(({ isBreaking = {} }) => Object.entries(isBreaking))
      .flatMap(([key, breaks]) =>
        diffField(key, before.settings?.[key], after.settings?.[key], breaks(after.settings?.[key])),
      ),
    ...diffFields(omit(before.listing, DERIVED), omit(after.listing, DERIVED)),
    ...diffSchemas("input", inputForClients(before), inputForClients(after)),
    ...diffHeaders(before, after),
    ...diffOutput(before, after),
    ...diffDefaultFields(before, after),
  ];
}

function diffOutput(before: Entry, after: Entry): Difference[] {
  const whole = (message: string, breaking: boolean) => [{ path: "output", message, breaking }];
  if (!before.output) return after.output ? whole("was added", false) : [];
  if (!after.output) return whole("was removed", true);
  if (before.wrapsOutput !== after.wrapsOutput) {
    return whole(`${after.wrapsOutput ? "now" : "no longer"} travels as { result }`, true);
  }
  return diffSchemas("output", before.output, after.output);
}
