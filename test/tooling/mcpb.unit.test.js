import { expect, test } from "vitest";
import { mcpbManifest } from "../../src/tooling/bundle/mcpb.js";
import { manifestOf } from "../support/app.js";

test("an archive's manifest does not name internal tools", async () => {
  const manifest = await manifestOf({ tools: { shown: { text: "a" }, hidden: { text: "b", internal: true } } });
  expect(mcpbManifest(manifest, "desk", []).tools.map(({ name }) => name)).toEqual(["shown"]);
});
