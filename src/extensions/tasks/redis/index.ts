// Tasks that outlive their process. Every command names one key, or the keys of one queue, so that a Cluster can serve it.
//
// Under the server's prefix:
//   task:ID        A task's record, which expires with it. See `records.ts`.
//   jobs:{TOOL}:*  BullMQ's queue for a tool. A job names a task's step, and holds nothing else.
//   process:ID     A count that goes up while that process lives.

import type { ExtensionContext } from "../../../app/extension.js";
import type { RedisAccess } from "../../../app/store.js";
import { optionalPackage } from "../../../util/package.js";
import { persistently, type TaskStore } from "../store.js";
import { Heartbeats } from "./heartbeats.js";
import { migrate } from "./migrate.js";
import { RedisQueues } from "./queues.js";
import { RedisRecords } from "./records.js";
import { Replication } from "./replication.js";

export async function redisTaskStore(app: ExtensionContext, redis: RedisAccess): Promise<TaskStore> {
  const bullmq = await optionalPackage("A task under --redis", "bullmq", () => import("bullmq"));
  const replication = new Replication(redis);
  const records = new RedisRecords(redis, replication);
  const heartbeats = new Heartbeats(redis, app.log);
  const queues: RedisQueues = new RedisQueues(bullmq, redis, () => persistently(() => migrate(redis, records, queues)));
  return {
    isShared: true,
    records,
    queues,
    backlogOf: (tool) => queues.waitingCount(tool),
    self: () => heartbeats.start(),
    isAlive: (process) => heartbeats.isAlive(process),
    close() {
      for (const part of [queues, heartbeats, replication]) part.close();
    },
  };
}
