import { existsSync, mkdtempSync, realpathSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";
import { MANIFEST_FOLDER, manifestFiles } from "../../manifest/files.js";
import { loadManifest } from "../../manifest/load.js";
import { formatDiagnostics } from "../../manifest/report.js";
import type { Manifest } from "../../manifest/types.js";
import { features } from "../../node/features.js";
import { cacheFolder } from "../../util/cache.js";
import { hasErrors } from "../../util/diagnostic.js";
import { UserError } from "../../util/errors.js";
import { isInside } from "../../util/paths.js";
import { copyFolder, copyManifest, resolveRef } from "./git.js";

/** Loads a manifest for comparison. Its handlers and other files need not exist. */
export async function loadContract(root: string, label: string): Promise<Manifest> {
  const { manifest, diagnostics } = await loadManifest(root, features);
  if (!hasErrors(diagnostics)) return manifest;
  throw new UserError(
    `The manifest of ${label} has errors, so it cannot be compared.\n\n${formatDiagnostics(root, diagnostics)}`,
  );
}

/** The manifest of another root, or that of `root` at a git ref. Undefined if the base has none. */
export async function loadBase(root: string, base: string): Promise<Manifest | undefined> {
  if (existsSync(join(base, MANIFEST_FOLDER))) return loadContract(realpathSync(base), base);
  const ref = resolveRef(root, base);
  if ("fault" in ref) {
    if (statSync(base, { throwIfNoEntry: false })?.isDirectory()) {
      if (basename(resolve(base)) !== MANIFEST_FOLDER) return undefined;
      throw new UserError(`"${base}" is the ${MANIFEST_FOLDER} folder itself. Give its parent, "${join(base, "..")}".`);
    }
    throw new UserError(
      `"${base}" is neither a folder nor a git ref (${ref.fault}). Name another root, a branch, a tag or a commit.`,
    );
  }
  const copy = mkdtempSync(join(tmpdir(), "toolsheet-diff-"));
  try {
    copyManifest(root, ref.id, copy);
    if (manifestFiles(copy).length === 0) return undefined;
    // Only the manifest can say which folders give entries, and which files hold the statements of inferred outputs.
    const { entries, folders, reads } = (await loadManifest(copy, features, undefined, { isRecording: true })).manifest;
    const paths = entries.some(({ inferredOutput }) => inferredOutput) ? [...folders, ...reads] : folders;
    // One outside the root has no version to compare with.
    for (const path of new Set(paths)) if (isInside(copy, resolve(copy, path))) copyFolder(root, ref.id, path, copy);
    return await loadContract(copy, base);
  } finally {
    for (const folder of [cacheFolder(copy), copy]) rmSync(folder, { recursive: true, force: true });
  }
}
