import { readFileSync } from "node:fs";
import { join } from "node:path";
import Ajv from "ajv";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { checkProject, loadProject } from "../../dist/index.js";
import { CHECKOUT, project, toolsheet } from "../support/project.js";

const tool = (lines) => `tools:\n  t:\n${lines.replace(/^/gm, "    ")}\n`;
const withProperty = (schema) => tool(`text: hi\ninput:\n  properties:\n    x: ${schema}`);
const check = (yaml, files) => checkProject({ root: project({ "manifest/a.yaml": yaml, ...files }) });
const listOf = async (files) => (await loadProject({ root: project(files) })).list();

describe("each fault has its line, its code and its fix", () => {
  test.each([
    [tool("text: hi\ninput:\n  required: [query]\n  properties: { qeury: {} }"), 5, "unknown-required", '"qeury"'],
    [
      tool("text: hi\ninput:\n  allOf:\n    - properties: { a: {} }\n    - required: [a, b]"),
      7,
      "unknown-required",
      "declare it",
    ],
    [tool("text: hi\ninput:\n  requried: []"), 5, "unknown-key", '"required"'],
    [tool("text: hi\ninputSchema: {}"), 4, "unknown-key", '"input"'],
    [tool("text: hi\ninput:\n  query: { type: string }"), 5, "unknown-key", "properties:"],
    [withProperty("{ type: float }"), 6, "bad-value", '"number"'],
    [withProperty("{ type: string, required: true }"), 6, "bad-value", "required: [x]"],
    [withProperty("string"), 6, "bad-value", "{ type: string }"],
    [withProperty("{ maxlength: 3 }"), 6, "unknown-key", '"maxLength"'],
    [withProperty("{ $async: true }"), 6, "unknown-key", "Remove"],
    [withProperty("{ description: City, or country }"), 6, "cut-at-comma", "quotes"],
    [withProperty("{ type: integer, minimum: 1, default: 0 }"), 6, "bad-default", "Change the default"],
    [withProperty('{ pattern: "(" }'), 6, "bad-pattern", "JavaScript"],
    [withProperty("{ maximum: .inf }"), 6, "bad-value", "finite"],
    [`${withProperty("{ $ref: Tiket }")}schemas: { Ticket: {} }`, 6, "bad-ref", '"Ticket"'],
    [withProperty('{ $ref: "https://example.com/s.json" }'), 6, "bad-ref", "never reads the network"],
    ["schemas:\n  A: { allOf: [{ $ref: A }] }", 2, "bad-ref", "loop"],
    [tool("text: hi\ndescription: Fix issue #12"), 4, "cut-at-hash", "quotes"],
    [tool("text: hi\ntags: [git, ${input.x}]"), 4, "needs-quotes", "quotes"],
    [tool("text: *.md"), 3, "needs-quotes", '"*.md"'],
    [tool("text: {{ x }}"), 3, "needs-quotes", "quotes"],
    [tool("text: Note: this"), 3, "needs-quotes", "quotes"],
    ["tools:\n\tt: {}", 2, "yaml-syntax", "spaces"],
    [tool("text: ${input.nope}"), 3, "bad-template", "input.properties"],
    [tool("text: ${env.NOPE}"), 3, "bad-template", "env:"],
    [tool("text: ${input.a + 1}"), 3, "bad-template", "$${"],
    [tool("text: a ${input.x}\ninput: { properties: { x: {} } }"), 3, "optional-reference", "default"],
    [tool("text: a\nmask: [email]"), 4, "bad-value", "`mask: { fields: … }`"],
    [tool("call: other"), 3, "bad-value", "`call: { tool: … }`"],
    [tool("steps:\n  - text: a"), 3, "bad-value", "with no dash"],
    [tool("steps:\n  a: { text: a, if: b }"), 4, "unknown-key", "belong in a handler"],
    [tool("command: { run: [node] }\nparse: json"), 4, "unknown-key", "Move it inside `command`"],
    [tool("steps: { order: { text: a } }\nselect: steps.order"), 4, "bad-select", "Leave `steps.` out"],
    [tool("steps: { order: { text: a } }\nselect: ordr.total"), 4, "bad-select", '"order"'],
    [tool("steps: { get-order: { text: a } }\nselect: get-order.total"), 4, "bad-select", "in double quotes"],
    [tool("description: x"), 2, "no-binding", "handler"],
    [tool("text: a\nfile: manifest/a.yaml"), 4, "two-bindings", "Keep one"],
    [tool("handler: handlers/none.ts"), 3, "missing-file", "codegen"],
    [tool("handler: handlers/x.py"), 3, "bad-value", ".ts"],
    [tool("text: a\ntimeout: 30"), 4, "bad-value", "30s"],
    [tool("text: a\nrateLimit: 100/30d"), 4, "bad-value", "24 days"],
    ["server:\n  taskRetention: 577h", 2, "bad-value", "24 days"],
    [tool("text: a\nconfirm: true"), 4, "bad-value", "the question itself"],
    [tool("http:\n  post: https://a.example\n  body: { id: [1234567890123456789] }"), 5, "bad-value", "quotes"],
    [`${withProperty("{}")}        additionalProperties: false`, 7, "unknown-key", "Indent"],
    ['resources:\n  a: { text: a, uri: "n://{id}" }\n  b: { text: a, uri: "n://{name}" }', 3, "duplicate", "remove"],
    [tool("text: a\ntext: b"), 4, "duplicate", "remove"],
    ["tools:\n  my tool: { text: a }", 2, "bad-name", "letters"],
    ["tools:\n  - name: t", 1, "bad-value", "no dash"],
    ["resources:\n  r:\n    text: a", 2, "missing-key", "uri"],
    ['resources:\n  r:\n    text: a\n    uri: "n://{;a}"', 4, "bad-uri", "{+a}"],
    ["tools:\n  t:", 2, "no-binding", "handler"],
    [tool("title:\u00a0a\ntext: b"), 3, "yaml-syntax", "ordinary space"],
    ["format: 2", 1, "bad-value", "1"],
  ])("%j", async (yaml, line, code, hint) => {
    expect(await check(yaml)).toEqual([
      expect.objectContaining({ file: "manifest/a.yaml", line, code, hint: expect.stringContaining(hint) }),
    ]);
  });
});

