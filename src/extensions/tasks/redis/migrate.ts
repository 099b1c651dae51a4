// Moves the steps in the queues of earlier releases to today's. It can be cut short and run again, and by several
// processes at once, since the old keys go last.
//
//   0.1.0  One BullMQ queue, `tasks:*`. A job's data has its task's id.
//   0.2.0  `queues` names the tools, and `queue:TOOL` has their steps. `claims` and `deaths` have those that had started.

import type { RedisAccess } from "../../../app/store.js";
import type { Queues, Records } from "../store.js";
import { isAt, type Step, stepOf } from "../task.js";

interface Found {
  steps: { step: Step; hasStarted: boolean }[];
  keys: string[];
}

/** The old processes have stopped, so nothing beats under this name. */
const OLD_RUNNER = { process: "earlier-release", run: "earlier-release" };
const BULLMQ_KEYS = "wait active delayed paused failed completed events id marker meta stalled stalled-check".split(
  " ",
);

async function inBullmq({ client, prefix }: RedisAccess, records: Records): Promise<Found> {
  const key = (name: string) => `${prefix}:tasks:${name}`;
  // BullMQ takes jobs from the end of a list.
  const active = await client.lrange(key("active"), 0, -1);
  const waiting = (await client.lrange(key("wait"), 0, -1)).reverse();
  const jobs = [...active, ...(await client.zrange(key("delayed"), "0", "-1")), ...waiting];
  const steps: Found["steps"] = [];
  for (const job of jobs) {
    const [data, stalls] = await client.hmget(key(job), "data", "stc");
    const task = data ? await records.get(JSON.parse(data).id) : undefined;
    // A job's id names its step, and a later step has a job of its own.
    if (!task || (job.startsWith(`${task.id}-`) && job !== `${task.id}-${task.step}`)) continue;
    steps.push({ step: stepOf(task), hasStarted: active.includes(job) || Number(stalls) > 0 });
  }
  return { steps, keys: [...jobs.flatMap((job) => [job, `${job}:lock`]), ...BULLMQ_KEYS].map(key) };
}

async function inLuaQueues({ client, prefix }: RedisAccess): Promise<Found> {
  const key = (name: string) => `${prefix}:${name}`;
  const started = new Set([...(await client.hkeys(key("claims"))), ...(await client.hkeys(key("deaths")))]);
  const queues = (await client.smembers(key("queues"))).map((tool) => `queue:${tool}`);
  const waiting = await Promise.all(queues.map((queue) => client.zrange(key(queue), "0", "-1")));
  return {
    steps: [...started, ...waiting.flat()].map((text) => ({ step: JSON.parse(text), hasStarted: started.has(text) })),
    keys: [...queues, "queues", "claims", "deaths", "processes", "clock"].map(key),
  };
}

export async function migrate(redis: RedisAccess, records: Records, queues: Queues): Promise<void> {
  const found = [await inBullmq(redis, records), await inLuaQueues(redis)];
  const steps = found.flatMap((each) => each.steps);
  for (const { step } of steps.filter(({ hasStarted }) => hasStarted))
    await records.update(step[1], (task) => (isAt(task, step) && !task.runner ? { runner: OLD_RUNNER } : undefined));
  for (const { step } of steps) await queues.add(step);
  await Promise.all(found.flatMap(({ keys }) => keys).map((key) => redis.client.del(key)));
}
