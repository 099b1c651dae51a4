import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import Database from "libsql";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { MODERN, officialClient, textOf } from "../support/clients.js";
import { blocksOf, filesOf, readDoc } from "../support/docs.js";
import { BIN, baseEnv, CHECKOUT, exec, project, toolsheet, tsc, write } from "../support/project.js";

const README = readDoc("README.md");
const [[CODEGEN, SERVE], IN_CLONE, [INIT], IMPORT] = blocksOf(README, "sh").map((block) => block.match(/.+/g));
const { "manifest/sales.yaml": SALES, ...MATH } = filesOf(README);

// Offline, npx cannot fetch another package of the same name.
const env = () => ({ ...baseEnv(), npm_config_offline: "true", npm_config_update_notifier: "false" });

async function run(cwd, command) {
  const { status, stdout, stderr } = await exec("sh", ["-c", command], { cwd, env: env() });
  expect(status, `${command}\n${stdout}${stderr}`).toBe(0);
  return stdout;
}

async function launch(cwd) {
  const client = officialClient(MODERN);
  onTestFinished(() => client.close());
  await client.connect(new StdioClientTransport({ command: "sh", args: ["-c", SERVE], cwd, env: env() }));
  return client;
}

let root;

// The tutorial's test runs the real install. Here, links stand in for it.
beforeAll(async () => {
  root = project();
  await toolsheet(root, ["init", "."]);
  mkdirSync(join(root, "node_modules/.bin"), { recursive: true });
  symlinkSync(CHECKOUT, join(root, "node_modules/toolsheet"));
  symlinkSync(BIN, join(root, "node_modules/.bin/toolsheet"));
});

test("the first tool is typed by codegen and served over stdio", async () => {
  write(root, MATH);
  await run(root, CODEGEN);
  const client = await launch(root);
  expect(textOf(await client.callTool({ name: "add", arguments: { a: 2, b: 3 } }))).toBe("5");

  const drifted = project({ ...MATH, "manifest/math.yaml": MATH["manifest/math.yaml"].replace("[a, b]", "[a]") });
  await toolsheet(drifted, ["codegen"]);
  expect((await tsc(drifted)).stdout).toMatch(/^handlers\/math.ts.*'b' is possibly 'undefined'.\s*$/);
});

test("a clone has that tool, and a project starts as in the tutorial", async () => {
  // Their install, and the tests of the second, are what is running now.
  const [call, tests] = IN_CLONE.map((command) => /^npm install && (.*?) +#/.exec(command)[1]);
  expect([await run(CHECKOUT, call), tests]).toEqual(["5\n", "npm test"]);
  expect(blocksOf(readDoc("docs/tutorial.md"), "sh")).toContain(`${INIT.replace("my-server", "expenses")}\n`);
});

test("a database is imported, and the chart's tool runs beside its tools", async () => {
  new Database(join(root, "shop.db")).exec(`create table customers (id integer primary key);
    create table orders (id integer primary key, customer_id integer references customers, year, month, region, total);
    insert into customers values (7), (8);
    insert into orders values (1, 7, 2026, 1, 'north', 2), (2, 8, 2026, 1, 'north', 3), (3, 8, 2025, 1, 'north', 7)`);
  await run(root, IMPORT[0]);
  expect(JSON.parse(await run(root, IMPORT[1])).rows).toMatchObject([{ id: 1 }]);

  write(root, { "manifest/sales.yaml": SALES });
  const sales = (year) => toolsheet(root, ["call", "sales_by_month", `year=${year}`]);
  expect(JSON.parse((await sales(2026)).stdout).rows).toEqual([{ month: 1, region: "north", total: 5 }]);
  expect((await sales("2026 or 1")).stderr).toContain("expected an integer");
  const { tools } = JSON.parse((await toolsheet(root, ["list", "--json"])).stdout);
  expect(tools.find(({ name }) => name === "sales_by_month")).toMatchObject({
    annotations: { readOnlyHint: true },
    _meta: { ui: { resourceUri: "ui://toolsheet/sales_by_month" } },
  });
});
