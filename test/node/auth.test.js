import { OAuth2Server } from "oauth2-mock-server";
import { afterAll, beforeAll, expect, test } from "vitest";
import { connectHttp, ERAS, httpForTest, LEGACY, post, textOf } from "../support/clients.js";
import { project, toolsheet } from "../support/project.js";
import { freePort, mockServer } from "../support/servers.js";

const AUDIENCE = "https://desk.example/mcp";
const TASKS = { extensions: { "io.modelcontextprotocol/tasks": {} } };
const root = project({
  "manifest/a.yaml": `
server: { ttlMs: 1000, cacheScope: public }
env: { ISSUER: , CI_KEY: { secret: true }, API: { default: "http://127.0.0.1:9" } }
auth:
  issuer: \${env.ISSUER}
  audience: ${AUDIENCE}
  keys:
    ci: { key: "\${env.CI_KEY}", scopes: [admin] }
tools:
  whoami: { text: "\${user.sub}", rateLimit: 3/min }
  team: { text: "\${user.org.team}" }
  purge: { text: purged, scopes: [admin, write] }
  sure: { text: done, confirm: Sure? }
  later: { text: "\${user.sub}", task: optional }
  fetch: { http: { get: "\${env.API}/" } }
resources:
  payroll: { uri: "pay://{who}", text: private, scopes: [admin], input: { properties: { who: { enum: [ada] } } }, list: { text: "pay://ada" } }
`,
});

const issuer = new OAuth2Server();
beforeAll(async () => {
  await issuer.issuer.keys.generate("RS256");
  await issuer.start(0, "127.0.0.1");
  issuer.issuer.url = `http://127.0.0.1:${issuer.address().port}`;
});
afterAll(() => issuer.stop());

const tokenFor = (claims, options, from = issuer) =>
  from.issuer.buildToken({
    ...options,
    scopesOrTransform: (_header, payload) => Object.assign(payload, { aud: AUDIENCE, sub: "ada", ...claims }),
  });
const bearer = (token) => ({ authorization: `Bearer ${token}` });
const start = (env, args) =>
  httpForTest(root, { args, env: { ISSUER: issuer.issuer.url, CI_KEY: "ci-key-123", ...env } });
const callAs = (url, token, name, params, capabilities) =>
  post(url, "tools/call", { name, ...params }, { headers: bearer(token), capabilities });

test("no token gets a challenge that leads to the issuer, whose own grant then works", async () => {
  const { url } = await start();
  const { status, headers } = await post(url, "tools/list");
  // The request is addressed to 127.0.0.1, as it is behind a proxy that rewrites Host.
  const named = new URL(/resource_metadata="(.*?)"/.exec(headers.get("www-authenticate"))[1]);
  expect(named.href).toBe("https://desk.example/.well-known/oauth-protected-resource/mcp");
  const metadata = await (await fetch(new URL(named.pathname, url))).json();
  expect([status, metadata]).toEqual([
    401,
    expect.objectContaining({
      resource: AUDIENCE,
      authorization_servers: [issuer.issuer.url],
      scopes_supported: ["admin", "write"],
    }),
  ]);

  issuer.service.once("beforeTokenSigning", ({ payload }) =>
    Object.assign(payload, { aud: AUDIENCE, client_id: "robot" }),
  );
  const granted = await fetch(`${issuer.issuer.url}/token`, {
    method: "POST",
    body: new URLSearchParams({ grant_type: "client_credentials" }),
  });
  expect(textOf((await callAs(url, (await granted.json()).access_token, "whoami")).result)).toBe("robot");
});

test("a token with a wrong signature, issuer, audience or time is refused; a rotated key is taken", async () => {
  const { url } = await start();
  const forger = new OAuth2Server();
  await forger.issuer.keys.generate("RS256", { kid: issuer.issuer.keys.toJSON()[0].kid });
  forger.issuer.url = issuer.issuer.url;
  const unsigned = `${btoa('{"alg":"none"}').replace(/=/g, "")}.${(await tokenFor()).split(".")[1]}.`;
  const bad = [
    tokenFor({}, {}, forger),
    tokenFor({ iss: "https://other.example" }),
    tokenFor({ aud: "other" }),
    tokenFor({}, { expiresIn: -60 }),
    tokenFor({ exp: undefined }),
    unsigned,
    "ci-key-124",
  ];
  for (const token of await Promise.all(bad)) {
    const { status, headers } = await callAs(url, token, "whoami");
    expect([status, headers.get("www-authenticate")]).toEqual([401, expect.stringContaining('error="invalid_token"')]);
  }
  const rotated = await tokenFor({}, { kid: (await issuer.issuer.keys.generate("ES256")).kid });
  await expect.poll(async () => (await callAs(url, rotated, "whoami")).status).toBe(200);
});

