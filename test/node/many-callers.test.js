import { expect, test } from "vitest";
import { envelope, httpForTest, MODERN, post, textOf, Wire } from "../support/clients.js";
import { project } from "../support/project.js";
import { mockServer } from "../support/servers.js";

// New-era calls share one SDK server, and every client here uses the same request id and progress token.

const CALLERS = Array.from({ length: 48 }, (_, n) => ({
  name: `caller-${n}`,
  wantsProgress: n % 2 === 0,
  wantsLogs: n % 4 < 2,
  leaves: n % 3 === 0,
  canBeAsked: n % 5 < 3,
}));
const variableOf = (name) => name.replace("caller-", "KEY_");
const keyOf = (name) => `the-key-of-${name}-in-this-test`;
const byCaller = (entryOf) => Object.fromEntries(CALLERS.map(({ name }) => entryOf(name)));
const HANDLERS = `
const gate = {};
gate.promise = new Promise((resolve) => { gate.resolve = resolve; });
const seen = { started: [], aborted: [] };
export const status = () => seen;
export const release = () => gate.resolve();
export async function hold({ name }, { user, signal, progress, log, can, elicit, sources }) {
  const tell = (step) => { progress(step, 2, name); log("info", name); };
  signal.addEventListener("abort", () => seen.aborted.push(name));
  seen.started.push(name);
  tell(1);
  await gate.promise;
  tell(2);
  const schema = { type: "object", properties: { word: { type: "string" } } };
  const answer = can("elicit") ? await elicit("word", { message: name, schema }) : undefined;
  return { name, user: user?.sub, answer, upstream: await (await sources.api?.fetch("/"))?.text() };
}
export const touch = (_, { resourceUpdated }) => resourceUpdated("note://a");`;
const TOOLS = {
  hold: { handler: "h.js#hold", input: { properties: { name: { type: "string" } } } },
  status: { handler: "h.js#status" },
  release: { handler: "h.js#release" },
};
const eventually = (read) => expect.poll(read, { timeout: 30_000 });

async function messagesOf(response) {
  const text = await response.text();
  if (response.headers.get("content-type") !== "text/event-stream") return [JSON.parse(text)];
  return [...text.matchAll(/^data: (.*)$/gm)].map(([, data]) => JSON.parse(data));
}

test("over HTTP, each caller gets only their own progress, logs, questions, cancellation and result", async () => {
  const api = await mockServer(({ headers }, response) => response.end(`for ${headers["x-token"].split(":")[1]}`));
  const root = project({
    "h.js": HANDLERS,
    "manifest/a.yaml": {
      env: byCaller((name) => [variableOf(name), { secret: true }]),
      auth: { keys: byCaller((name) => [name, { key: `\${env.${variableOf(name)}}` }]) },
      sources: { api: { http: { url: api.url, headers: { "x-token": "${request.headers.X-Token}" } } } },
      tools: TOOLS,
    },
  });
  const { url } = await httpForTest(root, { env: byCaller((name) => [variableOf(name), keyOf(name)]) });
  const headersOf = (name) => ({ authorization: `Bearer ${keyOf(name)}`, "x-token": `upstream-token:${name}` });
  const control = async (name) => (await post(url, "tools/call", { name }, { headers: headersOf("caller-1") })).result;
  const seen = async (key) => JSON.parse(textOf(await control("status")))[key].sort();

  function hold({ name, wantsProgress, wantsLogs, canBeAsked }, more, signal) {
    const _meta = {
      ...envelope(canBeAsked ? { elicitation: { form: {} } } : {}),
      ...(wantsProgress && { progressToken: 1 }),
      ...(wantsLogs && { "io.modelcontextprotocol/logLevel": "info" }),
    };
    const params = { name: "hold", arguments: { name }, _meta, ...more };
    const headers = {
      "content-type": "application/json",
      accept: "application/json, text/event-stream",
      "mcp-protocol-version": MODERN,
      "mcp-method": "tools/call",
      "mcp-name": "hold",
      ...headersOf(name),
    };
    const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params });
    return fetch(url, { method: "POST", headers, body, signal }).then(messagesOf);
  }

  const leaving = new AbortController();
  const calls = CALLERS.map((caller) =>
    hold(caller, {}, caller.leaves ? leaving.signal : undefined).catch(() => "left"),
  );
  await eventually(() => seen("started")).toHaveLength(CALLERS.length);
  // A cancellation names a request by its id, which here is everybody's.
  for (const requestId of [1, 2, 3]) {
    const params = { requestId, _meta: envelope() };
    const body = JSON.stringify({ jsonrpc: "2.0", method: "notifications/cancelled", params });
    const headers = { "content-type": "application/json", ...headersOf("caller-1") };
    expect((await fetch(url, { method: "POST", headers, body })).status).toBe(202);
  }
  leaving.abort();
  const leavers = CALLERS.flatMap(({ name, leaves }) => (leaves ? [name] : [])).sort();
  await eventually(() => seen("aborted")).toEqual(leavers);
  await control("release");

  async function finish(caller, index) {
    const { name, leaves, wantsProgress, wantsLogs, canBeAsked } = caller;
    const messages = await calls[index];
    if (leaves) return expect(messages).toBe("left");
    let answer = messages.pop();
    expect(messages.map(({ params }) => params)).toEqual(
      [1, 2].flatMap((progress) => [
        ...(wantsProgress ? [{ progressToken: 1, progress, total: 2, message: name }] : []),
        ...(wantsLogs ? [{ level: "info", data: name }] : []),
      ]),
    );
    if (canBeAsked) {
      const { inputRequests, requestState } = answer.result;
      expect([answer.id, inputRequests.word.params.message]).toEqual([1, name]);
      const inputResponses = { word: { action: "accept", content: { word: name } } };
      answer = (await hold(caller, { inputResponses, requestState })).pop();
    }
    expect([answer.id, JSON.parse(textOf(answer.result))]).toEqual([
      1,
      {
        name,
        user: name,
        upstream: `for ${name}`,
        answer: canBeAsked ? expect.objectContaining({ content: { word: name } }) : undefined,
      },
    ]);
  }
  await Promise.all(CALLERS.map(finish));
  expect(await seen("aborted")).toEqual(leavers);
});

