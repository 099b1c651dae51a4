import { statSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { loadProject } from "../../dist/index.js";
import {
  connectForTest,
  ERAS,
  httpForTest,
  LEGACY,
  MODERN,
  officialClient,
  post,
  textOf,
  Wire,
} from "../support/clients.js";
import { browse, logIn, person, SECRET, startLogin, startLoginIssuer, startPersonalApi } from "../support/login.js";
import { BIN, diagnosticsOf, exec, project, toolsheet, write } from "../support/project.js";
import { freePort, mockServer } from "../support/servers.js";

const ADA = '{"who":"ada","token":"[redacted]"}';
const CAN_OPEN = { elicitation: { url: {} } };
const json = (response, value, status = 200) =>
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(value));

function manifestOf(url, oauth, { tools, ...more } = {}) {
  return {
    env: { SECRET: { secret: true, optional: true } },
    sources: { api: { http: { url, oauth: { grant: "authorization-code", clientId: "public", ...oauth } } } },
    tools: { me: { description: "Me.", http: { source: "api", get: "/me" } }, ...tools },
    ...more,
  };
}

async function setUp({ oauth, seconds, files, ...more } = {}) {
  const issuer = await startLoginIssuer({ seconds });
  const api = await startPersonalApi(issuer);
  const settings = { issuer: issuer.url, scope: "openid offline_access", ...oauth };
  const root = project({ "manifest/a.yaml": manifestOf(api.url, settings, more), ...files });
  const ada = person();
  return {
    issuer,
    api,
    settings,
    root,
    ada,
    run: (...args) => toolsheet(root, args, { env: ada.env }),
    serve: (options) => Wire.open(MODERN, root, { env: ada.env, ...options }),
  };
}

const me = async (wire) => textOf(await wire.call("me"));

/** Holds back the answer to the next renewal, which the issuer has made by the time that `arrived` resolves. */
function holdRenewal(issuer) {
  const held = {};
  held.arrived = new Promise((arrive) => {
    issuer.afterRenewal = () =>
      new Promise((release) => {
        issuer.afterRenewal = () => {};
        held.release = release;
        arrive();
      });
  });
  return held;
}

test.each([
  ["authorization-code", { clientId: "private", clientSecret: "${env.SECRET}" }],
  ["device", {}],
])("%s logs in, and eight processes call through many expiries and never lose the grant", async (grant, client) => {
  const { issuer, api, root, ada, serve } = await setUp({ oauth: { grant, ...client }, seconds: 1 });
  expect((await logIn(root, ada.env)).output).toContain('You are logged in to "api".');
  expect([ada.folder, ...ada.files()].map((path) => statSync(path).mode & 0o777)).toEqual([0o700, 0o600]);
  const wires = await Promise.all(Array.from({ length: 8 }, () => serve()));
  const answers = new Set();
  const callAll = async () => {
    for (const text of await Promise.all([...wires, ...wires].map(me))) answers.add(text);
  };
  // First by the clock, then with all eight finding at once that the token has expired, or that the API refuses it.
  while (issuer.renewals < 2 && issuer.refusals.length === 0) await callAll();
  for (let expiry = 0; expiry < 20; expiry++) {
    if (expiry % 2) ada.expire();
    else api.refused.add(ada.stored().accessToken);
    await callAll();
  }
  expect([[...answers], issuer.refusals]).toEqual([[ADA], []]);
  expect(issuer.renewals).toBeGreaterThanOrEqual(22);
  expect(wires.map(({ stderr }) => stderr).join("")).toBe("");
});

