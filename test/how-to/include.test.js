import { existsSync, readdirSync, renameSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { expect, onTestFinished, test } from "vitest";
import { LEGACY, officialClient, textOf } from "../support/clients.js";
import { blocksOf } from "../support/docs.js";
import { baseEnv, project, toolsheet, tsc, write } from "../support/project.js";
import { install, recipe, run } from "./recipe.js";

const { page, files, scripts } = recipe("include");
const [pack, inDesk] = scripts;
const [, installPackage] = inDesk.split("\n");
const useIt = inDesk.replace(installPackage, "");

const stamps = (folder) =>
  readdirSync(folder, { recursive: true }).map((path) => [path, statSync(join(folder, path)).mtimeMs]);

async function clientOf(bundle, env) {
  const client = officialClient(LEGACY);
  onTestFinished(() => client.close());
  const args = [join(bundle, "server.js")];
  await client.connect(new StdioClientTransport({ command: process.execPath, args, env: { ...baseEnv(), ...env } }));
  return client;
}

test("a package made by npm pack is included by two projects, typed, tested and bundled", async () => {
  const top = project({
    ...files,
    "git-tools/package.json": blocksOf(page, "json")[0],
    "desk/package.json": '{ "type": "module" }',
    "bot/package.json": '{ "type": "module" }',
    "bot/manifest/bot.yaml": {
      include: [{ from: "@acme/git-tools", only: ["branch_name"] }],
      tools: { list_issues: { handler: "handlers/own.ts", tests: { calls: { equals: "own-list" } } } },
    },
    "bot/handlers/own.ts": `import type { Tool } from "./manifest.gen.js";
      const own: Tool<"list_issues"> = async (_, { call }) => (await call("branch_name", { title: "Own list" })).trim();
      export default own;`,
  });
  const [desk, bot] = [join(top, "desk"), join(top, "bot")];
  install(join(top, "git-tools"));
  await run(top, pack);
  for (const name of ["desk", "bot"]) await run(join(top, name), installPackage);
  rmSync(join(top, "git-tools"), { recursive: true });

  const installed = join(desk, "node_modules/@acme/git-tools");
  const before = stamps(installed);
  install(desk);
  install(bot);
  expect(await run(top, useIt)).toMatch(/next_branch: first issue.*branch_name: spaces.*2 passed, 0 failed/s);
  expect(await run(top, useIt.replace("cd desk", "cd bot"))).toContain("2 passed, 0 failed");
  expect(stamps(installed)).toEqual(before);

  expect(await toolsheet(join(top, "production"), ["bundle"])).toMatchObject({ status: 0 });
  const bundles = project();
  for (const [name, built] of Object.entries({ desk: "desk", bot: "bot", production: "desk" }))
    renameSync(join(top, name, "bundle", built), join(bundles, name));

  expect(await tsc(bot)).toMatchObject({ stdout: "", status: 0 });
  write(desk, {
    "handlers/wrong.ts": `import type { Context } from "./manifest.gen.js";
      export const wrong = ({ call, sources }: Context) => [call("branch_name", { title: 1 }), sources.forge];`,
  });
  const errors = (await tsc(desk)).stdout.match(/^\S+(?=\(.*error TS)|TS\d+/gm);
  expect(errors).toEqual(["handlers/wrong.ts", "TS2322", "handlers/wrong.ts", "TS2339"]);

  rmSync(top, { recursive: true });
  expect(existsSync(join(bundles, "desk/project/node_modules/@acme/git-tools/manifest"))).toBe(true);

  const env = { FORGE_TOKEN: "a-token-for-the-forge" };
  // The bot takes no tool that needs the token.
  const clients = await Promise.all(
    [["desk", env], ["bot"], ["production", env]].map(([name, given]) => clientOf(join(bundles, name), given)),
  );
  const names = await Promise.all(
    clients.map(async (client) => (await client.listTools()).tools.map(({ name }) => name)),
  );
  expect(names).toEqual([
    ["next_branch", "list_issues", "branch_name"],
    ["list_issues", "branch_name"],
    ["next_branch", "branch_name"],
  ]);
  const branch = (client, title) => client.callTool({ name: "branch_name", arguments: { title } });
  for (const client of clients) {
    expect((await branch(client, "A b")).structuredContent).toEqual({ result: "a-b" });
    expect(textOf(await branch(client, ""))).toBe("The title is empty.");
  }
  expect(textOf(await clients[1].callTool({ name: "list_issues" }))).toBe("own-list");
  const burst = [];
  for (let count = 0; count < 121; count++) burst.push(textOf(await branch(clients[2], "x")));
  expect(burst.join()).toContain("allows 60 calls in 60 s");
});
