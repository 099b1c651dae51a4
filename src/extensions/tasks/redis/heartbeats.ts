// Tells a dead process from one that is only busy, or that Redis has kept waiting. A lock's expiry cannot.

import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createRequire } from "node:module";
import { setTimeout as sleep } from "node:timers/promises";
import { Worker } from "node:worker_threads";
import type { Log } from "../../../app/log.js";
import type { RedisAccess } from "../../../app/store.js";
import { messageOf } from "../../../util/errors.js";
import { distPath } from "../../../util/package.js";

const BEAT_MS = 1000;
/** A process is dead when its count has stayed the same for this many looks in a row, each of which Redis answered. */
const SILENT_LOOKS = 10;
const BEAT = 'redis.call("incr", KEYS[1]) redis.call("expire", KEYS[1], 3600)';

// It has a thread, since a handler may block the main one. It is text, so that it needs no file in the build or a bundle.
const SOURCE = `
const { parentPort, workerData: { ioredis, url, nodes, options, key } } = require("node:worker_threads");
const { Redis, Cluster } = require(ioredis);
const retry = () => 250;
const hasty = { maxRetriesPerRequest: 0, connectTimeout: 3000, socketTimeout: 3000 };
const all = { ...options, enableOfflineQueue: false };
const single = { ...all, ...hasty, retryStrategy: retry, sentinelRetryStrategy: retry, reconnectOnError: () => true };
const cluster = { ...all, clusterRetryStrategy: retry, dnsLookup: (host, found) => found(null, host) };
const redis = nodes
  ? new Cluster(nodes, { ...cluster, redisOptions: { ...options.redisOptions, ...hasty } })
  : url ? new Redis(url, single) : new Redis(single);
redis.on("error", () => {});
setInterval(() => redis.eval(${JSON.stringify(BEAT)}, 1, key).catch(() => {}), ${BEAT_MS});
parentPort.postMessage("started");`;

export class Heartbeats {
  readonly #id = randomUUID();
  #thread?: Promise<Worker | undefined>;
  readonly #watching = new Map<string, Promise<boolean>>();
  /** The last count of each process that was found dead. */
  readonly #dead = new Map<string, string | null>();

  constructor(
    private readonly redis: RedisAccess,
    private readonly log: Log,
  ) {}

  /** Gives this process's id. */
  async start(): Promise<string> {
    const report = (error: unknown): undefined => void this.log(`the heartbeat for tasks failed: ${messageOf(error)}`);
    this.#thread ??= this.#spawn().then((thread) => thread.on("error", report), report);
    await this.#thread;
    return this.#id;
  }

  isAlive(process: string): Promise<boolean> {
    const verdict = this.#watching.get(process) ?? this.#watch(process).finally(() => this.#watching.delete(process));
    this.#watching.set(process, verdict);
    return verdict;
  }

  close(): void {
    void this.#thread?.then((thread) => thread?.terminate());
  }

  #keyOf(process: string): string {
    return `${this.redis.prefix}:process:${process}`;
  }

  async #spawn(): Promise<Worker> {
    const ioredis = createRequire(distPath("bundle.cjs")).resolve("ioredis");
    const workerData = { ...this.redis.address, ioredis, key: this.#keyOf(this.#id) };
    const thread = new Worker(SOURCE, { eval: true, workerData });
    await once(thread, "message");
    thread.unref();
    return thread;
  }

  async #watch(process: string): Promise<boolean> {
    let last: string | null | undefined;
    for (let silent = 0; ; await sleep(BEAT_MS, undefined, { ref: false })) {
      const count = await this.redis.client.get(this.#keyOf(process)).catch(() => undefined);
      if (count === undefined) silent = 0;
      else if (last !== undefined && count !== last) return true;
      else if (++silent > SILENT_LOOKS || count === this.#dead.get(process)) {
        this.#dead.set(process, count);
        return false;
      } else last = count;
    }
  }
}
