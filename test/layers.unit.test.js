import { readdirSync, readFileSync } from "node:fs";
import { join, posix } from "node:path";
import { expect, test } from "vitest";
import { CHECKOUT } from "./support/project.js";

/** A folder may import only those before it. */
const LAYERS = ["util", "api", "schema", "manifest", "app", "bindings", "mcp", "extensions", "node", "tooling", "cli"];

const files = readdirSync(join(CHECKOUT, "src"), { recursive: true })
  .map((file) => file.replaceAll("\\", "/"))
  .filter((file) => /\.tsx?$/.test(file));

/** Type-only and dynamic imports count too. A relative target is given as its file in src/. */
const imports = files.flatMap((file) => {
  const source = readFileSync(join(CHECKOUT, "src", file), "utf8");
  return [...source.matchAll(/(?:from |import\()"([^"]+)"/g)].map(([, name]) => {
    const stem = posix.join(posix.dirname(file), name).replace(/\.js$/, "");
    const local = name.startsWith(".") && [`${stem}.ts`, `${stem}.tsx`].find((path) => files.includes(path));
    return { file, target: local || name, isLocal: Boolean(local) };
  });
});
const localImports = imports.filter(({ isLocal }) => isLocal);
const importersOf = (prefix) => [
  ...new Set(imports.filter(({ target }) => target.startsWith(prefix)).map(({ file }) => file)),
];

test("each layer imports only those below it", () => {
  const rank = (file) => (file.includes("/") ? LAYERS.indexOf(file.split("/")[0]) : undefined);
  expect(files.filter((file) => rank(file) === -1)).toEqual([]);
  const upward = localImports.filter(({ file, target }) => rank(target) > rank(file));
  expect(upward).toEqual([]);
});

test("no file imports itself through others", () => {
  const cleared = new Set();
  const circles = [];
  function visit(file, trail) {
    if (trail.includes(file)) return circles.push([...trail.slice(trail.indexOf(file)), file].join(" > "));
    if (cleared.has(file)) return;
    for (const { target } of localImports.filter((item) => item.file === file)) visit(target, [...trail, file]);
    cleared.add(file);
  }
  for (const file of files) visit(file, []);
  expect([circles, localImports.length > files.length]).toEqual([[], true]);
});

test("an extension is imported only by its line in the index", () => {
  const folderOf = (file) => /^extensions\/\w+\//.exec(file)?.[0];
  const outside = localImports.filter(({ file, target }) => folderOf(target) && folderOf(target) !== folderOf(file));
  expect(new Set(outside.map(({ file }) => file))).toEqual(new Set(["extensions/index.ts"]));
});

test("the SDKs' servers stay in mcp/, and SDK 1.x in its own adapter", () => {
  expect(importersOf("@modelcontextprotocol/sdk")).toEqual(["mcp/legacy.ts"]);
  expect(importersOf("@modelcontextprotocol/server").filter((file) => !file.startsWith("mcp/"))).toEqual([]);
});

const BINDING = String.raw`(?:\w+\??\.)*binding(?:\??\.key)?`;
const PRYING = [
  String.raw`\b${BINDING} [!=]== ["A-Z]`,
  String.raw`" [!=]== ${BINDING}\b`,
  String.raw`(?:\.includes|\.has|switch )\(${BINDING}\)`,
  String.raw`\w\[(?:\w+\.)*binding\]`,
  String.raw`\b(?:valueAt|isObject|own|String)\((?:\w+\.)*spec\b`,
  String.raw`\bspec(?:\??\.\w| as )`,
].map((pattern) => new RegExp(pattern));
const pries = (line) => PRYING.some((pattern) => pattern.test(line));

test("only bindings/ tests a binding's name or looks inside its spec", () => {
  const samples = [
    'step.binding !== "sql"',
    '"sql" === entry.action.binding',
    '["file", "folder"].includes(binding)',
    "switch (action.binding) {",
    "TYPES[action.binding]",
    'valueAt(action.spec, ["source"])',
    "const { one } = spec as SqlSpec;",
  ];
  expect(samples.filter((line) => !pries(line))).toEqual([]);

  // The importers write YAML for particular bindings, which is their job.
  const outside = files.filter((file) => !/^(bindings|tooling\/import)\//.test(file));
  const found = outside.flatMap((file) =>
    readFileSync(join(CHECKOUT, "src", file), "utf8")
      .split("\n")
      .filter((line) => !/^\s*(import |\/\/|\/?\*)/.test(line) && pries(line))
      .map((line) => `${file}: ${line.trim()}`),
  );
  expect(found).toEqual([]);
});
