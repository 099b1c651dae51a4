import { randomBytes, randomUUID } from "node:crypto";
import { existsSync, linkSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { sharedCacheFile } from "../../util/cache.js";

const LENGTH = 32;
let known: Buffer | undefined;

/** Of two processes that make the file at once, one wins, and the other never reads it half written. */
function create(file: string): void {
  const draft = `${file}.${randomUUID()}`;
  try {
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    writeFileSync(draft, randomBytes(LENGTH), { mode: 0o600 });
    linkSync(draft, file);
  } catch (error) {
    if (!existsSync(file)) throw error;
  } finally {
    rmSync(draft, { force: true });
  }
}

function stored(file: string): Buffer | undefined {
  try {
    if (!existsSync(file)) create(file);
    const key = readFileSync(file);
    return key.length === LENGTH ? key : undefined;
  } catch {
    return undefined;
  }
}

/**
 * The secret of a server that has no state key. It is kept in the user's cache, since clients restart a stdio server
 * freely and each `toolsheet call` is a process. Where nothing can be written, it lasts as long as the process.
 */
export function machineKey(): Buffer {
  known ??= stored(sharedCacheFile("cursor-key")) ?? randomBytes(LENGTH);
  return known;
}
