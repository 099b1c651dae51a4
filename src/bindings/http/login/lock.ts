// A lock across processes. A lock file with a time limit is taken from a holder that is only slow or asleep, and one
// with a process ID outlives its holder when the ID is used again. The system's own lock lasts exactly as long as its
// process. Node has no call for it, and SQLite takes it on every platform, so the lock is a transaction on an empty file.

import { setTimeout as sleep } from "node:timers/promises";
import { valueAt } from "../../../util/json.js";
import { distPath } from "../../../util/package.js";
import { loadSqlite } from "../../sql/sqlite/library.js";

const SQLITE_BUSY = 5;
const RETRY_MS = 20;

/** Runs `work` while no other holder of `file` does. `signal` ends the wait, and never the work. */
export async function withLock<T>(file: string, signal: AbortSignal, work: () => Promise<T>): Promise<T> {
  const { DatabaseSync } = loadSqlite(distPath("toolsheet.js"));
  const database = new DatabaseSync(file, { timeout: 0 });
  function take(): boolean {
    try {
      database.exec("pragma journal_mode = memory; begin immediate");
      return true;
    } catch (error) {
      if (valueAt(error, ["errcode"]) === SQLITE_BUSY) return false;
      throw error;
    }
  }
  try {
    for (signal.throwIfAborted(); !take(); signal.throwIfAborted()) await sleep(RETRY_MS);
    return await work();
  } finally {
    database.close();
  }
}
