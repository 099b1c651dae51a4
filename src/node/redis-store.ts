import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { Cluster, Redis } from "ioredis";
import { type ChangeEvent, Events } from "../app/events.js";
import type { Log } from "../app/log.js";
import { limiterPool, type RedisAccess, type Store } from "../app/store.js";
import { messageOf } from "../util/errors.js";
import { parseJson } from "../util/json.js";
import { optionalPackage } from "../util/package.js";
import { connectTo, redisAddress } from "./redis-address.js";

const START_WAIT_MS = 2000;
const PROBE_MS = 1000;
/** A replica whose clock is behind by this much still finds that some state has been spent. */
const CLOCK_SKEW_MS = 60_000;
/** After this many probes in a row have failed, the server is taken to have vanished without closing its connections. */
const MAX_SILENT_PROBES = 3;
const LATE_CLUSTER =
  "--redis names a node of a Redis Cluster that did not answer at the start. Write redis+cluster://.";

const isReply = (error: unknown) => error instanceof Error && error.name === "ReplyError";
const isFromReplica = (error: unknown) => messageOf(error).includes("READONLY");

/** A cluster of one shard holds every key itself, so it works as a plain server does. */
const isSharded = (redis: Redis | Cluster) =>
  redis.cluster("INFO").then(
    (info) => !/^cluster_size:1\b/m.test(info),
    () => false,
  );

/**
 * After a failover the address leads to another server, while open connections stay with the old one. Reads and events
 * would go on there unnoticed, so a write is tried every second.
 */
async function followPrimary(
  redis: Redis | Cluster,
  key: string,
  reconnect: (cause: unknown) => void,
  signal: AbortSignal,
) {
  for (let failures = 0; !signal.aborted; await sleep(PROBE_MS, undefined, { ref: false })) {
    try {
      if (redis.status === "ready") await redis.del(key);
      failures = 0;
    } catch (error) {
      // Any other refusal, such as an ACL's, would come again on a new connection.
      failures = isReply(error) ? 0 : failures + 1;
      if (signal.aborted || !(isFromReplica(error) || failures >= MAX_SILENT_PROBES)) continue;
      failures = 0;
      reconnect(error);
    }
  }
}

/** The store of all processes that serve under one name. While Redis is down, only what needs it fails, and it fails at once. */
export async function redisStore(url: string, name: string, log: Log): Promise<Store> {
  const address = redisAddress(url);
  const ioredis = await optionalPackage("--redis", "ioredis", () => import("ioredis"));
  const prefix = `toolsheet:${encodeURIComponent(name)}`;
  const probeKey = `${prefix}:probe`;
  const connections: (Redis | Cluster)[] = [];
  const connect: RedisAccess["connect"] = (manner) => {
    const connection = connectTo(ioredis, address, manner);
    connections.push(connection);
    return connection;
  };
  const [redis, subscriber] = [connect("hasty"), connect("patient")];

  let isDown = false;
  const onDown = (error: unknown) => {
    const cause = isReply(error) ? "Redis refuses this server" : "Redis cannot be reached";
    if (!isDown)
      log(
        `${cause}, so rate limits, answers to questions, tasks and shared events are off meanwhile: ${messageOf(error)}`,
      );
    isDown = true;
  };
  redis.on("error", onDown).on("ready", async () => {
    // A server that takes connections may still refuse writes.
    if (!isDown || (await redis.del(probeKey).catch(() => undefined)) === undefined) return;
    log("Redis is back");
    isDown = false;
  });

  const events = new Events();
  const [self, channel] = [randomUUID(), `${prefix}:events`];
  events.onAnnounce = (event) => void redis.publish(channel, JSON.stringify({ from: self, event })).catch(() => {});
  subscriber.on("message", (_channel, text) => {
    const { from, event } = (parseJson(text) ?? {}) as { from?: string; event?: ChangeEvent };
    if (event && from !== self) events.deliver(event);
  });
  const subscribed = subscriber.subscribe(channel).catch(() => {});
  await once(redis, "ready", { signal: AbortSignal.timeout(START_WAIT_MS) }).then(
    () => subscribed,
    () => {},
  );

  const closing = new AbortController();
  async function close() {
    closing.abort();
    for (const connection of connections) connection.disconnect();
  }
  if ("url" in address && (await isSharded(redis))) {
    await close();
    return redisStore(url.replace("://", "+cluster://"), name, log);
  }
  if ("url" in address) redis.on("ready", async () => (await isSharded(redis)) && log(LATE_CLUSTER));

  const reconnect = (cause: unknown) => {
    onDown(cause);
    for (const connection of connections) if (connection.status === "ready") connection.disconnect(true);
  };
  // A cluster's client follows each shard by itself.
  if (!("nodes" in address)) void followPrimary(redis, probeKey, reconnect, closing.signal);

  return {
    limiter: limiterPool(async (options) => {
      const { RateLimiterRedis } = await import("rate-limiter-flexible");
      return new RateLimiterRedis({ ...options, keyPrefix: `${prefix}:${options.keyPrefix}`, storeClient: redis });
    }),
    spend: async (key, expires) =>
      (await redis.set(`${prefix}:spent:${key}`, 1, "PX", Math.max(0, expires - Date.now()) + CLOCK_SKEW_MS, "NX")) !==
      null,
    events,
    redis: { client: redis, connect, address, prefix },
    close,
  };
}
