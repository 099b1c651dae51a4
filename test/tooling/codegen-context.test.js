import { readFileSync } from "node:fs";
import { join } from "node:path";
import Database from "libsql";
import { expect, test } from "vitest";
import { readDoc } from "../support/docs.js";
import { project, toolsheet, tsc } from "../support/project.js";

const MANIFEST = `
server: { name: desk, middleware: [handlers/policy.ts#tenant, ./handlers/policy.ts#anywhere] }
sources:
  db: { sql: { url: "sqlite:data.db" } }
  crm: { http: { url: "https://crm.example" } }
  other-server: { mcp: { url: "https://mcp.example" } }
schemas:
  Page: { type: object, properties: { size: { type: integer, default: 10 } } }
tools:
  price:
    internal: true
    input: { required: [id], properties: { id: { type: integer }, currency: { type: string, default: EUR }, codes: { type: array, items: { type: string } } } }
    output: { required: [total], properties: { total: { type: number } } }
    handler: handlers/tools.ts#price
  names:
    input: { properties: { page: { $ref: Page } } }
    output: { type: array, items: { type: string } }
    handler: handlers/tools.ts#names
  ping: { text: pong }
  refund:
    input: { required: [id], properties: { id: { type: integer } } }
    steps:
      order: { sql: { source: db, one: true, query: "select 1 as id" } }
      all: { sql: { source: db, query: "select 1 as id" } }
      entry: { sql: { source: db, write: true, query: "insert into ledger values (1)" } }
      cost: { call: { tool: price } }
      total: { call: { tool: price }, select: total }
      mail: { handler: handlers/tools.ts#mail }
      last: { text: done }
prompts:
  refund:
    input: { required: [tone], properties: { tone: { type: string } } }
    steps: { draft: { handler: handlers/tools.ts#draft } }
    select: draft
`;

const HEADER = `import type * as toolsheet from "toolsheet";
import type { Completion, Context, HandlerContext, Middleware, Step, Tool } from "./manifest.gen.js";
export type Used = [toolsheet.Context, Completion, Context, HandlerContext, Middleware, Step<"refund", "mail">, Tool<"ping">];
export type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
`;

const HANDLERS = {
  "handlers/tools.ts": `${HEADER}
export const price: Tool<"price"> = ({ id }) => ({ total: id });
export const names: Tool<"names"> = () => ["a"];
export const draft: Step<"prompt:refund", "draft"> = ({ tone }) => tone.trim();
export const mail: Step<"refund", "mail"> = ({ id }, { steps }) => {
  true satisfies Same<keyof typeof steps, "order" | "all" | "entry" | "cost" | "total">;
  true satisfies Same<typeof steps.total, unknown>;
  const numbers: number[] = [id, steps.all.rows.length, steps.entry.changes, steps.cost.total];
  return [...numbers, steps.order.id, steps.all.truncated];
};`,
  "handlers/policy.ts": `${HEADER}
export const tenant: Middleware = (call, next) => {
  if (call.kind === "resource" || call.input.tenant) return call.context.call("ping");
  if (call.kind === "tool" && call.name === "price") true satisfies Same<typeof call.input.currency, string>;
  if (call.kind === "complete") call.input.value.trim();
  return next({ ...call, input: { ...call.input } });
};
export const anywhere: toolsheet.Middleware = (call, next) => next(call);`,
};

async function generated(files) {
  const root = project({ "manifest/a.yaml": MANIFEST, ...HANDLERS, ...files });
  const { status, stderr } = await toolsheet(root, ["codegen"]);
  expect(status, stderr).toBe(0);
  return root;
}

