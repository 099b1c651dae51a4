import { spawn } from "node:child_process";
import { existsSync, readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join, relative } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { loadProject } from "../../dist/index.js";
import { LEGACY, textOf, Wire } from "../support/clients.js";
import { BIN, baseEnv, project, toolsheet, write } from "../support/project.js";

const [USUAL, CHOSEN] = ["usual-secret", "chosen-secret"];
const MANIFEST = {
  server: { name: "desk" },
  env: { WHO: {}, EXTRA: { default: "none" }, TOKEN: { secret: true, optional: true } },
  tools: { who: { text: "${env.WHO} ${env.EXTRA}", tests: { chosen: { equals: "staging none" } } } },
  resources: { who: { uri: "who://am-i", text: "${env.WHO}" } },
  prompts: {
    who: { input: { properties: { a: {} } }, text: "${env.WHO}", complete: { a: { text: "${env.WHO}" } } },
  },
};
const STAGING = `WHO=staging\nTOKEN=${CHOSEN}\n`;
const desk = (files) =>
  project({
    "manifest/a.yaml": MANIFEST,
    ".env": `WHO=usual\nEXTRA=usual\nTOKEN=${USUAL}\n`,
    "data/staging.txt": STAGING,
    "data/open.txt": "open",
    ...files,
  });
const FLAG = ["--dotenv", "data/staging.txt"];
const load = async (options) => {
  const loaded = await loadProject({ env: {}, ...options });
  onTestFinished(() => loaded.close());
  return loaded;
};

test.each([
  ["call who", "staging none"],
  ["read who://am-i", "staging"],
  ["prompt who", "user: staging"],
  ["complete who a=", "staging"],
  ["test", "1 passed"],
  ["list", "who()"],
  ["check --live", "No faults"],
])("%s reads the chosen file alone, from the working directory", async (words, said) => {
  const root = desk(words.match(/list|check/) && { ".env": "" });
  const result = await toolsheet(join(root, "data"), [...words.split(" "), "--dotenv", "staging.txt"]);
  expect(result, result.stderr).toMatchObject({ status: 0, stdout: expect.stringContaining(said) });
});

test.each(["serve", "list", "test", "check", "bundle", "install codex", "import mcp node"])(
  "%s refuses a chosen file that is missing, and writes nothing",
  async (words) => {
    const [root, home] = [desk(), project()];
    const before = readdirSync(root);
    const result = await toolsheet(root, [...words.split(" "), "--dotenv", "gone.env"], { env: { HOME: home } });
    expect([result.status, result.stderr]).toEqual([
      1,
      expect.stringContaining(`There is no env file ${join(root, "gone.env")}.`),
    ]);
    expect([readdirSync(root), readdirSync(home)]).toEqual([before, []]);
  },
);

test("loadProject takes it too, the process comes first, and a lack names the file", async () => {
  const root = desk({ "empty.env": "" });
  const dotenv = relative(process.cwd(), join(root, "data/staging.txt"));
  expect(textOf(await (await load({ root, dotenv, env: { EXTRA: "given" } })).callTool("who"))).toBe("staging given");
  await expect(load({ root, dotenv: join(root, "empty.env") })).rejects.toThrow(`or in ${join(root, "empty.env")}.`);
  for (const folder of [root, ""]) await expect(load({ root, dotenv: folder })).rejects.toThrow("There is no env file");
});

test("import mcp gives the server its variables from the chosen file", async () => {
  const [other, root] = [desk({ ".env": "" }), project({ "keys.env": "WHO=someone" })];
  const command = [process.execPath, BIN, "serve", "--root", other];
  const result = await toolsheet(root, ["import", "mcp", "--dotenv", "keys.env", "--env", "WHO", "--", ...command]);
  expect(result.stdout, result.stderr).toContain("Imported 1 tool");
});

test("--watch follows a chosen file in a hidden folder elsewhere, and serves on while it is gone", async () => {
  const elsewhere = project({ ".keys/staging": STAGING });
  const dotenv = join(elsewhere, ".keys/staging");
  const wire = await Wire.open(LEGACY, desk(), { args: ["--watch", "--dotenv", dotenv] });
  const said = async () => textOf(await wire.call("who"));
  rmSync(dotenv);
  await expect.poll(() => wire.stderr).toContain("There is no env file");
  expect(await said()).toBe("staging none");
  write(elsewhere, { ".keys/staging": "WHO=edited" });
  await expect.poll(said).toBe("edited none");
});

