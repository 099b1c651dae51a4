import { existsSync, mkdtempSync, realpathSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";
import { MANIFEST_FOLDER, manifestFiles } from "../../manifest/files.js";
import { type FindInclude, findInclude } from "../../manifest/include/find.js";
import { loadManifest } from "../../manifest/load.js";
import { includedParts, ownPart } from "../../manifest/projects.js";
import { formatDiagnostics } from "../../manifest/report.js";
import { type Manifest, needsTypes } from "../../manifest/types.js";
import { features } from "../../node/features.js";
import { cacheFolder, digest } from "../../util/cache.js";
import { hasErrors } from "../../util/diagnostic.js";
import { UserError } from "../../util/errors.js";
import { memoize } from "../../util/memoize.js";
import { isInside } from "../../util/paths.js";
import { copyFolder, copyManifest, type Revision, resolveRef } from "./git.js";

/** Loads a manifest for comparison. Its handlers and other files need not exist. */
export async function loadContract(root: string, label: string, find?: FindInclude): Promise<Manifest> {
  const { manifest, diagnostics } = await loadManifest(root, features, undefined, { findInclude: find });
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
  return loadRevision({ cwd: root, tree: ref.id }, base);
}

async function loadRevision(revision: Revision, base: string): Promise<Manifest | undefined> {
  const top = realpathSync(mkdtempSync(join(tmpdir(), "toolsheet-diff-")));
  /** For each copy of a project, the folder that it stands for. */
  const originals = new Map([[top, revision.cwd]]);

  /** An included project that git has is taken from the revision too. Any other is taken as it is now. */
  const copyOf = memoize((folder: string) => {
    const copy = join(top, ".included", digest(folder), basename(folder));
    copyManifest(revision, folder, copy);
    if (manifestFiles(copy).length === 0) return { folder };
    originals.set(copy, folder);
    return { folder: copy };
  });
  const find: FindInclude = (from, includer) => {
    const folder = findInclude(from, originals.get(includer) ?? includer);
    return folder && copyOf(existsSync(folder) ? realpathSync(folder) : folder).folder;
  };

  try {
    copyManifest(revision, revision.cwd, top);
    if (manifestFiles(top).length === 0) return undefined;
    // Only the manifest can say which folders give entries, and which files hold the statements whose types are used.
    const { manifest } = await loadManifest(top, features, undefined, { isRecording: true, findInclude: find });
    for (const { root: copy, entries, folders, reads } of [ownPart(manifest), ...includedParts(manifest)]) {
      const original = originals.get(copy);
      const paths = entries.some(needsTypes) ? [...folders, ...reads] : folders;
      // One outside the root has no version to compare with.
      for (const path of new Set(paths))
        if (original && isInside(copy, resolve(copy, path))) copyFolder(revision, original, path, copy);
    }
    for (const { name } of manifest.included?.filter((each) => !originals.has(each.manifest.root)) ?? [])
      console.error(
        `${name} is not in git, so both sides have it as it is now. To compare its versions, name a folder.`,
      );
    return await loadContract(top, base, find);
  } finally {
    for (const folder of [cacheFolder(top), top]) rmSync(folder, { recursive: true, force: true });
  }
}
