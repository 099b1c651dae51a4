import { hash, randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { devNull, homedir } from "node:os";
import { dirname, join } from "node:path";
import { BUILD } from "./package.js";

export function digest(data: string | Uint8Array): string {
  return hash("sha1", data);
}

/** A user may have no home, as in many containers. Nothing can be written under the null device, so nothing is cached. */
function homeFolder(): string {
  try {
    return homedir() || devNull;
  } catch {
    return devNull;
  }
}

function userCacheFolder(): string {
  const { XDG_CACHE_HOME, LOCALAPPDATA } = process.env;
  return (
    XDG_CACHE_HOME || LOCALAPPDATA || join(homeFolder(), process.platform === "darwin" ? "Library/Caches" : ".cache")
  );
}

export function sharedCacheFile(name: string): string {
  return join(process.env.TOOLSHEET_CACHE || userCacheFolder(), "toolsheet", name);
}

/** A project's cache. It is never in a shared temporary folder, because it holds code that will be run. */
export function cacheFolder(root: string): string {
  const modules = join(root, "node_modules");
  const name = digest(root).slice(0, 16);
  return !process.env.TOOLSHEET_CACHE && existsSync(modules)
    ? join(modules, ".cache/toolsheet", name)
    : sharedCacheFile(name);
}

/**
 * Changes whenever the file does. Take it before reading the file. A file written within the clock's last tick could
 * change again unseen, so it gets a stamp that never matches.
 */
export function stampOf(file: string): string {
  const stats = statSync(file, { throwIfNoEntry: false });
  if (!stats) return "absent";
  const tick = stats.ctimeMs % 1000 === 0 ? 2000 : 12;
  if (Math.abs(Date.now() - stats.ctimeMs) < tick) return randomUUID();
  return `${stats.ino}:${stats.size}:${stats.mtimeMs}:${stats.ctimeMs}`;
}

// A cached file ends in a line that holds its key and its digest.
const sealOf = (body: Uint8Array, key: string) => Buffer.from(`\n//${key}:${digest(body)}`);

/** What `writeCached` wrote, or undefined if it is missing, damaged or written under another key. */
export function readCachedBytes(file: string, key = BUILD): Buffer | undefined {
  try {
    const bytes = readFileSync(file);
    const body = bytes.subarray(0, bytes.lastIndexOf("\n"));
    return bytes.subarray(body.length).equals(sealOf(body, key)) ? body : undefined;
  } catch {
    return undefined;
  }
}

/** Writes the whole file or nothing, and says whether it could. A cache that cannot be written only costs time. */
export function writeCached(file: string, content: string | Buffer, key = BUILD): boolean {
  const draft = `${file}.${randomUUID()}`;
  const body = typeof content === "string" ? Buffer.from(content) : content;
  try {
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    writeFileSync(draft, Buffer.concat([body, sealOf(body, key)]));
    renameSync(draft, file);
    return true;
  } catch {
    if (existsSync(draft)) rmSync(draft);
    return false;
  }
}
