// A transaction as its call sees it: what has taken part, and what becomes of that in the journal and the record of writes.

import { InDoubtError } from "../../util/errors.js";
import type { Dict } from "../../util/json.js";
import type { Deadline } from "../deadline.js";
import type { Item, Journal } from "../replay/journal.js";
import type { Round } from "../replay/round.js";
import { restoreError, type StoredError, storeError } from "../replay/stored-error.js";
import type { Writes } from "./writes.js";

/** The innermost open transaction of each source. */
export type Transactions = Dict<OpenTransaction>;

/** What a transaction needs of the call that opens it. */
interface Owner {
  writes: Writes;
  round?: Round;
  deadline?: Deadline;
}

/** Runs `work` in a real transaction, or in a savepoint of `outer`. It commits unless `work` rejects. */
export type Begin<Session> = (
  outer: Session | undefined,
  work: (session: Session) => Promise<void>,
) => Promise<unknown>;

interface Part {
  items: Item[];
  hasWritten: boolean;
}

const ended = () => new Error("This transaction has ended. Await each of its queries inside its callback.");

/** `Session` is whatever its source runs statements on. */
export class OpenTransaction<Session = unknown> {
  /** The statements that a commit would make last, in words. */
  readonly #writes = new Set<string>();
  /** The work that has sent statements. */
  readonly #parts = new Map<Journal, Part>();
  readonly #depth: number;
  /** "lost" means that a question rolled it back, so that all of it must run again. */
  #state: "open" | "ended" | "lost" = "open";
  #failedBefore?: StoredError;
  #running = 0;
  #session?: Promise<Session>;
  /** Settles when the real transaction has ended. */
  #closed?: Promise<unknown>;
  readonly #verdict = deferred();
  readonly #broken = deferred();

  constructor(
    readonly owner: Owner,
    readonly source: string,
    private readonly opener: Journal,
    private readonly begin: Begin<Session>,
    private readonly outer?: OpenTransaction<Session>,
  ) {
    this.#depth = outer ? outer.#depth + 1 : 0;
  }

  isWithin(other: OpenTransaction<Session>): boolean {
    return this === other || this.outer?.isWithin(other) === true;
  }

  /** Begins the real transaction. One whose statements all come from the journal, or from a test, never does. */
  session(): Promise<Session> {
    this.#session ??= new Promise((resolve, reject) => {
      const hold = (session: Session) => {
        resolve(session);
        return this.#verdict.promise;
      };
      this.#closed = (async () => this.begin(await this.outer?.session(), hold))();
      this.#closed.catch((error) => {
        reject(error);
        this.#broken.reject(error);
      });
    });
    return this.#session;
  }

  /** Counts a handler's query or savepoint for as long as it runs. */
  async track<T>(work: Promise<T>): Promise<T> {
    this.#running++;
    try {
      return await work;
    } finally {
      this.#running--;
    }
  }

  /** Notes that some work is about to send a statement, or open a savepoint. It throws if that is too late. */
  join(journal: Journal, writes: boolean, item?: Item): void {
    for (let each: OpenTransaction<Session> | undefined = this; each; each = each.outer) {
      const part = each.#parts.get(journal) ?? { items: [], hasWritten: false };
      part.hasWritten ||= writes;
      if (item && journal.isRecording) part.items.push(item);
      each.#parts.set(journal, part);
      if (!each.outer) journal.join(writes, each.opener);
      if (each.#state === "lost") journal.forget(item ? [item] : [], true, each.opener);
    }
    if (!this.#isOpen) throw ended();
  }

  noteWrite(name: string): void {
    if (this.#writes.size < 100) this.#writes.add(name);
  }

  /** What failed in an earlier run fails again, since the handler may have gone on to try something else. */
  failAgain(depth: number, error: StoredError): void {
    if (depth === this.#depth) this.#failedBefore = error;
    else this.outer?.failAgain(depth, error);
  }

  /** Commits when `work` returns, and rolls back if it throws. */
  async run<T>(work: () => Promise<T>, beginsAtOnce: boolean): Promise<T> {
    try {
      this.outer?.join(this.opener, false);
      if (beginsAtOnce) await this.session();
      this.owner.round?.throwIfInterrupted(this.opener);
      const value = (await Promise.race([work(), this.#broken.promise])) as T;
      await this.#checkBeforeCommit();
      await this.#commit();
      return value;
    } catch (error) {
      this.#noteRollback(error);
      this.#verdict.reject(error);
      await this.#closed?.catch(() => {});
      throw error;
    }
  }

  get #isOpen(): boolean {
    return this.#state === "open" && (!this.outer || this.outer.#isOpen);
  }

  async #checkBeforeCommit(): Promise<void> {
    const { round, deadline } = this.owner;
    // A question rolls back even if its error was caught, so that no lock is held while the person thinks.
    round?.throwIfInterrupted(this.opener);
    // A commit now would keep the statements that had been sent, and lose those that were to follow them.
    if (this.#running > 0)
      throw new Error(
        "The transaction was rolled back, since a query was still running when its callback returned. Await each one.",
      );
    if (this.#failedBefore) throw restoreError(this.#failedBefore);
    if (!this.outer && this.#writes.size > 0)
      for (const journal of this.#parts.keys()) await round?.catchUp(journal, this.source, true);
    deadline?.throwIfEnded();
    if (!this.#isOpen) throw ended();
  }

  async #commit(): Promise<void> {
    const { writes } = this.owner;
    const ends = this.outer ? [] : [...this.#writes].map((name) => writes.begin(name));
    this.#state = "ended";
    this.#verdict.resolve();
    try {
      await this.#closed;
    } catch (error) {
      for (const end of ends) end(error instanceof InDoubtError ? "unknown" : undefined);
      throw error;
    }
    for (const end of ends) end("ran");
    for (const name of this.#writes) this.outer?.noteWrite(name);
  }

  #noteRollback(error: unknown): void {
    const isLost = this.owner.round?.interrupts(this.opener) === true && !(error instanceof InDoubtError);
    this.#state = isLost ? "lost" : "ended";
    const failure = { source: this.source, depth: this.#depth, error: storeError(error) };
    for (const [journal, { items, hasWritten }] of this.#parts) {
      if (isLost) journal.forget(items, hasWritten, this.opener);
      else journal.noteFailure(items, failure, error instanceof InDoubtError, this.opener);
    }
  }
}

function deferred() {
  let [resolve, reject]: [() => void, (error: unknown) => void] = [() => {}, () => {}];
  const promise = new Promise<void>((...settlers) => {
    [resolve, reject] = settlers;
  });
  promise.catch(() => {});
  return { promise, resolve, reject };
}
