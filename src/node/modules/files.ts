import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { join } from "node:path";
import { type Dict, parseJson } from "../../util/json.js";
import { isInside } from "../../util/paths.js";

// Where TypeScript's rules find a file that Node's do not, and which files count as the project's own.

/** The files that can be imported. */
export const CODE = /\.([cm]?[jt]s|[jt]sx|json|txt)$/;
/** Those of them that are compiled into a module that exports their content. */
export const DATA = /\.(json|txt)$/;
export const JAVASCRIPT = /\.[cm]?js$/;
const ENDINGS = [".ts", ".tsx", ".js", ".jsx"];

/** Whether a specifier is a relative or absolute path, and not the name of a package or an alias. */
export const isPath = (specifier: string) => /^(\.\.?(\/|$)|\/)/.test(specifier);

interface PackageJson {
  name?: string;
  type?: string;
  main?: string;
  imports?: Dict;
  dependencies?: Dict<string>;
  optionalDependencies?: Dict<string>;
  peerDependencies?: Dict<string>;
}

/** Empty if the file is missing or broken. Node and the compiler report a broken one. */
export function readPackage(folder: string): PackageJson {
  const file = join(folder, "package.json");
  return (existsSync(file) && (parseJson(readFileSync(file, "utf8").trim()) as PackageJson)) || {};
}

export { findPackage } from "../../util/find-package.js";

/** The folder and the name of the installed package that holds a file. */
export const installedPackage = (file: string) =>
  /^.*\/node_modules\/((?:@[^/]+\/)?[^/]+)(?=\/)/.exec(file.replaceAll("\\", "/")) ?? [];

/**
 * The real file that an import of this path means: `x.js` may be `x.ts`, and an ending or `index` may be left out.
 * A path that ends in a slash means only a folder.
 */
export function findFile(path: string): string | undefined {
  const first = (stem: string) =>
    [stem, stem.replace(/js(x?)$/, "ts"), stem.replace(/jsx?$/, "tsx"), ...ENDINGS.map((ending) => stem + ending)].find(
      (file) => existsSync(file) && statSync(file).isFile(),
    );
  const inFolder = (main = "index") => first(join(path, main)) ?? first(join(path, main, "index"));
  const file = first(path) ?? inFolder(readPackage(path).main);
  return file && realpathSync(file);
}

/**
 * Whether an imported file is compiled and reloaded with the project. A package's JavaScript is left to Node, so that
 * the whole process shares one instance of it.
 */
export function isProjectFile(file: string, specifier: string, importer: string, root: string): boolean {
  if (!JAVASCRIPT.test(file)) return CODE.test(file);
  const [folder] = installedPackage(file);
  if (folder) return folder === installedPackage(importer)[0];
  return /^([./#]|file:)/.test(specifier) || isInside(root, file);
}