describe("a renewal", () => {
  test("outlasts its call's timeout and the server's stop, and a suspended holder keeps the lock", async () => {
    const hasty = { timeout: "200ms", http: { source: "api", get: "/me" } };
    const { issuer, root, ada, serve } = await setUp({ tools: { hasty }, server: { grace: "2m" } });
    await logIn(root, ada.env);
    const [first, second] = await Promise.all([serve(), serve()]);
    expect(await me(first)).toBe(ADA);
    ada.expire();
    const held = holdRenewal(issuer);
    const cancelled = first.message("tools/call", { name: "me" });
    void first.exchange(JSON.stringify(cancelled), cancelled.id);
    await held.arrived;
    first.notify("notifications/cancelled", { requestId: cancelled.id });
    expect(textOf(await first.call("hasty"))).toContain("timed out");
    first.child.kill("SIGSTOP");
    expect(textOf(await second.call("hasty"))).toContain("timed out");
    const waiting = me(second);
    first.child.kill("SIGCONT");
    first.child.stdin.end();
    expect(textOf(await second.call("hasty"))).toContain("timed out");
    held.release();
    expect([await waiting, await first.exited, issuer.renewals, issuer.refusals]).toEqual([ADA, 0, 1, []]);
  });

  test("whose process is killed frees the lock, and a grant that was lost with it is explained", async () => {
    const { issuer, root, ada, serve } = await setUp();
    await logIn(root, ada.env);
    const [first, second] = await Promise.all([serve(), serve()]);
    ada.expire();
    const held = holdRenewal(issuer);
    void first.call("me");
    await held.arrived;
    const waiting = me(second);
    first.child.kill("SIGKILL");
    const text = await waiting;
    expect(text).toMatch(/^The login to "api" has ended: an earlier renewal was cut off.*invalid_grant/);
    expect(text).toContain(`\`toolsheet login api\` in ${root}`);
    expect([await me(second), issuer.refusals.length, ada.stored().refreshToken]).toEqual([text, 1, undefined]);
    await logIn(root, ada.env);
    expect(await me(second)).toBe(ADA);
  });
});

test("a running server follows a login and a logout, which revokes the grant", async () => {
  const { issuer, root, ada, run, serve } = await setUp();
  const wire = await serve();
  const none = `Nobody is logged in to "api". Ask the person to run \`toolsheet login api\` in ${root}, and then call again.`;
  expect(await me(wire)).toBe(none);
  const live = async () => JSON.parse((await run("check", "--live", "--json")).stdout).diagnostics;
  expect(await live()).toMatchObject([{ code: "no-login", severity: "warning" }]);
  await logIn(root, ada.env);
  expect([await me(wire), await live()]).toEqual([ADA, []]);
  expect((await run("login")).stdout).toContain("already");
  issuer.account = "bob";
  await logIn(root, ada.env, [BIN, "login", "api"]);
  expect(await me(wire)).toContain("bob");

  const { refreshToken } = ada.stored();
  expect(await issuer.provider.RefreshToken.find(refreshToken)).toBeDefined();
  expect((await run("logout")).stdout).toContain("the issuer has revoked the login");
  expect([await issuer.provider.RefreshToken.find(refreshToken), ada.files()]).toEqual([undefined, []]);
  expect(await me(wire)).toBe(none);
  expect(JSON.parse((await run("logout", "api", "--json")).stdout).results[0].message).toContain("were not logged in");
  expect(await run("login", "apy")).toMatchObject({ status: 2, stderr: expect.stringContaining('"api"') });
});

test("a login serves no other host, client, issuer or scopes, and the library uses it", async () => {
  const { api, settings, root, ada } = await setUp();
  await logIn(root, ada.env);
  vi.stubEnv("TOOLSHEET_LOGINS", ada.folder);
  onTestFinished(() => vi.unstubAllEnvs());
  const other = await mockServer((_, response) => json(response, {}));
  async function call(url, changes) {
    const loaded = await loadProject({
      root: project({ "manifest/a.yaml": manifestOf(url, { ...settings, ...changes }) }),
    });
    return textOf(await loaded.callTool("me", {}, { confirm: true }).finally(() => loaded.close()));
  }
  ada.expire();
  expect(await call(other.url)).toContain("Nobody is logged in");
  const urls = ["issuer", "tokenUrl", "refreshUrl", "revocationUrl", "resource"].map((key) => ({ [key]: other.url }));
  for (const changes of [...urls, { clientId: "private" }, { scope: "openid" }, { audience: "b" }])
    expect(await call(api.url, changes)).toContain("Nobody is logged in");
  expect(other.requests).toEqual([]);
  expect(await call(`${api.url}/`, { scope: "offline_access  openid" })).toBe(ADA);
  writeFileSync(ada.files()[0], '{"accessToken": 1');
  expect(await call(api.url)).toContain("Nobody is logged in");
});

test("the browser's return needs the state and the issuer's name, and what it says stays text", async () => {
  const { issuer, root, ada } = await setUp();
  async function returnWith(query) {
    const { url, ended } = await startLogin(root, ada.env);
    const back = (more) => fetch(`${url.searchParams.get("redirect_uri")}?${new URLSearchParams(more)}`);
    expect((await back({ state: "another", error: "access_denied" })).status).toBe(400);
    const page = await back({ state: url.searchParams.get("state"), ...query });
    expect(page.headers.get("content-type")).toBe("text/plain; charset=utf-8");
    const { status, output } = await ended;
    expect(status).toBe(1);
    return `${await page.text()}${output}`;
  }
  expect(await returnWith({ code: "c", iss: "https://other.example" })).toContain('unexpected "iss"');
  expect(await returnWith({ code: "c" })).toContain('"iss" (issuer) missing');
  const denied = await returnWith({ iss: issuer.url, error: "access_denied", error_description: "<b>no\x1b[2J" });
  expect(denied).toContain('The login to "api" failed: the issuer answered access_denied (<b>no [2J).');
});

