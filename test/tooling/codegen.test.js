import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { checkSchema } from "../../src/manifest/check-schema.js";
import { NO_SHARED_SCHEMAS } from "../../src/tooling/import/normalize.js";
import { diagnosticsOf, project, toolsheet, tsc, write } from "../support/project.js";
import { anySchema, SEEDED } from "../support/schemas.js";

const MANIFEST = `
setup: handlers/setup.ts
env:
  TOKEN: { secret: true }
  REGION: { optional: true }
schemas:
  Tool: { type: object, required: [title], properties: { title: { type: string }, size: { type: integer, default: 1 }, parts: { type: array, items: { $ref: Tool } } } }
tools:
  find:
    description: "Ends a comment */ and goes on {"
    input:
      required: [query]
      properties:
        query: { type: string, title: Query, tsType: "number; danger()", description: "*/ x" }
        limit: { type: integer, default: 10 }
        page: { type: integer }
        filter: { type: object, properties: { tag: { type: string } } }
        free: { type: object }
        tool: { $ref: Tool }
        pair: { type: array, prefixItems: [{ type: string }, { type: number }], minItems: 2, items: false }
        "odd key": { $ref: "#odd" }
      if: { required: [page] }
      then: { properties: { cursor: { type: string } } }
      $defs:
        odd: { $anchor: odd, enum: ['a"b', 1, null] }
    output:
      required: [tools]
      properties:
        tools: { type: array, items: { $ref: Tool } }
    handler: handlers/find.ts
`;
const SETUP = "export default async () => ({ count: 1 });";
const read = (root, path) => readFileSync(join(root, path), "utf8");

async function compileWith(handler, manifest = MANIFEST) {
  const root = project({ "manifest/a.yaml": manifest, "handlers/setup.ts": SETUP, "handlers/find.ts": handler });
  expect((await toolsheet(root, ["codegen"])).status).toBe(0);
  return tsc(root);
}

test("the types are exactly those of the schemas, the environment and the state", async () => {
  const { stdout } = await compileWith(`
import type { Context, Tool, Tools, ToolSchema } from "./manifest.gen.js";
type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
type Input = Tools["find"]["input"];
export const same: true[] = [
  true as Same<Input["query"], string>,
  true as Same<Input["limit"], number>,
  true as Same<Input["cursor"], unknown>,
  true as Same<Input["page"], number | undefined>,
  true as Same<keyof NonNullable<Input["filter"]>, "tag">,
  true as Same<NonNullable<Input["free"]>["any"], unknown>,
  true as Same<NonNullable<Input["tool"]>["size"], number>,
  true as Same<ToolSchema["size"], number | undefined>,
  true as Same<Input["pair"], [string, number] | undefined>,
  true as Same<Input["odd key"], 'a"b' | 1 | null | undefined>,
  true as Same<Context["state"], { count: number }>,
  true as Same<Context["env"], { TOKEN: string; REGION?: string }>,
];
const find: Tool<"find"> = ({ query }) => ({ tools: [{ title: query }] });
export default find;`);
  expect(stdout).toBe("");
});

test.each([
  [
    "a fitting handler with no annotation",
    "export default (input: { query: string; page?: number }) => ({ tools: [{ title: input.query }] });",
    true,
  ],
  ["a changed type", "export default (input: { query: number }) => ({ tools: [], input });", false],
  [
    "a renamed optional field",
    "export default (input: { query: string; offset?: number }) => ({ tools: [], input });",
    false,
  ],
  [
    "a renamed nested field",
    "export default (input: { filter?: { tag?: string; label?: string } }) => ({ tools: [], input });",
    false,
  ],
  ["a wrong output", "export default () => ({ tools: [{ title: 1 }] });", false],
  ["a missing export", "export const other = 1;", false],
  [
    "an undeclared variable",
    'import type { Tool } from "./manifest.gen.js";\nexport default ((_, { env }) => ({ tools: [{ title: env.NOPE }] })) satisfies Tool<"find">;',
    false,
  ],
])("tsc on %s", async (_name, handler, passes) => {
  const { status, stdout } = await compileWith(handler);
  expect([status === 0, /error TS/.test(stdout)]).toEqual([passes, !passes]);
});

test("a valid value compiles, and an invalid one does not", async () => {
  const properties = { a: { type: "string" } };
  const nullable = ["object", "null"];
  const conditional = { if: { required: ["a"] }, then: { properties: { b: { type: "number" } } } };
  const cases = [
    [{ properties, oneOf: [{ type: "object" }, { type: "null" }] }, [null, { a: "x" }], { a: 1 }],
    [{ type: nullable, properties, anyOf: [{ required: ["a"] }] }, [null, { a: "x" }], {}],
    [{ type: nullable, $ref: "Untyped" }, [null, { a: "x" }], { a: 1 }],
    [{ items: { type: "string" }, anyOf: [{ type: "array" }, { type: "string" }] }, ["x", ["x"]], [1]],
    [{ type: "object", properties, allOf: [conditional] }, [{ a: "x", b: 1 }], { a: "x", c: 1 }],
    [{ type: "object", allOf: [{ properties }], ...conditional }, [{ a: "x", b: 1 }], { a: 1 }],
    [{ allOf: [{ properties }, conditional] }, [{ a: "x", b: 1 }], { a: 1 }],
  ];
  const schemas = { Untyped: { properties }, ...Object.fromEntries(cases.map(([schema], n) => [`S${n}`, schema])) };
  const lines = cases.map(
    ([, valid, invalid], n) => `export const valid${n}: types.S${n}[] = ${JSON.stringify(valid)};
      // @ts-expect-error
      export const invalid${n}: types.S${n} = ${JSON.stringify(invalid)};`,
  );
  const handler = `import type * as types from "./manifest.gen.js";\n${lines.join("\n")}\nexport default () => 1;`;
  const manifest = JSON.stringify({ schemas, tools: { find: { handler: "handlers/find.ts" } } });
  expect((await compileWith(handler, manifest)).stdout).toBe("");
});

