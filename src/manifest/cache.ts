// The cache of compiled manifest files. Reading it takes most of a large project's start, so it is kept small: what a
// tool's input has in common with its advertised schema is stored once.

import { join } from "node:path";
import type { Schema, SchemaObject } from "../schema/walk.js";
import { cacheFolder, digest, readCachedBytes, writeCached } from "../util/cache.js";
import { hasErrors } from "../util/diagnostic.js";
import { type Dict, mapValues, own } from "../util/json.js";
import type { CompiledFile } from "./compiled-file.js";
import type { Entry } from "./types.js";

/** An included project, which is at `path`, is cached with the one that includes it. Nothing is written into it. */
export const cacheFile = (root: string, path = "") =>
  join(cacheFolder(root), path ? `manifest-${digest(path)}` : "manifest");

const advertisedOf = ({ listing }: Entry) => listing.inputSchema as SchemaObject | undefined;

/** A property that is advertised as it is gets null in its place. */
function withoutAdvertised(entry: Entry): object | undefined {
  const [{ input }, advertised] = [entry, advertisedOf(entry)];
  if (input === advertised) return undefined;
  const isAdvertised = (schema: Schema, name: string) =>
    JSON.stringify(schema) === JSON.stringify(own(advertised?.properties, name));
  const properties =
    input.properties && mapValues(input.properties, (one, name) => (isAdvertised(one, name) ? null : one));
  return { ...input, properties };
}

function restoreInput(entry: Entry): void {
  const advertised = advertisedOf(entry) as SchemaObject;
  entry.input ??= advertised;
  const { properties = {} } = entry.input;
  for (const name in properties) properties[name] ??= advertised.properties?.[name] as Schema;
}

export function readCache(cache: string): Dict<CompiledFile> {
  const files = JSON.parse(readCachedBytes(cache)?.toString() ?? "{}") as Dict<CompiledFile>;
  for (const file in files) files[file]?.entries.forEach(restoreInput);
  return files;
}

/** A file with errors is not cached, because its hints depend on other files and it may hold a misplaced secret. */
export const isCacheable = ({ diagnostics }: CompiledFile) => !hasErrors(diagnostics);

export function writeCache(cache: string, files: Dict<CompiledFile>): void {
  const compact = ({ entries, ...compiled }: CompiledFile) => ({
    ...compiled,
    entries: entries.map((entry) => ({ ...entry, input: withoutAdvertised(entry) })),
  });
  writeCached(
    cache,
    JSON.stringify(mapValues(files, (compiled) => (isCacheable(compiled) ? compact(compiled) : undefined))),
  );
}
