import { expect, test } from "vitest";
import { serveTools } from "../support/clients.js";
import { mockServer } from "../support/servers.js";

const TOKEN = "tok-0123456789";
const REQUIRES_A = { required: ["a"], properties: { a: {} } };
const json = (response, value, status = 200) =>
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(value));

async function serveApi(answer, specs, source = {}, processEnv = {}) {
  const api = await mockServer(answer);
  const tools = Object.entries(specs).map(([name, { input, select, timeout, ...http }]) => [
    name,
    { ...(input && { input }), select, timeout, http: { source: "api", ...http } },
  ]);
  const http = {
    url: `${api.url}/v1/`,
    headers: { Authorization: "Bearer ${env.TOKEN}", "X-Unset": "a ${env.UNSET}" },
    ...source,
  };
  const env = { TOKEN: { secret: true }, UNSET: { optional: true } };
  return {
    ...api,
    ...(await serveTools(Object.fromEntries(tools), { env, sources: { api: { http } } }, { TOKEN, ...processEnv })),
  };
}

test("a value stays in its place in the path, the query and the headers", async () => {
  const { call, requests } = await serveApi((_, response) => response.end("ok"), {
    path: { input: REQUIRES_A, get: "/items/${input.a}/x" },
    query: {
      get: "/q?fixed=1",
      query: { a: "${input.a}", b: "${input.b}", k: "${input.list}", j: "${input.list}" },
      join: { j: "," },
    },
    header: { get: "/h", headers: { "X-A": "${input.a}" } },
  });
  await call("path", { a: "a/b?c#d" });
  await call("query", { a: "x&y=z é", list: [1, "2,3"] });
  expect(requests.map(({ url }) => url)).toEqual([
    "/v1/items/a%2Fb%3Fc%23d/x",
    "/v1/q?fixed=1&a=x%26y%3Dz%20%C3%A9&k=1&k=2%2C3&j=1,2%2C3",
  ]);
  expect([requests[0].headers.authorization, requests[0].headers["x-unset"]]).toEqual([`Bearer ${TOKEN}`, undefined]);
  for (const a of [".", "..", "", null]) expect(await call("path", { a })).toContain("error: a goes into a path");
  expect(await call("header", { a: "x\r\nEvil: 1" })).toContain("line break");
  expect(requests).toHaveLength(2);
});

test("bodies are built as data", async () => {
  const { call, requests } = await serveApi((_, response) => response.writeHead(204).end(), {
    json: { post: "/", body: { a: "${input.a}", b: "${input.b}", nested: [{ list: "${input.list}" }] } },
    form: { put: "/", form: { a: "${input.a}", list: "${input.list}" } },
    multipart: {
      post: "/",
      multipart: { a: "${input.a}", file: { base64: "${input.b}", filename: "f.txt", contentType: "text/plain" } },
    },
    raw: { patch: "/", raw: { contentType: "text/csv", text: "${input.a}" } },
  });
  const a = '"\n}&';
  for (const name of ["json", "form", "multipart", "raw"])
    expect(await call(name, { a, list: [1, 2], ...(name === "multipart" && { b: "aGk=" }) })).toBe("");
  expect(JSON.parse(requests[0].body)).toEqual({ a, nested: [{ list: [1, 2] }] });
  expect(requests[1]).toMatchObject({ method: "PUT", body: "a=%22%0A%7D%26&list=1&list=2" });
  const parts = await new Response(requests[2].body, { headers: requests[2].headers }).formData();
  expect([parts.get("file").name, await parts.get("file").text(), parts.has("a")]).toEqual(["f.txt", "hi", true]);
  expect(requests[3]).toMatchObject({ body: a, headers: { "content-type": "text/csv" } });
});

