import { cpSync, existsSync, readdirSync, readFileSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { expect, test } from "vitest";
import { loadManifest } from "../../src/manifest/load.js";
import { ManifestMemory } from "../../src/manifest/memory.js";
import { features } from "../../src/node/features.js";
import { checkModules } from "../../src/node/modules/check.js";
import { Modules } from "../../src/node/modules/loader.js";
import { planCodegen } from "../../src/tooling/codegen/index.js";
import { PrintedTypes } from "../../src/tooling/codegen/printed.js";
import { hasErrors } from "../../src/util/diagnostic.js";
import { startDev } from "../support/playground.js";
import { CHECKOUT, project, write } from "../support/project.js";

// After any edits, what comes from caches must be what a copy of the project gives, which has none.

const SHARED = [
  { type: "integer" },
  { type: "integer", default: 1 },
  { properties: { deep: { type: "string", default: "a" } } },
  { properties: { deep: { type: "boolean" } }, description: "Other" },
];
const INPUTS = [{ type: "string" }, { type: "number", default: 2 }, { $ref: "Item" }, { $ref: "item" }];

const toolFile = (n, variant) => {
  const schema = { properties: { value: INPUTS[variant] } };
  return { tools: { [`t${n}`]: { input: schema, output: { ...schema }, handler: `handlers/t${n}.ts` } } };
};
const handler = (variant) => `export default () => ({ variant: ${variant} });`;
const FILES = {
  "manifest/server.yaml": { server: { name: "edited" } },
  "manifest/shared.yaml": { schemas: { Item: SHARED[0], item: SHARED[1] } },
  ...Object.fromEntries([0, 1, 2].map((n) => [`manifest/t${n}.yaml`, toolFile(n, n + 1)])),
  ...Object.fromEntries([0, 1, 2, 3].map((n) => [`handlers/t${n}.ts`, handler(0)])),
};

function rename(root, from, to) {
  if (existsSync(join(root, from))) renameSync(join(root, from), join(root, to));
}
function removeTool(root, n) {
  for (const name of [`t${n}`, `moved${n}`]) rmSync(join(root, `manifest/${name}.yaml`), { force: true });
}
function writeTool(root, n, content) {
  removeTool(root, n);
  write(root, { [`manifest/t${n}.yaml`]: content });
}

const EDITS = {
  tool: (root, n, variant) => writeTool(root, n, toolFile(n, variant)),
  rename: (root, n) => rename(root, `manifest/t${n}.yaml`, `manifest/moved${n}.yaml`),
  remove: removeTool,
  handler: (root, n, variant) => write(root, { [`handlers/t${n}.ts`]: handler(variant) }),
  // Both names give the type `Item`, so their order decides which is renamed.
  shared(root, n, variant) {
    const pairs = Object.entries({ Item: SHARED[n], item: SHARED[variant] });
    write(root, { "manifest/shared.yaml": { schemas: Object.fromEntries(n % 2 ? pairs.reverse() : pairs) } });
  },
};
/** Each with the edit that mends it. */
const BREAKS = {
  yaml: [(root, n) => writeTool(root, n, "tools: [\n"), EDITS.tool],
  syntax: [(root, n) => write(root, { [`handlers/t${n}.ts`]: "export default (" }), EDITS.handler],
  noExport: [(root, n) => write(root, { [`handlers/t${n}.ts`]: "export const other = 1;" }), EDITS.handler],
  noHandler: [(root, n) => rename(root, `handlers/t${n}.ts`, `handlers/gone${n}.ts`), EDITS.handler],
  noShared: [(root) => rmSync(join(root, "manifest/shared.yaml")), EDITS.shared],
};

function edits(seed, numRuns) {
  const index = fc.nat(3);
  const kind = fc.constantFrom(...Object.keys({ ...EDITS, ...BREAKS }));
  return fc
    .sample(fc.noBias(fc.tuple(kind, index, index)), { seed, numRuns })
    .flatMap(([name, n, variant]) => (BREAKS[name] ?? [EDITS[name]]).map((edit) => (root) => edit(root, n, variant)));
}

function copyOf(root) {
  const copy = project();
  cpSync(root, copy, { recursive: true, filter: (path) => !path.endsWith("manifest.gen.ts") });
  return copy;
}

async function outcome(root, { memory, printed } = {}) {
  const { manifest, diagnostics } = await loadManifest(root, features, undefined, { memory });
  if (hasErrors(diagnostics)) return { diagnostics };
  const modules = new Modules(root);
  const faults = await checkModules(modules, manifest.dependencies);
  const code = manifest.dependencies.map(({ path }) => modules.graph.closure(path).map(([, { code }]) => code));
  const { files } = await planCodegen(root, manifest, printed);
  return JSON.parse(JSON.stringify({ ...manifest, root: "", diagnostics, faults, code, files }));
}

test("the manifest, its types and its modules are those of a fresh run after each edit", async () => {
  const root = project(FILES);
  const lasting = { memory: new ManifestMemory(), printed: new PrintedTypes(root) };
  const kinds = new Set();
  for (const edit of edits(27, 40)) {
    edit(root);
    // A file's times are trusted only once the clock has ticked since it was written.
    await sleep(15);
    const fresh = await outcome(copyOf(root));
    expect(await outcome(root, lasting)).toEqual(fresh);
    expect(await outcome(root)).toEqual(fresh);
    kinds.add(fresh.faults?.[0]?.code ?? fresh.diagnostics[0]?.code ?? "sound");
  }
  expect([...kinds]).toEqual(expect.arrayContaining(["sound", "bad-module", "missing-export", "bad-ref"]));
});

function freeze(value) {
  if (typeof value === "object" && value !== null) Object.values(Object.freeze(value)).forEach(freeze);
}

test("no key of the format has a load change what is kept for the next", async () => {
  const folder = join(CHECKOUT, "test/format-1");
  const roots = readdirSync(folder)
    .map((name) => join(folder, name))
    .filter((root) => existsSync(join(root, "manifest")));
  expect(roots.length).toBeGreaterThan(20);
  class Frozen extends ManifestMemory {
    keep(cache, files, hasChanged) {
      freeze(files);
      return super.keep(cache, files, hasChanged);
    }
  }
  for (const root of roots) {
    const load = async (memory) =>
      JSON.parse(JSON.stringify(await loadManifest(root, features, undefined, { memory })));
    const [memory, plain] = [new Frozen(), await load()];
    expect([await load(memory), await load(memory)], root).toEqual([plain, plain]);
  }
});

async function served({ root, url }) {
  const { items, problems, failed } = await (await fetch(`${url}state`)).json();
  const results = [];
  for (const { name } of items) {
    const body = JSON.stringify({ kind: "tool", name, input: {}, answers: {} });
    const text = await (await fetch(`${url}call`, { method: "POST", body })).text();
    results.push(/variant\W+(\d)/.exec(text)?.[1] ?? text);
  }
  return { items, problems, failed, results, types: readFileSync(join(root, "handlers/manifest.gen.ts"), "utf8") };
}

async function loadedDev(root) {
  const dev = await startDev(root);
  await expect.poll(async () => (await (await fetch(`${dev.url}state`)).json()).revision).toBeGreaterThan(0);
  return dev;
}

test("after many edits, dev serves what a fresh one does", async () => {
  const dev = await loadedDev(project(FILES));
  for (const seed of [1, 2]) {
    for (const edit of edits(seed, 12)) {
      edit(dev.root);
      // Most edits then get a reload of their own. The outcome must be the same if they do not.
      await sleep(100);
    }
    // `dev` writes a stub for a missing handler, and may do so just as the edit that mends it lands.
    for (const n of [0, 1, 2, 3]) EDITS.handler(dev.root, n, seed);
    const fresh = await served(await loadedDev(copyOf(dev.root)));
    expect(fresh).toMatchObject({ problems: [], results: expect.arrayContaining([String(seed)]) });
    await expect.poll(() => served(dev)).toEqual(fresh);
  }
});