test("an issuer that is down is a 503, and API keys still work", async () => {
  const { url } = await start({ ISSUER: `http://127.0.0.1:${await freePort()}` });
  expect([
    (await callAs(url, await tokenFor(), "whoami")).status,
    textOf((await callAs(url, "ci-key-123", "whoami")).result),
  ]).toEqual([503, "ci"]);
});

test.each(ERAS)("in %s, scopes hide entries from lists and hints, and results are private", async (era) => {
  const { url } = await start();
  const open = async (scope) => connectHttp(era, url, { headers: bearer(await tokenFor({ scope })) });
  const [plain, admin] = [await open("write"), await open("write admin")];
  const seenBy = async (client) =>
    JSON.stringify([
      await client.listTools(),
      await client.listResources(),
      await client.listResourceTemplates(),
      await client.callTool({ name: "purg" }).catch(String),
    ]);
  expect(await seenBy(plain)).not.toMatch(/purge|pay:|"public"/);
  expect(await seenBy(admin)).toMatch(/purge.*pay:\/\/ada.*pay:\/\/\{who\}.*Did you mean/);
  expect(textOf(await admin.callTool({ name: "purge" }))).toBe("purged");
  await expect(plain.callTool({ name: "purge" })).rejects.toThrow(/scope/i);
});

test("scopes guard calls, reads, completions and the search with a 403, which is audited", async () => {
  const server = await start({}, ["--search", "--audit"]);
  const headers = bearer(await tokenFor({ scope: "write" }));
  for (const [method, params] of [
    ["tools/call", { name: "call_tool", arguments: { name: "purge" } }],
    ["resources/read", { uri: "pay://ada" }],
    [
      "completion/complete",
      { ref: { type: "ref/resource", uri: "pay://{who}" }, argument: { name: "who", value: "" } },
    ],
  ]) {
    const answer = await post(server.url, method, params, { headers });
    expect([answer.status, answer.headers.get("www-authenticate")]).toEqual([
      403,
      expect.stringMatching(/insufficient_scope", scope="admin/),
    ]);
  }
  const found = await post(
    server.url,
    "tools/call",
    { name: "find_tools", arguments: { query: "purge" } },
    { headers },
  );
  expect(JSON.parse(textOf(found.result)).tools).toEqual([]);
  await expect
    .poll(() => server.stderr)
    .toContain('"who":"ada","client":null,"method":"tools/call","target":"purge","outcome":"forbidden"');
});

test("claims fill templates or fail the call, and the token goes to no source", async () => {
  const api = await mockServer((_, response) => response.end("ok"));
  const { url } = await start({ API: api.url });
  const token = await tokenFor({ org: { team: "blue" } });
  expect(textOf((await callAs(url, token, "team")).result)).toBe("blue");
  expect((await callAs(url, await tokenFor(), "team")).result).toMatchObject({ isError: true });
  await callAs(url, token, "fetch");
  expect([api.requests.length, JSON.stringify(api.requests).includes(token)]).toEqual([1, false]);
  expect((await toolsheet(root, ["call", "whoami"], { env: { ISSUER: "x", CI_KEY: "0000" } })).stderr).toContain(
    "signs in over HTTP",
  );
});

test("sessions, question state, tasks and rate limits belong to their caller", async () => {
  const { url } = await start();
  const [ada, bob] = [await tokenFor(), await tokenFor({ sub: "bob" })];
  const { sessionId } = (await connectHttp(LEGACY, url, { headers: bearer(ada) })).transport;
  const pingAs = (token) =>
    fetch(url, {
      method: "POST",
      body: '{"jsonrpc":"2.0","id":1,"method":"ping"}',
      headers: { ...bearer(token), "content-type": "application/json", "mcp-session-id": sessionId },
    });
  expect([(await pingAs(bob)).status, (await pingAs(ada)).status]).toEqual([404, 200]);

  const { requestState, inputRequests } = (await callAs(url, ada, "sure", {}, { elicitation: {} })).result;
  const answer = { requestState, inputResponses: { [Object.keys(inputRequests)[0]]: { action: "accept" } } };
  expect([
    (await callAs(url, bob, "sure", answer)).error.code,
    textOf((await callAs(url, ada, "sure", answer)).result),
  ]).toEqual([-32602, "done"]);

  const { taskId } = (await callAs(url, ada, "later", {}, TASKS)).result;
  const taskAs = (token, method) => post(url, method, { taskId }, { headers: bearer(token), capabilities: TASKS });
  for (const method of ["tasks/get", "tasks/cancel", "tasks/update"])
    expect((await taskAs(bob, method)).error.code).toBe(-32602);
  await expect.poll(async () => (await taskAs(ada, "tasks/get")).result.result?.content[0].text).toBe("ada");

  const texts = [];
  for (const token of [ada, ada, ada, ada, bob]) texts.push(textOf((await callAs(url, token, "whoami")).result));
  expect(texts).toEqual(["ada", "ada", "ada", expect.stringMatching(/allows 3 calls.*Retry in \d+ s/), "bob"]);
});
