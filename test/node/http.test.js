import { once } from "node:events";
import { request } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { checkProject, loadProject } from "../../dist/index.js";
import { connectHttp, ERAS, httpForTest, LEGACY, post, textOf, Wire } from "../support/clients.js";
import { project, toolsheet, write } from "../support/project.js";

const server = (settings = {}) =>
  project({
    "manifest/a.yaml": {
      server: settings,
      tools: {
        slow: { handler: "h.js#slow" },
        heap: { handler: "h.js#heap" },
        where: {
          input: { properties: { at: { properties: { zone: { type: "string", "x-mcp-header": "Zone" } } } } },
          text: "here",
        },
      },
    },
    "h.js": `
import v8 from "node:v8";
import vm from "node:vm";
export async function slow(_, { log }) { console.error("started"); log("info", "hi"); await new Promise((r) => setTimeout(r, 300)); return "done"; }
export function heap() { v8.setFlagsFromString("--expose-gc"); vm.runInNewContext("gc")(); return process.memoryUsage().heapUsed; }`,
  });
const root = server();
const INITIALIZE = {
  jsonrpc: "2.0",
  id: 1,
  method: "initialize",
  params: { protocolVersion: LEGACY, capabilities: {}, clientInfo: { name: "t", version: "1" } },
};
const CALL = { jsonrpc: "2.0", id: 2, method: "tools/call", params: { name: "slow" } };

/** `fetch` will not send another Host. */
function send(url, body, headers = {}, method = "POST") {
  return new Promise((resolve, reject) => {
    const options = { method, headers: { "content-type": "application/json", accept: "application/json", ...headers } };
    request(url, options, async (response) =>
      resolve({ status: response.statusCode, headers: response.headers, text: (await response.toArray()).join("") }),
    )
      .on("error", reject)
      .end(typeof body === "object" ? JSON.stringify(body) : body);
  });
}
const openSession = async (url) => ({ "mcp-session-id": (await send(url, INITIALIZE)).headers["mcp-session-id"] });

test("a foreign Host or Origin is refused by the flag that allows it; allowed origins get CORS", async () => {
  const { url } = await httpForTest(root, {
    args: ["--allow-host", "mcp.example", "--allow-origin", "https://app.example/"],
  });
  expect(url).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/mcp$/);
  for (const [headers, flag] of [
    [{ host: "evil.example" }, "--allow-host"],
    [{ host: "127.0.0.1.evil.example" }, "--allow-host"],
    [{ origin: "http://localhost.evil.example" }, "--allow-origin"],
    [{ origin: "null" }, "--allow-origin"],
  ]) {
    expect(await send(url, INITIALIZE, headers)).toMatchObject({ status: 403, text: expect.stringContaining(flag) });
  }
  const allowed = { host: "MCP.example:443", origin: "https://app.example" };
  expect(await send(url, INITIALIZE, allowed)).toMatchObject({
    status: 200,
    headers: { "access-control-allow-origin": allowed.origin },
  });
  const asked = await send(
    url,
    undefined,
    { ...allowed, "access-control-request-headers": "mcp-param-zone" },
    "OPTIONS",
  );
  expect(asked).toMatchObject({ status: 204, headers: { "access-control-allow-headers": "mcp-param-zone" } });
  expect((await send(new URL("/health", url), undefined, { host: "probe" }, "GET")).status).toBe(200);
});

test("listening beyond loopback takes a flag", async () => {
  expect(await toolsheet(root, ["serve", "--http", "--host", "0.0.0.0"])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("--allow-unauthenticated"),
  });
});

test("bad bodies are refused with their cause", async () => {
  const { url } = await httpForTest(server({ limits: { message: 1000, depth: 8 } }));
  const huge = JSON.stringify({ ...CALL, pad: "x".repeat(2000) });
  for (const [body, headers, status, text] of [
    [huge, {}, 413, "The message is over"],
    [huge, { "transfer-encoding": "chunked" }, 413, "The message is over"],
    ["[".repeat(9), {}, 400, "is nested more than"],
    ["{", {}, 400, "-32700"],
    [INITIALIZE, { "content-type": "text/plain" }, 415, "application/json"],
    [CALL, {}, 400, "Mcp-Session-Id"],
  ]) {
    expect(await send(url, body, headers)).toMatchObject({ status, text: expect.stringContaining(text) });
  }
});

test("a client that accepts only JSON gets JSON, in both eras", async () => {
  const { url } = await httpForTest(root);
  expect(textOf(JSON.parse((await send(url, CALL, await openSession(url))).text).result)).toBe("done");
  expect(
    textOf(
      (await post(url, "tools/call", { name: "slow", _meta: { "io.modelcontextprotocol/logLevel": "info" } })).result,
    ),
  ).toBe("done");
});

test("sessions end by DELETE, by idleness and by the cap, and are then 404", async () => {
  const { url } = await httpForTest(server({ sessionTimeout: "1500ms", limits: { sessions: 2 } }));
  const ping = async (session) => (await send(url, { jsonrpc: "2.0", id: 1, method: "ping" }, session)).status;
  const [oldest, deleted, idle] = [await openSession(url), await openSession(url), await openSession(url)];
  await send(url, undefined, deleted, "DELETE");
  expect([await ping(oldest), await ping(deleted), await ping(idle)]).toEqual([404, 404, 200]);
  await sleep(1600);
  expect(await ping(idle)).toBe(404);
});

