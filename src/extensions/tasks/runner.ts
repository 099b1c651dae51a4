// A queue may hand out a step at any time, even one that is running or done. Here the task's record decides.

import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { RPC } from "../../api/errors.js";
import type { Call } from "../../app/call.js";
import { MAY_HAVE_RUN } from "../../app/effects/writes.js";
import type { ExtensionContext } from "../../app/extension.js";
import { type Entry, isReadOnly } from "../../manifest/types.js";
import { valueAt } from "../../util/json.js";
import { within } from "../../util/within.js";
import { type Ending, Run } from "./run.js";
import { persistently, type TaskStore } from "./store.js";
import { type Change, isAt, type Step, stepOf, type Task } from "./task.js";

/** How often a running task saves its progress and looks whether it was cancelled, perhaps at another replica. */
const TICK_MS = 500;
/** How long a process that is closing waits to store how its tasks ended. */
const CLOSE_MS = 2000;
/** Even a task that is safe to repeat fails when this many processes have died running one step of it. */
const MAX_DEATHS = 3;

type Start = NonNullable<Task["runner"]>;

const isRepeatable = (tool?: Entry) =>
  tool !== undefined && (isReadOnly(tool) || valueAt(tool.listing, ["annotations", "idempotentHint"]) === true);

/** The end of a task whose run was cut off. */
function failed(cause: string, mayHaveRun?: boolean): Partial<Task> {
  const message = mayHaveRun ? `${cause}\n${MAY_HAVE_RUN}` : cause;
  return { status: "ended", outcome: { failure: "failed", code: RPC.internalError, message } };
}

/** What becomes of a step whose runner is gone. */
function afterDeath(task: Task, tool: Entry | undefined, runner: Start): Partial<Task> {
  const [deaths, mayHaveRun] = [(task.deaths ?? 0) + 1, !tool || !isReadOnly(tool)];
  // A process that only seemed dead may yet write, so a task that could is not called cancelled.
  if (task.isCancelling && !mayHaveRun) return { status: "cancelled" };
  if (task.isCancelling || !isRepeatable(tool)) return failed("The process that ran this task died.", mayHaveRun);
  if (deaths >= MAX_DEATHS) return failed("Every process that ran this task died.", mayHaveRun);
  return { runner, deaths, mayHaveRun };
}

function afterRun(task: Task, ending: Exclude<Ending, "lost">, run: Run): Partial<Task> {
  const mayHaveRun = task.mayHaveRun || run.mayHaveWritten;
  const cancelled = { status: "cancelled", mayHaveRun } as const;
  const next = { step: task.step + 1, runner: undefined, deaths: undefined, mayHaveRun };
  if (ending === "cancelled") return cancelled;
  if (ending === "cut off" && (task.isCancelling || !isRepeatable(run.tool)))
    return failed("The server stopped before this task ended.", mayHaveRun);
  if (ending === "cut off" || ending === "not begun") return task.isCancelling ? cancelled : next;
  if ("failure" in ending && task.deaths && mayHaveRun && !ending.message.includes(MAY_HAVE_RUN))
    return { status: "ended", outcome: { ...ending, message: `${ending.message}\n${MAY_HAVE_RUN}` } };
  if (!("questions" in ending)) return { status: "ended", outcome: ending };
  if (task.isCancelling) return cancelled;
  const { questions, state } = ending;
  const paused = { questions, state, answers: {} };
  return Object.keys(questions).length > 0
    ? { ...paused, status: "input_required", deaths: undefined, mayHaveRun }
    : { ...paused, ...next };
}

/** Runs the steps that the queues hand to this process. */
export class Runner {
  /** The steps in this process's hands, with a promise of their end. */
  readonly #taken = new Map<string, Promise<boolean>>();
  /** By their task's id. */
  readonly #runs = new Map<string, Run>();
  #isStopping = false;

  constructor(
    private readonly app: ExtensionContext,
    private readonly store: TaskStore,
  ) {}