test("answers come as data, text or a block, and reading stops at the limit", async () => {
  const answers = {
    "/v1/json": [
      "application/vnd.api+json",
      '{"id":9007199254740993,"s":"12345678901234567890","plan":{"name":"pro"}}',
    ],
    "/v1/latin": ["text/plain; charset=ISO-8859-1", Buffer.from([0xe9])],
    "/v1/png": ["image/png", Buffer.from([0x89, 0])],
  };
  const flood = (response) => response.write(Buffer.alloc(2 ** 20, "x"), (error) => error || flood(response));
  const { call, wire } = await serveApi(
    ({ url }, response) =>
      answers[url]
        ? response.writeHead(200, { "content-type": answers[url][0] }).end(answers[url][1])
        : flood(response),
    { get: { input: REQUIRES_A, get: "/${input.a}" }, plan: { get: "/json", select: "{plan: plan.name}" } },
  );
  expect(await call("get", { a: "json" })).toBe(
    '{"id":"9007199254740993","s":"12345678901234567890","plan":{"name":"pro"}}',
  );
  expect([await call("plan"), await call("get", { a: "latin" })]).toEqual(['{"plan":"pro"}', "é"]);
  expect((await wire.call("get", { a: "png" })).content).toEqual([
    { type: "image", mimeType: "image/png", data: "iQA=" },
  ]);
  expect(await call("get", { a: "endless" })).toContain("so reading stopped");
  expect((await wire.request("tools/list")).result.tools[0].annotations).toEqual({ readOnlyHint: true });
});

test("an error gives its status and a short body, without the token", async () => {
  const { call } = await serveApi(
    ({ headers }, response) =>
      response.writeHead(403).end(`${"x".repeat(985)}${headers.authorization}${"y".repeat(5000)}`),
    { get: { get: "/" } },
  );
  const text = await call("get");
  expect([text.startsWith("error: The API answered 403"), text.length < 1100, text.includes("tok-")]).toEqual([
    true,
    true,
    false,
  ]);
});

test("a redirect is followed within the origin only", async () => {
  const other = await mockServer((_, response) => response.end("other"));
  const targets = { "/v1/near": "/moved", "/v1/far": other.url };
  const { call } = await serveApi(
    ({ url }, response) => response.writeHead(targets[url] ? 302 : 200, { location: targets[url] ?? "" }).end(url),
    {
      get: { input: REQUIRES_A, get: "/${input.a}" },
    },
  );
  expect([await call("get", { a: "near" }), await call("get", { a: "far" }), other.requests]).toEqual([
    "/moved",
    expect.stringContaining("another origin"),
    [],
  ]);
});

test("idempotent methods retry within the timeout, and POST never does", async () => {
  const served = await serveApi(
    ({ url }, response) =>
      response
        .writeHead(served.requests.length === 3 ? 200 : 429, { "retry-after": url.endsWith("long") ? 60 : 0 })
        .end("done"),
    { get: { get: "/" }, post: { post: "/" }, long: { get: "/long", timeout: "5s" } },
  );
  expect([await served.call("get"), served.requests.length]).toEqual(["done", 3]);
  expect([await served.call("post"), await served.call("long"), served.requests.length]).toEqual([
    expect.stringContaining("429"),
    expect.stringContaining("Retry-After: 60"),
    5,
  ]);
});

test("an OAuth token is shared, renewed when it is revoked or old, and kept secret", async () => {
  let [issued, revoked] = [0, ""];
  const issuer = await mockServer((_, response) =>
    json(response, { access_token: `access-${++issued}`, expires_in: issued === 2 ? 0 : 3600 }),
  );
  const oauth = { tokenUrl: issuer.url, clientId: "me", clientSecret: "${env.TOKEN}", scope: "a b" };
  const { call, requests } = await serveApi(
    ({ headers }, response) => json(response, headers.authorization, headers.authorization === revoked ? 401 : 200),
    { post: { post: "/" } },
    { oauth, headers: {} },
  );
  expect(await Promise.all([call("post"), call("post")])).toEqual(["Bearer [redacted]", "Bearer [redacted]"]);
  revoked = "Bearer access-1";
  await call("post");
  await call("post");
  expect(requests.map(({ headers }) => headers.authorization.at(-1)).join("")).toBe("11123");
  expect(issuer.requests[0]).toMatchObject({
    body: "scope=a+b&grant_type=client_credentials",
    headers: { authorization: `Basic ${btoa(`me:${TOKEN}`)}` },
  });
});

test("HTTP_PROXY and NO_PROXY are heeded", async () => {
  const proxy = await mockServer(({ url }, response) => response.end(`proxied ${new URL(url).pathname}`));
  const direct = (_, response) => response.end("direct");
  const through = async (env) =>
    (await serveApi(direct, { get: { get: "/x" } }, {}, { HTTP_PROXY: proxy.url, ...env })).call("get");
  expect([await through({}), await through({ NO_PROXY: "127.0.0.1" })]).toEqual(["proxied /v1/x", "direct"]);
});
