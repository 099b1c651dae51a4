// The cache of compiled manifest files. Reading it takes most of a large project's start, so it is kept small: a tool's
// input is stored once if it is the same as the advertised schema.

import { join } from "node:path";
import type { SchemaObject } from "../schema/walk.js";
import { cacheFolder, digest, readCachedBytes, writeCached } from "../util/cache.js";
import { hasErrors } from "../util/diagnostic.js";
import { type Dict, mapValues } from "../util/json.js";
import type { CompiledFile } from "./compiled-file.js";

/** An included project, which is at `path`, is cached with the one that includes it. Nothing is written into it. */
export const cacheFile = (root: string, path = "") =>
  join(cacheFolder(root), path ? `manifest-${digest(path)}` : "manifest");

export function readCache(cache: string): Dict<CompiledFile> {
  const files = JSON.parse(readCachedBytes(cache)?.toString() ?? "{}") as Dict<CompiledFile>;
  for (const file in files)
    for (const entry of files[file]?.entries ?? []) entry.input ??= entry.listing.inputSchema as SchemaObject;
  return files;
}

/** A file with errors is not cached, because its hints depend on other files and it may hold a misplaced secret. */
export const isCacheable = ({ diagnostics }: CompiledFile) => !hasErrors(diagnostics);

export function writeCache(cache: string, files: Dict<CompiledFile>): void {
  const compact = ({ entries, ...compiled }: CompiledFile) => ({
    ...compiled,
    entries: entries.map((entry) =>
      entry.input === entry.listing.inputSchema ? { ...entry, input: undefined } : entry,
    ),
  });
  writeCached(
    cache,
    JSON.stringify(mapValues(files, (compiled) => (isCacheable(compiled) ? compact(compiled) : undefined))),
  );
}
