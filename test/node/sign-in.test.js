import { describe, expect, test } from "vitest";
import { checkProject } from "../../dist/index.js";
import { ERAS, httpForTest, post, textOf } from "../support/clients.js";
import { blocksOf, readDoc } from "../support/docs.js";
import { authProvider, startIssuer } from "../support/issuer.js";
import { needs } from "../support/needs.js";
import { project } from "../support/project.js";
import { findProgram, freePort, mockServer, startNginx } from "../support/servers.js";
import { callWith, signIn } from "../support/sign-in.js";

const METADATA = "/.well-known/oauth-protected-resource";
const WHO = { who: { text: "${user.sub}" } };
const READ = { read: { text: "${user.sub} reads", scopes: ["read"] } };

function serve(auth, tools, env) {
  const manifest = { env: { KEY: { secret: true, optional: true } }, auth, tools };
  const files = { "manifest/a.yaml": manifest, "user.js": "export default (_, { user }) => user;" };
  return httpForTest(project(files), { env });
}

async function metadataOf(url, headers) {
  const named = /resource_metadata="(.*?)"/.exec(
    (await post(url, "ping", {}, { headers })).headers.get("www-authenticate"),
  )[1];
  return { named, ...(await (await fetch(named, { headers })).json()) };
}

describe.each(ERAS)("the official client of %s", (era) => {
  test("signs in where, as with Entra, the audience is no URL of ours and scopes have two spellings", async () => {
    const issuer = await startIssuer({
      scopes: ["api://desk/read"],
      reshape: (claims) =>
        Object.assign(claims, { aud: "api://desk", scp: claims.scope.replace("api://desk/", ""), scope: undefined }),
    });
    const { url } = await serve({ issuer: issuer.url, audience: "api://desk", scopePrefix: "api://desk/" }, READ);
    const { asked, call } = await signIn(era, url);
    expect(asked).toMatchObject({ resource: url, scope: "api://desk/read" });
    expect(await call("read")).toBe("ada reads");

    const { status, headers } = await callWith(
      url,
      await issuer.sign({ aud: "api://desk", scp: "api://x/read" }),
      "read",
    );
    expect([status, headers.get("www-authenticate")]).toEqual([
      403,
      expect.stringContaining('scope="api://desk/read"'),
    ]);
  });

  test("signs in where, as with Cognito, a token names its client and no audience", async () => {
    const issuer = await startIssuer({ scopes: ["desk/read"], reshape: (claims) => delete claims.aud });
    const { url } = await serve(
      { issuer: issuer.url, audience: "desk", clientIds: ["desk"], scopePrefix: "desk/" },
      READ,
    );
    expect(await (await signIn(era, url)).call("read")).toBe("ada reads");
    const other = authProvider("other");
    await expect(signIn(era, url, other)).rejects.toThrow();
    expect((await callWith(url, other.tokens().access_token, "read")).error.message).toContain("not in auth.clientIds");
  });

  const strips = (site) => site.replace(/(proxy_pass .*);/, "$1/;");
  for (const [how, change, audience] of [
    ["keeps the prefix", (site) => site, "api://desk"],
    ["strips a prefix that the audience has", strips],
    ["strips the prefix and the host", (site) => strips(site).replace(/.*Host.*/, "")],
    [
      "strips the prefix and sends it",
      (site) => strips(site).replace("}", "proxy_set_header X-Forwarded-Prefix /desk; }"),
      "api://desk",
    ],
  ]) {
    needs(findProgram("nginx"), "nginx")(`signs in behind an nginx that ${how}`, async () => {
      const port = await freePort();
      const url = `http://127.0.0.1:${port}/desk/mcp`;
      const issuer = await startIssuer({
        scopes: ["read"],
        reshape: audience && ((claims) => Object.assign(claims, { aud: audience })),
      });
      const server = await serve({ issuer: issuer.url, audience: audience ?? url }, READ);
      const site = blocksOf(readDoc("docs/deployment.md"), "nginx").find((block) => block.includes("/desk/"));
      const location = change(site.replace(":3000", `:${new URL(server.url).port}`));
      await startNginx(`server { listen 127.0.0.1:${port}; location / { return 404; } ${location} }`, port);
      expect(await metadataOf(url)).toMatchObject({
        named: `http://127.0.0.1:${port}/desk${METADATA}/mcp`,
        resource: url,
      });
      expect(await (await signIn(era, url)).call("read")).toBe("ada reads");
    });
  }
});

