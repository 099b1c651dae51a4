// Reads the document that a source's `openapi` names.

import { readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { cacheFolder, digest, readCachedBytes, writeCached } from "../../../util/cache.js";
import type { Dict } from "../../../util/json.js";
import { lazy } from "../../../util/memoize.js";
import { BUILD } from "../../../util/package.js";
import { readText } from "../../../util/text.js";
import { Routes } from "./routes.js";
import { Types } from "./types.js";

export interface Api {
  /** The document's path, as it was written. */
  file: string;
  document: Dict;
  routes: Routes;
  types: Types;
}

export interface ApiFile {
  /** Parses the document, the first time that it is called. */
  open(): Api;
  /** Where to cache what is worked out from the document, and under which key. */
  cache: { file: string; key: string };
}

/** Parsing YAML takes seconds for a large document, so the outcome is cached as JSON. */
export async function readApi(root: string, file: string): Promise<ApiFile> {
  const path = resolve(root, file);
  const cache = { file: join(cacheFolder(root), `openapi-${digest(file)}`), key: BUILD + digest(readFileSync(path)) };
  const cached = readCachedBytes(cache.file, cache.key);
  const parsed = cached ? undefined : (await import("./parse.js")).parseDocument(readText(path), file);
  if (parsed) writeCached(cache.file, JSON.stringify(parsed), cache.key);
  const open = lazy(() => {
    const document: Dict = parsed ?? JSON.parse(String(cached));
    return { file, document, routes: new Routes(document), types: new Types(document) };
  });
  return { open, cache };
}
