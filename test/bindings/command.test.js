import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, cpSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { appOf, said } from "../support/app.js";
import { connectForTest, MODERN, serveTools, textOf, Wire } from "../support/clients.js";
import { BIN, baseEnv, CHECKOUT, diagnosticsOf, project, toolsheet } from "../support/project.js";

const files = {
  "args.js": "console.log(JSON.stringify(process.argv.slice(2)))",
  "self.js":
    'console.log(JSON.stringify({ env: process.env, cwd: process.cwd(), stdin: require("fs").readFileSync(0, "utf8") }))',
};
const args = (run, more) => ({ command: { run: ["node", "args.js", ...run], parse: "json", ...more } });
const isRunning = (pid) => existsSync(`/proc/${pid}`) && !/\) Z/.test(readFileSync(`/proc/${pid}/stat`, "utf8"));

test("each value is one argument; groups, switches and lists expand", async () => {
  const { json } = await serveTools(
    {
      plain: args(["${input.a}", "--b=${input.b}"]),
      groups: args([
        ["--a", "${input.a}"],
        { when: "${input.b}", use: "--all" },
        ["--tag", "${input.list}"],
        ["--", "${input.list}"],
      ]),
    },
    { files },
  );
  expect(await json("plain", { a: "a; rm x $(x) `y` *", b: "-" })).toEqual(["a; rm x $(x) `y` *", "--b=-"]);
  expect([await json("plain"), await json("groups", { b: false, list: [] })]).toEqual([[], []]);
  expect(await json("groups", { a: 0, b: true, list: [null, "x", "y"] })).toEqual([
    "--a",
    "0",
    "--all",
    "--tag",
    "x",
    "--tag",
    "y",
    "--",
    "x",
    "y",
  ]);
});

test("a value cannot become an option, unless after -- or allowed", async () => {
  const { call } = await serveTools(
    {
      bare: args(["${input.list}"]),
      after: args(["--", "${input.a}"]),
      allowed: args(["${input.a}"], { allowDash: ["a"] }),
    },
    { files },
  );
  expect(await call("bare", { list: ["ok", "--output=x"] })).toMatch(/^error: list: .*option\. Send another value\.$/);
  expect([await call("after", { a: "-x" }), await call("allowed", { a: -1 })]).toEqual(['["--","-x"]', '["-1"]']);
});

test("a program gets its own stdin, a small environment and the root", async () => {
  const command = { run: ["node", "self.js"], parse: "json", stdin: "${input.a}", env: { GIVEN: "${input.b}" } };
  const { json, root } = await serveTools({ self: { command } }, { files }, { PRIVATE: "x" });
  const { env, cwd, stdin } = await json("self", { a: { n: 1 }, b: 2 });
  expect([Object.keys(env).sort(), cwd, stdin, (await json("self")).stdin]).toEqual([
    ["GIVEN", "HOME", "PATH"],
    root,
    '{"n":1}',
    "",
  ]);
});

test("exit codes, lines, floods and missing programs", async () => {
  const sh = (script, more) => ({ command: { run: ["sh", "-c", script], ...more } });
  const { call, root } = await serveTools({
    fails: sh("echo why >&2; exit 3"),
    accepted: sh("printf 'a\\r\\n\\nb\\n'; exit 1", { ok: [0, 1], parse: "lines" }),
    flood: sh("yes"),
    missing: { command: { run: ["no-such-program"] } },
  });
  expect([await call("fails"), await call("accepted")]).toEqual(["error: sh exited with code 3: why", '["a","b"]']);
  expect([await call("flood"), await call("missing")]).toEqual([
    expect.stringContaining("so reading stopped"),
    expect.stringContaining("not found"),
  ]);
  expect((await diagnosticsOf(root, "--live")).map(({ message }) => message)).toEqual([
    expect.stringContaining("no-such-program"),
  ]);
});

test("the whole group ends on a timeout, on a normal end, and when the server stops", async () => {
  const forks = (name, then) => ({ run: ["sh", "-c", `sleep 600 & echo $! > ${name}; ${then}`] });
  const { call, root, wire } = await serveTools(
    {
      slow: { timeout: "1s", command: forks("slow", "wait") },
      quick: { command: forks("quick", "echo done") },
      last: { command: forks("last", "wait") },
    },
    { server: { grace: "100ms" } },
  );
  expect([await call("slow"), await call("quick")]).toEqual([expect.stringContaining("timed out"), "done\n"]);
  const pidOf = (name) => Number(readFileSync(join(root, name), "utf8"));
  void wire.call("last");
  await expect.poll(() => pidOf("last")).toBeGreaterThan(0);
  wire.child.stdin.end();
  await expect.poll(() => ["slow", "quick", "last"].map(pidOf).filter(isRunning)).toEqual([]);
});

test("`is` switches on one value", async () => {
  const { json } = await serveTools({ t: args([{ when: "${input.a}", is: 0, use: "--zero" }]) }, { files });
  expect([await json("t", { a: 0 }), await json("t", { a: 1 }), await json("t")]).toEqual([["--zero"], [], []]);
});