const open = project({
  "h.js": HANDLERS,
  "manifest/a.yaml": {
    tools: { ...TOOLS, touch: { handler: "h.js#touch" } },
    resources: { note: { uri: "note://a", text: "a" } },
  },
});

test("over HTTP, a call whose headers or envelope are wrong is refused, and does not run", async () => {
  const { url } = await httpForTest(open);
  const version = (value) => ({ "io.modelcontextprotocol/protocolVersion": value });
  const encoded = `=?base64?${btoa("status")}?=`;
  for (const [params, headers, code] of [
    [{}, { "mcp-name": "status" }, -32020],
    [{}, { "mcp-method": "tools/list" }, -32020],
    [{}, { "mcp-protocol-version": "2027-01-01" }, -32020],
    [{ _meta: version("2027-01-01") }, {}, -32020],
    [{ _meta: version("2027-01-01") }, { "mcp-protocol-version": "2027-01-01" }, -32022],
    [{ _meta: { "io.modelcontextprotocol/clientCapabilities": 1 } }, {}, -32602],
    [{ name: encoded }, {}, -32020],
  ]) {
    const { status, id, error } = await post(url, "tools/call", { name: "hold", ...params }, { headers });
    expect([status, id, error.code]).toEqual([400, 1, code]);
  }
  const { result } = await post(url, "tools/call", { name: "status" }, { headers: { "mcp-name": encoded } });
  expect(JSON.parse(textOf(result)).started).toEqual([]);
});

test("over stdio, later calls can be cancelled, and do not overtake a subscription", async () => {
  const wire = await Wire.open(MODERN, open);
  const seen = async (key) => JSON.parse(textOf(await wire.call("status")))[key];
  await seen("started");
  await seen("started");
  const hold = (name) => wire.request("tools/call", { name: "hold", arguments: { name } }, name);
  const [, kept] = ["cancelled", "kept"].map(hold);
  await eventually(() => seen("started")).toHaveLength(2);
  wire.notify("notifications/cancelled", { requestId: "cancelled" });
  await eventually(() => seen("aborted")).toEqual(["cancelled"]);
  await wire.call("release");
  expect(JSON.parse(textOf((await kept).result)).name).toBe("kept");

  await wire.call("touch");
  const messages = [
    ...Array.from({ length: 30 }, () => wire.message("tools/list")),
    wire.message("subscriptions/listen", { notifications: { resourceSubscriptions: ["note://a"] } }),
    wire.message("tools/call", { name: "touch" }),
  ];
  await wire.exchange(messages.map((message) => JSON.stringify(message)).join("\n"), messages.at(-1).id);
  await eventually(() => wire.sent("notifications/resources/updated")).toHaveLength(1);
  expect(wire.messages.filter(({ id }) => id === "cancelled")).toEqual([]);
});
