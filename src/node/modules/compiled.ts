import { existsSync } from "node:fs";
import { join } from "node:path";
import { digest } from "../../util/cache.js";
import type { Dict } from "../../util/json.js";
import { relativePath } from "../../util/paths.js";

// What the compiler gives, and where a bundle keeps it.

export interface Compiled {
  /** An ES module whose first line is free. Absent where Node runs the file as it is, as it does CommonJS. */
  code?: string;
  /** Each name that the file imports or requires, where it is written out. */
  imports: { path: string; kind: string }[];
  /** Absent where only running the file would tell. */
  exports?: string[];
  /** The URL of each import, if it was settled ahead. It may be relative to the file. */
  links?: Dict<string>;
}

export interface Fault {
  fault: string;
  file: string;
  line: number;
  column: number;
}

export const faultIn = (file: string, fault: string, line = 1, column = 0): Fault => ({
  file,
  fault,
  line,
  column: column + 1,
});

export const describeFault = (root: string, { file, line, column, fault }: Fault) =>
  `${relativePath(root, file)}:${line}:${column}: ${fault}`;

/** In a bundle's root, this holds its compiled modules, so that it needs neither a compiler nor a cache. */
export const PREBUILT_FOLDER = ".toolsheet-modules";
export const isBundle = (root: string) => existsSync(join(root, PREBUILT_FOLDER));
/** For each handler whose code a bundle holds under another path than the manifest's, as a link's is, that path. */
export const MOVED_FILE = `${PREBUILT_FOLDER}/moved.json`;
export const prebuiltName = (path: string) => `${PREBUILT_FOLDER}/${digest(path)}.json`;
