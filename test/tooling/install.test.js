import { existsSync, lstatSync, readdirSync, readFileSync, statSync, symlinkSync, unlinkSync } from "node:fs";
import { join } from "node:path";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { expect, onTestFinished, test } from "vitest";
import { CLIENTS } from "../../src/tooling/install/clients.js";
import { json } from "../../src/tooling/install/json.js";
import { lastingNode } from "../../src/tooling/install/lasting-path.js";
import { register } from "../../src/tooling/install/register.js";
import { toml } from "../../src/tooling/install/toml.js";
import { LEGACY, officialClient, textOf } from "../support/clients.js";
import { BIN, baseEnv, project, toolsheet, write } from "../support/project.js";

const SECRET = "hunter2-secret";
const desk = (files) =>
  project({
    "manifest/a.yaml": {
      server: { name: "My desk" },
      env: { TOKEN: { secret: true, description: "The token" }, WHO: { default: "world" } },
      tools: { hello: { description: "Greets.", text: "hello ${env.WHO}" } },
    },
    ...files,
  });
const read = (file) => readFileSync(file, "utf8");
const install = (root, home, ...args) =>
  toolsheet(root, ["install", ...args], { env: { HOME: home, USERPROFILE: home, TOKEN: SECRET } });
const SERVER = { name: "desk", node: "/n", bin: "/toolsheet.js", root: "C:\\r", variables: { A: {} }, missing: ["A"] };
const ARGS = ["/toolsheet.js", "serve", "--root", "C:\\r"];

test.each(Object.keys(CLIENTS))("%s gets a command that starts the server, and no secret", async (name) => {
  const [root, home, client] = [desk({ ".env": `TOKEN=${SECRET}\n` }), project(), CLIENTS[name]];
  const { status, stdout } = await install(root, home, name);
  expect(status).toBe(0);
  expect(stdout).toContain("TOKEN: The token");
  expect(stdout).toContain(join(root, ".env"));
  const text = read(client.file({ platform: process.platform, home, env: {} }));
  expect(text + stdout).not.toContain(SECRET);
  const { env, ...entry } = { json, toml }[client.format].parse(text)[client.section]["My-desk"];
  const [command, ...args] = name === "opencode" ? entry.command : [entry.command, ...entry.args];
  expect([command, ...args]).toEqual([process.execPath, BIN, "serve", "--root", root]);
  const mcp = officialClient(LEGACY);
  await mcp.connect(new StdioClientTransport({ command, args, env: { ...baseEnv(), ...env }, cwd: "/" }));
  onTestFinished(() => mcp.close());
  expect(textOf(await mcp.callTool({ name: "hello" }))).toBe("hello world");
});

test.each([
  ["claude-desktop", "darwin", {}, "/h/Library/Application Support/Claude/claude_desktop_config.json"],
  ["claude-desktop", "win32", { APPDATA: "/a" }, "/a/Claude/claude_desktop_config.json"],
  ["claude-code", "linux", {}, "/h/.claude.json"],
  ["claude-code", "linux", { CLAUDE_CONFIG_DIR: "/c" }, "/c/.claude.json"],
  ["cursor", "win32", {}, "/h/.cursor/mcp.json"],
  ["vscode", "linux", {}, "/h/.config/Code/User/mcp.json"],
  ["vscode", "linux", { XDG_CONFIG_HOME: "/x" }, "/x/Code/User/mcp.json"],
  ["codex", "darwin", {}, "/h/.codex/config.toml"],
  ["codex", "linux", { CODEX_HOME: "/c" }, "/c/config.toml"],
  ["gemini", "win32", {}, "/h/.gemini/settings.json"],
  ["gemini", "linux", { GEMINI_CLI_HOME: "/g" }, "/g/.gemini/settings.json"],
  ["opencode", "darwin", {}, "/h/.config/opencode/opencode.json"],
  ["opencode", "linux", { XDG_CONFIG_HOME: "/x" }, "/x/opencode/opencode.json"],
])("the config of %s on %s with %j", (name, platform, env, file) => {
  expect(CLIENTS[name].file({ platform, home: "/h", env })).toBe(join(file));
});

