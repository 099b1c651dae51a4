// Who a token's holder is, and for how long.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { CompactSign, exportJWK, generateKeyPair } from "jose";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { loadProject } from "../../dist/index.js";
import { createEndpoint } from "../../src/node/endpoint.js";
import { appOf, faultsOf, manifestOf } from "../support/app.js";
import { ERAS, envelope, LEGACY, MODERN, textOf, Wire } from "../support/clients.js";
import { engines } from "../support/databases.js";
import { project, toolsheet } from "../support/project.js";
import { mockServer } from "../support/servers.js";

const ORG = "9007199254740993";
const TASKS = { extensions: { "io.modelcontextprotocol/tasks": {} } };
const { publicKey, privateKey } = await generateKeyPair("ES256");
const jwks = { keys: [await exportJWK(publicKey)] };

/** An issuer that signs claims as they are spelt. `answers` replaces what it says at a path. */
async function startIssuer(answers = {}) {
  const { url } = await mockServer((request, response) => {
    const metadata = { issuer: url, jwks_uri: `${url}/keys`, introspection_endpoint: `${url}/ask` };
    response.end(answers[request.url] ?? JSON.stringify(request.url === "/keys" ? jwks : metadata));
  });
  const exp = Math.floor(Date.now() / 1000) + 600;
  const sign = (more = '"a":1', typ) =>
    new CompactSign(Buffer.from(`{"iss":"${url}","aud":"desk","sub":"ada","exp":${exp},${more}}`))
      .setProtectedHeader({ alg: "ES256", typ })
      .sign(privateKey);
  return { auth: { issuer: url, audience: "desk" }, sign };
}

const env = { KEY: { secret: true }, OTHER: { secret: true } };
const keys = (key = "${env.KEY}", more) => ({ keys: { ci: { key, scopes: ["read"], ...more } } });
const resources = { doc: { uri: "doc://a", text: "a", scopes: ["read"] } };

async function serve(written) {
  const { app, importHandler } = await appOf({ env, ...written }, {}, { env: { KEY: "key-one", OTHER: "key-two" } });
  const endpoint = createEndpoint(app, {});
  onTestFinished(endpoint.close);
  const send = (token, headers, message) =>
    endpoint.fetch(
      new Request("http://localhost/mcp", {
        method: message ? "POST" : "GET",
        headers: {
          authorization: `Bearer ${token}`,
          "content-type": "application/json",
          accept: "application/json, text/event-stream",
          ...headers,
        },
        body: message && JSON.stringify({ jsonrpc: "2.0", id: 1, ...message }),
      }),
    );
  const ask = (token, method, params = {}, capabilities) =>
    send(
      token,
      { "mcp-protocol-version": MODERN, "mcp-method": method, ...(params.name && { "mcp-name": params.name }) },
      { method, params: { ...params, _meta: envelope(capabilities) } },
    );

  async function subscribe(era, token, listener = token) {
    if (era === MODERN)
      return ask(token, "subscriptions/listen", { notifications: { resourceSubscriptions: ["doc://a"] } });
    const params = { protocolVersion: LEGACY, capabilities: {}, clientInfo: { name: "t", version: "1" } };
    const { headers } = await send(token, {}, { method: "initialize", params });
    const session = { "mcp-session-id": headers.get("mcp-session-id") };
    await send(token, session, { method: "resources/subscribe", params: { uri: "doc://a" } });
    return send(listener, session);
  }

  /** Gives a function that announces a change, and says whether the stream told of it or ended. */
  async function listen(...args) {
    const reader = (await subscribe(...args)).body.pipeThrough(new TextDecoderStream()).getReader();
    return async () => {
      app.store.events.resourceUpdated("doc://a");
      // An old-era stream stays open without its update, so something that it does tell of comes after.
      setImmediate(() => app.store.events.listChanged("tools"));
      for (let lists = 0; lists < 5; ) {
        const { value, done } = await reader.read();
        if (done) return "ended";
        if (value.includes("resources/updated")) return "told";
        if (value.includes("tools/list_changed") && ++lists < 5) app.store.events.listChanged("tools");
      }
      return "not told";
    };
  }
  const reload = async (changes) => app.reload(await manifestOf({ env, ...written, ...changes }), importHandler);
  return { app, ask, subscribe, listen, reload };
}

