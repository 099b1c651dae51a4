// Finds the file that a `file` template names for one call.

import { promises, type Stats } from "node:fs";
import { resolve } from "node:path";
import { NotFoundError, ToolError } from "../../api/errors.js";
import { fillText, fillWithoutNull, fixedPart, isCallers, type Scope, type Template } from "../../manifest/template.js";
import type { ProjectPaths } from "../../manifest/types.js";
import { folderOf, isInside, relativePath } from "../../util/paths.js";
import { clip } from "../../util/text.js";
import { envFileTest, isAbsent, notFound } from "./disk.js";

/** Stands for a caller's value, since no path can hold it. */
const VALUE = "\0";
const namesIn = (path: string) => path.split(/[/\\]/);

export interface Location {
  path: string;
  /** Set if a caller has a say in the path. */
  guard?: {
    /** The path must stay inside it. */
    folder: string;
    /** The names below the folder whose opening dot the author wrote. */
    hidden: string[];
  };
}

export function locate(template: Template, root: string, scope: Scope): Location {
  const [path, fixed] = [fillWithoutNull(template, scope), fixedPart(template)];
  if (fixed === template) return { path };
  const folder = folderOf(fillText(fixed, scope));
  const blanked = template.map((part) => (isCallers(part) ? VALUE : part));
  const hidden = namesIn(fillText(blanked, scope).slice(folder.length)).filter((name) => name.startsWith("."));
  return { path, guard: { folder: resolve(root, folder), hidden } };
}

function assertReachable({ path, guard }: Location, folder: string, file: string): void {
  if (path.includes("\0") || !isInside(folder, file))
    throw new ToolError(`The path "${clip(path, 200)}" leads outside the folder that may be read.`);
  const isWritten = (name: string) =>
    guard?.hidden.some((other) =>
      other.includes(VALUE) ? name.startsWith(other.split(VALUE)[0] ?? "") : name === other,
    );
  if (namesIn(relativePath(folder, file)).some((name) => name.startsWith(".") && !isWritten(name)))
    throw notFound(path);
}

/**
 * This is checked before the disk is touched, so that an error never reveals which files exist outside. `findFile`
 * checks again once symbolic links are resolved.
 */
export function placeOf(location: Location, root: string): string {
  const place = resolve(root, location.path);
  if (location.guard) assertReachable(location, location.guard.folder, place);
  return place;
}

export async function findFile(location: Location, paths: ProjectPaths): Promise<{ real: string; stats: Stats }> {
  const { path, guard } = location;
  try {
    const real = await promises.realpath(placeOf(location, paths.root));
    if (guard) assertReachable(location, await promises.realpath(guard.folder), real);
    const stats = await promises.stat(real);
    if (!stats.isFile() || (guard && envFileTest(paths)(stats)))
      throw new NotFoundError(`"${path}" is not a file that can be read.`);
    return { real, stats };
  } catch (error) {
    throw isAbsent(error) ? notFound(path) : error;
  }
}