test("`when` is off for an empty list and a variable that says false, and on for a caller's text", async () => {
  const switches = ["input.a", "env.OFF", "env.ON"].map((name) => ({ when: `\${${name}}`, use: name }));
  const env = { OFF: { optional: true }, ON: { optional: true } };
  const input = { properties: { a: {} } };
  const { json } = await serveTools(
    { t: { ...args(switches), input } },
    { env, files: { ...files, ".env": "OFF=false\nON=true" } },
  );
  for (const a of [[], {}]) expect(await json("t", { a })).toEqual(["env.ON"]);
  for (const a of [[0], "false"]) expect(await json("t", { a })).toEqual(["input.a", "env.ON"]);
});

test("a missing folder is named, by a call and by check --live", async () => {
  const { call, root } = await serveTools(
    { t: args([], { cwd: "${env.DIR}" }) },
    { env: { DIR: { default: "gone" } } },
  );
  const named = expect.stringMatching(/no folder .*gone/);
  expect([await call("t"), await diagnosticsOf(root, "--live")]).toMatchObject([
    expect.stringContaining("working folder is missing"),
    [{ message: named }],
  ]);
});

test("an empty part before a value does not let it become an option", async () => {
  const { call } = await serveTools(
    {
      variable: args(["${env.PREFIX}${input.a}"]),
      input: args(["${input.b}${input.a}"], { allowDash: ["b"] }),
    },
    { files, env: { PREFIX: { default: "" } } },
  );
  expect(await call("variable", { a: "--flag" })).toMatch(/^error: a: .*option/);
  expect(await call("input", { b: "", a: "--flag" })).toMatch(/^error: a: .*option/);
  expect([await call("variable", { a: "x" }), await call("input", { b: "-n", a: "-1" })]).toEqual([
    '["x"]',
    '["-n-1"]',
  ]);
});

test("a failure says whether the program ran to its end", async () => {
  const sh = (script, more) => ({ command: { run: ["sh", "-c", script], ...more }, limits: { response: 1000 } });
  const { call } = await serveTools({
    killed: sh("echo half; kill -9 $$"),
    flood: sh("yes"),
    garbled: sh("echo '[1,'", { parse: "json" }),
    failed: sh("exit 2"),
  });
  expect(await call("killed")).toMatch(/^error: sh was ended by SIGKILL: half\nThe tool may have run/);
  expect(await call("flood")).toMatch(/so reading stopped.*\nThe tool may have run/);
  expect(await call("garbled")).toMatch(/not JSON.*\nThe tool itself ran/s);
  expect(await call("failed")).toBe("error: sh exited with code 2.");
});

test("output that goes on after the program exits is read to its end", async () => {
  const script = `
    const writer = "for i in $(seq 20); do echo $i; sleep 0.05; done";
    require("child_process").spawn("sh", ["-c", writer], { detached: true, stdio: "inherit" }).unref();`;
  const { json } = await serveTools(
    { count: { command: { run: ["node", "count.js"], parse: "lines" } } },
    { files: { "count.js": script } },
  );
  expect(await json("count")).toHaveLength(20);
});

test("readOnly counts for the hint, for steps and for --read-only", async () => {
  const root = project();
  cpSync(join(CHECKOUT, "test/format-1/command"), root, { recursive: true });
  expect((await toolsheet(root, ["test"])).stdout).toContain("2 passed, 0 failed");
  const client = await connectForTest(MODERN, root, { args: ["--read-only"] });
  expect((await client.listTools()).tools).toMatchObject([
    { name: "version", annotations: { readOnlyHint: true } },
    { name: "late", annotations: { readOnlyHint: true } },
  ]);
  expect(textOf(await client.callTool({ name: "version" }))).toMatch(/^v\d/);
});

test.each([
  [true, "", "No step before it had changed anything."],
  [
    undefined,
    "\nPart of its work was already done. If that changed anything, it stays changed.",
    "If an earlier step changed anything, it stays changed.",
  ],
])("with readOnly %s, a later failure claims no change", async (readOnly, afterCall, afterStep) => {
  const look = args([], { readOnly });
  const late = 'export default (_, { call }) => call("look").then(() => Promise.reject(new Error("Late.")));';
  const { call } = await serveTools(
    {
      look,
      handler: { handler: "late.mjs" },
      steps: { steps: { look, fail: { command: { run: ["node", "-e", "process.exit(3)"] } } } },
    },
    { files: { ...files, "late.mjs": late } },
  );
  expect(await call("handler")).toBe(`error: Late.${afterCall}`);
  expect(await call("steps")).toBe(`error: node exited with code 3.\nStep 2 of 2 failed. ${afterStep}`);
});

test("text beside a command is one fault, which points to steps", async () => {
  const t = { input: { properties: { a: {} } }, ...args(["${input.a}"]), text: "Done." };
  expect(await diagnosticsOf(project({ "manifest/a.yaml": { tools: { t } } }))).toMatchObject([
    { code: "two-bindings", hint: expect.stringContaining("`steps`") },
  ]);
});

const OPEN = { required: ["a"], properties: { a: {}, b: {} } };
async function runOf(command, input = { a: "" }) {
  const { call } = await appOf({ tools: { t: { input: OPEN, command } } });
  return call("t", input);
}