describe("a claim past 2^53 keeps its digits", () => {
  const signIn = { env: { KEY: { secret: true, optional: true } }, auth: keys() };
  const written = { ...signIn, tools: { org: { text: "${user.org}" } } };

  test("in a JWT and in an issuer's answer", async () => {
    const answer = `{"active":true,"aud":"desk","sub":"ada","org":${ORG}}`;
    const { auth, sign } = await startIssuer({ "/ask": answer });
    const introspection = { clientId: "desk", clientSecret: "${env.KEY}" };
    const { ask } = await serve({ ...written, env, auth: { ...auth, introspection } });
    for (const token of [await sign(`"org":${ORG}`), "opaque"])
      expect(textOf((await (await ask(token, "tools/call", { name: "org" })).json()).result)).toBe(ORG);
  });

  for (const { name, test: it, create } of engines()) {
    it(`as a parameter in ${name}`, async () => {
      const rows = `(9007199254740992, 'wrong'), (${ORG}, 'right')`;
      const { url } = await create(`create table t (id bigint, name text); insert into t values ${rows};`);
      const query = "select name from t where id = ${user.org}";
      const t = { sql: { source: "db", query }, select: "rows[].name" };
      const root = project({ "manifest/a.yaml": { ...signIn, sources: { db: { sql: { url } } }, tools: { t } } });
      const { stdout } = await toolsheet(root, ["call", "t", "--user", `{"org":${ORG}}`]);
      expect(JSON.parse(stdout)).toEqual(["right"]);
    });
  }

  test("in --user and the library, or is refused where it has been rounded already", async () => {
    const root = project({ "manifest/a.yaml": written });
    expect((await toolsheet(root, ["call", "org", "--user", `{"org":${ORG}}`])).stdout).toBe(`${ORG}\n`);
    const { callTool, close } = await loadProject({ root });
    onTestFinished(close);
    expect(textOf(await callTool("org", {}, { user: { org: BigInt(ORG) } }))).toBe(ORG);
    await expect(callTool("org", {}, { user: { org: Number(ORG) } })).rejects.toThrow('"org" is too large');
    const key = `{ env: { KEY: { secret: true } }, auth: { keys: { ci: { key: "\${env.KEY}", claims: { org: ${ORG} } } } } }`;
    expect(await faultsOf(key)).toContain(`bad-value: ${ORG} would lose digits as a number`);
  });
});

test("a JWT whose header names another kind of token is refused", async () => {
  const { auth, sign } = await startIssuer();
  const { ask } = await serve({ auth, resources });
  const statuses = [];
  for (const typ of ["JWT", "at+jwt", "application/at+jwt", "logout+jwt", "id_token+jwt"])
    statuses.push((await ask(await sign(undefined, typ), "tools/list")).status);
  expect(statuses).toEqual([200, 200, 200, 401, 401]);
});

test.each(["/.well-known/oauth-authorization-server", "/keys"])("an issuer's %s has a size limit", async (path) => {
  const { auth, sign } = await startIssuer({ [path]: " ".repeat(2 ** 20 + 1) });
  const answer = await (await serve({ auth, resources })).ask(await sign(), "tools/list");
  expect([answer.status, await answer.text()]).toEqual([503, expect.stringMatching(/its answer is over 1 ?MiB/)]);
});

test("an issuer's keys are not fetched over plain HTTP", async () => {
  const elsewhere = await mockServer((_, response) => response.end(JSON.stringify(jwks)));
  const answers = {};
  const { auth, sign } = await startIssuer(answers);
  // This spelling leads to the mock, and does not count as loopback.
  const jwks_uri = `http://[::ffff:127.0.0.1]:${new URL(elsewhere.url).port}/keys`;
  answers["/.well-known/oauth-authorization-server"] = JSON.stringify({ issuer: auth.issuer, jwks_uri });
  const answer = await (await serve({ auth, resources })).ask(await sign(), "tools/list");
  expect([answer.status, await answer.text()]).toEqual([503, expect.stringMatching(/jwks_uri .* is not an https URL/)]);
});

