import { isToolError } from "../../api/errors.js";
import type { Connection } from "../../app/binding.js";
import { InDoubtError, messageOf, ProbeError, UpstreamError, wordsOf } from "../../util/errors.js";
import {
  type Driver,
  type Query,
  type Read,
  type Rows,
  type Session,
  type Table,
  type TableTypes,
  UNBOUNDED,
} from "./dialect.js";
import { queryError, UnguardedError } from "./errors.js";
import { type Borrower, Pool } from "./pool.js";
import type { SettingsFor, TrialSettings } from "./settings.js";
import { type Runner, Transaction } from "./transaction.js";

interface DatabaseOptions {
  pool?: number;
  isRehearsal?: boolean;
  settingsFor?: SettingsFor;
  trialSettings?: TrialSettings;
}

function readerOf(session: Pick<Session, "run">, settings?: Query["settings"]): Read {
  return async (text) => (await session.run({ pieces: [text], values: [], write: false, settings, ...UNBOUNDED })).rows;
}

function asFailure(error: unknown): unknown {
  if (!(error instanceof InDoubtError))
    return error instanceof UpstreamError || isToolError(error) ? error : queryError(error);
  const failure = queryError(error.cause);
  return new InDoubtError(wordsOf(failure), { summary: failure.summary });
}

/** An opened `sql` source, of any dialect. */
export class Database implements Connection, Runner {
  readonly quote: string;
  readonly settingsFor: SettingsFor;
  readonly #pool: Pool;
  /** The transaction that holds a test's writes, from the first of them until `undo`. */
  #rehearsal?: { begun: Promise<Transaction>; ended: Promise<unknown>; rollBack(): void };

  constructor(
    private readonly driver: Driver,
    private readonly options: DatabaseOptions = {},
  ) {
    this.quote = driver.quote;
    this.settingsFor = options.settingsFor ?? (() => ({}));
    this.#pool = new Pool(driver, options.pool);
  }

  /** The same database, with its connections counted as this caller's. */
  usedBy(caller?: string): Runner {
    return {
      run: (query, signal) => this.run(query, signal, caller),
      transact: (signal, work) => this.transact(signal, work, caller),
    };
  }

