// Says where in a bundle each included project goes.

import { basename, posix } from "node:path";
import { PLACES_FILE, placeKey } from "../../manifest/include/find.js";
import { includedParts, ownPart } from "../../manifest/projects.js";
import type { Manifest } from "../../manifest/types.js";
import { isInside, relativePath } from "../../util/paths.js";
import { packageOf } from "./packages.js";
import type { Target } from "./project.js";

/** A project by itself, and the bundle's folder that stands for its root. */
export interface Part {
  manifest: Manifest;
  home: string;
}

/** The innermost project that holds a file. */
export const partAt = (parts: Part[], file: string): Part | undefined =>
  parts
    .filter(({ manifest }) => isInside(manifest.root, file))
    .sort((a, b) => b.manifest.root.length - a.manifest.root.length)[0];

/** The project itself, and then those that it includes. A package goes along whole, like those that handlers import. */
export function placeProjects(manifest: Manifest, { contents, packages, home }: Target): Part[] {
  const { root, own, included = [] } = manifest;
  const parts: Part[] = [{ manifest: ownPart(manifest), home }];
  const outerFirst = includedParts(manifest).sort((a, b) => a.root.length - b.root.length);
  for (const [index, each] of outerFirst.entries()) {
    const owner = packageOf(`${each.root}/manifest`, root);
    const around = partAt(parts, each.root);
    const [top, folder] = owner ? [packages.carry([owner])[0], owner[1]] : [around?.home, around?.manifest.root];
    const place = top && folder ? posix.join(top, relativePath(folder, each.root)) : undefined;
    parts.push({ manifest: each, home: place ?? `project/.included/${index + 1}/${basename(each.root)}` });
  }
  if (!own) return parts;
  const pathTo = (folder: string) => posix.relative(`/${home}`, `/${partAt(parts, folder)?.home}`);
  const places = [own, ...included].flatMap(({ manifest: { root: includer }, includes }) =>
    Object.entries(includes).map(([from, folder]) => [placeKey(pathTo(includer), from), pathTo(folder)]),
  );
  contents.add(`${home}/${PLACES_FILE}`, JSON.stringify(Object.fromEntries(places)));
  return parts;
}