describe("through the client", () => {
  test.each(ERAS)("a %s client opens the page, and the write is sent once", async (era) => {
    const send = { http: { source: "api", post: "/notes" } };
    const { api, root, ada } = await setUp({
      tools: { send },
      oauth: { grant: era === LEGACY ? "device" : "authorization-code" },
    });
    const client = officialClient(era, { capabilities: CAN_OPEN });
    const asked = [];
    client.setRequestHandler(era === LEGACY ? ElicitRequestSchema : "elicitation/create", ({ params }) => {
      if (asked.push(params) === 1) return { action: "decline" };
      void browse(params.url);
      return { action: "accept" };
    });
    await connectForTest(era, root, { client, env: ada.env });
    expect(textOf(await client.callTool({ name: "send" }))).toContain('declined to log in to "api"');
    expect(textOf(await client.callTool({ name: "send" }))).toBe(ADA);
    expect([asked.length, api.requests.length]).toEqual([2, 1]);
    expect(asked[1].message).toMatch(era === LEGACY ? /Your code is \w+-\w+\.$/ : /Open this page to log in\.$/);
  });

  test("a handler is asked once, repeats no write, and is asked again when the grant is revoked", async () => {
    const log = await mockServer((_, response) => json(response, {}));
    const handler = `export default async (_, { call, sources }) => {
      await call("note");
      const post = () => sources.api.fetch("/a", { method: "POST" }).then((reply) => reply.json(), () => "caught");
      return (await Promise.all([post(), post(), call("me"), call("me")])).map(({ who }) => who).join();
    };`;
    const tools = { note: { http: { post: log.url } }, all: { handler: "all.ts" } };
    const { issuer, api, root, ada, serve } = await setUp({ tools, files: { "all.ts": handler } });
    const wire = await serve({ capabilities: CAN_OPEN });
    async function answering(logsIn) {
      const { inputRequests, requestState } = await wire.call("all");
      const [[key, { params }], ...others] = Object.entries(inputRequests);
      const resumed = wire.call("all", undefined, { requestState, inputResponses: { [key]: { action: "accept" } } });
      await logsIn(params.url);
      expect([textOf(await resumed), others]).toEqual(["ada,ada,ada,ada", []]);
      return params.message;
    }
    await answering(browse);
    expect([log.requests.length, api.requests.length]).toEqual([1, 4]);
    await issuer.provider.AccessToken.revokeByGrantId(
      (await issuer.provider.AccessToken.find(ada.stored().accessToken)).grantId,
    );
    // This time the person uses a terminal.
    expect(await answering(() => logIn(root, ada.env))).toMatch(/has ended.*invalid_grant/);
    expect(log.requests.length).toBe(2);
  });

  test("an mcp source names its server as the resource, from a binding and from a handler", async () => {
    const issuer = await startLoginIssuer();
    const inner = project({ "manifest/a.yaml": { tools: { hi: { text: "hello" } } } });
    const upstream = await httpForTest(inner);
    const oauth = {
      grant: "authorization-code",
      issuer: issuer.url,
      clientId: "public",
      scope: "openid offline_access",
    };
    const gate = await mockServer(async ({ method, headers, body }, response) => {
      if (!(await issuer.provider.AccessToken.find(headers.authorization?.slice(7))))
        return response.writeHead(401).end();
      const kept = Object.entries(headers).filter(([name]) => /^(mcp-|accept$|content-type)/.test(name));
      const reply = await fetch(upstream.url, { method, headers: kept, body: body || undefined });
      response.writeHead(reply.status, { "content-type": reply.headers.get("content-type") }).end(await reply.text());
    });
    const root = project({
      "manifest/a.yaml": {
        sources: { wiki: { mcp: { url: `${gate.url}/mcp`, oauth } } },
        tools: { hi: { mcp: { source: "wiki" } }, coded: { handler: "coded.ts" } },
      },
      "coded.ts": 'export default (_, { sources }) => sources.wiki.callTool("hi");',
    });
    const { env, stored } = person();
    const wire = await Wire.open(MODERN, root, { env, capabilities: CAN_OPEN });
    for (const name of ["coded", "hi"]) {
      const { inputRequests, requestState } = await wire.call(name);
      const [[key, { params }]] = Object.entries(inputRequests);
      expect(new URL(params.url).searchParams.get("resource")).toBe(`${gate.url}/mcp`);
      await browse(params.url);
      const inputResponses = { [key]: { action: "accept" } };
      expect(textOf(await wire.call(name, undefined, { requestState, inputResponses }))).toBe("hello");
      // The session is open when its grant is revoked.
      const { grantId } = await issuer.provider.AccessToken.find(stored().accessToken);
      await issuer.provider.AccessToken.revokeByGrantId(grantId);
    }
  });
});