test("a handler's missing export and syntax error are found without running it", async () => {
  const found = await check("tools:\n  a: { handler: handlers/a.ts#raed }\n  b: { handler: handlers/b.ts }", {
    "handlers/a.ts": "throw new Error('ran'); export const read = () => 1;",
    "handlers/b.ts": "\nexport default (",
  });
  expect(found.map(({ file, line, code }) => [file, line, code])).toEqual([
    ["handlers/b.ts", 2, "bad-module"],
    ["manifest/a.yaml", 2, "missing-export"],
  ]);
});

test("all faults come in one run, and serve refuses with the same text", async () => {
  const root = project({
    "manifest/a.yaml": `${tool("text: *.md\ndescripton: x")}  u:\n    text: \${env.X}\n`,
    "manifest/b.yml": tool("text: hi"),
  });
  const [checked, served] = await Promise.all([toolsheet(root, ["check"]), toolsheet(root, ["serve"])]);
  expect(checked.stdout.match(/error\[[\w-]+/g)).toEqual(
    ["needs-quotes", "unknown-key", "bad-template", "duplicate"].map((code) => `error[${code}`),
  );
  expect(checked.stdout).toContain(
    'manifest/a.yaml:4:5: error[unknown-key]: unknown key "descripton"\n  3 |     text: *.md\n  4 |     descripton: x\n    |     ^\n  fix: Did you mean "description"?',
  );
  expect(checked.stdout).toMatch(/manifest\/b.yml:2:3: .*manifest\/a.yaml:2:3/);
  expect([checked.status, served.status, served.stdout, served.stderr]).toEqual([1, 1, "", checked.stdout]);
});

test("a secret written into the manifest is refused, and not quoted", async () => {
  const { stdout } = await toolsheet(
    project({ "manifest/a.yaml": "env:\n  KEY: { secret: true, default: hunter2 }\n  B: { opional: true }" }),
    ["check"],
  );
  expect(stdout).toContain("secret-in-manifest");
  expect(stdout).not.toContain("hunter2");
});

test("where text is meant, YAML's numbers and nulls keep their spelling", async () => {
  const yaml = `${tool("title: 010\ntext: 1.10\ninput:\n  properties:\n    a: { type: [string, null], enum: [1.10, true, null], default: 1.10 }")}`;
  const loaded = await loadProject({ root: project({ "manifest/a.yaml": yaml }) });
  const [listed] = (await loaded.list()).tools;
  expect(listed.title).toBe("010");
  expect(listed.inputSchema.properties.a).toEqual({
    type: ["string", "null"],
    enum: ["1.10", "true", null],
    default: "1.10",
    description: 'Default "1.10".',
  });
  expect((await loaded.callTool("t")).content[0].text).toBe("1.10");
});

test("files as people save them work like clean ones", async () => {
  const clean = await listOf({
    "manifest/a.yaml": "tools:\n  a: { text: hi, title: T }\n  b: { text: hi, title: T }\n  c: { text: hi }",
  });
  const saved = await listOf({
    "manifest/a.YAML":
      "\ufeffx-base: &base { text: hi, title: T }\r\n# token: ${env.OLD}\r\nprompts:\r\ntools:\r\n  a: *base\r\n---\r\n---\r\nx-b: &b { title: T }\r\ntools:\r\n  b:\r\n    <<: *b\r\n    input:\r\n    text: hi  # a comment\r\n",
    "manifest/empty.yaml": "",
    "manifest/mac.yaml": "# only CR\rtools:\r  c: { text: hi }\r",
    "manifest/deep/comment.yml": "# nothing yet",
    "manifest/.#a.yaml": "{{{",
  });
  expect(saved).toEqual(clean);
});

test("annotations, unknown formats and hundreds of uses of one anchor are no faults", async () => {
  const uses = Array.from({ length: 300 }, (_, n) => `  t${n}: *t`).join("\n");
  const property = '{ type: string, format: isbn, example: a, x-y: 1, units: kg, pattern: "^a\\\\-b" }';
  expect(await check(`${withProperty(property).replace("  t:", "  t: &t")}${uses}`)).toEqual([]);
});

test("UTF-16 is refused by name", async () => {
  expect((await check(Buffer.from("\ufefftools: {}", "utf16le")))[0].message).toContain("UTF-8");
});

describe("a manifest past a limit is refused", () => {
  const doubling = (line) => Array.from({ length: 40 }, (_, n) => line(n)).join("\n");
  test.each([
    ["size", `# ${"x".repeat(9 * 2 ** 20)}`],
    ["depth", `x-a: ${"[".repeat(200)}${"]".repeat(200)}`],
    ["great depth", `x-a: ${"[".repeat(20_000)}${"]".repeat(20_000)}`],
    ["aliases", `x-0: &a0 [1]\n${doubling((n) => `x-${n + 1}: &a${n + 1} [*a${n}, *a${n}]`)}`],
    ["merges", `x-0: &a0 { a: 1 }\n${doubling((n) => `x-${n + 1}: &a${n + 1} { <<: [*a${n}, *a${n}] }`)}`],
    [
      "references",
      `schemas:\n  A40: {}\n${doubling((n) => `  A${n}: { allOf: [{ $ref: A${n + 1} }, { $ref: A${n + 1} }] }`)}`,
    ],
  ])("%s", async (_name, yaml) => {
    expect((await check(yaml))[0].code).toBe("too-large");
  });
});

test("the shipped JSON Schema takes the example's manifests, and refuses a typo", () => {
  const validate = new Ajv({ strict: false }).compile(
    JSON.parse(readFileSync(join(CHECKOUT, "dist/manifest.schema.json"), "utf8")),
  );
  for (const name of ["server", "math", "products"]) {
    expect(validate(parse(readFileSync(join(CHECKOUT, `manifest/${name}.yaml`), "utf8")))).toBe(true);
  }
  expect(validate({ tools: { t: { descripton: "x" } } })).toBe(false);
});

test("a long integer is no fault where it is a bound, even behind an anchor", async () => {
  expect(await check(`x-id: &id { maximum: 9223372036854775807 }\n${withProperty("*id")}`)).toEqual([]);
});
