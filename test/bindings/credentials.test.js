// A credential is a secret by its place, with no `secret: true`.

import { expect, test } from "vitest";
import { appOf, said } from "../support/app.js";
import { mockServer } from "../support/servers.js";

const [KEY, URL] = ["tok-0123456789abcdef", "http://127.0.0.1:9"];
const V = "${env.V}";
const http = (spec) => ({ sources: { s: { http: { url: URL, ...spec } } } });
const request = (spec) => ({ tools: { r: { description: "R.", http: spec } } });

/** What a client gets of `text`, in a project whose variable V has this value. */
async function shown({ tools, ...manifest }, value, text = value, variable = {}) {
  const written = { env: { V: variable }, ...manifest, tools: { t: { description: "T.", handler: "t.ts" }, ...tools } };
  const { call } = await appOf(written, { t: () => text }, { env: { V: value } });
  return said(await call("t", {}));
}

test("a 401 that quotes the token does not show it", async () => {
  const { url } = await mockServer(({ headers }, response) => response.writeHead(401).end(headers.authorization));
  const manifest = {
    ...http({ url, headers: { Authorization: `Bearer ${V}` } }),
    ...request({ source: "s", get: "/" }),
  };
  const { call } = await appOf({ env: { V: {} }, ...manifest }, {}, { env: { V: KEY } });
  expect(said(await call("r", {}))).toBe("error: The API answered 401 Unauthorized: Bearer [redacted]");
});

test.each([
  http({ headers: { "X-Api-Key": [V] } }),
  http({ headers: { Cookie: `lang=en; sid=${V}` } }),
  http({ headers: { Authorization: `token ${KEY}` } }),
  http({ query: { apiKey: V } }),
  http({ url: `${URL}/?key=${V}` }),
  http({ url: `http://bob:${V}@127.0.0.1:9` }),
  http({ url: `http://${V}@127.0.0.1:9` }),
  http({ basic: { username: "bob", password: V } }),
  http({ basic: { username: V, password: "X" } }),
  http({ oauth: { tokenUrl: URL, clientId: "me", clientSecret: V } }),
  request({ get: URL, headers: { "Private-Token": V } }),
  request({ post: URL, form: { client_secret: V } }),
  { sources: { s: { mcp: { url: URL, headers: { Authorization: `Bearer ${V}` } } } } },
  { sources: { s: { mcp: { command: ["node"], env: { GITHUB_TOKEN: V } } } } },
  { tools: { r: { description: "R.", command: { run: ["node"], env: { GITHUB_TOKEN: V } } } } },
  { sources: { s: { sql: { url: `postgres://app:${V}@127.0.0.1:9/db` } } } },
])("it is one in %j", async (manifest) => {
  expect(await shown(manifest, KEY)).toBe("[redacted]");
});

test("of a URL in a variable, only the password is", async () => {
  expect(await shown({}, `redis://application_account:${KEY}@127.0.0.1:9`)).toBe(
    "redis://application_account:[redacted]@127.0.0.1:9",
  );
});

test("an ordinary word is one only where it stands as a credential", async () => {
  const bearer = http({ headers: { Authorization: `Bearer ${V}` } });
  expect(await shown(bearer, "test", "A test of Bearer test")).toBe("A test of [redacted]");
  const url = "http://bob:password@127.0.0.1:9";
  expect(await shown(http({ url: V }), url, `A password, ${url}`)).toBe("A password, http://[redacted]127.0.0.1:9");
});

test.each([
  [http({ headers: { "X-Tenant": V, "Idempotency-Key": V }, query: { pageToken: V } }), {}],
  [http({ basic: { username: V, password: "changeme" } }), {}],
  [http({ headers: { Authorization: `Org ${V}` } }), { secret: false }],
])("it is none in %j, with %j", async (manifest, variable) => {
  expect(await shown(manifest, KEY, KEY, variable)).toBe(KEY);
});
