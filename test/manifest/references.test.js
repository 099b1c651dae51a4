import { join } from "node:path";
import Database from "libsql";
import { expect, test } from "vitest";
import { checkProject, loadProject } from "../../dist/index.js";
import { textOf } from "../support/clients.js";
import { diagnosticsOf, project, toolsheet, write } from "../support/project.js";

const REGION = "${env.REGION}";
const env = { REGION: { default: "eu" } };
const input = { required: ["id"], properties: { id: { type: "string" } } };
const tool = (keys) => ({ tools: { t: { input, text: "hi", ...keys } } });
const check = (manifest) => checkProject({ root: project({ "manifest/a.yaml": { env, ...manifest } }) });
const codesOf = (diagnostics) => diagnostics.map(({ severity, code }) => `${severity} ${code}`);

test("names in brackets work in text, identifiers, allowDash and the message for a missing claim", async () => {
  const dotted = { required: ["a.b"], properties: { "a.b": { type: "string" } } };
  const echo = [process.execPath, "-p", "'ran'", "x", '${input["a.b"]}'];
  const root = project({
    "manifest/a.yaml": {
      auth: { issuer: "https://login.example", audience: "desk" },
      sources: { db: { sql: { url: "sqlite:a.db" } } },
      tools: {
        text: { input: dotted, text: "is ${input['a.b']}" },
        sql: { input: dotted, sql: { source: "db", identifiers: ["a.b"], query: 'select n from ${input["a.b"]}' } },
        guarded: { input: dotted, command: { run: echo } },
        allowed: { input: dotted, command: { run: echo, allowDash: ["a.b"] } },
        org: { text: '${user["https://example.com/org"].id}' },
      },
    },
  });
  new Database(join(root, "a.db")).exec("create table items (n); insert into items values (7)");
  const loaded = await loadProject({ root });
  const call = async (name, value) => textOf(await loaded.callTool(name, { "a.b": value }));
  expect(await call("text", "x")).toBe("is x");
  expect(await call("sql", "items")).toContain('{"n":7}');
  expect(await call("guarded", "-x")).toContain('a.b: got "-x"');
  expect(await call("allowed", "-x")).toContain("ran");
  expect(await call("org")).toContain('needs the claim "https://example.com/org.id"');
  await loaded.close();

  const [{ hint }] = await check(tool({ input: dotted, text: "${input.a.b}" }));
  expect(hint).toBe('Write ${input["a.b"]}.');
});

test.each([
  ["instructions", { server: { instructions: "Serves ${env.UNDECLARED}." } }],
  ["title", { server: { title: REGION } }],
  ["default", { env: { ...env, URL: { default: `https://${REGION}.example` } } }],
  ["description", tool({ description: `In ${REGION}.` })],
  ["description", tool({ text: REGION, description: REGION })],
  ["title", tool({ title: "Get ${input.id}" })],
  ["title", tool({ annotations: { title: REGION } })],
  ["select", tool({ select: "[?id == '${input.id}']" })],
  ["select", tool({ select: '[?region == `"${env.REGION}"`]' })],
  ["default", tool({ input: { properties: { region: { default: REGION } } } })],
  ["enum", { schemas: { Region: { enum: [REGION] } } }],
  ["tags", tool({ tags: [REGION] })],
  ["a key", tool({ text: undefined, http: { get: "https://a.example", query: { "${input.id}": "1" } } })],
  [
    "tool",
    {
      sources: { s: { mcp: { url: "https://a.example" } } },
      ...tool({ text: undefined, mcp: { source: "s", tool: REGION } }),
    },
  ],
])("a reference in %s gets a warning", async (where, manifest) => {
  const diagnostics = await check(manifest);
  expect(codesOf(diagnostics)).toEqual(["warning not-a-template"]);
  expect(diagnostics[0].message).toMatch(new RegExp(`^\\$\\{.*\\} is not filled in, because "?${where}"? is not`));
});

test.each([
  ["templates", tool({ text: REGION, confirm: "${input.id}?" })],
  [
    "groups of arguments",
    tool({
      text: undefined,
      command: { run: ["ls", ["-d", REGION], { when: "${input.id}", is: "a", use: [REGION] }] },
    }),
  ],
  [
    "quoted references",
    { server: { instructions: `Write \`${REGION}\`.` }, ...tool({ description: "`${input.id}`" }) },
  ],
  ["other syntaxes", { server: { instructions: "${HOME}, ${{ env.REGION }} and ${" } }],
  ["tests and notes", tool({ "x-note": REGION, tests: { a: { input: { id: REGION }, expect: REGION } } })],
])("%s get no warning", async (_, manifest) => {
  expect(await check(manifest)).toEqual([]);
});

test("an import whose descriptions quote their own references gets no warning", async () => {
  const description = "Expands ${env.BUILD_ID}, ${user.firstName} and ${input.body}.";
  const parameters = [{ name: "id", in: "query", description, schema: { type: "string", default: "${user.login}" } }];
  const root = project({
    "api.yaml": {
      openapi: "3.1.0",
      info: { title: "Builds", version: "1", description },
      servers: [{ url: "https://builds.example" }],
      paths: { "/jobs": { get: { operationId: "jobs", description, parameters, responses: {} } } },
    },
  });
  expect((await toolsheet(root, ["import", "openapi", "api.yaml"])).status).toBe(0);
  expect((await toolsheet(root, ["list", "--json"])).stdout).toContain(description);
  expect(await diagnosticsOf(root)).toEqual([]);
});

test("a warning follows a declaration in another file, though its own file is cached", async () => {
  const root = project({ "manifest/a.yaml": tool({ description: REGION }) });
  expect(await diagnosticsOf(root)).toEqual([]);
  write(root, { "manifest/b.yaml": { env } });
  expect(codesOf(await diagnosticsOf(root))).toEqual(["warning not-a-template"]);
});

test("a file that refers to its entry's input gets a warning, which follows edits of the file alone", async () => {
  const root = project({
    "manifest/a.yaml": {
      prompts: { p: { input, file: "p.md" } },
      tools: { withInput: { input, file: "p.md" }, without: { file: "p.md" } },
    },
    "p.md": "Run ${HOME} on ${input.other}.",
  });
  expect(await diagnosticsOf(root)).toEqual([]);
  write(root, { "p.md": "Review ${input.id}." });
  const diagnostics = await diagnosticsOf(root);
  expect(codesOf(diagnostics)).toEqual(["warning unfilled-file", "warning unfilled-file"]);
  expect(diagnostics[0].message).toContain("${input.id} in p.md");
  const served = await toolsheet(root, ["prompt", "p", "id=1"]);
  expect([served.stdout, served.stderr]).toEqual([
    expect.stringContaining("Review ${input.id}."),
    expect.stringContaining("unfilled-file"),
  ]);
});
