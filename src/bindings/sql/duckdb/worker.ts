// The child process in which a DuckDB link runs its statements. Its argument is its `Access`, as JSON.

import type { DuckDBConnection, DuckDBInstance } from "@duckdb/node-api";
import { inDoubt, messageOf } from "../../../util/errors.js";
import type { Reader } from "../../../util/words.js";
import type { Query, Rows } from "../dialect.js";
import { answerJobs, type Job, type Result } from "../worker/jobs.js";
import type { Access } from "./access.js";
import { ChangedFileError, CsvReader } from "./csv/reader.js";
import { attach, connect, detach, startEngine } from "./engine.js";
import { execute } from "./execute.js";
import { Guard } from "./guard.js";
import { textOf } from "./parameters.js";
import { statementTypes } from "./statement-types.js";
import { Transaction } from "./transaction.js";

const access: Access = JSON.parse(process.argv[2] ?? "");
const guard = new Guard();
let engine: DuckDBInstance | undefined;
/** Absent if the source has no `files`. */
let csv: CsvReader | undefined;
/** Each transaction has a new connection, so that nothing of it reaches the next. */
let current: Transaction | undefined;
/** Set when the engine is broken, or may hold something outside the file, such as a secret or a table in memory. */
let mustRestart = false;
let isSpent = false;

const withFiles = <T>(text: string, work: (text: string) => Promise<T>) => csv?.attempt(text, work) ?? work(text);

async function begin(write: boolean): Promise<Transaction> {
  engine ??= await startEngine(access);
  if (access.folders.length + access.files.length > 0) csv ??= await CsvReader.start(engine);
  current = new Transaction(await connect(engine, access), write && access.database !== undefined);
  if (access.database) await attach(current.connection, access.database, write);
  await current.begin();
  return current;
}

async function commit(transaction: Transaction): Promise<void> {
  transaction.throwIfLost();
  try {
    await transaction.connection.run("commit");
  } catch (error) {
    throw messageOf(error).startsWith("TransactionContext Error") ? error : inDoubt(error);
  }
}

/** Rolls back whatever is not committed, and lets go of the file. It never rejects, since a commit must stand. */
async function end(): Promise<void> {
  const connection = current?.connection;
  current = undefined;
  if (!connection) return;
  await connection.run("rollback").catch(() => {});
  // This also finds an engine that a fatal error has left useless.
  await (access.database ? detach(connection, access.database) : connection.run("select 1")).catch(() => {
    mustRestart = isSpent = true;
  });
  connection.closeSync();
  if (!mustRestart) return;
  csv?.close();
  engine?.closeSync();
  [engine, csv, mustRestart] = [undefined, undefined, false];
}

/** Runs `work` in the open transaction, or else in one of its own. */
async function inTransaction<T>(write: boolean, work: (transaction: Transaction) => Promise<T>): Promise<T> {
  const open = current;
  if (open) return open.attempt(() => work(open));
  try {
    const transaction = await begin(write);
    const value = await work(transaction);
    if (write) await commit(transaction);
    return value;
  } finally {
    await end();
  }
}

async function check(connection: DuckDBConnection, text: string, write: boolean) {
  const changes = await guard.check(connection, text, write);
  if (changes !== "nothing" && !access.database)
    throw new Error("this source is read-only, as it has no database file. Name one, as in duckdb:shop.duckdb.");
  return changes;
}

async function hasTriggers(connection: DuckDBConnection): Promise<boolean> {
  return (await connection.run("select 1 from duckdb_triggers()")).rowCount > 0;
}

async function run(transaction: Transaction, query: Query): Promise<Rows> {
  const [{ connection }, text] = [transaction, textOf(query)];
  const changes = await check(connection, text, query.write);
  mustRestart ||= changes === "more";
  const write = changes !== "nothing";
  const rows = await withFiles(text, (sql) => execute(connection, sql, { ...query, write })).catch((error) => {
    if (write && error instanceof ChangedFileError) transaction.lose("a file changed while it was loaded");
    throw error;
  });
  if (changes === "nothing") return query.write ? { ...rows, changes: 0 } : rows;
  if (changes === "more" || rows.changes !== 0 || (await hasTriggers(connection))) transaction.noteWrite();
  return { ...rows, changes: rows.changes ?? 0 };
}

async function perform(job: Job): Promise<Result> {
  switch (job.kind) {
    case "run":
      return inTransaction(job.query.write, (transaction) => run(transaction, job.query));
    case "prepare":
      // Even a write is prepared under a reader's lock, so that a check holds up no reads.
      return inTransaction(false, async ({ connection }) => {
        const text = textOf(job.statement);
        await check(connection, text, job.write);
        return statementTypes(connection, job.statement, withFiles);
      });
    case "begin":
      await begin(true);
      break;
    case "savepoint":
      await current?.savepoint(job.verb);
      break;
    case "commit":
      if (current) await commit(current).finally(end);
      break;
    case "rollback":
      await end();
  }
  return undefined;
}

function explain(message: string, reader: Reader): string {
  return message
    .replace("Failed to extract statements: ", "")
    .replace(
      /^Catalog Error: Table with name "?(.*\.(xls[xmb]?|ods))"? does not exist.*|^.*\b(read_xlsx|excel extension)\b.*/is,
      "A spreadsheet cannot be read, since DuckDB's extension for it is not built in. Save the sheet as CSV.",
    )
    .replace(
      /^Catalog Error: Table with name "?([^\n]*\/[^\n"]*)"? does not exist.*/s,
      "DuckDB cannot tell the format of '$1' from its name. If it is CSV, write read_csv('$1').",
    )
    .replace(
      " - file system operations are disabled by configuration",
      `. A query can read only ${reader === "author" ? "what the source's `files` names" : "the data files that this server offers"}.`,
    );
}

answerJobs(perform, () => ({ inTransaction: current !== undefined, isSpent }), explain);

// A plain exit would wait for the running statement.
process.on("disconnect", () => process.kill(process.pid, "SIGKILL"));
