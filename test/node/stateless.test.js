import { existsSync } from "node:fs";
import { join } from "node:path";
import { ElicitRequestSchema, LoggingMessageNotificationSchema } from "@modelcontextprotocol/sdk/types.js";
import { expect, onTestFinished, test } from "vitest";
import { loadProject } from "../../dist/index.js";
import { connectHttp, httpForTest, LEGACY, MODERN, officialClient, textOf } from "../support/clients.js";
import { needs } from "../support/needs.js";
import { project } from "../support/project.js";
import { findProgram, freePort, startNginx } from "../support/servers.js";

const MANIFEST = `
tools:
  pid: { handler: h.js#pid }
  report: { handler: h.js#report }
  echo: { handler: h.js#echo, input: { properties: { text: { type: string } } } }
  hang: { handler: h.js#hang }
  link: { handler: h.js#link }
  sure: { handler: h.js#write, confirm: Sure? }
  asking: { handler: h.js#asking }
  nested: { call: { tool: sure } }
resources:
  note: { uri: "n://1", text: a note }
prompts:
  greet: { text: hello }
`;
const HANDLERS = `import { writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
export const pid = () => process.pid;
export const report = (_, { progress, log }) => { progress(1, 2); log("info", "halfway"); return sleep(50, "done"); };
export const echo = ({ text }) => sleep(100, text);
export const hang = () => { console.error("hanging"); return sleep(60_000); };
export const link = () => ({ content: [{ type: "resource_link", uri: "n://1", name: "note" }] });
export const write = () => { writeFileSync(new URL("ran", import.meta.url), ""); return "written"; };
export const asking = async (_, { elicit }) => { await elicit("go", { message: "Go?", schema: { properties: {} } }); return write(); };`;

const projectWith = (more = "") => project({ "manifest/a.yaml": MANIFEST + more, "h.js": HANDLERS });
const serve = (root, env) => httpForTest(root, { args: ["--stateless"], env });
const call = (name, input, id = 1) => ({
  jsonrpc: "2.0",
  id,
  method: "tools/call",
  params: { name, arguments: input },
});
const send = (url, body, headers) =>
  fetch(url, {
    method: "POST",
    headers: { "content-type": "application/json", accept: "application/json", ...headers },
    body: JSON.stringify(body),
  });

async function roundRobin(replicas) {
  const port = await freePort();
  const servers = replicas.map(({ url }) => `server ${new URL(url).host};`).join(" ");
  const location = "location / { proxy_pass http://all; proxy_http_version 1.1; proxy_set_header Host $http_host; }";
  await startNginx(`upstream all { ${servers} } server { listen 127.0.0.1:${port}; ${location} }`, port);
  return `http://127.0.0.1:${port}/mcp`;
}

const withNginx = needs(findProgram("nginx"), "nginx");

withNginx("behind a round robin, an old client is served by both replicas and outlives one", async () => {
  const [root, env] = [projectWith(), { TOOLSHEET_STATE_KEY: "k".repeat(32) }];
  const replicas = await Promise.all([serve(root, env), serve(root, env)]);
  const url = await roundRobin(replicas);
  const [client, errors, heard] = [officialClient(LEGACY), [], []];
  client.onerror = (error) => errors.push(error);
  client.setNotificationHandler(LoggingMessageNotificationSchema, ({ params }) => heard.push(params.data));
  await connectHttp(LEGACY, url, { client });
  expect(client.transport.sessionId).toBeUndefined();
  expect(client.getServerCapabilities()).toEqual({
    tools: {},
    resources: {},
    prompts: {},
    logging: {},
    extensions: { "io.modelcontextprotocol/ui": {} },
    completions: {},
  });

  const pids = async () => {
    const seen = new Set();
    for (let count = 0; count < 4; count++) seen.add(Number(textOf(await client.callTool({ name: "pid" }))));
    return seen;
  };
  expect(await pids()).toEqual(new Set(replicas.map(({ child }) => child.pid)));
  expect((await client.listTools()).tools).toHaveLength(8);
  expect((await client.readResource({ uri: "n://1" })).contents[0].text).toBe("a note");
  expect((await client.getPrompt({ name: "greet" })).messages[0].content.text).toBe("hello");
  const onprogress = ({ progress }) => heard.push(progress);
  expect(textOf(await client.callTool({ name: "report" }, undefined, { onprogress }))).toBe("done");
  expect(heard).toEqual([1, "halfway"]);
  await expect(client.subscribeResource({ uri: "n://1" })).rejects.toThrow("stateless, so it has no subscriptions");

  const modern = officialClient(MODERN, { capabilities: { elicitation: {} } });
  modern.setRequestHandler("elicitation/create", () => ({ action: "accept", content: {} }));
  await connectHttp(MODERN, url, { client: modern });
  expect(textOf(await modern.callTool({ name: "sure" }))).toBe("written");

  await replicas[0].stop();
  expect([await pids(), errors]).toEqual([new Set([replicas[1].child.pid]), []]);
});

