import { afterAll, beforeAll, expect, test } from "vitest";
import { startHttp } from "../support/clients.js";
import { project, toolsheet } from "../support/project.js";
import { mockServer } from "../support/servers.js";

const TOKEN = "a-key-that-is-long-enough-for-a-server";
const HEADER = ["--header", "Authorization: Bearer ${env.TOKEN}"];
const tools = {
  find: {
    description: "Finds things.",
    tags: ["look"],
    annotations: { readOnlyHint: true, openWorldHint: false },
    input: {
      required: ["query"],
      properties: {
        query: { type: "string" },
        limit: { type: "integer", default: 10 },
        states: { type: "array", items: { enum: ["open", "shut"] } },
        note: { type: ["string", "null"] },
      },
    },
    text: "found ${input.query}",
  },
  wipe: { confirm: "Sure?", annotations: { destructiveHint: true }, text: "wiped" },
};

let [root, elsewhere, server] = [];
beforeAll(async () => {
  root = project({ "manifest/a.yaml": { tools } });
  elsewhere = project({ ".env": `TOKEN=${TOKEN}` });
  const auth = { keys: { ci: { key: "${env.KEY}" } } };
  const resources = { note: { uri: "note://a", text: "a note" } };
  const guarded = project({ "manifest/a.yaml": { env: { KEY: { secret: true } }, auth, tools, resources } });
  server = await startHttp(guarded, { args: ["--stateless"], env: { KEY: TOKEN } });
});
afterAll(() => server.stop());

const remote = (args, options) => toolsheet(elsewhere, [...args, "--url", server.url], options);

test("list shows each tool's types, hints and size", async () => {
  const [{ stdout }, json] = await Promise.all([toolsheet(root, ["list"]), toolsheet(root, ["list", "--json"])]);
  const [find, wipe] = JSON.parse(json.stdout).tools.map((tool) => JSON.stringify(tool).length);
  expect(stdout).toBe(`Tools (${find + wipe} bytes)
  find(query: string, limit?: integer = 10, states?: ("open" | "shut")[], note?: string | null)
      Finds things.
      [read-only, closed-world, ${find} bytes]
  wipe()
      [destructive, ${wipe} bytes]
`);
});

test("call takes the flags that narrow list", async () => {
  const [tagged, readOnly, search] = await Promise.all([
    toolsheet(root, ["call", "wipe", "--tags", "look"]),
    toolsheet(root, ["call", "wipe", "--read-only"]),
    toolsheet(root, ["call", "find_tools", "query=things", "--search"]),
  ]);
  for (const { stderr } of [tagged, readOnly]) expect(stderr).toContain('Unknown tool "wipe"');
  expect(JSON.parse(search.stdout).tools).toMatchObject([{ name: "find" }]);
});

test("--url uses a running server, with a token from a variable and no project", async () => {
  const [list, call, asked, read] = await Promise.all([
    remote(["list", ...HEADER]),
    remote(["call", "find", "query=x", "states=open", ...HEADER]),
    remote(["call", "wipe", ...HEADER], { input: "y\n" }),
    remote(["read", "note://a", ...HEADER]),
  ]);
  expect(list.stdout).toMatch(/find\(query: string.*note:\/\/a/s);
  expect([call, asked, read].map(({ stdout }) => stdout)).toEqual(["found x\n", "wiped\n", "a note\n"]);
});

test.each([
  [[], {}, 1, "The server asks for a token. Write --header"],
  [HEADER, { TOKEN: "wrong" }, 1, "The server refused the token"],
  [["--header", "Authorization: Bearer ${env.OTHER}"], {}, 1, "OTHER is not set"],
  [["--header", `Authorization: Bearer ${TOKEN}`], {}, 2, "would be in your shell's history"],
  [["--user", "ada"], {}, 2, "cannot be used with"],
])("--url with %j and %j fails", async (args, env, status, message) => {
  const run = await remote(["call", "find", ...args], { env });
  expect([run.status, run.stderr]).toEqual([status, expect.stringContaining(message)]);
  expect(run.stderr).not.toContain(TOKEN);
});

test("--url follows no redirect, and repeats no token", async () => {
  const other = await mockServer((_, response) => response.end());
  const mock = await mockServer((request, response) =>
    request.url === "/moved"
      ? response.writeHead(307, { location: other.url }).end()
      : response.writeHead(404).end(`no ${request.headers.authorization}`),
  );
  const [moved, missing] = await Promise.all(
    ["moved", "none"].map((path) => toolsheet(elsewhere, ["list", "--url", `${mock.url}/${path}`, ...HEADER])),
  );
  expect([moved.stderr, other.requests]).toEqual([expect.stringContaining(`It redirects to ${other.url}`), []]);
  expect(missing.stderr).toMatch(/Bearer \[redacted\].*often ends in \/mcp/s);
});

test("list reads an old server that has only tools, with any schema, and ends its session", async () => {
  const node = { $ref: "#/definitions/node" };
  const inputSchema = { type: "object", properties: { a: node, b: {} }, definitions: { node: { anyOf: [node] } } };
  const results = {
    initialize: { protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo: { name: "a", version: "1" } },
    "tools/list": { tools: [{ name: "odd", description: "\u001b[2JHi", inputSchema }] },
  };
  const mock = await mockServer((request, response) => {
    const { id, method } = request.method === "POST" ? JSON.parse(request.body) : {};
    if (id === undefined) return response.writeHead(request.method === "GET" ? 405 : 202).end();
    const answer = results[method] ? { result: results[method] } : { error: { code: -32601, message: "No" } };
    response.writeHead(200, { "content-type": "application/json", "mcp-session-id": "s" });
    response.end(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
  });
  const { stdout, stderr } = await toolsheet(elsewhere, ["list", "--url", mock.url]);
  expect([stdout, stderr]).toEqual([expect.stringMatching(/^Tools.*\n {2}odd\(a\?: any, b\?: any\)\n +\[2JHi\n/), ""]);
  expect(mock.requests.at(-1).method).toBe("DELETE");
});