test("10,000 abandoned sessions leave memory bounded", async () => {
  const { url } = await httpForTest(root);
  async function heapAfter(count) {
    await Promise.all(
      Array.from({ length: 20 }, async () => {
        for (let n = 0; n < count / 20; n++) await openSession(url);
      }),
    );
    return Number(textOf((await post(url, "tools/call", { name: "heap" })).result));
  }
  const atCap = await heapAfter(1500);
  expect((await heapAfter(8500)) / atCap).toBeLessThan(1.2);
});

test("x-mcp-header is enforced on requests, and checked at load", async () => {
  const { url } = await httpForTest(root);
  const statusOf = async (zone, header) =>
    (
      await post(
        url,
        "tools/call",
        { name: "where", arguments: { at: { zone } } },
        { headers: header && { "mcp-param-zone": header } },
      )
    ).status;
  const statuses = [["eu", "eu"], ["é", "=?base64?w6k=?="], [undefined], ["eu", "us"], ["eu"], [undefined, "eu"]].map(
    (pair) => statusOf(...pair),
  );
  expect(await Promise.all(statuses)).toEqual([200, 200, 200, 400, 400, 400]);

  const header = (type, name) => ({ type, "x-mcp-header": name });
  const properties = {
    a: header("number", "A"),
    b: header("string", "B b"),
    c: header("string", "C"),
    d: header("string", "c"),
    e: { items: header("string", "E") },
  };
  const found = await checkProject({
    root: project({ "manifest/a.yaml": { tools: { t: { input: { properties }, text: "x" } } } }),
  });
  expect(found.map(({ code }) => code)).toEqual(Array(4).fill("bad-header"));
});

test.each(ERAS)("SIGTERM lets a call of %s finish, and exits 0", async (era) => {
  const running = await httpForTest(root);
  const answer = (await connectHttp(era, running.url)).callTool({ name: "slow" });
  await expect.poll(() => running.stderr).toContain("started");
  running.child.kill("SIGTERM");
  expect([textOf(await answer), await running.exited]).toEqual(["done", 0]);
});

test("a question that is open at a stop fails with what its call has done, over HTTP and stdio", async () => {
  const steps = { write: { handler: "h.js" }, ask: { call: { tool: "ask" } } };
  const manifest = { server: { grace: "100ms" }, tools: { t: { steps }, ask: { text: "a", confirm: "Go?" } } };
  const asking = project({ "manifest/a.yaml": manifest, "h.js": "export default () => 1;" });
  const [running, capabilities] = [await httpForTest(asking), { elicitation: {} }];
  const opened = await send(running.url, { ...INITIALIZE, params: { ...INITIALIZE.params, capabilities } });
  const headers = {
    "content-type": "application/json",
    accept: "text/event-stream",
    "mcp-session-id": opened.headers["mcp-session-id"],
  };
  // The response opens when the question is sent.
  const response = await fetch(running.url, {
    method: "POST",
    headers,
    body: JSON.stringify({ ...CALL, params: { name: "t" } }),
  });
  running.child.kill("SIGTERM");
  const wire = await Wire.open(LEGACY, asking, { capabilities });
  const answer = wire.call("t");
  await expect.poll(() => wire.sent("elicitation/create")).toHaveLength(1);
  wire.child.kill("SIGTERM");
  for (const text of [await response.text(), JSON.stringify(await answer)])
    expect(text).toContain("before this request ended.\\nPart of its work was already done");
});

test("a secret that a handler logs to stdout is removed", async () => {
  const manifest = { env: { PW: { secret: true } }, tools: { t: { handler: "h.js" } } };
  const files = { "manifest/a.yaml": manifest, "h.js": "export default (_, { env }) => console.log('pw', env.PW);" };
  const { url, child } = await httpForTest(project(files), { env: { PW: "a-long-secret" } });
  await post(url, "tools/call", { name: "t" });
  expect(String((await once(child.stdout, "data"))[0])).toBe("pw [redacted]\n");
});

test("behind a proxy, a reload that loses auth lets nobody in", async () => {
  const guarded = server();
  write(guarded, {
    "manifest/b.yaml": { env: { KEY: { secret: true } }, auth: { keys: { a: { key: "${env.KEY}" } } } },
  });
  const args = ["--watch", "--allow-host", "desk.example"];
  const running = await httpForTest(guarded, { args, env: { KEY: "a-long-key" } });
  write(guarded, { "manifest/b.yaml": "" });
  await expect.poll(async () => (await post(running.url, "tools/list")).status).toBe(503);
});

test("a Redis URL that would not be used as it was meant is named", async () => {
  const { stderr } = await toolsheet(root, ["serve", "--http", "--redis", "redis://:pa#ss/word@127.0.0.1:9"]);
  expect([stderr.includes("Percent-encode"), stderr.includes("pa#ss")]).toEqual([true, false]);
  const saved = server();
  write(saved, { ".env": "TOOLSHEET_REDIS=redis://127.0.0.1:9" });
  expect((await httpForTest(saved)).stderr).toContain("TOOLSHEET_REDIS is not read from the env file");
});

test("an open session sees a reload", async () => {
  const watched = server();
  const client = await connectHttp(LEGACY, (await httpForTest(watched, { args: ["--watch"] })).url);
  write(watched, { "manifest/b.yaml": "tools: { more: { text: hi } }" });
  await expect.poll(async () => (await client.listTools()).tools.length).toBe(4);
});

test.each(ERAS)("the API's fetch handler serves %s with no socket", async (era) => {
  const loaded = await loadProject({ root });
  const client = await connectHttp(era, "http://localhost/api/mcp", {
    fetch: (url, init) => loaded.fetch(new Request(url, init)),
  });
  expect(textOf(await client.callTool({ name: "where" }))).toBe("here");
  await loaded.close();
});