test("with explicit URLs, an issuer may want its secret in the body, not rotate, quote tokens and be down", async () => {
  let isDown = false;
  let issued = 0;
  const issuer = await mockServer(({ url, body }, response) => {
    const form = new URLSearchParams(body);
    const query = new URL(url, "http://a").searchParams;
    if (url.startsWith("/authorize"))
      return response
        .writeHead(302, { location: `${query.get("redirect_uri")}?code=c&iss=x&state=${query.get("state")}` })
        .end();
    if (form.get("client_secret") !== SECRET) return json(response, { error: "invalid_client" }, 401);
    if (isDown) return json(response, { error: "busy", error_description: form.get("refresh_token") ?? "" }, 503);
    const first = form.has("code") && { refresh_token: "the-refresh-token" };
    json(response, { access_token: `access-${++issued}`, expires_in: "600", ...first });
  });
  const api = await mockServer((_, response) => json(response, "the-refresh-token"));
  const urls = ["authorization", "token", "refresh", "revocation"].map((name) => [
    `${name}Url`,
    `${issuer.url}/${name.replace("ation", "e")}`,
  ]);
  const redirectUri = `http://localhost:${await freePort()}/back`;
  const oauth = { ...Object.fromEntries(urls), clientSecret: "${env.SECRET}", redirectUri, parameters: { a: "b c" } };
  const root = project({ "manifest/a.yaml": manifestOf(api.url, oauth) });
  const ada = person();
  const { url, ended } = await startLogin(root, ada.env);
  expect(Object.fromEntries(url.searchParams)).toMatchObject({ redirect_uri: redirectUri, a: "b c" });
  expect((await toolsheet(root, ["login"], { env: ada.env })).stderr).toContain("it is in use");
  expect([await browse(url), (await ended).status]).toEqual(["You are logged in. You can close this page.\n", 0]);

  const wire = await Wire.open(MODERN, root, { env: ada.env });
  isDown = true;
  writeFileSync(ada.files()[0], JSON.stringify({ ...ada.stored(), renewAt: 1 }));
  expect(await me(wire)).toBe("[redacted]");
  ada.expire();
  expect(await me(wire)).toContain("could not be renewed: the issuer answered 503: busy ([redacted]).");
  isDown = false;
  await me(wire);
  expect([api.requests.at(-1).headers.authorization, issuer.requests.at(-1).url]).toEqual([
    "Bearer access-2",
    "/refresh",
  ]);
  expect(ada.stored().refreshToken).toBe("the-refresh-token");
  isDown = true;
  const { status, stderr } = await toolsheet(root, ["logout"], { env: ada.env });
  expect([status, stderr, ada.files()]).toEqual([1, expect.stringContaining("was not revoked"), []]);
});

test("an included project's source is logged in to from the project that serves it", async () => {
  const { root: base, ada } = await setUp();
  const root = project({ "manifest/a.yaml": { include: [`../${basename(base)}`] } });
  const wire = await Wire.open(MODERN, root, { env: ada.env });
  const [, source, folder] = /`toolsheet login (\S+)` in (\S+),/.exec(await me(wire));
  await logIn(folder, ada.env, [BIN, "login", source]);
  expect([folder, await me(wire)]).toEqual([root, ADA]);
});

test("a bundle names its own command, and logs in and out", async () => {
  const { ada, run } = await setUp();
  const script = join(JSON.parse((await run("bundle", "--json", "--out", project())).stdout).folder, "server.js");
  const wire = await Wire.open(MODERN, "", { command: [process.execPath, script], env: ada.env, capabilities: {} });
  expect(await me(wire)).toContain(`run \`node ${script} login api\``);
  await logIn("/", ada.env, [script, "login", "api"]);
  ada.expire();
  expect(await me(wire)).toBe(ADA);
  const { status } = await exec(process.execPath, [script, "logout"], { env: ada.env });
  expect([status, ada.files()]).toEqual([0, []]);
});

