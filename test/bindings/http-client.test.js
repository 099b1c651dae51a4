// What the `http` binding sends and believes when the API, or the network, misbehaves.

import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { brotliCompressSync, deflateRawSync, deflateSync, gzipSync } from "node:zlib";
import Provider from "oidc-provider";
import { expect, onTestFinished, test } from "vitest";
import { appOf, faultsOf } from "../support/app.js";
import { serveTools } from "../support/clients.js";
import { freePort, mockServer } from "../support/servers.js";

const [RAN, MAY_HAVE_RUN] = ["The tool itself ran", "The tool may have run"];
const json = (response, value, status = 200) =>
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(value));
const linesOf = (requests) => requests.map(({ method, url }) => `${method} ${url}`);

/** `call("put", "x")` sends PUT /x, and gives the result's text. */
async function apiOf(answer, source = {}, { env = {}, ...server } = {}) {
  const api = await mockServer(answer);
  const input = { properties: { path: { type: "string", default: "a" } } };
  const toolOf = (method) => ({ input, http: { source: "api", [method]: "/${input.path}" } });
  const tools = Object.fromEntries(["get", "post", "put", "delete"].map((method) => [method, toolOf(method)]));
  tools.search = { ...toolOf("post"), annotations: { readOnlyHint: true } };
  const http = { url: api.url, ...(typeof source === "function" ? source(api.url) : source) };
  const declared = Object.fromEntries(Object.keys(env).map((name) => [name, { optional: true }]));
  const app = await appOf({ server, env: declared, sources: { api: { http } }, tools }, {}, { env });
  async function call(name, path = "a", requester = {}) {
    const { result, message } = await app.call(name, { path }, requester);
    if (!result) return `error: ${message}`;
    return `${result.isError ? "error: " : ""}${result.content[0]?.text ?? ""}`;
  }
  return { ...api, call, app };
}

async function issuerOf(answer) {
  const issuer = await mockServer(
    answer ?? ((_, response) => json(response, { access_token: `access-${issuer.requests.length}` })),
  );
  return { ...issuer, oauth: { tokenUrl: issuer.url, clientId: "me", clientSecret: "s3cret" } };
}

test.each([
  ["post", 303, 401, ["POST /a", "GET /b", "GET /b"]],
  ["post", 302, 503, ["POST /a", "GET /b", "GET /b"]],
  ["put", 303, 429, ["PUT /a", "GET /b", "GET /b"]],
  ["delete", 303, 503, ["DELETE /a", "GET /b", "GET /b"]],
  ["put", 307, 429, ["PUT /a", "PUT /b", "PUT /b"]],
])("after %s gets %i and then %i, only the refused request is repeated", async (method, redirect, refusal, sent) => {
  const { call, requests } = await apiOf(
    (_, response) =>
      response.writeHead([redirect, refusal, 200][requests.length - 1], { location: "/b", "retry-after": 0 }).end("ok"),
    { oauth: (await issuerOf()).oauth },
  );
  expect([await call(method), linesOf(requests)]).toEqual(["ok", sent]);
});

test.each([
  [undefined, 4],
  [0, 1],
  [1, 2],
  [5, 6],
])("with retries: %s, a request that gets 503 is sent %i times", async (retries, times) => {
  const busy = (_, response) => response.writeHead(503, { "retry-after": 0 }).end("Timed out.");
  const { call, requests } = await apiOf(busy, { retries });
  expect([await call("get"), requests.length]).toEqual([expect.stringMatching(/answered 503.*Timed out/), times]);
});

test("retries: 0 still renews a token that was refused", async () => {
  const source = { retries: 0, oauth: (await issuerOf()).oauth };
  const { call, requests } = await apiOf(
    (_, response) => response.writeHead(requests[1] ? 200 : 401).end("ok"),
    source,
  );
  expect([await call("get"), requests.length]).toEqual(["ok", 2]);
});

test.each([-1, 1.5, "none"])("retries: %j is a load error", async (retries) => {
  const sources = { api: { http: { url: "http://127.0.0.1:9", retries } } };
  expect(await faultsOf({ sources })).toEqual([expect.stringContaining("retries")]);
});

