// The worker in which a SQLite link runs its statements. Its argument is the database's file.

import { statSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { isMainThread, Worker } from "node:worker_threads";
import { inDoubt } from "../../../util/errors.js";
import type { Query, Rows } from "../dialect.js";
import { SQLITE, wordsOf } from "../lexer.js";
import { type Filled, openingOf } from "../statement.js";
import { answerJobs, type Job, type Result } from "../worker/jobs.js";
import { refuseAllButQueries } from "./ad-hoc.js";
import { type Compiled, counter, execute, prepare } from "./execute.js";
import { type Connection, connect } from "./library.js";
import { QueryCache } from "./query-cache.js";
import { statementTypes } from "./statement-types.js";

const SQLITE_READONLY_ROLLBACK = 776;
/** A pragma can take effect as soon as it is prepared, even under `explain`. */
const SETS_STATE = /^(explain (query plan )?)?(pragma|attach)\b/;
const ONLY_REPORTS =
  /^pragma (\S+ \. )?(\w+$|(table|index)_(x?info|list) |foreign_key_(list|check) |(integrity|quick)_check )/;
const IS_QUERY = /^(select|with|values) /;
/** These functions tell of the connection's earlier statements. */
const READS_HISTORY = /\b(last_insert_rowid|(total_)?changes)\s*\(/i;
/** A closed connection keeps its file and memory until it is garbage-collected, so a worker is replaced after so many. */
const MAX_CLOSED = 100;
const LOCKED_FIX = ". SQLite takes one writer at a time, so try again, and keep slow work out of transactions.";

const file = process.argv[2] ?? "";
/** The open connections, by whether they can write. */
const connections = new Map<boolean, Connection>();
/** That of the read-only connection. */
let cache: QueryCache<Compiled> | undefined;
let inode: number | undefined;
/** The connection of a transaction that `begin` started. */
let transaction: Connection | undefined;
let isSpent = false;
let closedCount = 0;

const connectTo = (write: boolean) => connect(new URL(`${pathToFileURL(file)}?mode=${write ? "rw" : "ro"}`));

function close(write: boolean): void {
  const database = connections.get(write);
  if (!database) return;
  connections.delete(write);
  if (!write) cache = undefined;
  if (database.isTransaction) database.exec("rollback");
  database.exec("pragma shrink_memory");
  database.close();
  isSpent ||= ++closedCount >= MAX_CLOSED;
}

function closeAll(): void {
  close(true);
  close(false);
}

/** Only a new connection has no `last_insert_rowid()` or `changes()` of an earlier caller's. */
function forgetHistory(): void {
  const database = connections.get(true);
  if (database?.prepare("select total_changes() or last_insert_rowid() as found").get().found) close(true);
}

function open(write: boolean): Connection {
  if (transaction) {
    // After some errors SQLite rolls back by itself. The statements that follow must not then commit one by one.
    if (!transaction.isTransaction) throw new Error("the transaction has been rolled back");
    return transaction;
  }
  const stats = statSync(file, { throwIfNoEntry: false });
  if (!stats) throw new Error(`the SQLite file ${file} does not exist`);
  // A file that was replaced is opened again.
  if (stats.ino !== inode) closeAll();
  inode = stats.ino;
  let database = connections.get(write);
  if (!database) {
    database = connectTo(write);
    // The driver's default could lose a commit in WAL mode, if the power failed.
    database.exec(write ? "pragma synchronous = full" : "pragma query_only = 1");
    connections.set(write, database);
  }
  return database;
}

/** Outside a transaction it would give 0, unless it is in the `returning` of its own insert. */
function refuseLastRowid(text: string): void {
  if (!/last_insert_rowid/i.test(text)) return;
  const words = [...wordsOf(text, SQLITE)];
  const call = words.findIndex((word, index) => word === "last_insert_rowid" && words[index + 1] === "(");
  if (call < 0 || words[0] === "create" || words.slice(0, call).includes("returning")) return;
  throw new Error(
    "last_insert_rowid() has no id to give, since each statement has a session of its own. Put it in one `transaction` with the insert, or use `returning`",
  );
}

/** Gives `work` a connection for a statement, and notes what the statement leaves in that connection. */
function withConnection<T>({ pieces }: Filled, write: boolean, work: (database: Connection, opening: string) => T) {
  const text = pieces.join("?");
  const opening = openingOf(text, 5);
  if (write && !transaction && READS_HISTORY.test(text)) forgetHistory();
  const database = open(write);
  isSpent ||= SETS_STATE.test(opening) && !ONLY_REPORTS.test(opening);
  const result = work(database, opening);
  if (/^(create|analyze)\b/.test(opening))
    isSpent ||= database.prepare("select 1 from temp.sqlite_master").all().length > 0;
  return result;
}

function read(database: Connection, query: Query, opening: string): Rows {
  if (database !== connections.get(true)) {
    // Callers' own statements seldom come twice, and would push the others out.
    if (query.isAdHoc || !IS_QUERY.test(opening)) return execute(database, query);
    cache ??= new QueryCache(database);
    return execute(database, query, cache);
  }
  database.exec("pragma query_only = 1");
  try {
    return execute(database, query);
  } finally {
    database.exec("pragma query_only = 0");
  }
}

function run(database: Connection, query: Query, opening: string): Rows {
  if (!query.write) return read(database, query, opening);
  // `changes()` rightly leaves out what triggers did, but it keeps an earlier statement's count if this one changed
  // nothing. `total_changes()` detects that case.
  const before = counter(database, "total_changes");
  const hasChanged = () => counter(database, "total_changes") !== before;
  try {
    return { ...execute(database, query), changes: hasChanged() ? counter(database, "changes") : 0 };
  } catch (error) {
    // `insert or fail` keeps the rows that came before the one that failed.
    throw hasChanged() ? inDoubt(error) : error;
  }
}

function perform(job: Job): Result {
  switch (job.kind) {
    case "run":
      if (job.query.isAdHoc) refuseAllButQueries(job.query.pieces.join(""));
      if (!transaction) refuseLastRowid(job.query.pieces.join("?"));
      return withConnection(job.query, job.query.write, (database, opening) => run(database, job.query, opening));
    case "prepare":
      return withConnection(job.statement, job.write, (database) => {
        prepare(database, job.statement, job.write);
        return statementTypes(database, job.statement);
      });
    case "begin":
      forgetHistory();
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
      for (const database of connections.values()) if (database.isTransaction) database.exec("rollback");
  }
  return undefined;
}

/** A writer that was killed leaves a journal, and nothing can be read until a connection that may write plays it back. */
function performAfterRecovery(job: Job): Result {
  try {
    return perform(job);
  } catch (error) {
    if ((error as { errcode?: number }).errcode !== SQLITE_READONLY_ROLLBACK) throw error;
    const writer = connectTo(true);
    try {
      writer.exec("select count(*) from sqlite_master");
    } finally {
      writer.close();
    }
    return perform(job);
  }
}

const stateNow = () => ({
  inTransaction: Boolean(transaction) || [...connections.values()].some((database) => database.isTransaction),
  isSpent,
});
// The driver gives no code for an error that comes while it reads rows.
const explain = (message: string) => message.replace(/^database is locked$/, `$&${LOCKED_FIX}`);
answerJobs(performAfterRecovery, stateNow, explain, closeAll);

// The main thread may be stuck in a query when the server is killed, so a second thread watches for the parent's exit.
const watch = `setInterval(() => process.ppid === ${process.ppid} || process.kill(process.pid, "SIGKILL"), 500)`;
if (isMainThread) new Worker(watch, { eval: true }).unref();
