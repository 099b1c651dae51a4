// Reads the document that a source's `openapi` names.

import { join, resolve } from "node:path";
import { cacheFolder, digest, readCachedBytes, writeCached } from "../../../util/cache.js";
import { type Dict, parseJson } from "../../../util/json.js";
import { BUILD } from "../../../util/package.js";
import { readText } from "../../../util/text.js";
import { dictOf, isVersion3 } from "./document.js";
import { Routes } from "./routes.js";
import { Types } from "./types.js";

export interface Api {
  /** The document's path, as it was written. */
  file: string;
  document: Dict;
  routes: Routes;
  types: Types;
}

/** Parsing YAML takes seconds for a large document, so the outcome is cached. So is an upgrade from OpenAPI 2.0. */
async function readDocument(root: string, file: string): Promise<Dict> {
  const text = readText(resolve(root, file));
  const json = dictOf(parseJson(text));
  if (isVersion3(json)) return json;
  const [cache, key] = [join(cacheFolder(root), `openapi-${digest(file)}`), `${BUILD} ${digest(text)}`];
  const cached = readCachedBytes(cache, key);
  if (cached) return JSON.parse(cached.toString());
  const document = (await import("./parse.js")).parseDocument(text, file);
  writeCached(cache, JSON.stringify(document), key);
  return document;
}

export async function readApi(root: string, file: string): Promise<Api> {
  const document = await readDocument(root, file);
  return { file, document, routes: new Routes(document), types: new Types(document) };
}
