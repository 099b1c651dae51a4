// Does a request or a piece of work for a call, unless an earlier run has done it.

import { digest } from "../../util/cache.js";
import { own } from "../../util/json.js";
import type { Call } from "../call.js";
import { inFrame, journalOf, knownTransactions, roundOf } from "../effects/frame.js";
import type { OpenTransaction, Transactions } from "../effects/transaction.js";
import { LoginNeeded } from "../login.js";
import { hasWritten, type Item, type Journal } from "./journal.js";
import { restoreError, storeError } from "./stored-error.js";

interface Work {
  /** Tells it from the call's other work, in the same way in every run. */
  identity(): [name: string, input: string];
  /** If it may write, the write in words. */
  writes?: string;
  source?: string;
  transaction?: OpenTransaction;
}

/** One request to a source. */
interface Request<T> extends Work {
  run(): Promise<T>;
}

/** A nested call, a step or a `once`, which has a journal of its own. */
interface Piece<T> extends Work, Pick<Item, "keeps"> {
  /** The transactions that it runs in, if they are not those around the running code. */
  transactions?: Transactions;
  /** Set if it must not run again for the sake of fresh reads. */
  isOnce?: boolean;
  /** `isRepeat` says that an earlier run had started it. */
  runWith(inner: Journal, isRepeat: boolean): Promise<T>;
}

/** Text that is shorter than a digest stands for itself, which spares most calls the cost of one. */
const fingerprint = (text: string) => (text.length < 40 ? text : digest(text));

/** What it gives must be a body, or plain data: see `value/facts.ts`. */
export async function perform<T>(call: Call, work: Request<T> | Piece<T>): Promise<T> {
  call.deadline?.throwIfEnded();
  const [round, journal] = [roundOf(call), journalOf(call)];
  const { writes, source, transaction } = work;
  const isPiece = "runWith" in work;
  const [name, input] = work.identity();
  const print = fingerprint(input);
  const earlier = journal.meet(name, print, isPiece);
  if (earlier?.failed) failAgain(earlier, (isPiece && work.transactions) || knownTransactions(call));
  if (earlier?.outcome) {
    transaction?.join(journal, false);
    const { value, error } = earlier.outcome;
    await round.replay(earlier);
    if (!error) return value as T;
    const restored = restoreError(error);
    call.writes.explain(restored, error.note);
    throw restored;
  }
  // What is read after a question that has no answer yet is of no use to the run that has the answer.
  if (round.interrupts(journal) && !isPiece && !writes && !transaction) return work.run();
  round.throwIfInterrupted(journal);
  const item = earlier ?? journal.add({ name, input: print, source, keeps: isPiece ? work.keeps : undefined }, isPiece);
  if (isPiece && (work.transactions ?? knownTransactions(call))) item.isLocked = true;
  transaction?.join(journal, writes !== undefined, item);
  let inner: Journal | undefined;

  function remember(outcome: NonNullable<Item["outcome"]>): void {
    if (inner?.isStopped || journal.isForgotten(item)) return;
    const wrote = writes ?? (hasWritten(item.inner) ? `the call of "${name}"` : undefined);
    journal.remember(item, { outcome, wrote, at: round.nextTurn() });
    // A rollback may yet make it run again, and it must then find what else it did.
    if (!inner?.joined || !item.outcome) item.inner = undefined;
  }

  async function run(): Promise<T> {
    // A statement in a transaction can still be undone, so it is the commit that waits.
    if (writes && !earlier && !transaction && journal.unmetWrites.size > 0) {
      await round.catchUp(journal, source);
      call.deadline?.throwIfEnded();
    }
    try {
      inner = "runWith" in work ? journal.open(item, work.isOnce === true) : undefined;
      const value = await ("runWith" in work ? work.runWith(inner ?? journal, earlier !== undefined) : work.run());
      if (inner && !inner.isStopped) round.demandMet(inner);
      remember({ value });
      return value;
    } catch (error) {
      // Such a request was not sent, and the run after the login must send it.
      if (error instanceof LoginNeeded && round.isInterrupted) throw error;
      if (journal.isRecording || writes) remember({ error: storeError(error, call.writes.explanationOf(error)) });
      throw error;
    }
  }
  return isPiece || writes ? round.track(run()) : run();
}

function failAgain({ failed = [] }: Item, open: Transactions = {}): void {
  for (const { source, depth, error } of failed)
    for (const transaction of source === undefined ? Object.values(open) : [own(open, source)])
      transaction?.failAgain(depth, error);
}

/** `ctx.once`. Nothing is known of what its work does, so it counts as a write. */
export function once(call: Call, key: string, work: (idempotencyKey: string) => Promise<unknown>): Promise<unknown> {
  const round = roundOf(call);
  return perform(call, {
    identity: () => [String(key), "once"],
    writes: `the once "${key}"`,
    isOnce: true,
    async runWith(journal) {
      const done = journal.prefix.endsWith(`${key}/`) ? round.doneInFirstFormat(key) : undefined;
      return done ? done.value : inFrame(call, { journal }, () => work(round.idempotencyKey(journal)));
    },
  });
}
