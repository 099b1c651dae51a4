// What the `mcp` binding sends and believes when the other server, or the network, misbehaves.

import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { CallToolRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { expect, test } from "vitest";
import { appOf, said } from "../support/app.js";
import { httpForTest, serveTools } from "../support/clients.js";
import { project } from "../support/project.js";
import { freePort, mockServer } from "../support/servers.js";

const MAY_HAVE_RUN = "The tool may have run";

/** The SDK's own server. `intercept` may answer a message first, and says whether it did. */
async function otherServer({ intercept, run = (word) => word, sse = false, lostStatus = 404 } = {}) {
  const [sessions, words] = [new Map(), []];
  async function serve(transport) {
    const server = new Server({ name: "other", version: "1" }, { capabilities: { tools: {} } });
    server.setRequestHandler(CallToolRequestSchema, async ({ params }) => ({
      content: [{ type: "text", text: await run(params.arguments.word) }],
    }));
    await server.connect(transport);
    return transport;
  }
  const mock = await mockServer(async ({ method, url, headers, body }, response) => {
    const message = body ? JSON.parse(body) : undefined;
    const word = message?.params?.arguments?.word;
    if (word) words.push(word);
    if (await intercept?.(word ?? message?.method, response, message)) return;
    if (sse && method === "GET") {
      const transport = new SSEServerTransport("/messages", response);
      sessions.set(transport.sessionId, transport);
      return serve(transport);
    }
    const id = sse ? url.split("sessionId=")[1] : headers["mcp-session-id"];
    const onsessioninitialized = (made) => sessions.set(made, transport);
    const transport =
      message?.method === "initialize" && !sse
        ? await serve(new StreamableHTTPServerTransport({ sessionIdGenerator: randomUUID, onsessioninitialized }))
        : sessions.get(id);
    if (!transport) return response.writeHead(lostStatus).end();
    return transport[sse ? "handlePostMessage" : "handleRequest"](response.req, response, message);
  });
  return { ...mock, sessions, words };
}

/** `say` has a limit of 1 MiB, and `sayMore` one of 16 MiB. */
async function callerOf(source) {
  const tool = { input: { properties: { word: { type: "string" } } }, mcp: { source: "other", tool: "say" } };
  const { call } = await appOf({
    sources: { other: { mcp: source } },
    tools: {
      say: { ...tool, limits: { response: "1MiB" } },
      sayMore: { ...tool, limits: { response: "16MiB" }, select: "length(@)" },
    },
  });
  return async (word, { name = "say", signal } = {}) => {
    const { result, message } = await call(name, { word }, { signal });
    return result && !result.isError ? result.content[0].text : `error: ${message ?? result.content[0].text}`;
  };
}

test.each([400, 404, 421])("a %i for one call fails that call alone, and it is sent once", async (status) => {
  let release;
  const other = await otherServer({
    intercept: (word, response) => word === "bad" && response.writeHead(status).end("No."),
    run: (word) => (word === "slow" ? new Promise((resolve) => (release = resolve)) : word),
  });
  const say = await callerOf({ url: other.url });
  const slow = say("slow");
  await expect.poll(() => release).toBeDefined();
  expect(await say("bad")).toMatch(/^error: The other server failed: .*No\.$/);
  release("done");
  expect([await slow, await say("next"), other.words, other.sessions.size]).toEqual([
    "done",
    "next",
    ["slow", "bad", "next"],
    1,
  ]);
});

test.each([400, 404])("calls that get %i for a lost session run once, on one new session", async (lostStatus) => {
  const ran = [];
  const other = await otherServer({ lostStatus, run: (word) => ran.push(word) && word });
  const say = await callerOf({ url: other.url });
  await say("a");
  other.sessions.clear();
  expect([await Promise.all([say("b"), say("c")]), ran.sort(), other.sessions.size]).toEqual([
    ["b", "c"],
    ["a", "b", "c"],
    1,
  ]);
});

test("a handler's call finds a lost session, and leaves later results unchecked and exact", async () => {
  const outputSchema = { type: "object", properties: { id: { type: "string" } } };
  const long = '{"id":9007199254740993}';
  const results = {
    "tools/list": JSON.stringify({ tools: [{ name: "say", inputSchema: { type: "object" }, outputSchema }] }),
    "tools/call": `{"content":[{"type":"text","text":${JSON.stringify(long)}}],"structuredContent":${long}}`,
  };
  const other = await otherServer({
    intercept: (method, response, message) =>
      results[method] &&
      other.sessions.has(response.req.headers["mcp-session-id"]) &&
      response
        .writeHead(200, { "content-type": "application/json" })
        .end(`{"jsonrpc":"2.0","id":${message.id},"result":${results[method]}}`),
  });
  const tools = { say: { mcp: { source: "other" }, select: "id" }, coded: { handler: "coded.ts" } };
  const coded = async (_, { sources }) => (await sources.other.callTool("say")).content.length;
  const { call } = await appOf({ sources: { other: { mcp: { url: other.url } } }, tools }, { coded });
  const before = said(await call("say"));
  other.sessions.clear();
  expect([before, said(await call("coded")), said(await call("say"))]).toEqual([
    "9007199254740993",
    "1",
    "9007199254740993",
  ]);
});

test.each([
  [503, {}],
  [403, { "www-authenticate": 'Bearer error="insufficient_scope", scope="more"' }],
])("a refusal with %i names its status, and says nothing of a write", async (status, headers) => {
  const other = await otherServer({
    intercept: (word, response) => word === "bad" && response.writeHead(status, headers).end(),
  });
  const text = await (await callerOf({ url: other.url }))("bad");
  expect([text.includes(`HTTP ${status}`), text.includes(MAY_HAVE_RUN)]).toEqual([true, false]);
});

test("a secret that a server prints in two pieces is removed from the log", async () => {
  const script = `process.stderr.write("key=" + process.env.K.slice(0, 8));
    setTimeout(() => process.stderr.write(process.env.K.slice(8) + "\\n"), 100);`;
  const sources = { other: { mcp: { command: ["node", "s.cjs"], env: { K: "${env.K}" } } } };
  const manifest = { sources, env: { K: { secret: true } }, files: { "s.cjs": script } };
  const { call, wire } = await serveTools({ t: { mcp: { source: "other" } } }, manifest, { K: "a-rather-long-secret" });
  expect(await call("t")).toContain("is in this server's log");
  await expect.poll(() => wire.stderr).toContain("key=[redacted]\n");
});

test("a call that is cancelled while it connects is never sent", async () => {
  const controller = new AbortController();
  const other = await otherServer({ intercept: (method) => void (method === "initialize" && controller.abort()) });
  const say = await callerOf({ url: other.url });
  expect(await say("a", { signal: controller.signal })).toMatch(/^error/);
  expect([await say("b"), other.words]).toEqual(["b", ["b"]]);
});

test("a cancelled call's stream is closed", async () => {
  const controller = new AbortController();
  let closed;
  const other = await otherServer({
    intercept(word, response) {
      if (word !== "a") return false;
      closed = once(response, "close");
      return response.writeHead(200, { "content-type": "text/event-stream" }).write(":\n\n", () => controller.abort());
    },
  });
  expect(await (await callerOf({ url: other.url }))("a", { signal: controller.signal })).toMatch(/^error/);
  await closed;
});

test("a cut answer fails at once, and says that the tool may have run", async () => {
  const half = '{"jsonrpc":"2.0","result":{"content":[';
  const events = (response) => response.writeHead(200, { "content-type": "text/event-stream" });
  const answers = {
    ended: (response) => events(response).end(`data: ${half}`),
    broken: (response) => events(response).write(`data: ${half}`, () => response.destroy()),
    json: (response) => response.writeHead(200, { "content-type": "application/json" }).end(half),
    dropped: (response) => response.destroy(),
    gateway: (response) => response.writeHead(502).end(),
  };
  const other = await otherServer({ intercept: (word, response) => answers[word]?.(response) });
  const say = await callerOf({ url: other.url });
  for (const word of Object.keys(answers)) expect(await say(word), word).toContain(MAY_HAVE_RUN);
  expect([await say("next"), other.words]).toEqual(["next", [...Object.keys(answers), "next"]]);
});

test("a failed connection says nothing of a write, and is not left for the next call", async () => {
  const other = await otherServer({ intercept: (_, response) => other.requests.length === 1 && response.destroy() });
  const say = await callerOf({ url: other.url });
  expect(await say("a")).toMatch(/^error: The other server could not be reached[^\n]*$/);
  expect(await say("b")).toBe("b");
});

test.each([
  ["application/json", "", "x"],
  ["text/event-stream", "data: ", "x"],
  ["text/event-stream", "", "data: x\n"],
])("reading an endless %s answer stops at the call's limit", async (type, opening, piece) => {
  const chunk = piece.repeat(2 ** 16);
  const flood = (response) => response.write(chunk, (error) => error || flood(response));
  let closed;
  const other = await otherServer({
    intercept(word, response) {
      if (word !== "flood") return false;
      closed = once(response, "close");
      response.writeHead(200, { "content-type": type }).write(opening, () => flood(response));
      return true;
    },
  });
  const say = await callerOf({ url: other.url });
  expect(await say("flood")).toMatch(/over 1 MiB, so reading stopped.*\nThe tool may have run/);
  await closed;
  expect([await say("next"), other.sessions.size]).toEqual(["next", 1]);
  expect(other.requests.flatMap(({ headers }) => Object.keys(headers))).not.toContain("toolsheet-call");
});

test("the limit is on each message, not on their sum", async () => {
  const other = await otherServer({
    intercept(word, response, { id } = {}) {
      if (word !== "chatty") return false;
      const answer = JSON.stringify({ jsonrpc: "2.0", id, result: { content: [{ type: "text", text: "done" }] } });
      const comments = `: ${"x".repeat(2 ** 18)}\r\n\r\n`.repeat(8);
      return response.writeHead(200, { "content-type": "text/event-stream" }).end(`${comments}data: ${answer}\n\n`);
    },
  });
  expect(await (await callerOf({ url: other.url }))("chatty")).toBe("done");
});

test("over stdio, a long answer fails its call, and an endless one ends the server", async () => {
  const root = project({
    "server.cjs": `
      const send = (id, body) => console.log(JSON.stringify({ jsonrpc: "2.0", id, ...body }));
      const flood = () => process.stdout.write("x".repeat(2 ** 20), flood);
      require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
        const { id, method, params } = JSON.parse(line);
        const word = params?.arguments?.word;
        const serverInfo = { name: "other", version: "1" };
        const text = word === "pid" ? String(process.pid) : "x".repeat(Number(word) * 2 ** 20);
        if (method === "initialize") send(id, { result: { protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo } });
        else if (word === "flood") flood();
        else if (word) send(id, { result: { content: [{ type: "text", text }] } });
        else if (id !== undefined) send(id, { error: { code: -32601, message: "No such method." } });
      });`,
  });
  const say = await callerOf({ command: ["node", join(root, "server.cjs")] });
  const pid = await say("pid");
  expect([await say("2"), await say("pid")]).toEqual([expect.stringMatching(/over 1 MiB.*\nThe tool itself ran/), pid]);
  expect(await say("flood")).toMatch(/over 10 MiB.*\nThe tool may have run/);
  const isRunning = () => existsSync(`/proc/${pid}`) && !/\) Z/.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  await expect.poll(isRunning).toBe(false);
  expect(await say("pid")).toMatch(/^\d+$/);
  expect(await say("12", { name: "sayMore" })).toBe(String(12 * 2 ** 20));
});

