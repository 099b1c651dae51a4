import { setTimeout as sleep } from "node:timers/promises";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { describe, vi } from "vitest";
import { MODERN, officialClient, textOf } from "../support/clients.js";
import { needs } from "../support/needs.js";
import { redisBehindAddress, redisCluster, redisFor, redisSentinel } from "../support/redis.js";
import { findProgram, freePort } from "../support/servers.js";
import { fleet } from "./task-fleet.js";

vi.setConfig({ maxConcurrency: 3, testTimeout: 240_000 });

const withRedis = needs(findProgram("redis-server"), "redis-server");
const RATED = { "manifest/b.yaml": { tools: { scarce: { text: "passed", rateLimit: "2/h" } } } };

describe.concurrent("tasks, rate limits and events go on through a failover", () => {
  for (const [name, start, shards] of [
    ["behind one address", redisBehindAddress, 1],
    ["with Sentinel", redisSentinel, 1],
    ["of each shard of a Cluster", redisCluster, 3],
  ]) {
    withRedis(name, async (t) => {
      const redis = await start(t);
      const { replica, starts, started, open, until } = fleet(t, redis.url, {}, RATED);
      const [a, b] = await Promise.all([replica(), replica()]);
      const [client, heard] = [officialClient(MODERN), []];
      client.setNotificationHandler("notifications/resources/updated", ({ params }) => heard.push(params.uri));
      await client.connect(new StreamableHTTPClientTransport(new URL(b.url)));
      t.onTestFinished(() => client.close());
      await client.listen({ resourceSubscriptions: ["n://1"] });
      for (const server of [a, b]) t.expect(textOf(await server.call("scarce"))).toBe("passed");
      const parked = await a.park("a", { id: "parked" });
      const running = await Promise.all([0, 1, 2, 3, 4, 5].map((id) => a.start("a", { id, gate: "end" })));
      for (const id of running.keys()) await started(id);

      for (let shard = 0; shard < shards; shard++) {
        await redis.failover(shard);
        for (const server of [a, b]) await until(() => server.call("scarce").then(textOf)).toContain("Retry in");
        heard.length = 0;
        await until(() => a.call("touch").then(() => heard.length)).toBeGreaterThan(0);
      }
      open("end");
      await until(() => b.resume(parked)).not.toHaveProperty("message");
      for (const id of [parked, ...running]) t.expect(await b.result(id)).toBe("done");
      t.expect(["parked", ...running.keys()].map((id) => starts(id).length)).toEqual(Array(7).fill(1));
      // Each tool has a worker of its own, and with one replica left no other can stand in for it.
      await b.stop();
      for (const name of ["a", "b", "safe", "single"]) t.expect(await a.result(await a.start(name))).toBe("done");
    });
  }
});

describe.concurrent("Redis with a replica", () => {
  withRedis("no task starts until its start has reached the replica", async (t) => {
    const { url, nodes } = await redisBehindAddress(t);
    const { replica, starts, started, open } = fleet(t, url);
    const a = await replica();
    const id = await a.park("single", { id: 2 });
    await a.start("single", { id: 1, gate: "end" });
    await started(1);
    await a.resume(id);
    // The first task's end cannot be confirmed either, so it is another process that comes to the second.
    await nodes[1].pause(async () => {
      await replica();
      await sleep(4000);
      t.expect([starts(2), (await a.call("a")).message]).toEqual([[], t.expect.stringContaining("has not confirmed")]);
    });
    open("end");
    t.expect([await a.result(id), starts(2).length]).toEqual(["done", 1]);
  });

  withRedis("tasks go on when the replica stays away", async (t) => {
    const { url, nodes } = await redisBehindAddress(t);
    const { replica, until } = fleet(t, url);
    const a = await replica();
    await a.result(await a.start("a"));
    await nodes[1].stop();
    t.expect((await a.call("a")).message).toContain("has just lost a replica");
    await until(() => a.call("a")).toHaveProperty("taskId");
  });

  withRedis(
    "a primary whose replica has been promoted neither takes a task nor denies one, though it has another replica",
    async (t) => {
      const { url, nodes, addReplica } = await redisBehindAddress(t);
      await addReplica(2);
      const { replica, starts, until } = fleet(t, url);
      const a = await replica();
      const earlier = await a.start("a");
      await a.result(earlier);
      await nodes[1].client.replicaof("NO", "ONE");
      await until(() => nodes[0].client.info("replication")).toContain("connected_slaves:1");
      const later = await (await fleet(t, nodes[1].url).replica()).start("a");
      const refusal = { code: -32603, message: t.expect.stringContaining("has just lost a replica") };
      t.expect([await a.call("a", { id: 1 }), await a.get(later), starts(1)]).toEqual([refusal, refusal, []]);
      t.expect(await a.result(earlier)).toBe("done");
    },
  );

  withRedis("a primary that restarts empty, while its replica takes over, is not believed", async (t) => {
    const { url, nodes, failover, addReplica } = await redisBehindAddress(t);
    const { replica, starts, started, open, until } = fleet(t, url);
    const a = await replica();
    const id = await a.start("a", { id: 1, gate: "end" });
    await started(1);
    // Redis gives its uptime in whole seconds.
    await sleep(2000);
    await nodes[1].client.replicaof("NO", "ONE");
    await nodes[0].stop("SIGKILL");
    await nodes[0].start();
    await until(async () => (await a.get(id)).message).toMatch(/no such task|has just started/);
    await addReplica(1);
    // Long enough for the running task to look at its record.
    await sleep(1000);
    const refusal = { code: -32603, message: t.expect.stringContaining("has just started") };
    t.expect([await a.get(id), await a.call("a", { id: 2 })]).toEqual([refusal, refusal]);
    await failover();
    open("end");
    t.expect([await a.result(id), starts(1).length, starts("abort of 1"), starts(2)]).toEqual(["done", 1, [], []]);
  });

  withRedis("under Sentinel, a restarted primary is not believed even by a new process", async (t) => {
    const { url, nodes } = await redisSentinel(t);
    for (const node of nodes.slice(1)) await node.stop();
    await nodes[0].stop("SIGKILL");
    await nodes[0].start();
    const a = await fleet(t, url).replica({ untilAnswer: "has just started" });
    t.expect((await a.call("a")).message).toContain("has just started");
  });

  withRedis("a plain URL finds the rest of a Cluster", async (t) => {
    const { nodes } = await redisCluster(t);
    const a = await fleet(t, nodes[0].url).replica();
    for (const name of ["a", "b", "single", "safe"]) t.expect(await a.result(await a.start(name))).toBe("done");
  });

  withRedis("a Cluster of one shard works through its own address", async (t) => {
    const { url, client } = await redisFor(t, ["--cluster-enabled", "yes", "--cluster-port", await freePort()]);
    await client.cluster("ADDSLOTSRANGE", 0, 16_383);
    await t.expect.poll(() => client.cluster("INFO")).toContain("state:ok");
    const a = await fleet(t, url).replica();
    t.expect(await a.result(await a.start("a"))).toBe("done");
  });
});
