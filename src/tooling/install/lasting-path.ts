import { existsSync, realpathSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";

const foldersFrom = (path: string): string[] => [path, ...(path === dirname(path) ? [] : foldersFrom(dirname(path)))];
const leadsTo = (path: string, file: string) => existsSync(path) && realpathSync(path) === realpathSync(file);

/**
 * A path to the command that outlives an upgrade. pnpm keeps a package in a folder whose name holds versions, and links
 * to it from `node_modules`. This gives the path through such a link, if there is one at or above any of `places`.
 */
export function lastingPath(bin: string, places: string[]): string {
  const isVersioned = (path: string) => /[\\/]\.pnpm[\\/]/.test(path);
  const linked = [...places, bin]
    .flatMap((place) => foldersFrom(resolve(place)))
    .map((folder) => join(folder, "node_modules/toolsheet/dist/toolsheet.js"))
    .find((path) => !isVersioned(path) && leadsTo(path, bin));
  return linked ?? bin;
}

/**
 * A path to Node that outlives an upgrade. Node knows only its real path, in a folder that an upgrade deletes. Homebrew
 * links `opt/node` to `Cellar/node/VERSION`, and Snap and Scoop keep a link named `current` beside each version.
 */
export function lastingNode(node: string): string {
  const links = foldersFrom(dirname(node)).map((version) => {
    const formula = dirname(version);
    const isBrewed = basename(dirname(formula)) === "Cellar";
    const link = isBrewed ? join(formula, "../../opt", basename(formula)) : join(formula, "current");
    return join(link, relative(version, node));
  });
  return links.find((path) => leadsTo(path, node)) ?? node;
}
