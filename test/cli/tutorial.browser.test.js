import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { expect, onTestFinished, test } from "vitest";
import { MODERN, officialClient } from "../support/clients.js";
import { readDoc } from "../support/docs.js";
import { needs } from "../support/needs.js";
import { browserTest, startDev, visit } from "../support/playground.js";
import { baseEnv, CHECKOUT, exec, npmEnv, project, write } from "../support/project.js";
import { Reader, stepsOf } from "../support/reader.js";
import { findProgram, mockServer } from "../support/servers.js";

const INSTALL_TIME = 900_000;
const [TARBALL_START, GIT_START, ...STEPS] = stepsOf(readDoc("docs/tutorial.md"));
const VIEW_TYPE = "text/html;profile=mcp-app";

async function run(cwd, command, ...args) {
  const { status, stdout, stderr } = await exec(command, args, { cwd, env: npmEnv });
  expect(status, stdout + stderr).toBe(0);
  return stdout.trim();
}

function copyOfCheckout(...left) {
  const copy = project();
  const skipped = ["node_modules", ".git", ...left];
  for (const name of readdirSync(CHECKOUT).filter((item) => !skipped.includes(item)))
    cpSync(join(CHECKOUT, name), join(copy, name), { recursive: true });
  return copy;
}

/** A reader in an empty folder, with an empty home. Only npm's settings and downloads are the real user's. */
async function newReader() {
  const [home, cache] = [project(), project()];
  const setting = (name) => run(home, "npm", "config", "get", name);
  const downloads = join(await setting("cache"), "_cacache");
  mkdirSync(downloads, { recursive: true });
  symlinkSync(downloads, join(cache, "_cacache"));
  const { XDG_CONFIG_HOME, FORCE_COLOR, PATH, ...env } = npmEnv;
  const outsideCheckout = PATH.split(delimiter).filter((folder) => !folder.endsWith("node_modules/.bin"));
  return new Reader(project(), {
    ...env,
    PATH: outsideCheckout.join(delimiter),
    HOME: home,
    npm_config_userconfig: await setting("userconfig"),
    npm_config_cache: cache,
    npm_config_prefer_offline: "true",
    npm_config_loglevel: "error",
    npm_config_update_notifier: "false",
    // If the project lacked toolsheet, npx would otherwise fetch whatever has that name.
    npm_config_yes: "false",
  });
}

async function followSteps(reader) {
  for (const step of STEPS) {
    if (step.path) reader.save(step);
    else if (step.command !== "npm run dev") await reader.run(step);
    else
      await reader.runWhile(step, async (output) => {
        expect((await fetch(/http:\S+/.exec(output)[0])).status).toBe(200);
      });
  }
  expect(reader.failed).toEqual(["npx toolsheet call split_bill amount=100 people=1", "npx toolsheet check"]);
}

/** Starts the server from the entry that `install` wrote, and does what the page has the model do. */
async function expectClientToWork({ env }) {
  const data = process.platform === "darwin" ? "Library/Application Support" : ".config";
  const config = JSON.parse(readFileSync(join(env.HOME, data, "Claude/claude_desktop_config.json"), "utf8"));
  const extensions = { "io.modelcontextprotocol/ui": { mimeTypes: [VIEW_TYPE] } };
  const client = officialClient(MODERN, { capabilities: { extensions } });
  onTestFinished(() => client.close());
  await client.connect(new StdioClientTransport({ ...config.mcpServers.expenses, env: baseEnv(), cwd: "/" }));

  const { tools } = await client.listTools();
  expect(tools.map(({ name }) => name)).toEqual(["add_expense", "split_month", "spending_by_month", "split_bill"]);
  await client.callTool({ name: "add_expense", arguments: { day: "2026-04-02", category: "food", amount: 32 } });
  const report = await client.callTool({ name: "spending_by_month", arguments: {} });
  // The expense of March, which a test recorded, is not there.
  expect(report.structuredContent.rows.slice(-2)).toEqual([
    { month: "2026-02", category: "food", total: 185 },
    { month: "2026-04", category: "food", total: 32 },
  ]);
  expect(Object.keys(tools[2].outputSchema.properties.rows.items.properties)).toEqual(["month", "category", "total"]);
  const { contents } = await client.readResource({ uri: tools[2]._meta.ui.resourceUri });
  expect(contents).toMatchObject([{ mimeType: VIEW_TYPE, text: expect.stringContaining('"series":"category"') }]);
}