const USES = `${HEADER}
const helper = ({ sources }: HandlerContext) => sources.db.query<{ id: number }>("select 1", []);
const shared = (context: toolsheet.HandlerContext) => context.call("any");
export const use: Tool<"ping"> = async (_input, ctx) => {
  const { rows } = await ctx.sources.db.query\`select \${1}\`;
  const changes = await ctx.sources.db.transaction(async (tx) => (await tx.query("delete from t")).changes);
  const response = await ctx.sources.crm.fetch("/a", { method: "POST" });
  await ctx.sources["other-server"].callTool("any", { a: 1 });
  const { call } = ctx;
  const values = [await call("price", { id: 1, codes: ["a"] as const }), await call("names"), await call("ping")] as const;
  true satisfies Same<typeof values, readonly [{ total: number }, string[], unknown]>;
  await ctx.call("names", { page: {} });
  return [rows, changes + response.status, await helper({ ...ctx }), await shared(ctx)];
};
export const step: Step<"refund", "mail"> = (_input, ctx) => [helper(ctx), shared(ctx), ctx.call("ping")];
export const complete: Completion = (_input, ctx) => ctx.call("names");`;

// As in a unit test, which gives a handler only the members that it uses.
const BY_HAND = `${HEADER}
import { mail, price } from "./tools.js";
declare const sources: Context["sources"];
declare const steps: Parameters<typeof mail>[1]["steps"];
const contextWith = (members: Partial<Context>) => ({ env: {}, ...members }) as Context;
const input = { id: 1, currency: "EUR" };
await price(input, {} as Context);
await price(input, contextWith({ log() {}, sources }));
await price(input, { ...contextWith({}), sources });
await mail(input, { ...contextWith({}), steps });
export const annotated: Tool<"ping"> = (_input, ctx: Context) => price(input, ctx);
export const general: Tool<"ping"> = (_input, ctx: toolsheet.Context) => ctx.env.ANY;
true satisfies Same<Context, HandlerContext>;`;

test.each([{}, { noUncheckedIndexedAccess: true, exactOptionalPropertyTypes: true, declaration: true }])(
  "handlers use the manifest, and a context built by hand fits them, with %j",
  async (options) => {
    const root = await generated({ "handlers/uses.ts": USES, "handlers/by-hand.ts": BY_HAND });
    expect((await tsc(root, options)).stdout).toBe("");
  },
);

test("a step gets values of the types that it is promised", async () => {
  const root = await generated();
  new Database(join(root, "data.db")).exec("create table ledger (id integer)");
  const { stdout, stderr } = await toolsheet(root, ["call", "refund", "id=7"]);
  expect(JSON.parse(stdout).mail, stderr).toEqual([7, 1, 1, 7, 1, false]);
});

const inTool = (code) => `export const wrong: Tool<"ping"> = async (_input, ctx) => ${code};`;
const inStep = (code) => `export const wrong: Step<"refund", "mail"> = (input, ctx) => [input, ${code}];`;
const MISUSES = [
  [inTool('ctx.call("prise", { id: 1 })'), `'"prise"' is not assignable`],
  [inTool('ctx.call("price")'), "Expected 2-3 arguments"],
  [inTool('ctx.call("price", {})'), "'id' is missing"],
  [inTool('ctx.call("price", { id: "1" })'), "'string' is not assignable to type 'number'"],
  [inTool('ctx.call("price", { id: 1, extra: 1 })'), "'extra' does not exist"],
  [inTool('ctx.call("names", { page: { sise: 1 } })'), "'sise' does not exist"],
  [inTool('ctx.call("ping", { extra: 1 })'), "not assignable to type 'never'"],
  [inTool('(await ctx.call("price", { id: 1 })).sum'), "'sum' does not exist"],
  [inTool('(await ctx.call("ping")).length'), "'unknown'"],
  [inTool("ctx.sources.bd"), "'bd' does not exist"],
  [inTool('ctx.sources.db.fetch("/")'), "'fetch' does not exist on type 'SqlSource'"],
  [inTool('ctx.sources.crm.query("")'), "'query' does not exist on type 'HttpSource'"],
  [inTool("ctx.steps.order"), "'order' does not exist"],
  [inStep("ctx.steps.last"), "'last' does not exist"],
  [inStep("ctx.steps.mail"), "'mail' does not exist"],
  [inStep("ctx.steps.all.changes"), "'changes' does not exist"],
  [inStep("ctx.steps.cost.sum"), "'sum' does not exist"],
  [inStep("ctx, input.tone"), "'tone' does not exist"],
  ['export type Wrong = Step<"refund", "order">;', `'"order"' does not satisfy`],
  ['export const wrong: Middleware = (call) => call.name === "prise";', "no overlap"],
  ["export const wrong: Middleware = (call, next) => next(call.input.id);", "not assignable"],
  ["export const wrong: Middleware = (call) => call.context.sources.bd;", "'bd' does not exist"],
];

