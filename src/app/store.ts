import type { Cluster, ClusterOptions, Redis, RedisOptions } from "ioredis";
import type { RateLimiterAbstract } from "rate-limiter-flexible";
import type { Rate } from "../util/units.js";
import { Events } from "./events.js";

/** The state that all replicas of a server share, or that one process keeps by itself. It lasts through reloads. */
export interface Store {
  events: Events;
  limiter(rate: Rate): Promise<RateLimiterAbstract>;
  /** Says whether this is the first use of a key, which is remembered until `expires`, as `Date.now()` counts. */
  spend(key: string, expires: number): Promise<boolean>;
  /** Set if the store is in Redis, so that an extension can keep its own records there. */
  redis?: RedisAccess;
  close(): Promise<void>;
}

/** The arguments of `new Redis` or of `new Cluster`, as plain data that can go to another thread. */
export type RedisAddress =
  { url?: string; options: RedisOptions } | { nodes: { host: string; port: number }[]; options: ClusterOptions };

export interface RedisAccess {
  /** Its commands fail at once while Redis is down. */
  client: Redis | Cluster;
  /** Opens another connection, which is closed with the store. The commands of a patient one wait for Redis instead. */
  connect(manner: "hasty" | "patient"): Redis | Cluster;
  address: RedisAddress;
  /** What all of this server's keys open with. */
  prefix: string;
}

/** Keeps one limiter for each rate. The keys given to a limiter tell entries and callers apart. */
export function limiterPool(
  create: (options: { points: number; duration: number; keyPrefix: string }) => Promise<RateLimiterAbstract>,
): Store["limiter"] {
  const limiters = new Map<string, Promise<RateLimiterAbstract>>();
  return ({ calls, seconds }) => {
    const keyPrefix = `rate:${calls}/${seconds}`;
    const limiter = limiters.get(keyPrefix) ?? create({ points: calls, duration: seconds, keyPrefix });
    limiters.set(keyPrefix, limiter);
    return limiter;
  };
}

export function memoryStore(): Store {
  const spent = new Map<string, number>();
  return {
    async spend(key, expires) {
      // The oldest keys come first, and nearly all keys last equally long.
      for (const [old, end] of spent) {
        if (end > Date.now()) break;
        spent.delete(old);
      }
      return !spent.has(key) && Boolean(spent.set(key, expires));
    },
    events: new Events(),
    limiter: limiterPool(async (options) => new (await import("rate-limiter-flexible")).RateLimiterMemory(options)),
    close: async () => {},
  };
}
