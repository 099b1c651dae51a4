// `tls` on an `http` or `mcp` source, against servers that demand a client certificate.

import { createPrivateKey } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer as createProxy } from "node:http";
import { createServer } from "node:https";
import { connect } from "node:net";
import { join } from "node:path";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { loadProject } from "../../dist/index.js";
import { authorsAppOf, faultsOf, said } from "../support/app.js";
import { needs } from "../support/needs.js";
import { makeCertificate } from "../support/postgres.js";
import { CHECKOUT, project, toolsheet, write } from "../support/project.js";
import { findProgram } from "../support/servers.js";

const OPENSSL = findProgram("openssl");
const withOpenssl = needs(OPENSSL, "openssl");
const NEEDS_CLIENT = /: [\w /]+\. If it needs a client certificate, .*tls\.cert and tls\.key\.$/;

let folder;
const at = (name) => join(folder, name);
const pem = (name) => readFileSync(at(name), "utf8");
const filesOf = (name) => ({ ca: at("ca.pem"), cert: at(`${name}.pem`), key: at(`${name}.key`) });

beforeAll(() => {
  if (!OPENSSL) return;
  folder = project();
  const altName = "IP:127.0.0.1";
  for (const name of ["ca", "public"]) makeCertificate(folder, name);
  makeCertificate(folder, "server", { altName, issuer: "ca" });
  makeCertificate(folder, "issuer", { altName, issuer: "public" });
  for (const name of ["ada", "bob"]) makeCertificate(folder, name, { issuer: "ca" });
  const locking = { type: "pkcs8", format: "pem", cipher: "aes-128-cbc", passphrase: "open" };
  write(folder, { "locked.key": createPrivateKey(pem("ada.key")).export(locking), "empty.pem": "" });
});

async function listening(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return `127.0.0.1:${server.address().port}`;
}

const clientOf = (request) => request.socket.getPeerCertificate().subject.CN;

/** By default it answers with the name in the client's certificate. */
async function secureServer(
  answer = (request, response) => response.end(clientOf(request)),
  name = "server",
  more = {},
) {
  const options = { ca: pem("ca.pem"), cert: pem(`${name}.pem`), key: pem(`${name}.key`), requestCert: true };
  return `https://${await listening(createServer({ ...options, ...more }, answer))}`;
}

const manifestOf = (http, env) => ({
  env,
  sources: { api: { http } },
  tools: { t: { description: "A tool.", http: { source: "api", get: "/" } } },
});
const run = async (manifest, env = {}) => said(await (await authorsAppOf(manifest, {}, { env })).call("t"));

withOpenssl("paths start at the root, for a call and for check --live", async () => {
  const tls = { ca: "tls/ca.pem", cert: "tls/both.pem", key: "tls/both.pem" };
  const root = project({
    "manifest/a.yaml": manifestOf({ url: await secureServer(), tls }),
    "tls/both.pem": pem("ada.key") + pem("ada.pem"),
  });
  const from = (...args) => toolsheet(folder, [...args, "--root", root]);
  expect((await from("check", "--live")).stdout).toContain(`tls.ca file ${join(root, "tls/ca.pem")} does not exist`);
  // This is how an editor on Windows may save a bundle of authorities.
  write(root, { "tls/ca.pem": `\ufeff${pem("ca.pem")}${pem("public.pem")}`.replaceAll("\n", "\r\n") });
  expect([(await from("check", "--live")).status, (await from("call", "t")).stdout]).toEqual([0, "ada\n"]);
});

withOpenssl("a failure of TLS names its fix", async () => {
  const url = await secureServer();
  expect(await run(manifestOf({ url }))).toMatch(/could not be reached: .*tls\.ca, or else in NODE_EXTRA_CA_CERTS\.$/);
  expect(await run(manifestOf({ url, tls: { ...filesOf("ada"), ca: at("public.pem") } }))).toContain("tls.ca");
  expect(await run(manifestOf({ url, tls: { ca: at("ca.pem") } }))).toMatch(NEEDS_CLIENT);
  const older = await secureServer(undefined, "server", { maxVersion: "TLSv1.2" });
  expect(await run(manifestOf({ url: older, tls: { ca: at("ca.pem") } }))).toMatch(NEEDS_CLIENT);
  expect(await run(manifestOf({ url, tls: filesOf("public") }))).toMatch(NEEDS_CLIENT);
  const misnamed = await secureServer(undefined, "bob");
  expect(await run(manifestOf({ url: misnamed, tls: filesOf("ada") }))).toContain("a host name that the certificate");
});

withOpenssl("a file whose variable is unset is left out", async () => {
  const tls = { ca: "${env.ca}", cert: "${env.cert}", key: "${env.key}" };
  const optional = { optional: true };
  const manifest = manifestOf({ url: await secureServer(), tls }, { ca: optional, cert: optional, key: optional });
  const { ca, cert, key } = filesOf("ada");
  expect(await run(manifest, { ca, cert, key })).toBe("ada");
  expect(await run(manifest, { ca })).toMatch(NEEDS_CLIENT);
  expect(await run(manifest, { ca, cert })).toContain("tls.cert and tls.key go together");
  expect(await run(manifest)).toContain("To trust a private authority");
});