  serve(tools: Entry[]): void {
    if (this.#isStopping) return;
    this.store.queues.serve(tools, async (step) => {
      const key = String(step);
      if (this.#taken.has(key)) return false;
      const taking = this.#take(step).finally(() => this.#taken.delete(key));
      this.#taken.set(key, taking);
      return taking;
    });
  }

  /** Call this when a task's call has its turn. With `isPortable`, another process can open the state that it seals. */
  begin(id: string, call: Call, isPortable: boolean): void {
    this.#runs.get(id)?.begin(call, () => this.#isStopping && this.store.isShared && isPortable);
  }

  cancel(id: string): void {
    void this.#runs.get(id)?.cancel();
  }

  /** Takes no more steps, gives back those that have not begun, and waits for the rest. */
  async stop(): Promise<void> {
    this.#isStopping = true;
    this.store.queues.stop();
    for (const run of this.#runs.values()) run.giveBack();
    await Promise.all([...this.#runs.keys()].map((id) => this.#endOf(id)));
  }

  async close(): Promise<void> {
    void this.stop();
    for (const [id, run] of this.#runs) {
      if (!run.cutOff()) continue;
      const fate = !this.store.isShared ? "is lost" : isRepeatable(run.tool) ? "will run again" : "fails";
      this.app.log(`the task ${id} is still running as the server stops, so it ${fate}`);
    }
    await within(CLOSE_MS, Promise.all(this.#taken.values()));
    this.store.close();
  }

  #endOf(id: string): Promise<boolean> | undefined {
    const run = this.#runs.get(id);
    return run && this.#taken.get(String(run.step));
  }

  async #take(step: Step): Promise<boolean> {
    const { records, isShared } = this.store;
    const [name, id] = step;
    const seen = await persistently(() => records.get(id));
    if (!isAt(seen, step)) return true;
    const runner = { process: await this.store.self(), run: randomUUID() };
    // A step that is recorded as ours, and is not in our hands, was lost track of as surely as by a death.
    const earlier = seen.runner?.process;
    if (earlier !== undefined && earlier !== runner.process && (await this.store.isAlive(earlier))) return false;
    const tool = this.app.catalog.get("tool", name);
    // With no other process to leave it to, the task of a tool that a reload has removed is run, and fails as unknown.
    if (this.#isStopping || (isShared && !tool)) return false;

    const start: Change = (task) => {
      if (!isAt(task, step) || task.runner?.run !== seen.runner?.run) return undefined;
      return task.runner ? afterDeath(task, tool, runner) : { runner };
    };
    await persistently(() => records.update(id, start));
    const task = await persistently(() => records.getWhole(id));
    if (!isAt(task, step)) return true;
    return task.runner?.run === runner.run && this.#run(task, tool, runner);
  }

  async #run(task: Task, tool: Entry | undefined, runner: Start): Promise<boolean> {
    const [{ records, queues }, { id }, step] = [this.store, task, stepOf(task)];
    const run = new Run(this.app, task, tool);
    // A Redis that has gone back to an older state may no longer know of this start.
    const isOurs = (latest?: Task): latest is Task =>
      isAt(latest, step) && (latest.runner ?? runner).run === runner.run;
    this.#runs.set(id, run);
    if (task.isCancelling) void run.cancel();
    if (this.#isStopping) run.giveBack();
    void this.#watch(run, runner, isOurs);
    try {
      const ending = await run.start();
      if (ending === "lost") return false;
      const end: Change = (latest) => (isOurs(latest) ? afterRun(latest, ending, run) : undefined);
      const after = await persistently(() => records.update(id, end));
      if (after?.status === "working" && after.step > task.step)
        await persistently(() => queues.add(stepOf(after), { isFirst: true }));
      return !isAt(after, step);
    } finally {
      if (this.#runs.get(id) === run) this.#runs.delete(id);
    }
  }

  /** A task carries on while Redis is away, since only its runner can call it cancelled. */
  async #watch(run: Run, runner: Start, isOurs: (latest?: Task) => latest is Task): Promise<void> {
    let saved: string | undefined;
    const look = async () => {
      const message = run.progress;
      const save: Change = (task) => {
        if (!isOurs(task) || (task.runner && (message === saved || task.isCancelling))) return undefined;
        return { runner, message };
      };
      const latest = await this.store.records.update(run.step[1], save, { mayBeLost: true });
      saved = message;
      if (!isOurs(latest)) run.lose();
      else if (latest.isCancelling) void run.cancel();
    };
    for (await sleep(TICK_MS); !run.hasEnded; await sleep(TICK_MS)) await look().catch(() => {});
  }
}