test("Claude Desktop's MSIX copy is chosen where it exists", () => {
  const copy = "AppData/Local/Packages/Claude_abc/LocalCache/Roaming/Claude/claude_desktop_config.json";
  const home = project({ [copy]: "{}" });
  expect(CLIENTS["claude-desktop"].file({ platform: "win32", home, env: {} })).toBe(join(home, copy));
});

test("of opencode's configs, the one that has the last word is chosen", () => {
  const home = project({ ".config/opencode/opencode.json": "{}", ".config/opencode/opencode.jsonc": "{}" });
  expect(CLIENTS.opencode.file({ platform: "linux", home, env: {} })).toMatch(/opencode\.jsonc$/);
});

/** Whether `after` is `before` with characters added, and none changed or removed. */
function onlyAdds(before, after) {
  let at = 0;
  for (const character of after) if (character === before[at]) at++;
  return at === before.length;
}

test.each([
  ["vscode", ""],
  ["vscode", "// only a comment"],
  ["vscode", '{"servers":{"a":{"command":"x"}},"inputs":[]}'],
  ["vscode", '{\n\t"servers": {\n\t\t"a": {"command":   "x"} // mine\n\t},\n\t"inputs": [{ "id": "b" },],\n}'],
  ["vscode", '{\n    "servers": { // none yet\n    }, /* end */\n}\n'],
  ["codex", ""],
  ["codex", 'model = "x" # mine\n[mcp_servers.a]\ncommand = "x"'],
  ["codex", 'note = """\n[mcp_servers.desk]\n"""\n'],
  ["codex", 'mcp_servers = { a = { command = "x" } }\n'],
  ["codex", '[mcp_servers]\ndesk = { env = { B = "1" } }\n'],
  ["codex", "mcp_servers.desk.enabled = true # on\n[other]\n"],
  ["codex", '[mcp_servers."desk".env]\nB = "1"\n'],
  ["codex", "[mcp_servers.desk] # empty\n\n[other]\n"],
])("a %s config of %j is only added to, once", (name, before) => {
  const client = CLIENTS[name];
  const after = register(before, client, SERVER);
  expect(onlyAdds(before, after)).toBe(true);
  const config = { json, toml }[client.format].parse(after);
  const variables = name === "codex" ? { env_vars: ["A"] } : { env: { A: "${input:desk-A}" } };
  expect(config[client.section].desk).toMatchObject({ command: "/n", args: ARGS, ...variables });
  if (name === "vscode") expect(config.inputs.at(-1)).toMatchObject({ id: "desk-A", type: "promptString" });
  expect(register(after, client, SERVER)).toBe(after);
});

test("installing again keeps what the user added to the entry", () => {
  const entry = {
    command: "/old",
    args: ["/old/toolsheet.js", "serve", "--root", "/old", "--watch"],
    env: { A: "mine" },
  };
  const after = register(JSON.stringify({ mcpServers: { desk: { ...entry, timeout: 9 } } }), CLIENTS.cursor, SERVER);
  expect(JSON.parse(after).mcpServers.desk).toEqual({
    type: "stdio",
    command: "/n",
    args: [...ARGS, "--watch"],
    env: { A: "mine" },
    timeout: 9,
  });
});

test("installing again keeps the flags in opencode's list", () => {
  const desk = { command: ["/old", "/old/toolsheet.js", "serve", "--root=/old", "--watch"], environment: { A: "1" } };
  expect(JSON.parse(register(JSON.stringify({ mcp: { desk } }), CLIENTS.opencode, SERVER)).mcp.desk).toEqual({
    type: "local",
    command: ["/n", ...ARGS, "--watch"],
    environment: { A: "1" },
  });
});

