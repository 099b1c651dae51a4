import { expect, test } from "vitest";
import { LEGACY, MODERN, serveTools, textOf, Wire } from "../support/clients.js";
import { project } from "../support/project.js";
import { mockServer } from "../support/servers.js";

const TASKS = { elicitation: {}, extensions: { "io.modelcontextprotocol/tasks": {} } };
const files = {
  "h.js": `export const hang = (_, { signal, progress }) => new Promise((end) => {
  progress(1, 2);
  signal.addEventListener("abort", () => end(console.error("aborted")));
});`,
};
const open = (manifest, options, era = MODERN) =>
  Wire.open(era, project({ ...files, "manifest/a.yaml": manifest }), options);

test("a call past a concurrency cap is refused at once, and its place is freed", async () => {
  const hang = { handler: "h.js#hang", timeout: "500ms" };
  const { call } = await serveTools(
    { one: { ...hang, limits: { concurrent: 1 } }, any: hang },
    { files, server: { limits: { concurrent: 2 } } },
  );
  const answers = await Promise.all([call("one"), call("one"), call("any"), call("any")]);
  expect(answers.map((text) => /timed out|\d calls? can run at once/.exec(text)[0][0])).toEqual(["t", "1", "t", "2"]);
  // A call keeps its place while its module loads, which may outlast its timeout.
  await expect.poll(() => call("one")).toContain("timed out");
});

test("a confirmed call counts once against its rate, and sending its last round again runs nothing", async () => {
  const wire = await open(
    { tools: { sure: { text: "done", confirm: "Sure?", rateLimit: "1/min" } } },
    { capabilities: TASKS },
  );
  const { requestState, inputRequests } = await wire.call("sure");
  const resume = () =>
    wire.call("sure", {}, { requestState, inputResponses: { [Object.keys(inputRequests)[0]]: { action: "accept" } } });
  expect([textOf(await resume()), (await resume()).error.message, textOf(await wire.call("sure"))]).toEqual([
    "done",
    expect.stringContaining("already used, so nothing ran"),
    expect.stringContaining("Retry in"),
  ]);
});

test("a task is confirmed before it starts, shows progress, can be cancelled, and is capped", async () => {
  const manifest = {
    server: { limits: { tasks: 1 } },
    tools: { job: { task: "optional", handler: "h.js#hang" }, sure: { task: "required", confirm: "Sure?", text: "a" } },
  };
  const wire = await open(manifest, { capabilities: TASKS });
  expect((await wire.call("sure")).resultType).toBe("input_required");
  const { taskId } = await wire.call("job");
  const task = async () => (await wire.request("tasks/get", { taskId })).result;
  await expect.poll(task).toMatchObject({ status: "working", statusMessage: "1 of 2" });
  expect((await wire.call("job")).error.message).toContain("already has 1 task.");
  await wire.request("tasks/cancel", { taskId });
  await expect.poll(() => wire.stderr).toContain("aborted");
  expect([(await task()).status, (await wire.call("job")).status]).toEqual(["cancelled", "working"]);
});

test("tasks that were accepted together wait their turn under an entry's cap, unless cancelled", async () => {
  const job = { task: "required", handler: "count.js", limits: { concurrent: 1 } };
  const counting = `let running = 0;
export default async (_, { elicit }) => {
  await elicit("go", { message: "Go?", schema: { properties: {} } });
  const seen = ++running;
  console.error("ran");
  await new Promise((resolve) => setTimeout(resolve, 600));
  running--;
  return String(seen);
};`;
  const root = project({ "count.js": counting, "manifest/a.yaml": { tools: { job } } });
  const wire = await Wire.open(MODERN, root, { capabilities: TASKS });
  const task = async (taskId) => (await wire.request("tasks/get", { taskId })).result;
  const ids = [];
  while (ids.length < 5) {
    ids.push((await wire.call("job")).taskId);
    await expect.poll(() => task(ids.at(-1))).toMatchObject({ status: "input_required" });
  }
  const inputResponses = { go: { action: "decline" } };
  await Promise.all(ids.map((taskId) => wire.request("tasks/update", { taskId, inputResponses })));
  await expect.poll(() => wire.stderr).toContain("ran");
  await wire.request("tasks/cancel", { taskId: ids.splice(3, 1)[0] });
  for (const id of ids) await expect.poll(() => task(id)).toMatchObject({ result: { content: [{ text: "1" }] } });
  expect(wire.stderr).toBe("ran\n".repeat(4));
});

