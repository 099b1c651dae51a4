// Joins a project and those that it includes into one manifest. It is imported only if there is an `include`.

import { join } from "node:path";
import { type Diagnostic, diagnostic } from "../../util/diagnostic.js";
import { type Dict, mapValues, own, pick, unique } from "../../util/json.js";
import { memoize } from "../../util/memoize.js";
import { suggest } from "../../util/text.js";
import { pathFrom } from "../projects.js";
import type { Syntax } from "../syntax.js";
import { referencesIn } from "../template.js";
import type { Entry, Loaded, Manifest, Project } from "../types.js";
import { adopt } from "./adopt.js";
import { type FindInclude, finderFor } from "./find.js";
import { demandedBy, type Needs, needsOf, sourcesOf } from "./needs.js";
import { type Alone, distinct, type LoadAlone, type Origin, readOrigins } from "./read.js";
import { codeIn, reachedFrom, type Taken, toolsOf, type Use, useOf } from "./take.js";
import { sharedVariables } from "./variables.js";

export async function joinIncluded(first: Alone, load: LoadAlone, syntax: Syntax, find?: FindInclude): Promise<Loaded> {
  const found: Diagnostic[] = [];
  const { root, dotenv = join(root, ".env") } = first.manifest;
  const { top, others } = await readOrigins(first, load, find ?? finderFor(root), found);
  const served = useOf(top, [], found);
  const [needed, reached] = [reachedFrom(served.known, false), reachedFrom(served.known, true)];
  const withCode = new Set([...reached].flatMap(codeIn).map(({ origin }) => origin));

  const needs = memoize((origin: Origin): Needs => {
    if (origin === top) return { manifest: top.manifest, spareSources: [], spareVariables: [] };
    const own = (items: Set<Taken>) =>
      unique([...items].flatMap(({ entry, use }) => (use.origin === origin ? entry : [])));
    // No project but the one that is served has an env file.
    const whole = { ...origin.manifest, dotenv };
    return needsOf(whole, { needed: own(needed), reached: own(reached), runsCode: withCode.has(origin) });
  });

  const described = memoize((origin: Origin): Project => {
    const { name, path, links } = origin;
    const { manifest } = needs(origin);
    const sources = mapValues(manifest.sources, (_, source) => (origin === top ? source : `${name}:${source}`));
    const includes = Object.fromEntries(links.map((link) => [link.include.from, link.origin.manifest.root]));
    return { name, path, manifest, sources, tools: {}, includes };
  });

  const [isKnown, taken] = [new Set(served.known), new Set<string>()];
  const aliases = new Map<Taken, string>();
  for (const item of reached)
    if (!isKnown.has(item)) aliases.set(item, distinct(`${item.use.origin.name}:${item.entry.name}`, taken));
  const projectIn = memoize((use: Use): Project => {
    const tools = toolsOf(use).filter((item) => reached.has(item));
    const names = tools.map((item) => [item.entry.name, aliases.get(item) ?? item.entry.name]);
    return { ...described(use.origin), tools: Object.fromEntries(names) };
  });
  const projectOf = (use: Use) => (use === served ? undefined : projectIn(use));
  // A tool that only code could call may never run, so what is wrong with it stops nothing.
  const entries = [...reached].map((item) =>
    adopt(item, { syntax, projectOf, alias: aliases.get(item), found: needed.has(item) ? found : [] }),
  );

  const [self, included] = [projectIn(served), others.map(described)];
  const all = [self, ...included];
  const bySource = <T>(pick: (manifest: Manifest) => Dict<T>): Dict<T> =>
    Object.fromEntries(
      all.flatMap(({ manifest, sources }) =>
        Object.entries(pick(manifest)).map(([name, value]) => [sources[name], value]),
      ),
    );
  const paths = (key: "reads" | "folders") =>
    all.flatMap((project) => project.manifest[key].map((path) => pathFrom(project, path)));
  const manifest: Manifest = {
    ...top.manifest,
    own: self,
    included,
    entries,
    env: sharedVariables(
      top,
      others,
      memoize((origin) => demandedBy(needs(origin))),
      found,
    ),
    sources: bySource(({ sources }) => sources),
    sourcePlaces: bySource(({ sourcePlaces }) => sourcePlaces),
    sourceTraits: bySource(({ sourceTraits }) => sourceTraits),
    spareSources: others.flatMap((origin) => needs(origin).spareSources.map((name) => `${origin.name}:${name}`)),
    dependencies: all.flatMap((project) =>
      project.manifest.dependencies.map((dependency) => ({
        ...dependency,
        path: pathFrom(project, dependency.path),
        ...(project !== self && { includedFrom: project.name }),
      })),
    ),
    reads: paths("reads"),
    folders: paths("folders"),
  };
  found.push(...unknownReplies(manifest, top.manifest.entries), ...claimsWithoutAuth(manifest, [...needed]));
  // A project that is reached by two ways has its faults found twice.
  return { manifest, diagnostics: [...new Map(found.map((each) => [JSON.stringify(each), each])).values()] };
}

/** A test names an included source as `project:source`, which its own file cannot check. */
function unknownReplies({ sources }: Manifest, entries: Entry[]): Diagnostic[] {
  return entries
    .flatMap(({ tests = {} }) => Object.values(tests))
    .flatMap(({ replies = {}, place }) =>
      Object.keys(replies)
        .filter((name) => name.includes(":") && !own(sources, name))
        .map((name) => {
          const hint = suggest(name, Object.keys(sources));
          return diagnostic(place, { code: "bad-test", message: `there is no source "${name}"`, hint });
        }),
    );
}

/** An entry may refer to a claim itself, or leave that to a source, as in its `headers` or `settings`. */
function needsClaims({ entry, use }: Taken): boolean {
  const { manifest } = use.origin;
  const references = referencesIn(pick(manifest.sources, sourcesOf([entry], manifest)));
  return entry.claims !== undefined || references.some(({ path: [scope] }) => scope === "user");
}

function claimsWithoutAuth({ auth }: Manifest, needed: Taken[]): Diagnostic[] {
  return (auth ? [] : needed).filter(needsClaims).flatMap(({ entry, layers: [outermost] }) => {
    if (!outermost) return [];
    const message = `"${entry.name}" needs a caller who has signed in, and an included project's \`auth\` is ignored`;
    const hint = "Add `auth:` to this project, or leave the entry out with `only`.";
    return diagnostic(outermost.include.place, { code: "bad-include", message, hint }, entry.place);
  });
}