  async run(query: Query, signal: AbortSignal, caller?: string): Promise<Rows> {
    if (this.#rehearsal || (this.options.isRehearsal && query.write))
      return (await this.#rehearse()).run({ ...query, standsAlone: true }, signal);
    return this.withSession(signal, (session) => session.run(query), { caller, write: query.write });
  }

  async transact<T>(signal: AbortSignal, work: (transaction: Transaction) => Promise<T>, caller?: string): Promise<T> {
    if (!this.options.isRehearsal) return this.#transact(signal, work, caller);
    const { forgetId } = this.driver;
    return (await this.#rehearse()).transact(signal, async (transaction) => {
      // Outside a test, it would start in a clean session.
      if (forgetId) await transaction.send({ pieces: [forgetId], values: [], write: true, ...UNBOUNDED }, signal);
      return work(transaction);
    });
  }

  /** Runs a statement that a caller wrote. The user's rights are checked each time, since they can change. */
  runAdHoc(query: Query, signal: AbortSignal, caller?: string): Promise<Rows> {
    const adHoc = { ...query, values: [], write: false, isAdHoc: true, settings: undefined };
    // A session of its own would wait for the end of the test that asks for it.
    if (this.#rehearsal && this.driver.writesBlockReads) return this.run(adHoc, signal);
    const checkAndRun = async (session: Session) => {
      await this.driver.checkAdHoc?.(readerOf(session));
      return session.run(adHoc);
    };
    return this.withSession(signal, checkAndRun, { caller });
  }

  checkAdHoc(signal: AbortSignal): Promise<void> {
    return this.withSession(signal, async (session) => this.driver.checkAdHoc?.(readerOf(session)));
  }

  /** For `check --live`: throws if a statement with the source's settings, and these on top, would be refused. */
  async checkSettings(signal: AbortSignal, own?: Query["settings"]): Promise<void> {
    const settings = this.options.trialSettings?.(own);
    if (!settings) return;
    await this.withSession(signal, (session) => readerOf(session, settings)(this.driver.probe)).catch((error) => {
      if (!(error instanceof UnguardedError)) throw error;
      const hint = "Until then, every statement with these `settings` is refused.";
      throw new ProbeError({ code: "unguarded-rows", message: messageOf(error), hint });
    });
  }

  /** Within a transaction it takes no second connection, which a full pool could never give. */
  async describe(
    signal: AbortSignal,
    settings?: Query["settings"],
    within?: Transaction,
    caller?: string,
  ): Promise<Table[]> {
    const open = within ?? (await this.#rehearsal?.begun);
    if (open) return this.driver.describe(readerOf({ run: (query) => open.send(query, signal) }, settings));
    return this.withSession(signal, (session) => this.driver.describe(readerOf(session, settings)), { caller });
  }

  tableTypes(signal: AbortSignal): Promise<TableTypes[]> {
    return this.withSession(signal, (session) =>
      this.driver.tableTypes(readerOf(session), (text) => session.prepare({ pieces: [text], values: [] }, false)),
    );
  }

  async undo(): Promise<void> {
    this.#rehearsal?.rollBack();
    await this.#rehearsal?.ended;
  }

  #transact<T>(given: AbortSignal, work: (transaction: Transaction) => Promise<T>, caller?: string): Promise<T> {
    const controller = new AbortController();
    const signal = AbortSignal.any([given, controller.signal]);
    const hold = async (session: Session) => {
      await session.begin();
      const value = await new Transaction(session, (reason) => controller.abort(reason)).use(signal, work);
      await session.commit();
      return value;
    };
    return this.withSession(signal, hold, { caller, write: true });
  }

  #rehearse(): Promise<Transaction> {
    if (this.#rehearsal) return this.#rehearsal.begun;
    let [rollBack, ended] = [() => {}, Promise.resolve()];
    const untilUndone = new Promise<void>((_, reject) => {
      rollBack = () => reject(new Error("The test has ended."));
    });
    untilUndone.catch(() => {});
    const begun = new Promise<Transaction>((resolve, reject) => {
      const hold = (transaction: Transaction) => {
        resolve(transaction);
        return untilUndone;
      };
      ended = this.#transact(new AbortController().signal, hold).catch((error) => {
        this.#rehearsal = undefined;
        reject(error);
      });
    });
    this.#rehearsal = { begun, ended, rollBack };
    return begun;
  }

  /**
   * Gives `work` a connection of its own, and takes it back clean. When `signal` aborts, the wait for a connection or
   * the running statement stops, and the session starts nothing more.
   */
  async withSession<T>(signal: AbortSignal, work: (session: Session) => Promise<T>, borrower?: Borrower): Promise<T> {
    const link = await this.#pool.acquire(signal, borrower);
    let isHeld = true;
    let isBusy = false;
    let hasEnded = false;
    const discard = () => {
      if (isHeld) this.#pool.discard(link);
      isHeld = false;
    };
    async function step<Value>(start: () => Promise<Value>): Promise<Value> {
      signal.throwIfAborted();
      if (hasEnded) throw new Error("This database session has ended.");
      if (isBusy) throw new Error("A database session runs one statement at a time.");
      isBusy = true;
      try {
        return await start();
      } catch (error) {
        throw asFailure(error);
      } finally {
        isBusy = false;
      }
    }

    signal.addEventListener("abort", discard);
    try {
      signal.throwIfAborted();
      return await work({
        run: (query) => step(() => link.run(query)),
        prepare: (statement, write) => step(() => link.prepare(statement, write)),
        begin: () => step(() => link.begin()),
        commit: () => step(() => link.commit()),
        savepoint: (verb, name) => step(() => link.savepoint(verb, name)),
      });
    } finally {
      hasEnded = true;
      if (isBusy) discard();
      if (isHeld && link.isOpen) await link.reset().catch(discard);
      signal.removeEventListener("abort", discard);
      if (isHeld) this.#pool.release(link);
    }
  }

  async probe(signal: AbortSignal): Promise<void> {
    await this.withSession(signal, (session) => session.prepare({ pieces: [this.driver.probe], values: [] }, false));
    await this.checkSettings(signal);
  }

  async close(): Promise<void> {
    await this.#pool.close();
    await this.driver.close?.();
  }
}