test.each([
  ["get", 1, undefined, "ok", 2],
  ["search", 1, undefined, "ok", 2],
  ["get", 2, undefined, "gave no answer", 2],
  ["get", 1, 0, "gave no answer", 1],
  ["post", 1, undefined, MAY_HAVE_RUN, 1],
  ["put", 1, undefined, MAY_HAVE_RUN, 1],
  ["delete", 1, undefined, MAY_HAVE_RUN, 1],
])("%s, with %i connections closed unanswered and retries: %s, gives %j", async (name, cuts, retries, text, times) => {
  const answer = (_, response) => (requests.length > cuts ? response.end("ok") : response.destroy());
  const { call, requests } = await apiOf(answer, { retries });
  expect([await call(name), requests.length]).toEqual([expect.stringContaining(text), times]);
});

test("a POST that gets 421 is sent once", async () => {
  const { call, requests } = await apiOf((_, response) => response.writeHead(421).end("Not here."));
  expect([await call("post"), linesOf(requests)]).toEqual([
    "error: The API answered 421 Misdirected Request: Not here.",
    ["POST /a"],
  ]);
});

test("a failure says whether the write ran, may have run, or was refused", async () => {
  const redirect = (location) => (response) => response.writeHead(303, { location }).end();
  const answers = {
    dropped: (response) => response.destroy(),
    large: (response) => response.end("x".repeat(2000)),
    away: redirect("http://127.0.0.1:1/"),
    nowhere: redirect("http://"),
    loop: redirect("/loop"),
    denied: redirect("/401"),
  };
  const { call, requests } = await apiOf(
    ({ url }, response) => answers[url.slice(1)]?.(response) ?? response.writeHead(url.slice(1)).end(),
    {},
    { limits: { response: 1000 } },
  );
  for (const path of ["dropped", "away", "nowhere", "loop", "denied", "500", "502", "504"]) {
    expect(await call("post", path), path).toContain(MAY_HAVE_RUN);
    for (const read of ["get", "search"]) expect(await call(read, path), path).toMatch(/^error: [^\n]*$/);
  }
  expect(await call("post", "large")).toMatch(new RegExp(`so reading stopped.*\n${RAN}`));
  for (const path of ["400", "401", "429", "503"]) expect(await call("post", path)).toMatch(/^error: [^\n]*$/);
  expect(linesOf(requests).filter((line) => line === "POST /503")).toHaveLength(1);

  const down = await apiOf(() => {}, { url: `http://127.0.0.1:${await freePort()}` });
  expect(await down.call("post")).toMatch(/^error: .* could not be reached: [^\n]*$/);
});

const TEXT = randomBytes(10_000).toString("hex");

test.each([
  ["gzip", gzipSync],
  ["deflate", deflateSync],
  ["deflate", deflateRawSync],
  ["br", brotliCompressSync],
  ["deflate, GZIP", (text) => gzipSync(deflateSync(text))],
])("a body in %s is read whole, or is an error", async (coding, compress) => {
  const whole = compress(TEXT);
  const { call } = await apiOf(({ url }, response) =>
    response.writeHead(200, { "content-encoding": coding }).end(whole.subarray(0, Number(url.slice(1)))),
  );
  expect([await call("get", `${whole.length}`), await call("get", "0")]).toEqual([TEXT, ""]);
  for (const length of [1, whole.length >> 1, whole.length - 1])
    expect(await call("post", `${length}`)).toMatch(new RegExp(`^error: .*could not be read to its end.*\n${RAN}`));
});

test("zstd is never asked for, and is refused by name", async () => {
  const { call, requests } = await apiOf(
    (_, response) => response.writeHead(200, { "content-encoding": "zstd" }).end(Buffer.from("28b52ffd", "hex")),
    { headers: { "Accept-Encoding": "gzip, zstd" } },
  );
  expect(await call("get")).toMatch(/^error: .*compressed with zstd/);
  expect(requests[0].headers["accept-encoding"]).toBe("gzip, deflate");
});

test("a compressed body without end is dropped at the limit", async () => {
  const member = gzipSync(Buffer.alloc(2 ** 24));
  const flood = (response) => response.write(member, (error) => error || flood(response));
  let closed;
  const { call } = await apiOf((_, response) => {
    closed = once(response, "close");
    flood(response.writeHead(200, { "content-encoding": "gzip" }));
  });
  expect(await call("get")).toContain("so reading stopped");
  await closed;
});

