// What the other side sees of a task that is stopped, cancelled or kept waiting.

import { once } from "node:events";
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test, vi } from "vitest";
import { appOf } from "../support/app.js";
import { post } from "../support/clients.js";
import { sqliteEngine } from "../support/databases.js";
import { needs } from "../support/needs.js";
import { redisFor } from "../support/redis.js";
import { findProgram } from "../support/servers.js";
import { fleet } from "./task-fleet.js";

vi.setConfig({ maxConcurrency: 4, testTimeout: 180_000 });

const withRedis = needs(findProgram("redis-server"), "redis-server");
const send = (path) => ({ http: { source: "api", post: path } });
const CODE = `export async function flood(_, { sources }) { for (;;) await sources.api.fetch("/flood", { method: "POST" }); }
export async function each({ items }, { call }) { for (const item of items) await call("echo", { item }); return "done"; }`;

/** A fleet with an API that notes each request when it answers, which for `/held` is after `release`. */
async function shop(t, server) {
  const [redis, arrived, done] = [await redisFor(t), [], []];
  let release;
  const released = new Promise((resolve) => {
    release = resolve;
  });
  const api = createServer(async ({ url }, response) => {
    arrived.push(url);
    if (url === "/held") await released;
    done.push(url);
    response.end("ok");
  }).listen(0, "127.0.0.1");
  await once(api, "listening");
  t.onTestFinished(() => api.close().closeAllConnections());
  const tools = {
    order: { task: "required", steps: { pay: send("/pay"), wait: send("/held"), ship: send("/ship") }, select: "ship" },
    flood: { task: "required", handler: "code.js#flood" },
    each: { task: "required", input: { properties: { items: { type: "array" } } }, handler: "code.js#each" },
    echo: { input: { required: ["item"], properties: { item: { type: "string" } } }, text: "${input.item}" },
  };
  const sources = { api: { http: { url: `http://127.0.0.1:${api.address().port}` } } };
  const made = fleet(t, redis.url, server, { "manifest/b.yaml": { sources, tools }, "code.js": CODE });
  return { ...made, redis, arrived, done, release, held: () => made.until(() => arrived).toContain("/held") };
}

describe.concurrent("a task that has sent its POST", () => {
  withRedis("goes on at another replica after SIGTERM, from its next step", async (t) => {
    const { replica, arrived, release, held, until } = await shop(t, { grace: "2m" });
    const first = await replica();
    const id = await first.start("order");
    await held();
    first.child.kill("SIGTERM");
    await until(() => fetch(first.url).then(Boolean, () => false)).toBe(false);
    release();
    t.expect([await first.exited, arrived]).toEqual([0, ["/pay", "/held"]]);
    t.expect([await (await replica()).result(id), arrived]).toEqual(["ok", ["/pay", "/held", "/ship"]]);
  });

  for (const signal of ["SIGTERM", "SIGKILL"]) {
    withRedis(`fails if ${signal} cuts it off, and sends nothing again`, async (t) => {
      const { replica, arrived, release, held } = await shop(t, { grace: "1s" });
      const first = await replica({ args: ["--audit"] });
      const id = await first.start("order");
      await held();
      const other = await replica();
      first.child.kill(signal);
      await first.exited;
      release();
      t.expect([await other.result(id), arrived]).toEqual([
        t.expect.stringContaining("may have run"),
        ["/pay", "/held"],
      ]);
      const lines = first.stderr.split("\n").filter((line) => line.includes(`"task":"${id}"`));
      t.expect(lines.map((line) => JSON.parse(line).outcome)).toEqual(signal === "SIGTERM" ? ["failed"] : []);
    });
  }

  withRedis("carries on to its next step while Redis is paused", async (t) => {
    const { replica, redis, arrived, release, held, until } = await shop(t);
    const a = await replica();
    const id = await a.start("order");
    await held();
    await redis.pause(async () => {
      release();
      await until(() => arrived).toContain("/ship");
    });
    t.expect([await a.result(id), arrived]).toEqual(["ok", ["/pay", "/held", "/ship"]]);
  });

  withRedis("is not called cancelled until that has been answered, and starts no other", async (t) => {
    const { replica, done, release, held } = await shop(t);
    const id = await (await replica()).start("order");
    await held();
    const other = await replica();
    await other.ask("tasks/cancel", { taskId: id });
    t.expect(await other.get(id)).toMatchObject({ status: "working", statusMessage: "Cancelling." });
    release();
    t.expect([await other.result(id), done]).toEqual(["cancelled", ["/pay", "/held"]]);
  });
});

