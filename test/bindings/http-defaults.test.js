// What the `http` binding does with no option set, where an API's reply could pass for something that it is not.

import { once } from "node:events";
import { createServer } from "node:http";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { proxiedAgent } from "../../src/util/proxied-agent.js";
import { proxiedFetch } from "../../src/util/proxied-fetch.js";
import { appOf, faultsOf, said } from "../support/app.js";
import { mockServer } from "../support/servers.js";

/** Serves the tool `t` over an API that gives each `[body, headers, status]` in turn, and then repeats the last. */
async function served(replies, { http, ...entry } = {}, source = {}) {
  const api = await mockServer((_, response) => {
    const [body, headers, status = 200] = replies[api.requests.length - 1] ?? replies.at(-1);
    response.writeHead(status, { "content-type": "application/json", ...headers });
    response.end(typeof body === "string" || Buffer.isBuffer(body) ? body : JSON.stringify(body));
  });
  const t = { description: "T.", http: { source: "api", ...(http ?? { get: "/" }) }, ...entry };
  const { call } = await appOf({ sources: { api: { http: { url: api.url, ...source } } }, tools: { t } });
  return { ...api, call, run: async (input = {}) => said(await call("t", input)) };
}
const outcomeOf = async (...args) => (await served(...args)).run();
const READ_ONLY = { annotations: { readOnlyHint: true } };

