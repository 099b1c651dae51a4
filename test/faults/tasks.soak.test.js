// Tasks on three replicas, under kills, deploys, pauses, cancels and failovers. They are judged by what an API saw.

import { once } from "node:events";
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { describe, vi } from "vitest";
import { fleet } from "../extensions/task-fleet.js";
import { needs } from "../support/needs.js";
import { redisCluster, redisSentinel } from "../support/redis.js";
import { findProgram } from "../support/servers.js";

vi.setConfig({ testTimeout: 600_000 });

const SEED = Number(process.env.TOOLSHEET_SEED ?? 1);
const LEAST_TASKS = 1000;
const input = { required: ["id"], properties: { id: { type: "integer" } } };
const send = (part) => ({ http: { source: "api", post: `/\${input.id}/${part}` } });
/** Each tool that writes posts these parts, in order. */
const PARTS = ["first", "second"];
const TOOLS = {
  stepped: { task: "required", input, steps: { first: send("first"), second: send("second") } },
  coded: { task: "required", input, handler: "code.js#coded" },
  asking: { task: "required", input, handler: "code.js#asking" },
  reading: { task: "required", input, http: { source: "api", get: "/${input.id}/read" } },
};
const CODE = `const post = ({ sources }, path) => sources.api.fetch(path, { method: "POST" });
const twice = (between) => async ({ id }, context) => {
  await post(context, "/" + id + "/first");
  await between(context);
  await post(context, "/" + id + "/second");
  return "done";
};
export const coded = twice(() => {});
export const asking = twice(({ elicit }) => elicit("go", { message: "Go?", schema: { properties: {} } }));`;

const isOver = ({ status }) => /completed|failed|cancelled/.test(status);
const isUnknown = ({ message }) => /no such task/.test(message);

/** How a task's report disagrees with the writes that the API carried out for it. */
function breachOf({ name, report, seenAtEnd, wasCancelled }, writes) {
  if (new Set(writes).size < writes.length) return "a write ran twice";
  if (isUnknown(report)) return "it was lost";
  if (!isOver(report)) return "it never ended";
  if (report.status === "cancelled" && !wasCancelled) return "nobody cancelled it";
  if (report.status === "cancelled" && writes.length > seenAtEnd) return "it wrote after it was reported cancelled";
  if (report.status === "completed" && !report.result.isError)
    return name === "reading" || String(writes) === String(PARTS) ? undefined : "it completed without its writes";
  if (name === "reading" && report.status !== "cancelled") return "a read was not repeated";
  const isOwnedUp = /may have run|stays changed|already (ran|done)|Done:/.test(JSON.stringify(report));
  return writes.length > 0 && !isOwnedUp ? "it wrote, and its report hides that" : undefined;
}

async function trial(t, redis, shards) {
  const draws = fc.sample(fc.noBias(fc.nat()), { seed: SEED, numRuns: 100_000 });
  const random = (below) => draws.pop() % below;
  const ledger = new Map();
  const writesOf = (id) => ledger.get(id) ?? [];
  const api = createServer(async ({ method, url }, response) => {
    const [, id, part] = url.split("/");
    // It carries a write out late, and whether or not anybody is still waiting.
    await sleep(20 + (Number(id) % 7) * 60);
    if (method === "POST") ledger.set(Number(id), [...writesOf(Number(id)), part]);
    response.end("ok");
  }).listen(0, "127.0.0.1");
  await once(api, "listening");
  t.onTestFinished(() => api.close().closeAllConnections());
  const sources = { api: { http: { url: `http://127.0.0.1:${api.address().port}` } } };
  const { replica } = fleet(t, redis.url, {}, { "manifest/b.yaml": { sources, tools: TOOLS }, "code.js": CODE });
  const replicas = await Promise.all([replica(), replica(), replica()]);
  const ask = (method, params) => replicas[Math.floor(Math.random() * 3)].ask(method, params).catch(() => ({}));

  const tasks = [];
  async function follow(task, cancelAfter) {
    const { taskId, id } = task;
    if (cancelAfter !== undefined) {
      await sleep(cancelAfter);
      task.wasCancelled = true;
      await ask("tasks/cancel", { taskId });
    }
    for (const end = Date.now() + 240_000; Date.now() < end; await sleep(task.wasCancelled ? 100 : 700)) {
      const report = await ask("tasks/get", { taskId });
      Object.assign(task, { report, seenAtEnd: writesOf(id).length });
      // A client stops asking once it is told that there is no such task.
      if (isOver(report) || isUnknown(report)) return;
      for (const key of Object.keys(report.inputRequests ?? {}))
        await ask("tasks/update", { taskId, inputResponses: { [key]: { action: "accept" } } });
    }
  }
  const following = [];
  let [lastId, isFaulting] = [0, true];
  const traffic = Array.from({ length: 4 }, async () => {
    while (isFaulting) {
      const [id, name] = [++lastId, Object.keys(TOOLS)[random(4)]];
      const cancelAfter = random(5) === 0 ? random(600) : undefined;
      const { taskId } = await ask("tools/call", { name, arguments: { id } });
      if (taskId) following.push(follow(tasks[tasks.push({ id, name, taskId, report: {} }) - 1], cancelAfter));
      await sleep(120);
    }
  });

  const replace = (signal) => async (at) => {
    replicas[at].child.kill(signal);
    await replicas[at].exited;
    replicas[at] = await replica();
  };
  const faults = {
    kill: replace("SIGKILL"),
    deploy: replace("SIGTERM"),
    async "pause of a replica"(at) {
      replicas[at].child.kill("SIGSTOP");
      await sleep(7000).finally(() => replicas[at].child.kill("SIGCONT"));
    },
    "pause of Redis": () =>
      redis.nodes.reduce(
        (during, node) => () => node.pause(during),
        () => sleep(6000),
      )(),
    failover: () => redis.failover(random(shards)),
    ...(redis.switchover && { switchover: redis.switchover }),
  };
  const plan = [...Object.keys(faults), ...Object.keys(faults), "kill", "deploy"];
  const order = plan.map((name) => [random(1000), name, random(3)]).sort(([a], [b]) => a - b);
  for (let turn = 0; turn < order.length || tasks.length < LEAST_TASKS; turn++) {
    const [, name, at] = order[turn % order.length];
    await sleep(2500).then(() => faults[name](at));
  }
  isFaulting = false;
  await Promise.all(traffic);
  await Promise.all(following);
  // Time for work that wrongly outlives its task to arrive.
  await sleep(3000);

  const breaches = tasks.flatMap((task) => {
    const breach = breachOf(task, writesOf(task.id));
    return breach ? `${task.name} ${task.id}: ${breach}: ${writesOf(task.id)} ${JSON.stringify(task.report)}` : [];
  });
  for (const [id, writes] of ledger) if (new Set(writes).size < writes.length) breaches.push(`${id} wrote twice`);
  const counts = {};
  for (const { report } of tasks) counts[report.status] = (counts[report.status] ?? 0) + 1;
  await t.annotate(JSON.stringify(counts));
  t.expect(breaches, `TOOLSHEET_SEED=${SEED}`).toEqual([]);
  // The faults must have hit tasks that were running, and must have left most alone.
  t.expect([counts.failed > 0, counts.cancelled > 0, counts.completed > tasks.length / 2]).toEqual([true, true, true]);
}

describe("no task writes twice, is lost, or has a status that the other side contradicts", () => {
  const withRedis = needs(findProgram("redis-server"), "redis-server");
  withRedis("with Sentinel", async (t) => trial(t, await redisSentinel(t), 1));
  withRedis("on a Cluster", async (t) => trial(t, await redisCluster(t), 3));
});
