import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../../util/errors.js";
import loadGetTsconfig from "./load-get-tsconfig.cjs";

export interface Tsconfig {
  /** Changes whenever the file does, or the options that it inherits. */
  key: string;
  /** The paths that `paths` and `baseUrl` offer for a name, best first. */
  aliasesOf(name: string): string[];
  /** Why it offers none, as a sentence. */
  fault?: string;
}

export const NO_TSCONFIG: Tsconfig = { key: "", aliasesOf: () => [] };

/** The file in this folder by which esbuild compiles, if there is one. */
export function tsconfigIn(folder: string): Tsconfig | undefined {
  const path = ["tsconfig.json", "jsconfig.json"].map((name) => join(folder, name)).find(existsSync);
  if (!path) return undefined;
  const text = readFileSync(path, "utf8");
  // Without these keys the text says it all, and a start is spared the library.
  if (!/"(extends|paths|baseUrl)"/.test(text)) return { ...NO_TSCONFIG, key: text };
  const { createPathsMatcher, parseTsconfig } = loadGetTsconfig();
  try {
    const config = parseTsconfig(path);
    const match = createPathsMatcher({ path, config });
    return {
      key: text + JSON.stringify(config.compilerOptions),
      // A declaration file gives the types of a package, whose own code still runs.
      aliasesOf: (name) => match?.(name).filter((file) => !/\.d\.[cm]?ts$/.test(file)) ?? [],
    };
  } catch (error) {
    // A production install may lack the package that it extends. Code that uses no alias still runs there.
    return { ...NO_TSCONFIG, key: text, fault: `The paths of ${path} do not apply: ${messageOf(error)}` };
  }
}
