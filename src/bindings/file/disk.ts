// What `file` and `folder` share: the guards on one file, and watching it.

import { existsSync, promises, type Stats, statSync } from "node:fs";
import { resolve } from "node:path";
import { NotFoundError } from "../../api/errors.js";
import { Fault } from "../../app/fault.js";
import type { ProjectPaths } from "../../manifest/types.js";
import { codeOf } from "../../util/errors.js";
import { toList } from "../../util/json.js";
import { clip } from "../../util/text.js";
import { formatBytes } from "../../util/units.js";
import { forAuthor, say } from "../../util/words.js";

const POLL_MS = 1000;

export const isAbsent = (error: unknown) =>
  ["ENOENT", "ENOTDIR", "ENAMETOOLONG", "ELOOP"].includes(String(codeOf(error)));

export const notFound = (path: string) => new NotFoundError(`There is no file "${clip(path, 200)}".`);

/** No step may be empty or open with a dot, which rules out hidden names, `..` and absolute paths alike. */
export const isPlain = (path: string) => !/(^|[/\\])([./\\]|$)|\0/.test(path);

/**
 * Tells whether a file is the root's `.env` or the env file that was chosen. It compares the files and not their paths,
 * since either may be a link to the other, or differ only in letter case.
 */
export function envFileTest({ root, dotenv }: ProjectPaths): (stats: Stats) => boolean {
  const guarded = [resolve(root, ".env"), ...toList(dotenv)].filter(existsSync).map((file) => statSync(file));
  return ({ dev, ino }) => guarded.some((file) => file.dev === dev && file.ino === ino);
}

export function assertSize(path: string, { size }: Stats, limit: number): void {
  if (size > limit)
    throw new Fault(
      say`"${path}" has ${formatBytes(size)}, over ${forAuthor("limits.response", "the most that can be read")} (${formatBytes(limit)}).`,
    );
}

/** A link's target is watched too, so a change is told only if the file may be read, or could be before. */
export function watchServed(path: string, find: () => Promise<unknown>, onChange: () => void): () => void {
  const isServed = () => find().then(Boolean, () => false);
  let wasServed = isServed();
  return watchPath(path, async () => {
    const before = wasServed;
    wasServed = isServed();
    if ((await Promise.all([before, wasServed])).includes(true)) onChange();
  });
}

const stampOf = ({ ino, ctimeMs, size }: Stats) => `${ino} ${ctimeMs} ${size}`;

/**
 * Polling also sees a file that is replaced, as editors do, or that does not exist yet. `fs.watchFile` takes its first
 * look in the background, so it would miss a change that closely follows the subscription.
 */
export function watchPath(path: string, onChange: () => void, interval = POLL_MS): () => void {
  let last: string | undefined;
  try {
    last = stampOf(statSync(path));
  } catch {
    // A file that cannot be seen yet has changed when it can be.
  }
  let isStopped = false;
  const timer = setTimeout(async () => {
    const now = await promises.stat(path).then(stampOf, () => undefined);
    if (isStopped) return;
    timer.refresh();
    if (now === last) return;
    last = now;
    onChange();
  }, interval).unref();
  return () => {
    isStopped = true;
    clearTimeout(timer);
  };
}
