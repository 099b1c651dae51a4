import { chmodSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { loadProject } from "../../dist/api.js";
import { whyNotShared } from "../../src/app/login.js";
import { loadManifest } from "../../src/manifest/load.js";
import { features } from "../../src/node/features.js";
import { LEGACY, officialClient, textOf } from "../support/clients.js";
import { withGit } from "../support/git.js";
import { BIN, baseEnv, diagnosticsOf, exec, project, toolsheet, write } from "../support/project.js";

/** Projects side by side. Each is its manifest, or that and its other files. Gives the root of `app`. */
function projects(all) {
  const files = Object.entries(all).flatMap(([name, given]) => {
    const [manifest, others] = Array.isArray(given) ? given : [given];
    return Object.entries({ "manifest/a.yaml": manifest, ...others }).map(([path, text]) => [`${name}/${path}`, text]);
  });
  return join(project(Object.fromEntries(files)), "app");
}

async function open(root, env = {}) {
  const loaded = await loadProject({ root, env });
  onTestFinished(loaded.close);
  const call = (name, input, options) => loaded.callTool(name, input, options).then(textOf, ({ message }) => message);
  const json = async (...args) => JSON.parse(await call(...args));
  return { loaded, call, json, names: (await loaded.list()).tools.map(({ name }) => name) };
}

async function connect(args, env) {
  const client = officialClient(LEGACY);
  onTestFinished(() => client.close());
  const options = { command: process.execPath, args, env: { ...baseEnv(), ...env }, stderr: "ignore" };
  await client.connect(new StdioClientTransport(options));
  return client;
}

const faultsOf = async (root) =>
  (await loadManifest(root, features)).diagnostics.map(
    ({ file, code, message, hint }) => `${file} ${code}: ${message}. ${hint}`,
  );
const code = (body) => `export default ${body};`;
const text = (value) => ({ text: value });
const user = (scope) => ({ user: { sub: "ada", scope } });
const sqlite = { db: { sql: { url: "sqlite:data.db" } } };
const query = (sql, more) => ({ sql: { source: "db", query: sql, ...more } });

describe("names", () => {
  const LOOK = code(`async (_, { state, env, sources, call }) => ({
    state, env, sources: Object.keys(sources), helper: await call("helper"),
    rows: (await sources.db.query\`select who from t\`).rows,
  })`);
  const side = (who, more) => [
    {
      setup: "setup.ts",
      env: { SHARED: { default: who }, [who.toUpperCase()]: { default: "set" } },
      sources: { ...sqlite, [`only_${who}`]: { http: { url: "http://127.0.0.1:1" } } },
      tools: {
        [`look_${who}`]: { handler: "look.ts" },
        [`fill_${who}`]: {
          transaction: "db",
          steps: {
            helper: { call: { tool: "helper" } },
            table: query("create table t (who)", { write: true }),
            row: query("insert into t values (${steps.helper})", { write: true }),
          },
        },
        helper: text(`helper of ${who}`),
      },
      ...more,
    },
    { "look.ts": LOOK, "setup.ts": code(`({ env }) => Object.keys(env)`), "data.db": "" },
  ];

  test("each project's code has its own sources, variables, state and tools", async () => {
    const include = [{ from: "../lib", only: ["look_lib", "fill_lib"] }];
    const { call, json, names } = await open(projects({ app: side("app", { include }), lib: side("lib") }));
    expect(names).toEqual(["look_app", "fill_app", "helper", "look_lib", "fill_lib"]);
    for (const who of ["app", "lib"]) {
      await call(`fill_${who}`);
      expect(await json(`look_${who}`)).toEqual({
        state: ["SHARED", who.toUpperCase()],
        env: { SHARED: "app", [who.toUpperCase()]: "set" },
        sources: ["db", `only_${who}`],
        helper: `helper of ${who}`,
        rows: [{ who: `helper of ${who}` }],
      });
    }
    expect(await call("lib:helper")).toContain("Unknown tool");
  });

  test("what only leaves out is beyond clients and the including project's code", async () => {
    const app = [
      { include: [{ from: "../lib", only: ["outer"] }], tools: { own: { handler: "own.ts" } } },
      {
        "own.ts": code(
          `(_, { call }) => Promise.allSettled([call("inner"), call("lib:inner")]).then((all) => all.map((each) => each.status))`,
        ),
      },
    ];
    const lib = {
      tools: { outer: { call: { tool: "inner" } }, inner: text("in") },
      prompts: { ask: text("?") },
      resources: { doc: { uri: "doc://a", text: "a" } },
    };
    const { loaded, call, json } = await open(projects({ app, lib }));
    expect([await call("outer"), await json("own")]).toEqual(["in", ["rejected", "rejected"]]);
    expect(await call("inner")).toContain("Unknown tool");
    expect(await loaded.list()).toMatchObject({ prompts: [], resources: [] });
  });
});

describe("policy", () => {
  const mark = code(`async (call, next) => ({ [call.context.state]: call.name, ...(await next(call)) })`);
  const person = code(`() => ({ email: "a@b.c", phone: "123", pin: "9", town: "Oslo" })`);

  test("an entry keeps its own, and takes the including project's on top", async () => {
    const root = projects({
      app: [
        {
          include: ["../lib"],
          setup: "s.ts",
          server: { scopes: ["app"], mask: { fields: ["phone"] }, middleware: ["m.ts"] },
        },
        { "m.ts": mark, "s.ts": code(`() => "app"`) },
      ],
      lib: [
        {
          setup: "s.ts",
          server: {
            scopes: ["lib"],
            mask: { fields: ["email"], unless: ["pii"] },
            middleware: ["m.ts"],
            rateLimit: "1/h",
          },
          defaults: { scopes: ["file"], mask: { fields: ["pin"] } },
          tools: { person: { handler: "p.ts", select: "{ email: email, renamed: phone, pin: pin, town: town }" } },
        },
        { "m.ts": mark, "s.ts": code(`() => "lib"`), "p.ts": person },
      ],
    });
    const { call, json } = await open(root);
    for (const scopes of ["lib file", "app file", "app lib"])
      expect(await call("person", {}, user(scopes))).toContain("needs the scopes: app lib file");
    const seen = await json("person", {}, user("app lib file"));
    expect(Object.entries(seen)).toEqual(
      Object.entries({
        app: "person",
        lib: "person",
        email: "[masked]",
        renamed: "[masked]",
        pin: "[masked]",
        town: "Oslo",
      }),
    );
    expect(await json("person", {}, user("app lib file pii"))).toMatchObject({ email: "a@b.c", renamed: "[masked]" });
  });

  test("maskErrors holds for its own entries, even through another project's tool", async () => {
    const fail = code(`() => { throw new Error("at db-7"); }`);
    const root = projects({
      app: [
        { include: ["../lib"], tools: { own: { handler: "f.ts" }, via: { call: { tool: "fails" } } } },
        { "f.ts": fail },
      ],
      lib: [
        { server: { maskErrors: true }, tools: { fails: { handler: "f.ts" }, catches: { handler: "c.ts" } } },
        { "f.ts": fail, "c.ts": code(`(_, { call }) => call("fails").catch(({ message }) => message.length)`) },
      ],
    });
    const { call } = await open(root);
    const masked = 'The tool "fails" failed. The cause is in the server\'s log.';
    expect(await Promise.all(["own", "fails", "via", "catches"].map((name) => call(name)))).toEqual([
      "at db-7",
      masked,
      masked,
      "7",
    ]);
  });

  test("the including project's cursor reaches the tools that have not refused one", async () => {
    const lib = { tools: { long: text("a"), never: { text: "b", cursor: false } } };
    const { loaded } = await open(projects({ app: { include: ["../lib"], server: { cursor: true } }, lib }));
    const { tools } = await loaded.list();
    expect(tools.map(({ inputSchema }) => Object.keys(inputSchema.properties ?? {}))).toEqual([["cursor"], []]);
  });

  test("a mask that cannot hold is an error, unless the entry is left out", async () => {
    const lib = { sources: sqlite, tools: { any: { sql: { source: "db", adHoc: "${input.sql}" } }, fine: text("ok") } };
    lib.tools.any.input = { required: ["sql"], properties: { sql: { type: "string" } } };
    const server = { mask: { fields: ["email"] } };
    expect(await faultsOf(projects({ app: { server, include: ["../lib"] }, lib }))).toEqual([
      expect.stringMatching(/^manifest\/a.yaml bad-mask: .*cannot apply to "any".*`only`/),
    ]);
    expect(await faultsOf(projects({ app: { server, include: [{ from: "../lib", only: ["fine"] }] }, lib }))).toEqual(
      [],
    );
  });

  test("in a diamond the base is set up once, and neither side gets the other's scopes", async () => {
    const side = (name) => ({
      include: ["../base"],
      server: { scopes: [name] },
      tools: { [name]: { call: { tool: "count" } } },
    });
    const root = projects({
      app: { include: ["../left", "../right"] },
      left: side("left"),
      right: side("right"),
      base: [
        { setup: "s.ts", tools: { count: { handler: "c.ts" } } },
        {
          "s.ts": `let runs = 0; ${code("() => ({ runs: ++runs, calls: 0 })")}`,
          "c.ts": code("(_, { state }) => [state.runs, ++state.calls]"),
        },
      ],
    });
    const { call, json, names } = await open(root);
    expect(names).toEqual(["left", "count", "right"]);
    expect([await json("left", {}, user("left")), await json("right", {}, user("right"))]).toEqual([
      [1, 1],
      [1, 2],
    ]);
    expect(await call("count", {}, user("left"))).toContain("needs the scopes: left right");
  });
});

describe("variables", () => {
  const lib = [
    {
      env: { CHAT_URL: {}, WORD: {}, ADMIN_KEY: { secret: true } },
      auth: { keys: { admin: { key: "${env.ADMIN_KEY}" } } },
      sources: { chat: { http: { url: "${env.CHAT_URL}" } } },
      tools: { plain: text("plain"), post: { http: { source: "chat", get: "/" } }, code: { handler: "c.ts" } },
    },
    {
      ".env": "WORD=from-the-included-file",
      "c.ts": code(`(_, { env, call }) => call("post").catch(({ message }) => env.WORD + ": " + message)`),
    },
  ];
  const taking = (only, more, files) =>
    projects({ app: [{ include: [{ from: "../lib", only }], ...more }, files], lib });

  test("only those that are needed are demanded, and only this project's .env is read", async () => {
    expect(await (await open(taking(["plain"]))).call("plain")).toBe("plain");
    await expect(open(taking(["post"]))).rejects.toThrow(/not set:\n {2}CHAT_URL\nSet/);
    await expect(open(taking(["code"]))).rejects.toThrow(/not set:\n {2}WORD\nSet/);
    const { call } = await open(taking(["code"], {}, { ".env": "WORD=ours" }));
    expect(await call("code")).toMatch(/^ours: .*A setting that this call needs is missing/);
  });

  test("one is secret if either project says so", async () => {
    const side = (name, secret, more) => ({
      env: { KEY: { secret } },
      tools: { [name]: { handler: "k.ts" } },
      ...more,
    });
    const files = { "k.ts": code("(_, { env }) => env.KEY") };
    for (const secret of [true, false]) {
      const root = projects({
        app: [side("a", secret, { include: ["../lib"] }), files],
        lib: [side("b", !secret), files],
      });
      const { call } = await open(root, { KEY: "a-value-to-hide" });
      expect([await call("a"), await call("b")]).toEqual(["[redacted]", "[redacted]"]);
    }
  });
});

describe("faults", () => {
  const lib = { tools: { list_issues: text("a") }, resources: { doc: { uri: "doc://a", text: "a" } } };
  const url = (value) => ({ env: { URL: { default: value } }, tools: { [value]: text("${env.URL}") } });
  test.each([
    [
      "an unknown name",
      { include: [{ from: "../lib", only: ["list_isues"] }] },
      {},
      /^manifest.*no entry "list_isues". Did you mean "list_issues"/,
    ],
    [
      "a name in both",
      { include: ["../lib"], tools: { list_issues: text("b") } },
      {},
      /^manifest.*twice; the first is at \.\.\/lib\/manifest\/a.yaml:2:3.*`only`/,
    ],
    [
      "a URI in both",
      { include: ["../lib"], resources: { own: { uri: "doc://a", text: "b" } } },
      {},
      /the URI doc:\/\/a is given twice/,
    ],
    ["no package", { include: ["@acme/none"] }, {}, /the package @acme\/none is not installed/],
    ["not a list", { include: "../lib" }, {}, /^manifest.*include.*list/],
    ["no from", { include: [{ only: ["a"] }] }, {}, /^manifest.*from/],
    ["an empty item", { include: [null, "../lib"] }, {}, /^manifest.*include/],
    ["no folder", { include: ["../none"] }, {}, /\.\.\/none does not exist/],
    ["a folder as a package", { include: ["sub"] }, { "app/sub": lib }, /write \.\/sub/],
    [
      "a loop",
      { include: ["../b"] },
      { b: { include: ["../c"] }, c: { include: ["../app"] } },
      /^\.\.\/c\/manifest.*loop: app -> b -> c -> app/,
    ],
    [
      "a private source",
      { include: ["../b"], tools: { own: query("select 1") } },
      { b: { sources: sqlite } },
      /^manifest.*no source "db"/,
    ],
    [
      "a private schema",
      { include: ["../b"], tools: { own: { input: { $ref: "S" }, text: "a" } } },
      { b: { schemas: { S: {} } } },
      /^manifest.*"S"/,
    ],
    [
      "a call upwards",
      { include: ["../b"], tools: { up: text("a") } },
      { b: { tools: { t: { call: { tool: "up" } } } } },
      /^\.\.\/b\/manifest.*no tool "b:up"/,
    ],
    [
      "two defaults",
      { include: ["../b", "../c"] },
      { b: url("b"), c: url("c") },
      /share the variable URL, and give it different defaults/,
    ],
    [
      "a reply for no source",
      { include: ["../lib"], tools: { t: { text: "a", tests: { a: { replies: { "lib:db": {} } } } } } },
      {},
      /no source "lib:db"/,
    ],
    [
      "a claim with no auth",
      { include: ["../b"] },
      {
        b: { auth: { issuer: "https://a.example", audience: "https://b.example" }, tools: { me: text("${user.sub}") } },
      },
      /"me" needs a caller who has signed in/,
    ],
    [
      "a source's claim with no auth",
      { include: ["../b"] },
      {
        b: {
          auth: { issuer: "https://a.example", audience: "https://b.example" },
          sources: { api: { http: { url: "https://c.example", headers: { "X-Who": "${user.sub}" } } } },
          tools: { me: { http: { source: "api", get: "/me" } } },
        },
      },
      /"me" needs a caller who has signed in/,
    ],
    [
      "a button's tool left out",
      { include: [{ from: "../b", only: ["t"] }], tools: { u: text("own") } },
      { b: { tools: { t: { text: "[]", view: { table: true, actions: { Go: { tool: "u" } } } }, u: text("a") } } },
      /calls "u", which is not included/,
    ],
  ])("%s", async (_, app, others, fault) => {
    expect(await faultsOf(projects({ app, lib, ...others }))).toEqual([expect.stringMatching(fault)]);
  });

  test("check points into the included files, and codegen writes nothing there", async () => {
    const root = projects({
      app: { include: ["../lib"] },
      lib: [{ tools: { a: { handler: "gone.ts" }, b: { handler: "bad.ts" } } }, { "bad.ts": "export default (" }],
    });
    expect((await toolsheet(root, ["codegen"])).stdout).toBe("wrote handlers/manifest.gen.ts\n");
    write(root, { "../lib/manifest/b.yaml": "tools:\n  c: { txet: a }\n" });
    const { stdout } = await toolsheet(root, ["check"]);
    expect(stdout).toMatch(/^\.\.\/lib\/bad.ts:1:\d+: error\[bad-module\]/m);
    expect(stdout).toMatch(/^\.\.\/lib\/manifest\/a.yaml:3:\d+: .*\.\.\/lib\/gone.ts does not exist/m);
    expect(stdout).toMatch(/^\.\.\/lib\/manifest\/b.yaml:2:8: .*\n.*\n.*c: \{ txet: a \}/m);
    expect(readdirSync(join(root, "../lib")).sort()).toEqual(["bad.ts", "manifest"]);
  });
});

test("the cache follows the included files, and the policy on top", async () => {
  const lib = [{ tools: { t: { file: "t.md", template: true } } }, { "t.md": "one" }];
  const root = projects({ app: { include: ["../lib"] }, lib });
  const entry = async () => (await loadManifest(root, features)).manifest.entries[0];
  expect(JSON.stringify((await entry()).action.spec)).toContain("one");
  write(root, { "../lib/t.md": "two", "manifest/b.yaml": { server: { scopes: ["s"] } } });
  expect(JSON.stringify((await entry()).action.spec)).toContain("two");
  write(root, { "../lib/manifest/a.yaml": { tools: { u: text("a") } } });
  expect(await entry()).toMatchObject({ name: "u", scopes: ["s"] });
});

test("types come from each project's own record, document and schemas", async () => {
  const side = (who, type, more) => {
    const schema = { type: "object", additionalProperties: false, properties: { [who]: { type: "string" } } };
    const responses = { 200: { description: "", content: { "application/json": { schema } } } };
    return [
      {
        schemas: { Item: { required: [who], properties: { [who]: { type } } } },
        sources: { ...sqlite, api: { http: { url: "http://127.0.0.1:1", openapi: "api.yaml" } } },
        tools: {
          [`rows_${who}`]: { ...query(`select email as ${who}, email from t`), output: "infer" },
          [`make_${who}`]: query("create table t (email text not null) strict", { write: true }),
          [`get_${who}`]: {
            http: { source: "api", get: `/${who}` },
            select: "app",
            input: { properties: { item: { $ref: "Item" } } },
          },
        },
        ...more,
      },
      { "data.db": "", "api.yaml": { openapi: "3.1.0", paths: { [`/${who}`]: { get: { responses } } } } },
    ];
  };
  const root = projects({ app: side("app", "string", { include: ["../lib"] }), lib: side("lib", "integer") });
  for (const who of ["lib", "app"]) {
    const made = projects({
      app: [{ sources: sqlite, tools: { make: side(who)[0].tools[`make_${who}`] } }, { "data.db": "" }],
    });
    const { loaded, call } = await open(made);
    await call("make");
    await loaded.close();
    renameSync(join(made, "data.db"), join(root, "..", who, "data.db"));
    write(root, {
      [`../${who}/manifest/a.yaml`]: readFileSync(join(root, "..", who, "manifest/a.yaml"), "utf8").replace(
        "create table t",
        "create table u",
      ),
    });
    expect(await toolsheet(join(root, "..", who), ["codegen", "--live"])).toMatchObject({ status: 0 });
  }
  expect(Object.keys(JSON.parse(readFileSync(join(root, "manifest/types.gen.json"))).sources)).toEqual(["db"]);
  expect((await diagnosticsOf(root)).map(({ file, message }) => `${file} ${message}`)).toEqual([
    expect.stringMatching(/^\.\.\/lib\/manifest\/a.yaml .*"app"/),
  ]);
  const types = readFileSync(join(root, "handlers/manifest.gen.ts"), "utf8");
  expect(types).toMatch(/"rows_lib": \{.*?lib: string/s);
  expect(types).toMatch(/item\?: Item\b.*item\?: _ToolGetLibInputItem.*type _ToolGetLibInputItem = \{\s+lib: number/s);
  expect((await toolsheet(root, ["docs"])).stdout).toMatch(
    /`get_lib`.*- `Item`.*`lib` \(integer.*## Schemas.*`app` \(string/s,
  );
});

describe("files", () => {
  const lib = {
    skills: "skills",
    sources: sqlite,
    tools: {
      code: { handler: "handlers/code.ts" },
      note: { file: "note.txt" },
      run: { command: { run: ["node", "run.cjs"] } },
      count: { ...query("select count(*) as n from sqlite_master"), view: "page.html" },
    },
  };
  const files = {
    "package.json": '{ "name": "@acme/lib", "version": "1.0.0", "type": "module", "exports": {} }',
    "handlers/code.ts": `import { word } from "./word.js"; import { ToolError } from "toolsheet"; ${code("(): string => word + typeof ToolError")}`,
    "handlers/word.ts": 'export const word: string = "lib ";',
    "note.txt": "the note",
    "run.cjs": 'console.log(require("fs").readFileSync("note.txt", "utf8"))',
    "page.html": "<!doctype html><p>the page</p>",
    "skills/tidy/SKILL.md": "---\nname: tidy\ndescription: Tidy up.\n---\nthe skill",
    "data.db": "",
    ".env": "PRIVATE=1",
  };
  const STORE = "app/node_modules/.pnpm/@acme+lib@1.0.0/node_modules/@acme/lib";

  test.each([
    ["a folder beside the root", "lib", "../lib"],
    ["a folder inside the root", "app/lib", "./lib"],
    ["a linked package whose exports hide its files", STORE, "@acme/lib"],
  ])("paths start in %s, and in its bundle", async (_, folder, from) => {
    const only = [...Object.keys(lib.tools), "tidy"];
    const root = projects({ app: [{ include: [{ from, only }] }, { "note.txt": "ours" }], [folder]: [lib, files] });
    if (folder === STORE) {
      mkdirSync(join(root, "node_modules/@acme"));
      symlinkSync(join(root, "..", STORE), join(root, "node_modules/@acme/lib"));
    }
    async function answers(args) {
      const client = await connect(args);
      const results = await Promise.all(Object.keys(lib.tools).map((name) => client.callTool({ name })));
      const uris = ["skill://tidy/SKILL.md", (await client.listTools()).tools[3]._meta.ui.resourceUri];
      const read = await Promise.all(uris.map(async (uri) => (await client.readResource({ uri })).contents[0].text));
      await client.close();
      return [...results.map(textOf), ...read];
    }
    const wanted = ["lib function", "the note", "the note", '"n":0', "the skill", "the page"].map((part) =>
      expect.stringContaining(part),
    );
    expect(await answers([BIN, "serve", "--root", root])).toEqual(wanted);
    const out = project();
    expect(await toolsheet(root, ["bundle", "--out", out])).toMatchObject({ status: 0 });
    rmSync(join(root, ".."), { recursive: true });
    expect(await answers([join(out, "app/server.js")])).toEqual(wanted);
    expect(readdirSync(out, { recursive: true }).filter((path) => path.endsWith(".env"))).toEqual([]);
  });

  test("a package's command finds the programs that npm put beside it", async () => {
    const root = projects({
      app: [{ include: ["lib"] }, { "node_modules/.bin/hello": "#!/bin/sh\necho hello" }],
      "app/node_modules/lib": { tools: { run: { command: { run: ["hello"] } } } },
    });
    chmodSync(join(root, "node_modules/.bin/hello"), 0o755);
    expect(await (await open(root)).call("run")).toContain("hello");
  });
});

withGit("diff takes an included folder from the revision, and a package as it is installed", async () => {
  const lib = (more) => [
    { server: { middleware: ["m.ts"] }, skills: "skills", tools: { kept: text("a"), ...more } },
    { "skills/s/SKILL.md": "---\nname: s\ndescription: S.\n---\n" },
  ];
  const root = projects({
    app: { include: ["../lib", "../old", "pkg"] },
    lib: lib({ dropped: text("b") }),
    old: { tools: { retired: text("c") } },
    "app/node_modules/pkg": { tools: { packaged: text("d") } },
  });
  const script =
    "echo node_modules > .gitignore; git init -q; git add .; git -c user.name=t -c user.email=t@example.com commit -qm 1";
  expect(await exec("sh", ["-ec", script], { cwd: join(root, "..") })).toMatchObject({ status: 0 });
  expect(await toolsheet(root, ["diff", "HEAD"])).toMatchObject({
    stdout: "No changes.\n",
    stderr: expect.stringMatching(/^pkg is not in git/),
  });
  write(root, { "manifest/a.yaml": { include: ["../lib", "pkg"] }, "../lib/manifest/a.yaml": lib()[0] });
  rmSync(join(root, "../old"), { recursive: true });
  const { changes } = JSON.parse((await toolsheet(root, ["diff", "HEAD", "--json"])).stdout);
  expect(changes.map(({ name, message }) => `${name} ${message}`)).toEqual([
    "dropped was removed",
    "retired was removed",
  ]);
});

test("--watch reloads an included project's manifest, code and setup", async () => {
  const manifest = { setup: "s.ts", tools: { t: { handler: "t.ts" } } };
  const root = projects({
    app: { include: ["../lib"] },
    lib: [manifest, { "s.ts": code('() => "a"'), "t.ts": code("(_, { state }) => state + 1") }],
  });
  const client = await connect([BIN, "serve", "--watch", "--root", root]);
  const becomes = (name, wanted) =>
    vi.waitFor(async () => expect(textOf(await client.callTool({ name }))).toBe(wanted), { timeout: 30_000 });
  await becomes("t", "a1");
  write(root, { "../lib/t.ts": code("(_, { state }) => state + 2") });
  await becomes("t", "a2");
  write(root, { "../lib/s.ts": code('() => "b"') });
  await becomes("t", "b2");
  write(root, { "../lib/manifest/b.yaml": { tools: { u: text("new") } } });
  await becomes("u", "new");
});

test("test runs included tests only when asked, and records none of them", async () => {
  const lib = {
    sources: sqlite,
    tools: {
      rows: {
        ...query("select 1 as n"),
        tests: {
          canned: {
            replies: { db: { rows: [{ n: 7 }] } },
            sent: { source: "db", sql: "select 1 as n" },
            expect: { rows: [{ n: 7 }] },
          },
          real: { expect: { rows: [{ n: 1 }] } },
        },
      },
    },
  };
  const root = projects({ app: { include: ["../lib"] }, lib: [lib, { "data.db": "" }] });
  const written = () => readFileSync(join(root, "../lib/manifest/a.yaml"), "utf8");
  const before = written();
  expect((await toolsheet(root, ["test"])).stderr).toContain("add --included");
  expect((await toolsheet(root, ["test", "--included", "--record"])).stdout).toContain("2 passed, 0 failed");
  expect(written()).toBe(before);
});

test("a login that only included code can reach keeps a server private, and the refusal says how to share it", async () => {
  const oauth = { grant: "device", issuer: "https://a.example", clientId: "c" };
  const lib = {
    sources: { api: { http: { url: "https://b.example", oauth } } },
    tools: { mine: { http: { source: "api", get: "/me" } }, coded: { handler: "h.js" }, plain: { text: "a" } },
  };
  async function refusalWith(only) {
    const root = project({
      "app/manifest/a.yaml": { include: [{ from: "../lib", only }] },
      "lib/manifest/a.yaml": lib,
      "lib/h.js": "export default () => 1;",
    });
    return whyNotShared((await loadManifest(join(root, "app"), features)).manifest, {});
  }
  expect(await refusalWith(["mine"])).toMatch(/own credentials\.$/);
  expect(await refusalWith(["coded", "plain"])).toContain("leave out that project's entries that have a handler");
  expect(await refusalWith(["plain"])).toBeUndefined();
});
