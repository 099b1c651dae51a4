// An issuer at which a person logs in, an API that takes its tokens, and the person's browser.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { exportJWK, generateKeyPair } from "jose";
import Provider from "oidc-provider";
import { onTestFinished } from "vitest";
import { BIN, baseEnv, project } from "./project.js";
import { mockServer } from "./servers.js";

export const SECRET = "a secret: 100% + more";
const DEVICE = "urn:ietf:params:oauth:grant-type:device_code";
const key = generateKeyPair("RS256", { extractable: true }).then(({ privateKey }) => exportJWK(privateKey));

/**
 * oidc-provider, which rotates refresh tokens and revokes a grant whose old one is used again. Its clients are "public"
 * and "private". `account` is who logs in, and `afterRenewal` may hold back the answer to a renewal that has been made.
 */
export async function startLoginIssuer({ seconds = 600 } = {}) {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}`;
  const client = {
    application_type: "native",
    redirect_uris: ["http://127.0.0.1/callback"],
    grant_types: ["authorization_code", "refresh_token", DEVICE],
  };
  const provider = new Provider(url, {
    clients: [
      { ...client, client_id: "public", token_endpoint_auth_method: "none" },
      { ...client, client_id: "private", client_secret: SECRET },
    ],
    rotateRefreshToken: true,
    jwks: { keys: [await key] },
    cookies: { keys: ["test"] },
    ttl: { AccessToken: seconds, ...Object.fromEntries(LASTING.map((name) => [name, 600])) },
    findAccount: (_, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
    features: {
      devInteractions: { enabled: false },
      deviceFlow: {
        enabled: true,
        userCodeConfirmSource: (context, body) => Object.assign(context, { body }),
        successSource: (context) => Object.assign(context, { body: "Done" }),
      },
      revocation: { enabled: true },
      resourceIndicators: { getResourceServerInfo: () => ({ scope: "", accessTokenFormat: "opaque" }) },
    },
  });
  const issuer = { url, provider, account: "ada", renewals: 0, refusals: [], afterRenewal() {} };
  provider.use(async (context, next) => {
    await next();
    // The default of five seconds would only slow the tests.
    if (context.body?.device_code) context.body.interval = 0.05;
    if (context.oidc?.params?.grant_type !== "refresh_token") return;
    if (context.body.error) return void issuer.refusals.push(context.body.error);
    issuer.renewals++;
    await issuer.afterRenewal();
  });

  async function consent(request, response) {
    const { params } = await provider.interactionDetails(request, response);
    const { account: accountId } = issuer;
    const grant = new provider.Grant({ accountId, clientId: params.client_id });
    grant.addOIDCScope(params.scope);
    const result = { login: { accountId }, consent: { grantId: await grant.save() } };
    await provider.interactionFinished(request, response, result);
  }
  const handle = provider.callback();
  server.on("request", (request, response) =>
    (request.url.startsWith("/interaction/") ? consent : handle)(request, response),
  );
  return issuer;
}

const LASTING = ["RefreshToken", "Grant", "Interaction", "Session", "IdToken", "DeviceCode"];

/** Says whose token a request has, and repeats the token. `refused` holds those that it treats as expired. */
export async function startPersonalApi({ provider }) {
  const refused = new Set();
  const api = await mockServer(async ({ headers }, response) => {
    const token = headers.authorization?.slice("Bearer ".length);
    const found = token && !refused.has(token) && (await provider.AccessToken.find(token, { ignoreExpiration: true }));
    if (!found) return response.writeHead(401).end();
    response
      .writeHead(200, { "content-type": "application/json" })
      .end(JSON.stringify({ who: found.accountId, token }));
  });
  return { ...api, refused };
}

/** Follows redirects and submits forms, with cookies, and gives the last page. */
export async function browse(start) {
  const cookies = new Map();
  for (let [url, body] = [new URL(start)], pages = 0; pages < 20; pages++) {
    const headers = { cookie: [...cookies.values()].join("; ") };
    const response = await fetch(url, { redirect: "manual", method: body ? "POST" : "GET", body, headers });
    for (const cookie of response.headers.getSetCookie()) cookies.set(cookie.split("=")[0], cookie.split(";")[0]);
    const text = await response.text();
    const action = /<form[^>]* action="([^"]+)"/.exec(text)?.[1];
    const next = response.headers.get("location") ?? action;
    if (!next) return text;
    const fields = [...text.matchAll(/<input[^>]* name="(\w+)" value="([^"]*)"/g)].map(([, ...pair]) => pair);
    [url, body] = [new URL(next, url), action && new URLSearchParams(fields)];
  }
  throw new Error("The pages go round in a circle.");
}

/** A home folder of its own, and the logins in it. */
export function person() {
  const env = { HOME: project(), SECRET };
  const folder = join(env.HOME, ".toolsheet/logins");
  const files = () => readdirSync(folder).flatMap((name) => (name.endsWith(".json") ? join(folder, name) : []));
  const stored = () => JSON.parse(readFileSync(files()[0], "utf8"));
  return {
    env,
    folder,
    files,
    stored,
    /** Makes the access token one whose time has passed. */
    expire: () => writeFileSync(files()[0], JSON.stringify({ ...stored(), renewAt: 1, expiresAt: 1 })),
  };
}

/** Starts `toolsheet login`, and gives the page that it prints and how it ends. */
export async function startLogin(root, env, args = [BIN, "login"]) {
  const child = spawn(process.execPath, args, { cwd: root, env: { ...baseEnv(), ...env } });
  onTestFinished(() => void child.kill("SIGKILL"));
  let output = "";
  const ended = once(child, "close").then(([status]) => ({ status, output }));
  const url = await new Promise((resolve, reject) => {
    for (const stream of [child.stdout, child.stderr])
      stream.setEncoding("utf8").on("data", (text) => {
        output += text;
        const found = /^ {2}(http\S+)\n/m.exec(output)?.[1];
        if (found) resolve(new URL(found));
      });
    void ended.then(() => reject(new Error(output)));
  });
  return { url, ended };
}

export async function logIn(...args) {
  const { url, ended } = await startLogin(...args);
  const page = await browse(url);
  const { status, output } = await ended;
  if (status !== 0) throw new Error(`${output}\n${page}`);
  return { page, output };
}