describe.concurrent("a task", () => {
  withRedis("sends nothing once another replica has reported it cancelled", async (t) => {
    const { replica, arrived, until } = await shop(t);
    const id = await (await replica()).start("flood");
    await until(() => arrived.length).toBeGreaterThan(0);
    const other = await replica();
    await other.ask("tasks/cancel", { taskId: id });
    t.expect(await other.result(id)).toBe("cancelled");
    const count = arrived.length;
    await sleep(1500);
    t.expect(arrived).toHaveLength(count);
  });

  withRedis("commits nothing once another replica has been told to cancel it", async (t) => {
    const db = await sqliteEngine().create("create table t (a)");
    const steps = {
      add: { sql: { source: "db", query: "insert into t values (1)", write: true } },
      wait: { handler: "h.js#work" },
    };
    const input = { properties: { id: {}, gate: {}, isDeaf: {} } };
    const manifest = {
      sources: { db: { sql: { url: db.url } } },
      tools: { t: { task: "required", input, transaction: "db", steps } },
    };
    const { replica, started, open } = fleet(t, (await redisFor(t)).url, {}, { "manifest/b.yaml": manifest });
    const id = await (await replica()).start("t", { id: 1, gate: "end", isDeaf: true });
    await started(1);
    const other = await replica();
    await other.ask("tasks/cancel", { taskId: id });
    await started("abort of 1");
    open("end");
    t.expect([await other.result(id), await db.query("select a from t")]).toEqual(["cancelled", []]);
  });

  test("whose handler ignores its signal is working until that returns", async (t) => {
    const { replica, started, open } = fleet(t);
    const a = await replica();
    const id = await a.start("a", { id: 1, gate: "end", isDeaf: true });
    await started(1);
    await a.ask("tasks/cancel", { taskId: id });
    t.expect((await a.get(id)).status).toBe("working");
    open("end");
    t.expect([await a.result(id), (await a.get(id)).statusMessage]).toEqual([
      "cancelled",
      t.expect.stringContaining("may have run"),
    ]);
  });

  withRedis("that waits for its turn goes to another replica on SIGTERM", async (t) => {
    const { replica, starts, started, open } = fleet(t, (await redisFor(t)).url, { grace: "2m" });
    const first = await replica();
    const id = await first.park("single", { id: 1 });
    // An ordinary call holds the tool's one place, so the task is taken and cannot begin.
    const holder = post(first.url, "tools/call", { name: "single", arguments: { id: 0, gate: "end" } });
    await started(0);
    await first.resume(id);
    const other = await replica();
    first.child.kill("SIGTERM");
    t.expect([await other.result(id), starts(1)]).toEqual(["done", [other.pid]]);
    open("end");
    await holder;
  });

  withRedis("has Redis send its arguments once, however many calls it makes", async (t) => {
    const { replica, redis } = await shop(t);
    const a = await replica();
    const sent = async () => Number(/total_net_output_bytes:(\d+)/.exec(await redis.client.info("stats"))[1]);
    const [items, before] = [Array(3000).fill("x".repeat(1000)), await sent()];
    t.expect(await a.result(await a.start("each", { items }))).toBe("done");
    t.expect((await sent()) - before).toBeLessThan(2 * JSON.stringify(items).length);
  });
});

test("finished tasks in memory do not count against limits.tasks", async () => {
  const { app } = await appOf({ tools: { t: { task: "required", text: "done" } } });
  const requester = { capabilities: { extensions: { "io.modelcontextprotocol/tasks": {} } } };
  const start = async () => (await app.request("tools/call", { name: "t" }, requester)).result.taskId;
  const statusOf = async (taskId) => (await app.request("tasks/get", { taskId }, requester)).result.status;
  const first = await start();
  for (let batch = 0; batch < 11; batch++) {
    const ids = await Promise.all(Array.from({ length: 1000 }, start));
    await expect.poll(() => statusOf(ids.at(-1))).toBe("completed");
  }
  expect(await statusOf(first)).toBe("completed");
});