test("the metadata names the endpoint that was asked about, and has no empty list of scopes", async () => {
  const { url } = await serve({ issuer: "https://login.example", audience: "https://api.example/" }, WHO);
  const { origin } = new URL(url);
  expect(await metadataOf(url)).toEqual({
    named: `${origin}${METADATA}/mcp`,
    resource: url,
    authorization_servers: ["https://login.example"],
    bearer_methods_supported: ["header"],
  });
  const resourceAt = async (path, headers) => (await (await fetch(origin + path, { headers })).json()).resource;
  expect(await resourceAt(METADATA)).toBe(url);
  expect(await resourceAt(`${METADATA}/desk/mcp`)).toBe(`${origin}/desk/mcp`);
  expect(
    await resourceAt(`/desk${METADATA}/mcp`, { "x-forwarded-prefix": "/desk/", "x-forwarded-proto": "https, http" }),
  ).toBe(`${origin.replace("http", "https")}/desk/mcp`);
  expect(await resourceAt(METADATA, { "x-forwarded-host": "desk.test, inner", "x-forwarded-proto": "https" })).toBe(
    "https://desk.test/mcp",
  );
});

test("a token is judged by its times, its audience and its client", async () => {
  const issuer = await startIssuer();
  const auth = { issuer: issuer.url, audience: "desk" };
  const [open, closed] = await Promise.all([serve(auth, WHO), serve({ ...auth, clientIds: ["app"] }, WHO)]);
  const inSeconds = (seconds) => Math.floor(Date.now() / 1000) + seconds;
  for (const [{ url }, claims, status] of [
    [open, { aud: "desk", nbf: inSeconds(30) }, 200],
    [open, { aud: "desk", nbf: inSeconds(60) }, 200],
    [open, { aud: "desk", nbf: inSeconds(120) }, 401],
    [open, { aud: "desk", exp: inSeconds(-10) }, 401],
    [open, { aud: ["other", "desk"] }, 200],
    [open, { client_id: "desk" }, 401],
    [open, { aud: "desk", cnf: { jkt: "a" } }, 401],
    [open, { aud: "desk", token_use: "id" }, 401],
    [open, { aud: "desk", typ: "ID" }, 401],
    [open, { aud: "desk", typ: "Refresh" }, 401],
    [open, { aud: "desk", typ: "Bearer", token_use: "access" }, 200],
    [closed, { client_id: "app" }, 200],
    [closed, { aud: "desk", azp: "app" }, 200],
    [closed, { aud: "desk", appid: "app" }, 200],
    [closed, { aud: "desk", cid: "app" }, 200],
    [closed, { aud: "desk", client_id: "other" }, 401],
    [closed, { aud: "another-api", client_id: "app" }, 401],
    [closed, { aud: "app", token_use: "id" }, 401],
    [closed, {}, 401],
  ]) {
    expect([claims, (await callWith(url, await issuer.sign(claims), "who")).status]).toEqual([claims, status]);
  }
});

test("a key's scopes and a claim with a URL for a name reach the entry", async () => {
  const issuer = await startIssuer();
  const { url } = await serve(
    { issuer: issuer.url, audience: "desk", keys: { ci: { key: "${env.KEY}", scopes: ["read", "write"] } } },
    { user: { handler: "user.js" }, org: { text: '${user["https://example.com/org"]}' } },
    { KEY: "ci-key-123" },
  );
  expect(JSON.parse(textOf((await callWith(url, "ci-key-123", "user")).result))).toEqual({
    sub: "ci",
    scope: "read write",
  });
  const token = await issuer.sign({ aud: "desk", "https://example.com/org": "acme" });
  expect(textOf((await callWith(url, token, "org")).result)).toBe("acme");
});

