import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { connectForTest, httpForTest, MODERN, serveTools, textOf } from "../support/clients.js";
import { BIN, CHECKOUT, diagnosticsOf, project, toolsheet } from "../support/project.js";

const FILESYSTEM = join(CHECKOUT, "node_modules/@modelcontextprotocol/server-filesystem/dist/index.js");
const inner = project({
  "manifest/a.yaml": "tools: { pid: { handler: h.js#pid }, die: { handler: h.js#die } }",
  "h.js": "export const pid = () => ({ pid: process.pid }); export const die = () => process.exit(1);",
});

test("chosen tools of the official filesystem server are offered under our names and schemas", async () => {
  const read = { source: "files", tool: "read_text_file", arguments: { path: "${input.name}.md" } };
  const input = { required: ["name"], properties: { name: { type: "string", pattern: "^\\w+$" } } };
  const { call, wire, root } = await serveTools(
    {
      read_doc: { input, mcp: read },
      size: { input, mcp: read, select: "length(content)" },
      typo: { mcp: { source: "files", tool: "read_txt_file" } },
    },
    {
      files: { "docs/a.md": "hello" },
      sources: { files: { mcp: { command: ["node", FILESYSTEM, "docs"] } } },
      resources: { doc: { uri: "doc://{name}", mcp: read } },
    },
  );
  expect([await call("read_doc", { name: "a" }), await call("size", { name: "a" })]).toEqual(["hello", "5"]);
  expect([await call("read_doc", { name: "../a" }), await call("read_doc", { name: "b" })]).toEqual([
    expect.stringContaining("pattern"),
    expect.stringMatching(/^error: .*ENOENT/),
  ]);
  expect((await wire.request("resources/read", { uri: "doc://a" })).result.contents[0].text).toBe("hello");
  expect((await diagnosticsOf(root, "--live")).map(({ message }) => message)).toEqual([
    expect.stringContaining('Did you mean "read_text_file"'),
  ]);
});

test("another server's image is a resource, and its list is not wrapped twice", async () => {
  const output = { type: "array", items: { type: "integer" } };
  const other = project({
    "manifest/a.yaml": { tools: { logo: { file: "a.png" }, ids: { file: "a.json", output } } },
    "a.png": "png",
    "a.json": "[1]",
  });
  const { wire } = await serveTools(
    { ids: { mcp: { source: "other" }, output } },
    {
      sources: { other: { mcp: { command: ["node", BIN, "serve", "--root", other] } } },
      resources: { logo: { uri: "n://logo", mcp: { source: "other" } } },
    },
  );
  expect((await wire.call("ids")).structuredContent).toEqual({ result: [1] });
  expect((await wire.request("resources/read", { uri: "n://logo" })).result.contents).toEqual([
    { uri: "n://logo", mimeType: "image/png", blob: btoa("png") },
  ]);
});

test("a server that dies is started again", async () => {
  const mcp = { source: "inner" };
  const { call, json } = await serveTools(
    { pid: { mcp }, die: { mcp } },
    { sources: { inner: { mcp: { command: ["node", BIN, "serve", "--root", inner] } } } },
  );
  const before = await json("pid");
  expect(await call("die")).toMatch(/^error: The other server failed/);
  expect((await json("pid")).pid).not.toBe(before.pid);
});

test("a server over HTTP is imported, and reached again after a restart", async () => {
  const first = await httpForTest(inner);
  const root = project();
  expect((await toolsheet(root, ["import", "mcp", "--url", first.url, "--name", "inner"])).status).toBe(0);
  const client = await connectForTest(MODERN, root);
  const pid = async () => JSON.parse(textOf(await client.callTool({ name: "pid" }))).pid;
  expect(await pid()).toBe(first.child.pid);
  await first.stop();
  const second = await httpForTest(inner, { args: ["--port", new URL(first.url).port] });
  expect(await pid()).toBe(second.child.pid);
});

test("import mcp binds every tool of a live server, with its paths starting at the root", async () => {
  const folder = project({ "docs/a.md": "hello" });
  const imported = await toolsheet(folder, [
    "import",
    "mcp",
    "--root",
    "new",
    "--json",
    "--",
    "node",
    FILESYSTEM,
    "docs",
  ]);
  expect(JSON.parse(imported.stdout).tools).toBeGreaterThan(10);
  const called = await toolsheet("/", [
    "call",
    "read_text_file",
    `path=${join(folder, "docs/a.md")}`,
    "--root",
    join(folder, "new"),
  ]);
  expect(called.stdout).toBe("hello\n");
});

