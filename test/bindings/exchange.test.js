import { randomUUID } from "node:crypto";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { withToken } from "../../src/app/caller-token.js";
import { PerCaller } from "../../src/bindings/per-caller.js";
import { authorsAppOf, faultsOf, said } from "../support/app.js";
import { ACCESS_TOKEN, EXCHANGE } from "../support/exchange.js";
import { mockServer } from "../support/servers.js";

const AUTH = { issuer: "https://login.example.com", audience: "desk" };
const OAUTH = {
  grant: "exchange",
  tokenUrl: "https://login.example.com/token",
  clientId: "me",
  clientSecret: "s3cret",
};

const json = (response, body, status = 200, headers = {}) =>
  response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));
const formOf = ({ body }) => Object.fromEntries(new URLSearchParams(body));
const as = (token) => ({ caller: withToken({ id: "token ada", claims: { sub: "ada" }, scopes: [] }, token) });

/** An API at /api and an MCP server with sessions at /mcp. Both repeat the token, and refuse those that `refuses`. */
async function upstreamOf(refuses) {
  const sessions = new Map();
  const server = await mockServer(({ url, method, headers, body }, response) => {
    const token = headers.authorization?.slice("Bearer ".length);
    const text = `${token?.split(".")[1]} sent ${token}`;
    if (refuses(token)) return json(response, `${token} is refused`, 401);
    if (url === "/api") return json(response, text);
    if (method === "DELETE") sessions.delete(headers["mcp-session-id"]);
    if (method !== "POST") return response.writeHead(405).end();
    const { id, ...message } = JSON.parse(body);
    const answer = (result, more) => json(response, { jsonrpc: "2.0", id, result }, 200, more);
    if (id === undefined) return response.writeHead(202).end();
    if (message.method === "tools/call") return answer({ content: [{ type: "text", text }] });
    if (message.method !== "initialize")
      return json(response, { jsonrpc: "2.0", id, error: { code: -32601, message: "Unknown" } });
    const session = randomUUID();
    sessions.set(session, token);
    const hello = {
      protocolVersion: "2025-11-25",
      capabilities: { tools: {} },
      serverInfo: { name: "a", version: "1" },
    };
    return answer(hello, { "mcp-session-id": session });
  });
  return { ...server, sessions };
}

async function setUp({ oauth, answer, refuses = () => false, env, handlers } = {}) {
  const issuer = await mockServer((request, response) => {
    const form = formOf(request);
    const [status, more] = answer?.(form, request) ?? [200, {}];
    const token = `traded.${(form.subject_token ?? form.assertion)?.slice(4) ?? "server"}.${issuer.requests.length}.x`;
    json(response, status === 200 ? { access_token: token, token_type: "bearer", ...more } : more, status);
  });
  const upstream = await upstreamOf(refuses);
  const settings = { ...OAUTH, tokenUrl: issuer.url, ...oauth };
  const manifest = {
    env,
    auth: AUTH,
    sources: {
      api: { http: { url: upstream.url, oauth: settings } },
      other: { mcp: { url: `${upstream.url}/mcp`, oauth: { ...settings } } },
    },
    tools: {
      http: { http: { source: "api", post: "/api" } },
      mcp: { mcp: { source: "other" } },
      own: { handler: "own.ts" },
    },
  };
  const { app, call } = await authorsAppOf(JSON.parse(JSON.stringify(manifest)), handlers);
  return { app, issuer, upstream, call: async (name, token) => said(await call(name, {}, token && as(token))) };
}

