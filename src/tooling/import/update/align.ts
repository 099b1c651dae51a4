// Converts the new document under the names that the project now uses, and lines its declarations up with the author's.

import { NO_NOTES } from "../../../bindings/http/openapi/document.js";
import { UserError } from "../../../util/errors.js";
import type { Dict } from "../../../util/json.js";
import { apiName, type Conversion, convert, type Declaration, keyOf, namesFor, routeOf } from "../openapi/convert.js";
import { copyPath } from "../openapi/copy.js";
import type { OpenApiOptions } from "../openapi/index.js";
import { filterOperations, listOperations, passes, snakeCase } from "../openapi/operations.js";
import { MAIN_URL } from "../openapi/sources.js";
import { type Base, type BaseRecord, digestsOf } from "./base.js";
import { earlierArguments } from "./earlier.js";
import { findInProject, operationName, recordsOf, toolsOf } from "./match.js";
import { idOf, type Project, sourceOf, usedBy, type Written } from "./project.js";

/** One declaration in the base, the project and the new document. Any two may lack it. */
export interface Versions {
  base?: BaseRecord;
  ours?: Written;
  theirs?: Declaration;
  /** Set if this run's `--operations` or `--url` asks for it, which overrides what the author did before. */
  isAsked?: boolean;
}

export interface Aligned {
  head: Omit<Base, "records">;
  /** The path of the document's copy. */
  copy: string;
  all: Versions[];
  /** The route of each operation in the document, imported or not. */
  routes: string[];
  skipped: string[];
}

/** Stands in for the `--url` of an earlier import, which was not recorded. It is never written. */
const UNRECORDED_URL = "https://unrecorded.invalid";

