import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { expect, onTestFinished, test } from "vitest";
import { connect, LEGACY, officialClient } from "../support/clients.js";
import { blocksOf } from "../support/docs.js";
import { project, toolsheet, write } from "../support/project.js";
import { install, recipe, run, starter } from "./recipe.js";

const { page, files, scripts } = recipe("from-sdk");
const { "server.js": oldServer, ...handlers } = files;

const CALLS = [
  { name: "get_price", arguments: { item: "cake", quantity: 3 } },
  { name: "get_price", arguments: { item: "tea" } },
  { name: "opening_hours" },
];

/** What a client sees of a server, and whether it takes an unknown argument. Closes the client. */
async function survey(client) {
  onTestFinished(() => client.close());
  const { tools } = await client.listTools();
  const results = await Promise.all(CALLS.map((call) => client.callTool(call)));
  const { isError = false } = await client.callTool({ name: "get_price", arguments: { item: "tea", colour: "red" } });
  await client.close();
  return { tools, same: [tools.map(({ name, description }) => [name, description]), results], refusesUnknown: isError };
}

test("the server answers alike after each step", async () => {
  const root = install(await starter(), ["typescript", "@types/node"]);
  const old = write(join(root, "../old-shop"), { "server.js": oldServer, "package.json": '{ "type": "module" }' });
  install(old, ["@modelcontextprotocol/sdk", "zod"]);
  const client = officialClient(LEGACY);
  await client.connect(new StdioClientTransport({ command: process.execPath, args: ["server.js"], cwd: old }));
  const { tools, same, refusesUnknown } = await survey(client);
  expect([same[1][0].structuredContent, refusesUnknown]).toEqual([{ total: 12 }, false]);

  const expectSame = async () =>
    expect(await survey(await connect(LEGACY, root))).toMatchObject({ same, refusesUnknown: true });
  function edit(from, to) {
    const manifest = readFileSync(join(root, "manifest/old.yaml"), "utf8");
    expect(manifest).toMatch(from);
    write(root, { "manifest/old.yaml": manifest.replace(from, to) });
  }
  const [moveFirst, moveSecond] = blocksOf(page, "diff").map((diff) => diff.split("\n").map((line) => line.slice(1)));

  expect(await run(root, scripts[0])).toMatch(/"total": ?6/);
  await expectSame();

  edit(...moveFirst);
  write(root, handlers);
  await run(root, /run `(npx .*?)` for its types/.exec(page)[1]);
  await run(root, "node node_modules/typescript/bin/tsc");
  await expectSame();

  edit(...moveSecond);
  edit(/^sources:.*?\n\n/s, "");
  rmSync(old, { recursive: true });
  await expectSame();

  const atOnce = project({ "tools.json": JSON.stringify({ tools }) });
  expect(await toolsheet(atOnce, ["import", "tools", "tools.json", "--root", "."])).toMatchObject({ status: 0 });
  expect(readFileSync(join(atOnce, "handlers/get-price.ts"), "utf8")).toContain('Tool<"get_price">');
});
