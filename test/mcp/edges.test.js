import { existsSync, renameSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { connectHttp, ERAS, httpForTest, LEGACY, MODERN, post, textOf, Wire } from "../support/clients.js";
import { needs } from "../support/needs.js";
import { project, write } from "../support/project.js";
import { findProgram, freePort, startNginx } from "../support/servers.js";

const BATCHING = "2025-03-26";
const HANDLERS = `import { writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
export async function wait({ ms, file }, { signal }) {
  console.error("started");
  signal.addEventListener("abort", () => console.error("aborted"));
  await sleep(ms);
  if (file) writeFileSync(file, "");
  return "waited";
}
export function flood({ file }, { progress, log }) {
  for (let done = 1; done <= 15000; done++) {
    progress(done, 15000);
    if (file) log("info", "x".repeat(10000));
  }
  if (file) writeFileSync(file, "");
  return "flooded";
}
export const step = (_, { progress }) => progress(1) ?? "stepped";`;
const input = { properties: { ms: {}, file: {} } };
const projectWith = (server = {}) =>
  project({
    "h.js": HANDLERS,
    "notes/a.md": "one",
    "manifest/a.yaml": {
      server,
      tools: Object.fromEntries(["wait", "flood", "step"].map((name) => [name, { input, handler: `h.js#${name}` }])),
      resources: { note: { uri: "note://{name}", file: "notes/${input.name}.md" } },
    },
  });
const request = (id, method, params) => ({ jsonrpc: "2.0", id, method, params });
const waitFor = (id, ms, file) => request(id, "tools/call", { name: "wait", arguments: { ms, file } });

/** Opens an old-era session, and gives a function that posts in it. */
async function openSession(url, protocolVersion = LEGACY) {
  const headers = { "content-type": "application/json", accept: "application/json, text/event-stream" };
  const send = (body, init) => fetch(url, { method: "POST", headers, body: JSON.stringify(body), ...init });
  const opening = await send(
    request(0, "initialize", { protocolVersion, capabilities: {}, clientInfo: { name: "a", version: "1" } }),
  );
  headers["mcp-session-id"] = opening.headers.get("mcp-session-id");
  return send;
}

describe("batches", () => {
  const BATCH = [
    waitFor(10, 20),
    { jsonrpc: "2.0", method: "notifications/initialized" },
    request(11, "ping"),
    { id: 12 },
  ];
  const byId = (responses) =>
    responses.toSorted((a, b) => a.id - b.id).map(({ id, result, error }) => [id, result ?? error.code]);
  const ANSWERS = [
    [10, { content: [{ type: "text", text: "waited" }] }],
    [11, {}],
    [12, -32600],
  ];

  test("over stdio, 2025-03-26 gets one array, less what was cancelled", async () => {
    const wire = await Wire.open(BATCHING, projectWith());
    const answer = wire.exchange(JSON.stringify([...BATCH, waitFor(13, 60_000)]), undefined);
    wire.notify("notifications/cancelled", { requestId: 13 });
    expect(byId(await answer)).toEqual(ANSWERS);
    expect((await wire.exchange("[]", null)).error.code).toBe(-32600);
  });

  test("over HTTP it gets an array, a stream if a call has more to say, or 202", async () => {
    const send = await openSession((await httpForTest(projectWith())).url, BATCHING);
    expect(byId(await (await send(BATCH)).json())).toEqual(ANSWERS);
    const step = request(14, "tools/call", { name: "step", _meta: { progressToken: 1 } });
    const events = (await (await send([step, request(15, "ping")])).text())
      .match(/(?<=^data: ).*/gm)
      .map((line) => JSON.parse(line));
    expect(events.map(({ id, method }) => id ?? method).sort()).toEqual([14, 15, "notifications/progress"]);
    expect((await send([BATCH[1]])).status).toBe(202);
  });

  test("other revisions are refused", async () => {
    const root = projectWith();
    const [wire, send] = [await Wire.open(LEGACY, root), await openSession((await httpForTest(root)).url)];
    const answers = [await wire.exchange(JSON.stringify(BATCH), null), await (await send(BATCH)).json()];
    expect(answers.map(({ error }) => error.message)).toEqual(Array(2).fill(expect.stringContaining(BATCHING)));
  });
});

test.each(
  ERAS.flatMap((era) => [
    [era, 0],
    [era, ""],
  ]),
)("in %s, the request with the id %j is answered, and can be cancelled", async (era, id) => {
  const wire = await Wire.open(era, projectWith());
  expect(textOf((await wire.request("tools/call", { name: "step" }, id)).result)).toBe("stepped");
  void wire.request("tools/call", waitFor(id, 60_000).params, id);
  await expect.poll(() => wire.stderr).toContain("started");
  wire.notify("notifications/cancelled", { requestId: id });
  await expect.poll(() => wire.stderr).toContain("aborted");
});

describe.each(ERAS)("in %s", (era) => {
  test("a flood of progress is thinned, and its last update is kept", async () => {
    const wire = await Wire.open(era, projectWith());
    await wire.call("flood", {}, { _meta: { progressToken: 1 } });
    const updates = wire.sent("notifications/progress").map(({ params }) => params.progress);
    expect([updates.length < 1000, updates[99], updates.at(-1)]).toEqual([true, 100, 15_000]);
  });

  test("logs are dropped for a client that does not read, and its answer is not", async () => {
    const root = projectWith();
    const wire = await Wire.open(era, root);
    wire.child.stdout.pause();
    const _meta = era === MODERN ? { "io.modelcontextprotocol/logLevel": "debug" } : {};
    const answer = wire.call("flood", { file: join(root, "done") }, { _meta });
    await expect.poll(() => existsSync(join(root, "done"))).toBe(true);
    wire.child.stdout.resume();
    expect(textOf(await answer)).toBe("flooded");
    expect(wire.sent("notifications/message").length).toSatisfy((count) => count > 1000 && count < 2000);
  });

  /** Saves the file until the client has been told, since the watch starts a moment after the subscription. */
  const editUntilTold = (root, told) =>
    expect
      .poll(
        () => {
          write(root, { "notes/draft": String(Date.now()) });
          renameSync(join(root, "notes/draft"), join(root, "notes/a.md"));
          return [...new Set(told())];
        },
        { interval: 200 },
      )
      .toEqual(["note://a"]);
  const URIS = ["note://a", "note://b"];

  test("a subscriber over stdio is told when its file is edited", async () => {
    const root = projectWith();
    const wire = await Wire.open(era, root);
    if (era === MODERN) void wire.request("subscriptions/listen", { notifications: { resourceSubscriptions: URIS } });
    else for (const uri of URIS) await wire.request("resources/subscribe", { uri });
    await editUntilTold(root, () => wire.sent("notifications/resources/updated").map(({ params }) => params.uri));
  });

  test("so is one over HTTP", async () => {
    const [root, told] = [projectWith(), []];
    const client = await connectHttp(era, (await httpForTest(root)).url);
    client.fallbackNotificationHandler = async ({ params }) => params?.uri && told.push(params.uri);
    if (era === MODERN) await client.listen({ resourceSubscriptions: URIS });
    else for (const uri of URIS) await client.subscribeResource({ uri });
    await editUntilTold(root, () => told);
  });

  test("over HTTP, a call that outlives the grace gets a JSON-RPC error, and is aborted", async () => {
    const server = await httpForTest(projectWith({ grace: "300ms" }));
    const call = waitFor(1, 30_000);
    const answer =
      era === MODERN
        ? post(server.url, call.method, call.params)
        : (await openSession(server.url))(call).then((response) => response.json());
    await expect.poll(() => server.stderr).toContain("started");
    server.child.kill("SIGTERM");
    expect(await answer).toMatchObject({
      id: 1,
      error: { code: -32603, message: expect.stringMatching(/server stopped before.*may have run/s) },
    });
    expect([await server.exited, server.stderr]).toEqual([0, expect.stringContaining("aborted")]);
  });
});

test("a call whose old-era client has dropped its connection still gets its grace", async () => {
  const root = projectWith({ grace: "20s" });
  const [server, drop] = [await httpForTest(root), new AbortController()];
  const send = await openSession(server.url);
  const dropped = send(waitFor(1, 1500, join(root, "done")), { signal: drop.signal }).catch(() => {});
  await expect.poll(() => server.stderr).toContain("started");
  drop.abort();
  await dropped;
  await sleep(100);
  server.child.kill("SIGTERM");
  expect([await server.exited, existsSync(join(root, "done"))]).toEqual([0, true]);
});

needs(findProgram("nginx"), "nginx")(
  "a call that is silent for longer than nginx waits is still answered",
  async () => {
    const [{ url }, port] = [await httpForTest(projectWith()), await freePort()];
    const site = `server { listen 127.0.0.1:${port}; location / { proxy_pass ${new URL(url).origin}; proxy_read_timeout 19s; } }`;
    await startNginx(site, port);
    const texts = ERAS.map(async (era) => {
      const client = await connectHttp(era, `http://127.0.0.1:${port}/mcp`);
      return textOf(await client.callTool({ name: "wait", arguments: { ms: 21_000 } }));
    });
    expect(await Promise.all(texts)).toEqual(["waited", "waited"]);
  },
);
