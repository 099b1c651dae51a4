import { basename, resolve } from "node:path";
import { byPlace, hasErrors } from "../util/diagnostic.js";
import { type Dict, mapValues, own, pick } from "../util/json.js";
import { toMilliseconds, toRate } from "../util/units.js";
import { addArguments } from "./added-arguments.js";
import { cacheFile, readCache, writeCache } from "./cache.js";
import { checkTrading } from "./check-trading.js";
import type { PendingFile } from "./compile.js";
import type { CompiledFile, NamedFolder } from "./compiled-file.js";
import { Declarations, duplicatesIn } from "./declarations.js";
import { manifestFiles } from "./files.js";
import type { FindInclude } from "./include/find.js";
import type { Alone, LoadAlone } from "./include/read.js";
import { linkCalls } from "./link.js";
import type { ManifestMemory } from "./memory.js";
import { pathFrom } from "./projects.js";
import { isUnchanged } from "./stamp.js";
import { describeSource, type FolderEntries, folderKeys, type Syntax } from "./syntax.js";
import {
  type Auth,
  DEFAULT_LIMITS,
  type Loaded,
  type ProjectPaths,
  readCacheHints,
  readLimits,
  type Server,
} from "./types.js";

export interface LoadOptions {
  /** Set while the record of types is being made: an `output: infer` that cannot be worked out is then no error. */
  isRecording?: boolean;
  /** Finds the included projects, if they are not to be taken from where they are installed. */
  findInclude?: FindInclude;
  /** Takes the place of the cache on disk, for a process that loads again and again. */
  memory?: ManifestMemory;
}

/** Loads a project's manifest, with the projects that it includes. */
export async function loadManifest(
  root: string,
  syntax: Syntax,
  dotenv?: string,
  { isRecording, findInclude, memory }: LoadOptions = {},
): Promise<Loaded> {
  const load: LoadAlone = (folder, path) =>
    loadAlone({ root: folder, dotenv }, syntax, cacheFile(root, path), path, memory);
  const alone = await load(root, "");
  const { manifest, diagnostics } =
    alone.includes.length > 0
      ? await (await import("./include/index.js")).joinIncluded(alone, load, syntax, findInclude)
      : alone;
  diagnostics.push(...linkCalls(manifest.entries));
  const linked = syntax.extensions.flatMap(({ link }) => link?.(manifest.entries) ?? []);
  const all = [...diagnostics, ...linked, ...checkTrading(manifest, syntax)];
  const infers = !hasErrors(all) && manifest.entries.some(({ inferredOutput }) => inferredOutput);
  const uninferred = infers ? await (await import("./infer/index.js")).inferOutputs(manifest, syntax) : [];
  const refused = await addArguments({ manifest, syntax, hasErrors: hasErrors(all) });
  return { manifest, diagnostics: all.concat(isRecording ? [] : [...uninferred, ...refused]).sort(byPlace) };
}

/** A file is parsed only if it, or a declaration that it uses, has changed since it was cached. */
async function loadAlone(
  paths: ProjectPaths,
  syntax: Syntax,
  cache: string,
  path: string,
  memory?: ManifestMemory,
): Promise<Alone> {
  const { root } = paths;
  const cached = memory?.read(cache) ?? readCache(cache);
  let compile: ((file: string) => PendingFile) | undefined;
  const parse = async (file: string) => {
    compile ??= (await import("./compile.js")).createCompiler(root, syntax, path);
    return compile(file);
  };

  const files: { file: string; known: CompiledFile | PendingFile }[] = [];
  for (const file of manifestFiles(root)) {
    const result = own(cached, file);
    files.push({ file, known: result && isCurrent(root, file, result) ? result : await parse(file) });
  }
  const declared = new Declarations(files.flatMap(({ known }) => known.declarations));
  const results: Dict<CompiledFile> = {};
  for (const { file, known } of files) {
    if ("finish" in known) results[file] = await known.finish(declared);
    else if (known.usesDigest === declared.digest(known.uses)) results[file] = known;
    else results[file] = await (await parse(file)).finish(declared);
  }
  if (compile && !memory) writeCache(cache, results);
  const compiled = memory?.keep(cache, results, compile !== undefined) ?? Object.values(results);
  return assemble({ ...paths, path }, compiled, declared, syntax);
}

