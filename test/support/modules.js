import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { project, write } from "./project.js";

// Each case is a folder with a handler, `main.ts` unless it says otherwise, and the answer that it must give.

const json = JSON.stringify;
const gives = (imports, value) => `${imports}\nexport default async () => ${value};`;
const pkg = (name, description, files) =>
  Object.fromEntries(
    Object.entries({ "package.json": json({ name, ...description }), ...files }).map(([path, text]) => [
      `node_modules/${name}/${path}`,
      text,
    ]),
  );
const ONE = "export const one: number = 1;";
const STATE = "export const state = {};";

/** What a compiler or a bundler lets through, and Node alone would not. */
export const TYPESCRIPT = {
  enums: [
    {
      "main.ts": gives('import { A, B } from "./e.js";', "[A.X, A[0], B.Y]"),
      "e.ts": 'export enum A { X } export const enum B { Y = "y" }',
    },
    [0, "X", "y"],
  ],
  namespaces: [
    {
      "main.ts": gives(
        "namespace N { export const a = 1; } class C { constructor(public b = 2) {} }",
        "[N.a, new C().b]",
      ),
    },
    [1, 2],
  ],
  decorators: [
    { "main.ts": gives("const d = (f, { kind }) => () => kind; class C { @d m() {} }", "[new C().m()]") },
    ["method"],
  ],
  using: [
    {
      "main.js": gives("const log = []; { using a = { [Symbol.dispose]: () => log.push(1) }; log.push(0); }", "log"),
    },
    [0, 1],
  ],
  "compiler options": [
    {
      "tsconfig.json": '\ufeff{ // A comment.\n "extends": "./base", }',
      "base.json": json({ compilerOptions: { experimentalDecorators: true, jsxFactory: "h" } }),
      "main.ts": gives(
        'import a from "./a.js"; import b from "./b"; let seen; const d = (_, key) => { seen = key; }; class C { @d m() {} }',
        "[seen, a, b]",
      ),
      "a.tsx": "const h = (tag: string) => tag; export default <a />;",
      "b.jsx": "const h = (tag) => tag; export default <b />;",
    },
    ["m", "a", "b"],
  ],
  "endings and folders": [
    {
      "main.ts": gives(
        'import { one as a } from "./a"; import { one as b } from "./b"; import { one as c } from "./c.mjs"; import { one as d } from "./a.ts"; import { one as e } from "./e/"; import { one as f } from "./f";',
        "[a, b, c, d, e, f]",
      ),
      "a.ts": ONE,
      "b/index.ts": ONE,
      "c.mts": ONE,
      "e/index.js": 'export { one } from "../a";',
      "f/package.json": json({ main: "lib/f.js" }),
      "f/lib/f.ts": ONE,
    },
    [1, 1, 1, 1, 1, 1],
  ],
  "x.js before x.ts": [
    { "main.ts": gives('import x from "./x.js";', "[x]"), "x.js": "export default 1;", "x.ts": "" },
    [1],
  ],
  "x.ts before x.tsx": [
    { "main.ts": gives('import x from "./x";', "[x]"), "x.ts": "export default 1;", "x.tsx": "" },
    [1],
  ],
  "a folder beside a file of its name": [
    {
      "main.ts": gives('import a from "./lib/"; import b from "./lib"; import c from "./lib/c.js";', "[a, b, c]"),
      "lib.ts": 'export default "file";',
      "lib/index.ts": 'export default "folder";',
      "lib/c.ts": 'export { default } from ".";',
    },
    ["folder", "file", "folder"],
  ],
  "paths to types, exact paths, and a base that a package exports": [
    {
      "tsconfig.json": json({ extends: "base/strict" }),
      "main.ts": gives('import a from "@a"; import b from "untyped";', "[a, b]"),
      "exact.ts": "export default 1;",
      "any/index.ts": "export default 0;",
      "untyped.d.ts": "declare const b: number; export default b;",
      ...pkg("untyped", {}, { "index.js": "module.exports = 2;" }),
      ...pkg(
        "base",
        { exports: { "./strict": "./s.json" } },
        {
          "s.json": json({
            compilerOptions: {
              baseUrl: "${configDir}",
              paths: { "@a*": ["any/*"], "@a": ["exact.ts"], untyped: ["untyped.d.ts"] },
            },
          }),
        },
      ),
    },
    [1, 2],
  ],
  "TypeScript that fills exports, or has its own": [
    {
      "main.ts": gives('import a from "./a.js"; import "./b.js";', "[a]"),
      "a.ts": "Object.assign(exports, { n: 1 });",
      "b.ts": "const exports: { n?: number } = {}; exports.n = 1;",
    },
    [{ n: 1 }],
  ],
  "a module with a private name": [
    { "main.ts": gives('import { one } from "./.env.ts";', "[one]"), ".env.ts": ONE },
    [1],
  ],
  "JSON by a pattern": [
    {
      "main.ts": gives(
        'import d from "./d.cjs"; const [en, file] = ["en", "en.json"];',
        '[require(`./a/${en}.json`), (await import("./b/" + en.toLowerCase() + ".json")).default, (await import(`./c/${file}`)).default, d(en)]',
      ),
      "d.cjs": "module.exports = (name) => '//' && require('./d/'+name+'.json');",
      ...Object.fromEntries([..."abcd"].map((name, index) => [`${name}/en.json`, String(index)])),
    },
    [0, 1, 2, 3],
  ],
  "text files, by name and by a pattern": [
    {
      "main.ts": gives(
        'import a from "./a.txt"; import b from "./b.json"; const name = "en";',
        "[a, b, (await import(`./words/${name}.txt`)).default]",
      ),
      "a.txt": "exports.a = import.meta.__dirname",
      "b.json": json("import.meta.__dirname"),
      "words/en.txt": '`${"one"}`\n',
    },
    ["exports.a = import.meta.__dirname", "import.meta.__dirname", '`${"one"}`\n'],
  ],
  "tsconfig paths": [
    {
      "tsconfig.json": json({
        extends: ["./conf/base.json"],
        compilerOptions: {
          paths: { "@/*": ["absent/*", "lib/*"], "@/deep/*": ["${configDir}/src/other/*"], taken: ["lib/a.ts"] },
        },
      }),
      "conf/base.json": json({ compilerOptions: { baseUrl: "../src" } }),
      "main.ts": gives(
        'import { one } from "@/a.js"; import two from "@/deep/a"; import * as a from "lib/a"; import * as b from "taken";',
        "[one, two, a.one, b.one]",
      ),
      "src/lib/a.ts": ONE,
      "src/other/a.ts": "export default 2;",
      ...pkg("taken", {}, { "index.js": "" }),
    },
    [1, 2, 1, 1],
  ],
  "a tsconfig.json whose base is not installed": [
    {
      "tsconfig.json": json({ extends: "absent" }),
      "main.ts": gives('import { one } from "./a.js";', "[one]"),
      "a.ts": ONE,
    },
    [1],
  ],
  JSON: [
    {
      "main.ts": gives(
        'import a, { n } from "./a.json"; import b from "./b.js"; import c from "./c.js"; import { name } from "data/package.json";',
        '[n, a === b, a === c, a === (await import("./a.json", { with: { type: "json" } })).default, name]',
      ),
      "b.js": 'import a from "./a.json" with { type: "json" }; export default a;',
      "c.ts": 'import a from "./a.json" assert { type: "json" }; export default a;',
      "a.json": '\ufeff{ "n": 1, "a-b": 2 }',
      ...pkg("data", {}, {}),
    },
    [1, true, true, true, "data"],
  ],
  ".cts": [
    {
      "main.ts": gives('import { one } from "./a.cjs"; import b from "./b.cjs";', "[one, b.sep]"),
      "a.cts": ONE,
      "b.cts": 'import path = require("node:path"); export = { sep: path.posix.sep };',
    },
    [1, "/"],
  ],
  "require in an ES module": [
    {
      "main.ts": gives('import b from "./b.js"; import c from "./c.js";', '[require("./a.cjs"), b, c]'),
      "a.cjs": "module.exports = 1;",
      "b.js": 'export default require("./a.cjs");',
      "c.ts":
        'import { createRequire } from "node:module"; const require = createRequire(import.meta.url); export default require("node:path").posix.sep;',
    },
    [1, 1, "/"],
  ],
  "__dirname and __filename in an ES module": [
    { "main.js": gives("", '[typeof __dirname, __dirname === import.meta.dirname, __filename.endsWith("main.js")]') },
    ["string", true, true],
  ],
  "ES modules with no type": [{ "main.js": gives("", "[1]"), "package.json": "{}" }, [1]],
  "ES modules under type commonjs": [{ "main.js": gives("", "[1]"), "package.json": json({ type: "commonjs" }) }, [1]],
  "a package of TypeScript": [
    {
      "main.ts": gives('import { one } from "typed";', "[one]"),
      ...pkg("typed", { exports: "./index.ts" }, { "index.ts": 'export * from "./one.js";', "one.ts": ONE }),
    },
    [1],
  ],
  "imports by a pattern": [
    {
      "main.ts": gives(
        'const [a, en] = ["a", "en"];',
        '[(await import(`./x/${a}/index.js`)).default, (await import("./y/p-" + a + ".js")).default, (await import(`./words/${en}.json`)).n]',
      ),
      "x/a/index.js": "export default 1;",
      "y/p-a.js": "export default 2;",
      "words/en.json": '{ "n": 3 }',
    },
    [1, 2, 3],
  ],
  "a linked package, and a file outside the root": [
    { "main.ts": gives('import { one } from "linked"; import two from "../../outside/two.js";', "[one, two]") },
    [1, 2],
  ],
  "shebang, BOM and CRLF": [
    {
      "main.ts": `#!/usr/bin/env node\r\n${gives('import { one } from "./a.js";\r', "[one]")}`,
      "a.ts": `\ufeff${ONE}\r\n// The end.`,
    },
    [1],
  ],
  "odd names": [
    {
      "main.ts": gives('import { one } from "./a b#c%20é.js";', "[one, import.meta.url.endsWith('/main.ts')]"),
      "a b#c%20é.ts": ONE,
    },
    [1, true],
  ],
};