test("beside a caller's own header, a login serves only the person who runs the server", async () => {
  const issuer = await startLoginIssuer();
  const upstream = await httpForTest(project({ "manifest/a.yaml": { tools: { hi: { text: "hello" } } } }));
  const seen = new Set();
  // As Gitea does, it takes a personal token or an OAuth one in the same header.
  const forge = await mockServer(async ({ url, method, headers, body }, response) => {
    const [scheme, token] = headers.authorization?.split(" ") ?? [];
    const who = scheme === "Bearer" ? (await issuer.provider.AccessToken.find(token))?.accountId : token?.slice(0, 3);
    seen.add(who);
    if (url === "/me") return json(response, { who });
    const kept = Object.entries(headers).filter(([name]) => /^(mcp-|accept$|content-type)/.test(name));
    const reply = await fetch(upstream.url, { method, headers: kept, body: body || undefined });
    response.writeHead(reply.status, { "content-type": reply.headers.get("content-type") }).end(await reply.text());
  });
  const both = {
    headers: { Authorization: "token ${request.headers.x-token}" },
    oauth: { grant: "authorization-code", issuer: issuer.url, clientId: "${env.ID}", scope: "openid" },
  };
  const root = project({
    "manifest/a.yaml": {
      env: { ID: { optional: true } },
      sources: { api: { http: { url: forge.url, ...both } }, wiki: { mcp: { url: `${forge.url}/mcp`, ...both } } },
      tools: { me: { http: { source: "api", get: "/me" } }, hi: { mcp: { source: "wiki" } } },
    },
  });
  const TOKEN = "bob-personal-token";
  const env = { ...person().env, ID: "public", TOKEN };
  /** The start of each tool's result, and whom the other side took the calls for. */
  async function outcomeOf(call) {
    seen.clear();
    const texts = [textOf(await call("me")), textOf(await call("hi"))];
    return [...texts.map((text) => text.slice(0, 19)), ...seen];
  }
  const [asAda, asBob] = ["ada", "bob"].map((who) => [`{"who":"${who}"}`, "hello", who]);
  const own = await Wire.open(MODERN, root, { env });
  const given = await Wire.open(MODERN, root, { env, args: ["--header", "X-Token: ${env.TOKEN}"] });
  expect(await outcomeOf((name) => own.call(name))).toEqual(["Nobody is logged in", "Nobody is logged in"]);
  expect(await outcomeOf((name) => given.call(name))).toEqual(asBob);
  for (const source of ["api", "wiki"]) await logIn(root, env, [BIN, "login", source]);
  expect(await outcomeOf((name) => own.call(name))).toEqual(asAda);
  expect(await outcomeOf((name) => given.call(name))).toEqual(asBob);

  for (const options of [{ env }, { env: { ...env, ID: "" }, args: ["--allow-host=a.example"] }]) {
    const { url } = await httpForTest(root, options);
    const callWith = (headers) => async (name) => (await post(url, "tools/call", { name }, { headers })).result;
    expect(await outcomeOf(callWith({ "x-token": TOKEN }))).toEqual(asBob);
    expect(await outcomeOf(callWith({}))).toEqual(["This call needs the", "This call needs the"]);
  }
  expect((await toolsheet(root, ["serve", "--allow-host=a.example"], { env })).stderr).toContain(
    "switch the login off",
  );
});

