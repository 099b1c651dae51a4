import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { createTar } from "nanotar";
import { expect, test } from "vitest";
import { blocksOf, readDoc } from "../support/docs.js";
import { project } from "../support/project.js";
import { run } from "./recipe.js";

const { version, scripts } = JSON.parse(readDoc("package.json"));
const TARBALL = `toolsheet-${version}.tgz`;
const [replace] = blocksOf(readDoc("CHANGELOG.md").replace(/^ +/gm, ""), "sh");

/** Stands in for a release. It has no dependencies, so npm needs no registry. */
const pack = (description) =>
  gzipSync(createTar([{ name: "package/package.json", data: JSON.stringify({ name: "toolsheet", ...description }) }]));

test("the changelog's commands replace the copy in vendor/, in package.json and in the lockfile", async () => {
  const downloads = project({ [TARBALL]: pack({ version, scripts }) });
  const root = project({
    "vendor/toolsheet-0.2.0.tgz": pack({ version: "0.2.0" }),
    "package.json": JSON.stringify({ dependencies: { toolsheet: "file:vendor/toolsheet-0.2.0.tgz" } }),
  });
  await run(root, `npm install\n${replace.replace("/path/to", downloads)}\nnpm ci`);

  const read = (path) => JSON.parse(readFileSync(join(root, path), "utf8"));
  expect(readdirSync(join(root, "vendor"))).toEqual([TARBALL]);
  expect(read("package.json").dependencies).toEqual({ toolsheet: `file:vendor/${TARBALL}` });
  expect(read("node_modules/toolsheet/package.json").version).toBe(version);
});
