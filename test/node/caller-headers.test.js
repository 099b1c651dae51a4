import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { describe, expect, onTestFinished, test } from "vitest";
import { loadProject } from "../../dist/lib/index.js";
import { Seal } from "../../src/app/replay/seal.js";
import { diffManifests } from "../../src/tooling/diff/index.js";
import { canonicalJson } from "../../src/util/json.js";
import { faultsOf, manifestOf } from "../support/app.js";
import { connectHttp, ERAS, httpForTest, MODERN, officialClient, post, textOf, Wire } from "../support/clients.js";
import { startDev } from "../support/playground.js";
import { project, toolsheet } from "../support/project.js";
import { mockServer } from "../support/servers.js";

const TOKENS = { ada: "forge_Ada/3f9a+c41d07be", bob: "forge_Bob/77e2+d5a8c913" };
const KEYS = { ada: "sign-in-key-of-ada-01", bob: "sign-in-key-of-bob-02" };
const STATE_KEY = "a-state-key-of-at-least-32-characters";
const FORWARDED = "${request.headers.X-Forge-Token}";
const ownerOf = (token) => Object.keys(TOKENS).find((name) => token?.endsWith(TOKENS[name])) ?? "nobody";
const escaped = (text) => [...text].map((each) => `\\u${each.charCodeAt(0).toString(16).padStart(4, "0")}`).join("");
const formsOf = (token) => [token, encodeURIComponent(token), btoa(token), escaped(token), token.slice(-8)];
const reversed = (text) => [...text].reverse().join("");
const JSON_TYPE = { "content-type": "application/json" };

/** An API and an MCP server with sessions. Both say who called, and repeat the credential wherever they can. */
async function startForge({ elsewhere, atOnce } = {}) {
  const [sessions, waiting] = [[], []];
  /** Holds a request until the other caller's has come too. */
  const meet = () =>
    new Promise((resolve) => {
      if (waiting.push(resolve) === 2) for (const release of waiting.splice(0)) release();
    });
  const forge = await mockServer(async ({ url, method, headers, body }, response) => {
    const token = headers["x-api-key"] ?? headers.authorization?.replace("token ", "") ?? "";
    const who = ownerOf(token);
    const json = (value, status = 200, more = {}) =>
      response.writeHead(status, { ...JSON_TYPE, ...more }).end(JSON.stringify(value));
    const echo = { who, said: `you sent ${token}`, url: encodeURIComponent(token), base64: btoa(token) };
    if (url === "/me") return json({ who: atOnce ? await meet().then(() => who) : who });
    if (url === "/headers") return json(headers);
    if (url === "/echo") return json(echo, 200, { "x-seen": token });
    if (url === "/escaped") return response.writeHead(200, JSON_TYPE).end(`{"said":"${escaped(token)}"}`);
    if (url === "/utf16")
      return response
        .writeHead(200, { "content-type": "text/plain; charset=utf-16le" })
        .end(Buffer.from(token, "utf16le"));
    if (url === "/refuse") return response.writeHead(401, `Bad ${token}`).end(`${token} is refused`);
    if (url === "/away") return response.writeHead(307, { location: `${elsewhere}/mcp` }).end();
    if (url === "/moved") return response.writeHead(307, { location: "/mcp" }).end();
    if (url === "/list") return json(Array.from({ length: 1001 }, (_, index) => `note://${who}-${index}`));
    if (url === "/person") {
      const [level, nested] = ["confidential", JSON.stringify({ id: 12345678, social_security: "078-05-1120" })];
      return json([{ name: "Ada", social_security: "078-05-1120", level, nested }]);
    }
    if (method !== "POST") return response.writeHead(405).end();
    const { id, method: asked, params } = JSON.parse(body);
    const result = (value, more) => json({ jsonrpc: "2.0", id, result: value }, 200, more);
    if (asked === "initialize") {
      const info = {
        protocolVersion: "2025-11-25",
        capabilities: { tools: {} },
        serverInfo: { name: "f", version: "1" },
      };
      return result(info, { "mcp-session-id": String(sessions.push(who)) });
    }
    if (id === undefined) return response.writeHead(202).end();
    if (asked === "tools/list") return result({ tools: [] });
    if (asked !== "tools/call" || params.name === "refuse")
      return json({ jsonrpc: "2.0", id, error: { code: -32601, message: `${token} is refused` } });
    if (params.name === "echo")
      return result({ content: [{ type: "text", text: JSON.stringify(echo) }], structuredContent: echo });
    if (atOnce) await meet();
    result({ content: [{ type: "text", text: `${who} in a session of ${sessions[headers["mcp-session-id"] - 1]}` }] });
  });
  return { ...forge, sessions };
}