describe("with no issuer running", () => {
  const NOWHERE = "https://api.invalid";
  const oauth = { issuer: "https://login.invalid" };

  test("it is not served to others, unless its variables leave it out", async () => {
    const root = project({ "manifest/a.yaml": manifestOf(NOWHERE, oauth) });
    for (const flags of [["--host=127.1", "--allow-unauthenticated"], ["--allow-host=a.example"], ["--allow-origin=*"]])
      expect(await toolsheet(root, ["serve", ...flags])).toMatchObject({
        status: 2,
        stderr: expect.stringContaining("every caller would act as that person"),
      });
    const loaded = await loadProject({ root });
    const refused = await loaded.fetch(new Request("http://localhost/mcp", { method: "POST" }));
    expect([refused.status, await refused.text()]).toEqual([503, expect.stringContaining("every caller")]);
    await loaded.close();

    const { url } = await httpForTest(root, { args: ["--watch"], env: { KEY: "a-long-key" } });
    expect(textOf((await post(url, "tools/call", { name: "me" })).result)).toContain("Nobody is logged in");
    write(root, {
      "manifest/b.yaml": { env: { KEY: { secret: true } }, auth: { keys: { a: { key: "${env.KEY}" } } } },
    });
    await expect.poll(async () => (await post(url, "tools/list")).status).toBe(503);

    const env = { ID: { optional: true } };
    const off = project({ "manifest/a.yaml": manifestOf(NOWHERE, { ...oauth, clientId: "${env.ID}" }, { env }) });
    const shared = await httpForTest(off, { args: ["--allow-host=a.example"] });
    expect((await post(shared.url, "tools/list")).status).toBe(200);
    expect((await toolsheet(off, ["login"])).stderr).toBe('"api" has no login until ID is set.\n');
  });

  test("check, diff and docs know it", async () => {
    const sources = Object.fromEntries(
      [
        { grant: "device", tokenUrl: NOWHERE },
        { ...oauth, grant: "device", redirectUri: "http://127.0.0.1/" },
        { ...oauth, grant: "authorization-code", redirectUri: NOWHERE, parameters: { state: "a" } },
        oauth,
      ].map((settings, index) => [`s${index}`, { http: { url: NOWHERE, oauth: { clientId: "a", ...settings } } }]),
    );
    expect((await diagnosticsOf(project({ "manifest/a.yaml": { sources } }))).map(({ message }) => message)).toEqual(
      [
        "device needs deviceAuthorizationUrl",
        "device has no redirectUri",
        "must return to this machine",
        "sets state itself",
        "client-credentials needs tokenUrl and clientSecret",
        "client-credentials has no issuer",
      ].map((text) => expect.stringContaining(text)),
    );
    const rootOf = (settings) => project({ "manifest/a.yaml": manifestOf(NOWHERE, settings) });
    expect((await toolsheet(rootOf({ issuer: "ftp://127.0.0.1" }), ["login"])).stderr).toContain(
      "must be an https URL",
    );
    const root = rootOf(oauth);
    const own = rootOf({ grant: "client-credentials", tokenUrl: NOWHERE, clientSecret: "${env.SECRET}" });
    expect(await toolsheet(root, ["diff", own])).toMatchObject({
      status: 1,
      stdout: expect.stringContaining("must log in"),
    });
    expect((await toolsheet(root, ["diff", rootOf({ ...oauth, scope: "a" })])).stdout).toContain("log in again");
    expect((await toolsheet(root, ["docs"])).stdout).toContain("`toolsheet login api`");
  });
});

test("import openapi writes the login that a document offers, and a pasted token still works", async () => {
  const issuer = await startLoginIssuer();
  const api = await startPersonalApi(issuer);
  const tokenUrl = `${issuer.url}/token`;
  const securitySchemes = {
    code: { type: "oauth2", flows: { authorizationCode: { authorizationUrl: `${issuer.url}/auth`, tokenUrl } } },
    tv: {
      type: "oauth2",
      flows: { deviceAuthorization: { deviceAuthorizationUrl: `${issuer.url}/device/auth`, tokenUrl } },
    },
    oidc: { type: "openIdConnect", openIdConnectUrl: `${issuer.url}/.well-known/openid-configuration` },
  };
  const names = Object.keys(securitySchemes);
  const paths = Object.fromEntries(
    names.map((name) => [`/${name}`, { get: { operationId: name, security: [{ [name]: ["openid"] }] } }]),
  );
  const document = {
    openapi: "3.1.0",
    info: { title: "Pad" },
    servers: [{ url: api.url }],
    paths,
    components: { securitySchemes },
  };
  const root = project({ "api.yaml": document });
  expect((await toolsheet(root, ["import", "openapi", "api.yaml", "--root", "."])).status).toBe(0);
  for (const [name, source] of [
    ["code", "pad"],
    ["tv", "pad_tv"],
    ["oidc", "pad_oidc"],
  ]) {
    const env = { ...person().env, [`PAD_${name.toUpperCase()}_CLIENT_ID`]: "public" };
    await logIn(root, env, [BIN, "login", source]);
    expect((await toolsheet(root, ["call", name], { env })).stdout).toContain('"who":"ada"');
  }
  await toolsheet(root, ["call", "code"], { env: { PAD_CODE_TOKEN: "pasted" } });
  expect(api.requests.at(-1).headers.authorization).toBe("Bearer pasted");
});
