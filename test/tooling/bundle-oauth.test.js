// These features import their packages on first use, so only a call shows whether a bundle has them.

import { join } from "node:path";
import { expect, test } from "vitest";
import { httpForTest, post, textOf } from "../support/clients.js";
import { project, toolsheet } from "../support/project.js";
import { mockServer } from "../support/servers.js";

const CLIENT = { clientId: "me", clientSecret: "${env.SECRET}" };
const json = (response, value) =>
  response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(value));

async function callInBundle(manifest, headers) {
  const root = project({
    "manifest/a.yaml": { server: { name: "desk" }, env: { SECRET: { secret: true } }, ...manifest },
  });
  const { status, stdout, stderr } = await toolsheet(root, ["bundle", "--json", "--out", project()]);
  expect(status, stderr).toBe(0);
  const bin = join(JSON.parse(stdout).folder, "node_modules/toolsheet/dist/toolsheet.js");
  const { url } = await httpForTest(root, { bin, env: { SECRET: "s3cret" } });
  return textOf((await post(url, "tools/call", { name: "t" }, { headers })).result);
}

test.each([
  ["http", { get: "/" }],
  ["mcp", {}],
])("a bundle gets a token for an %s source", async (kind, request) => {
  const issuer = await mockServer((_, response) => json(response, { access_token: "access-1" }));
  const api = await mockServer((_, response) => response.writeHead(500).end());
  const sources = { api: { [kind]: { url: api.url, oauth: { tokenUrl: issuer.url, ...CLIENT } } } };
  await callInBundle({ sources, tools: { t: { [kind]: { source: "api", ...request } } } });
  expect(api.requests[0].headers.authorization).toBe("Bearer access-1");
});

test("a bundle asks the issuer about a token", async () => {
  const { url } = await mockServer((_, response) => json(response, { active: true, aud: "desk", sub: "ada" }));
  const auth = { issuer: url, audience: "desk", introspection: { url, ...CLIENT } };
  const tools = { t: { text: "${user.sub}" } };
  expect(await callInBundle({ auth, tools }, { authorization: "Bearer opaque" })).toBe("ada");
});
