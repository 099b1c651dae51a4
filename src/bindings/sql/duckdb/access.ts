// Works out which paths a source may open.

import { existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import { basename, resolve } from "node:path";
import type { ProjectPaths } from "../../../manifest/types.js";
import { UpstreamError } from "../../../util/errors.js";
import { toList } from "../../../util/json.js";
import { isInside } from "../../../util/paths.js";
import { serverFault } from "../../../util/words.js";
import { BADLY_SET_UP } from "../errors.js";

/** The real paths that a worker may open. */
export interface Access {
  /** Absent if the source has only `files`. */
  database?: string;
  folders: string[];
  files: string[];
}

const ENV_FILE = /^\.env(\.|$)/i;

/** The path in a URL. It is empty if the source has no database file. */
export const pathOf = (url: string) => url.replace(/^duckdb:(\/\/)?(:memory:$)?/, "");

/** The pattern that matches only this path. */
export const escapeGlob = (path: string) => path.replace(/[[*?]/g, "[$&]");

export function accessOf(url: string, { root, dotenv }: ProjectPaths, named: string[]): Access {
  const envFiles = readdirSync(root)
    .filter((name) => ENV_FILE.test(name))
    .map((name) => resolve(root, name));
  // The root is refused even without such a file, since one may be added while the server runs.
  const guarded = [root, ...envFiles, ...toList(dotenv)]
    .filter((path) => existsSync(path))
    .map((path) => realpathSync(path));

  const paths = named.map((name) => {
    const path = resolve(root, name);
    if (!existsSync(path))
      throw new UpstreamError(
        serverFault(
          `The data file ${name} does not exist.`,
          `The source's files name ${name}, which is not a file or a folder in ${root}.`,
        ),
      );
    const real = realpathSync(path);
    if (ENV_FILE.test(basename(real)) || guarded.some((secret) => isInside(real, secret))) {
      throw new UpstreamError(
        serverFault(
          BADLY_SET_UP,
          `The source's files name ${name}, which would let a query read the project's .env. Name the data files, or move them to a folder such as data/.`,
        ),
      );
    }
    return real;
  });
  const folders = paths.filter((path) => statSync(path).isDirectory());
  const files = paths.filter((path) => !folders.includes(path));
  if (pathOf(url) === "") return { folders, files };

  const database = resolve(root, pathOf(url));
  if (!existsSync(database))
    throw new UpstreamError(
      serverFault("The database's file does not exist.", `The DuckDB file ${database} does not exist.`),
    );
  return { database: realpathSync(database), folders, files };
}
