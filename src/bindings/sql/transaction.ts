import pLimit from "p-limit";
import { UpstreamError } from "../../util/errors.js";
import { untilAborted } from "../../util/until-aborted.js";
import type { Query, Rows, SavepointVerb, Session } from "./dialect.js";

/** How long a statement may go on after the nested call that sent it has ended. Stopping it loses the whole transaction. */
const STOP_AFTER_MS = 1000;

/** Where statements run: a database, or a transaction in it. */
export interface Runner {
  /** Runs a statement that takes effect whole or not at all, and whose failure harms no other. */
  run(query: Query, signal: AbortSignal): Promise<Rows>;
  /** Keeps what `work` did if it returns, and undoes it if it throws or `signal` aborts. */
  transact<T>(signal: AbortSignal, work: (transaction: Transaction) => Promise<T>): Promise<T>;
}

/** An open transaction, or a savepoint in one. Its statements and the savepoints inside it take turns. */
export class Transaction implements Runner {
  readonly #turn = pLimit(1);
  readonly #ending = new AbortController();
  readonly #depth: number;

  constructor(
    private readonly session: Pick<Session, "run" | "savepoint">,
    /** Closes the connection, which rolls everything back. */
    private readonly abort: (reason: Error) => void,
    outer?: Transaction,
  ) {
    this.#depth = outer ? outer.#depth + 1 : 0;
  }

  /** Runs `work` with this transaction, which can be used no longer once that has settled. */
  async use<T>(signal: AbortSignal, work: (transaction: Transaction) => Promise<T>): Promise<T> {
    const lastStatement = () => this.#turn(() => {});
    try {
      const value = await untilAborted(work(this), signal);
      await untilAborted(lastStatement(), signal);
      return value;
    } finally {
      this.#ending.abort(new Error("This transaction has ended. Await each of its queries inside its callback."));
      await lastStatement();
    }
  }

  /** Runs a statement with no savepoint of its own. In PostgreSQL, its failure spoils the transaction. */
  send(query: Query, signal: AbortSignal): Promise<Rows> {
    return this.#inTurn(signal, async () => {
      let timer: NodeJS.Timeout | undefined;
      const lost = () =>
        new UpstreamError("The transaction was rolled back, to stop a statement whose call had ended.");
      const stopSoon = () => {
        timer = setTimeout(() => this.abort(lost()), STOP_AFTER_MS);
      };
      signal.addEventListener("abort", stopSoon);
      try {
        return await this.session.run(query);
      } finally {
        signal.removeEventListener("abort", stopSoon);
        clearTimeout(timer);
      }
    });
  }

  run(query: Query, signal: AbortSignal): Promise<Rows> {
    return query.write ? this.transact(signal, (inner) => inner.send(query, signal)) : this.send(query, signal);
  }

  transact<T>(signal: AbortSignal, work: (transaction: Transaction) => Promise<T>): Promise<T> {
    const { session, abort } = this;
    const control = (verb: SavepointVerb) => session.savepoint(verb, `toolsheet_${this.#depth}`);
    return this.#inTurn(signal, async () => {
      await control("savepoint");
      try {
        // A transaction around this one may end while `work` is still waiting for something else.
        const untilEither = AbortSignal.any([signal, this.#ending.signal]);
        const value = await new Transaction(session, abort, this).use(untilEither, work);
        await control("release savepoint");
        return value;
      } catch (error) {
        await control("rollback to savepoint")
          .then(() => control("release savepoint"))
          .catch(abort);
        throw error;
      }
    });
  }

  #inTurn<T>(signal: AbortSignal, work: () => Promise<T>): Promise<T> {
    return this.#turn(() => {
      signal.throwIfAborted();
      this.#ending.signal.throwIfAborted();
      return work();
    });
  }
}
