import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Ajv } from "ajv";
import { describe, expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { connectHttp, ERAS, httpForTest, LEGACY, post, textOf } from "../support/clients.js";
import { readDoc } from "../support/docs.js";
import { accountOf, startApi, startTrader } from "../support/exchange.js";
import { needs } from "../support/needs.js";
import { diagnosticsOf, exec, project, toolsheet } from "../support/project.js";
import { findProgram, freePort, startRedis } from "../support/servers.js";
import { callWith, signIn } from "../support/sign-in.js";

const KEY = "a-key-that-is-long-enough";
const HANDLERS = `
export const fetches = async (_, { sources }) => (await sources.api.fetch("/me")).text();
export const callsTool = async (_, { sources }) => (await sources.other.callTool("who")).content[0].text;
export const before = async (call, next) => \`\${await fetches({}, call.context)}, \${await next(call)}\`;
export async function echoes(_, context) {
  const response = await context.sources.api.fetch("/echo", { method: "POST" });
  // Reversed, so that no later redaction could hide what the handler saw.
  const seen = [response.headers.get("x-token"), await response.text(), JSON.stringify(context)].join(" ");
  return [...seen].reverse().join("");
}`;
const ME = { http: { source: "api", get: "/me" } };
const WHO = { mcp: { source: "other", tool: "who" } };
const WAYS = {
  byHttp: ME,
  byMcp: WHO,
  bySteps: { steps: { first: ME, second: WHO }, select: "[first, second] | join(' ', @)" },
  byCall: { call: { tool: "byMcp" } },
  byFetch: { handler: "h.js#fetches" },
  byCallTool: { handler: "h.js#callsTool" },
  byMiddleware: { middleware: ["h.js#before"], text: "done" },
};

/** An issuer, an API, another toolsheet that needs sign-in, and a project that reaches both as the caller. */
async function setUp(tools = {}) {
  const trader = await startTrader();
  const port = await freePort();
  const upstream = {
    auth: { issuer: trader.url, audience: "other" },
    tools: { who: { text: "${user.sub}" } },
  };
  const [api, other] = await Promise.all([
    startApi(trader),
    httpForTest(project({ "manifest/a.yaml": upstream }), { args: ["--audit"] }),
  ]);
  const audience = `http://127.0.0.1:${port}/mcp`;
  const list = { http: { source: "api", get: "/list" } };
  const manifest = {
    server: { name: "desk" },
    env: { KEY: { secret: true, optional: true } },
    auth: { issuer: trader.url, audience, keys: { ci: { key: "${env.KEY}" } } },
    sources: {
      api: { http: { url: api.url, oauth: { ...trader.oauth, audience: "api" } } },
      other: { mcp: { url: other.url, oauth: { ...trader.oauth, audience: "other" } } },
    },
    tools: { ...WAYS, ...tools },
    resources: {
      note: {
        uri: "note://{id}",
        text: "n",
        complete: { id: list },
        list: { ...list, select: "[].join('', ['note://', @])" },
      },
    },
  };
  const root = project({ "manifest/a.yaml": manifest, "h.js": HANDLERS });
  const serve = (...args) => httpForTest(root, { env: { KEY }, args: ["--port", port, ...args] });
  return { trader, api, other, root, serve, tokenFor: (claims) => trader.sign({ aud: audience, ...claims }) };
}

describe.each(ERAS)("the official client of %s", (era) => {
  test("signs in, and reaches an API and another server as itself, beside a second caller", async () => {
    const { trader, api, other, serve } = await setUp({ read: { text: "a", scopes: ["read"] } });
    const server = await serve("--audit", "--audit-input");
    const accounts = { ada: accountOf("ada"), bob: accountOf("bob") };
    const clients = await Promise.all(Object.values(accounts).map((account) => signIn(era, server.url, account)));
    const names = [...Object.keys(WAYS), ...Object.keys(WAYS)];
    const said = await Promise.all(clients.map(({ call }) => Promise.all(names.map((name) => call(name)))));
    const expected = (who, api = `${who} read`) => [api, who, `${api} ${who}`, who, api, who, `${api}, done`];
    expect(said).toEqual(["ada", "bob"].map((who) => [...expected(who), ...expected(who)]));

    const own = Object.values(accounts).map((account) => account.tokens().access_token);
    const traded = trader.trades.map((trade) => `${own.indexOf(trade.subject_token)} ${trade.audience}`);
    expect(traded.sort()).toEqual(["0 api", "0 other", "1 api", "1 other"]);
    expect(server.stderr).toContain('"who":"bob"');
    for (const token of own) expect(JSON.stringify(api.requests)).not.toContain(token);
    for (const token of [...own, ...trader.trades.map(({ token }) => token)])
      expect(server.stderr + other.stderr).not.toContain(token);
  });
});

test("each request of an old-era session trades its own token, in lists and completions too", async () => {
  const { serve, tokenFor } = await setUp();
  const { url } = await serve();
  let token = await tokenFor({ scope: "read write" });
  const withToken = (address, init) =>
    fetch(address, { ...init, headers: { ...Object.fromEntries(init.headers), authorization: `Bearer ${token}` } });
  const client = await connectHttp(LEGACY, url, { fetch: withToken });
  expect(textOf(await client.callTool({ name: "byHttp" }))).toBe("ada read write");
  token = await tokenFor({ scope: "read" });
  expect(textOf(await client.callTool({ name: "byHttp" }))).toBe("ada read");

  const asked = { ref: { type: "ref/resource", uri: "note://{id}" }, argument: { name: "id", value: "" } };
  expect((await client.complete(asked)).completion.values).toEqual(["ada"]);
  expect((await client.listResources()).resources).toMatchObject([{ uri: "note://ada" }]);
});

test("a key and stdio have nothing to trade, and a handler sees neither token", async () => {
  const { trader, api, root, serve, tokenFor } = await setUp({ echoes: { handler: "h.js#echoes" } });
  const { url } = await serve();
  for (const name of Object.keys(WAYS))
    expect(textOf((await callWith(url, KEY, name)).result)).toContain("this call has none");
  const { stdout, stderr } = await toolsheet(root, ["call", "byHttp", "--user", '{"sub":"ada"}']);
  expect(stdout + stderr).toContain("this call has none");
  expect([api.requests, trader.requests]).toEqual([[], []]);

  const token = await tokenFor({});
  const seen = [...textOf((await callWith(url, token, "echoes")).result)].reverse().join("");
  expect(seen).toMatch(/^\[redacted\] \[redacted\] \[redacted\] \{.*"sub":"ada"/);
  expect(seen).not.toContain(token);
});

async function failsInTask(args) {
  const { trader, serve, tokenFor } = await setUp({ later: { task: "required", handler: "h.js#fetches" } });
  const [{ url }, token] = [await serve(...args), await tokenFor({})];
  const options = {
    headers: { authorization: `Bearer ${token}` },
    capabilities: { extensions: { "io.modelcontextprotocol/tasks": {} } },
  };
  const { taskId } = (await post(url, "tools/call", { name: "later" }, options)).result;
  await expect
    .poll(async () => JSON.stringify((await post(url, "tasks/get", { taskId }, options)).result))
    .toContain("so a task cannot use it");
  expect(trader.trades).toEqual([]);
  return token;
}

test("a task's handler is told why it cannot trade", () => failsInTask([]));

needs(findProgram("redis-server"), "redis-server")("no token is ever written to Redis", async () => {
  const folder = project();
  const redis = await startRedis(["--dir", folder, "--appendonly", "yes", "--appendfsync", "always"]);
  const token = await failsInTask(["--redis", redis.url]);
  const { stdout } = await exec("find", [folder, "-name", "*.incr.aof"]);
  const written = readFileSync(stdout.trim(), "latin1");
  expect([written.includes("token ada"), written.includes(token.split(".")[2])]).toEqual([true, false]);
});

test("check --live tries the client at the issuer, and each address, with no caller", async () => {
  const { trader, api, other, root } = await setUp();
  expect(await diagnosticsOf(root, "--live")).toEqual([]);
  expect(api.requests.map(({ headers }) => headers.authorization)).toEqual([undefined]);

  await other.stop();
  const manifest = readFileSync(join(root, "manifest/a.yaml"), "utf8").replace(trader.oauth.clientSecret, "wrong");
  const found = await diagnosticsOf(project({ "manifest/a.yaml": manifest, "h.js": HANDLERS }), "--live");
  expect(found.map(({ code, message }) => `${code} ${message}`).sort()).toEqual([
    expect.stringMatching(/^source-down api: .* 401: invalid_client/),
    expect.stringMatching(/^source-down other: /),
  ]);
});

test("the fixture passes its tests, where only a canned reply stands in for a token, and fits the editor schema", async () => {
  const manifest = readDoc("test/format-1/exchange/manifest/exchange.yaml");
  expect((await toolsheet(project({ "manifest/a.yaml": manifest }), ["test"])).stdout).toContain("4 passed, 0 failed");
  const validate = new Ajv({ strict: false }).compile(JSON.parse(readDoc("dist/manifest.schema.json")));
  expect([manifest, manifest.replace("grant: exchange", "grant: swap")].map((text) => validate(parse(text)))).toEqual([
    true,
    false,
  ]);
});

test("a bundle trades as its project does", async () => {
  const { root, tokenFor } = await setUp();
  const out = join(project(), "out");
  expect(await toolsheet(root, ["bundle", "--out", out])).toMatchObject({ status: 0 });
  const args = [join(out, "desk/server.js"), "--http", "--port", "0"];
  const child = spawn(process.execPath, args, { cwd: "/", env: { HOME: project(), KEY } });
  onTestFinished(() => child.kill());
  const [url] = /http:\S+/.exec(await once(child.stderr, "data"));
  expect(textOf((await callWith(url, await tokenFor({}), "bySteps")).result)).toBe("ada ada");
});
