// The copy of the document that an import keeps for its sources' `openapi`. It is JSON, which is many times quicker to
// read than YAML.

import { existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { serverUrls } from "../../../bindings/http/openapi/operations.js";
import { type Dict, omit, parseJson, valueAt } from "../../../util/json.js";
import { fileStem } from "../imported.js";

/** Names the import that a copy belongs to, so that no other file is ever taken for it and replaced. */
const OWNER = "x-toolsheet-import";

export function copyPath(api: string, root?: string): string {
  const isFree = (file: string) =>
    !existsSync(file) || (statSync(file).isFile() && valueAt(parseJson(readFileSync(file, "utf8")), [OWNER]) === api);
  for (let count = 1; ; count++) {
    const path = `openapi/${fileStem(api)}${count > 1 ? `-${count}` : ""}.json`;
    if (root === undefined || isFree(join(root, path))) return path;
  }
}

/** A server's URL may have a password, or a key in its query. */
const bare = (url: string) => url.replace(/[?#].*/s, "").replace(/\/\/[^/]*@/, "//");

export function copyText(document: Dict, api: string): string {
  const clean = (key: string, value: unknown) => {
    const urls = key === "servers" ? serverUrls(value) : [];
    return urls.some((url) => bare(url) !== url) ? urls.map((url) => ({ url: bare(url) })) : value;
  };
  return `${JSON.stringify({ [OWNER]: api, ...omit(document, [OWNER]) }, clean, 2)}\n`;
}
