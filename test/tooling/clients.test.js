import { join } from "node:path";
import { expect, test } from "vitest";
import { RULES } from "../../src/tooling/clients/rules.js";
import { readDoc } from "../support/docs.js";
import { diagnosticsOf, project, toolsheet, write } from "../support/project.js";

const tool = (rest) => ({ description: "A tool.", text: "x", ...rest });
const taking = (properties, rest) => tool({ input: { properties }, ...rest });

test("every rule fires, and is in the manual", async () => {
  const tools = {
    "a.b": tool(),
    "a-b": tool(),
    ["n".repeat(59)]: tool({ description: "x".repeat(2049) }),
    t: taking({
      "a b": { format: "uri", pattern: "(?=a)", description: "x".repeat(5000) },
      fine: { format: "date", pattern: "\\(?=[(?!]\\\\p", description: "A day" },
      b: { type: ["string", "null"], const: "a" },
      user_id: { type: "integer", exclusiveMinimum: 0, description: "Over 0" },
      small_id: { type: "integer", maximum: 9 },
      valid: { type: "integer" },
      c: { enum: [1] },
    }),
    ...Object.fromEntries(Array.from({ length: 509 }, (_, n) => [`t${n}`, tool()])),
  };
  const found = await diagnosticsOf(project({ "manifest/a.yaml": { server: { name: "s" }, tools } }), "--clients");
  expect(found.map(({ code }) => code).sort()).toEqual(RULES.map(({ id }) => id).sort());
  // Each item of a list goes on one line, so that a source must be in its own rule's item.
  const manual = readDoc("docs/clients.md").replaceAll("\n  ", " ");
  for (const { id, source } of RULES) expect(manual).toMatch(new RegExp(`\`${id}\`.*${source}`));
});

test("a warning points at its key, once, and fails only under --strict", async () => {
  const root = project({
    "manifest/s.yaml": "schemas:\n  Link:\n    properties:\n      next: { $ref: Link }\n      url: { format: uri }\n",
    "manifest/t.yaml": `tools:
  t:
    description: A tool.
    text: x
    input:
      oneOf:
        - properties: { a: { $ref: Link } }
        - properties: { b: { format: iri } }
`,
    "manifest/u.yaml": { tools: { u: taking({ a: { $ref: "Link" } }) } },
  });
  write(root, { "manifest/v.yaml": { server: { instructions: "Links.", silence: ["hidden-keyword"] } } });
  expect(await diagnosticsOf(root, "--clients")).toMatchObject([
    { file: "manifest/s.yaml", line: 5, column: 14, severity: "warning", message: expect.stringContaining("OpenAI") },
    { file: "manifest/t.yaml", line: 8, column: 30 },
  ]);
  expect((await toolsheet(root, ["check", "--clients"])).status).toBe(0);
  expect((await toolsheet(root, ["check", "--clients", "--strict"])).status).toBe(1);
});

test.each([
  [{ minimum: 1, maximum: 50, default: 10 }, undefined],
  [{ minimum: 1, maximum: 50, default: 10 }, "`minimum`, `maximum`, `default`", { portable: false }],
  [{ minimum: 1, maximum: 50, description: "From 1 to 500" }, "`maximum`", { portable: false }],
  [{ pattern: "^a", format: "date" }, "`pattern`, `format`"],
  [{ minimum: -0.5, maximum: 1000, default: 10, description: "-0.5 to 1,000. By default 10." }, undefined],
  [{ format: "date", description: "A day, such as 2026-01-31" }, undefined],
  [{ minLength: 1, minItems: 2 }, undefined],
])("of %j, Codex's model misses %s", async (a, hidden, more) => {
  const root = project({ "manifest/a.yaml": { server: { instructions: "x" }, tools: { t: taking({ a }, more) } } });
  expect((await diagnosticsOf(root, "--clients")).map(({ message }) => message)).toEqual(
    hidden ? [`Codex: the model is not shown ${hidden}`] : [],
  );
});

test("missing instructions are reported even with no server section, but only if there are tools", async () => {
  const check = (manifest) => diagnosticsOf(project({ "manifest/a.yaml": manifest }), "--clients");
  expect(await check({ tools: { t: tool() } })).toMatchObject([{ code: "no-instructions", line: 2 }]);
  expect(await check({ prompts: { p: tool() } })).toEqual([]);
});

test("a new project breaks no rule", async () => {
  const folder = project();
  await toolsheet(folder, ["init", "new"]);
  expect(await diagnosticsOf(join(folder, "new"), "--clients")).toEqual([]);
});

test("rules are silenced by id, and a slip in one is reported", async () => {
  const tools = { "a-b": taking({ a: { const: "a" } }, { silence: ["const", "formt"] }) };
  const root = project({ "manifest/a.yaml": { server: { silence: ["tool-name-hyphen", "no-instructions"] }, tools } });
  expect(await diagnosticsOf(root, "--clients")).toMatchObject([
    { code: "unknown-rule", hint: 'Did you mean "format"?' },
  ]);
});

test("--github escapes, and gives paths from the working directory", async () => {
  const folder = project({
    "app/manifest/a,b.yaml": { tools: { t: taking({ "5%": {} }) }, server: { instructions: "x" } },
  });
  const { stdout } = await toolsheet(folder, ["check", "--clients", "--github", "--root", join(folder, "app")]);
  expect(stdout).toMatch(
    /^::warning file=app\/manifest\/a%2Cb.yaml,line=7,col=9,title=argument-name::.*"5%25".*%0Afix: .*\n$/,
  );
});
