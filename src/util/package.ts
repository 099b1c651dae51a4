import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { codeOf, UserError, worded } from "./errors.js";
import { serverFault } from "./words.js";

// The build defines the first, and the command's bundle the second. Both are absent when tests import the source.
declare const TOOLSHEET_BUILD: { version: string; id: string; hooks: string } | undefined;
declare const nativeImport: ((url: string) => Promise<Record<string, unknown>>) | undefined;

const build = typeof TOOLSHEET_BUILD === "undefined" ? { version: "0.0.0", id: "source", hooks: "" } : TOOLSHEET_BUILD;

export const VERSION: string = build.version;
/** A digest of the source and its dependencies. It keys every cache. */
export const BUILD: string = build.id;
/** The module hooks as one script. They are text, not a file, so that an app's bundler carries them along. */
export const HOOKS_SOURCE: string = build.hooks;
/** Whether toolsheet has the process to itself, and is not a library in someone's app. */
export const IS_COMMAND = typeof nativeImport !== "undefined";
/** The script that started this copy, if it is part of a project's bundle. */
export const BUNDLE_SCRIPT: string | undefined = Reflect.get(globalThis, Symbol.for("toolsheet.bundle"));

/** The exports of `index.ts`, which fills this in. A handler gets them for `"toolsheet"`. */
export const runningApi = {};

/**
 * A file of the built package. An app's bundler leaves those files behind, so then it is a file of the copy that is
 * installed for the app, for `root` or in the working directory.
 */
export function distPath(name: string, root = "."): string {
  const here = import.meta.url ? dirname(fileURLToPath(import.meta.url)) : __dirname;
  const own = IS_COMMAND ? here : join(here, "../..");
  if (existsSync(join(own, "bundle.cjs"))) return join(own, name);
  try {
    const paths = [here, resolve(root), process.cwd()];
    return join(createRequire(join(here, "_")).resolve("toolsheet/package.json", { paths }), "../dist", name);
  } catch {
    return join(here, name);
  }
}

/** Node's `import()`. The command's bundle is a script, which has none of its own. */
export function importModule(url: string): Promise<Record<string, unknown>> {
  return typeof nativeImport === "undefined" ? import(/* @vite-ignore */ url) : nativeImport(url);
}

/** Loads a peer dependency that is installed only by those who need it. */
export async function optionalPackage<T>(feature: string, name: string, load: () => Promise<T>): Promise<T> {
  try {
    return await load();
  } catch (error) {
    if (!String(codeOf(error)).endsWith("MODULE_NOT_FOUND")) throw error;
    throw worded(
      UserError,
      serverFault(
        `The package ${name} is not installed.`,
        `${feature} needs the package ${name}. Install it beside toolsheet: npm install ${name}`,
      ),
    );
  }
}
