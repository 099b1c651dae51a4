import type { ResultSetHeader } from "mysql2";
import type { StatementTypes } from "../../../manifest/infer/record.js";
import { inDoubt, worded, wordsOf } from "../../../util/errors.js";
import { say } from "../../../util/words.js";
import { type Link, type Query, type Rows, type SavepointVerb, UNBOUNDED } from "../dialect.js";
import { MYSQL, MYSQL_WITHOUT_ESCAPES } from "../lexer.js";
import { rowCountsIn } from "../row-counts.js";
import { RowCollector } from "../rows.js";
import type { Filled } from "../statement.js";
import { type Channel, OversizedError, type Prepared } from "./channel.js";
import { checkHistory } from "./history.js";
import { timesIn, withLocalTimes } from "./instants.js";
import {
  changesRows,
  checkAdHocRead,
  checkInTransaction,
  checkRead,
  isPlain,
  isSelect,
  NeedsWriteError,
} from "./kinds.js";
import { type Text, textOf } from "./text.js";
import { checkWarnings, WrongResultError } from "./warnings.js";

/** How long the unwanted rest of a result may take to arrive. After that, stopping it is the cheaper way. */
const DRAIN_MILLISECONDS = 50;
/** Flags of the server's status. */
const [IN_TRANSACTION, NO_BACKSLASH_ESCAPES] = [1, 512];
/** The server's error numbers. */
const [DEADLOCK, READ_ONLY] = [1213, 1792];
/** It takes the server's own collation, as the `mysql` client does, which the texts in views were most likely given. */
const SET_NAMES = "set names utf8mb4";
const CHARACTER_SETS = "select @@character_set_client, @@collation_connection, @@character_set_results";

const numberOf = (error: unknown) => (error as { errno?: number }).errno;

/** Has a read-only session prepare a statement. It rejects with NeedsWriteError if that would write. */
export type Vet = (statement: Filled, signal: AbortSignal) => Promise<void>;

/** The rows that a write matched. The server counts a row twice if an insert replaced or updated it. */
function changesOf({ affectedRows, info }: ResultSetHeader, [keyword]: string[]): number {
  if (keyword !== "insert" && keyword !== "replace") return Number(affectedRows);
  // Only an insert of several rows has a note, which opens with their number.
  return Math.min(Number(affectedRows), Number(/\d+/.exec(info)?.[0] ?? 1));
}

export class MysqlLink implements Link {
  /** Whether the session may write. It is unset while the session is clean. */
  #canWrite?: boolean;
  #inTransaction = false;
  #hasEscapes = true;
  /** Set once the session may have changed in a way that a reset does not undo. */
  #isSpent = false;
  /** Whether a reset leaves other character sets, or another collation, than `set names` gives. */
  #needsNames = false;

  constructor(
    private readonly channel: Channel,
    private readonly vet: Vet,
  ) {}

  get isOpen(): boolean {
    return !this.channel.signal.aborted;
  }

