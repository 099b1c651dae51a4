import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "vitest";
import { connectHttp, httpForTest, LEGACY, MODERN, officialClient, post, textOf } from "../support/clients.js";
import { blocksOf, readDoc } from "../support/docs.js";
import { needs } from "../support/needs.js";
import { project } from "../support/project.js";
import { findProgram, freePort, startNginx, startRedis } from "../support/servers.js";

const withRedis = needs(findProgram("redis-server"), "redis-server");
const withNginx = needs(findProgram("redis-server") && findProgram("nginx"), "redis-server and nginx");
const capabilities = { elicitation: {}, extensions: { "io.modelcontextprotocol/tasks": {} } };
const root = project({
  "manifest/a.yaml": `
tools:
  pid: { handler: h.js#pid }
  limited: { text: passed, rateLimit: 25/h }
  sure: { text: done, confirm: Sure? }
  touch: { handler: h.js#touch }
  job: { task: required, handler: h.js#job, annotations: { idempotentHint: true } }
  asking: { task: required, handler: h.js#asking }
resources:
  note: { uri: "n://1", text: a }`,
  "h.js": `import { setTimeout as sleep } from "node:timers/promises";
export const pid = () => sleep(20, process.pid);
export const touch = (_, { resourceUpdated }) => resourceUpdated("n://1");
export const job = () => { console.error("job started"); return sleep(2000, "finished"); };
export const asking = async (_, { elicit }) => (await elicit("go", { message: "Go?", schema: { properties: {} } })).action;`,
});

const replica = (redis) =>
  httpForTest(root, { args: ["--redis", redis.url], env: { TOOLSHEET_STATE_KEY: "k".repeat(32) } });
const ask = async (url, method, params) => {
  const { result, error } = await post(url, method, params, { capabilities });
  return result ?? error;
};
const call = (url, name, params) => ask(url, "tools/call", { name, ...params });
const untilTask = async (url, taskId, status) => {
  await expect
    .poll(async () => (await ask(url, "tasks/get", { taskId })).status, { timeout: 90_000, interval: 100 })
    .toBe(status);
  return ask(url, "tasks/get", { taskId });
};

withRedis("questions, tasks and events cross between replicas", async () => {
  const redis = await startRedis();
  const [a, b] = await Promise.all([replica(redis), replica(redis)]);
  const { requestState, inputRequests } = await call(a.url, "sure");
  expect(
    textOf(
      await call(b.url, "sure", {
        requestState,
        inputResponses: { [Object.keys(inputRequests)[0]]: { action: "accept" } },
      }),
    ),
  ).toBe("done");

  const { taskId } = await call(a.url, "asking");
  expect(Object.keys((await untilTask(b.url, taskId, "input_required")).inputRequests)).toEqual(["go"]);
  await ask(b.url, "tasks/update", { taskId, inputResponses: { go: { action: "decline" } } });
  expect(textOf((await untilTask(a.url, taskId, "completed")).result)).toBe("decline");

  const [client, heard] = [officialClient(MODERN), []];
  client.setNotificationHandler("notifications/resources/updated", ({ params }) => heard.push(params.uri));
  await (await connectHttp(MODERN, a.url, { client })).listen({ resourceSubscriptions: ["n://1"] });
  await call(b.url, "touch");
  await expect.poll(() => heard).toEqual(["n://1"]);
});

withRedis("while Redis is down only what needs it fails, and all recovers", async () => {
  const redis = await startRedis();
  const early = await replica(redis);
  await redis.stop();
  const late = await replica(redis);
  for (const { url } of [early, late]) {
    expect([textOf(await call(url, "limited")), (await call(url, "job")).message]).toEqual(
      Array(2).fill(expect.stringContaining("Redis is down")),
    );
    expect((await call(url, "pid")).isError).toBeUndefined();
  }
  await redis.start();
  for (const { url } of [early, late]) {
    await expect.poll(async () => textOf(await call(url, "limited"))).toBe("passed");
    await untilTask(url, (await call(url, "asking")).taskId, "input_required");
  }
});

withNginx(
  "behind the manual's nginx, SIGTERM loses no call, SIGKILL loses no repeatable task, and the rate holds exactly",
  async () => {
    const redis = await startRedis();
    const replicas = await Promise.all([replica(redis), replica(redis), replica(redis)]);
    const port = await freePort();
    const site = blocksOf(readDoc("docs/deployment.md"), "nginx")
      .find((block) => block.includes("upstream"))
      .replace(/:300(\d)/g, (_, n) => `:${new URL(replicas[n - 1].url).port}`)
      .replace(":8080", `:${port}`);
    await startNginx(site, port);
    const url = `http://127.0.0.1:${port}/mcp`;

    const session = await connectHttp(LEGACY, url);
    const sticky = await Promise.all(
      Array.from({ length: 10 }, async () => textOf(await session.callTool({ name: "pid" }))),
    );
    expect(new Set(sticky).size).toBe(1);
    await session.close();

    const answers = [];
    let isLoading = true;
    const load = Array.from({ length: 12 }, async () => {
      while (isLoading) answers.push(await call(url, "pid").then(textOf).catch(String));
    });
    const limited = await Promise.all(Array.from({ length: 80 }, async () => textOf(await call(url, "limited"))));
    await expect.poll(() => new Set(answers).size).toBe(3);
    replicas[0].child.kill("SIGTERM");
    expect(await replicas[0].exited).toBe(0);
    await sleep(300);
    isLoading = false;
    await Promise.all(load);
    expect([...new Set(answers)].sort()).toEqual(replicas.map(({ child }) => String(child.pid)).sort());
    expect(limited.filter((text) => text === "passed")).toHaveLength(25);
    expect(limited.filter((text) => text.includes("Retry in"))).toHaveLength(55);

    const tasks = await Promise.all(Array.from({ length: 40 }, () => call(url, "job")));
    const starts = () => replicas.map(({ stderr }) => stderr.split("job started").length - 1);
    await expect.poll(() => starts()[1]).toBeGreaterThan(0);
    await replicas[1].stop();
    for (const { taskId } of tasks) expect(textOf((await untilTask(url, taskId, "completed")).result)).toBe("finished");
    expect(starts()[1] + starts()[2]).toBeGreaterThan(40);
  },
  240_000,
);
