import { existsSync, lstatSync, readdirSync } from "node:fs";
import { isBuiltin } from "node:module";
import { join } from "node:path";
import { build } from "esbuild";
import { expect, test } from "vitest";
import { readDoc } from "./support/docs.js";
import { CHECKOUT } from "./support/project.js";

const { dependencies, peerDependencies, files } = JSON.parse(readDoc("package.json"));

/**
 * As `du` counts on ext4: whole blocks, one for a folder, and a file with several hard links once, as esbuild's program
 * has. The packages inside a package count by themselves.
 */
function diskSize(paths) {
  const sizes = new Map();
  for (const path of paths) {
    const stats = lstatSync(path);
    sizes.set(stats.ino, stats.isDirectory() ? 4096 : Math.ceil(stats.size / 4096) * 4096);
    const names = stats.isDirectory() ? readdirSync(path).filter((name) => name !== "node_modules") : [];
    paths.push(...names.map((name) => join(path, name)));
  }
  return [...sizes.values()].reduce((sum, size) => sum + size);
}

test("an install of the locked packages stays within 150 MB", () => {
  const installed = Object.entries(JSON.parse(readDoc("package-lock.json")).packages)
    .filter(([path, { dev, devOptional }]) => path && !dev && !devOptional && existsSync(join(CHECKOUT, path)))
    .map(([path]) => path);
  expect(installed).toEqual(expect.arrayContaining(Object.keys(dependencies).map((name) => `node_modules/${name}`)));
  const bytes = diskSize([...installed, ...files].map((path) => join(CHECKOUT, path)));
  expect(bytes / 1e6).toBeLessThanOrEqual(150);
});

// A checkout has the development packages too, so no other test would miss one that users lack.
test("the built files import each declared package, and no other", async () => {
  const { metafile } = await build({
    entryPoints: ["index.js", "bundle.cjs", "sqlite-worker.js", "duckdb-worker.js"].map((name) => `dist/${name}`),
    absWorkingDir: CHECKOUT,
    bundle: true,
    platform: "node",
    format: "esm",
    packages: "external",
    external: ["./packages/*"],
    outdir: "unused",
    write: false,
    metafile: true,
    logLevel: "silent",
  });
  const imported = Object.values(metafile.inputs)
    .flatMap(({ imports }) => imports.filter(({ external }) => external))
    .flatMap(({ path }) => (isBuiltin(path) || /^[.<]/.test(path) ? [] : /^(@[^/]+\/)?[^/]+/.exec(path)[0]));
  expect([...new Set(imported)].sort()).toEqual(Object.keys({ ...dependencies, ...peerDependencies }).sort());
});