test("a key may end in a line break, and one that cannot let its holder in is named at the start", async () => {
  const keys = { first: { key: "${env.KEY}" }, second: { key: "${env.KEY}" } };
  const { url, stderr } = await serve({ keys }, WHO, { KEY: "ci-key-123\n" });
  expect(textOf((await callWith(url, "ci-key-123", "who")).result)).toBe("second");
  expect(stderr).toContain('"first" has the same key as "second"');
  expect((await serve({ keys }, WHO, { KEY: "two words" })).stderr).toContain('the key of "first" has a space');
});

test("a task can be followed only with the scopes that let it run or lifted a mask", async () => {
  const issuer = await startIssuer();
  const mask = { fields: ["sub"], unless: ["pii"] };
  const tools = { t: { task: "required", scopes: ["export"], mask, handler: "user.js" } };
  const { url } = await serve({ issuer: issuer.url, audience: "desk" }, tools);
  const capabilities = { extensions: { "io.modelcontextprotocol/tasks": {} } };
  const ask = async (scope, method, params) => {
    const headers = { authorization: `Bearer ${await issuer.sign({ aud: "desk", sub: "ada", scope })}` };
    return post(url, method, params, { headers, capabilities });
  };
  const { taskId } = (await ask("export pii other", "tools/call", { name: "t" })).result;
  await expect.poll(async () => (await ask("export pii", "tasks/get", { taskId })).result.status).toBe("completed");
  for (const [scope, method] of [
    ["export", "tasks/get"],
    ["pii", "tasks/get"],
    ["", "tasks/cancel"],
  ])
    expect((await ask(scope, method, { taskId })).error.message).toBe("This task needs the scopes: export pii.");
});

test("the issuer's metadata and keys are fetched through the environment's proxy", async () => {
  const issuer = await startIssuer();
  const proxy = await mockServer(async ({ url }, response) => {
    const answer = await fetch(issuer.url + new URL(url).pathname);
    response.writeHead(answer.status).end(await answer.text());
  });
  const { url } = await serve({ issuer: issuer.url, audience: "desk" }, WHO, { HTTP_PROXY: proxy.url });
  expect((await callWith(url, await issuer.sign({ aud: "desk" }), "who")).status).toBe(200);
  expect(proxy.requests.slice(-2).map((request) => request.url)).toEqual([
    expect.stringContaining(`${issuer.url}/.well-known/`),
    `${issuer.url}/jwks`,
  ]);
});

test("the manual's recipes pass check, and their keys are refused without an issuer", async () => {
  const check = (manifest) => checkProject({ root: project({ "manifest/a.yaml": manifest }) });
  const pages = readDoc("docs/sign-in.md") + readDoc("docs/how-to/identity-providers.md");
  const recipes = blocksOf(pages, "yaml").filter((block) => block.startsWith("auth:"));
  expect(await Promise.all(recipes.map(check))).toEqual(Array(7).fill([]));
  const auth = { keys: { ci: { key: "${env.KEY}" } }, clientIds: ["app"] };
  expect(await check({ env: { KEY: { secret: true } }, auth })).toMatchObject([{ code: "bad-auth" }]);
});

test("a list of clients cannot rest on an optional variable, whose absence would let every client in", async () => {
  const auth = { issuer: "https://login.example", audience: "desk", clientIds: ["${env.APP}"] };
  const root = project({ "manifest/a.yaml": { env: { APP: { optional: true } }, auth } });
  expect(await checkProject({ root })).toMatchObject([{ code: "optional-reference", severity: "error" }]);
});