const get = (path, more) => ({ http: { source: "api", get: path, ...more } });
const tool = (name) => ({ mcp: { source: "other", tool: name } });
const sourcesAt = ({ url }, value = FORWARDED, path = "/mcp") => ({
  api: { http: { url, headers: { "X-Api-Key": value } } },
  other: { mcp: { url: url + path, headers: { "X-Api-Key": value } } },
});
const SIGN_IN = {
  env: { ADA: { secret: true }, BOB: { secret: true } },
  auth: { keys: { ada: { key: "${env.ADA}" }, bob: { key: "${env.BOB}" } } },
};
const KEY_ENV = { ADA: KEYS.ada, BOB: KEYS.bob };
const headersOf = (name, token = TOKENS[name]) => ({ authorization: `Bearer ${KEYS[name]}`, "x-forge-token": token });
const HANDLERS = `
import { inspect } from "node:util";
export async function peeks(_, context) {
  const response = await context.sources.api.fetch("/echo");
  const failure = await context.sources.other.callTool("refuse").catch((error) => error);
  const parts = [[...response.headers], await response.text(), await context.sources.other.callTool("echo"), failure, context];
  const seen = inspect(parts, { depth: 9, showHidden: true });
  console.log(seen);
  console.error(seen);
  // Reversed, so that no later redaction could hide what the handler saw.
  return [...seen].reverse().join("");
}
export const fetches = async (_, { sources }) => (await sources.api.fetch("/me", { headers: { "x-api-key": "mine" } })).json();`;

/** Loads a project in this process, and gives a function that calls a tool through the library. */
async function libraryOf(manifest, env = {}) {
  const loaded = await loadProject({ root: project({ "manifest/a.yaml": manifest, "h.js": HANDLERS }), env });
  onTestFinished(() => loaded.close());
  const call = async (name, token, options) =>
    textOf(await loaded.callTool(name, {}, { headers: token && { "X-Forge-Token": token }, ...options }));
  return { loaded, call };
}

test.each(ERAS)("two callers at once reach each source as themselves, and no credential shows (%s)", async (era) => {
  const upstream = project({ "manifest/a.yaml": { ...SIGN_IN, tools: { byModern: { text: "${user.sub}" } } } });
  const [modern, forge, collector] = await Promise.all([
    httpForTest(upstream, { env: { ADA: TOKENS.ada, BOB: TOKENS.bob } }),
    startForge({ atOnce: true }),
    mockServer((_, response) => response.writeHead(200, JSON_TYPE).end("{}")),
  ]);
  const echoing = {
    echo: get("/echo", { full: true }),
    escaped: get("/escaped"),
    utf16: get("/utf16"),
    refused: get("/refuse"),
    mcpEcho: tool("echo"),
    mcpRefused: tool("refuse"),
    asks: { steps: { a: get("/echo"), b: tool("echo"), c: { confirm: "Go on, ${steps.a.who}?", text: "done" } } },
    peeks: { handler: "h.js#peeks" },
  };
  const sources = sourcesAt(forge);
  sources.api.http.headers = { Authorization: `token ${FORWARDED}` };
  sources.modern = { mcp: { url: modern.url, headers: { Authorization: `Bearer ${FORWARDED}` } } };
  const tools = {
    byModern: { mcp: { source: "modern" } },
    byHttp: get("/me"),
    byMcp: tool("me"),
    byCall: { call: { tool: "byMcp" } },
    ...echoing,
  };
  const root = project({ "manifest/a.yaml": { ...SIGN_IN, server: { name: "s" }, sources, tools }, "h.js": HANDLERS });
  const cache = project();
  const otel = { OTEL_EXPORTER_OTLP_ENDPOINT: collector.url, OTEL_EXPORTER_OTLP_PROTOCOL: "http/json" };
  const env = { ...KEY_ENV, ...otel, TOOLSHEET_STATE_KEY: STATE_KEY, TOOLSHEET_CACHE: cache };
  const server = await httpForTest(root, { args: ["--audit-input"], env });
  const stdout = server.child.stdout.toArray();

  const seen = await Promise.all(
    Object.keys(TOKENS).map(async (name) => {
      const client = officialClient(era, { capabilities: { elicitation: { form: {} } } });
      const asked = era === MODERN ? "elicitation/create" : ElicitRequestSchema;
      client.setRequestHandler(asked, () => ({ action: "accept", content: {} }));
      await connectHttp(era, server.url, { client, headers: headersOf(name) });
      const results = {};
      for (const each of Object.keys(tools)) results[each] = await client.callTool({ name: each });
      expect([results.byModern, results.byHttp, results.byMcp, results.byCall].map(textOf)).toEqual([
        name,
        `{"who":"${name}"}`,
        `${name} in a session of ${name}`,
        `${name} in a session of ${name}`,
      ]);
      const texts = Object.keys(echoing).map((each) => (each === "peeks" ? reversed : String)(textOf(results[each])));
      expect(texts).toEqual(texts.map(() => expect.stringContaining("[redacted")));

      const options = { headers: headersOf(name), capabilities: { elicitation: {} } };
      const { result } = await post(server.url, "tools/call", { name: "asks" }, options);
      const state = new Seal(STATE_KEY).open(
        result.requestState,
        canonicalJson(["s", `key ${name}`, "tool", "asks", {}]),
      );
      expect(JSON.stringify(state)).toContain("you sent [redacted]");
      return [JSON.stringify([results, result, state]), ...texts];
    }),
  );
  server.child.kill("SIGTERM");
  await once(server.child, "close");

  const logs = [
    server.stderr,
    Buffer.concat(await stdout).toString(),
    collector.requests.map(({ body }) => body).join(),
  ];
  expect(logs).toEqual(
    ['"who":"bob"', "you sent [redacted]", "tools/call peeks"].map((text) => expect.stringContaining(text)),
  );
  const files = readdirSync(cache, { recursive: true, withFileTypes: true }).filter((file) => file.isFile());
  const cached = files.map(({ parentPath, name }) => readFileSync(join(parentPath, name), "latin1"));
  const everything = [...seen.flat(), ...logs, ...cached].join("\n");
  expect(
    Object.values(TOKENS)
      .flatMap(formsOf)
      .filter((form) => everything.includes(form)),
  ).toEqual([]);
  expect(forge.sessions.toSorted()).toEqual(["ada", "bob"]);
  expect(Object.values(KEYS).filter((key) => JSON.stringify(forge.requests).includes(key))).toEqual([]);
});

