import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { cpuMicroseconds, META, median, takeTurns } from "./measure.js";
import { TOOLSHEET, writeProject } from "./prepare.js";

const [SMALL, LARGE] = [10, 1000];
/** The most that an edit may cost in the large project, as a multiple of its cost in the small one. */
const TARGET = 3;
const WARM_UPS = 2;
/** Long enough for any work that follows a reload to start, so that its CPU time counts too. */
const QUIET_MS = 300;

let edits = 0;

function rewrite(file, pattern, text) {
  writeFileSync(file, readFileSync(file, "utf8").replace(pattern, text));
}

/** Each gives a tool something new, and returns a mark by which to know it. */
function editManifest(root) {
  const mark = `added_${++edits}`;
  rewrite(join(root, "manifest/tool-5.yaml"), /\b(archived|added_\d+):/, `${mark}:`);
  return mark;
}
function editHandler(root) {
  const mark = `added_${++edits}`;
  rewrite(join(root, "handlers/tool-5.ts"), /=> `\w+/, `=> \`${mark}`);
  return mark;
}

const checkTypes = (root, mark) =>
  assert.ok(readFileSync(join(root, "handlers/manifest.gen.ts"), "utf8").includes(`${mark}?: boolean`));

async function startDev(root, env) {
  const child = spawn(process.execPath, [TOOLSHEET, "dev", "--no-open", "--root", root], { env });
  const lines = createInterface({ input: child.stderr })[Symbol.asyncIterator]();
  async function printed(pattern) {
    for (;;) {
      const { value, done } = await lines.next();
      assert.ok(!done && !value.includes("waiting for an edit"), "dev failed.");
      if (pattern.test(value)) return pattern.exec(value);
    }
  }
  const [url] = await printed(/http:\S+/);
  async function call(input) {
    const [method, name] = ["tools/call", "tool_5"];
    const response = await fetch(`${url}mcp`, {
      method: "POST",
      headers: {
        "content-type": "application/json",
        accept: "application/json, text/event-stream",
        "mcp-protocol-version": "2026-07-28",
        "mcp-method": method,
        "mcp-name": name,
      },
      body: JSON.stringify({ jsonrpc: "2.0", id: 1, method, params: { name, arguments: input, _meta: META } }),
    });
    return response.text();
  }
  while ((await call({ query: "a" })).includes("has not loaded")) await sleep(100);
  return { root, pid: child.pid, printed, call, stop: () => child.kill() && once(child, "close") };
}

/** Times a save until `check` has found it served. */
async function timeSave({ root, pid, printed, call }, edit, check) {
  const [cpu, began] = [cpuMicroseconds(pid), performance.now()];
  const mark = edit(root);
  await printed(/reloaded/);
  await check(mark, call, root);
  const time = performance.now() - began;
  await sleep(QUIET_MS);
  return { time, cpu: (cpuMicroseconds(pid) - cpu) / 1000 };
}

const SAVES = {
  "dev: a manifest file": (dev) =>
    timeSave(dev, editManifest, async (mark, call, root) => {
      assert.match(await call({ query: "a", [mark]: [] }), new RegExp(`${mark}.*(boolean|true or false)`));
      checkTypes(root, mark);
    }),
  "dev: a handler": (dev) =>
    timeSave(dev, editHandler, async (mark, call) => assert.ok((await call({ query: "a" })).includes(`${mark}:a:10`))),
};

/** The CPU time of the children that have ended, which Linux counts in hundredths of a second. */
function childrenCpu() {
  const fields = readFileSync("/proc/self/stat", "utf8").split(") ").at(-1).split(" ");
  return (Number(fields[13]) + Number(fields[14])) * 10;
}

function codegen(root, env) {
  const [cpu, began] = [childrenCpu(), performance.now()];
  assert.equal(spawnSync(process.execPath, [TOOLSHEET, "codegen", "--root", root], { env }).status, 0);
  return { time: performance.now() - began, cpu: childrenCpu() - cpu };
}

function timeCodegen(root, env) {
  const mark = editManifest(root);
  const cost = codegen(root, env);
  checkTypes(root, mark);
  return cost;
}

/** Prints what one edit costs in a large project and in a small one, and gives a line for each missed target. */
export async function benchEdit({ root, env, edits: turns = 9, editTools = LARGE }) {
  const roots = { small: mkdtempSync(`${root}-edit-`), large: mkdtempSync(`${root}-edit-`) };
  writeProject(roots.small, SMALL);
  writeProject(roots.large, editTools);
  for (const each of Object.values(roots)) codegen(each, env);

  const samples = {};
  async function sample(label, subjects, measure) {
    await takeTurns(subjects, Math.min(WARM_UPS, turns - 1), measure);
    samples[label] = await takeTurns(subjects, turns, measure);
  }
  const devs = {};
  try {
    for (const [name, each] of Object.entries(roots)) devs[name] = await startDev(each, env);
    for (const [label, measure] of Object.entries(SAVES)) await sample(label, devs, measure);
  } finally {
    await Promise.all(Object.values(devs).map(({ stop }) => stop()));
  }
  await sample("codegen", roots, (each) => timeCodegen(each, env));

  console.log(`\nOne edit\n\n| | ${SMALL} tools | ${editTools.toLocaleString("en")} tools | ratio | target |`);
  console.log("| --- | --- | --- | --- | --- |");
  const misses = [];
  for (const [label, { small, large }] of Object.entries(samples)) {
    for (const [key, unit] of Object.entries({ time: "ms", cpu: "ms of CPU" })) {
      const [few, many] = [small, large].map((costs) => median(costs.map((cost) => cost[key])));
      const [row, ratio] = [`${label}, ${unit}`, many / few];
      const missed = ratio > TARGET;
      if (missed) misses.push(`One edit: ${row}: ${ratio.toFixed(3)}, against a target of ${TARGET}`);
      const cells = [row, few.toFixed(0), many.toFixed(0), `**${ratio.toFixed(2)}**${missed ? " missed" : ""}`];
      console.log(`| ${cells.join(" | ")} | ≤ ${TARGET} |`);
    }
  }
  return misses;
}
