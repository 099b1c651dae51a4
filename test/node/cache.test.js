import { cpSync, readdirSync, readFileSync, renameSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { LEGACY, textOf, Wire } from "../support/clients.js";
import { project, toolsheet, write } from "../support/project.js";

const FILES = {
  "manifest/a.yaml":
    "tools:\n  a: { input: { properties: { n: { $ref: N } } }, handler: handlers/a.ts }\n  b: { handler: handlers/b.ts }",
  "manifest/shared.yaml": "schemas: { N: { type: integer, default: 1 } }",
  "handlers/a.ts":
    'import { next } from "./lib/count.js";\nimport word from "word";\nexport default ({ n }) => [n, word, next()];',
  "handlers/b.ts": 'export default async () => (await import("./lib/count")).next();',
  "handlers/lib/count.ts": "let count = 0;\nexport const next = () => ++count;",
  "node_modules/word/index.js": 'module.exports = "one";',
};

/** Both handlers share one counter, if they share its module. */
async function answers(root, cache) {
  const wire = await Wire.open(LEGACY, root, { env: { TOOLSHEET_CACHE: cache } });
  const texts = [textOf(await wire.call("a")), textOf(await wire.call("b"))];
  wire.child.stdin.end();
  await wire.exited;
  return texts.join(" ");
}

const filesIn = (cache) =>
  readdirSync(cache, { recursive: true })
    .map((path) => join(cache, path))
    .filter((path) => statSync(path).isFile());
// V8's code cache belongs to toolsheet itself, and grows as more of it is used.
const inodes = (cache) =>
  filesIn(cache)
    .filter((path) => !path.includes("/code-"))
    .map((path) => statSync(path).ino);

async function warmProject() {
  const [root, cache] = [project(FILES), project()];
  // A file's times are trusted only once the clock has ticked since it was written.
  await sleep(50);
  await toolsheet(root, ["codegen"], { env: { TOOLSHEET_CACHE: cache } });
  return [root, cache];
}

test("codegen warms everything, and an edit recompiles only that file", async () => {
  const [root, cache] = await warmProject();
  const before = inodes(cache);
  expect([await answers(root, cache), before.length, inodes(cache)]).toEqual(['[1,"one",1] 2', 5, before]);
  write(root, { "handlers/lib/count.ts": "let count = 5;\nexport const next = () => ++count;" });
  expect(await answers(root, cache)).toBe('[1,"one",6] 7');
  expect(inodes(cache).filter((inode, index) => inode !== before[index])).toHaveLength(1);
});

test("a copy of the project in the same place, as in a container image, finds the caches warm", async () => {
  const [root, cache] = await warmProject();
  const before = inodes(cache);
  renameSync(root, `${root}-built`);
  cpSync(`${root}-built`, root, { recursive: true });
  expect([await answers(root, cache), inodes(cache)]).toEqual(['[1,"one",1] 2', before]);
});

test("no edit is missed: same size and time, a shared schema, a moved module or a changed package", async () => {
  const [root, cache] = await warmProject();
  const { atime, mtime } = statSync(join(root, "manifest/shared.yaml"));
  write(root, {
    "manifest/shared.yaml": FILES["manifest/shared.yaml"].replace("1", "2"),
    "node_modules/word/package.json": '{ "main": "two.js" }',
    "node_modules/word/two.js": 'module.exports = "two";',
    "node_modules/word/index.js": "",
  });
  utimesSync(join(root, "manifest/shared.yaml"), atime, mtime);
  renameSync(join(root, "handlers/lib/count.ts"), join(root, "handlers/lib/count.js"));
  expect(await answers(root, cache)).toBe('[2,"two",1] 2');
});

test("a damaged cache changes no answer", async () => {
  const [root, cache] = await warmProject();
  for (const damage of [
    (text) => text.slice(0, 90),
    (text) => text.replace(/"default":1|count = 0/g, (found) => `${found.slice(0, -1)}9`),
    () => "",
  ]) {
    for (const file of filesIn(cache)) writeFileSync(file, damage(readFileSync(file, "utf8")));
    expect(await answers(root, cache)).toBe('[1,"one",1] 2');
  }
});

test("a cache that cannot be written, or that many servers write at once, changes no answer", async () => {
  const root = project(FILES);
  const [blocked, contested] = [join(root, "manifest/a.yaml/cache"), project()];
  const all = await Promise.all([blocked, ...Array(5).fill(contested)].map((cache) => answers(root, cache)));
  expect(all).toEqual(Array(6).fill('[1,"one",1] 2'));
});

test("a change to a package's main, or to the tsconfig.json that another extends, is not missed", async () => {
  const root = project({
    ...FILES,
    "handlers/b.ts": "class A { field; } export default () => Object.keys(new A());",
    "tsconfig.json": '{ "extends": "./base.json" }',
    "base.json": "{}",
    "node_modules/word/package.json": '{ "main": "index.js" }',
    "node_modules/word/two.js": 'module.exports = "two";',
  });
  const cache = project();
  expect(await answers(root, cache)).toBe('[1,"one",1] ["field"]');
  write(root, {
    "node_modules/word/package.json": '{ "main": "two.js" }',
    "base.json": '{ "compilerOptions": { "useDefineForClassFields": false } }',
  });
  expect(await answers(root, cache)).toBe('[1,"two",1] []');
});
