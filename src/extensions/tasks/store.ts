import { setTimeout as sleep } from "node:timers/promises";
import type { Entry } from "../../manifest/types.js";
import type { Change, Step, Task } from "./task.js";

/** Runs a step if its task's record allows that. Gives false if the step should be handed out again later. */
export type Work = (step: Step) => Promise<boolean>;

/** The tasks' records, which alone say what may run. Any method may be called again after it has failed. */
export interface Records {
  create(task: Task): Promise<void>;
  /** It may lack the task's arguments and state, which can be large. */
  get(id: string): Promise<Task | undefined>;
  getWhole(id: string): Promise<Task | undefined>;
  /** Applies a change atomically, and gives the task as `get` then would. A failover cannot undo it, unless it `mayBeLost`. */
  update(id: string, change: Change, options?: { mayBeLost: boolean }): Promise<Task | undefined>;
}

/** A queue for each tool. It may hand a step out more than once. */
export interface Queues {
  /** Does nothing if the step is queued or running. */
  add(step: Step, options?: { isFirst: boolean }): Promise<void>;
  remove(step: Step): Promise<void>;
  /** Starts handing out the steps of these tools. */
  serve(tools: Entry[], work: Work): void;
  /** Hands out no more. */
  stop(): void;
}

export interface TaskStore {
  /** Whether other processes take steps from it too. */
  readonly isShared: boolean;
  readonly records: Records;
  readonly queues: Queues;
  /** What counts against `limits.tasks`. */
  backlogOf(tool: string): Promise<number>;
  /** This process's id, once others can tell that it lives. */
  self(): Promise<string>;
  /** It takes a while to say no. */
  isAlive(process: string): Promise<boolean>;
  close(): void;
}

/** How many tasks of a tool one process runs at a time. */
export const placesOf = (tool?: Entry) => tool?.limits?.concurrent ?? 32;

/** Background work has no caller to tell, so it waits for Redis to come back. */
export async function persistently<T>(work: () => Promise<T>): Promise<T> {
  for (;;) {
    try {
      return await work();
    } catch {
      await sleep(250, undefined, { ref: false });
    }
  }
}
