import { readdirSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { expect, test } from "vitest";
import { builtPackages } from "../../src/cli/launch/built-package.js";
import { readDoc } from "../support/docs.js";
import { BIN, CHECKOUT, exec, project } from "../support/project.js";

const map = JSON.parse(readDoc("dist/bundle.cjs.map"));

test("the build lists each package that it carries, at the version that is locked", () => {
  const tools = readdirSync(join(CHECKOUT, "dist/packages")).flatMap(
    (name) => readDoc(`dist/packages/${name}`).match(/(?<=^\/\/ )node_modules\/.*/gm) ?? [],
  );
  const { packages } = JSON.parse(readDoc("package-lock.json"));
  const idOf = (folder) => `${folder.replace(/.*node_modules\//, "")}@${packages[folder].version}`;
  const carried = [...map.sources, ...tools]
    .map((path) => /node_modules\/(.*node_modules\/)?(@[^/]+\/)?[^/]+/.exec(path)?.[0])
    // A package's own source map may name what its authors built into it.
    .filter((folder) => folder in packages);
  expect(carried).toEqual(expect.arrayContaining(["node_modules/yaml", "node_modules/chokidar"]));
  const listed = readDoc("dist/BUILT-IN-PACKAGES.txt").trimEnd().split("\n");
  const inPages = ["node_modules/preact", "node_modules/react"];
  expect(listed).toEqual(expect.arrayContaining([...new Set([...carried, ...inPages])].map(idOf)));
  expect(Object.keys(packages).map(idOf)).toEqual(expect.arrayContaining(listed));
});

test("the SDKs keep their own validators and Node's AbortController", () => {
  expect(map.sources.filter((path) => /sdk.*ajv-provider|core-internal.*ajvProvider/.test(path))).toHaveLength(2);
  expect(readDoc("dist/bundle.cjs").match(/AbortController\d+|class AbortController|AbortController=/)).toBeNull();
});

test("with --enable-source-maps, a stack names toolsheet's own source", async () => {
  const root = project({
    "manifest/a.yaml": { setup: "setup.ts" },
    "setup.ts": "export default () => { console.error(new Error().stack); };",
  });
  const { stderr } = await exec(process.execPath, ["--enable-source-maps", BIN, "serve", "--root", root]);
  const [, file, line] = /(src.app.[\w/\\-]+\.ts):(\d+)/.exec(stderr);
  expect(readDoc(file).split("\n")[line - 1]).toMatch(/setup/i);
});

test("the library imports the installed packages, and has source maps", () => {
  expect(readDoc("dist/lib/mcp/legacy.js")).toContain('from "@modelcontextprotocol/sdk/server/index.js"');
  expect(JSON.parse(readDoc("dist/lib/mcp/legacy.js.map")).sourcesContent).toEqual([readDoc("src/mcp/legacy.ts")]);
});

test.each([
  'export default () => "default"; export const named = "named";',
  'module.exports = Object.assign(() => "default", { named: "named" });',
])("a package that is built in keeps its exports: %s", async (text) => {
  const root = project({
    "package.json": '{ "type": "module" }',
    "main.ts": 'import run, { named } from "tool"; console.log(run(), named);',
    [text.startsWith("export") ? "tool.mjs" : "tool.cjs"]: text,
  });
  function setup(builder) {
    const built = builtPackages(builder);
    builder.onResolve({ filter: /^tool$/ }, () => built("./tool.cjs"));
  }
  const options = { absWorkingDir: root, bundle: true, platform: "node", format: "cjs" };
  await build({
    ...options,
    entryPoints: [text.startsWith("export") ? "tool.mjs" : "tool.cjs"],
    outfile: "out/tool.cjs",
  });
  await build({ ...options, entryPoints: ["main.ts"], outfile: "out/main.cjs", plugins: [{ name: "tools", setup }] });
  expect((await exec(process.execPath, ["out/main.cjs"], { cwd: root })).stdout).toBe("default named\n");
});