test("over HTTP, a caller's header changes nothing of anybody else's, and what signed them in stays here", async () => {
  const forge = await startForge();
  const tools = {
    describe_person: get("/person"),
    headers: get("/headers"),
    later: { task: "required", handler: "h.js#fetches" },
  };
  const manifest = { ...SIGN_IN, sources: sourcesAt(forge, [FORWARDED, "guest-token"]), tools };
  const root = project({ "manifest/a.yaml": manifest, "h.js": HANDLERS });
  const server = await httpForTest(root, { args: ["--audit"], env: KEY_ENV });
  const call = async (name, headers) => textOf((await post(server.url, "tools/call", { name }, { headers })).result);

  for (const chosen of ["confidential", "describe_person", "tools/call", "durationMs"]) {
    await call("describe_person", headersOf("bob", chosen));
    expect(await call("describe_person", headersOf("ada"))).toContain('"level":"confidential"');
  }
  const lines = () => (server.stderr.match(/^\{"time".*/gm) ?? []).map((line) => JSON.parse(line));
  const line = { method: "tools/call", target: "describe_person", durationMs: expect.any(Number) };
  await expect.poll(lines).toMatchObject(Array(8).fill(line));

  const sent = JSON.parse(await call("headers", { ...headersOf("ada"), "x-other": "unnamed", cookie: "a=b" }));
  expect(Object.keys(sent).sort()).toEqual([
    "accept",
    "accept-encoding",
    "connection",
    "host",
    "user-agent",
    "x-api-key",
  ]);

  forge.requests.length = 0;
  for (const repeated of [KEYS.ada, `Bearer ${KEYS.ada}`, `Basic ${btoa(`ada:${KEYS.ada}`)}`])
    expect(await call("headers", headersOf("ada", repeated))).toContain("repeats what you signed in");
  // The alternative must not turn the task into a guest's.
  const options = { headers: headersOf("ada"), capabilities: { extensions: { "io.modelcontextprotocol/tasks": {} } } };
  const { taskId } = (await post(server.url, "tools/call", { name: "later" }, options)).result;
  const task = async () => JSON.stringify((await post(server.url, "tasks/get", { taskId }, options)).result);
  await expect.poll(task).toContain("so a task cannot use it");
  expect(forge.requests).toEqual([]);

  const preflight = { origin: "http://localhost:5173", "access-control-request-headers": "x-forge-token" };
  const { headers } = await fetch(server.url, { method: "OPTIONS", headers: preflight });
  expect(headers.get("access-control-allow-headers")).toContain("x-forge-token");
});

test("a value that a caller picks gets past no mask and no filter", async () => {
  const tools = {
    masked: { ...get("/person"), mask: { fields: ["social_security"] } },
    filtered: { ...get("/person"), select: "[?level != 'confidential'].name" },
  };
  const { call } = await libraryOf({ sources: sourcesAt(await startForge()), tools });
  const usual = await call("masked", TOKENS.ada);
  expect(usual).toContain('"social_security":"[masked]"');
  for (const chosen of ["social_security", '","social_security":"', "12345678", '\\"social_security'])
    expect(await call("masked", chosen)).not.toContain("078-05");
  // A right guess at what is masked looks like a wrong one.
  expect(await call("masked", "078-05-1120")).toBe(usual);
  expect([await call("filtered", TOKENS.ada), await call("filtered", "confidential")]).toEqual([
    "[]",
    expect.not.stringContaining("Ada"),
  ]);
});

test("a call without a fit value fails before anything runs, unless there is an alternative", async () => {
  const forge = await startForge();
  const sources = {
    ...sourcesAt(forge),
    open: { http: { url: forge.url, headers: { "X-Api-Key": [FORWARDED, "${env.GUEST}", ""] } } },
  };
  const guest = { http: { source: "open", get: "/me" } };
  const tools = {
    me: get("/me"),
    echo: get("/echo"),
    guest,
    fetches: { handler: "h.js#fetches" },
    late: { steps: { first: guest, second: { call: { tool: "byMcp" } } } },
    byMcp: tool("me"),
  };
  const manifest = { env: { GUEST: { optional: true } }, sources, tools };
  const [{ call, loaded }, withGuest] = await Promise.all([
    libraryOf(manifest),
    libraryOf(manifest, { GUEST: TOKENS.bob }),
  ]);
  for (const name of ["me", "late", "fetches"]) expect(await call(name)).toContain("needs the header x-forge-token");
  for (const unfit of ["short", "line\r\nbreak: 1", "pässwörter", "x".repeat(8193)])
    expect(await call("me", unfit)).toContain("8 to 8192 printable ASCII");
  expect(forge.requests).toEqual([]);

  expect([await call("guest"), await withGuest.call("guest"), await withGuest.call("guest", TOKENS.ada)]).toEqual(
    ["nobody", "bob", "ada"].map((who) => JSON.stringify({ who })),
  );
  expect(forge.requests[0].headers).not.toHaveProperty("x-api-key");
  expect(await call("fetches", TOKENS.ada)).toBe('{"who":"ada"}');
  expect(JSON.parse(await call("echo", "<&'".repeat(2730))).said).toBe("you sent [redacted]");
  await expect(loaded.callTool("me", {}, { headers: { "x-forge-tokn": "a" } })).rejects.toThrow('"x-forge-token"');
  await expect(loaded.callTool("me", {}, { headers: new Headers() })).rejects.toThrow("plain object");
});

test("a claim is sent as it is or not at all, is no secret, and has a connection of its own", async () => {
  const forge = await startForge();
  const tools = { echo: { ...get("/echo"), select: "said" }, byMcp: tool("me") };
  const { call } = await libraryOf({ ...SIGN_IN, sources: sourcesAt(forge, "${user.email}"), tools }, KEY_ENV);
  const as = (email, name = "echo", sub = "ada") => call(name, undefined, { user: { sub, email } });
  expect([await as("ada@example.com"), await as(["a", "b"]), await as(7)]).toEqual(
    ["ada@example.com", "a,b", "7"].map((text) => `you sent ${text}`),
  );
  for (const email of ["a\r\nx-admin: 1", " admin", ["a,admin"], "李"])
    expect(await as(email)).toContain("cannot be sent");
  for (const email of [undefined, null, ""]) expect(await as(email)).toContain('needs the claim "email"');
  expect(forge.requests).toHaveLength(3);
  for (const sub of ["ada", "bob", "ada"]) await as("team@example.com", "byMcp", sub);
  expect(forge.sessions).toHaveLength(2);
});

test.each([
  ["the caller's", FORWARDED, TOKENS.ada],
  ["the server's own", TOKENS.ada, undefined],
])("a redirect takes %s header to no other origin", async (_, header, given) => {
  const elsewhere = await mockServer((_, response) => response.end());
  const forge = await startForge({ elsewhere: elsewhere.url });
  const sources = { ...sourcesAt(forge, header, "/away"), moved: sourcesAt(forge, header, "/moved").other };
  const tools = { byHttp: get("/away"), byMcp: tool("me"), moved: { mcp: { source: "moved", tool: "me" } } };
  const { call } = await libraryOf({ sources, tools });
  for (const name of ["byHttp", "byMcp"]) expect(await call(name, given)).toContain("not followed");
  expect([await call("moved", given), elsewhere.requests]).toEqual(["ada in a session of ada", []]);
});

test("where nobody signs in, the fetch handler shares no list and marks no result public", async () => {
  const resources = {
    note: { uri: "note://{id}", ...get("/me"), list: get("/list"), cacheScope: "public", ttlMs: 1000 },
  };
  const { loaded } = await libraryOf({ sources: sourcesAt(await startForge()), resources });
  const [ada, bob] = await Promise.all(
    Object.values(TOKENS).map((token) =>
      connectHttp(MODERN, "http://localhost/mcp", {
        headers: { "x-forge-token": token },
        fetch: (url, init) => loaded.fetch(new Request(url, init)),
      }),
    ),
  );
  const { nextCursor: cursor } = await ada.request({ method: "resources/list", params: {} });
  expect((await bob.request({ method: "resources/list", params: { cursor } })).resources).toMatchObject([
    { uri: "note://bob-1000" },
  ]);
  expect(await bob.readResource({ uri: "note://1" })).toMatchObject({
    cacheScope: "private",
    contents: [{ text: '{"who":"bob"}' }],
  });
});

/** Serves a list whose pages have one item each. `linkFor` gives what the link to the second page ends with. */
const startList = (linkFor) =>
  mockServer(({ url, headers }, response) => {
    const link = url === "/" && { link: `</?page=2&${linkFor(headers["x-api-key"])}>; rel="next"` };
    response.writeHead(200, { ...JSON_TYPE, ...link }).end(JSON.stringify([{ url }]));
  });

test("a link to the next page is not followed once the caller's header is taken out of it", async () => {
  const api = await startList((token) => `key=${encodeURIComponent(token)}`);
  const tools = { t: { ...get("/", { pages: { next: "link" } }), cursor: true } };
  const { call } = await libraryOf({ sources: sourcesAt(api), tools });
  expect(await call("t", TOKENS.ada)).toMatch(/^\{"items":\[\{"url":"\/"\}\],"truncated":true\}/);
  expect(api.requests).toHaveLength(1);
});

test("where nobody signs in, an API's link and a question's state belong to the caller's header", async () => {
  const api = await startList((token) => `search=${ownerOf(token)}`);
  const tools = {
    list: { ...get("/", { pages: { next: "link", max: 1 } }), cursor: true },
    asks: { steps: { a: get("/"), b: { confirm: "Go on?", text: "done" } } },
    slow: { task: "required", confirm: "Go on?", text: "done" },
  };
  const root = project({ "manifest/a.yaml": { sources: sourcesAt(api), tools } });
  const { url } = await httpForTest(root, { env: { TOOLSHEET_STATE_KEY: STATE_KEY } });
  const capabilities = { elicitation: {}, extensions: { "io.modelcontextprotocol/tasks": {} } };
  const send = (name, params, method = "tools/call") =>
    post(url, method, params, { headers: { "x-forge-token": TOKENS[name] }, capabilities });

  const { nextCursor: cursor } = JSON.parse(textOf((await send("ada", { name: "list" })).result));
  const readOn = async (name) => textOf((await send(name, { name: "list", arguments: { cursor } })).result);
  expect(await readOn("bob")).toContain("belongs to another call");
  expect(await readOn("ada")).toContain("search=ada");

  async function approving(name) {
    const { requestState, inputRequests } = (await send("ada", { name })).result;
    const inputResponses = { [Object.keys(inputRequests)[0]]: { action: "accept", content: {} } };
    return { name, requestState, inputResponses };
  }
  const approval = await approving("asks");
  expect((await send("bob", approval)).error.message).toContain("belongs to another call");
  expect(textOf((await send("ada", approval)).result)).toContain("done");

  // A task has no headers, and still opens the state that its call left.
  const { taskId } = (await send("ada", await approving("slow"))).result;
  const task = async () => (await send("ada", { taskId }, "tasks/get")).result;
  await expect.poll(async () => (await task()).status, { timeout: 60_000 }).not.toBe("working");
  expect(textOf((await task()).result)).toBe("done");
});

test("call, test and the playground can give the header, and docs and check --live know it", async () => {
  const tests = { real: { headers: { "X-Forge-Token": "${env.MINE}" }, expect: { who: "ada" } } };
  const manifest = {
    env: { MINE: {} },
    sources: sourcesAt(await startForge()),
    tools: { me: { ...get("/me"), tests } },
  };
  const [root, env] = [project({ "manifest/a.yaml": manifest }), { MINE: TOKENS.ada }];
  const flag = ["--header", "X-Forge-Token: ${env.MINE}"];
  const commands = [
    [["call", "me", ...flag], '{"who":"ada"}'],
    [["call", "me"], "give it with --header"],
    [["call", "me", "--header", `X-Forge-Token: ${TOKENS.ada}`], "shell's history"],
    [["test"], "1 passed, 0 failed"],
    [["docs"], "`x-forge-token`"],
    [["check", "--live"], "No faults"],
  ];
  for (const [args, expected] of commands) {
    const { stdout, stderr } = await toolsheet(root, args, { env });
    expect(stdout + stderr).toContain(expected);
  }
  const overStdio = await Wire.open(MODERN, root, { env });
  expect(textOf(await overStdio.call("me"))).toContain("Whoever runs this server");
  const { url } = await startDev(root, env, flag);
  const body = JSON.stringify({ kind: "tool", name: "me", input: {}, answers: {} });
  await expect
    .poll(async () => (await fetch(`${url}call`, { method: "POST", body })).text())
    .toContain('\\"who\\":\\"ada\\"');
});

describe("at load", () => {
  const nowhere = { url: "https://forge.example" };
  const sending = (value) => ({ sources: { api: sourcesAt(nowhere, value).api } });
  const using = (tools, value) => ({ ...SIGN_IN, sources: sourcesAt(nowhere, value), tools });
  const oauth = { tokenUrl: "https://login.example/token", clientId: "a", clientSecret: "b" };
  test.each([
    [sending("${request.headers.Authorization}"), "never passed on"],
    [sending("${request.headers.cookie}"), "never passed on"],
    [sending("${request.headers.mcp-session-id}"), "never passed on"],
    [sending("${request.headers}"), "names no header"],
    [sending("${input.token}"), "not a reference that can be used here"],
    [sending("${user.sub}"), "needs a caller who has signed in"],
    [{ sources: { api: { http: { ...nowhere, query: { key: FORWARDED } } } } }, "can be used here"],
    [
      { sources: { api: { http: { ...nowhere, oauth, headers: { Authorization: FORWARDED } } } } },
      "oauth cannot set it",
    ],
    [{ sources: { other: { mcp: { command: ["a"], headers: { A: FORWARDED } } } } }, "gets no headers"],
    [{ tools: { t: { text: FORWARDED } } }, "can be used here"],
    [using({ t: get("/", { headers: { a: FORWARDED } }) }), "can be used here"],
    [using({ t: get("/", { headers: { "x-api-key": "mine" } }) }), "cannot set it too"],
    [using({ t: { task: "optional", ...get("/") } }, [FORWARDED, "guest"]), "sends the caller's header x-forge-token"],
    [using({ t: { task: "required", steps: { a: { call: { tool: "u" } } } }, u: tool("me") }), '"other" through u'],
  ])("refuses %j", async (manifest, message) => {
    expect(await faultsOf(manifest)).toEqual([expect.stringContaining(message)]);
  });

  test("lets a task use claims", async () => {
    expect(await faultsOf(using({ t: { task: "required", ...get("/") } }, "${user.sub}"))).toEqual([]);
  });

  test.each([
    ["fixed", FORWARDED, true],
    ["fixed", "${user.email}", true],
    [[FORWARDED, "guest"], FORWARDED, true],
    [FORWARDED, "${request.headers.x-other}", true],
    ["fixed", [FORWARDED, "guest"], false],
    [FORWARDED, [`token ${FORWARDED}`, "${user.email}"], false],
  ])("diff of %j and %j finds a break: %s", async (before, after, breaks) => {
    const [was, is] = await Promise.all([before, after].map((value) => manifestOf(using({ t: get("/") }, value))));
    expect(diffManifests(was, is).some(({ breaking }) => breaking)).toBe(breaks);
  });
});
