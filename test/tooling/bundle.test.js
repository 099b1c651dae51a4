import { spawn } from "node:child_process";
import { generateKeyPairSync } from "node:crypto";
import { chmodSync, existsSync, readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import Database from "libsql";
import { expect, onTestFinished, test } from "vitest";
import {
  connectHttp,
  envelope,
  httpForTest,
  LEGACY,
  MODERN,
  officialClient,
  post,
  textOf,
} from "../support/clients.js";
import { needs } from "../support/needs.js";
import { BIN, CHECKOUT, exec, project, toolsheet, write } from "../support/project.js";
import { findProgram, mockServer, startRedis } from "../support/servers.js";

const SECRET = "hunter2-secret";
const SLOW = 90_000;
const tool = (binding) => ({ description: "A tool.", ...binding });
const plain = (files, manifest) =>
  project({
    "manifest/a.yaml": { server: { name: "desk" }, tools: { hi: tool({ text: "hi" }) }, ...manifest },
    ...files,
  });
const mcpb = (...args) =>
  exec(process.execPath, [join(CHECKOUT, "node_modules/@anthropic-ai/mcpb/dist/cli/cli.js"), ...args]);
const filesIn = (folder) => readdirSync(folder, { recursive: true }).sort();

async function bundle(root, ...args) {
  const { status, stdout, stderr } = await toolsheet(root, ["bundle", "--json", ...args]);
  expect(status, stderr).toBe(0);
  return JSON.parse(stdout);
}

/** Its cache and temporary folders lie under a file, so nothing can be written there. */
async function start(entry, env) {
  const nowhere = join(entry, "nowhere");
  const client = officialClient(LEGACY);
  const all = { HOME: nowhere, TMPDIR: nowhere, ...env };
  await client.connect(new StdioClientTransport({ command: process.execPath, args: [entry], cwd: "/", env: all }));
  onTestFinished(() => client.close());
  return { client, call: async (name, input) => textOf(await client.callTool({ name, arguments: input })) };
}

test("an unpacked .mcpb serves every kind of tool once its project is gone", { timeout: SLOW }, async () => {
  const api = await mockServer(({ headers }, response) => {
    response.setHeader("content-type", "application/json");
    response.end(JSON.stringify({ isAllowed: headers.authorization === SECRET, other: 1 }));
  });
  const root = project({
    "manifest/a.yaml": {
      env: { TOKEN: { secret: true, description: "The token" }, API: { default: api.url }, NOTE: { optional: true } },
      sources: {
        api: { http: { url: "${env.API}", headers: { Authorization: "${env.TOKEN}" } } },
        db: { sql: { url: "sqlite:desk.db" } },
      },
      tools: {
        first: tool({ handler: "handlers/first.ts" }),
        second: tool({ handler: "handlers/second.ts#count" }),
        doc: tool({
          input: { required: ["path"], properties: { path: { type: "string" } } },
          file: "docs/${input.path}",
        }),
        remote: tool({ http: { source: "api", get: "/" }, select: "isAllowed" }),
        rows: tool({ sql: { source: "db", query: "select n from t" } }),
        script: tool({ command: { run: ["node", "scripts/say.js"] } }),
        direct: tool({ command: { run: ["./scripts/say.sh"] } }),
      },
    },
    "handlers/first.ts": `import { readFileSync } from "node:fs"; import { shout } from "loud"; import { next } from "./counter.js";
      export default (): string => shout(readFileSync(new URL("../words/a.txt", import.meta.url), "utf8")) + require("leaf") + next();`,
    "handlers/second.ts": `import { ToolError } from "toolsheet"; import { next } from "./counter.js";
      export function count() { throw new ToolError("count " + next()); }`,
    "handlers/counter.ts": "let count = 0; export const next = () => ++count;",
    "node_modules/loud/package.json": '{ "name": "loud", "dependencies": { "leaf": "2" } }',
    "node_modules/loud/index.js": 'exports.shout = (text) => text.toUpperCase() + require("leaf");',
    "node_modules/loud/node_modules/leaf/index.js": 'module.exports = " two";',
    "node_modules/leaf/index.js": 'module.exports = " one ";',
    "node_modules/unused/index.js": "",
    "words/a.txt": "word",
    "docs/a.txt": "A doc",
    "docs/.env": `TOKEN=${SECRET}`,
    "docs/.git/config": "",
    "scripts/say.js": 'require("node:fs").writeSync(1, "said");',
    "scripts/say.sh": "#!/bin/sh\nprintf direct",
    "private.txt": "not for others",
    ".env": `TOKEN=${SECRET}`,
  });
  chmodSync(join(root, "scripts/say.sh"), 0o755);
  symlinkSync(join(root, "private.txt"), join(root, "docs/link.txt"));
  const database = new Database(join(root, "desk.db"));
  database.exec(
    "pragma journal_mode = wal; create table t (n); insert into t values (7); pragma wal_checkpoint(truncate)",
  );
  database.close();

  const made = await bundle(root, "--out", project(), "--include", "words");
  expect(made.platforms).toEqual(["darwin", "win32", "linux"]);
  expect(made.notes.join()).not.toContain("native code");
  rmSync(root, { recursive: true });
  const folder = join(project(), "un packed #1");
  expect((await mcpb("unpack", made.mcpb, folder)).status).toBe(0);
  expect((await mcpb("validate", join(folder, "manifest.json"))).status).toBe(0);
  const before = filesIn(folder);
  expect(before.filter((path) => /(\.env|\.git|link\.txt|unused|esbuild|\/pg)$/.test(path))).toEqual([]);
  const { user_config: settings, server } = JSON.parse(readFileSync(join(folder, "manifest.json"), "utf8"));
  expect(settings).toMatchObject({
    TOKEN: { sensitive: true, required: true, description: "The token" },
    API: { sensitive: false, required: false, default: api.url },
    NOTE: { required: false },
  });

  const entry = server.mcp_config.args[0].replace("${__dirname}", folder);
  const { client, call } = await start(entry, { ...server.mcp_config.env, TOKEN: SECRET });
  expect(root.endsWith(client.getServerVersion().name)).toBe(true);
  expect(await call("first")).toBe("WORD two one 1");
  expect(await call("second")).toBe("count 2");
  expect(await call("doc", { path: "a.txt" })).toBe("A doc");
  expect(await call("remote")).toBe("true");
  expect(JSON.parse(await call("rows")).rows).toEqual([{ n: 7 }]);
  expect([await call("script"), await call("direct")]).toEqual(["said", "direct"]);
  expect(filesIn(folder)).toEqual(before);
});

test("a plain bundle runs on any platform, and passes its arguments on", { timeout: SLOW }, async () => {
  const { entry, packages, platforms } = await bundle(plain());
  expect(platforms).toEqual(["darwin", "win32", "linux"]);
  expect(packages).toEqual(["@hono/node-server", "dotenv", "minisearch"]);
  const child = spawn(process.execPath, [entry, "--http", "--port", "0"], { cwd: "/", env: { HOME: project() } });
  onTestFinished(() => void child.kill("SIGKILL"));
  const { value: line } = await createInterface({ input: child.stderr })[Symbol.asyncIterator]().next();
  const client = await connectHttp(MODERN, /http:\S+/.exec(line)?.[0] ?? line);
  expect(textOf(await client.callTool({ name: "hi" }))).toBe("hi");
});

test("a bundle with a native addon names it, and lists one platform", { timeout: SLOW }, async () => {
  const root = plain({ "node_modules/fast/package.json": '{ "name": "fast" }', "node_modules/fast/a.node": "" });
  const { platforms, notes } = await bundle(root, "--include", "node_modules/fast");
  expect([platforms, notes.join()]).toEqual([[process.platform], expect.stringContaining("native code (fast)")]);
});

test("the mcp binding and PostgreSQL's driver are carried where they are used", { timeout: SLOW }, async () => {
  const sources = {
    other: { mcp: { command: [process.execPath, BIN, "serve", "--root", plain()] } },
    db: { sql: { url: `postgres://test@/none?host=${project()}` } },
  };
  const tools = { hi: tool({ mcp: { source: "other" } }), rows: tool({ sql: { source: "db", query: "select 1" } }) };
  const { entry, packages } = await bundle(plain({}, { sources, tools }));
  expect(packages).not.toContain("@photostructure/sqlite");
  const { call } = await start(entry);
  expect(await call("hi")).toBe("hi");
  expect(await call("rows")).toContain("ENOENT");
});

const api = { url: "https://api.example.com" };
const oauth = { tokenUrl: "https://id.example.com/token", clientId: "desk", clientSecret: "${env.SECRET}" };
test.each([
  ["an http source", { sources: { api: { http: api } } }, ["lru-cache", "undici"]],
  ["a request with no source", { tools: { hi: tool({ http: { get: api.url } }) } }, ["lru-cache", "undici"]],
  [
    "a source with oauth",
    { env: { SECRET: { secret: true } }, sources: { api: { http: { ...api, oauth } } } },
    ["lru-cache", "oauth4webapi", "undici"],
  ],
  [
    "auth",
    { auth: { issuer: "https://id.example.com", audience: api.url } },
    ["jose", "lru-cache", "oauth4webapi", "undici"],
  ],
  [
    "a resource with a list",
    { resources: { note: { description: "A note.", uri: "notes://{id}", text: "hi", list: { text: "[]" } } } },
    ["lru-cache"],
  ],
])("a bundle carries the packages for %s", { timeout: SLOW }, async (_, manifest, added) => {
  const { packages } = await bundle(plain({}, manifest));
  expect(packages).toEqual(["@hono/node-server", "dotenv", "minisearch", ...added].sort());
});

test("bundling again replaces only its own files", { timeout: SLOW }, async () => {
  const root = plain(
    { "old.txt": "old" },
    {
      tools: { doc: tool({ input: { required: ["p"], properties: { p: { type: "string" } } }, file: "./${input.p}" }) },
    },
  );
  const { folder } = await bundle(root);
  write(folder, { "mine.txt": "mine" });
  rmSync(join(root, "old.txt"));
  await bundle(root);
  expect(filesIn(folder).filter((path) => /(old|mine)\.txt|\.mcpb/.test(path))).toEqual(["mine.txt"]);
});

test.each([
  [{ "bundle/desk/notes.txt": "mine" }, [], "did not write it"],
  [{ "bundle/desk.mcpb": "mine" }, [], "did not write it"],
  [{ ".env": "A=1" }, ["--include", ".env"], "never carries"],
  [{}, ["--include", ".."], "is outside"],
  [{}, ["--include", "absent"], "does not exist"],
  [
    { ".env": `TOKEN=${SECRET}`, "a.txt": `is ${SECRET}` },
    ["--include", "a.txt"],
    "a.txt holds the value of the secret TOKEN",
  ],
])("%j with %j is refused", { timeout: SLOW }, async (files, args, message) => {
  const root = plain(files, { env: { TOKEN: { secret: true } } });
  const { status, stderr } = await toolsheet(root, ["bundle", ...args]);
  expect([status, existsSync(join(root, "bundle/desk/server.js"))]).toEqual([1, false]);
  expect(stderr).toContain(message);
  expect(stderr).not.toContain(SECRET);
  for (const [path, text] of Object.entries(files)) expect(readFileSync(join(root, path), "utf8")).toBe(text);
});

test("a bundle carries what sign-in, rate limits and --search need", async () => {
  const root = project({
    "manifest/a.yaml": `server: { name: team }
env: { KEY: { secret: true } }
auth: { keys: { ci: { key: "\${env.KEY}" } } }
tools: { hi: { text: hello, rateLimit: 1/min } }`,
  });
  await toolsheet(root, ["bundle"]);
  const bin = join(root, "bundle/team/node_modules/toolsheet/dist/toolsheet.js");
  const { url } = await httpForTest(root, { bin, args: ["--search"], env: { KEY: "ci-key" } });
  const call = async (params) =>
    textOf((await post(url, "tools/call", params, { headers: { authorization: "Bearer ci-key" } })).result);
  expect([await call({ name: "hi" }), await call({ name: "find_tools", arguments: { query: "hi" } })]).toEqual([
    "hello",
    expect.stringContaining('"hi"'),
  ]);
});

needs(findProgram("redis-server"), "redis-server")(
  "a bundle joins replicas if its project depends on ioredis",
  async () => {
    const root = plain(
      { "package.json": '{ "dependencies": { "ioredis": "*" } }' },
      { tools: { hi: tool({ text: "hi", rateLimit: "1/h" }) } },
    );
    const { entry } = await bundle(root);
    const env = { TOOLSHEET_REDIS: (await startRedis()).url };
    const [first, second] = [await start(entry, env), await start(entry, env)];
    expect([await first.call("hi"), await second.call("hi")]).toEqual(["hi", expect.stringContaining("allows 1 call")]);
  },
);

needs(findProgram("redis-server"), "redis-server")(
  "a bundle runs tasks from Redis only if its project depends on bullmq too",
  async () => {
    const env = { TOOLSHEET_REDIS: (await startRedis()).url };
    const capabilities = { extensions: { "io.modelcontextprotocol/tasks": {} } };
    async function open(dependencies) {
      const root = plain(
        { "package.json": JSON.stringify({ dependencies }) },
        { tools: { hi: tool({ text: "hi", task: "required" }) } },
      );
      const child = spawn(process.execPath, [(await bundle(root)).entry], { env });
      onTestFinished(() => child.kill("SIGKILL"));
      const answers = createInterface(child.stdout)[Symbol.asyncIterator]();
      async function ask(method, params) {
        const message = { jsonrpc: "2.0", id: 1, method, params: { ...params, _meta: envelope(capabilities) } };
        child.stdin.write(`${JSON.stringify(message)}\n`);
        return JSON.parse((await answers.next()).value).result;
      }
      return { child, ask };
    }
    expect(String(await (await open({ ioredis: "*" })).child.stderr.toArray())).toContain("npm install bullmq");
    const { ask } = await open({ ioredis: "*", bullmq: "*" });
    const { taskId } = await ask("tools/call", { name: "hi" });
    await expect.poll(async () => (await ask("tasks/get", { taskId })).status).toBe("completed");
  },
  SLOW,
);

test("a bundle carries what middleware, steps, ctx.sources and server.rateLimit need", { timeout: SLOW }, async () => {
  const api = await mockServer((_, response) => response.end("api"));
  const steps = {
    file: { file: "docs/a.txt" },
    script: { command: { run: ["node", "scripts/say.js"], parse: "json" }, select: "said" },
    code: { handler: "handlers/step.ts" },
  };
  const root = project({
    "manifest/a.yaml": {
      server: { rateLimit: "1/h", middleware: ["handlers/wrap.ts"] },
      sources: { api: { http: { url: api.url } }, db: { sql: { url: "sqlite:desk.db" } } },
      tools: { all: tool({ steps }) },
    },
    "docs/a.txt": "text",
    "scripts/say.js": 'console.log(JSON.stringify({ said: "script" }))',
    "handlers/wrap.ts":
      "export default async (call: object, next: Function) => Object.values(await next(call)).join();",
    "handlers/step.ts": `export default async (_: object, { sources: { api, db } }) =>
  (await (await api.fetch("/")).text()) + (await db.query("select 7 as n")).rows[0].n;`,
  });
  new Database(join(root, "desk.db")).exec("create table t (n)");
  const { entry } = await bundle(root, "--out", project());
  rmSync(root, { recursive: true });
  const { call } = await start(entry);
  expect([await call("all"), await call("all")]).toEqual([
    "text,script,api7",
    expect.stringMatching("This server allows"),
  ]);
});

test("a bundle carries what pages needs, even with no select", { timeout: SLOW }, async () => {
  const api = await mockServer((_, response) => response.end("[1]"));
  const root = plain({}, { tools: { list: tool({ http: { get: api.url, pages: { next: "link" } } }) } });
  const { call } = await start((await bundle(root, "--out", project())).entry);
  expect(await call("list")).toBe('{"items":[1],"truncated":false}');
});

test.each(["http", "mcp"])("a bundle carries an %s source's authority, and not the client's files", async (kind) => {
  const tls = { ca: "${env.CA}", cert: "tls/me.pem", key: "tls/me.key" };
  const root = plain(
    { "tls/ca.pem": "ca", "tls/me.pem": "cert", "tls/me.key": "key" },
    { env: { CA: { default: "tls/ca.pem" } }, sources: { api: { [kind]: { url: "https://127.0.0.1:9", tls } } } },
  );
  const { folder, notes } = await bundle(root);
  expect(notes.join()).toMatch(/me.pem \(tls.cert\) is not carried.*me.key \(tls.key\) is not carried/);
  expect(filesIn(join(folder, "project")).filter((path) => /\.(pem|key)$/.test(path))).toEqual([
    expect.stringMatching(/tls.ca\.pem$/),
  ]);
});

test("a bundle leaves an authority's file that also holds a private key", async () => {
  const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const pem = (type) => `ca\n${privateKey.export({ type, format: "pem" })}`;
  const sources = {
    api: { http: { url: "https://127.0.0.1:9", tls: { ca: "a.pem" } } },
    db: { sql: { url: "postgres://me@db.invalid/a?sslrootcert=b.pem" } },
  };
  const { folder, notes } = await bundle(plain({ "a.pem": pem("pkcs8"), "b.pem": pem("sec1") }, { sources }));
  expect(notes.join()).toMatch(/b.pem \(sslrootcert\) is not carried.*a.pem \(tls.ca\) is not carried, since it is a/);
  expect(filesIn(join(folder, "project")).filter((path) => path.endsWith(".pem"))).toEqual([]);
});

test("a bundle carries a database's root certificate, and says that it leaves the client's key", async () => {
  const url =
    "postgres://me:${env.PASSWORD}@db.invalid/a?sslrootcert=tls/c%20a.pem&sslcert=tls/me.pem&sslkey=tls/me.key";
  const root = plain(
    { "tls/c a.pem": "ca", "tls/me.pem": "cert", "tls/me.key": "key" },
    { env: { PASSWORD: { secret: true } }, sources: { db: { sql: { url } } } },
  );
  const { folder, notes } = await bundle(root);
  expect(notes.join()).toMatch(/tls\/me.pem \(sslcert\) is not carried.*tls\/me.key \(sslkey\) is not carried/);
  expect(filesIn(join(folder, "project")).filter((path) => /\.(pem|key)$/.test(path))).toEqual([
    expect.stringMatching(/tls.c a\.pem$/),
  ]);
});

test.each([
  ["TOKEN", SECRET],
  ["CACHE", `redis://app:${SECRET}@cache.invalid`],
])("a file with the credential in %s is refused, though that is not marked", { timeout: SLOW }, async (name, value) => {
  const tools = { t: tool({ command: { run: ["node"], env: { API_TOKEN: "${env.TOKEN}" } } }) };
  const root = plain({ ".env": `${name}=${value}`, "a.txt": `is ${SECRET}` }, { env: { TOKEN: {}, CACHE: {} }, tools });
  const { stderr } = await toolsheet(root, ["bundle", "--include", "a.txt"]);
  expect(stderr).toContain(`a.txt holds the value of the secret ${name}`);
});