test("an old client gets an ordinary call, or -32021 where a task is required", async () => {
  const wire = await open(
    { tools: { may: { task: "optional", text: "a" }, must: { task: "required", text: "a" } } },
    { capabilities: TASKS },
    LEGACY,
  );
  expect([textOf(await wire.call("may")), (await wire.call("must")).error.code]).toEqual(["a", -32021]);
});

test.each([
  ["--audit", undefined],
  ["--audit-input", { a: "[redacted]" }],
])("%s logs one line a call, with no secret", async (flag, input) => {
  const manifest = { env: { KEY: { secret: true } }, tools: { t: { input: { properties: { a: {} } }, text: "a" } } };
  const wire = await open(manifest, { args: [flag], env: { KEY: "hunter2" } });
  await wire.request("tools/list");
  await wire.call("t", { a: "hunter2" });
  await wire.call("none");
  await expect
    .poll(() =>
      wire.stderr
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line)),
    )
    .toEqual([
      {
        time: expect.any(String),
        who: null,
        client: "test",
        method: "tools/call",
        target: "t",
        outcome: "ok",
        durationMs: expect.any(Number),
        bytes: 40,
        truncated: false,
        input,
      },
      expect.objectContaining({ target: "none", outcome: "unknown-entry" }),
    ]);
});

test("OpenTelemetry continues the caller's trace, passes it to http sources, and exports metrics", async () => {
  const [collector, api] = [
    await mockServer((_, response) => response.end("{}")),
    await mockServer((_, response) => response.writeHead(500).end()),
  ];
  const env = { OTEL_EXPORTER_OTLP_ENDPOINT: collector.url, OTEL_EXPORTER_OTLP_PROTOCOL: "http/json" };
  const wire = await open({ tools: { fetch: { http: { get: api.url } } } }, { env });
  const [traceId, parentSpanId] = ["ab".repeat(16), "cd".repeat(8)];
  await wire.call("fetch", {}, { _meta: { traceparent: `00-${traceId}-${parentSpanId}-01` } });
  wire.child.stdin.end();
  await wire.exited;

  const sentTo = (path) => JSON.parse(collector.requests.find(({ url }) => url === path).body);
  const [span] = sentTo("/v1/traces").resourceSpans[0].scopeSpans[0].spans;
  expect(span).toMatchObject({ name: "tools/call fetch", traceId, parentSpanId, status: { code: 2 } });
  expect(Object.fromEntries(span.attributes.map(({ key, value }) => [key, value.stringValue]))).toMatchObject({
    "mcp.method.name": "tools/call",
    "gen_ai.tool.name": "fetch",
    "error.type": "tool_error",
  });
  expect(api.requests[0].headers.traceparent).toBe(`00-${traceId}-${span.spanId}-01`);
  expect(JSON.stringify(sentTo("/v1/metrics"))).toContain("mcp.server.operation.duration");
});

test.each([
  [{}, "desk"],
  [{ OTEL_SERVICE_NAME: "billing" }, "billing"],
  [{ OTEL_RESOURCE_ATTRIBUTES: "service.name=billing" }, "billing"],
])("with %o, OpenTelemetry names the service %s", async (named, stringValue) => {
  const collector = await mockServer((_, response) => response.end("{}"));
  const env = { OTEL_EXPORTER_OTLP_ENDPOINT: collector.url, OTEL_EXPORTER_OTLP_PROTOCOL: "http/json", ...named };
  const wire = await open({ server: { name: "desk" }, tools: { hello: { text: "Hello" } } }, { env });
  await wire.call("hello", {});
  wire.child.stdin.end();
  await wire.exited;

  const [{ resource }] = JSON.parse(collector.requests.find(({ url }) => url === "/v1/traces").body).resourceSpans;
  expect(resource.attributes).toContainEqual({ key: "service.name", value: { stringValue } });
});
