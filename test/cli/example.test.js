import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { loadProject, ProtocolError } from "../../dist/index.js";
import { CHECKOUT, exec, project, toolsheet, tsc, write } from "../support/project.js";

const out = async (root, ...args) => (await toolsheet(root, args)).stdout.trim();

test.each([
  [["call", "add", "a=2", "b=3.5"], "5.5"],
  [["call", "subtract", "--input", '{"a":2}', "b=3"], "-1"],
  [["call", "search_products", "query=steel", "limit=1"], '{"products":[{"id":"kettle"'],
  [["read", "products://all"], '"tent"'],
  [["read", "products://lamp"], '"Desk lamp"'],
  [["read", "products://schema"], '"required"'],
  [
    ["prompt", "product-description", "id=lamp", "tone=playful"],
    'user: Write a playful shop description of "Desk lamp"',
  ],
  [["complete", "product-description", "tone=playful", "id=k"], "kettle"],
  [["complete", "products://{id}", "id=l"], "lamp"],
  [["list", "--search"], "find_tools("],
  [["list"], "search_products(query?: string = "],
])("toolsheet %j, from a folder below the root", async (args, expected) => {
  expect(await out(join(CHECKOUT, "handlers"), ...args)).toContain(expected);
});

test.each([
  [["call", "add", "a=x"], 1, "b: missing"],
  [["read", "products://none"], 1, "not found"],
  [["check", "--root", "src/util"], 1, "no manifest/ folder"],
  [["call", "add", "a"], 2, "key=value"],
  [["chek"], 2, "Did you mean check"],
  [["list", "--nope"], 2, "unknown option"],
])("toolsheet %j exits %i", async (args, status, text) => {
  expect(await toolsheet(CHECKOUT, args)).toEqual({ status, stdout: "", stderr: expect.stringContaining(text) });
});

test("a tool, a resource and a prompt are added by adding files only", async () => {
  const root = project();
  for (const folder of ["manifest", "handlers"])
    cpSync(join(CHECKOUT, folder), join(root, folder), { recursive: true });
  write(root, {
    "manifest/more.yaml": `
tools:
  count: { input: { required: [in], properties: { in: { $ref: Category } } }, handler: handlers/count.ts }
resources:
  hours: { uri: "shop://hours", text: 9 to 5 }
prompts:
  thanks: { text: Thank the customer. }`,
    "handlers/count.ts": `import type { Tool } from "./manifest.gen.js";
export default ((input, { state }) => state.products.filter((p) => p.category === input.in).length) satisfies Tool<"count">;`,
  });
  await toolsheet(root, ["codegen"]);
  expect((await tsc(root)).stdout).toBe("");
  const answers = [
    out(root, "call", "count", "in=office"),
    out(root, "read", "shop://hours"),
    out(root, "prompt", "thanks"),
  ];
  expect(await Promise.all(answers)).toEqual(["2", "9 to 5", "user: Thank the customer."]);
});

test("nothing but protocol reaches stdout under npm start --silent", async () => {
  const input = '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"add","arguments":{"a":1,"b":2}}}\n';
  const { stdout, status } = await exec("npm", ["start", "--silent"], { cwd: CHECKOUT, input });
  expect([status, JSON.parse(stdout).result.content[0].text]).toEqual([0, "3"]);
});

test("serve names every missing variable at once, and check needs none", async () => {
  const root = project({
    "manifest/a.yaml": "env:\n  A: { description: the first }\n  B:\n  C: { optional: true }\n  D: { default: 1 }",
  });
  const { status, stderr } = await toolsheet(root, ["serve"], { env: { B: "${B}" } });
  expect([status, stderr]).toEqual([1, expect.stringContaining("  A: the first\n  B\nSet them")]);
  expect((await toolsheet(root, ["check"])).status).toBe(0);
});

test("a program loads a project, calls it and closes it", async () => {
  const root = project({
    "manifest/a.yaml": "setup: s.js\nenv: { WHO: }\ntools: { hi: { text: 'Hi ${env.WHO}' } }",
    "s.js":
      'import fs from "node:fs"; export default ({ onClose }) => { for (const n of "12") onClose(() => fs.appendFileSync(new URL("closed", import.meta.url), n)); };',
  });
  const loaded = await loadProject({ root, env: { WHO: "there" } });
  expect(await loaded.callTool("hi")).toEqual({ content: [{ type: "text", text: "Hi there" }] });
  await expect(loaded.readResource("n://x")).rejects.toBeInstanceOf(ProtocolError);
  await loaded.close();
  expect(readFileSync(join(root, "closed"), "utf8")).toBe("21");
  await expect(loadProject({ root: project({ "manifest/a.yaml": "tool: {}" }) })).rejects.toMatchObject({
    diagnostics: [{ code: "unknown-key" }],
  });
});

test("call runs a tool that clients can use only as a task", async () => {
  const root = project({ "manifest/a.yaml": "tools: { job: { task: required, confirm: Sure?, text: done } }" });
  expect(await toolsheet(root, ["call", "job"], { input: "y\n" })).toMatchObject({ status: 0, stdout: "done\n" });
});

test("call makes a list of a repeated key, and of a lone value where a list is due", async () => {
  const input = { properties: { n: { type: "array", items: { type: "integer" } } } };
  const root = project({ "manifest/a.yaml": { tools: { t: { input, text: "${input}" } } } });
  const answers = [["n=1", "n=2"], ["n=1"], ["n=[3]"]].map((pairs) => out(root, "call", "t", ...pairs));
  expect(await Promise.all(answers)).toEqual(['{"n":[1,2]}', '{"n":[1]}', '{"n":[3]}']);
});

test("call prints a binding's failure once, and a folder named .env is no obstacle", async () => {
  const root = project({
    "manifest/a.yaml": "tools: { t: { command: { run: [no-such-program] } } }",
    ".env/pyvenv.cfg": "",
  });
  expect((await toolsheet(root, ["call", "t"])).stderr).toMatch(/^The program "no-such-program" was not found.*\n$/);
});

test("a handler resolves paths from its own place, and a missing export is told by its file", async () => {
  const root = project({
    "manifest/a.yaml": "tools: { where: { handler: lib/where.ts }, old: { handler: lib/old.ts } }",
    "lib/where.ts": 'export default () => ["./a.txt", "pkg"].map((name) => import.meta.resolve(name)).join(" ");',
    "lib/node_modules/pkg/index.js": "",
    "lib/old.ts": 'import { help } from "./helper.js"; export default help;',
    "lib/helper.js": "export const other = 1;",
  });
  expect(await out(root, "call", "where")).toMatch(/\/lib\/a.txt file:.*\/lib\/node_modules\/pkg\/index.js$/);
  expect((await toolsheet(root, ["call", "old"])).stderr).toMatch(
    /'\.\/helper.js' does not provide an export named 'help'/,
  );
});
