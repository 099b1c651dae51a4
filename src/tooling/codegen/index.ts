import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { missingDependencies } from "../../manifest/dependencies.js";
import { findRoot } from "../../manifest/files.js";
import { loadManifest } from "../../manifest/load.js";
import { ownPart } from "../../manifest/projects.js";
import { isModule, type Manifest } from "../../manifest/types.js";
import { features } from "../../node/features.js";
import { validManifest } from "../../node/project.js";
import { UserError } from "../../util/errors.js";
import type { Dict } from "../../util/json.js";
import { PrintedTypes } from "./printed.js";
import { generateStubs } from "./stubs.js";
import { GENERATED_FILE, generateTypes } from "./types.js";

/** The files that codegen would write: the types if they are stale, and a stub for each missing handler file. */
export async function planCodegen(
  root: string,
  loaded?: Manifest,
  printed = new PrintedTypes(root),
): Promise<{ manifest: Manifest; files: Dict<string> }> {
  const manifest = loaded ?? validManifest(await loadManifest(root, features));
  const missing = missingDependencies(ownPart(manifest)).filter(isModule);
  const files = missing.length > 0 ? generateStubs(ownPart(manifest), new Set(missing.map(({ path }) => path))) : {};
  const types = await generateTypes(manifest, printed);
  printed.endRun();
  const target = resolve(root, GENERATED_FILE);
  // Git may have checked it out with CRLF.
  const current = existsSync(target) ? readFileSync(target, "utf8").replaceAll("\r\n", "\n") : "";
  if (current.trim() && !current.includes("toolsheet codegen")) {
    throw new UserError(
      `${GENERATED_FILE} was not written by codegen, so it is left alone. Move it away and run codegen again.`,
    );
  }
  return { manifest, files: current === types ? files : { [GENERATED_FILE]: types, ...files } };
}

/** Writes all the files, or none if any of them exists. Only the generated types file may be replaced. */
export function writeFiles(root: string, files: Dict<string | Uint8Array>): void {
  const taken = Object.keys(files).filter((path) => path !== GENERATED_FILE && existsSync(resolve(root, path)));
  if (taken.length > 0) {
    throw new UserError(
      `Nothing was written, because these files exist: ${taken.join(", ")}. Move them, or use another folder.`,
    );
  }
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(resolve(root, path)), { recursive: true });
    writeFileSync(resolve(root, path), text, { flag: path === GENERATED_FILE ? "w" : "wx" });
  }
}

/** Writes a project's new files and then runs codegen. Returns the paths of all that it wrote. */
export async function writeAndGenerate(root: string, files: Dict<string | Uint8Array>): Promise<string[]> {
  writeFiles(root, files);
  const generated = (await planCodegen(findRoot(root))).files;
  writeFiles(root, generated);
  return Object.keys({ ...files, ...generated });
}
