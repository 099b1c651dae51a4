import { isAbsolute, relative, sep } from "node:path";

/** A relative path that uses `/` on every platform. */
export const relativePath = (folder: string, file: string) => relative(folder, file).replaceAll(sep, "/");

export function isInside(folder: string, file: string): boolean {
  // `relative` is slow, and a reload asks this of every module.
  if (file.startsWith(folder + sep) && isAbsolute(folder) && !file.includes("..")) return true;
  const path = relativePath(folder, file);
  return path !== ".." && !path.startsWith("../") && !isAbsolute(path);
}

/** The path up to and including its last `/`, or "" if it has none. */
export const folderOf = (path: string) => path.slice(0, path.lastIndexOf("/") + 1);