/** What works under `node`. */
export const NODE = {
  fork: [
    {
      "main.ts": gives(
        'import { fork } from "node:child_process"; import { once } from "node:events"; const child = new URL("./child.mjs", import.meta.url);',
        'Promise.all([[], [["a"]], [{ stdio: "inherit" }], [["b"], {}], [undefined, { silent: true }]].map(async (rest) => (await once(fork(child, ...rest), "message"))[0]))',
      ),
      "child.mjs": 'import word from "./word.mjs"; console.log(word); process.send(process.argv[2] ?? "");',
      "word.mjs": 'export default "from the child";',
    },
    ["", "a", "", "b", ""],
  ],
  workers: [
    {
      "main.ts": gives(
        'import { Worker } from "node:worker_threads"; import { once } from "node:events";',
        'once(new Worker(new URL("./worker.mjs", import.meta.url)), "message")',
      ),
      "worker.mjs": 'import { parentPort } from "node:worker_threads"; parentPort.postMessage(1);',
    },
    [1],
  ],
  "one file under several names": [
    {
      "package.json": json({
        name: "self",
        type: "module",
        exports: "./lib/state.js",
        imports: { "#state": "./lib/state.js", "#lib/*": "./lib/*.js" },
      }),
      "main.ts": gives(
        'import { state as a } from "#state"; import { state as b } from "./lib/state.js"; import { state as c } from "self"; import { state as d } from "#lib/typed"; import { state as e } from "./lib/typed";',
        "[a === b, a === c, d === e]",
      ),
      "lib/state.js": STATE,
      "lib/typed.ts": STATE,
    },
    [true, true, true],
  ],
  "import.meta": [
    {
      "main.ts": gives(
        'import "only";',
        '[import.meta.resolve("only"), import.meta.resolve("./"), import.meta.resolve("./no.txt"), import.meta.filename].map((url) => url.split("/").at(-1))',
      ),
      "index.ts": "",
      ...pkg("only", { exports: { import: "./a.mjs" } }, { "a.mjs": "" }),
    },
    ["a.mjs", "", "no.txt", "main.ts"],
  ],
  "computed imports": [
    {
      "main.ts": gives(
        'const name = "a"; const first = await import(`./x/${name}.js`); const paths = ["./x/a.ts", import.meta.dirname + "/x/a.js", new URL("x/a.ts", import.meta.url).href, "./x/a.js?again"];',
        "Promise.all(paths.map(async (path) => (await import(path)).state === first.state))",
      ),
      "x/a.ts": `${STATE} enum E {}`,
    },
    [true, true, true, false],
  ],
  "a CommonJS helper": [
    {
      "main.ts": gives(
        'import { help } from "./helper.js"; import { a, b } from "./typed.cjs";',
        "[...(await help()), a, b]",
      ),
      "helper.js":
        'with ({}) {} exports.help = async () => [require("./data.json"), typeof require.cache, __filename.endsWith("helper.js"), (await import("./one.js")).one];',
      "data.json": "7",
      "one.ts": ONE,
      "typed.cts": "const a: number = 8; module.exports = { a, b: 9 };",
    },
    [7, "object", true, 1, 8, 9],
  ],
  "a folder with a package.json of its own": [
    {
      "package.json": json({ type: "module" }),
      "main.ts": gives('import a from "./old/a.js"; import b from "./b.js";', "[a, b]"),
      "old/package.json": json({ type: "commonjs", main: "lib/one.js" }),
      "old/a.js": 'module.exports = require("./");',
      "old/lib/one.js": "module.exports = 1;",
      "b.js": 'import "./old/a.js"; export default 2;',
    },
    [1, 2],
  ],
  "names that the loader uses": [{ "main.js": gives("const globalThis = 1;", "[globalThis]") }, [1]],
  "a CommonJS handler": [{ "main.js": "module.exports = () => [module.children.length];" }, [0]],
  "a CommonJS handler by name": [{ "main.js": "Object.assign(exports, { run: () => [1] });" }, [1], "#run"],
  "require of an ES module": [
    {
      "main.ts": gives('import a from "./a.cjs"; import b from "dual";', "[a, b]"),
      "a.cjs": 'module.exports = require("./b.mjs").default;',
      "b.mjs": 'export { default } from "./c.mjs";',
      "c.mjs": "export default 1;",
      ...pkg(
        "dual",
        {},
        {
          "index.js": 'module.exports = [require("./a.mjs").a, typeof require.extensions];',
          "a.mjs": "export const a = 2;",
        },
      ),
    },
    [1, [2, "object"]],
  ],
  "top-level await, cycles and live bindings": [
    {
      "main.ts": gives('import { count, bump } from "./a.js"; export const step = await 2;', "[count, bump(), count]"),
      "a.ts":
        'import { step } from "./main.js"; export let count = await 1; export const bump = () => (count += step);',
    },
    [1, 3, 3],
  ],
  "the running toolsheet": [
    {
      "main.ts": gives('import * as api from "toolsheet";', "Object.keys(api)"),
      ...pkg("toolsheet", {}, { "index.js": "exports.other = 1;" }),
    },
    ["ProtocolError", "ToolError", "checkProject", "loadProject"],
  ],
  "a stack trace": [
    {
      "main.ts": gives('import { stack } from "./a b.js";', "[/a(?: |%20)b[^\\s)]*/.exec(stack())[0].slice(-8)]"),
      "a b.ts": "interface A {\n  a: 1;\n}\n\nexport const stack = (): string =>\n  new Error().stack;",
    },
    ["b.ts:6:3"],
  ],
};

export const toolName = (title) => title.replace(/\W/g, "_");

/** One project with a tool for each case. Its root is a link to a folder with an awkward name. */
export function projectOf(cases) {
  const top = project({
    "outside/two.ts": "export default 2 as number;",
    "linked/package.json": json({ name: "linked", main: "index.ts" }),
    "linked/index.ts": ONE,
  });
  const [root, tools] = [join(top, "a #1 %20?"), {}];
  for (const [title, [files, , exported = ""]] of Object.entries(cases)) {
    write(join(root, toolName(title)), files);
    const main = Object.keys(files).find((path) => path.startsWith("main."));
    tools[toolName(title)] = { description: title, handler: `${toolName(title)}/${main}${exported}` };
  }
  write(root, { "manifest/a.yaml": { server: { name: "cases" }, tools }, "node_modules/.keep": "" });
  symlinkSync(join(top, "linked"), join(root, "node_modules/linked"), "junction");
  symlinkSync(root, join(top, "link"), "junction");
  return join(top, "link");
}