test("a server that speaks only HTTP+SSE is reached, and reached again after its stream ends", async () => {
  const run = async (word) => {
    if (word === "drop") await sleep(10).then(() => [...other.sessions.values()].at(-1).close());
    return word === "flood" ? "x".repeat(11 * 2 ** 20) : word;
  };
  const other = await otherServer({ sse: true, run });
  const say = await callerOf({ url: `${other.url}/sse`, headers: { "X-Key": "k" } });
  expect([await say("a"), await say("drop"), await say("b"), await say("flood"), await say("c")]).toEqual([
    "a",
    expect.stringContaining(MAY_HAVE_RUN),
    "b",
    expect.stringContaining("so reading stopped"),
    "c",
  ]);
  expect(other.words).toEqual(["a", "drop", "b", "flood", "c"]);
  expect(new Set(other.requests.map(({ headers }) => headers["x-key"]))).toEqual(new Set(["k"]));
});

test("HTTP_PROXY is heeded", async () => {
  const proxy = await otherServer();
  const url = `http://127.0.0.1:${await freePort()}/mcp`;
  const { call } = await serveTools(
    { say: { mcp: { source: "other", arguments: { word: "hello" } } } },
    { sources: { other: { mcp: { url } } } },
    { HTTP_PROXY: proxy.url },
  );
  expect([await call("say"), new Set(proxy.requests.map((request) => request.url))]).toEqual(["hello", new Set([url])]);
});