const CLOSED = {
  type: "object",
  properties: { at: { type: "object", properties: { x: { type: "number" } } } },
  additionalProperties: false,
};
function loads(schema) {
  const faults = [];
  checkSchema(schema, NO_SHARED_SCHEMAS, (_path, finding) => faults.push(finding), true);
  return faults.length === 0;
}
const listOf = (items) => ({ properties: { list: { type: "array", items } } });

test("a handler typed from any schema compiles", async () => {
  const schemas = [
    listOf({ anyOf: [CLOSED, { type: "object", additionalProperties: true }] }),
    listOf({ anyOf: [{ type: "array", items: CLOSED }, { type: "array" }] }),
    { required: ["a"], properties: { a: { type: "string", allOf: [{ type: "number" }] } } },
    ...fc.sample(anySchema.filter(loads), { ...SEEDED, numRuns: 100 }),
  ];
  const tools = schemas.map((schema, n) => [
    `t${n}`,
    { input: schema, output: schema, handler: `handlers/all.ts#t${n}` },
  ]);
  const root = project({ "manifest/a.yaml": JSON.stringify({ tools: Object.fromEntries(tools) }) });
  const { status, stderr } = await toolsheet(root, ["codegen"]);
  expect(status, stderr).toBe(0);
  expect(read(root, "handlers/all.ts")).toContain(`Tool<"t${schemas.length - 1}">`);
  expect((await tsc(root)).stdout).toBe("");
});

test("stubs compile and fail loudly; users' files are never edited; --check sees staleness", async () => {
  const root = project({
    "manifest/a.yaml": `${MANIFEST}  js: { handler: lib/x.mjs#run }\nprompts:\n  p:\n    input: { properties: { a: {} } }\n    handler: handlers/p.ts#delete\n    complete: { a: { handler: handlers/p.ts#complete } }`,
  });
  expect((await toolsheet(root, ["codegen", "--check"])).status).toBe(1);
  expect(existsSync(join(root, "handlers"))).toBe(false);
  await toolsheet(root, ["codegen"]);
  expect((await tsc(root)).stdout).toBe("");
  write(root, { "handlers/setup.ts": SETUP });
  const called = await toolsheet(root, ["call", "find", "query=a"], { env: { TOKEN: "0000" } });
  expect([called.status, called.stderr]).toEqual([
    1,
    expect.stringContaining("not implemented yet: write handlers/find.ts"),
  ]);

  const generated = read(root, "handlers/manifest.gen.ts");
  write(root, { "handlers/find.ts": "// mine", "handlers/manifest.gen.ts": generated.replaceAll("\n", "\r\n") });
  expect((await toolsheet(root, ["codegen", "--check"])).status).toBe(0);
  write(root, { "manifest/b.yaml": "tools: { more: { text: hi } }" });
  expect((await toolsheet(root, ["codegen", "--check"])).status).toBe(1);
  write(root, { "manifest/b.yaml": "", "handlers/manifest.gen.ts": "" });
  await toolsheet(root, ["codegen"]);
  expect([read(root, "handlers/find.ts"), read(root, "handlers/manifest.gen.ts")]).toEqual(["// mine", generated]);
});

test("every handler of a large project is compiled, the last too", async () => {
  const paths = Array.from({ length: 600 }, (_, n) => `h/${n}.ts`);
  const root = project({
    "manifest/a.yaml": { tools: Object.fromEntries(paths.map((handler, n) => [`t${n}`, { handler }])) },
    ...Object.fromEntries(
      paths.map((path, n) => [path, n % 599 === 0 ? "export default (" : "export default () => 1;"]),
    ),
  });
  expect((await diagnosticsOf(root)).map(({ file }) => file)).toEqual(["h/0.ts", "h/599.ts"]);
});

test("with a select, the handler is not held to the output, and its input is still checked", async () => {
  const find = {
    handler: "handlers/find.ts",
    input: { properties: { q: { type: "string" } } },
    output: { type: "string" },
  };
  const handler = `import type { Tool } from "./manifest.gen.js";
    export default (({ q }) => ({ x: q?.trim() })) satisfies Tool<"find">;
    // @ts-expect-error
    export const input: Tool<"find"> = ({ other }) => other;
    // @ts-expect-error
    export const output: Tool<"plain"> = () => ({ x: "a" });`;
  const tools = { find: { ...find, select: "x" }, plain: { ...find, handler: undefined, text: "a" } };
  expect(await compileWith(handler, { tools })).toMatchObject({ status: 0 });
});
