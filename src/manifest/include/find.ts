// Finds the folder that an `include` names.

import { existsSync, readFileSync, realpathSync } from "node:fs";
import { isAbsolute, join, resolve } from "node:path";
import type { Finding } from "../../util/diagnostic.js";
import { findPackage } from "../../util/find-package.js";
import { type Dict, own } from "../../util/json.js";
import { relativePath } from "../../util/paths.js";
import { MANIFEST_FOLDER } from "../files.js";

/** Gives the folder that `from` means in the project at `root`. */
export type FindInclude = (from: string, root: string) => string | undefined;

/** In a bundle's root, this says where each included project went. */
export const PLACES_FILE = ".toolsheet-includes.json";
export const placeKey = (includerPath: string, from: string) => `${includerPath}|${from}`;

export const isFolderName = (from: string) => /^\.\.?([/\\]|$)/.test(from) || isAbsolute(from);

/** A package is found by its folder, since its `exports` need not offer any file of it. */
export const findInclude: FindInclude = (from, root) =>
  isFolderName(from) ? resolve(root, from) : findPackage(from, root);

export function finderFor(top: string): FindInclude {
  const file = join(top, PLACES_FILE);
  if (!existsSync(file)) return findInclude;
  const places = JSON.parse(readFileSync(file, "utf8")) as Dict<string>;
  return (from, root) => {
    const place = own(places, placeKey(relativePath(top, root), from));
    return place === undefined ? findInclude(from, root) : resolve(top, place);
  };
}

/** The real root of the project, or why there is none. */
export function rootOf(from: string, includer: string, find: FindInclude): string | Finding {
  const refuse = (message: string, hint: string) => ({ code: "bad-include", message, hint });
  const folder = find(from, includer);
  if (folder && existsSync(join(folder, MANIFEST_FOLDER))) return realpathSync(folder);
  if (isFolderName(from)) {
    const fault = folder && existsSync(folder) ? `has no ${MANIFEST_FOLDER}/ folder` : "does not exist";
    return refuse(`${from} ${fault}`, `Name the folder that holds ${MANIFEST_FOLDER}/, by its path from this root.`);
  }
  if (folder) {
    const hint = `Its author must list "${MANIFEST_FOLDER}" under \`files\` in package.json.`;
    return refuse(`the package ${from} has no ${MANIFEST_FOLDER}/ folder`, hint);
  }
  const isFolder = existsSync(join(includer, from, MANIFEST_FOLDER));
  const hint = isFolder ? `For the folder, write ./${from}.` : "Install it with npm. A folder opens with ./ or ../.";
  return refuse(`the package ${from} is not installed`, hint);
}
