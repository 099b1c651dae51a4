import { AsyncLocalStorage } from "node:async_hooks";
import { worded } from "../../util/errors.js";
import { serverFault } from "../../util/words.js";
import type { Call } from "../call.js";
import type { Journal } from "../replay/journal.js";
import { mayBeAsked } from "../replay/questions.js";
import { Round } from "../replay/round.js";
import type { Transactions } from "./transaction.js";

/** Where in a call some code is running. `ctx.once` and `transaction` each give their callback a frame of its own. */
interface Frame {
  call: Call;
  journal?: Journal;
  transactions?: Transactions;
  /** The `Loan` of the call's middleware. Only `lend.ts` looks inside it. */
  loan?: object;
}

/** On older versions of Node an `AsyncLocalStorage` slows every promise, but only from its first use. */
const frames = new AsyncLocalStorage<Frame>();

function frameOf(call: Call): Frame | undefined {
  const frame = frames.getStore();
  return frame?.call === call ? frame : undefined;
}

export function inFrame<T>(call: Call, changes: Omit<Frame, "call">, work: () => T): T {
  return frames.run({ ...frameOf(call), ...changes, call }, work);
}

/** Runs the callback of a transaction that the call's own code has opened. */
export async function inTransaction<T>(call: Call, transactions: Transactions, work: () => T | Promise<T>): Promise<T> {
  call.openTransactions = (call.openTransactions ?? 0) + 1;
  try {
    return await inFrame(call, { transactions }, work);
  } finally {
    call.openTransactions--;
  }
}

export const runningLoan = () => frames.getStore()?.loan;

export const mayPause = ({ background, requester }: Call) =>
  background !== undefined || mayBeAsked(requester.capabilities);

/** Most calls ask nothing, so a round is made only when it is needed. */
export function roundOf(call: Call): Round {
  call.round ??= Round.start(call.requester, mayPause(call));
  return call.round;
}

export const journalOf = (call: Call) => frameOf(call)?.journal ?? roundOf(call).journal;

/** The transactions around the running code, as far as is known. */
export const knownTransactions = (call: Call) => frameOf(call)?.transactions ?? call.transactions;

/** The same, for work that must join them. Code that has left its call's frames may or may not be meant to. */
export function transactionsOf(call: Call): Transactions | undefined {
  if (!call.openTransactions || frameOf(call)) return knownTransactions(call);
  throw worded(
    Error,
    serverFault(
      "The server lost track of a transaction.",
      "This call has a transaction open, and used ctx from a queue or a callback that another call or the setup started, so it is not known whether that belongs to the transaction. Wrap the function in AsyncResource.bind, from node:async_hooks, before you queue it.",
    ),
  );
}

/** Work that runs beside a question must end before the call pauses, or the next round would repeat it. */
export const finishBeforePause = ({ round }: Call) => (round?.isInterrupted ? round.settled() : undefined);