test.each([
  "Content-Length: 10\r\n\r\nhalf",
  "Content-Length: 10\r\nConnection: close\r\n\r\nhalf",
  "Transfer-Encoding: chunked\r\n\r\n4\r\nhalf\r\n",
  "Transfer-Encoding: chunked\r\nConnection: close\r\n\r\n4\r\nhalf\r\n",
  "Transfer-Encoding: chunked\r\nConnection: close\r\n\r\n8\r\nhalf",
  'Content-Type: application/json\r\n\r\n{"a":[{"b":"}]}"}',
  'Content-Type: application/json\r\n\r\n"caf\xc3',
])("%j, and then the end of the connection, is an error", async (rest) => {
  const { call } = await apiOf((_, { socket }) => socket.end(`HTTP/1.1 200 OK\r\n${rest}`, "latin1"));
  expect(await call("post")).toMatch(/^error: .*\nThe tool (itself ran|may have run)/);
});

test.each(["OK", '{"a":1}\n{"a":"\\"{"}\n'])("%j is whole, so it is passed on though it is not JSON", async (text) => {
  const { call } = await apiOf((_, response) =>
    response.writeHead(200, { "content-type": "application/json" }).end(text),
  );
  expect(await call("get")).toBe(text);
});

test.each([
  [400, "text/plain; charset=iso-8859-1", "636166e9", "error: The API answered 400 Bad Request: café"],
  [400, "text/plain; charset=latin-1", "636166e9", "error: The API answered 400 Bad Request: caf\ufffd"],
  [200, "text/plain; charset=sjis", "93fa967b", "日本"],
  [200, "application/json; charset=utf-16le", "5b0031005d00", "[1]"],
  [200, "text/plain; charset=latin-1", "636166c3a9", "café"],
])("a %i in %s is decoded", async (status, type, hex, text) => {
  const { call } = await apiOf((_, response) =>
    response.writeHead(status, { "content-type": type }).end(Buffer.from(hex, "hex")),
  );
  expect(await call("get")).toBe(text);
});

test("bytes under an unknown label that are not UTF-8 are passed on unchanged", async () => {
  const { app } = await apiOf((_, response) =>
    response.writeHead(200, { "content-type": "text/plain; charset=nonsense" }).end(Buffer.from("caf\xe9", "latin1")),
  );
  expect((await app.call("get", {})).result.content).toMatchObject([{ resource: { blob: btoa("caf\xe9") } }]);
});

test("an image that is labelled with a charset stays an image", async () => {
  const { app } = await apiOf((_, response) =>
    response.writeHead(200, { "content-type": "image/png; charset=ISO-8859-1" }).end(Buffer.from([0x89, 1])),
  );
  expect((await app.call("get", {})).result.content).toEqual([{ type: "image", mimeType: "image/png", data: "iQE=" }]);
});

test.each([
  ["1.5", 1500],
  ["soon 1", 250],
])("Retry-After: %s waits %i ms", async (asked, wait) => {
  const times = [];
  const { call } = await apiOf((_, response) =>
    response.writeHead(times.push(performance.now()) === 1 ? 429 : 200, { "retry-after": asked }).end("ok"),
  );
  expect(await call("get")).toBe("ok");
  expect(times[1] - times[0]).toBeGreaterThan(wait - 50);
});

test.each([
  [{ username: "${env.A}", password: "" }, { A: "key" }, "key:"],
  [{ username: "${env.A}", password: "${env.B}" }, { A: "key", B: "" }, "key:"],
  [{ username: "${env.A}", password: "${env.B}" }, { A: "key", B: undefined }, "key:"],
  [{ username: "${env.A}", password: "${env.B}" }, { A: undefined, B: "key" }, ":key"],
  [{ username: "${env.A}", password: "${env.B}" }, { A: undefined, B: undefined }, undefined],
  [{ username: "${env.A}", password: "X" }, { A: undefined }, undefined],
])("basic %j with %j sends %s", async (basic, env, pair) => {
  const { call, requests } = await apiOf((_, response) => response.end(), { basic }, { env });
  await call("get");
  expect(requests[0].headers.authorization).toBe(pair && `Basic ${btoa(pair)}`);
});