withOpenssl.each([
  ["ca", "empty.pem", "is not a PEM certificate."],
  ["ca", ".", "cannot be read (EISDIR)."],
  ["cert", "ada.key", "is not a PEM certificate."],
  ["key", "none.key", "does not exist."],
  ["key", "locked.key", "is not a PEM private key with no passphrase."],
  ["key", "bob.key", "is not the key of the first certificate"],
])("%s: %s is refused", async (name, file, message) => {
  const tls = { ...filesOf("ada"), [name]: at(file) };
  expect(await run(manifestOf({ url: await secureServer(), tls }))).toContain(
    `tls.${name} file ${at(file)} ${message}`,
  );
});

withOpenssl("a renewed certificate needs no restart, and an unchanged one keeps its connection", async () => {
  const ports = new Set();
  const url = await secureServer((request, response) => {
    ports.add(request.socket.remotePort);
    response.end(clientOf(request));
  });
  const renew = (name) => write(folder, { "live.pem": pem(`${name}.pem`), "live.key": pem(`${name}.key`) });
  const { call } = await authorsAppOf(manifestOf({ url, tls: filesOf("live") }));
  renew("ada");
  for (let count = 0; count < 6; count++) expect(said(await call("t"))).toBe("ada");
  expect(ports.size).toBeLessThan(6);
  renew("bob");
  expect(said(await call("t"))).toBe("bob");
});

withOpenssl("one source's files are not another's", async () => {
  const url = await secureServer();
  const sources = { ada: { http: { url, tls: filesOf("ada") } }, bob: { http: { url, tls: filesOf("bob") } } };
  const tools = { ada: { http: { source: "ada", get: "/" } }, bob: { http: { source: "bob", get: "/" } } };
  const { call } = await authorsAppOf({ sources, tools: { ...tools, bare: { http: { get: url } } } });
  expect([said(await call("ada")), said(await call("bob")), said(await call("bare"))]).toEqual([
    "ada",
    "bob",
    expect.stringContaining("To trust a private authority"),
  ]);
});

withOpenssl(
  "the token endpoint gets the certificate, and may have a usual authority though the API may not",
  async () => {
    const answer = (request, response) =>
      response.end(
        request.method === "POST"
          ? JSON.stringify({ access_token: `token-of-${clientOf(request)}` })
          : request.headers.authorization.toUpperCase(),
      );
    const [own, usual] = [await secureServer(answer), await secureServer(answer, "issuer")];
    async function call(url, tokenUrl) {
      const http = { url, tls: filesOf("ada"), oauth: { tokenUrl, clientId: "a", clientSecret: "b" } };
      const root = project({ "manifest/a.yaml": manifestOf(http) });
      const { stdout, stderr } = await toolsheet(root, ["call", "t"], {
        env: { NODE_EXTRA_CA_CERTS: at("public.pem") },
      });
      return (stdout + stderr).trim();
    }
    expect([await call(own, own), await call(own, usual), await call(usual, own)]).toEqual([
      "BEARER TOKEN-OF-ADA",
      "BEARER TOKEN-OF-ADA",
      expect.stringContaining("To trust a private authority"),
    ]);
  },
);

withOpenssl("the files apply through a proxy", async () => {
  const [url, tunnels] = [await secureServer(), []];
  const proxy = createProxy().on("connect", (request, socket) => {
    tunnels.push(request.url);
    const onward = connect(new URL(url).port, "127.0.0.1", () => socket.write("HTTP/1.1 200 OK\r\n\r\n"));
    for (const end of [socket, onward]) end.on("error", () => {});
    socket.pipe(onward).pipe(socket);
  });
  const root = project({ "manifest/a.yaml": manifestOf({ url, tls: filesOf("ada") }) });
  const { stdout } = await toolsheet(root, ["call", "t"], { env: { HTTPS_PROXY: await listening(proxy) } });
  expect([stdout, tunnels]).toEqual(["ada\n", [new URL(url).host]]);
});

withOpenssl("an mcp source takes them too", async () => {
  const inner = await loadProject({ root: project({ "manifest/a.yaml": { tools: { t: { text: "inner" } } } }) });
  const url = await secureServer(async (request, response) => {
    const { method, headers } = request;
    const body = Buffer.concat(await request.toArray()).toString() || undefined;
    const answer = await inner.fetch(new Request(`${url}/mcp`, { method, headers, body }));
    response.writeHead(answer.status, Object.fromEntries(answer.headers)).end(await answer.text());
  });
  const call = (tls) =>
    run({ sources: { other: { mcp: { url: `${url}/mcp`, tls } } }, tools: { t: { mcp: { source: "other" } } } });
  expect([await call(filesOf("ada")), await call(), await call(filesOf("none"))]).toEqual([
    "inner",
    expect.stringContaining("To trust a private authority"),
    expect.stringContaining("none.pem does not exist"),
  ]);
});

test.each([
  [{ http: { url: "https://127.0.0.1:9", tls: { cert: "a.pem" } } }, "cert and key go together"],
  [{ mcp: { url: "https://127.0.0.1:9", tls: { key: "a.key" } } }, "cert and key go together"],
  [{ mcp: { command: ["node"], tls: { ca: "a.pem" } } }, "not reached over TLS"],
  [{ http: { url: "https://127.0.0.1:9", tls: { ca: "${input.ca}" } } }, "input"],
])("%j is a load error", async (api, message) => {
  expect(await faultsOf({ sources: { api } })).toEqual([expect.stringContaining(message)]);
});

test("a canned reply needs no files", async () => {
  const manifest = readFileSync(join(CHECKOUT, "test/format-1/tls/manifest/tls.yaml"));
  expect((await toolsheet(project({ "manifest/a.yaml": manifest }), ["test"])).stdout).toContain("1 passed, 0 failed");
});
