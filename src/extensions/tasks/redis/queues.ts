import { setTimeout as sleep } from "node:timers/promises";
import type { Job, Queue, Worker } from "bullmq";
import type { RedisAccess } from "../../../app/store.js";
import type { Entry } from "../../../manifest/types.js";
import { placesOf, type Queues, type Work } from "../store.js";
import type { Step } from "../task.js";

type Data = { id: string; step: number };

/** A job that is handed out again does no harm, so its lock can be short, and it may stall any number of times. */
const LOCKS = { lockDuration: 5000, stalledInterval: 2000, maxStalledCount: 2 ** 30 };
/** When a job that could not be taken is handed out again. */
const LATER_MS = 2000;
/** A Redis that comes back may have lost the latest starts. Their processes get this long to record them again. */
const SETTLE_MS = 2000;

/** The braces keep a queue's keys on one shard of a Cluster. */
const nameOf = (tool: string) => `{${encodeURIComponent(tool)}}`;
const jobIdOf = ([, id, step]: Step) => `${id}-${step}`;
const ignore = () => {};

export class RedisQueues implements Queues {
  readonly #queues = new Map<string, Queue<Data>>();
  readonly #workers = new Map<string, Worker<Data>>();
  readonly #options: { prefix: string; skipVersionCheck: true };
  readonly #prepared: Promise<unknown>;
  #connection?: RedisAccess["client"];
  #settledAt = 0;

  /** No job runs until `prepare` has ended. */
  constructor(
    private readonly bullmq: typeof import("bullmq"),
    private readonly redis: RedisAccess,
    prepare: () => Promise<unknown>,
  ) {
    this.#options = { prefix: `${redis.prefix}:jobs`, skipVersionCheck: true };
    this.#prepared = Promise.resolve().then(prepare);
    redis.client.on("ready", () => {
      this.#settledAt = Date.now() + SETTLE_MS;
    });
  }

  waitingCount(tool: string): Promise<number> {
    return this.#queueOf(tool).getWaitingCount();
  }

  async add(step: Step, options?: { isFirst: boolean }): Promise<void> {
    const [[tool, id, number], jobId] = [step, jobIdOf(step)];
    const queue = this.#queueOf(tool);
    // BullMQ would skip it too, but would note that in its log of events.
    if (await this.redis.client.exists(queue.toKey(jobId))) return;
    const settings = { jobId, lifo: options?.isFirst, removeOnComplete: true, removeOnFail: true };
    await queue.add(tool, { id, step: number }, settings);
  }

  async remove(step: Step): Promise<void> {
    await this.#queueOf(step[0]).remove(jobIdOf(step));
  }

  serve(tools: Entry[], work: Work): void {
    for (const [name, worker] of this.#workers) {
      if (tools.some((tool) => tool.name === name)) continue;
      this.#workers.delete(name);
      void worker.close().catch(ignore);
    }
    for (const tool of tools) {
      const worker = this.#workers.get(tool.name) ?? this.#startWorker(tool.name, work);
      worker.concurrency = placesOf(tool);
      this.#workers.set(tool.name, worker);
    }
  }

  stop(): void {
    for (const worker of this.#workers.values()) void worker.pause(true).catch(ignore);
  }

  close(): void {
    // Nothing is waited for, since Redis may be down.
    for (const worker of this.#workers.values()) void worker.close(true).catch(ignore);
  }

  #queueOf(tool: string): Queue<Data> {
    const options = { ...this.#options, connection: this.redis.client, skipWaitingForReady: true };
    const queue = this.#queues.get(tool) ?? new this.bullmq.Queue<Data>(nameOf(tool), options).on("error", ignore);
    this.#queues.set(tool, queue);
    return queue;
  }

  #startWorker(tool: string, work: Work): Worker<Data> {
    const take = async (job: Job<Data>, token?: string) => {
      await this.#prepared;
      if (Date.now() < this.#settledAt) await sleep(this.#settledAt - Date.now());
      if (await work([tool, job.data.id, job.data.step])) return;
      // If the move fails, the job stalls and so comes back too.
      await job.moveToDelayed(Date.now() + LATER_MS, token).catch(ignore);
      throw new this.bullmq.DelayedError();
    };
    this.#connection ??= this.redis.connect("patient");
    const options = { ...this.#options, ...LOCKS, connection: this.#connection, runRetryDelay: 500 };
    return new this.bullmq.Worker<Data>(nameOf(tool), take, options).on("error", ignore);
  }
}
