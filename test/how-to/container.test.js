import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, mkdirSync, readFileSync, renameSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { expect, onTestFinished } from "vitest";
import { connectHttp, ERAS, LEGACY, MODERN, officialClient, post, textOf } from "../support/clients.js";
import { project, write } from "../support/project.js";
import { confined, confinedTest, install, recipe, run, starter } from "./recipe.js";

const test = confinedTest();
const { page, files, scripts } = recipe("container");
const PROBE = fileURLToPath(new URL("cache-probe.cjs", import.meta.url));
const TEAM_KEY = "a-key-for-the-whole-team";

const OTHER_FILES = {
  "package-lock.json": "{}",
  ".env": "TEAM_KEY=a-key-that-must-stay-out-of-the-image",
  "manifest/probes.yaml": {
    tools: { place: { handler: "handlers/probes.ts#place" }, outlast: { handler: "handlers/probes.ts#outlast" } },
  },
  "handlers/probes.ts": `
    import { once } from "node:events";
    import { writeFile } from "node:fs/promises";
    export const place = async () =>
      [process.pid, process.getuid(), await writeFile("file", "").catch(({ code }) => code)];
    export async function outlast() {
      const signalled = once(process, "SIGTERM");
      console.error("outlast is waiting");
      await signalled;
      return "finished";
    }`,
};

/** Carries out the Dockerfile in a folder that stands for the image's file system. */
async function build() {
  const context = write(await starter(), { ...files, ...OTHER_FILES });
  const ignored = /List (.*) in `\.dockerignore`/.exec(page)[1].match(/(?<=`)[\w.]+(?=`)/g);
  const folder = project();
  const env = { PATH: process.env.PATH, HOME: join(folder, "home/node"), TMPDIR: join(folder, "tmp") };
  const image = { folder, env };
  const instructions = {
    FROM: () => [env.HOME, env.TMPDIR].map((path) => mkdirSync(path, { recursive: true })),
    USER: (name) => expect(name).toBe("node"),
    WORKDIR(path) {
      image.cwd = join(folder, path);
      mkdirSync(image.cwd);
    },
    COPY(text) {
      const sources = text.split(" ");
      const target = sources.pop();
      for (const source of sources)
        cpSync(join(context, source), resolve(image.cwd, target, target.endsWith("/") ? source : ""), {
          recursive: true,
          filter: (path) => !ignored.includes(relative(context, path)),
        });
    },
    ENV(text) {
      const [name, value] = text.split("=");
      env[name] = value.replace(/^\//, `${folder}/`).replace("$PATH", env.PATH);
    },
    RUN: (script) => (script.startsWith("npm ci") ? install(image.cwd) : run(image.cwd, script, env)),
    ENTRYPOINT: (json) => Object.assign(image, { entrypoint: JSON.parse(json) }),
    CMD: (json) => Object.assign(image, { cmd: JSON.parse(json) }),
  };
  for (const [, name, text] of files.Dockerfile.matchAll(/^(\w+) (.*)$/gm)) await instructions[name](text);

  // Unpacking an image gives each file a new inode and new times.
  renameSync(folder, `${folder}-built`);
  cpSync(`${folder}-built`, folder, { recursive: true, verbatimSymlinks: true });
  return image;
}

let built;

/** How to spawn the page's `docker run` line that has this flag. */
async function dockerRun(flag, moreEnv) {
  built ??= build();
  const { folder, cwd, env, entrypoint, cmd } = await built;
  const [, flags, given] = new RegExp(`^docker run (.*${flag}.*) hello ?(.*)$`, "m").exec(scripts.join(""));
  expect(flags).toContain("--read-only");
  const [command, ...args] = confined(folder, cwd, [...entrypoint, ...(given ? given.split(" ") : cmd)]);
  const passed = flags.includes("--env TEAM_KEY") && { TEAM_KEY };
  return { command, args, env: { ...env, ...passed, NODE_OPTIONS: `--require "${PROBE}"`, ...moreEnv } };
}

const cacheReport = (stderr) => [...new Set(stderr.match(/(?<=^probe: ).*/gm))].sort();
const greet = async (client) => textOf(await client.callTool({ name: "greet", arguments: { name: "Ada" } }));

test("over HTTP it starts warm, asks for the key, and finishes a call before it stops", async () => {
  const { command, args, env } = await dockerRun("--publish");
  const child = spawn(command, [...args, "--port", "0"], { env });
  onTestFinished(() => void child.kill("SIGKILL"));
  const closed = once(child, "close");
  let stderr = "";
  child.stderr.setEncoding("utf8").on("data", (text) => {
    stderr += text;
  });
  await expect.poll(() => stderr).toMatch(/serving http:\S+\n/);
  const url = `http://127.0.0.1:${/0\.0\.0\.0:(\d+)/.exec(stderr)[1]}/mcp`;

  expect((await fetch(new URL("/health", url))).status).toBe(200);
  expect((await post(url, "tools/list")).status).toBe(401);
  const headers = { authorization: `Bearer ${TEAM_KEY}` };
  for (const era of ERAS) expect(await greet(await connectHttp(era, url, { headers }))).toBe("Hello, Ada.");

  const client = await connectHttp(MODERN, url, { headers });
  expect(JSON.parse(textOf(await client.callTool({ name: "place" })))).toEqual([1, 1000, "EROFS"]);
  const call = client.callTool({ name: "outlast" });
  await expect.poll(() => stderr).toContain("outlast is waiting");
  // `unshare` passes no signal on, so this goes to its only child.
  process.kill(Number.parseInt(readFileSync(`/proc/${child.pid}/task/${child.pid}/children`, "utf8"), 10), "SIGTERM");
  expect(textOf(await call)).toBe("finished");
  expect(await closed).toEqual([0, null]);
  expect(cacheReport(stderr)).toEqual(["code hit"]);
  expect(existsSync(join((await built).cwd, ".env"))).toBe(false);
});

test.each([
  ["warm", {}, ["code hit"]],
  ["cold without its caches", { TOOLSHEET_CACHE: "absent" }, ["code miss", "manifest miss", "modules miss"]],
])("over stdio it starts %s", async (_, env, report) => {
  const transport = new StdioClientTransport({ ...(await dockerRun("--interactive", env)), stderr: "pipe" });
  const stderr = transport.stderr.setEncoding("utf8").toArray();
  const client = officialClient(LEGACY);
  onTestFinished(() => client.close());
  await client.connect(transport);
  expect(await greet(client)).toBe("Hello, Ada.");
  await client.close();
  expect(cacheReport((await stderr).join(""))).toEqual(report);
});