/** Makes the two slips that the page says `tsc` would refuse, in a copy of the handler. */
async function expectTypedRows({ cwd, env }) {
  const handler = readFileSync(join(cwd, "handlers/month.ts"), "utf8");
  const slips = {
    "handlers/misspelt.ts": handler.replace("row.total", "row.totl"),
    "handlers/unconverted.ts": handler.replace("Number(row.total)", "row.total"),
  };
  write(cwd, slips);
  const { stdout } = await exec("npx", ["tsc"], { cwd, env });
  for (const path of Object.keys(slips)) rmSync(join(cwd, path));
  expect(stdout).toMatch(/misspelt.ts.*'totl' does not exist.*unconverted.ts/s);
}

async function expectWholePackage({ cwd, env }) {
  for (const file of ["manifest.schema.json", "types/index.d.ts"])
    expect(existsSync(join(cwd, "node_modules/toolsheet/dist", file)), file).toBe(true);
  const toolsheet = (...args) => exec("npx", ["toolsheet", ...args], { cwd, env });
  const redis = (await mockServer(() => {})).url.replace("http", "redis");
  expect((await toolsheet("serve", "--redis", redis)).stderr).toContain("npm install ioredis");
  const bundled = await toolsheet("bundle");
  expect(bundled.status, bundled.stderr).toBe(0);
}

async function followFromTarball() {
  const [reader, copy] = [await newReader(), copyOfCheckout()];
  await run(copy, "npm", "pkg", "delete", "scripts.prepare");
  await run(copy, "npm", "pack", "--pack-destination", reader.cwd);
  await reader.run(TARBALL_START);
  await followSteps(reader);
  return reader;
}

// Two tests look at this project, and it is installed once.
let following;
const fromTarball = () => (following ??= followFromTarball());

test(
  "the tutorial works as written from a packed tarball",
  async () => {
    const reader = await fromTarball();
    await expectTypedRows(reader);
    await expectClientToWork(reader);
    await expectWholePackage(reader);
  },
  INSTALL_TIME,
);

browserTest(
  "the tutorial's chart shows in the playground",
  async () => {
    const { url } = await startDev((await fromTarball()).cwd);
    const { page, choose, press, send } = await visit(url);
    await choose("spending_by_month");
    await send(() => press("Call"));
    const view = page.frameLocator("iframe[title=View]");
    await view.locator("canvas").waitFor();
    await expect.poll(() => view.locator("body").innerText()).toMatch(/food.*travel/s);
  },
  INSTALL_TIME,
);

needs(findProgram("git"), "git")(
  "the tutorial works as written from a git URL, which builds toolsheet",
  async () => {
    const [reader, copy] = [await newReader(), copyOfCheckout("dist")];
    const author = ["-c", "user.name=test", "-c", "user.email=test@example.com"];
    await run(copy, "git", "init", "--quiet");
    await run(copy, "git", "add", ".");
    await run(copy, "git", ...author, "commit", "--quiet", "-m", "test");
    await reader.run({ command: GIT_START.command.replace("file:///path/to/toolsheet", pathToFileURL(copy).href) });

    // The project is handed the dependencies that npx has just installed, so its own install has little left to do.
    const npx = join(reader.env.npm_config_cache, "_npx");
    const modules = join(reader.cwd, "expenses/node_modules");
    renameSync(join(npx, readdirSync(npx)[0], "node_modules"), modules);
    for (const name of ["toolsheet", ".package-lock.json"]) rmSync(join(modules, name), { recursive: true });

    await followSteps(reader);
    await expectClientToWork(reader);
    await expectWholePackage(reader);
  },
  INSTALL_TIME,
);
