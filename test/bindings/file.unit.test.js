import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { loadManifest } from "../../src/manifest/load.js";
import { features } from "../../src/node/features.js";
import { appOf, said } from "../support/app.js";
import { project, write } from "../support/project.js";

const ABSENT = expect.stringMatching(/^error: There is no file/);

test.each([
  ["site/${input.v}", "a.txt", "open"],
  ["site/${input.v}", "sub/../a.txt", "open"],
  ["site/${input.v}", ".env.production", ABSENT],
  ["site/${input.v}", "./sub/../.env.production", ABSENT],
  ["site/${input.v}", ".git/config", ABSENT],
  ["site/${input.v}", "link.txt", ABSENT],
  ["site/${input.v}.production", ".env", ABSENT],
  ["site/${input.v}.env.production", "sub/../", ABSENT],
  ["site/${input.v}/.gitignore", "sub", "ignored"],
  ["site/.env.${input.v}", "production", "private"],
  ["site/.env.${input.v}", "x/../.git/config", ABSENT],
  ["site/.git/${input.v}", "config", "remote"],
])("a hidden name is read only if the author wrote its dot: %s with %s", async (file, v, expected) => {
  const input = { required: ["v"], properties: { v: { type: "string" } } };
  const files = {
    "site/a.txt": "open",
    "site/.env.production": "private",
    "site/.git/config": "remote",
    "site/sub/.gitignore": "ignored",
  };
  const root = write(project({ "manifest/a.yaml": { tools: { t: { input, file } } } }), files);
  symlinkSync(".env.production", join(root, "site/link.txt"));
  const { manifest } = await loadManifest(root, features);
  const { call } = await appOf({ tools: { t: { text: "" } } }, {}, { manifest });
  expect(said(await call("t", { v }))).toEqual(expected);
});