describe.each(ERAS)("a stream of %s", (era) => {
  test("hears of its caller's own file, and not of another's", async () => {
    const auth = { keys: { ada: { key: "${env.KEY}" }, bob: { key: "${env.OTHER}" } } };
    const { app, subscribe } = await serve({ auth, resources: { doc: { uri: "doc://a", file: "./${user.sub}.md" } } });
    const file = (name) => join(app.manifest.root, `${name}.md`);
    for (const name of ["ada", "bob"]) writeFileSync(file(name), "");
    const heard = { "key-one": "", "key-two": "" };
    for (const key of Object.keys(heard)) {
      const sink = new WritableStream({
        write(text) {
          heard[key] += text;
        },
      });
      (await subscribe(era, key)).body
        .pipeThrough(new TextDecoderStream())
        .pipeTo(sink)
        .catch(() => {});
    }
    let edits = 0;
    const edit = () => writeFileSync(file("ada"), "a".repeat(++edits)) ?? heard["key-one"];
    await expect.poll(edit, { timeout: 10_000, interval: 200 }).toContain("resources/updated");
    app.store.events.listChanged("tools");
    if (era !== MODERN) await expect.poll(() => heard["key-two"]).toContain("tools/list_changed");
    expect(heard["key-two"]).not.toContain("resources/updated");
  });

  test.each([
    ["changes nothing for its key", {}, "told"],
    ["replaces its key", { auth: keys("${env.OTHER}") }, "ended"],
    ["takes a scope from its key", { auth: keys(undefined, { scopes: ["other"] }) }, "ended"],
    [
      "guards its resource",
      { resources: { doc: { ...resources.doc, scopes: ["admin"] } } },
      era === MODERN ? "ended" : "not told",
    ],
  ])("after a reload that %s", async (_, changes, expected) => {
    const { listen, reload } = await serve({ auth: keys(), resources });
    const change = await listen(era, "key-one");
    expect(await change()).toBe("told");
    await reload(changes);
    expect(await change()).toBe(expected);
  });

  test("ends when a reload adds sign-in", async () => {
    const { listen, reload } = await serve({ resources: { doc: { uri: "doc://a", text: "a" } } });
    const change = await listen(era, "none");
    expect(await change()).toBe("told");
    await reload({ auth: keys() });
    expect(await change()).toBe("ended");
  });

  test("ends when its token expires", async () => {
    const { auth, sign } = await startIssuer();
    const change = await (await serve({ auth, resources })).listen(era, await sign('"scope":"read"'));
    expect(await change()).toBe("told");
    vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 610_000 });
    onTestFinished(() => void vi.useRealTimers());
    expect(await change()).toBe("ended");
  });
});

test("a session's subscription is kept from a narrower token of the same person", async () => {
  const { auth, sign } = await startIssuer();
  const change = await (await serve({ auth, resources })).listen(LEGACY, await sign('"scope":"read"'), await sign());
  expect(await change()).toBe("not told");
});

test("listening for tasks needs their extension", async () => {
  const written = { tools: { t: { text: "a", task: "optional" } } };
  const params = { notifications: { taskIds: ["a"] } };
  const error = { code: -32021, data: { requiredCapabilities: TASKS } };
  const { ask } = await serve(written);
  const refused = await ask("none", "subscriptions/listen", params);
  expect([refused.status, await refused.json()]).toMatchObject([400, { error }]);
  expect((await ask("none", "subscriptions/listen", params, TASKS)).status).toBe(200);
  const wire = await Wire.open(MODERN, project({ "manifest/a.yaml": written }));
  expect(await wire.request("subscriptions/listen", params)).toMatchObject({ error });
});