test("a source's URL keeps a second question mark", async () => {
  const { call } = await apiOf(
    ({ url }, response) => response.end(url),
    (url) => ({ url: `${url}/v1?next=/b?c=1&d=2` }),
  );
  expect(await call("get")).toBe("/v1/a?next=/b?c=1&d=2");
});

test.each([
  ["a token", 200],
  ["a refusal of its credentials", 401],
])("nothing is sent for a call that was cancelled while it waited for %s", async (_, status) => {
  const controller = new AbortController();
  const { oauth, requests: asked } = await issuerOf(async (_, response) => {
    controller.abort();
    await sleep(20);
    json(response, status === 200 ? { access_token: "access-1" } : { error: "invalid_client" }, status);
  });
  const { call, requests } = await apiOf((_, response) => response.end(), { oauth });
  expect(await call("post", "a", { signal: controller.signal })).toMatch(/^error/);
  await sleep(200);
  expect([asked.length, requests]).toEqual([1, []]);
});

test("nothing is sent for a call that was cancelled while it waited to retry", async () => {
  const controller = new AbortController();
  const { call, requests } = await apiOf((_, response) =>
    response.writeHead(429, { "retry-after": "0.3" }).end(() => setTimeout(() => controller.abort(), 50)),
  );
  expect(await call("put", "a", { signal: controller.signal })).toMatch(/^error/);
  await sleep(500);
  expect(requests).toHaveLength(1);
});

test("a failed token request is not left for the next call, and says nothing of a write", async () => {
  const { oauth, requests } = await issuerOf((_, response) =>
    requests.length === 1 ? response.destroy() : json(response, { access_token: "access-1" }),
  );
  const { call } = await apiOf((_, response) => response.end("ok"), { oauth });
  expect(await call("post")).toMatch(/^error: The OAuth token request failed[^\n]*$/);
  expect(await call("post")).toBe("ok");
});

test("a token stays secret in a slow reply, however often it was replaced meanwhile", async () => {
  const { oauth, requests: asked } = await issuerOf((_, response) =>
    json(response, { access_token: `access-${asked.length}-x`, expires_in: 0 }),
  );
  let answerSlow;
  const { call } = await apiOf(
    ({ url, headers }, response) => {
      if (url === "/slow") answerSlow = () => response.end(headers.authorization);
      else response.end(headers.authorization);
    },
    { oauth },
  );
  const slow = call("get", "slow");
  await expect.poll(() => answerSlow).toBeDefined();
  for (let count = 0; count < 10; count++) expect(await call("get")).toBe("Bearer [redacted]");
  answerSlow();
  expect(await slow).toBe("Bearer [redacted]");
});