test("a server of 2026-07-28 gets each call's limit too", async () => {
  const root = project({
    "manifest/a.yaml": {
      server: { limits: { result: 4_000_000 } },
      tools: { say: { input: { properties: { word: { type: "string" } } }, handler: "h.js" } },
    },
    "h.js": 'export default ({ word }) => (word === "long" ? "x".repeat(2 ** 21) : word);',
  });
  const say = await callerOf({ url: (await httpForTest(root)).url });
  expect([await say("long"), await say("a")]).toEqual([expect.stringContaining("over 1 MiB"), "a"]);
});

const LONG = "9007199254740993";
/** The answer of a server that gives its arguments back digit for digit, with no copy in the text. */
function echo(line) {
  const { id, method } = JSON.parse(line);
  const properties = { id: { type: "integer" }, code: { type: "string" } };
  const serverInfo = { name: "other", version: "1" };
  const result = {
    initialize: JSON.stringify({ protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo }),
    "tools/list": JSON.stringify({ tools: [{ name: "say", inputSchema: { type: "object", properties } }] }),
    "tools/call": `{"content":[],"structuredContent":{"got":${/"arguments":(\{.*?\})/.exec(line)?.[1]},"line":${JSON.stringify(line)}}}`,
  }[method];
  return result && `{"jsonrpc":"2.0","id":${id},"result":${result}}`;
}

