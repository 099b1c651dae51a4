import type { DuckDBConnection } from "@duckdb/node-api";
import { messageOf } from "../../../util/errors.js";
import type { SavepointVerb } from "../dialect.js";

/**
 * A transaction that does what it can of the savepoints that DuckDB lacks. Going back to one works if nothing was
 * written before it, or nothing since. Otherwise the transaction is lost: every later statement fails, and so does the
 * commit. The rollback itself succeeds, so that the error that called for it is the one that the caller sees.
 */
export class Transaction {
  /** How many statements may have changed something. */
  #writes = 0;
  /** The count of writes at each open savepoint. */
  readonly #savepoints: number[] = [];
  #lost?: string;

  constructor(
    readonly connection: DuckDBConnection,
    private readonly write: boolean,
  ) {}

  async begin(): Promise<void> {
    await this.connection.run(this.write ? "begin" : "begin transaction read only");
  }

  noteWrite(): void {
    this.#writes++;
  }

  async attempt<T>(work: () => Promise<T>): Promise<T> {
    this.throwIfLost();
    try {
      return await work();
    } catch (error) {
      // An error in a running statement aborts the transaction, whose `commit` would then quietly roll back.
      await this.connection.run("select 1").catch(async () => {
        this.#lost = `a statement in it failed (${messageOf(error)})`;
        if (this.#writes === 0) await this.#restart().catch(() => {});
      });
      throw error;
    }
  }

  async savepoint(verb: SavepointVerb): Promise<void> {
    if (verb === "savepoint") {
      this.throwIfLost();
      this.#savepoints.push(this.#writes);
    } else if (verb === "release savepoint") this.#savepoints.pop();
    else if (this.#savepoints.at(-1) === 0) await this.#restart();
    else if (this.#savepoints.at(-1) !== this.#writes) this.#lost ??= "a part of it had to be undone";
  }

  /** For a statement that has written, and has failed all the same. */
  lose(cause: string): void {
    this.#lost ??= cause;
  }

  throwIfLost(): void {
    if (this.#lost)
      throw new Error(`the whole transaction was rolled back, because ${this.#lost} and DuckDB has no savepoints`);
  }

  /** No one else can have written meanwhile, since the file stays locked. */
  async #restart(): Promise<void> {
    await this.connection.run("rollback");
    await this.begin();
    [this.#writes, this.#lost] = [0, undefined];
  }
}