  async run(query: Query): Promise<Rows> {
    if (!this.#inTransaction) await this.#setAccess(query.write);
    const values = await withLocalTimes(this.channel, query.values, query.instants);
    const text = textOf({ ...query, values }, this.#hasEscapes, query.isAdHoc);
    if (query.isAdHoc) checkAdHocRead(text.words);
    else if (!query.write) checkRead(text.words, this.#inTransaction);
    else if (this.#inTransaction) checkInTransaction(text.words);
    // MariaDB would take it for 0, and give no rows.
    if (text.values.includes(null) && rowCountsIn(text.words).some((is, index) => is && text.values[index] === null))
      throw new Error("a limit or an offset has no value. Give it one, or a default");
    await checkHistory(this.channel, text.words, this.#inTransaction && !query.standsAlone);
    this.#isSpent ||= !isPlain(text.words);

    const statement = await this.#prepare(text, query.write);
    const execute = () => this.#execute(statement, text, query);
    try {
      if (this.#inTransaction)
        return await this.#guardTransaction(text, query.write ? execute : () => this.#readInside(query, execute));
      if (query.write) return await this.#writeAlone(text, execute);
      // A transaction's access cannot change once it has begun, not even from inside a function.
      if (query.isAdHoc) await this.channel.query("start transaction read only");
      return await execute();
    } finally {
      if (this.isOpen) statement.close();
    }
  }

  async prepare(statement: Filled, write: boolean): Promise<StatementTypes> {
    const prepared = await this.check(statement, write);
    const { statementTypes } = await import("./statement-types.js");
    const read = async (query: Filled) => (await this.run({ ...query, write: false, ...UNBOUNDED })).rows;
    return statementTypes(statement, prepared, this.#hasEscapes ? MYSQL : MYSQL_WITHOUT_ESCAPES, read);
  }

  /** Has the server check a statement, and gives what it says of it. */
  async check(statement: Filled, write: boolean): Promise<Pick<Prepared, "columns" | "parameters">> {
    await this.#setAccess(write);
    const text = textOf(statement, this.#hasEscapes);
    if (!write) checkRead(text.words, false);
    const prepared = await this.#prepare(text, write);
    prepared.close();
    return prepared;
  }

  async begin(): Promise<void> {
    await this.#setAccess(true);
    await this.channel.query("start transaction");
    this.#inTransaction = true;
  }

  async commit(): Promise<void> {
    this.channel.signal.throwIfAborted();
    this.#inTransaction = false;
    // A server that still answers has refused the commit. One that does not may have made it.
    await this.channel.query("commit and no chain no release").catch(async (error) => {
      throw (await this.#status()) === undefined ? inDoubt(error) : error;
    });
  }

  async savepoint(verb: SavepointVerb, name: string): Promise<void> {
    await this.channel.query(`${verb} ${name}`);
  }

  /** Sets up a new link, so that its first session is like every other. */
  async start(): Promise<void> {
    const look = async (sql: string) => (await this.channel.query<unknown[][]>(sql)).join();
    // A reset would undo what `init_connect` has set, so such a connection serves one session.
    this.#isSpent = (await look("select @@init_connect")).trim() !== "";
    if (!this.#isSpent) await this.channel.reset();
    const before = await look(CHARACTER_SETS);
    await this.channel.query(SET_NAMES);
    this.#needsNames = (await look(CHARACTER_SETS)) !== before;
  }

  async reset(): Promise<void> {
    if (this.#isSpent) return this.close();
    if (this.#canWrite === undefined) return;
    await this.channel.reset();
    if (this.#needsNames) await this.channel.query(SET_NAMES);
    [this.#canWrite, this.#inTransaction] = [undefined, false];
  }

  close(): Promise<void> {
    return this.channel.close();
  }

  /** The session's access is set, and not the transaction's, since DDL first ends the transaction. */
  async #setAccess(write: boolean): Promise<void> {
    if (this.#canWrite === write) return;
    this.#canWrite = write;
    const { serverStatus } = await this.channel.query(`set session transaction read ${write ? "write" : "only"}`);
    this.#hasEscapes = !(serverStatus & NO_BACKSLASH_ESCAPES);
  }

  async #prepare({ sql, values, words }: Text, write: boolean): Promise<Prepared> {
    const statement = await this.channel.prepare(sql).catch((error) => {
      throw !write && numberOf(error) === READ_ONLY ? new NeedsWriteError() : error;
    });
    // A read-only session lets `into outfile` through. The server gives it away by announcing no columns.
    const returnsNothing = !write && isSelect(words) && statement.columns.length === 0;
    if (!returnsNothing && statement.parameters.length === values.length) return statement;
    statement.close();
    if (returnsNothing) throw new NeedsWriteError();
    throw new Error(`the server finds ${statement.parameters.length} placeholders for ${values.length} values`);
  }

  async #execute(statement: Prepared, { values, words }: Text, query: Query): Promise<Rows> {
    const bound = await withLocalTimes(this.channel, values, timesIn(statement));
    const collector = new RowCollector(query);
    const { result } = collector;
    let count = 0;
    let [timer, stopping]: [NodeJS.Timeout?, Promise<void>?] = [];
    const stop = () => {
      stopping = this.channel.stopQuery();
    };
    let summary: ResultSetHeader | undefined;
    try {
      summary = await this.channel.execute(statement, bound, query.maxBytes, (columns, row) => {
        count++;
        // A write runs to completion even if its rows do not fit, since stopping it would undo it.
        if (!collector.add(columns, row) && !query.write) timer ??= setTimeout(stop, DRAIN_MILLISECONDS);
      });
    } catch (error) {
      if (query.write || (this.#inTransaction && !this.isOpen)) throw error;
      if (!result.truncated && !(error instanceof OversizedError)) throw error;
      result.truncated = true;
    } finally {
      clearTimeout(timer);
      // A `kill query` that came late would stop the next statement.
      await stopping;
    }
    const mayHaveWarned = summary ? summary.warningStatus > 0 : this.isOpen || !result.truncated;
    if (mayHaveWarned) await checkWarnings(this.channel, { values: bound, words }, result.truncated);
    // What a procedure or a select's functions changed is not known.
    if (!query.write || words[0] === "call" || (!summary && !changesRows(words))) return result;
    return { ...result, changes: summary ? changesOf(summary, words) : count };
  }

  /** The commit is sent apart, so that a write that times out or loses its connection is rolled back. */
  async #writeAlone({ words }: Text, execute: () => Promise<Rows>): Promise<Rows> {
    await this.begin();
    const result = await execute().catch(async (error) => {
      this.#inTransaction = false;
      // The server warns if it could not roll a table back, as with MyISAM.
      const rollback = await this.channel.query("rollback").catch(() => {});
      const isUndone = isPlain(words) && !rollback?.warningStatus;
      throw isUndone ? error : inDoubt(error);
    });
    await this.commit().catch((error) => {
      throw isPlain(words) ? error : inDoubt(error);
    });
    return result;
  }

  /**
   * A deadlock ends the whole transaction, and so can a procedure. The statements after it would each be committed, so
   * the connection is closed instead.
   */
  async #guardTransaction({ words }: Text, execute: () => Promise<Rows>): Promise<Rows> {
    const lose = (error: Error) => {
      void this.channel.close(error);
      throw error;
    };
    if (words[0] !== "call") {
      return execute().catch(async (error) => {
        // The server has not undone a write that it only warned of.
        const isKept = error instanceof WrongResultError && !isSelect(words);
        if (!isKept && ((await this.#status()) ?? 0) & IN_TRANSACTION) throw error;
        return lose(worded(Error, say`${wordsOf(error)}. The whole transaction was rolled back`));
      });
    }
    // The procedure may have begun another transaction, which only a missing savepoint shows.
    await this.savepoint("savepoint", "toolsheet_call");
    const [outcome] = await Promise.allSettled([execute()]);
    await this.savepoint("release savepoint", "toolsheet_call").catch(() => {
      if (outcome.status === "rejected" && numberOf(outcome.reason) === DEADLOCK) lose(outcome.reason);
      lose(inDoubt(new Error("the transaction ended inside the procedure, so its changes may have been kept")));
    });
    if (outcome.status === "rejected" && outcome.reason instanceof WrongResultError) lose(outcome.reason);
    if (outcome.status === "rejected") throw outcome.reason;
    return outcome.value;
  }

  /**
   * A transaction cannot turn read-only for one statement, so another session is asked whether this one would write.
   * If it cannot tell, as for a temporary table, whatever the statement's functions wrote is rolled back.
   */
  async #readInside(query: Query, execute: () => Promise<Rows>): Promise<Rows> {
    const [verdict] = await Promise.allSettled([this.vet(query, this.channel.signal)]);
    if (verdict.status === "fulfilled") return execute();
    if (verdict.reason instanceof NeedsWriteError) throw verdict.reason;
    await this.savepoint("savepoint", "toolsheet_read");
    const result = await execute();
    await this.savepoint("rollback to savepoint", "toolsheet_read");
    return result;
  }

  /** The server's status flags, unless it does not answer. */
  async #status(): Promise<number | undefined> {
    return (await this.channel.query("do 0").catch(() => {}))?.serverStatus;
  }
}
