// A user name and password in the URL of an `http` or `mcp` source.

import { expect, test } from "vitest";
import { loadProject } from "../../dist/index.js";
import { authorsAppOf, said } from "../support/app.js";
import { project, toolsheet } from "../support/project.js";
import { freePort, mockServer } from "../support/servers.js";

const BASIC = `Basic ${Buffer.from("bob@home:pässword/9%").toString("base64")}`;
const signed = (url) => url.replace("//", "//bob%40home:p%C3%A4ssword%2F9%@");
const sentBy = ({ requests }) => requests.map(({ url, headers }) => `${url} ${headers.authorization}`);

/** The tool `t`, with a URL in a variable that is not marked secret. */
const manifestOf = (tool, source) => ({
  env: { URL: {} },
  ...(source && { sources: { api: source } }),
  tools: { t: { description: "A tool.", ...tool } },
});
const viaSource = (source, request) =>
  manifestOf({ http: { source: "api", get: "/a", ...request } }, { http: { url: "${env.URL}", ...source } });
const viaMcp = (source) => manifestOf({ mcp: { source: "api" } }, { mcp: { url: "${env.URL}", ...source } });
const WHOLE = manifestOf({ http: { get: "${env.URL}/a" } });
const run = async (manifest, URL, handlers) =>
  said(await (await authorsAppOf(manifest, handlers, { env: { URL } })).call("t"));

async function mcpServer() {
  const inner = await loadProject({ root: project({ "manifest/a.yaml": { tools: { t: { text: "inner" } } } }) });
  const server = await mockServer(async ({ method, url, headers, body }, response) => {
    if (url === "/moved") return response.writeHead(307, { location: `${signed(server.url)}/mcp` }).end();
    const answer = await inner.fetch(new Request(server.url + url, { method, headers, body: body || undefined }));
    response.writeHead(answer.status, Object.fromEntries(answer.headers)).end(await answer.text());
  });
  return server;
}

test.each([
  ["a source", viaSource()],
  ["a whole URL", WHOLE],
])("%s sends them decoded, and hides them where the API repeats them", async (_, manifest) => {
  const api = await mockServer(({ headers }, response) => response.end(`${headers.authorization} pässword/9%`));
  expect([await run(manifest, signed(api.url)), sentBy(api)]).toEqual(["Basic [redacted] [redacted]", [`/a ${BASIC}`]]);
});

test("every other credential wins over them", async () => {
  const api = await mockServer((_, response) => response.end('{"access_token":"access-1"}'));
  await run(viaSource({ basic: { username: "a", password: "b" } }), signed(api.url));
  await run(viaSource({ headers: { Authorization: "source" } }), signed(api.url));
  await run(viaSource({}, { headers: { Authorization: "request" } }), signed(api.url));
  await run(viaSource({ oauth: { tokenUrl: `${api.url}/token`, clientId: "a", clientSecret: "b" } }), signed(api.url));
  expect(sentBy(api)).toEqual(["/a Basic YTpi", "/a source", "/a request", "/token Basic YTpi", "/a Bearer access-1"]);
});

test("a redirect and a next page keep the request's credentials, and take them to no other origin", async () => {
  const other = await mockServer((_, response) => response.end("[]"));
  const theirs = (url) => url.replace("//", "//eve:theirs@");
  const api = await mockServer(({ url }, response) => {
    if (url === "/b") return response.writeHead(200, { link: `<${theirs(api.url)}/c>; rel="next"` }).end("[1]");
    response.writeHead(302, { location: theirs(url === "/a" ? `${api.url}/b` : other.url) }).end();
  });
  expect(await run(viaSource({}, { pages: { next: "link" } }), signed(api.url))).toContain(
    `redirected to another origin, ${other.url}, which`,
  );
  expect([sentBy(api), other.requests]).toEqual([[`/a ${BASIC}`, `/b ${BASIC}`, `/c ${BASIC}`], []]);
});

test("a handler's fetch sends them, and its refusal shows none", async () => {
  const api = await mockServer((_, response) => response.end());
  const manifest = manifestOf({ handler: "t.ts" }, { http: { url: "${env.URL}" } });
  const t = async (_, { sources }) => (await sources.api.fetch("/a")) && sources.api.fetch("http://a:b@127.0.0.1:9/");
  expect(await run(manifest, signed(api.url), { t })).toContain('"http://[redacted]@127.0.0.1:9/" leads outside');
  expect(sentBy(api)).toEqual([`/a ${BASIC}`]);
});

