import { existsSync, readdirSync } from "node:fs";
import { basename, dirname, posix, resolve } from "node:path";
import { type Diagnostic, diagnostic } from "../util/diagnostic.js";
import { memoize } from "../util/memoize.js";
import { nearest } from "../util/text.js";
import type { Dependency, Manifest } from "./types.js";

/** The files that the manifest names but that do not exist. Listing each folder is faster than a stat of each file. */
export function missingDependencies({ root, dependencies }: Manifest): Dependency[] {
  const listing = memoize((folder: string) => new Set(namesIn(resolve(root, folder))));
  return dependencies.filter(
    ({ path }) => !listing(posix.dirname(path)).has(posix.basename(path)) && !existsSync(resolve(root, path)),
  );
}

function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}

export function describeMissing(root: string, dependency: Dependency): Diagnostic {
  const { path, exported, includedFrom } = dependency;
  const near = nearest(basename(path), namesIn(resolve(root, dirname(path))).slice(0, 200));
  const own = exported ? "Run `toolsheet codegen` to write a stub." : "Create it.";
  const usual = includedFrom ? `It belongs to ${includedFrom}. A package must list it under \`files\`.` : own;
  const fix = /^~|\*/.test(path) ? "Write the path out, since ~ and * are not expanded." : usual;
  const hint = `${near ? `Did you mean "${near}"? ` : ""}${fix} Paths start at the folder that holds manifest/.`;
  return diagnostic(dependency, { code: "missing-file", message: `${path} does not exist`, hint });
}