const isCurrent = (root: string, file: string, { stamp, reads = {} }: CompiledFile) =>
  isUnchanged(`${root}/${file}`, stamp) &&
  Object.entries(reads).every(([read, readStamp]) => isUnchanged(resolve(root, read), readStamp));

/** These entries are never cached, since any file in the folder may have changed. */
async function loadFolder(
  { path: within, ...paths }: ProjectPaths & { path: string },
  named: NamedFolder,
  server: Server,
  syntax: Syntax,
): Promise<FolderEntries> {
  const { key, path, place, policy } = named;
  const limits = { ...server.limits, ...policy.limits };
  const { entries = [], diagnostics = [] } =
    (await folderKeys(syntax)[key]?.load(path, { ...paths, place, limits })) ?? {};
  // The extension names the folder's own files from the root that it was given.
  for (const found of diagnostics) if (found.file !== place.file) found.file = pathFrom({ path: within }, found.file);
  return { entries: entries.map((entry) => ({ ...entry, ...policy, isFromFolder: true })), diagnostics };
}

async function assemble(
  paths: ProjectPaths & { path: string },
  results: CompiledFile[],
  declared: Declarations,
  syntax: Syntax,
): Promise<Alone> {
  const server = readServer(paths.root, declared.section("server"));
  // A key that is given twice has its diagnostic, and loading both would add one for each file.
  const folders = results
    .flatMap((result) => result.folders ?? [])
    .filter(({ key }, index, all) => all.findIndex((other) => other.key === key) === index);
  const parts = [...results, ...(await Promise.all(folders.map((named) => loadFolder(paths, named, server, syntax))))];
  const sources = declared.section<Dict>("sources");
  const entries = parts.flatMap((part) => part.entries);
  const diagnostics = [...parts.flatMap((part) => part.diagnostics), ...declared.duplicates, ...duplicatesIn(entries)];
  return {
    diagnostics,
    includes: results.flatMap((result) => result.includes ?? []),
    manifest: {
      root: paths.root,
      dotenv: paths.dotenv,
      entries,
      server,
      setup: declared.get("setup") as string | undefined,
      auth: declared.get("auth") as Auth | undefined,
      env: declared.section("env"),
      schemas: declared.section("schemas"),
      sources,
      sourcePlaces: declared.places("sources"),
      sourceTraits: mapValues(sources, (source) => describeSource(syntax, source).traits),
      dependencies: results.flatMap((result) => result.dependencies),
      reads: results.flatMap((result) => Object.keys(result.reads ?? {})),
      folders: folders.map(({ path }) => path),
    },
  };
}

interface WrittenServer extends Dict {
  instructions?: string;
  maskErrors?: boolean;
  timeout?: string;
  grace?: string;
  silence?: string[];
  answerTimeout?: string;
  sessionTimeout?: string;
  rateLimit?: string;
  limits?: Dict<string | number>;
}

function readServer(root: string, written: WrittenServer): Server {
  const { instructions, maskErrors = false, timeout = "60s", grace = "5s", limits } = written;
  const info = pick(written, ["name", "version", "title", "description", "websiteUrl", "icons"]);
  return {
    info: { name: basename(root), version: "0.0.0", ...info },
    instructions,
    maskErrors,
    silence: written.silence,
    timeout: toMilliseconds(timeout),
    grace: toMilliseconds(grace),
    answerTimeout: toMilliseconds(written.answerTimeout ?? "15m"),
    sessionTimeout: toMilliseconds(written.sessionTimeout ?? "30m"),
    rateLimit: written.rateLimit === undefined ? undefined : toRate(written.rateLimit),
    settings: written,
    cache: readCacheHints(written),
    limits: { ...DEFAULT_LIMITS, ...readLimits(limits) },
  };
}