const guarded = project({
  "manifest/a.yaml": {
    env: { KEY: { secret: true } },
    auth: { keys: { ci: { key: "${env.KEY}" } } },
    tools: { hi: { text: "hello" } },
  },
});

test.each(["--env", "--header"])(
  "import mcp %s reaches a server that needs a secret, and keeps only its name",
  async (flag) => {
    const [root, env] = [project(), { KEY: "hunter2-hunter2" }];
    const args =
      flag === "--env"
        ? [flag, "KEY", "--", "node", BIN, "serve", "--root", guarded]
        : [flag, "Authorization: Bearer ${env.KEY}", "--url", (await httpForTest(guarded, { env })).url];
    const run = (options) => toolsheet(root, ["import", "mcp", "--name", "inner", ...args], options);
    expect(await run()).toMatchObject({ status: 1, stderr: expect.stringContaining("KEY is not set") });
    expect((await run({ env })).status).toBe(0);
    const written = readFileSync(join(root, "manifest/inner.yaml"), "utf8");
    expect([parse(written).env, written.includes(env.KEY)]).toEqual([{ KEY: { secret: true } }, false]);
    expect((await toolsheet(root, ["call", "hi"], { env })).stdout).toBe("hello\n");
  },
);

test.each([
  [["--header", "Authorization: Bearer hunter2", "--url", "http://127.0.0.1:9"], "would be written"],
  [["--url", "http://bob:hunter2@127.0.0.1:9"], "would be written"],
  [["--header", "hunter2", "--url", "http://127.0.0.1:9"], "not a header"],
  [["--env", "KEY=hunter2", "--", "node"], "names only"],
  [["--header", "A: b", "--", "node"], "--header with --url"],
])("import mcp %j is wrong usage", async (args, text) => {
  const { status, stderr } = await toolsheet(project(), ["import", "mcp", ...args]);
  expect([status, stderr, stderr.includes("hunter2")]).toEqual([2, expect.stringContaining(text), false]);
});

test("an answer that breaks the protocol is told by its places, and not as the validator's report", async () => {
  const server = `require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
    const { id, method } = JSON.parse(line);
    const result = {
      initialize: { protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo: { name: "a", version: "1" } },
      "tools/list": { tools: [..."abcdefg"].map((name) => ({ name, inputSchema: {} })) },
      "tools/call": { content: [{ type: "text" }] },
    }[method];
    const answer = result ? { result } : { error: { code: -32601, message: "Unknown" } };
    if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
  });`;
  const sources = { other: { mcp: { command: ["node", "server.cjs"] } } };
  const { call, root } = await serveTools(
    { a: { mcp: { source: "other" } } },
    { sources, files: { "server.cjs": server } },
  );
  expect((await call("a")).split("\n")).toEqual([
    expect.stringContaining("its answer to tools/call breaks the protocol"),
    "- content[0]: Invalid input",
    expect.stringContaining("may have run"),
  ]);
  const { status, stderr } = await toolsheet(root, ["import", "mcp", "--", "node", join(root, "server.cjs")]);
  expect([status, stderr.trim().split("\n")]).toEqual([
    1,
    [
      expect.stringContaining("its answer to tools/list breaks the protocol"),
      ...[0, 1, 2, 3, 4].map((index) => `- tools[${index}].inputSchema.type: Invalid input: expected "object"`),
      "- and 2 more",
    ],
  ]);
});

test("an image beside text is passed on, or fails where one value is needed", async () => {
  const content = [
    { type: "text", text: '{"a":1}' },
    { type: "image", mimeType: "image/png", data: btoa("png") },
  ];
  const other = project({
    "manifest/a.yaml": { tools: { chart: { handler: "h.js" } } },
    "h.js": `export default () => (${JSON.stringify({ content })});`,
  });
  const mcp = { source: "other", tool: "chart" };
  const { call, wire } = await serveTools(
    { whole: { mcp }, picked: { mcp, select: "a" }, step: { steps: { one: { mcp } } } },
    { sources: { other: { mcp: { command: ["node", BIN, "serve", "--root", other] } } } },
  );
  expect((await wire.call("whole")).content).toEqual(content);
  for (const name of ["picked", "step"]) expect(await call(name)).toMatch(/^error: .*image\/png beside other content/);
});