test("an mcp source sends them, unless it has a header", async () => {
  const server = await mcpServer();
  const sent = () => [...new Set(server.requests.splice(0).map(({ headers }) => headers.authorization))];
  expect([await run(viaMcp(), `${signed(server.url)}/mcp`), sent()]).toEqual(["inner", [BASIC]]);
  const own = viaMcp({ headers: { Authorization: "own" } });
  expect([await run(own, `${signed(server.url)}/mcp`), sent()]).toEqual(["inner", ["own"]]);
  expect(await run(viaMcp(), `${server.url}/moved`)).toContain(`Redirect to ${server.url}/mcp not followed`);
});

test.each([
  "bob:hunter2@127.0.0.1:9",
  "htp://bob:hunter2@127.0.0.1:9",
  "http://bob:hunter2@127.0.0.1:port",
  "http://bob:hunter/hunter@127.0.0.1:9",
  "http://bob:hunter#hunter@127.0.0.1:9",
  "http://bob:hunter?hunter@127.0.0.1:9",
])("the error for %s shows no password", async (url) => {
  const oauth = { tokenUrl: "${env.URL}", clientId: "a", clientSecret: "b" };
  for (const manifest of [viaSource(), WHOLE, viaMcp(), viaSource({ url: "http://127.0.0.1:9", oauth })]) {
    const text = await run(manifest, url);
    expect(text).toMatch(/\[redacted\]@127.* is not an http or https URL\. In a password|tokenUrl cannot hold/);
    expect(text).not.toContain("hunter");
  }
});

test("check --live signs in with them, and shows none for a source that is down", async () => {
  const api = await mockServer((_, response) => response.end());
  const root = project({ "manifest/a.yaml": viaSource() });
  const check = (url) => toolsheet(root, ["check", "--live"], { env: { URL: signed(url) } });
  expect([(await check(api.url)).status, sentBy(api)]).toEqual([0, [`/ ${BASIC}`]]);
  const { stdout, stderr } = await check(`http://127.0.0.1:${await freePort()}`);
  expect(stdout + stderr).toContain("could not be reached");
  expect(stdout + stderr).not.toMatch(/ssword[%/]/);
});

test("a token endpoint refuses them", async () => {
  const api = await mockServer((_, response) => response.end());
  const oauth = { tokenUrl: "${env.URL}", clientId: "a", clientSecret: "b" };
  expect([await run(viaSource({ url: api.url, oauth }), signed(api.url)), api.requests]).toEqual([
    "error: oauth.tokenUrl cannot hold a user name or password. Use clientId and clientSecret.",
    [],
  ]);
});

test.each([
  ["issuer", { issuer: "${env.URL}" }],
  ["tokenIssuer", { tokenIssuer: "${env.URL}" }],
  ["introspection.url", { introspection: { url: "${env.URL}", clientId: "a", clientSecret: "${env.KEY}" } }],
])("auth.%s refuses them", async (name, keys) => {
  const auth = { issuer: "http://127.0.0.1:9", audience: "http://127.0.0.1/mcp", ...keys };
  const root = project({ "manifest/a.yaml": { ...WHOLE, env: { URL: {}, KEY: { secret: true } }, auth } });
  const env = { URL: signed("http://127.0.0.1:9"), KEY: "client-secret" };
  const { stderr } = await toolsheet(root, ["serve", "--http", "--port", "0"], { env, timeout: 10_000 });
  expect(stderr).toContain(`auth.${name} cannot hold a user name or password.`);
  expect(stderr).not.toContain("ssword%");
});

test("import openapi writes no credentials from --url, and shows none", async () => {
  const root = project({ "api.json": '{ "openapi": "3.1.0", "paths": {} }' });
  const { status, stderr } = await toolsheet(root, [
    "import",
    "openapi",
    "api.json",
    "--url",
    signed("https://api.invalid"),
  ]);
  expect([status, stderr]).toEqual([2, expect.stringContaining("credentials would be written")]);
  expect(stderr).not.toContain("ssword");
});