test("each misuse fails tsc, with an error that names it", async () => {
  const root = await generated({
    ...Object.fromEntries(MISUSES.map(([code], n) => [`handlers/wrong${n}.ts`, HEADER + code])),
    "handlers/policy.ts": "export const tenant = (call: string) => call;\nexport const anywhere = () => 1;",
    "handlers/tools.ts": HANDLERS["handlers/tools.ts"].replace(
      /export const draft.*/,
      "export const draft = (input: { tone: string; mood?: string }) => input;",
    ),
  });
  const errors = (await tsc(root)).stdout.split(/^(?=handlers)/m);
  const errorsIn = (file) => errors.filter((error) => error.startsWith(`handlers/${file}.ts`));
  for (const [n, [code, message]] of MISUSES.entries())
    expect.soft(errorsIn(`wrong${n}`), code).toEqual([expect.stringContaining(message)]);
  expect(errorsIn("manifest.gen")).toEqual([
    expect.stringContaining('"mood"'),
    expect.stringContaining("does not satisfy the constraint 'Middleware'"),
  ]);
});

test("a schema gives way to an export, stubs compile, and a middleware stub lets no call pass", async () => {
  const exported = readDoc("handlers/manifest.gen.ts").match(/(?<=^export \w+ )(?!Product|Category)[A-Z]\w+/gm);
  expect(exported).toEqual(expect.arrayContaining(["Tool", "Steps", "Middleware"]));
  const names = [...exported, "Record", "Entry"];
  const root = project({
    "manifest/a.yaml": {
      schemas: Object.fromEntries(names.map((name) => [name, { const: name }])),
      tools: {
        guarded: { text: "passed", middleware: ["handlers/guard.ts", "handlers/guard.mjs#log"] },
        again: { text: "passed", middleware: ["./handlers/guard.ts#default"] },
        staged: { steps: { first: { handler: "handlers/step.ts" }, second: { handler: "handlers/step.ts" } } },
      },
    },
    "manifest/b.yaml": { defaults: { middleware: ["handlers/later.ts"] } },
    "handlers/names.ts": `import type * as gen from "./manifest.gen.js";
export const values: [${names.map((name) => `gen.${name}${exported.includes(name) ? "Schema" : ""}`)}] = ${JSON.stringify(names)};`,
  });
  await toolsheet(root, ["codegen"]);
  const read = (name) => readFileSync(join(root, `handlers/${name}.ts`), "utf8");
  expect([(await tsc(root)).stdout, read("later"), read("step")]).toEqual([
    "",
    expect.stringContaining(": Middleware = async (_call, _next)"),
    expect.stringContaining(': Step<"staged", "first"> & Step<"staged", "second"> ='),
  ]);
  const { status, stdout, stderr } = await toolsheet(root, ["call", "guarded"]);
  expect([status, stdout, stderr]).toEqual([
    1,
    "",
    expect.stringContaining("The middleware is not implemented yet: write handlers/guard.ts"),
  ]);
});

test("with too many tools to narrow, middleware still compiles and calls are still typed", async () => {
  const input = { required: ["id"], properties: { id: { type: "integer" } } };
  const tools = Array.from({ length: 501 }, (_, n) => [`t${n}`, { text: "a", input }]);
  const root = project({
    "manifest/a.yaml": { server: { name: "large", middleware: ["handlers/all.ts"] }, tools: Object.fromEntries(tools) },
    "handlers/all.ts": `import type { Middleware } from "./manifest.gen.js";
const all: Middleware = (call, next) =>
  call.name === "any" ? call.context.call("t500", {}) : next({ ...call, input: { id: call.input.id } });
export default all;`,
  });
  await toolsheet(root, ["codegen"]);
  expect((await tsc(root)).stdout.match(/error .*/g)).toEqual([expect.stringContaining("id: number")]);
});
