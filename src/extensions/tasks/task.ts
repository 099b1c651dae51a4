import type { Caller } from "../../app/call.js";
import { MAY_HAVE_RUN } from "../../app/effects/writes.js";
import type { Failure, Question, Success } from "../../app/outcome.js";
import { type Dict, mapValues, own } from "../../util/json.js";

/** A task as it is stored. Later releases must be able to read it: add fields, and change none. */
export interface Task {
  format: 1;
  id: string;
  /** The params of the `tools/call` request that runs it. Once it is over, only the name is kept. */
  params: Dict;
  caller?: Caller;
  client?: string;
  /** Those of the caller's scopes that let it run, or lifted a mask. A request that follows the task needs them too. */
  scopes?: string[];
  capabilities?: Dict;
  status: "working" | "input_required" | "ended" | "cancelled";
  /** How many times it has waited for answers, or been handed over. */
  step: number;
  /** Set once a tool that is not read-only has had a run. */
  mayHaveRun?: boolean;
  /** Stored before its step starts. `run` tells one start from another. */
  runner?: { process: string; run: string };
  /** How many processes have died running this step. */
  deaths?: number;
  /** Asks its runner to stop. Only the runner knows when nothing more can happen. */
  isCancelling?: boolean;
  /** Sealed, since it may hold what a handler fetched with a secret. */
  state?: string;
  questions?: Dict<Question>;
  answers?: Dict;
  message?: string;
  outcome?: Success | Failure;
  createdAt: number;
  updatedAt: number;
  expiresAt: number;
}

/** One run of a task, up to its next question or its end. This is what waits in a queue. */
export type Step = [tool: string, id: string, step: number];

export const stepOf = ({ params, id, step }: Task): Step => [String(params.name), id, step];

export const isOpen = ({ status }: Task) => status === "working" || status === "input_required";

export const isAt = (task: Task | undefined, [, , step]: Step): task is Task =>
  task?.status === "working" && task.step === step;

/** A question's key as the client sees it. It differs in each step, so that a late answer cannot fit a later question. */
export const wireKey = ({ step }: Task, key: string) => (step === 0 ? key : `${key}#${step}`);

export const openQuestions = (task: Task) =>
  mapValues(task.questions ?? {}, (question, key) => (own(task.answers, key) ? undefined : question));

/** All that `tasks/get` needs of a task that is over. */
function remainsOf(task: Task): Task {
  const { format, id, params, caller, scopes, status, step, outcome, createdAt, updatedAt, expiresAt } = task;
  const message = status === "cancelled" && task.mayHaveRun ? MAY_HAVE_RUN : undefined;
  const owner = caller && { id: caller.id, claims: {}, scopes: [] };
  const times = { createdAt, updatedAt, expiresAt };
  return { format, id, params: { name: params.name }, caller: owner, scopes, status, step, outcome, message, ...times };
}

/** Gives what to change in a task, or nothing. It may be asked more than once, even after its change was made. */
export type Change = (task: Task) => Partial<Task> | undefined;

/** Gives the same object if nothing changes. A task that is over never changes again. */
export function changed(before: Task, change: Change): Task {
  const changes = isOpen(before) && change(before);
  if (!changes) return before;
  const task = { ...before, ...changes, updatedAt: Date.now() };
  return isOpen(task) ? task : remainsOf(task);
}