describe.each(["http", "mcp"])("an %s source", (kind) => {
  test.each([
    [
      "RFC 8693",
      { audience: "api", scope: "a b", resource: "https://api.example.com/" },
      {
        grant_type: EXCHANGE,
        subject_token: "own-ada",
        subject_token_type: ACCESS_TOKEN,
        requested_token_type: ACCESS_TOKEN,
      },
    ],
    [
      "Entra",
      { grant: "on-behalf-of", scope: "api://orders/.default" },
      {
        grant_type: "urn:ietf:params:oauth:grant-type:jwt-bearer",
        assertion: "own-ada",
        requested_token_use: "on_behalf_of",
      },
    ],
  ])("asks as %s says, and hides the token that it gets", async (_, oauth, form) => {
    const { issuer, upstream, call } = await setUp({ oauth });
    expect(await call(kind, "own-ada")).toBe("ada sent [redacted]");
    expect(issuer.requests.map(formOf)).toEqual([{ ...form, ...oauth, grant: undefined }]);
    expect(issuer.requests[0].headers.authorization).toBe(`Basic ${btoa("me:s3cret")}`);
    expect(JSON.stringify(upstream.requests)).not.toContain("own-ada");
  });

  test("has client credentials, which all callers share", async () => {
    const { issuer, call } = await setUp({ oauth: { grant: "client-credentials" } });
    expect([await call(kind, "own-ada"), await call(kind)]).toEqual(Array(2).fill("server sent [redacted]"));
    expect(issuer.requests.map(formOf)).toEqual([{ grant_type: "client_credentials" }]);
  });

  test("trades once for each token of one subject, however many calls run at once", async () => {
    const { issuer, upstream, call } = await setUp();
    const names = Array(5).fill(["wide", "narrow"]).flat();
    const answers = await Promise.all(names.map((name) => call(kind, `own-${name}`)));
    expect(answers).toEqual(names.map((name) => `${name} sent [redacted]`));
    expect([issuer.requests.length, upstream.sessions.size]).toEqual([2, kind === "mcp" ? 2 : 0]);
    for (const { headers } of upstream.requests.filter(({ headers }) => headers["mcp-session-id"]))
      expect(headers.authorization).toBe(`Bearer ${upstream.sessions.get(headers["mcp-session-id"])}`);
  });

  test("trades again before expiry, and once after a 401", async () => {
    let refuses = () => false;
    const answer = () => [200, { expires_in: 100 }];
    const { issuer, call } = await setUp({ answer, refuses: (token) => refuses(token) });
    await call(kind, "own-ada");
    vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 91_000 });
    onTestFinished(() => vi.useRealTimers());
    expect([await call(kind, "own-ada"), issuer.requests.length]).toEqual(["ada sent [redacted]", 2]);
    refuses = (token) => token.endsWith(".2.x");
    expect([await call(kind, "own-ada"), issuer.requests.length]).toEqual(["ada sent [redacted]", 3]);
    refuses = () => true;
    expect(await call(kind, "own-ada")).toMatch(/^error: .*"\[redacted\] is refused"$/);
    expect(issuer.requests.length).toBe(4);
  });

  test.each([
    [[400, { error: "invalid_request", error_description: "bad own-ada" }], "400: invalid_request (bad [redacted])."],
    [[200, { token_type: "N_A" }], "a token of type N_A, not Bearer."],
    [[200, { access_token: "own-ada" }], "never sent to an API."],
  ])("sends nothing on when the issuer answers %j", async (answer, ending) => {
    const { issuer, upstream, call } = await setUp({ answer: () => answer });
    expect((await call(kind, "own-ada")).slice(-ending.length)).toBe(ending);
    expect([issuer.requests.length, upstream.requests]).toEqual([1, []]);
  });

  test("a renewal that is refused does not say that the write may have happened", async () => {
    let isRevoked = false;
    const answer = () => (isRevoked ? [400, { error: "invalid_grant" }] : undefined);
    const { call } = await setUp({ answer, refuses: () => isRevoked });
    await call(kind, "own-ada");
    isRevoked = true;
    expect(await call(kind, "own-ada")).toMatch(/^error: [^\n]*400: invalid_grant\.$/);
  });

  test("fails with no token, or with an unset variable, and sends nothing", async () => {
    const env = { SECRET: { secret: true, optional: true } };
    const { issuer, upstream, call } = await setUp({ env, oauth: { clientSecret: "${env.SECRET}" } });
    expect(await call(kind)).toContain("this call has none");
    expect(await call(kind, "own-ada")).toBe("error: The caller's token cannot be traded until SECRET is set.");
    expect([issuer.requests, upstream.requests]).toEqual([[], []]);
  });
});

test("an issuer that takes the client's secret only in the body can trade", async () => {
  const { call } = await setUp({
    answer: (form) => (form.client_secret ? undefined : [401, { error: "invalid_client" }]),
  });
  expect(await call("http", "own-ada")).toBe("ada sent [redacted]");
});

test("a handler's own Authorization header does not replace the caller's token", async () => {
  const own = async (_, { sources }) =>
    (await sources.api.fetch("/api", { headers: { Authorization: "Bearer a.server.b" } })).json();
  expect(await (await setUp({ handlers: { own } })).call("own", "own-ada")).toBe("ada sent [redacted]");
});

test("the app's redactor does not grow with callers", async () => {
  const { app, call } = await setUp();
  const add = vi.spyOn(app.redactor, "add");
  expect([await call("http", "own-ada"), await call("mcp", "own-bob"), add.mock.calls]).toEqual([
    "ada sent [redacted]",
    "bob sent [redacted]",
    [],
  ]);
});

