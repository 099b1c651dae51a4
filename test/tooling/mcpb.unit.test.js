import { expect, test } from "vitest";
import { mcpbManifest } from "../../src/tooling/bundle/mcpb.js";
import { manifestOf } from "../support/app.js";

test("an archive's manifest does not name internal tools", async () => {
  const manifest = await manifestOf({ tools: { shown: { text: "a" }, hidden: { text: "b", internal: true } } });
  expect(mcpbManifest(manifest, "desk", []).tools.map(({ name }) => name)).toEqual(["shown"]);
});

test("a setting is sensitive by its variable's mark, or else by its place", async () => {
  const env = { MARKED: { secret: true }, KEY: {}, KEY_2: {}, ORG: { secret: false }, USER: {}, PASSWORD: {} };
  const headers = { "X-Api-Key": "${env.KEY}", "X-Region": "${env.KEY_2}", Cookie: "org=${env.ORG}" };
  const basic = { username: "${env.USER}", password: "${env.PASSWORD}" };
  const manifest = await manifestOf({ env, sources: { s: { http: { url: "https://api.invalid", headers, basic } } } });
  const settings = Object.values(mcpbManifest(manifest, "desk", []).user_config);
  expect(settings.filter(({ sensitive }) => sensitive).map(({ title }) => title)).toEqual([
    "MARKED",
    "KEY",
    "PASSWORD",
  ]);
});