withNginx("without the flag, the same round robin loses an old client's session", async () => {
  const root = projectWith();
  const url = await roundRobin(await Promise.all([httpForTest(root), httpForTest(root)]));
  await expect(connectHttp(LEGACY, url)).rejects.toThrow("This session has ended");
});

test("a call that needs a question says why it fails, and runs nothing", async () => {
  const root = projectWith();
  const server = await serve(root);
  expect(server.stderr).toMatch(/get no questions.*\n.*TOOLSHEET_STATE_KEY/);
  const client = officialClient(LEGACY, { capabilities: { elicitation: {} } });
  client.setRequestHandler(ElicitRequestSchema, () => ({ action: "accept", content: {} }));
  await connectHttp(LEGACY, server.url, { client });
  for (const name of ["sure", "asking", "nested"]) {
    const result = await client.callTool({ name });
    expect([name, result.isError, textOf(result)]).toEqual([name, true, expect.stringContaining("is stateless")]);
  }
  expect(existsSync(join(root, "ran"))).toBe(false);
});

test("requests that share an id get their own answers, and none can cancel another", async () => {
  const { url } = await serve(projectWith());
  const answers = ["a", "b", "c"].map(async (text) => (await send(url, call("echo", { text }))).json());
  const cancelled = await send(url, { jsonrpc: "2.0", method: "notifications/cancelled", params: { requestId: 1 } });
  expect(cancelled.status).toBe(202);
  expect((await Promise.all(answers)).map(({ result }) => textOf(result))).toEqual(["a", "b", "c"]);
});

test("each request is read by the revision that it names", async () => {
  const { url } = await serve(projectWith());
  const named = (revision) => ({ "mcp-protocol-version": revision, "mcp-session-id": "from-before" });
  const typeOf = async (headers) => (await (await send(url, call("link"), headers)).json()).result.content[0].type;
  expect([await typeOf(named(LEGACY)), await typeOf()]).toEqual(["resource_link", "text"]);
  const batch = [call("echo", { text: "a" }, 0), call("echo", { text: "b" }, 1)];
  expect((await (await send(url, batch)).json()).map(({ id, result }) => id + textOf(result))).toEqual(["0a", "1b"]);
  const responses = await Promise.all([
    send(url, batch, named(LEGACY)),
    send(url, call("pid"), named("2023-01-01")),
    send(url, call(7), { "mcp-protocol-version": LEGACY }),
    fetch(url, { headers: { accept: "text/event-stream" } }),
    fetch(url, { method: "DELETE" }),
  ]);
  expect(responses.map(({ status }) => status)).toEqual([400, 400, 200, 405, 405]);
});

test("a call that outlasts the grace is answered when the server stops", async () => {
  const server = await serve(projectWith("server: { grace: 100ms }"));
  const answer = send(server.url, call("hang"));
  await expect.poll(() => server.stderr).toContain("hanging");
  server.child.kill("SIGTERM");
  expect((await (await answer).json()).error.message).toContain("The server stopped before");
});

test("the library serves a signed-in old client from a new project for each request", async () => {
  const root = project({
    "manifest/a.yaml": {
      env: { KEY: { secret: true } },
      auth: { keys: { ci: { key: "${env.KEY}" } } },
      tools: { who: { text: "${user.sub}" }, admin: { text: "a", scopes: ["admin"] } },
    },
  });
  async function coldStart(url, init) {
    const loaded = await loadProject({ root, env: { KEY: "ci-key-123" }, stateless: true, allowHosts: ["desk.test"] });
    onTestFinished(() => loaded.close());
    return loaded.fetch(new Request(url, init));
  }
  const connect = (headers) => connectHttp(LEGACY, "https://desk.test/mcp", { fetch: coldStart, headers });
  const client = await connect({ authorization: "Bearer ci-key-123" });
  expect((await client.listTools()).tools.map(({ name }) => name)).toEqual(["who"]);
  expect(textOf(await client.callTool({ name: "who" }))).toBe("ci");
  await expect(client.callTool({ name: "admin" })).rejects.toThrow("needs the scopes");
  await expect(connect()).rejects.toThrow("Sign in");
});