test("a BOM, CRLF, the mode and a link stay, and no backup replaces another", async () => {
  const before = '\ufeff{\r\n  "theme": "dark"\r\n}\r\n';
  const [root, home] = [desk(), project({ "real.json": before })];
  const [file, real] = [join(home, "c.json"), join(home, "real.json")];
  const { mode } = statSync(real);
  symlinkSync(real, file);
  await install(root, home, "cursor", "--config", file);
  const first = read(real);
  expect(first).toMatch(/^\ufeff\{\r\n {2}"theme": "dark",\r\n {2}"mcpServers"/);
  expect(first).not.toMatch(/[^\r]\n/);
  expect((await install(root, home, "cursor", "--config", file)).stdout).toContain("up to date");
  await install(root, home, "cursor", "--config", file, "--name", "second");
  expect([read(`${file}.backup`), read(`${file}.backup-2`)]).toEqual([before, first]);
  expect([lstatSync(file).isSymbolicLink(), statSync(real).mode]).toEqual([true, mode]);
});

test.each([
  ["cursor", '{\n"a": }', "line 2 is not valid JSON"],
  ["cursor", '{"mcpServers": []}', "mcpServers is not an object"],
  ["cursor", '{"mcpServers": {}, "mcpServers": {}}', "given twice"],
  ["cursor", '{"mcpServers": {"My-desk": {"command": "python"}}}', "--name"],
  ["gemini", '{"mcpServers": {"My-desk": {"httpUrl": "https://example.com"}}}', "--name"],
  ["opencode", '{"mcp": {"My-desk": {"type": "local", "command": ["python", "serve"]}}}', "--name"],
  ["codex", "a = 1\n[b", "line 2 is not valid TOML"],
])("a %s config of %j is left alone", async (name, text, message) => {
  const home = write(project(), { config: text });
  const { status, stderr } = await install(desk(), home, name, "--config", join(home, "config"));
  expect([status, read(join(home, "config")), readdirSync(home)]).toEqual([1, text, ["config"]]);
  expect(stderr).toContain(message);
});

test("--print prints only the snippet, and an unknown client is wrong usage", async () => {
  const [root, home] = [desk(), project()];
  const { stdout, stderr } = await install(root, home, "vscode", "--print");
  expect(JSON.parse(stdout).inputs).toEqual([
    { type: "promptString", id: "My-desk-TOKEN", description: "The token", password: true },
  ]);
  expect(stderr).toContain("TOKEN (needed)");
  expect(existsSync(CLIENTS.vscode.file({ platform: process.platform, home, env: {} }))).toBe(false);
  expect(await install(root, home, "curser")).toMatchObject({ status: 2, stderr: expect.stringContaining('"cursor"') });
});

test("--json says what was written, and what is still needed", async () => {
  const [root, file] = [desk(), join(project(), "mcp.json")];
  const run = async () => JSON.parse((await install(root, project(), "cursor", "--config", file, "--json")).stdout);
  expect(await run()).toEqual({ name: "My-desk", file, changed: true, missing: ["TOKEN"] });
  expect((await run()).changed).toBe(false);
});

test.each([
  ["Cellar/node/24.1.0", "opt/node"],
  ["Cellar/node@22/22.3.0_1", "opt/node@22"],
  ["snap/node/10245", "snap/node/current"],
])("a Node in %s is named through %s, if that leads to it", (version, link) => {
  const prefix = project({ [`${version}/bin/node`]: "", "other/bin/node": "", "opt/.keep": "" });
  const node = join(prefix, version, "bin/node");
  symlinkSync(join(prefix, "other"), join(prefix, link), "junction");
  expect(lastingNode(node)).toBe(node);
  unlinkSync(join(prefix, link));
  symlinkSync(join(prefix, version), join(prefix, link), "junction");
  expect(lastingNode(node)).toBe(join(prefix, link, "bin/node"));
});