test("dev waits for the chosen file", async () => {
  const root = desk();
  const child = spawn(process.execPath, [BIN, "dev", "--dotenv", "later.env"], { cwd: root, env: baseEnv() });
  onTestFinished(() => void child.kill("SIGKILL"));
  let stderr = "";
  child.stderr.on("data", (text) => {
    stderr += text;
  });
  await expect.poll(() => stderr).toMatch(/There is no env file.*waiting for an edit/s);
  write(root, { "later.env": STAGING });
  await expect.poll(() => stderr).toContain("reloaded");
});

test("file, folder, skills and DuckDB give out neither the chosen file nor .env", async () => {
  const home = "skills/guide";
  const input = { required: ["path"], properties: { path: { type: "string" } } };
  const root = desk({
    "manifest/b.yaml": {
      skills: "skills",
      sources: { db: { sql: { url: "duckdb:", files: [home] } } },
      tools: {
        get: { input, file: "${input.path}" },
        query: { sql: { source: "db", query: `select content from read_text('${home}/*.txt')` } },
      },
      resources: { all: { uri: "all://", folder: home } },
    },
    [`${home}/SKILL.md`]: "---\nname: guide\ndescription: A guide.\n---\n",
    [`${home}/staging.txt`]: STAGING,
  });
  symlinkSync("staging.txt", join(root, home, "link.txt"));
  const loaded = await load({ root, dotenv: join(root, home, "staging.txt") });
  const get = async (path) => textOf(await loaded.callTool("get", { path }));
  expect(await get("data/open.txt")).toBe("open");
  for (const path of [`${home}/staging.txt`, `${home}/link.txt`])
    expect(await get(path)).toContain("is not a file that can be read");
  expect(await get(".env")).toBe('There is no file ".env".');
  expect((await loaded.readResource("all://SKILL.md")).contents[0].text).toContain("A guide.");
  for (const uri of ["all://staging.txt", "all://link.txt", "skill://guide/staging.txt"])
    await expect(loaded.readResource(uri)).rejects.toThrow();
  expect(textOf(await loaded.callTool("query"))).toContain("The database is not set up correctly.");

  const listed = JSON.parse((await toolsheet(root, ["list", "--json", "--dotenv", `${home}/staging.txt`])).stdout);
  expect(listed.resources.map(({ uri }) => uri).sort()).toEqual([
    "all://SKILL.md",
    "skill://guide/SKILL.md",
    "who://am-i",
  ]);
});

test("a bundle leaves the chosen file out, and takes --dotenv itself", async () => {
  const root = desk();
  const { stdout, stderr } = await toolsheet(root, ["bundle", "--json", "--include", "data", ...FLAG]);
  expect(stderr).toBe("");
  const { folder, entry } = JSON.parse(stdout);
  const carried = readdirSync(join(folder, "project"), { recursive: true }).join("\n");
  expect([/open\.txt/.test(carried), /staging|\.env/.test(carried)]).toEqual([true, false]);
  const args = ["--dotenv", join(root, "data/staging.txt")];
  const wire = await Wire.open(LEGACY, root, { command: [process.execPath, entry], args });
  expect(textOf(await wire.call("who"))).toBe("staging none");
}, 90_000);

test.each([
  ["data/staging.txt", "", "may hold secrets"],
  ["note.txt", CHOSEN, "holds the value of the secret TOKEN"],
  ["note.txt", USUAL, "holds the value of the secret TOKEN"],
])("bundle refuses to include %s %s", async (path, note, said) => {
  const root = desk({ "note.txt": note });
  expect((await toolsheet(root, ["bundle", "--include", path, ...FLAG])).stderr).toContain(said);
  expect(existsSync(join(root, "bundle"))).toBe(false);
});

test("install writes the whole path, keeps it, and replaces it when given another", async () => {
  const entry = { command: "toolsheet", args: ["serve", "--audit", "--dotenv=old.env"] };
  const root = desk({ ".env": "", "mcp.json": JSON.stringify({ mcpServers: { desk: entry } }) });
  const install = (...flags) => toolsheet(root, ["install", "claude-desktop", "--config", "mcp.json", ...flags]);
  const dotenv = join(root, "data/staging.txt");
  for (const flags of [FLAG, []]) {
    const { stdout } = await install(...flags);
    expect([stdout.includes(`Put them in ${dotenv}`), stdout.includes("(needed)")]).toEqual([true, false]);
  }
  const { command, args } = JSON.parse(readFileSync(join(root, "mcp.json"), "utf8")).mcpServers.desk;
  expect(args).toEqual([BIN, "serve", "--root", root, "--dotenv", dotenv, "--audit"]);
  expect(textOf(await (await Wire.open(LEGACY, root, { command: [command, ...args] })).call("who"))).toBe(
    "staging none",
  );
});
