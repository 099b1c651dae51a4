import { cpSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import Database from "libsql";
import { expect, test } from "vitest";
import { MODERN, textOf, Wire } from "./support/clients.js";
import { readDoc } from "./support/docs.js";
import { CHECKOUT, exec, project, toolsheet, tsc } from "./support/project.js";

// What is pinned here is a promise, as in surface.test.js.

function copyOfProgram() {
  const root = project();
  cpSync(join(CHECKOUT, "test/format-1/program"), root, { recursive: true });
  const database = new Database(join(root, "data.db"));
  database.exec("create table orders (id integer)");
  return { root, orders: () => database.prepare("select id from orders").all() };
}

test("the program compiles with the types that it has and with new ones, and runs", async () => {
  const { root } = copyOfProgram();
  expect((await tsc(root)).stdout).toBe("");
  expect((await toolsheet(root, ["codegen"])).status).toBe(0);
  expect((await tsc(root)).stdout).toBe("");
  expect((await toolsheet(root, ["test"])).stdout).toContain("1 passed, 0 failed");

  await build({ entryPoints: [join(root, "app.ts")], outdir: root, format: "esm" });
  const script = 'console.log(JSON.stringify(await (await import("./app.js")).run(process.cwd())))';
  const { stdout, stderr } = await exec(process.execPath, ["--input-type=module", "-e", script], { cwd: root });
  expect(stderr).toBe("");
  expect(JSON.parse(stdout)).toEqual({
    faults: [],
    tools: ["place", "reach", "greet"],
    placed: "[3,1,1,false,6]",
    greeting: "Hello, desk",
    resources: 1,
    messages: 1,
    routes: [200, 200],
  });
});

test("sealed state that remembers a write opens, and the write is not repeated", async () => {
  const { root, orders } = copyOfProgram();
  const options = {
    env: { TOOLSHEET_STATE_KEY: "format-1-state-key-of-32-characters" },
    capabilities: { elicitation: {} },
  };
  const wire = await Wire.open(MODERN, root, options);
  const round = JSON.parse(readDoc("test/format-1/program/round.json"));
  expect([JSON.parse(textOf(await wire.call("place", { id: 2 }, round))), orders()]).toEqual([[3, 1, 1, false, 6], []]);
});

test("each fixed choice of the format stays", () => {
  const choices = {};
  JSON.parse(readDoc("dist/manifest.schema.json"), (key, shape) => {
    if (key === "properties" && !("$ref" in shape))
      for (const [name, child] of Object.entries(shape))
        for (const option of [child, ...(child.anyOf ?? [])])
          if (Array.isArray(option.enum)) choices[name] = [...new Set([...(choices[name] ?? []), ...option.enum])];
    return shape;
  });
  expect(choices).toEqual({
    as: ["csv"],
    cacheScope: ["public", "private"],
    chart: ["bar", "line", "area", "pie", "scatter"],
    format: ["text", "number", "money", "percent", "date", "datetime", 1],
    grant: ["client-credentials", "exchange", "on-behalf-of", "authorization-code", "device"],
    next: ["link"],
    order: ["asc", "desc"],
    output: ["infer"],
    parse: ["json", "lines", "bytes"],
    role: ["user", "assistant"],
    table: [true],
    task: ["optional", "required"],
    taskStart: ["call", "handler"],
    theme: ["light", "dark"],
  });
});
