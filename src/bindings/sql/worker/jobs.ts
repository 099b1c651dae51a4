// What passes between a `WorkerLink` and its worker, and the worker's side of that.

import { parentPort } from "node:worker_threads";
import type { StatementTypes } from "../../../manifest/infer/record.js";
import { InDoubtError, wordsOf } from "../../../util/errors.js";
import type { Words } from "../../../util/words.js";
import { perReader, type Reader, read } from "../../../util/words.js";
import type { Query, Rows, SavepointVerb } from "../dialect.js";
import type { Filled } from "../statement.js";
import { type Packed, pack, unpack } from "./wire.js";

export type Job =
  | { kind: "run"; query: Query }
  | { kind: "prepare"; statement: Filled; write: boolean }
  | { kind: "savepoint"; verb: SavepointVerb; name: string }
  | { kind: "begin" | "commit" | "rollback" };

/** Rows for `run`, types for `prepare`, and otherwise nothing. */
export type Result = Rows | StatementTypes | undefined;

export interface WorkerState {
  inTransaction: boolean;
  /** Whether the worker holds something that only its exit is sure to undo, such as a setting or an attached file. */
  isSpent: boolean;
}

export interface Reply {
  state: WorkerState;
  result?: Result;
  error?: Words;
  /** Whether a job that failed may have left some of its changes in place. */
  mayHaveWritten?: boolean;
}

/** A worker says "ready" once, before it is sent a job. */
export type Message = Reply | "ready";

/**
 * `perform` throws an `InDoubtError` if the job may still have changed something. `close` is for a thread, whose end
 * does not free its locks.
 */
export function answerJobs(
  perform: (job: Job) => Promise<Result> | Result,
  stateNow: () => WorkerState,
  explain: (message: string, reader: Reader) => string = (message) => message,
  close = () => {},
): void {
  const explained = (error: unknown) => perReader((reader) => explain(read(wordsOf(error), reader), reader));
  const send = (message: Message) => (parentPort ? parentPort.postMessage(message) : process.send?.(pack(message)));
  async function answer(job: Job | "stop"): Promise<void> {
    if (job === "stop") {
      close();
      return parentPort?.close();
    }
    let reply: Reply;
    try {
      reply = { result: await perform(job), state: stateNow() };
    } catch (error) {
      const mayHaveWritten = error instanceof InDoubtError;
      reply = { error: explained(mayHaveWritten ? error.cause : error), mayHaveWritten, state: stateNow() };
    }
    send(reply);
  }
  if (parentPort) parentPort.on("message", answer);
  else process.on("message", (packed: Packed<Job>) => answer(unpack(packed)));
  // Ctrl-C and a hang-up reach the whole process group. The server stops the worker when it is ready.
  for (const signal of ["SIGHUP", "SIGINT"]) process.on(signal, () => {});
  send("ready");
}