test.each(["JSON", "events", "stdio"])("over %s, a long id keeps its digits both ways", async (way) => {
  const { url } = await mockServer(({ method, body }, response) => {
    const answer = method === "POST" && echo(body);
    if (!answer) return response.writeHead(body.includes("notifications/") ? 202 : method === "POST" ? 400 : 405).end();
    response.writeHead(200, { "content-type": way === "JSON" ? "application/json" : "text/event-stream" });
    response.end(way === "JSON" ? answer : `event: message\r\ndata: ${answer.replace(",", ",\r\ndata:")}\r\n\r\n`);
  });
  // Like some older servers, this one exits at a request that it does not know.
  const root = project({
    "server.cjs": `console.log("Starting.");
      require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
        if (!line.includes("notifications/")) console.log((${echo})(line) ?? process.exit(1));
      });`,
  });
  const long = { type: ["integer", "string"], format: "int64" };
  const say = { input: { properties: { id: long, code: long } }, mcp: { source: "other" } };
  const mcp = way === "stdio" ? { command: ["node", join(root, "server.cjs")] } : { url };
  const { call } = await appOf({ sources: { other: { mcp } }, tools: { say } });
  const { got, line } = (await call("say", { id: LONG, code: LONG })).result.structuredContent;
  expect(got).toEqual({ id: LONG, code: LONG });
  expect([line.includes(`{"id":${LONG},"code":"${LONG}"}`), line.includes("toolsheet/")]).toEqual([true, false]);
});

test.each(["missed", "slow"])(
  "after a handshake that is %s has outlasted a call, the next call works",
  async (kind) => {
    const controller = new AbortController();
    const held = [];
    const other = await otherServer({
      async intercept(method) {
        if (method !== "initialize") return;
        controller.abort();
        // Only one of the two handshakes is ever answered.
        if (held.length === 0 || kind === "slow") await new Promise((release) => held.push(release) === 2 && held[0]());
      },
    });
    const say = await callerOf({ url: other.url });
    expect(await say("a", { signal: controller.signal })).toMatch(/^error/);
    expect([await say("b"), other.words, other.sessions.size]).toEqual(["b", ["b"], 1]);
  },
);