test("the grant works against oidc-provider, whose own errors are reported", async () => {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}`;
  const clientSecret = "a b+c:d%e/f";
  const provider = new Provider(url, {
    scopes: ["read", "write"],
    features: { clientCredentials: { enabled: true }, devInteractions: { enabled: false } },
    ttl: { ClientCredentials: 600 },
    clients: ["basic", "post"].map((way) => ({
      client_id: way,
      client_secret: clientSecret,
      token_endpoint_auth_method: `client_secret_${way}`,
      grant_types: ["client_credentials"],
      response_types: [],
      scope: "read",
    })),
  });
  let asked = 0;
  server.on("request", provider.callback()).on("request", () => asked++);
  async function callAs(settings) {
    const { call } = await apiOf(
      async ({ headers }, response) => {
        const { clientId, scope } = await provider.ClientCredentials.find(headers.authorization.split(" ")[1]);
        response.end(`${clientId} may ${scope}`);
      },
      { oauth: { tokenUrl: `${url}/token`, clientId: "basic", clientSecret, scope: "read", ...settings } },
    );
    return call("get");
  }
  expect([await callAs({ scope: "write" }), asked]).toEqual([
    "error: The OAuth token request was answered 400: invalid_scope (requested scope is not allowed).",
    1,
  ]);
  expect([await callAs({}), await callAs({ clientId: "post" })]).toEqual(["basic may read", "post may read"]);
  expect(await callAs({ clientSecret: "wrong" })).toContain("401: invalid_client (client authentication failed)");
});

test.each([
  ["a lifetime as text", 200, { token_type: "Bearer", expires_in: "3599" }],
  ["a type of its own", 200, { token_type: "BearerToken" }],
  ["nulls and a list of scopes", 200, { expires_in: null, refresh_token: null, scope: ["read"] }],
  ["an ID token", 200, { token_type: "Bearer", id_token: "a.b.c" }],
  ["status 201", 201, {}],
])("a token that comes as plain text with %s is used, and kept", async (_, status, more) => {
  const { oauth, requests: asked } = await issuerOf((_, response) =>
    response.writeHead(status, { "content-type": "text/plain" }).end(JSON.stringify({ access_token: "t-1", ...more })),
  );
  const { call, requests } = await apiOf((_, response) => response.end(), { oauth });
  await call("get");
  await call("get");
  expect([asked.length, requests.map(({ headers }) => headers.authorization)]).toEqual([
    1,
    Array(2).fill("Bearer t-1"),
  ]);
});

test("a client's id and secret keep their - _ . and ~, for issuers that do not decode them", async () => {
  const { oauth, requests } = await issuerOf((_, response) => json(response, { access_token: "access-1" }));
  const client = { clientId: "0f-3a.apps", clientSecret: "Q~a_b" };
  await (await apiOf((_, response) => response.end(), { oauth: { ...oauth, ...client } })).call("get");
  expect(requests[0].headers.authorization).toBe(`Basic ${btoa("0f-3a.apps:Q~a_b")}`);
});

test("a token request follows redirects within its origin only, and its answer has a size limit", async () => {
  const other = await mockServer((_, response) => json(response, { access_token: "access-1" }));
  const places = { "/moved": "/token", "/away": other.url, "/loop": "/loop" };
  const { oauth, url } = await issuerOf((request, response) => {
    if (request.url in places) return response.writeHead(307, { location: places[request.url] }).end();
    const padding = request.url === "/long" ? "x".repeat(2 ** 20) : "";
    json(response, request.body.includes("grant_type") ? { access_token: "access-1", padding } : {});
  });
  const callAt = async (path) =>
    (await apiOf((_, response) => response.end("ok"), { oauth: { ...oauth, tokenUrl: url + path } })).call("get");
  expect(await callAt("/moved")).toBe("ok");
  for (const path of ["/away", "/loop"]) expect(await callAt(path)).toContain("was answered 307");
  expect([await callAt("/long"), other.requests]).toEqual([expect.stringContaining("is over 1 MiB"), []]);
});

test("an issuer that takes credentials only in the body is asked that way, and its answer is reported", async () => {
  const { oauth } = await issuerOf(({ body }, response) => {
    if (!body.includes("client_secret=s3cret")) json(response, { error: "invalid_client" }, 401);
    else if (body.includes("scope=")) json(response, { error: "invalid_scope" }, 400);
    else json(response, { access_token: "access-1" });
  });
  const callWith = async (more) =>
    (await apiOf((_, response) => response.end("ok"), { oauth: { ...oauth, ...more } })).call("get");
  expect([await callWith({}), await callWith({ scope: "x" })]).toEqual([
    "ok",
    expect.stringContaining("invalid_scope"),
  ]);
});

test("a proxy needs no scheme, and carries the token request too", async () => {
  const proxy = await mockServer((_, response) => json(response, { access_token: "access-1" }));
  const origin = `http://127.0.0.1:${await freePort()}`;
  const http = { url: origin, oauth: { tokenUrl: `${origin}/token`, clientId: "me", clientSecret: "s3cret" } };
  const callThrough = async (HTTP_PROXY) =>
    (
      await serveTools({ get: { http: { source: "api", get: "/a" } } }, { sources: { api: { http } } }, { HTTP_PROXY })
    ).call("get");
  await callThrough(new URL(proxy.url).host);
  expect(linesOf(proxy.requests)).toEqual([`POST ${origin}/token`, `GET ${origin}/a`]);
  expect(await callThrough("me:hunter2@a b")).toMatch(/HTTP_PROXY is not a URL\. Write it as http:\/\/host:port\.$/);
});
