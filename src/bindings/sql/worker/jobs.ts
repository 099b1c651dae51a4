// What passes between a `WorkerLink` and its child process, and the child's side of that.

import { InDoubtError, messageOf } from "../../../util/errors.js";
import type { Query, Rows, SavepointVerb } from "../dialect.js";
import type { Filled } from "../statement.js";

export type Job =
  | { kind: "run"; query: Query }
  | { kind: "prepare"; statement: Filled; write: boolean }
  | { kind: "savepoint"; verb: SavepointVerb; name: string }
  | { kind: "begin" | "commit" | "rollback" };

export interface WorkerState {
  inTransaction: boolean;
  /** Whether the worker holds something that only its exit is sure to undo, such as a setting or an attached file. */
  isSpent: boolean;
}

export interface Reply extends WorkerState {
  result?: Rows;
  error?: string;
  /** Whether a job that failed may have left some of its changes in place. */
  mayHaveWritten?: boolean;
}

/** `perform` throws an `InDoubtError` if the job may still have changed something. */
export function answerJobs(
  perform: (job: Job) => Promise<Rows | undefined> | Rows | undefined,
  stateNow: () => WorkerState,
  explain = messageOf,
): void {
  process.on("message", async (job: Job) => {
    let outcome: Omit<Reply, keyof WorkerState>;
    try {
      outcome = { result: await perform(job) };
    } catch (error) {
      outcome =
        error instanceof InDoubtError
          ? { error: explain(error.cause), mayHaveWritten: true }
          : { error: explain(error) };
    }
    process.send?.({ ...outcome, ...stateNow() } satisfies Reply);
  });
  // Ctrl-C reaches the whole process group. The worker ignores it, and the server stops the worker when it is ready.
  process.on("SIGINT", () => {});
}