describe("a failure under status 200", () => {
  const query = { post: "/", body: { query: "{ user { name } }", variables: {} } };
  const errors = [{ message: "Not allowed", path: ["user", 0] }];
  const FAILED = "error: The API reported a failure: Not allowed (at user.0)";

  test("GraphQL's errors fail the call, with or without data", async () => {
    for (const body of [{ data: { user: null }, errors }, { errors }])
      expect(await outcomeOf([[body]], { http: query, select: "data.user", ...READ_ONLY })).toBe(FAILED);
    expect(await outcomeOf([[{ data: null, errors }]], { http: query })).toContain(`${FAILED}\nThe tool may have run`);
  });

  test("so they do on a later page", async () => {
    const pages = { items: "data.users", next: { cursor: "data.next", param: "variables.after" } };
    const replies = [[{ data: { users: [1], next: "a" } }], [{ data: { users: null }, errors }]];
    expect(await outcomeOf(replies, { http: { ...query, pages }, ...READ_ONLY })).toBe(FAILED);
  });

  test.each([[{ data: 1, errors: [] }], [{ job: 7, data: 1, errors }], [{ errors }], [{ data: 1, errors }, false]])(
    "%j is data, with failIf: %s",
    async (body, failIf) => {
      expect(await outcomeOf([[body]], { http: { get: "/", failIf } })).toBe(JSON.stringify(body));
    },
  );

  test("failIf names another API's way, for a source or for one request", async () => {
    const slack = [[{ ok: false, error: "not_in_channel" }]];
    expect(await outcomeOf(slack, {}, { failIf: "!ok" })).toMatch(/^error: .*failure: .*not_in_channel/);
    expect(await outcomeOf([[{ ok: true }]], {}, { failIf: "!ok" })).toBe('{"ok":true}');
    expect(await outcomeOf(slack, { http: { get: "/", failIf: "error" } })).toMatch(/^error/);
    expect(await outcomeOf(slack, { http: { get: "/", failIf: false } }, { failIf: "!ok" })).toMatch(/^\{/);
  });

  test.each(["ok ==", true])("failIf: %s is a load error", async (failIf) => {
    expect(await faultsOf({ sources: { api: { http: { url: "http://127.0.0.1:9", failIf } } } })).toHaveLength(1);
  });
});

describe("rate limits", () => {
  const now = { "retry-after": 0 };
  const spent = (reset, remaining = 0) => ({ "x-ratelimit-reset": reset, "x-ratelimit-remaining": remaining });

  test.each([
    ["a read-only POST's 429", { http: { post: "/" }, ...READ_ONLY }, now, 429, 2],
    ["another POST's 429", { http: { post: "/" } }, now, 429, 1],
    ["a 403 with Retry-After", {}, now, 403, 2],
    ["a 403 for a spent quota", {}, spent(0), 403, 2],
    ["a 403 with quota left", {}, spent(0, 9), 403, 1],
    ["a 429 for another limit than the quota", {}, spent(1800, 9), 429, 2],
  ])("%s", async (_, entry, headers, status, times) => {
    const { run, requests } = await served([["no", headers, status], ["1"]], entry);
    expect([await run(), requests.length]).toEqual([times === 2 ? "1" : expect.stringMatching(/^error/), times]);
  });

  const later = new Date(Math.floor(Date.now() / 1000) * 1000 + 1_800_000);
  test.each([later / 1000, +later, later.toISOString(), 1800])("a reset at %s is not waited for", async (reset) => {
    const { run, requests } = await served([["no", { "x-ratelimit-reset": reset }, 429]]);
    const [, time] = /the rate limit resets at (\S+), in 1[78]\d\d seconds/.exec(await run());
    expect([reset === 1800 ? later.toISOString() : time, requests.length]).toEqual([later.toISOString(), 1]);
  });
});

describe("bytes", () => {
  test("a long decimal keeps its digits", async () => {
    const reply = ['{"balance":1234.123456789012345678}'];
    expect(await outcomeOf([reply], { select: "balance" })).toBe("1234.123456789012345678");
  });

  test.each([200, 400])("windows-1252 is decoded in a %i", async (status) => {
    const reply = [Buffer.from("809692", "hex"), { "content-type": "text/plain; charset=windows-1252" }, status];
    expect(await outcomeOf([reply])).toMatch(/(^|: )€–’$/);
  });

  test.each([
    ["application/json", { select: "name" }],
    ["text/plain", { select: "name" }],
    ["application/json; charset=shift_jis", { select: "name" }],
    ["application/json", { http: { get: "/", full: true } }],
    ["application/json", { http: { get: "/", pages: { next: "link" } } }],
  ])("%s that is not in its encoding fails under %j", async (type, entry) => {
    const reply = [Buffer.from('{"name":"caf\xe9 "}', "latin1"), { "content-type": type }];
    expect(await outcomeOf([reply], entry)).toMatch(/^error: .* is not text in (UTF-8|shift_jis)/);
  });

  const inputOf = (file) => ({ required: ["file"], properties: { file: { type: "string", ...file } } });

  test("a file must be base64", async () => {
    const http = { put: "/", raw: { contentType: "text/plain", base64: "${input.file}" } };
    const { run, requests } = await served([["1"]], { http, input: inputOf() });
    for (const file of ["Meeting notes for Monday", "Hello", "Monday", "YQ==YQ=="])
      expect(await run({ file }), file).toContain("must be base64");
    for (const file of ["Pz8/\r\nYQ==\n", "Pz8_YQ"]) await run({ file });
    expect(requests.map(({ body }) => body)).toEqual(["???a", "???a"]);
  });

  test("so must text of format: byte", async () => {
    const { run } = await served([["1"]], { input: inputOf({ format: "byte" }) });
    for (const file of ["Dear team!\n", "a b\nYQ=="]) expect(await run({ file }), file).toMatch(/^error/);
    for (const file of ["", "Pz8/\nYQ=="]) expect(await run({ file }), file).toBe("1");
  });

  test.each([
    ["image/webp", { type: "image", mimeType: "image/webp", data: "iQ==" }],
    ["image/jpg", { type: "image", mimeType: "image/jpeg", data: "iQ==" }],
    ["image/tiff", { type: "resource", resource: { uri: "result://t", mimeType: "image/tiff", blob: "iQ==" } }],
  ])("%s is a block that model APIs take, from an API or a handler", async (mimeType, block) => {
    const api = await served([[Buffer.from([0x89]), { "content-type": mimeType }]]);
    const h = () => ({ content: [{ type: "image", mimeType, data: "iQ==" }] });
    const coded = await appOf({ tools: { t: { description: "T.", handler: "h.ts" } } }, { h });
    for (const { call } of [api, coded]) expect((await call("t", {})).result.content).toEqual([block]);
  });
});

describe("a request is not a browser's", () => {
  test("it has only the headers that an API needs", async () => {
    const { run, requests } = await served([["1"]], { http: { get: "/", headers: { "If-None-Match": "a" } } });
    await run();
    expect(Object.keys(requests[0].headers).sort().join()).toBe(
      "accept,accept-encoding,connection,host,if-none-match,user-agent",
    );
  });

  test("it reaches a port that browsers bar", async () => {
    const server = createServer((_, response) => response.end("ok")).listen(10080, "127.0.0.1");
    await once(server, "listening");
    onTestFinished(() => server.close().closeAllConnections());
    expect(await outcomeOf([], {}, { url: "http://127.0.0.1:10080" })).toBe("ok");
  });

  test("it takes an odd status line, and any bytes in a header", async () => {
    const head = (line) => `HTTP/1.1 ${line}\r\nX-Name: 日本\r\nContent-Length: 2\r\nConnection: close\r\n\r\nno`;
    const api = await mockServer(({ url }, { socket }) => socket.end(head(url === "/a" ? "999 No" : "400 不正")));
    expect(await outcomeOf([], { http: { get: "/a" } }, { url: api.url })).toMatch(/999.*: no$/);
    expect(await outcomeOf([], {}, { url: api.url })).toMatch(/answered 400 .*: no$/);
  });

  test("a redirect is followed for those who do not follow it themselves", async () => {
    const { url } = await served([["", { location: "/b" }, 302], ["there"]]);
    expect(await (await proxiedFetch(url)).text()).toBe("there");
  });

  test.each([
    ["a.test, 127.0.0.0/8", "direct"],
    ["10.0.0.0/8,::1,127.0.0.0/99", "proxied"],
  ])("with NO_PROXY=%s it is %s", async (exempt, way) => {
    const [api, proxy] = [await served([["direct"]]), await served([["proxied"]])];
    onTestFinished(vi.unstubAllEnvs);
    vi.stubEnv("http_proxy", proxy.url).stubEnv("no_proxy", exempt);
    expect(await (await proxiedFetch(api.url, {}, proxiedAgent())).text()).toBe(way);
  });
});

test("a select that looks into a login page fails, and one that works on text does not", async () => {
  const { url } = await mockServer((_, response) => response.setHeader("content-type", "text/html").end("<p>Log in"));
  const selects = ["a.b", "{ a: a }", "not_null(a)", "[0]", "[].a", "[?a]", "*", "length(@)", "@[:3]"];
  const { call } = await appOf({
    tools: Object.fromEntries(selects.map((select, index) => [`t${index}`, { http: { get: url }, select }])),
  });
  const answers = await Promise.all(selects.map(async (_, index) => said(await call(`t${index}`, {}))));
  const failure = "error: The server expected an object or a list, and got text: <p>Log in";
  expect(answers).toEqual([...Array(7).fill(failure), "9", "<p>"]);
});

test("null is never sent as part of a text, nor as a header or a program's variable", async () => {
  const { url } = await mockServer(({ headers }, response) => response.end(headers["x-a"] ?? "none"));
  const input = { required: ["a"], properties: { a: { type: ["string", "null"] } } };
  const { call } = await appOf({
    tools: {
      query: { input, http: { get: url, query: { q: "owner:${input.a}" } } },
      body: { input, http: { post: url, body: { text: "Dear ${input.a}" } } },
      file: { input, file: "./${input.a}.md" },
      header: { input, http: { get: url, headers: { "X-A": "${input.a}" } } },
      variable: { input, command: { run: ["node", "-p", "process.env.A ?? 'none'"], env: { A: "${input.a}" } } },
    },
  });
  for (const name of ["query", "body", "file"])
    expect(said(await call(name, { a: null }))).toMatch(/^error: a is null/);
  for (const name of ["header", "variable"]) expect(said(await call(name, { a: null })).trim()).toBe("none");
});
