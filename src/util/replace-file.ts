import { randomUUID } from "node:crypto";
import { chmodSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

interface Options {
  /** Runs at the last moment, and may throw to leave the file as it is. */
  check?(): void;
  /** The mode of a file that does not exist yet. */
  newMode?: number;
  /** The mode to give it, whatever it had. */
  mode?: number;
  /** Waits for the disk, so that a power cut leaves no empty file. */
  flush?: boolean;
}

/**
 * Writes a file in one step, so that a full disk or a kill never leaves half of it. A file that exists keeps its mode.
 */
export function replaceFile(file: string, content: string | Buffer, options: Options = {}): void {
  const { check, newMode, flush } = options;
  const mode = options.mode ?? statSync(file, { throwIfNoEntry: false })?.mode ?? newMode;
  // The loader and the watcher pass over hidden files.
  const draft = join(dirname(file), `.${randomUUID()}`);
  try {
    writeFileSync(draft, content, { flag: "wx", mode, flush });
    // The umask may have taken bits away.
    if (mode !== undefined) chmodSync(draft, mode);
    check?.();
    renameSync(draft, file);
  } finally {
    rmSync(draft, { force: true });
  }
}