test("past 250 callers, the least recent one's session is ended at the other server", async () => {
  const { app, upstream, call } = await setUp();
  for (let index = 0; index < 255; index++) await call("mcp", `own-${index}`);
  await expect.poll(() => upstream.sessions.size).toBe(250);
  expect([...upstream.sessions.values()][0]).toMatch(/^traded\.5\./);
  expect(await call("mcp", "own-0")).toBe("0 sent [redacted]");
  await app.close();
  await expect.poll(() => upstream.sessions.size).toBe(0);
});

test("what is kept for callers is bounded in number and in idle time", () => {
  vi.useFakeTimers({ toFake: ["Date", "setTimeout", "clearTimeout"] });
  // lru-cache keeps the `performance` that it found when it was imported.
  const clock = vi.spyOn(performance, "now").mockImplementation(() => Date.now());
  onTestFinished(() => clock.mockRestore());
  onTestFinished(() => vi.useRealTimers());
  const dropped = [];
  const kept = new PerCaller(2, (value) => dropped.push(value));
  const use = (token) => kept.use(token, (value) => value ?? token);
  for (const token of "abac") use(token);
  // A value that is replaced is not dropped.
  kept.use("c", () => "d");
  expect(dropped).toEqual(["b"]);
  vi.advanceTimersByTime(9 * 60_000);
  use("a");
  vi.advanceTimersByTime(2 * 60_000);
  expect(dropped).toEqual(["b", "d"]);
  vi.advanceTimersByTime(9 * 60_000);
  expect([dropped, vi.getTimerCount()]).toEqual([["b", "d", "a"], 0]);
});

describe("at load", () => {
  const source = (kind, more) => ({ api: { [kind]: { url: "https://api.example.com", oauth: OAUTH, ...more } } });
  const GET = { http: { source: "api", get: "/" } };
  const inTask = (way) => `bad-exchange: "t" has \`task\`, and uses "api"${way}, which trades the caller's token`;
  const fallback = (key) => `bad-exchange: ${key} cannot go with a source that trades the caller's token`;
  const NO_ISSUER = 'bad-exchange: the source "api" trades the caller\'s token, and no caller can have one';

  test.each([
    [{ tools: { t: { task: "optional", ...GET } } }, inTask("")],
    [{ sources: source("mcp"), tools: { t: { task: "required", mcp: { source: "api" } } } }, inTask("")],
    [{ tools: { t: { task: "required", steps: { a: GET, b: { text: "b" } } } } }, inTask("")],
    [
      {
        tools: {
          t: { task: "required", steps: { a: { call: { tool: "u" } } } },
          u: { call: { tool: "v" } },
          v: { internal: true, ...GET },
        },
      },
      inTask(" through u -> v"),
    ],
    [
      { tools: { t: { task: "required", call: { tool: "t" } } } },
      "bad-call: the tools call each other in a loop: t -> t",
    ],
    [{ sources: source("http", { basic: { username: "a", password: "b" } }) }, fallback("basic")],
    [{ sources: source("http", { headers: { Authorization: ["a", "b"] } }) }, fallback("Authorization")],
    [{ sources: source("mcp", { headers: { authorization: "a" } }) }, fallback("authorization")],
    [{ tools: { t: { http: { ...GET.http, headers: { AUTHORIZATION: "a" } } } } }, fallback("AUTHORIZATION")],
    [{ auth: undefined }, NO_ISSUER],
    [{ env: { KEY: { secret: true } }, auth: { keys: { ci: { key: "${env.KEY}" } } } }, NO_ISSUER],
    [
      { sources: source("mcp", { url: undefined, command: ["node"] }) },
      "bad-mcp: a server that is started by a command takes no token",
    ],
    [
      { sources: source("http", { oauth: { ...OAUTH, grant: "on-behalf-of" } }) },
      "bad-exchange: on-behalf-of names its API by a scope",
    ],
  ])("%j is refused", async (written, fault) => {
    expect(await faultsOf({ auth: AUTH, sources: source("http"), ...written })).toEqual([fault]);
  });

  test("a task may use the server's own credentials, beside a tool that trades", async () => {
    const own = { http: { url: "https://api.example.com", oauth: { ...OAUTH, grant: undefined } } };
    const tools = { t: { task: "required", http: { source: "own", get: "/" } }, u: GET };
    expect(await faultsOf({ auth: AUTH, sources: { ...source("http"), own }, tools })).toEqual([]);
  });
});
