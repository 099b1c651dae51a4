import { cpSync, existsSync, mkdirSync, readdirSync, realpathSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { describe, expect, onTestFinished, test } from "vitest";
import { loadProject } from "../../dist/index.js";
import { LEGACY, serveTools, textOf, Wire } from "../support/clients.js";
import { NODE, projectOf, TYPESCRIPT, toolName } from "../support/modules.js";
import { BIN, CHECKOUT, diagnosticsOf, exec, project, toolsheet, write } from "../support/project.js";

const CASES = { ...TYPESCRIPT, ...NODE };
const expectedOf = (cases) =>
  Object.fromEntries(Object.entries(cases).map(([title, [, answer]]) => [title, JSON.stringify(answer)]));

async function answersOf(cases, call) {
  const answers = {};
  for (const title of Object.keys(cases)) answers[title] = textOf(await call(toolName(title)));
  return answers;
}

async function expectEveryAnswer(wire) {
  expect(await answersOf(CASES, (name) => wire.call(name))).toEqual(expectedOf(CASES));
  // No warning, and nothing of a child's on the protocol's stream.
  await expect.poll(() => wire.stderr.replace("toolsheet: reloaded\n", "")).toBe("from the child\n".repeat(4));
  expect(wire.noise).toEqual([]);
}

describe("every kind of module loads", () => {
  test("in serve, with no cache and then with one", async () => {
    const root = projectOf(CASES);
    await expectEveryAnswer(await Wire.open(LEGACY, root));
    await expectEveryAnswer(await Wire.open(LEGACY, root));
  });

  test("after a reload", async () => {
    const root = projectOf(CASES);
    const wire = await Wire.open(LEGACY, root, { args: ["--watch"] });
    await wire.call("enums");
    write(root, { ".env": "A=1" });
    await expect.poll(() => wire.stderr).toContain("reloaded");
    await expectEveryAnswer(wire);
  });

  test("in check and test", async () => {
    const root = projectOf(CASES);
    expect(await diagnosticsOf(root)).toEqual([]);
    const tests = { enums: { expect: [0, "X", "y"] } };
    write(root, { "manifest/b.yaml": { tools: { tested: { description: "A", handler: "enums/main.ts", tests } } } });
    expect(await toolsheet(root, ["test"])).toMatchObject({ status: 0, stderr: "" });
  });

  test("in a bundle that has no project, compiler or cache", async () => {
    const [root, out] = [projectOf(CASES), project()];
    const { entry, notes } = JSON.parse((await toolsheet(root, ["bundle", "--json", "--out", out])).stdout);
    rmSync(join(realpathSync(root), ".."), { recursive: true });
    expect([notes, readdirSync(out, { recursive: true }).filter((path) => /esbuild/.test(path))]).toEqual([[], []]);
    const env = { TOOLSHEET_CACHE: join(entry, "nowhere") };
    await expectEveryAnswer(await Wire.open(LEGACY, root, { command: [process.execPath, entry], env }));
  });

  test("in the library, inside a test runner", async () => {
    // The library leaves stdout and source maps to the app.
    const { fork, "a stack trace": stack, ...cases } = CASES;
    const loaded = await loadProject({ root: projectOf(cases) });
    onTestFinished(loaded.close);
    expect(await answersOf(cases, loaded.callTool)).toEqual(expectedOf(cases));
  });
});

test.each([
  ["a file", 'import word from "./word.js";', { "word.ts": 'export default "here";' }],
  [
    "a package",
    'import word from "word";',
    {
      "node_modules/word/package.json": '{ "exports": "./main.mjs" }',
      "node_modules/word/main.mjs": 'export default "here";',
    },
  ],
  ["an export", 'import { word } from "./empty.js";', { "empty.ts": 'export const word = "here";' }],
  ["sound code", 'import word from "./broken.js";', { "broken.ts": 'export default "here";' }],
  [
    "a file that it reads as it loads",
    'import { readFileSync } from "node:fs"; const word = readFileSync(new URL("word.txt", import.meta.url), "utf8");',
    { "word.txt": "here" },
  ],
])("a handler that lacked %s works once that is supplied, and shares its state", async (_, lines, mend) => {
  const files = {
    "count.ts": "let count = 0; export const next = () => ++count;",
    "other.ts": 'export { next as default } from "./count.js";',
    "needy.ts": `${lines} export { word };`,
    "main.ts":
      'import { next } from "./count.js"; import { word } from "./needy.js"; export default () => word + next();',
    "empty.ts": "export {};",
    "broken.ts": "export default (",
    "node_modules/.keep": "",
  };
  const { root, call } = await serveTools({ main: { handler: "main.ts" }, other: { handler: "other.ts" } }, { files });
  const failed = expect.stringMatching(/^error: /);
  expect([await call("other"), await call("main"), await call("main")]).toEqual(["1", failed, failed]);
  write(root, mend);
  expect([await call("main"), await call("other")]).toEqual(["here2", "3"]);
});

test("a failed import() inside a handler works once what it lacked is supplied", async () => {
  const files = {
    "main.ts": 'let calls = 0; export default async () => ++calls + (await import("./late.js")).word;',
    "late.ts": 'export * from "./middle.js";',
    "middle.ts": 'export * from "./word.js";',
  };
  const { root, call } = await serveTools({ main: { handler: "main.ts" } }, { files });
  expect(await call("main")).toMatch(/^error: .*word\.js/);
  write(root, { "word.ts": 'export const word = "here";' });
  expect(await call("main")).toBe("2here");
});

test("a native addon loads", async () => {
  const files = {
    "main.ts":
      'import Database from "libsql"; export default () => new Database(":memory:").prepare("select 7 as n").get().n;',
    "node_modules/.keep": "",
  };
  const { root, call } = await serveTools({ main: { handler: "main.ts" } }, { files });
  symlinkSync(join(CHECKOUT, "node_modules/libsql"), join(root, "node_modules/libsql"), "junction");
  expect(await call("main")).toBe("7");
});

test("check finds faults in imports without running any code", async () => {
  const run = 'require("node:fs").writeFileSync(import.meta.dirname + "/ran", "");';
  const root = project({
    "manifest/a.yaml": {
      tools: Object.fromEntries(
        ["a.ts#absent", "b.ts", "c.ts"].map((handler) => [handler[0], { description: "A tool.", handler }]),
      ),
    },
    "a.ts": `${run} export default () => import("optional");`,
    "b.ts": `${run}\nimport x from "absent"; export default x;`,
    "c.ts": 'export { default } from "./bad.cjs";',
    "bad.cjs": "\nexports.a = (;",
  });
  expect(await diagnosticsOf(root)).toMatchObject([
    { code: "bad-module", file: "b.ts", line: 2, column: 15, message: 'Could not resolve "absent"' },
    { code: "bad-module", file: "bad.cjs", line: 2, column: 14 },
    { code: "missing-export", file: "manifest/a.yaml" },
  ]);
  expect(existsSync(join(root, "ran"))).toBe(false);
});

test("a file of a package is found by Node's rules alone", async () => {
  const root = project({
    ...HELLO,
    "handlers/hi.ts": 'export { default } from "both/a";',
    "node_modules/both/a.js": 'module.exports = () => "built";',
    "node_modules/both/a.ts": 'export default () => "source";',
  });
  expect(await diagnosticsOf(root)).toMatchObject([{ code: "bad-module", message: 'Could not resolve "both/a"' }]);
  write(root, { "handlers/hi.ts": 'export { default } from "both/a.js";' });
  expect((await toolsheet(root, ["call", "hi"])).stdout).toBe("built\n");
});

test("an alias of a tsconfig.json whose base is missing fails with that cause, until the base is there", async () => {
  const root = project({
    ...HELLO,
    "tsconfig.json": JSON.stringify({ extends: "base", compilerOptions: { paths: { "@/*": ["./lib/*"] } } }),
    "handlers/hi.ts": 'export { default } from "@/hi.js";',
    "lib/hi.ts": HELLO["handlers/hi.ts"],
  });
  const cause = expect.stringMatching(/tsconfig\.json do not apply: File 'base' not found/);
  expect(await diagnosticsOf(root)).toMatchObject([{ code: "bad-module", file: "handlers/hi.ts", message: cause }]);
  expect((await toolsheet(root, ["call", "hi"])).stderr).toEqual(cause);
  write(root, { "node_modules/base/tsconfig.json": "{}" });
  expect((await toolsheet(root, ["call", "hi"])).stdout).toBe("hi\n");
});

test.each(["package.json", "tsconfig.json"])("a broken %s is reported by its name", async (file) => {
  const root = project({ ...HELLO, [file]: '{ "a": ' });
  expect(await diagnosticsOf(root)).toMatchObject([{ code: "bad-module", file }]);
  expect((await toolsheet(root, ["call", "hi"])).stderr).toContain(file);
});

const HELLO = {
  "manifest/a.yaml": {
    server: { name: "hello" },
    tools: { hi: { description: "A tool.", handler: "handlers/hi.ts" } },
  },
  "handlers/hi.ts": 'export default (): string => "hi";',
};

test("a handler that throws in a bundle is logged at its own file and line", async () => {
  const root = project({
    ...HELLO,
    "handlers/hi.ts": 'type A = 1;\n\nexport default () => {\n  throw new Error("no");\n};',
  });
  const { entry } = JSON.parse((await toolsheet(root, ["bundle", "--json"])).stdout);
  const wire = await Wire.open(LEGACY, root, { command: [process.execPath, entry] });
  await wire.call("hi");
  await expect.poll(() => wire.stderr).toMatch(/project.[^/]+.handlers.hi\.ts:4:9/);
});

test("a bundle compiles what --include names, and leaves out the rest", async () => {
  const root = project({
    ...HELLO,
    "handlers/hi.ts": `const load = (name) => import(["..", name, "a.js"].join("/")).then((a) => a.default, (error) => error.code);
      export default async () => [await load("plugins"), await load("left")];`,
    "plugins/a.ts": "enum E { A } export default E[0];",
    "left/a.ts": "",
  });
  const { entry } = JSON.parse((await toolsheet(root, ["bundle", "--json", "--include", "plugins"])).stdout);
  const wire = await Wire.open(LEGACY, root, { command: [process.execPath, entry] });
  expect(textOf(await wire.call("hi"))).toBe('["A","ERR_MODULE_NOT_FOUND"]');
});

test.each([
  ["behind a link to its folder", "handlers/hi.ts", "src", "handlers"],
  ["that is a link", "hi.ts", "src/hi.ts", "hi.ts"],
  ["in a package", "node_modules/p/hi.js"],
])("a bundle has a handler %s", async (_, handler, target, link) => {
  const code = 'import word from "./word"; export default () => word;';
  const root = project({
    "manifest/a.yaml": { server: { name: "hello" }, tools: { hi: { description: "A tool.", handler } } },
    "src/hi.ts": code,
    "src/word.ts": 'export default "hi";',
    "node_modules/p/package.json": '{ "name": "p" }',
    "node_modules/p/hi.js": code,
    "node_modules/p/word.js": 'export default "hi";',
  });
  if (link) symlinkSync(join(root, target), join(root, link));
  const { entry } = JSON.parse((await toolsheet(root, ["bundle", "--json", "--out", project()])).stdout);
  rmSync(join(root, "src"), { recursive: true });
  expect(textOf(await (await Wire.open(LEGACY, root, { command: [process.execPath, entry] })).call("hi"))).toBe("hi");
});

test("a bundle says that it leaves what a computed path names outside the root", async () => {
  const top = project({
    "app/manifest/a.yaml": HELLO["manifest/a.yaml"],
    "app/handlers/hi.ts": "export default ({ name }) => import(`../../words/${name}.json`);",
    "words/en.json": "1",
  });
  const { notes } = JSON.parse((await toolsheet(join(top, "app"), ["bundle", "--json"])).stdout);
  expect(notes).toEqual([expect.stringMatching(/^handlers.hi.ts names files outside the root/)]);
});

test("a bundle carries no JSON for a comment, or for a path that could be anything", async () => {
  const root = project({
    ...HELLO,
    "handlers/hi.ts": 'import "./old.cjs"; export default ({ name }) => import(`./${name}`);',
    "handlers/old.cjs": '// require("../" + name + ".json")\nexports.a = 1;',
    "handlers/key.json": "{}",
    "key.json": "{}",
  });
  const { folder } = JSON.parse((await toolsheet(root, ["bundle", "--json"])).stdout);
  const paths = readdirSync(folder, { recursive: true });
  expect(paths.filter((path) => /(key\.json|old\.cjs)$/.test(path))).toEqual([expect.stringMatching(/old\.cjs$/)]);
});

test("a handler can register hooks, and import a rewritten file anew", async () => {
  const files = {
    "package.json": '{ "type": "module" }',
    "hooks.js": `export const load = (url, context, next) =>
      url.endsWith(".txt") ? { format: "module", source: "export default 7", shortCircuit: true } : next(url, context);`,
    "hooked.ts": `import { register } from "node:module"; register("./hooks.js", import.meta.url);
      export default async () => (await import("./a.txt")).default;`,
    "a.txt": "",
    "made.js": "export default 1;",
    "anew.js": `import { writeFileSync } from "node:fs"; import old from "./made.js";
      writeFileSync(new URL("made.js", import.meta.url), "export default 2;");
      export default async () => [old, (await import("./made.js?v=2")).default];`,
  };
  const tools = { anew: { handler: "anew.js" }, hooked: { handler: "hooked.ts" } };
  const { call } = await serveTools(tools, { files });
  expect([await call("anew"), await call("hooked")]).toEqual(["[1,2]", "7"]);
});

test("a user with no home is served", async () => {
  // Only root can become a user with no passwd entry. For such a user, this is what the call does.
  const noEntry = project({
    "preload.cjs": 'require("node:os").homedir = () => { throw new Error("uv_os_homedir returned ENOENT"); };',
  });
  const root = project(HELLO);
  const env = { HOME: undefined, TOOLSHEET_CACHE: undefined };
  const command = [process.execPath, "--require", join(noEntry, "preload.cjs"), BIN, "serve", "--root", root];
  const wire = await Wire.open(LEGACY, root, { command, env });
  expect([textOf(await wire.call("hi")), wire.stderr]).toEqual(["hi", ""]);
});

describe("the library", () => {
  const COUNTER = {
    "manifest/a.yaml": { tools: { count: { handler: "count.ts" } } },
    "count.ts": 'import { next } from "./state.mjs"; export default (): number => next();',
    "state.mjs": "let count = 0; export const next = () => ++count;",
  };

  /** A project with toolsheet installed in it. */
  function app(files) {
    const root = project(files);
    mkdirSync(join(root, "node_modules"), { recursive: true });
    symlinkSync(CHECKOUT, join(root, "node_modules/toolsheet"), "junction");
    return root;
  }

  test("gives each project its own modules, and leaves the app's to Node", async () => {
    const root = app({
      ...COUNTER,
      "data.json": "1",
      "plain.cjs": "module.exports = typeof require.cache;",
      "app.mjs": `import { loadProject } from "toolsheet";
        const [a, b] = [await loadProject(), await loadProject()];
        const seen = [];
        for (const loaded of [a, a, b]) seen.push((await loaded.callTool("count")).content[0].text);
        seen.push((await import("./state.mjs")).next(), (await import("./plain.cjs")).default);
        for (const path of ["./count.js", "./state", "./data.json"]) seen.push(await import(path).catch(() => "refused"));
        console.log(seen.join());`,
    });
    expect(await exec(process.execPath, ["app.mjs"], { cwd: root })).toEqual({
      status: 0,
      stdout: "1,2,1,1,object,refused,refused,refused\n",
      stderr: "",
    });
  });

  /** A program that prints what the tool gives, through each of these copies of toolsheet. */
  const counting = (...copies) => `for (const copy of ${JSON.stringify(copies)}) {
    const loaded = await (await import(copy)).loadProject();
    console.log((await loaded.callTool("count")).content[0].text);
  }`;

  test("works beside another installed copy", async () => {
    const root = app({ ...COUNTER, "app.mjs": counting("toolsheet", "./copy/dist/index.js", "toolsheet") });
    for (const path of ["dist", "package.json"])
      cpSync(join(CHECKOUT, path), join(root, "copy", path), { recursive: true });
    symlinkSync(join(CHECKOUT, "node_modules"), join(root, "copy/node_modules"), "junction");
    expect((await exec(process.execPath, ["app.mjs"], { cwd: root })).stdout).toBe("1\n1\n1\n");
  });

  test.each(["Bun", "Deno"])("says that a handler needs Node where the runtime is %s", async (name) => {
    const root = app({
      ...COUNTER,
      "app.mjs": `process.versions.${name.toLowerCase()} = "1";${counting("toolsheet")}`,
    });
    expect((await exec(process.execPath, ["app.mjs"], { cwd: root })).stderr).toContain(
      `Handlers need Node's module hooks, and this is ${name}.`,
    );
  });

  test("loads where Node's guards are missing, and says that stdio needs Node", async () => {
    // Deno's `node:module` has no such export, so importing it by name fails before any of our code runs.
    const bare = `data:text/javascript,const m = process.getBuiltinModule("module"); export default m; export const { createRequire, isBuiltin } = m;`;
    const root = app({
      "manifest/a.yaml": { tools: { hi: { text: "hi" } } },
      "hook.mjs": `export const resolve = (name, context, next) => next(name === "node:module" ? ${JSON.stringify(bare)} : name);`,
      "app.mjs": `process.versions.deno = "2";
        process.getBuiltinModule("module").register("./hook.mjs", import.meta.url);
        const project = await (await import("toolsheet")).loadProject();
        console.log((await project.callTool("hi")).content[0].text);
        try { await project.serveStdio(); } catch (error) { console.log(error.message); }`,
    });
    const { stdout, stderr } = await exec(process.execPath, ["app.mjs"], { cwd: root });
    expect(stdout, stderr).toBe("hi\nServing stdio needs Node, and this is Deno. Run it with Node.\n");
  });

  test("does not show a handler's source when another hook quotes it", async () => {
    const root = app({
      ...COUNTER,
      "manifest/b.yaml": { tools: { other: { handler: "other.ts" } } },
      "other.ts": "export default () => 'trade secret';",
      "hook.mjs": `export function resolve(name, context, next) {
        if (name.startsWith("toolsheet-")) throw new Error(name);
        return next(name, context);
      }`,
      "app.mjs": `import module from "node:module"; import { loadProject } from "toolsheet"; import * as hook from "./hook.mjs";
        const loaded = await loadProject();
        await loaded.callTool("count");
        if (module.registerHooks) module.registerHooks(hook);
        else module.register("./hook.mjs", import.meta.url);
        console.log((await loaded.callTool("other")).content[0].text);`,
    });
    const { stdout, stderr } = await exec(process.execPath, ["app.mjs"], { cwd: root });
    expect(stderr).toContain("Another module hook refused");
    expect(stdout + stderr).not.toContain("trade secret");
  });

  test("gives each project its own CommonJS modules, as they are when it loads them", async () => {
    const root = app({
      "manifest/a.yaml": { tools: { count: { handler: "count.js" } } },
      "count.js": 'const state = require("./state.js"); module.exports = () => ++state.count;',
      "state.js": "exports.count = 0;",
      "app.mjs": `import { writeFileSync } from "node:fs"; import { loadProject } from "toolsheet";
        const count = async (loaded) => (await loaded.callTool("count")).content[0].text;
        const [a, b, c] = [await loadProject(), await loadProject(), await loadProject()];
        const seen = [await count(a), await count(b), await count(a)];
        writeFileSync("state.js", "exports.count = 10;");
        console.log([...seen, await count(c)].join());`,
    });
    expect((await exec(process.execPath, ["app.mjs"], { cwd: root })).stdout).toBe("1,1,2,11\n");
  });

  test.each([
    [{ strict: true }, "false"],
    [{ paths: {} }, "true"],
  ])("loads get-tsconfig only if it is needed: with %j, %s", async (compilerOptions, isLoaded) => {
    const root = app({
      ...COUNTER,
      "tsconfig.json": JSON.stringify({ compilerOptions }),
      "app.mjs": `import { createRequire } from "node:module"; import { loadProject } from "toolsheet";
        const { content } = await (await loadProject()).callTool("count");
        const files = Object.keys(createRequire(import.meta.url).cache);
        console.log(content[0].text, files.some((file) => /node_modules.get-tsconfig/.test(file)));`,
    });
    expect((await exec(process.execPath, ["app.mjs"], { cwd: root })).stdout).toBe(`1 ${isLoaded}\n`);
  });

  test.each([
    ["esm", "out/app.mjs"],
    ["cjs", "out/app.cjs"],
  ])("works in an app that esbuild bundles as %s", async (format, outfile) => {
    const root = app({
      ...COUNTER,
      "manifest/b.yaml": {
        sources: { db: { sql: { url: "sqlite:a.db" } } },
        tools: {
          same: { handler: "same.ts" },
          rows: { sql: { source: "db", query: "select 7 as n" }, select: "rows[0].n" },
        },
      },
      "a.db": "",
      "tsconfig.json": JSON.stringify({ compilerOptions: { paths: { state: ["./state.mjs"] } } }),
      "count.ts": COUNTER["count.ts"].replace("./state.mjs", "state"),
      "same.ts": 'import { ToolError } from "toolsheet"; export default () => ToolError === globalThis.AppsToolError;',
      "app.js": `import { loadProject, ToolError } from "toolsheet";
        globalThis.AppsToolError = ToolError;
        loadProject().then(async (loaded) => {
          for (const name of ["count", "same", "rows"]) console.log((await loaded.callTool(name)).content[0].text);
          await loaded.close();
        });`,
    });
    // As for a user who has not installed the optional packages.
    const alias = { bullmq: "absent", ioredis: "absent", "@opentelemetry/sdk-node": "absent" };
    const options = { entryPoints: ["app.js"], bundle: true, platform: "node", alias, logLevel: "silent" };
    expect((await build({ ...options, absWorkingDir: root, format, outfile })).errors).toEqual([]);
    expect(await exec(process.execPath, [outfile], { cwd: root })).toEqual({
      status: 0,
      stdout: "1\ntrue\n7\n",
      stderr: "",
    });
  });
});
