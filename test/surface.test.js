import { chmodSync, cpSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { Ajv } from "ajv";
import { Queue } from "bullmq";
import { Redis } from "ioredis";
import Database from "libsql";
import { expect, test } from "vitest";
import { parse } from "yaml";
import * as api from "../dist/index.js";
import { VERBS } from "../src/cli/verbs.js";
import { httpForTest, MODERN, post, textOf, Wire } from "./support/clients.js";
import { readDoc } from "./support/docs.js";
import { needs } from "./support/needs.js";
import { BIN, CHECKOUT, project, toolsheet, tsc, write } from "./support/project.js";
import { findProgram, startRedis } from "./support/servers.js";

// What is pinned here is a promise. Add to these lists, and take nothing off them.

const FIXTURE_FILES = readdirSync(join(CHECKOUT, "test/format-1"), { recursive: true }).filter((file) =>
  file.endsWith(".yaml"),
);
const env = { KEY: "format-1-key" };

function copyOfFixture() {
  const root = project();
  cpSync(join(CHECKOUT, "test/format-1"), root, { recursive: true });
  new Database(join(root, "data.db")).exec("create table items (id integer)");
  return root;
}

test("the exports", async () => {
  expect(Object.keys(api).sort()).toEqual(["ProtocolError", "ToolError", "checkProject", "loadProject"]);
  const types = [...readDoc("dist/types/index.d.ts").matchAll(/^export type (?:\{(.*?)\}|\* as (\w+))/gm)].flatMap(
    ([, names, name]) => name ?? names.split(","),
  );
  expect(
    types
      .map((name) => name.trim())
      .sort()
      .join(" "),
  ).toBe(
    "CallOptions ContentBlock Context Diagnostic HandlerContext HttpSource Listings LoadOptions McpSource Middleware MiddlewareCall Project PromptResult QueryResult Queryable ResourceResult SetupContext SqlSource ToolResult generated",
  );
  expect(
    Object.keys(await api.loadProject({ root: CHECKOUT }))
      .sort()
      .join(" "),
  ).toBe("callTool close fetch getPrompt list readResource root serveStdio");
  expect(Object.keys(JSON.parse(readDoc("package.json")).exports)).toEqual([
    ".",
    "./manifest.schema.json",
    "./package.json",
  ]);
});

test("the verbs and their flags", () => {
  expect(
    VERBS.map(({ usage, options }) =>
      [usage, ...options.filter(({ hidden }) => !hidden).map(({ long }) => long)].join(" "),
    ).sort(),
  ).toEqual([
    "bundle --root --dotenv --json --out --include --server-json --mcp-name --download-url",
    "call <tool> [key=value...] --root --dotenv --json --input --user --tools --tags --read-only --search --url --header",
    "check --root --dotenv --json --live --clients --strict --github",
    "codegen --root --dotenv --json --check --live",
    "complete <name> <key=value...> --root --dotenv --json --url --header",
    "dev --root --dotenv --port --no-open --header",
    "diff <base> --root --json --strict",
    "docs --root",
    "import mcp [command...] --root --dotenv --json --url --name --env --header",
    "import openapi <file> --root --json --url --tags --operations --update --into",
    "import sql <url> --root --dotenv --json --tables --write",
    "import tools <file> --root --json",
    "init <dir> --json",
    "install <client> --root --dotenv --json --print --name --config",
    "list --root --dotenv --json --tools --tags --read-only --search --url --header",
    "login [source] --root --dotenv --json --no-open",
    "logout [source] --root --dotenv --json",
    "prompt <name> [key=value...] --root --dotenv --json --input --user --url --header",
    "read <uri> --root --dotenv --json --user --url --header",
    "serve --root --dotenv --watch --http --port --host --allow-host --allow-origin --allow-unauthenticated --stateless --tools --tags --read-only --search --header --audit --audit-input --redis",
    "test [filter] --root --dotenv --json --junit --live --record --included --header",
  ]);
});

test("the fixture uses every key of format 1", () => {
  const format = JSON.parse(readDoc("dist/manifest.schema.json"));
  // A key that several kinds of entry share counts once.
  const entries = ["tools", "resources", "prompts", "complete", "list", "steps"].map((key) => [key, "entry"]);
  const owners = { ...Object.fromEntries(entries), replies: "reply" };
  const unused = new Set();
  const used = new Set();
  function visit(shape, value, owner) {
    if (shape.$ref)
      return shape.$ref.includes("schema") || visit(format.$defs[shape.$ref.split("/").at(-1)], value, owner);
    for (const option of shape.anyOf ?? []) visit(option, value, owner);
    for (const [key, child] of Object.entries(shape.properties ?? {})) {
      (value?.[key] === undefined ? unused : used).add(`${owner}.${key}`);
      visit(child, value?.[key], owners[key] ?? key);
    }
    const member = shape.items ?? shape.additionalProperties;
    for (const item of typeof member === "object" ? [undefined, ...Object.values(value ?? {})] : [])
      visit(member, item, owner);
  }
  for (const file of FIXTURE_FILES) visit(format, parse(readDoc(`test/format-1/${file}`)), "");
  expect([[...unused].filter((key) => !used.has(key)), used.size > 100]).toEqual([[], true]);
});

test("the fixture checks, compiles and passes its own tests", async () => {
  const root = copyOfFixture();
  await toolsheet(root, ["codegen"]);
  expect([(await tsc(root)).stdout, (await toolsheet(root, ["check"])).stdout]).toEqual([
    "",
    expect.stringContaining("No faults"),
  ]);
  write(root, { "node_modules/.bin/toolsheet": `#!/bin/sh\nexec "${process.execPath}" "${BIN}" "$@"\n` });
  chmodSync(join(root, "node_modules/.bin/toolsheet"), 0o755);
  expect((await toolsheet(root, ["test"], { env })).stdout).toContain("16 passed, 0 failed");
});

test("the fixture of steps and policy checks, passes its own tests, and keeps none of their writes", async () => {
  const root = join(copyOfFixture(), "composed");
  const database = new Database(join(root, "data.db"));
  database.exec("create table orders (id integer, email text)");
  expect((await toolsheet(root, ["check"])).stdout).toContain("No faults");
  expect((await toolsheet(root, ["test"])).stdout).toContain("12 passed, 0 failed");
  expect(database.prepare("select * from orders").all()).toEqual([]);
});

test.each([
  ["results", 3],
  ["forms", 1],
  ["openapi", 1],
  ["inferred", 1],
  ["include", 1],
  ["approvals", 3],
  ["login", 3],
  ["caller-headers", 2],
])("the fixture of %s passes its own tests", async (name, count) => {
  expect((await toolsheet(join(copyOfFixture(), name), ["test"])).stdout).toContain(`${count} passed, 0 failed`);
});

test("the fixture of failures passes its own tests", async () => {
  expect((await toolsheet(join(copyOfFixture(), "failures"), ["test"])).stdout).toContain("2 passed, 0 failed");
});

test("the fixture of retries passes its own tests", async () => {
  expect((await toolsheet(join(copyOfFixture(), "retries"), ["test"])).stdout).toContain("1 passed, 0 failed");
});

test("the fixture of SQL's keys passes its own tests", async () => {
  const root = join(copyOfFixture(), "sql");
  new Database(join(root, "data.db")).exec("create table orders (id integer)");
  expect((await toolsheet(root, ["test"])).stdout).toContain("5 passed, 0 failed");
});

test("the editor schema accepts steps and policy, and refuses a misspelt key in a step", () => {
  const validate = new Ajv({ strict: false }).compile(JSON.parse(readDoc("dist/manifest.schema.json")));
  const desk = parse(readDoc("test/format-1/composed/manifest/desk.yaml"));
  expect([validate(desk), validate.errors]).toEqual([true, null]);
  desk.tools.place.steps.order.selects = "id";
  expect(validate(desk)).toBe(false);
});

needs(findProgram("redis-server"), "redis-server")("a task that was queued in format 1 runs", async () => {
  const redis = await startRedis();
  const [connection, prefix] = [new Redis(redis.url), "toolsheet:format-1"];
  await connection.set(`${prefix}:task:stored`, readDoc("test/format-1/task.json"));
  await new Queue("tasks", { connection, prefix }).add("step", { id: "stored" });
  connection.disconnect();
  const { url } = await httpForTest(copyOfFixture(), { env, args: ["--redis", redis.url] });
  const options = {
    headers: { authorization: `Bearer ${env.KEY}` },
    capabilities: { extensions: { "io.modelcontextprotocol/tasks": {} } },
  };
  await expect
    .poll(async () => textOf((await post(url, "tasks/get", { taskId: "stored" }, options)).result.result))
    .toBe("${id} is 4");
});

test("question state that was sealed in format 1 opens", async () => {
  const tool = { input: { properties: { n: { type: "integer" } } }, confirm: "Sure?", text: "ran" };
  const root = project({ "manifest/a.yaml": { server: { name: "sealed" }, tools: { t: tool } } });
  const options = {
    env: { TOOLSHEET_STATE_KEY: "format-1-state-key-of-32-characters" },
    capabilities: { elicitation: {} },
  };
  const wire = await Wire.open(MODERN, root, options);
  expect(textOf(await wire.call("t", { n: "7" }, JSON.parse(readDoc("test/format-1/round.json"))))).toBe("ran");
});

test("the library's calls count against a rate limit", async () => {
  const loaded = await api.loadProject({
    root: project({ "manifest/a.yaml": "tools: { t: { text: a, rateLimit: 2/h } }" }),
  });
  const results = await Promise.all(Array.from({ length: 5 }, () => loaded.callTool("t")));
  expect(results.map(textOf).filter((text) => text === "a")).toHaveLength(2);
});
