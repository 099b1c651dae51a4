import { setImmediate as nextTurn } from "node:timers/promises";
import pLimit, { type LimitFunction } from "p-limit";
import type { ExtensionContext } from "../../app/extension.js";
import { roughLength } from "../../app/results/size.js";
import { placesOf, type Queues, type Records, type TaskStore, type Work } from "./store.js";
import { type Change, changed, isOpen, stepOf, type Task } from "./task.js";

/** Past this, the tasks that ended first are dropped before their time. */
const MOST_FINISHED_BYTES = 256 * 2 ** 20;

class MemoryRecords implements Records {
  /** Oldest first, which is also the order in which they expire. */
  readonly #tasks = new Map<string, Task>();
  readonly #openByTool = new Map<string, number>();
  /** The size of each task that is over, in the order in which they ended. */
  readonly #finished = new Map<string, number>();
  #finishedBytes = 0;

  openCount(tool: string): number {
    for (const old of this.#tasks.values()) {
      if (old.expiresAt > Date.now()) break;
      this.#drop(old.id);
    }
    return this.#openByTool.get(tool) ?? 0;
  }

  async create(task: Task): Promise<void> {
    this.#tasks.set(task.id, task);
    this.#count(task, 1);
  }

  async get(id: string): Promise<Task | undefined> {
    return this.#find(id);
  }

  readonly getWhole = this.get;

  async update(id: string, change: Change): Promise<Task | undefined> {
    const before = this.#find(id);
    if (!before) return undefined;
    const task = changed(before, change);
    this.#tasks.set(id, task);
    if (isOpen(before) && !isOpen(task)) this.#finish(task);
    return task;
  }

  #find(id: string): Task | undefined {
    const task = this.#tasks.get(id);
    return task && task.expiresAt > Date.now() ? task : undefined;
  }

  #count(task: Task, change: number): void {
    const [tool] = stepOf(task);
    this.#openByTool.set(tool, (this.#openByTool.get(tool) ?? 0) + change);
  }

  #finish(task: Task): void {
    const size = roughLength(task);
    this.#count(task, -1);
    this.#finished.set(task.id, size);
    this.#finishedBytes += size;
    for (const id of this.#finished.keys()) {
      if (this.#finishedBytes <= MOST_FINISHED_BYTES || id === task.id) break;
      this.#drop(id);
    }
  }

  #drop(id: string): void {
    const task = this.#tasks.get(id);
    if (task && isOpen(task)) this.#count(task, -1);
    this.#finishedBytes -= this.#finished.get(id) ?? 0;
    this.#finished.delete(id);
    this.#tasks.delete(id);
  }
}

function memoryQueues(app: ExtensionContext): Queues {
  const limits = new Map<string, LimitFunction>();
  const queued = new Set<string>();
  let work: Work | undefined;
  return {
    async add(step) {
      const [[tool], key] = [step, String(step)];
      if (queued.has(key)) return;
      queued.add(key);
      const limit = limits.get(tool) ?? pLimit(1);
      limits.set(tool, limit);
      limit.concurrency = placesOf(app.catalog.get("tool", tool));
      void limit(async () => {
        // Deferred, so that the caller is told of a task before it starts.
        await nextTurn();
        await work?.(step);
        queued.delete(key);
      });
    },
    remove: async () => {},
    serve(_tools, given) {
      work = given;
    },
    stop() {
      work = undefined;
    },
  };
}

/** Tasks that last as long as the process. */
export function memoryStore(app: ExtensionContext): TaskStore {
  const records = new MemoryRecords();
  return {
    isShared: false,
    records,
    queues: memoryQueues(app),
    backlogOf: async (tool) => records.openCount(tool),
    self: async () => "this",
    isAlive: async () => true,
    close() {},
  };
}
