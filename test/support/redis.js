// Real Redis servers in each arrangement that `--redis` takes. `t` is a test's context.

import { join } from "node:path";
import { Redis } from "ioredis";
import { project } from "./project.js";
import { daemon, freePort, startRedis } from "./servers.js";
import { tcpProxy } from "./tcp-proxy.js";

const QUICK_SYNC = ["--repl-diskless-sync-delay", "0"];
const until = (t, read) => t.expect.poll(read, { timeout: 90_000, interval: 100 });
const replicated = (t, { client }, count = 1) =>
  until(t, async () => (await client.info("replication")).match(/state=online/g)?.length).toBe(count);
const isPrimary = async ({ client }) => (await client.role())[0] === "master";

function clientOf({ onTestFinished }, port, password) {
  const options = { password, maxRetriesPerRequest: null, retryStrategy: () => 100 };
  const client = new Redis(port, "127.0.0.1", options).on("error", () => {});
  onTestFinished(() => client.disconnect());
  return client;
}

export async function redisFor(t, args = [], password = undefined) {
  const login = password ? ["--requirepass", password, "--masterauth", password] : [];
  const redis = await startRedis([...args, ...login], t.onTestFinished);
  return { ...redis, client: clientOf(t, redis.port, password) };
}

async function primaryOf(t, nodes) {
  const find = async () => nodes[(await Promise.all(nodes.map(isPrimary))).indexOf(true)];
  await until(t, find).toBeDefined();
  return find();
}

/** Kills the primary, waits for a replica to take its place, and starts it again. */
async function failOver(t, nodes) {
  const old = await primaryOf(t, nodes);
  await old.stop("SIGKILL");
  const others = nodes.filter((node) => node !== old);
  const next = await primaryOf(t, others);
  await old.start();
  return { old, next };
}

/** A primary and a replica behind one address, as a managed service has them. */
export async function redisBehindAddress(t) {
  const old = await redisFor(t, QUICK_SYNC);
  const next = await redisFor(t, ["--replicaof", "127.0.0.1", old.port]);
  const address = await tcpProxy(old.port);
  t.onTestFinished(address.close);
  await replicated(t, old);
  async function failover() {
    // The old primary stays up, and is kept from following the new one, so that nothing reaches it by replication.
    await next.client.replicaof("NO", "ONE");
    await old.client.replicaof("127.0.0.1", await freePort());
    address.target = next.port;
  }
  /** Gives the first primary one more replica, and waits until it has `count`. */
  async function addReplica(count) {
    await redisFor(t, ["--replicaof", "127.0.0.1", old.port]);
    await replicated(t, old, count);
  }
  return { url: `redis://127.0.0.1:${address.port}`, nodes: [old, next], failover, addReplica };
}

/** A primary, two replicas and three Sentinels. `switchover` is a failover that is asked for, so the old primary stays up. */
export async function redisSentinel(t) {
  const password = "p@ss";
  const first = await redisFor(t, QUICK_SYNC, password);
  const follow = () => redisFor(t, [...QUICK_SYNC, "--replicaof", "127.0.0.1", first.port], password);
  const nodes = [first, await follow(), await follow()];
  await replicated(t, first, 2);
  const sentinels = [];
  while (sentinels.length < 3) {
    const port = await freePort();
    const settings = [`monitor main 127.0.0.1 ${first.port} 2`, `auth-pass main ${password}`];
    settings.push("down-after-milliseconds main 2000", "failover-timeout main 4000");
    const folder = project({
      conf: `port ${port}\nbind 127.0.0.1\n${settings.map((line) => `sentinel ${line}\n`).join("")}`,
    });
    await daemon("redis-server", [join(folder, "conf"), "--sentinel"], port, t.onTestFinished);
    sentinels.push({ port, client: clientOf(t, port) });
  }
  async function settled() {
    for (const { client } of sentinels) {
      await until(t, () => client.call("sentinel", "ckquorum", "main").catch(String)).toContain("OK 3");
      const replicas = async () => String(await client.call("sentinel", "replicas", "main"));
      await until(t, replicas).toMatch(/(flags,slave,.*?master-link-status,ok.*?){2}/);
    }
  }
  await settled();
  const portAt = async ({ client }) => Number((await client.call("sentinel", "get-master-addr-by-name", "main"))[1]);
  async function rejoin(old, next) {
    // Until each Sentinel has heard, some clients are sent to the old primary.
    for (const sentinel of sentinels) await until(t, () => portAt(sentinel)).toBe(next.port);
    // Sentinel would do this too, but some seconds later. These servers have no file in which it could leave the order.
    await old.client.replicaof("127.0.0.1", next.port);
    await replicated(t, next, 2);
    await settled();
  }
  async function failover() {
    const { old, next } = await failOver(t, nodes);
    await rejoin(old, next);
  }
  async function switchover() {
    const old = await primaryOf(t, nodes);
    await until(t, () => sentinels[0].client.call("sentinel", "failover", "main").catch(String)).toBe("OK");
    const others = nodes.filter((node) => node !== old);
    await rejoin(old, await primaryOf(t, others));
  }
  const hosts = sentinels.map(({ port }) => `127.0.0.1:${port}`);
  return { url: `redis+sentinel://:${encodeURIComponent(password)}@${hosts}/main`, nodes, failover, switchover };
}

/** Three shards, each with a replica. `failover` takes the number of a shard. */
export async function redisCluster(t) {
  const nodes = [];
  while (nodes.length < 6) {
    const bus = await freePort();
    const settings = ["--cluster-enabled", "yes", "--cluster-port", bus, "--cluster-node-timeout", "2000"];
    nodes.push({ ...(await redisFor(t, [...QUICK_SYNC, ...settings, "--cluster-replica-validity-factor", "0"])), bus });
  }
  const shards = [0, 1, 2].map((shard) => [nodes[shard], nodes[shard + 3]]);
  for (const [shard, [{ client }]] of shards.entries()) {
    await client.cluster("SET-CONFIG-EPOCH", shard + 1);
    await client.cluster("ADDSLOTSRANGE", shard * 5462, Math.min(shard * 5462 + 5461, 16_383));
  }
  for (const { port, bus } of nodes.slice(1)) await nodes[0].client.cluster("MEET", "127.0.0.1", port, bus);
  for (const [primary, { client }] of shards) {
    const id = await primary.client.cluster("MYID");
    await until(t, () => client.cluster("REPLICATE", id).catch(String)).toBe("OK");
    await replicated(t, primary);
  }
  async function settled() {
    for (const { client } of nodes) {
      await until(t, () => client.cluster("INFO")).toContain("state:ok");
      await until(t, async () => (await client.cluster("NODES")).match(/slave \w{40}/g)?.length).toBe(3);
    }
  }
  await settled();
  async function failover(shard) {
    await replicated(t, (await failOver(t, shards[shard])).next);
    await settled();
  }
  return { url: `redis+cluster://${nodes.slice(0, 3).map(({ port }) => `127.0.0.1:${port}`)}`, nodes, failover };
}
