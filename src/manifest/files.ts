import { existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { UserError } from "../util/errors.js";

export const MANIFEST_FOLDER = "manifest";

const isFolder = (path: string) => existsSync(path) && statSync(path).isDirectory();

/** The folder that holds `manifest/`: the given one, else the nearest at or above the working directory. */
export function findRoot(given?: string): string {
  const start = resolve(given ?? ".");
  for (let folder = start; ; folder = dirname(folder)) {
    if (isFolder(join(folder, MANIFEST_FOLDER))) return realpathSync(folder);
    if (given !== undefined || folder === dirname(folder)) break;
  }
  const where = given === undefined ? `in or above ${start}` : `in ${start}`;
  throw new UserError(`There is no ${MANIFEST_FOLDER}/ folder ${where}. Name the project's folder with --root.`);
}

/** The root, or where there is no project, the folder in which one would be. */
export function nearestRoot(given?: string): string {
  try {
    return findRoot(given);
  } catch {
    return resolve(given ?? ".");
  }
}

/** The manifest's files, sorted by path. Hidden files are skipped, because editors use them for locks and drafts. */
export function manifestFiles(root: string): string[] {
  const files: string[] = [];
  const seen = new Set<string>();
  function scan(folder: string): void {
    const real = realpathSync(join(root, folder));
    if (seen.has(real)) return;
    seen.add(real);
    for (const item of readdirSync(real, { withFileTypes: true })) {
      const path = `${folder}/${item.name}`;
      if (item.name.startsWith(".")) continue;
      if (item.isDirectory() || (item.isSymbolicLink() && isFolder(join(root, path)))) scan(path);
      else if (/\.ya?ml$/i.test(item.name)) files.push(path);
    }
  }
  scan(MANIFEST_FOLDER);
  return files.sort();
}
