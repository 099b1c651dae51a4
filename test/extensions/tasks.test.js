import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { createServer as createTlsServer } from "node:tls";
import { Queue } from "bullmq";
import { describe, test, vi } from "vitest";
import { post, textOf } from "../support/clients.js";
import { readDoc } from "../support/docs.js";
import { needs } from "../support/needs.js";
import { project, toolsheet, write } from "../support/project.js";
import { redisFor } from "../support/redis.js";
import { findProgram } from "../support/servers.js";
import { tcpProxy } from "../support/tcp-proxy.js";
import { fleet, manifestWith } from "./task-fleet.js";

// Most of the time here is spent waiting out the 10 s of silence that count as a death, so the tests run together.
vi.setConfig({ maxConcurrency: 4, testTimeout: 180_000 });

const withRedis = needs(findProgram("redis-server"), "redis-server");
const LONGER_THAN_SILENCE = 18_000;
const PERSISTENT = ["--appendonly", "yes", "--appendfsync", "always"];
const times = (count, make) => Promise.all(Array.from({ length: count }, (_, index) => make(index)));

describe.concurrent("tasks", () => {
  withRedis("a task that is safe to repeat runs again after a death, and fails after the third", async (t) => {
    const { replica, starts, started } = fleet(t, (await redisFor(t)).url);
    const replicas = await times(4, () => replica());
    const id = await replicas[0].start("safe", { id: 1, gate: "never" });
    for (const death of [1, 2, 3]) {
      await started(1, death);
      await replicas.find(({ pid }) => pid === starts(1).at(-1)).stop();
    }
    const last = replicas.find(({ pid }) => !starts(1).includes(pid));
    t.expect(await last.result(id)).toMatch(/Every process that ran this task died.\nThe tool may have run/);
    t.expect(starts(1)).toHaveLength(3);
  });

  const outages = {
    "Redis is paused": [{}, (redis) => redis.pause(() => sleep(LONGER_THAN_SILENCE))],
    "Redis is down, and restarts": [
      {},
      (redis) => redis.stop().then(() => sleep(LONGER_THAN_SILENCE).then(redis.start)),
    ],
    "it blocks its thread, even across a restart of Redis": [
      { block: LONGER_THAN_SILENCE + 2000 },
      (redis) =>
        redis
          .stop("SIGKILL")
          .then(redis.start)
          .then(() => sleep(LONGER_THAN_SILENCE)),
    ],
  };
  for (const [name, [input, outage]] of Object.entries(outages)) {
    withRedis(`a task runs once while ${name}`, async (t) => {
      const redis = await redisFor(t, PERSISTENT);
      const { replica, starts, started, open } = fleet(t, redis.url);
      const [a] = await times(2, () => replica());
      const id = await a.start("a", { id: 1, gate: "end", ...input });
      await started(1);
      await outage(redis);
      // Time for a second run to start, if one would.
      await sleep(6000);
      open("end");
      t.expect([await a.result(id), starts(1).length]).toEqual(["done", 1]);
    });
  }

  withRedis("a task runs once when Redis restarts from a snapshot in which it still waits", async (t) => {
    const redis = await redisFor(t);
    const { replica, starts, started, open } = fleet(t, redis.url);
    const a = await replica();
    const id = await a.park("single", { id: 2, gate: "second" });
    await a.start("single", { id: 1, gate: "first" });
    await started(1);
    await a.resume(id);
    await redis.client.save();
    open("first");
    await started(2);
    await replica();
    await redis.stop("SIGKILL").then(redis.start);
    await sleep(5000);
    open("second");
    t.expect([await a.result(id), starts(2).length]).toEqual(["done", 1]);
  });

  withRedis(
    "the repeatable task of a frozen process runs elsewhere, and its first run is aborted on waking",
    async (t) => {
      const { replica, starts, started, open } = fleet(t, (await redisFor(t)).url);
      const frozen = await replica();
      const id = await frozen.start("safe", { id: 1, gate: "end" });
      await started(1);
      frozen.child.kill("SIGSTOP");
      const other = await replica();
      await started(1, 2);
      frozen.child.kill("SIGCONT");
      await started("abort of 1");
      open("end");
      t.expect(await other.result(id)).toBe("done");
      t.expect([starts(1), starts("abort of 1")]).toEqual([[frozen.pid, other.pid], [frozen.pid]]);
    },
  );

  withRedis("a task is aborted when Redis restarts without its data, and new ones run", async (t) => {
    const redis = await redisFor(t);
    const { replica, started } = fleet(t, redis.url);
    const a = await replica();
    const id = await a.start("a", { id: 1, gate: "never" });
    await started(1);
    await redis.stop().then(redis.start);
    await started("abort of 1");
    t.expect((await a.get(id)).message).toContain("no such task");
    t.expect(await a.result(await a.start("a", { id: 2 }))).toBe("done");
  });

  withRedis("a call that fails while Redis is paused leaves no task to run later", async (t) => {
    const redis = await redisFor(t);
    const { replica, starts } = fleet(t, redis.url);
    const a = await replica();
    await a.result(await a.start("a", { id: 0 }));
    const refusal = await redis.pause(() => a.call("a", { id: 1 }));
    t.expect(refusal.message).toContain("Redis is down");
    await t.expect.poll(() => a.call("limited").then(textOf)).toBe("passed");
    t.expect([await a.result(await a.start("a", { id: 2 })), starts(1)]).toEqual(["done", []]);
  });

  withRedis("a replica that lacks a tool leaves its tasks to others, until a reload gives it the tool", async (t) => {
    const { replica, files, starts, open, started } = fleet(t, (await redisFor(t)).url);
    const older = project({ ...files, "manifest/a.yaml": { server: { name: "fleet" }, tools: { b: { text: "b" } } } });
    const [full, tagged, , watching] = await Promise.all([
      replica(),
      replica({ args: ["--tags", "b"] }),
      replica({ args: ["--read-only"] }),
      replica({ args: ["--watch"], at: older }),
    ]);
    const ids = await times(40, () => full.start("a", { id: 1, gate: "end" }));
    await started(1, 32);
    await sleep(1000);
    open("end");
    for (const id of ids) t.expect(await tagged.result(id)).toBe("done");
    t.expect(starts(1)).toEqual(Array(40).fill(full.pid));

    const waiting = await full.park("single", { id: 3 });
    await full.start("single", { id: 2, gate: "never" });
    await started(2);
    await full.resume(waiting);
    write(older, { load: "", "manifest/a.yaml": manifestWith() });
    await t.expect.poll(() => watching.stderr).toContain("reloaded");
    t.expect(await full.result(waiting)).toBe("done");
  });

  for (const [where, run, urlFor] of [
    ["in memory", test, async () => undefined],
    ["in Redis", withRedis, async (t) => (await redisFor(t)).url],
  ]) {
    run(`${where}, one tool's backlog holds up no other tool`, async (t) => {
      const { replica, starts, started } = fleet(t, await urlFor(t));
      const a = await replica();
      const backlog = [];
      while (backlog.length < 40) backlog.push(await a.park("single", { id: 1, gate: "never" }));
      await Promise.all(backlog.map(a.resume));
      await started(1);
      await times(40, () => a.start("a", { id: 2, gate: "never" }));
      await started(2, 32);
      t.expect(await a.result(await a.start("b", { id: 3 }))).toBe("done");
      t.expect([starts(1).length, starts(2).length]).toEqual([1, 32]);
    });

    run(
      `${where}, a cancelled task starts neither after its wait, nor its handler's load, nor an answer`,
      async (t) => {
        const url = await urlFor(t);
        const { replica, starts, started, open } = fleet(t, url);
        const a = await replica();
        const b = url ? await replica({ args: ["--tags", "b"] }) : a;
        const ids = [];
        for (const name of ["single", "single", "a"]) ids.push(await a.park(name, { id: 1 }));
        // An ordinary call holds the tool's one place.
        const holder = post(a.url, "tools/call", { name: "single", arguments: { id: 0, gate: "load" } });
        await started(0);
        await Promise.all(ids.slice(0, 2).map(a.resume));
        ids.push(await a.start("slow", { id: 1 }));
        await started("loading");
        for (const taskId of ids) await b.ask("tasks/cancel", { taskId });
        open("load");
        await b.resume(ids[2]);
        await holder;
        for (const name of ["slow", "single"]) t.expect(await a.result(await a.start(name, { id: 2 }))).toBe("done");
        t.expect([starts(1), await Promise.all(ids.map(a.result))]).toEqual([[], Array(4).fill("cancelled")]);
      },
    );

    run(`${where}, a cancelled task says that it may have run, unless it only reads or never started`, async (t) => {
      const url = await urlFor(t);
      const { replica, started } = fleet(t, url);
      const a = await replica();
      const ids = [await a.start("b", { id: 1, gate: "never" })];
      // These take all of the tool's places, so the last task waits.
      ids.push((await times(32, () => a.start("a", { id: 1, gate: "never" })))[0]);
      await started(1, 33);
      ids.unshift(await a.start("a", { id: 2 }));
      const other = url ? await replica({ args: ["--tags", "b"] }) : a;
      const messages = [];
      for (const taskId of ids) {
        await other.ask("tasks/cancel", { taskId });
        await other.result(taskId);
        const { status, statusMessage } = await other.get(taskId);
        messages.push([status, statusMessage]);
      }
      t.expect(messages).toEqual([
        ["cancelled", undefined],
        ["cancelled", undefined],
        ["cancelled", t.expect.stringContaining("may have run")],
      ]);
    });

    run(`${where}, a task that expires while it waits never starts`, async (t) => {
      const { replica, starts, started, open, until } = fleet(t, await urlFor(t), { taskRetention: "8s" });
      const a = await replica();
      const ids = [await a.park("single", { id: 1 }), await a.park("single", { id: 1 })];
      const holder = post(a.url, "tools/call", { name: "single", arguments: { id: 0, gate: "load" } });
      await started(0);
      await Promise.all(ids.map(a.resume));
      ids.push(await a.start("slow", { id: 1 }));
      await until(async () => (await a.get(ids[2])).message).toContain("expired");
      open("load");
      await holder;
      for (const name of ["slow", "single"]) t.expect(await a.result(await a.start(name, { id: 2 }))).toBe("done");
      t.expect(starts(1)).toEqual([]);
    });
  }

  withRedis("a replica that is stopping, and the server of a verb, take no task", async (t) => {
    const { url } = await redisFor(t);
    const { root, replica, starts, started, open } = fleet(t, url, { grace: "2m" });
    const [stopping, other] = await times(2, () => replica());
    const call = { name: "a", arguments: { id: "call", gate: "end" } };
    const verb = ["call", "a", "id=verb", "gate=end"];
    const running = [post(stopping.url, "tools/call", call), toolsheet(root, verb, { env: { TOOLSHEET_REDIS: url } })];
    await Promise.all(["call", "verb"].map((id) => started(id)));
    stopping.child.kill("SIGTERM");
    await t.expect.poll(() => fetch(stopping.url).then(Boolean, () => false)).toBe(false);
    // One more than a process runs at once, so that the last waits in the queue for any other that would take it.
    const ids = await times(33, () => other.start("a", { id: 1, gate: "end" }));
    await started(1, 32);
    await sleep(1000);
    open("end");
    await Promise.all([...running, ...ids.map(other.result)]);
    t.expect(starts(1)).toEqual(Array(33).fill(other.pid));
  });

  test("a task that outlasts the grace is named in the log", async (t) => {
    const { replica, started } = fleet(t, undefined, { grace: "100ms" });
    const a = await replica();
    const id = await a.start("a", { id: 1, gate: "never" });
    await started(1);
    a.child.kill("SIGTERM");
    await a.exited;
    t.expect(a.stderr).toContain(`the task ${id} is still running as the server stops, so it is lost`);
  });

  test("in memory, a task that is over keeps no arguments", async (t) => {
    const a = await fleet(t).replica();
    const heap = async () => Number(textOf(await a.call("heap"))) / 2 ** 20;
    await a.result(await a.start("a", { id: 1 }));
    const before = await heap();
    for (let count = 0; count < 25; count++) await a.result(await a.start("a", { id: 1, load: "x".repeat(2 ** 22) }));
    await t.expect.poll(async () => (await heap()) - before, { interval: 500 }).toBeLessThan(15);
  });

  withRedis("in Redis, a task that is over keeps no arguments, and leaves nothing but its record", async (t) => {
    const { url, client } = await redisFor(t);
    const a = await fleet(t, url).replica();
    const ids = [await a.start("a", { load: "private" }), await a.park("a", { load: "private" })];
    await a.ask("tasks/cancel", { taskId: ids[1] });
    t.expect(await Promise.all(ids.map(a.result))).toEqual(["done", "cancelled"]);
    const records = ids.map((id) => `toolsheet:fleet:task:${id}`);
    for (const key of records) t.expect(JSON.stringify(await client.hgetall(key))).toMatch(/^\{"head":(?!.*private)/);
    await t.expect
      .poll(async () => (await client.keys("*")).filter((key) => ids.some((id) => key.includes(id))).sort())
      .toEqual(records.sort());
  });

  withRedis("BullMQ's own client, as a dashboard uses it, sees each tool's queue", async (t) => {
    const { url, client } = await redisFor(t);
    const { replica, started } = fleet(t, url);
    const a = await replica();
    await times(34, () => a.start("a", { id: 1, gate: "never" }));
    await started(1, 32);
    const queue = new Queue("{a}", { connection: client, prefix: "toolsheet:fleet:jobs" }).on("error", () => {});
    t.expect(await queue.getJobCounts("active", "waiting")).toMatchObject({ active: 32, waiting: 2 });
  });

  withRedis("a task whose job is gone gets another when it is polled", async (t) => {
    const { url, client } = await redisFor(t);
    const { replica, started, open } = fleet(t, url);
    const a = await replica();
    const id = await a.park("single", { id: 2 });
    await a.start("single", { id: 1, gate: "end" });
    await started(1);
    await a.resume(id);
    const queue = new Queue("{single}", { connection: client, prefix: "toolsheet:fleet:jobs" }).on("error", () => {});
    t.expect(await queue.remove(`${id}-1`)).toBe(1);
    open("end");
    t.expect(await a.result(id)).toBe("done");
  });

  /**
   * Runs a dump of all the keys of a Redis whose one replica was killed. Its clock was set ahead, so that no state
   * expires. `seen` has each task's result, and how often it started.
   */
  async function runDump(t, file) {
    const { url, client } = await redisFor(t);
    const { tasks, commands } = JSON.parse(readDoc(`test/format-1/${file}`));
    for (const command of commands) await client.call(...command);
    const { replica, starts, started, open } = fleet(t, url);
    open("end");
    const a = await replica();
    t.expect(await a.get(tasks.asking)).toMatchObject({ inputRequests: { go: { params: { message: "Go?" } } } });
    // What waits must run even if nobody asks after it.
    await started("answered");
    await a.resume(tasks.asking);
    const seen = {};
    for (const [name, id] of Object.entries(tasks)) seen[name] = [await a.result(id), starts(name).length];
    t.expect((await client.keys("*")).filter((key) => !/^toolsheet:fleet:(task|jobs|process):/.test(key))).toEqual([]);
    return seen;
  }

  const stored = (t) => ({
    finished: ["done", 0],
    asking: ["done", 1],
    running: [t.expect.stringMatching(/died.\nThe tool may have run/), 0],
    answered: ["done", 1],
    cancelled: ["cancelled", 0],
  });

  withRedis("every task that 0.1.0 left in Redis opens, and each that had not started runs once", async (t) => {
    t.expect(await runDump(t, "redis.json")).toEqual({ ...stored(t), waiting: ["done", 1] });
  });

  withRedis("every task that 0.2.0 left in Redis opens, and each that had not started runs once", async (t) => {
    t.expect(await runDump(t, "redis-queues.json")).toEqual(stored(t));
  });

  withRedis("an ACL that refuses the probe for a failover causes no reconnection", async (t) => {
    const { url, client } = await redisFor(t);
    const a = await fleet(t, url).replica();
    const connections = async () => /total_connections_received:(\d+)/.exec(await client.info("stats"))[1];
    const before = await connections();
    await client.acl("SETUSER", "default", "-del");
    const refusals = async () => Number(/errorstat_NOPERM:count=(\d+)/.exec(await client.info("errorstats"))?.[1]);
    await t.expect.poll(refusals, { timeout: 60_000 }).toBeGreaterThanOrEqual(5);
    t.expect([await connections(), a.stderr.includes("are off")]).toEqual([before, false]);
  });

  needs(findProgram("redis-server") && findProgram("openssl"), "redis-server and openssl")(
    "under rediss://, every connection names the host to a proxy that routes by SNI",
    async (t) => {
      const [folder, names] = [project(), []];
      const request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout key -out cert";
      execFileSync("openssl", request.split(" "), { cwd: folder, stdio: "ignore" });
      const [key, cert] = ["key", "cert"].map((name) => readFileSync(join(folder, name)));
      const front = await tcpProxy((await redisFor(t)).port, (serve) =>
        createTlsServer({ key, cert }, (socket) =>
          names.push(socket.servername) && socket.servername ? serve(socket) : socket.destroy(),
        ),
      );
      t.onTestFinished(front.close);
      const { replica } = fleet(t, `rediss://localhost:${front.port}`);
      const a = await replica({ env: { NODE_EXTRA_CA_CERTS: join(folder, "cert") } });
      t.expect(await a.result(await a.start("a"))).toBe("done");
      // For commands, events and the heartbeat.
      await t.expect.poll(() => names.length).toBeGreaterThanOrEqual(3);
      t.expect(new Set(names)).toEqual(new Set(["localhost"]));
    },
  );
});
