// Keeps the compiled files from one load to the next, for a process that reloads.

import { type Dict, mapValues } from "../util/json.js";
import { isCacheable, readCache, writeCache } from "./cache.js";
import type { CompiledFile } from "./compiled-file.js";
import type { Entry } from "./types.js";

function copyOf<T>(value: T): T {
  if (typeof value !== "object" || value === null) return value;
  return (Array.isArray(value) ? value.map(copyOf) : mapValues(value as Dict, copyOf)) as T;
}

/** A load goes on to change its entries, as other files demand. It replaces a schema, and never changes one in place. */
function copyEntry(entry: Entry): Entry {
  const copyListing = (value: unknown, key: string) =>
    key === "inputSchema" || key === "outputSchema" ? value : copyOf(value);
  return mapValues(entry as unknown as Dict, (value, key) => {
    if (key === "input" || key === "output") return value;
    return key === "listing" ? mapValues(value as Dict, copyListing) : copyOf(value);
  }) as unknown as Entry;
}

/** Only the first load uses the cache on disk. What is edited later is compiled once more at the next start. */
export class ManifestMemory {
  readonly #projects = new Map<string, Dict<CompiledFile>>();

  read(cache: string): Dict<CompiledFile> {
    return this.#projects.get(cache) ?? readCache(cache);
  }

  /** Gives copies of the files, which the load may change. */
  keep(cache: string, files: Dict<CompiledFile>, hasChanged: boolean): CompiledFile[] {
    if (hasChanged && !this.#projects.has(cache)) writeCache(cache, files);
    this.#projects.set(
      cache,
      mapValues(files, (file) => (isCacheable(file) ? file : undefined)),
    );
    return Object.values(files).map((file) => ({ ...file, entries: file.entries.map(copyEntry) }));
  }
}
