// The child process in which a SQLite link runs its statements. Its argument is the database's file.

import { statSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { Worker } from "node:worker_threads";
import Database from "libsql";
import { codeOf, inDoubt, messageOf } from "../../../util/errors.js";
import type { Query, Rows } from "../dialect.js";
import { type Filled, joinPieces, openingOf } from "../statement.js";
import { answerJobs, type Job } from "../worker/jobs.js";
import { refuseAllButQueries } from "./ad-hoc.js";
import { counter, execute, prepare } from "./execute.js";

const SQLITE_READONLY_ROLLBACK = 776;
/** A pragma can take effect as soon as it is prepared, even under `explain`. */
const SETS_STATE = /^(explain (query plan )?)?(pragma|attach)\b/;
const ONLY_REPORTS =
  /^pragma (\S+ \. )?(\w+$|(table|index)_(x?info|list) |foreign_key_(list|check) |(integrity|quick)_check )/;
/** These functions tell of the connection's earlier statements. */
const READS_HISTORY = /\b(last_insert_rowid|(total_)?changes)\s*\(/i;
const LOCKED_FIX = ". SQLite takes one writer at a time, so try again, and keep slow work out of transactions.";

const file = process.argv[2] ?? "";
/** The open connections, by whether they can write. */
const connections = new Map<boolean, Database.Database>();
let inode: number | undefined;
/** The connection of a transaction that `begin` started. */
let transaction: Database.Database | undefined;
let isSpent = false;

function closeAll(): void {
  for (const database of connections.values()) database.close();
  connections.clear();
}

function open(write: boolean): Database.Database {
  if (transaction) {
    // After some errors SQLite rolls back by itself. The statements that follow must not then commit one by one.
    if (!transaction.inTransaction) throw new Error("the transaction has been rolled back");
    return transaction;
  }
  const stats = statSync(file, { throwIfNoEntry: false });
  if (!stats) throw new Error(`the SQLite file ${file} does not exist`);
  // A file that was replaced is opened again.
  if (stats.ino !== inode) closeAll();
  inode = stats.ino;
  let database = connections.get(write);
  if (!database) {
    // The driver ignores its `readonly` and `fileMustExist` options, but it passes a URI's mode on to SQLite.
    database = new Database(`${pathToFileURL(file)}?mode=${write ? "rw" : "ro"}`);
    database.exec(`pragma busy_timeout = 5000; pragma foreign_keys = on; pragma query_only = ${Number(!write)}`);
    connections.set(write, database);
  }
  return database;
}

/** Gives `work` a statement's text and a connection for it, and notes what the statement leaves in that connection. */
function withStatement<T>({ pieces }: Filled, write: boolean, work: (database: Database.Database, text: string) => T) {
  const text = joinPieces(pieces, (position) => `?${position}`);
  const opening = openingOf(text, 5);
  if (write && !transaction && READS_HISTORY.test(text)) closeAll();
  const database = open(write);
  isSpent ||= SETS_STATE.test(opening) && !ONLY_REPORTS.test(opening);
  const result = work(database, text);
  if (/^(create|analyze)\b/.test(opening))
    isSpent ||= database.prepare("select 1 from temp.sqlite_master").all().length > 0;
  return result;
}

function read(database: Database.Database, text: string, query: Query): Rows {
  if (database !== connections.get(true)) return execute(database, text, query);
  database.exec("pragma query_only = 1");
  try {
    return execute(database, text, query);
  } finally {
    database.exec("pragma query_only = 0");
  }
}

function run(database: Database.Database, text: string, query: Query): Rows {
  if (!query.write) return read(database, text, query);
  // `changes()` rightly leaves out what triggers did, but it keeps an earlier statement's count if this one changed
  // nothing. `total_changes()` detects that case.
  const before = counter(database, "total_changes");
  const hasChanged = () => counter(database, "total_changes") !== before;
  try {
    return { ...execute(database, text, query), changes: hasChanged() ? counter(database, "changes") : 0 };
  } catch (error) {
    // `insert or fail` keeps the rows that came before the one that failed.
    throw hasChanged() ? inDoubt(error) : error;
  }
}

function perform(job: Job): Rows | undefined {
  switch (job.kind) {
    case "run":
      if (job.query.isAdHoc) refuseAllButQueries(job.query.pieces.join(""));
      return withStatement(job.query, job.query.write, (database, text) => run(database, text, job.query));
    case "prepare":
      withStatement(job.statement, job.write, (database, text) => prepare(database, text, job.write));
      break;
    case "begin":
      // A transaction that asked for its write lock later could be refused at once, with no wait.
      open(true).exec("begin immediate");
      transaction = connections.get(true);
      break;
    case "savepoint":
      open(true).exec(`${job.verb} ${job.name}`);
      break;
    case "commit":
      open(true).exec("commit");
      transaction = undefined;
      break;
    case "rollback":
      transaction = undefined;
      for (const database of connections.values()) if (database.inTransaction) database.exec("rollback");
  }
  return undefined;
}

/** A writer that was killed leaves a journal, and nothing can be read until a connection that may write plays it back. */
function performAfterRecovery(job: Job): Rows | undefined {
  try {
    return perform(job);
  } catch (error) {
    if ((error as { rawCode?: number }).rawCode !== SQLITE_READONLY_ROLLBACK) throw error;
    const writer = new Database(`${pathToFileURL(file)}?mode=rw`);
    try {
      writer.exec("pragma busy_timeout = 5000; select count(*) from sqlite_master");
    } finally {
      writer.close();
    }
    return perform(job);
  }
}

const stateNow = () => ({
  inTransaction: Boolean(transaction) || [...connections.values()].some((database) => database.inTransaction),
  isSpent,
});
const explain = (error: unknown) => messageOf(error) + (codeOf(error) === "SQLITE_BUSY" ? LOCKED_FIX : "");
answerJobs(performAfterRecovery, stateNow, explain);

// The main thread may be stuck in a query when the server is killed, so a second thread watches for the parent's exit.
const watch = `setInterval(() => process.ppid === ${process.ppid} || process.kill(process.pid, "SIGKILL"), 500)`;
new Worker(watch, { eval: true }).unref();