export function align(
  root: string,
  document: Dict,
  project: Project,
  folder: string,
  base: Base | undefined,
  options: OpenApiOptions,
): Aligned {
  const { url, tags, operations } = options;
  const records = base?.records ?? [];
  const title = apiName(document);
  const given = !base || tags || operations ? [{ tags, operations }] : [];
  const filters = [
    ...new Map([...(base?.filters ?? []), ...given].map((each) => [JSON.stringify(each), each])).values(),
  ];
  const api = base?.api ?? snakeCase(folder.replace(/.*\//, ""), title);
  const head = { api, title, hasUrl: url !== undefined || base?.hasUrl === true, filters };

  const copy = copyPath(api, root);

  const declared = [...project.declared.values()];
  const found = findInProject(records, project);
  const claimed = new Set(found.values());
  const isInFolder = ({ file }: Written) => file.startsWith(`${folder}/`);
  const sources = declared.filter(
    (each) => each.section === "sources" && (base ? claimed.has(each) : isInFolder(each)),
  );
  /** Tools of this API that have no record: all of them if there is no base, and else those that the author wrote. */
  const unrecorded = declared.filter(
    (each) =>
      each.section === "tools" &&
      !claimed.has(each) &&
      (sources.some(({ name }) => name === sourceOf(each.value)) || (!base && isInFolder(each))),
  );
  // With no base, a variable or a schema of this import is known by its name alone.
  const reachable = new Set([...sources, ...unrecorded].flatMap(({ value }) => usedBy(value)));
  const adoptable = declared.filter(
    (each) => !base && ["env", "schemas"].includes(each.section) && (isInFolder(each) || reachable.has(idOf(each))),
  );

  let [recorded, adopted] = [new Map<string, BaseRecord>(), new Map<string, Written>()];
  function run(sourceNames = new Map<string, string>()) {
    const taken = [...declared.filter((each) => !adoptable.includes(each)), ...records];
    const names = namesFor((section) => taken.filter((each) => each.section === section).map(({ name }) => name));
    const keepName = (record: BaseRecord, key: string) => {
      const name = found.get(record)?.name ?? (project.declared.has(idOf(record)) ? undefined : record.name);
      if (name) names[record.section].given.set(key, name);
    };
    for (const record of records.filter(({ section }) => section !== "tools"))
      for (const key of record.keys) keepName(record, key);
    for (const [key, name] of sourceNames) names.sources.given.set(key, name);
    const conversion: Conversion = {
      api,
      copy,
      url: url ?? (head.hasUrl ? UNRECORDED_URL : undefined),
      names,
      choose(all) {
        // This reports a tag or an operation that the document does not have.
        filterOperations(all, options);
        const known = [recordsOf(all, records), toolsOf(all, base ? [] : unrecorded)];
        if (known.every(({ size }) => size === 0) && (base || unrecorded.length > 0))
          throw new UserError(`Nothing was written, because the document has none of the operations in ${folder}.`);
        return all.filter(
          (each) => known.some((map) => map.has(keyOf(each))) || filters.some((it) => passes(it, each)),
        );
      },
      beforeNaming(chosen) {
        recorded = recordsOf(chosen, records);
        adopted = toolsOf(
          chosen.filter((each) => !recorded.has(keyOf(each))),
          unrecorded,
        );
        for (const [key, record] of recorded) keepName(record, key);
        for (const [key, { name }] of adopted) names.tools.given.set(key, name);
      },
      earlierArguments(key) {
        const [record, own] = [recorded.get(key), adopted.get(key)];
        // A tool that the author deleted comes back as a new import would write it.
        if (record && found.has(record)) return earlierArguments(record.digests);
        return own && earlierArguments(digestsOf(own.value));
      },
    };
    return convert(document, conversion);
  }

  const first = run();
  const converted = base ? first : run(sourcesInUse(first.declarations, adopted));
  const { declarations, skipped } = converted;
  const selected = new Set(converted.operations.filter((each) => passes(options, each)).map(keyOf));
  const all = declarations.map((theirs): Versions => {
    const { section, keys } = theirs;
    const record =
      section === "tools"
        ? recorded.get(keys[0] ?? "")
        : records.find((each) => each.section === section && each.keys.some((key) => keys.includes(key)));
    if (url === undefined && head.hasUrl && keys.includes(MAIN_URL)) theirs.value = {};
    const ours = record ? found.get(record) : project.declared.get(idOf(theirs));
    const isSelected = section === "tools" && selected.has(keys[0] ?? "");
    if (isSelected && tags && !operations && record && !ours)
      skipped.push(`${idOf(theirs)}: you deleted it; to bring it back, give --operations ${operationName(theirs)}`);
    const isAsked = keys.includes(MAIN_URL) ? url !== undefined : isSelected && operations !== undefined;
    return { base: record, ours, theirs, isAsked };
  });
  const [kept, matched] = [new Set(all.map((each) => each.base)), new Set(all.map(({ ours }) => ours))];
  all.push(
    ...records.filter((record) => !kept.has(record)).map((record) => ({ base: record, ours: found.get(record) })),
  );
  if (!base) all.push(...unrecorded.filter((ours) => !matched.has(ours)).map((ours) => ({ ours })));
  const routes = listOperations(document, NO_NOTES).map(({ method, path }) => routeOf(method, path));
  return { head, copy, all, routes, skipped };
}

/**
 * With no base, a source's name does not tell which server and credentials it was made for. Its tools do, so each key
 * gets the source that most of its tools use.
 */
function sourcesInUse(declarations: Declaration[], adopted: Map<string, Written>): Map<string, string> {
  const names = new Map<string, string>();
  for (const { name, keys } of declarations.filter(({ section }) => section === "sources")) {
    const used = declarations
      .filter(({ section, value }) => section === "tools" && sourceOf(value) === name)
      .flatMap((tool) => sourceOf(adopted.get(tool.keys[0] ?? "")?.value) ?? []);
    const usual = commonest(used);
    for (const key of usual ? keys : []) names.set(key, usual as string);
  }
  return names;
}

export function commonest(names: string[]): string | undefined {
  const counts = new Map<string, number>();
  for (const name of names) counts.set(name, (counts.get(name) ?? 0) + 1);
  return [...counts].sort(([, a], [, b]) => b - a)[0]?.[0];
}
