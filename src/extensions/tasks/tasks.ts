import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { ProtocolError, RPC } from "../../api/errors.js";
import type { Requester } from "../../app/call.js";
import type { ExtensionContext } from "../../app/extension.js";
import { isReadOnly } from "../../manifest/types.js";
import { giveWords, messageOf } from "../../util/errors.js";
import { type Dict, mapValues, own } from "../../util/json.js";
import { plural } from "../../util/text.js";
import { read, say, setBy } from "../../util/words.js";
import { memoryStore } from "./memory-store.js";
import { Runner } from "./runner.js";
import { taskSettings } from "./settings.js";
import { persistently, type TaskStore } from "./store.js";
import { type Change, isOpen, openQuestions, stepOf, type Task, wireKey } from "./task.js";

/** Longer than Redis is given to answer. A failure that took this long may be due to our own blocked thread. */
const BLOCKED_MS = 2500;
/** How long `tasks/cancel` waits for a running task to stop, and how often it looks. */
const [CANCEL_WAIT_MS, LOOK_MS] = [2000, 50];

export async function startTasks(app: ExtensionContext): Promise<Tasks> {
  const { redis } = app.store;
  const store = redis ? await (await import("./redis/index.js")).redisTaskStore(app, redis) : memoryStore(app);
  const tasks = new Tasks(app, store);
  tasks.serve();
  return tasks;
}

/** What a client can do with tasks. */
export class Tasks {
  readonly runner: Runner;
  /** The tools that have tasks in this process's care. A reload may have taken `task` from one. */
  readonly #tools = new Set<string>();

  constructor(
    private readonly app: ExtensionContext,
    private readonly store: TaskStore,
  ) {
    this.runner = new Runner(app, store);
  }

  /** Call this when the catalog has changed. */
  serve(): void {
    const { tools } = this.app.catalog.sections;
    for (const { name, settings } of tools) if (settings?.task) this.#tools.add(name);
    this.runner.serve(tools.filter(({ name }) => this.#tools.has(name)));
  }

  async create(
    { params, state, scopes }: Pick<Task, "params" | "state" | "scopes">,
    { caller, client, capabilities, signal }: Requester,
  ): Promise<Task> {
    const { retention, most } = taskSettings(this.app.manifest.server);
    const [now, name] = [Date.now(), String(params.name)];
    const tool = this.app.catalog.get("tool", name);
    const task: Task = {
      format: 1,
      id: randomUUID(),
      params,
      caller,
      client,
      scopes,
      capabilities,
      status: "working",
      step: 0,
      mayHaveRun: tool?.settings?.taskStart === "handler" && !isReadOnly(tool),
      state,
      createdAt: now,
      updatedAt: now,
      expiresAt: now + retention,
    };
    if ((await reach(() => this.store.backlogOf(name))) >= most) {
      const words = say`"${name}" already has ${plural(most, "task")}${setBy("limits.tasks")}. Try again later.`;
      throw giveWords(new ProtocolError(RPC.busy, read(words, "author")), words);
    }
    // A command that timed out may still be carried out. So the call can fail only here, where nothing is queued yet.
    await reach(() => this.store.records.create(task));
    if (signal?.aborted) return (await this.cancel(task)) ?? task;
    await this.#enqueue(task);
    return task;
  }

  /** A caller is not told whether an id belongs to someone else's task. */
  async get(id: string, { caller }: Requester): Promise<Task> {
    let task = await reach(() => this.store.records.get(id));
    // A failover must not bring back a task that was reported as cancelled.
    if (task?.status === "cancelled") task = await this.#change(id, () => undefined);
    if (!task || task.caller?.id !== caller?.id)
      throw new ProtocolError(RPC.invalidParams, "There is no such task. It may have expired.");
    if (task.scopes?.some((scope) => !caller?.scopes.includes(scope)))
      throw new ProtocolError(RPC.invalidRequest, `This task needs the scopes: ${task.scopes.join(" ")}.`);
    if (task.status === "working") this.#tend(task);
    return task;
  }

  async answer({ id }: Task, given: Dict): Promise<void> {
    const task = await this.#change(id, (current) => {
      if (current.status !== "input_required") return undefined;
      const answers = {
        ...current.answers,
        ...mapValues(openQuestions(current), (_question, key) => own(given, wireKey(current, key))),
      };
      const isComplete = Object.keys(current.questions ?? {}).every((key) => key in answers);
      return isComplete ? { answers, status: "working", step: current.step + 1, runner: undefined } : { answers };
    });
    if (task?.status === "working") await this.#enqueue(task);
  }

  async cancel(given: Task): Promise<Task | undefined> {
    const { id } = given;
    let task = await this.#change(id, ({ status, runner }) =>
      status === "working" && runner ? { isCancelling: true, message: "Cancelling." } : { status: "cancelled" },
    );
    this.runner.cancel(id);
    if (task?.status === "cancelled") await this.store.queues.remove(stepOf(task)).catch(() => {});
    for (let waited = 0; task && isOpen(task) && waited < CANCEL_WAIT_MS; waited += LOOK_MS) {
      await sleep(LOOK_MS);
      task = await reach(() => this.store.records.get(id));
    }
    return task;
  }

  #change(id: string, change: Change): Promise<Task | undefined> {
    return reach(() => this.store.records.update(id, change));
  }

  async #enqueue(task: Task): Promise<void> {
    const add = () => this.store.queues.add(stepOf(task));
    await add().catch(() => void persistently(add));
  }

  /** A record and its job are written one after the other, so a death or a failover can leave a task with no job. */
  #tend(task: Task): void {
    const step = stepOf(task);
    void this.store.queues.add(step).catch(() => {});
    if (this.#tools.has(step[0])) return;
    this.#tools.add(step[0]);
    this.serve();
  }
}

/** Words a failure of the store for the client. Only the Redis store can fail. */
async function reach<T>(work: () => Promise<T>): Promise<T> {
  const began = Date.now();
  return work()
    .catch((error) => (Date.now() - began > BLOCKED_MS ? work() : Promise.reject(error)))
    .catch((error) => {
      throw new ProtocolError(RPC.internalError, `Tasks cannot be used while Redis is down: ${messageOf(error)}`);
    });
}