test.each([
  ["notes/${input.a}", "../private.txt"],
  ["notes/${input.a}", ".."],
  ["notes/${input.a}", "x/../../private.txt"],
  ["notes/${input.a}", "..\\private.txt"],
  ["notes/${input.a}", ["x", "../y"]],
  ["--in=notes/${input.a}/x", ".."],
  ["notes/day-${input.a}", "/../../x"],
  ["notes/.${input.a}", "."],
  ["notes/${input.a}${input.a}/x", "."],
])("%s cannot leave its folder by %j", async (argument, a) => {
  expect(said(await runOf({ run: ["echo", "--", argument] }, { a }))).toMatch(/^error: a: .*out of its folder/);
});

test("a variable keeps a value in its folder too, and other dots are left alone", async () => {
  const inVariable = await runOf({ run: ["true"], env: { DIR: "notes/${input.a}" } }, { a: "../x" });
  expect(said(inVariable)).toMatch(/^error: a: .*out of its folder/);
  const run = ["echo", "../${input.a}", "origin/${input.a}/../x", "${input.b}"];
  expect(said(await runOf({ run }, { a: "v1..v2", b: "../x" }))).toBe("../v1..v2 origin/v1..v2/../x ../x\n");
});

test.each([undefined, "lines", "json"])("output that is not UTF-8 fails, with parse: %s", async (parse) => {
  expect(said(await runOf({ run: ["printf", '"caf\\351"'], parse }))).toMatch(/^error: .*not UTF-8 text/);
});

test("parse: bytes gives the output as it is", async () => {
  const root = project();
  cpSync(join(CHECKOUT, "test/format-1/command-bytes"), root, { recursive: true });
  const client = await connectForTest(MODERN, root);
  expect((await client.readResource({ uri: "made://bytes" })).contents[0].blob).toBe("Y+k=");
});

const LINGERS = { run: ["sh", "-c", "sleep 600 & echo $! > pid; wait"] };
const pidIn = (root) => Number(readFileSync(join(root, "pid"), "utf8"));

test("SIGHUP stops a server as SIGTERM does", async () => {
  const { root, wire } = await serveTools({ t: { command: LINGERS } }, { server: { grace: "100ms" } });
  const answer = wire.call("t");
  await expect.poll(() => pidIn(root)).toBeGreaterThan(0);
  wire.child.kill("SIGHUP");
  expect([JSON.stringify(await answer), await wire.exited]).toEqual([expect.stringContaining("server stopped"), 0]);
  await expect.poll(() => isRunning(pidIn(root))).toBe(false);
});

test.each(["SIGINT", "SIGHUP"])("%s still ends a process that does not serve, and its program too", async (signal) => {
  const root = project({
    "manifest/a.yaml": { tools: { t: { command: LINGERS } } },
    "host.mjs": `import { loadProject } from ${JSON.stringify(join(CHECKOUT, "dist/index.js"))};
      await (await loadProject({ root: "." })).callTool("t");`,
  });
  const child = spawn(process.execPath, ["host.mjs"], { cwd: root, env: baseEnv(), stdio: "ignore" });
  onTestFinished(() => void child.kill("SIGKILL"));
  await expect.poll(() => pidIn(root)).toBeGreaterThan(0);
  child.kill(signal);
  expect(await once(child, "exit")).toEqual([null, signal]);
  await expect.poll(() => isRunning(pidIn(root))).toBe(false);
});

// No Windows runs here. Node is told that it is on one, and a script in place of cmd.exe notes what it is given.
test("on Windows, a .cmd program goes through cmd.exe with its arguments quoted", async () => {
  const root = project({
    "manifest/a.yaml": {
      sources: { other: { mcp: { command: ["tool", "a&b"] } } },
      tools: {
        run: { input: OPEN, command: { run: ["tool", "${input.a}"] } },
        relay: { mcp: { source: "other" } },
      },
    },
    "node_modules/.bin/tool.cmd": "@echo off",
    "cmd.sh": '#!/bin/sh\nfor last; do :; done; printf %s "$last" | tee given',
    "windows.cjs": 'Object.defineProperty(process, "platform", { value: "win32" });',
  });
  chmodSync(join(root, "cmd.sh"), 0o755);
  const wire = await Wire.open(MODERN, root, {
    command: [process.execPath, "--require", join(root, "windows.cjs"), BIN, "serve", "--root", root],
    env: { PATHEXT: ".cmd", comspec: join(root, "cmd.sh") },
  });
  const tool = join(root, "node_modules/.bin/tool.cmd");
  expect(textOf(await wire.call("run", { a: '"&x %PATH%' }))).toBe(`""${tool}" """&x %%cd:~,%PATH%%cd:~,%""`);
  expect(await wire.call("run", { a: "x\ny" })).toMatchObject({
    isError: true,
    content: [{ text: expect.stringContaining("line breaks") }],
  });
  await wire.call("relay");
  expect(readFileSync(join(root, "given"), "utf8")).toBe(`""${tool}" "a&b""`);
});
