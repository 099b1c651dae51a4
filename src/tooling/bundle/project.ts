import { existsSync, readFileSync, statSync } from "node:fs";
import { isAbsolute, posix, resolve } from "node:path";
import { filesIn } from "../../bindings/file/tree.js";
import { manifestFiles } from "../../manifest/files.js";
import { hasRecord, RECORD_FILE } from "../../manifest/infer/record.js";
import type { Manifest } from "../../manifest/types.js";
import { findPackage } from "../../node/modules/files.js";
import { UserError } from "../../util/errors.js";
import { isInside, relativePath } from "../../util/paths.js";
import { type Contents, isPrivate, MARKER } from "./contents.js";
import { dataPaths, duckdbFiles, launches, readPaths, servedFolders, sqliteFiles, tlsFiles } from "./named-files.js";
import type { Packages } from "./packages.js";

export interface Target {
  contents: Contents;
  /** The handlers' packages. */
  packages: Packages;
  /** The bundle's folder that stands for the root. */
  home: string;
}

/** As from any folder that is carried, installed packages and earlier bundles are left out. */
function isBuildOutput(folder: string, path: string): boolean {
  if (path === ".") return false;
  const isOutput = /(^|\/)node_modules$|\.mcpb$/.test(path) || existsSync(resolve(folder, path, MARKER));
  return isOutput || isBuildOutput(folder, posix.dirname(path));
}

/** One PEM file often holds an authority together with a client's certificate and key. */
function isPublicTlsFile(parameter: string, file: string): boolean {
  if (!/(rootcert|ca|crl|public-key-path)$/i.test(parameter)) return false;
  return !(statSync(file).isFile() && readFileSync(file).includes("PRIVATE KEY-----"));
}

/** Carries the manifests, what they name and what was included, each to the same path under `home`. */
export function carryProject(manifest: Manifest, include: string[], { contents, packages, home }: Target): void {
  const { root } = manifest;
  const placeOf = (path: string) => posix.join(home, relativePath(root, resolve(root, path)));

  function carry(path: string, isServed = false): void {
    const file = resolve(root, path);
    if (!isInside(root, file))
      throw new UserError(`${path} is outside ${root}, so a bundle cannot carry it. Move it into that folder.`);
    if (isPrivate(relativePath(root, file)) || (existsSync(file) && contents.isEnvFile(statSync(file))))
      throw new UserError(`${path} may hold secrets, so a bundle never carries it. Name another file.`);
    if (!existsSync(file)) throw new UserError(`${path} does not exist in ${root}. Create it, or correct the path.`);
    if (isServed) carryServed(file);
    else contents.copy(file, placeOf(path));
  }

  /** A link becomes a plain file in a bundle, so one that is not served here must not go along. */
  function carryServed(folder: string): void {
    contents.folders.add(placeOf(folder));
    for (const { path } of filesIn(manifest, folder))
      if (!isBuildOutput(folder, path)) contents.copy(resolve(folder, path), placeOf(resolve(folder, path)));
  }

  function carryNamed(path: string, isServed = false): void {
    if (isAbsolute(path)) contents.notes.add(`${path} is not carried: it must exist where the bundle runs.`);
    else carry(path, isServed);
  }

  const served = servedFolders(manifest);
  for (const path of served) if (existsSync(resolve(root, path))) carryNamed(path, true);
  for (const path of manifestFiles(root)) carry(path);
  if (hasRecord(root)) carry(RECORD_FILE);
  for (const { path, exported } of manifest.dependencies) {
    if (exported && isAbsolute(path))
      throw new UserError(`The handler ${path} has an absolute path. Write it relative to the root.`);
    if (!served.includes(path)) carryNamed(path);
  }
  for (const path of [...readPaths(manifest), ...dataPaths(manifest)])
    if (existsSync(resolve(root, path))) carryNamed(path);
  for (const path of include) {
    const name = /^node_modules\/((@[^/]+\/)?[^/]+)$/.exec(relativePath(root, resolve(root, path)))?.[1];
    const source = name && findPackage(name, root);
    if (name && source) packages.carry([[name, source]]);
    else carry(path);
  }
  for (const { program, cwd, files, folders } of launches(manifest)) {
    if (/[\\/]/.test(program)) carryNamed(program);
    else if (program !== "node" && program !== "")
      contents.notes.add(`${program} must be installed where the bundle runs.`);
    if (!isAbsolute(cwd) && isInside(root, resolve(root, cwd))) contents.folders.add(placeOf(cwd));
    for (const file of files) carry(relativePath(root, file));
    for (const folder of folders.filter((item) => !contents.folders.has(placeOf(item))))
      contents.notes.add(`If ${program} reads ${relativePath(root, folder)}/, add that folder with --include.`);
  }
  for (const [parameter, path] of tlsFiles(manifest)) {
    const file = resolve(root, path);
    if (isAbsolute(path) || !isInside(root, file) || !existsSync(file))
      contents.notes.add(`${path} (${parameter}) is not carried: it must exist where the bundle runs.`);
    else if (isPublicTlsFile(parameter, file)) carry(path);
    else if (!contents.files.has(placeOf(path)))
      contents.notes.add(
        `${path} (${parameter}) is not carried, since it is a credential. Take its path from a variable, or add it with --include.`,
      );
  }
  for (const path of duckdbFiles(manifest)) {
    carryNamed(path);
    // Changes that were committed just before a writer was stopped are only in this file.
    if (existsSync(resolve(root, `${path}.wal`))) carryNamed(`${path}.wal`);
  }
  for (const path of sqliteFiles(manifest)) {
    carryNamed(path);
    const database = isAbsolute(path) ? undefined : contents.files.get(placeOf(path));
    // Bytes 18 and 19 of the header are 2 in WAL mode, which a read-only folder cannot open.
    if (database?.bytes[18] !== 2) continue;
    if (statSync(resolve(root, `${path}-wal`), { throwIfNoEntry: false })?.size) {
      carry(`${path}-wal`);
      contents.notes.add(
        `${path} has changes in its -wal file, so it needs a writable folder. To avoid that, run \`pragma wal_checkpoint(truncate)\` on it first.`,
      );
    } else database.bytes.fill(1, 18, 20);
  }
}
