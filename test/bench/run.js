import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { cpus, tmpdir } from "node:os";
import { join } from "node:path";
import { Command, InvalidArgumentError } from "commander";
import { benchComposition } from "./composition.js";
import { benchEdit } from "./edit.js";
import { benchHttp } from "./http.js";
import { TOOLSHEET, writeProject } from "./prepare.js";
import { report } from "./report.js";
import { benchSql } from "./sql.js";
import { benchStdio } from "./stdio.js";

// The method is in docs/performance.md. The benchmark reads /proc, so it needs Linux.

const STDIO_ROWS = ["start", "cold", "cpu", "long", "latency", "memory"];
/** These have projects of their own, so they run once, whatever the sizes. */
const OWN_PROJECTS = { steps: benchComposition, edit: benchEdit, sql: benchSql };
const ROWS = [...STDIO_ROWS, "http", ...Object.keys(OWN_PROJECTS)];
const ERAS = { 2025: "2025-11-25", 2026: "2026-07-28" };

/** What a size gets where no flag says otherwise. A start with 10,000 tools takes the SDKs seconds, so it gets less. */
function defaultsFor(count) {
  if (count > 1000) return { only: ["start"], starts: 3, coldStarts: 1, rounds: 1 };
  return { only: ROWS, rounds: 3, ...(count > 100 ? { starts: 5, coldStarts: 3 } : { starts: 11, coldStarts: 5 }) };
}

const atLeast = (least) => (text) => {
  if (!/^\d+$/.test(text) || Number(text) < least) throw new InvalidArgumentError(`Give a whole number from ${least}.`);
  return Number(text);
};
const oneOf = (choices) => (text) => {
  if (!choices.includes(text)) throw new InvalidArgumentError(`Choose from ${choices.join(", ")}.`);
  return text;
};
const listOf = (parse) => (text) => text.split(",").map(parse);

const flags = new Command("npm run bench --")
  .option("--only <rows>", `some of ${ROWS}`, listOf(oneOf(ROWS)))
  .option("--tools <sizes>", "the numbers of tools", listOf(atLeast(10)), [10, 1000, 10_000])
  .option("--era <years>", "the protocol eras over stdio", listOf(oneOf(Object.keys(ERAS))), Object.keys(ERAS))
  .option("--starts <n>", "starts of each server, with and without a cache", atLeast(1))
  .option("--rounds <n>", "rounds of calls", atLeast(1))
  .option("--edits <n>", "edits of each kind", atLeast(1))
  .option("--edit-tools <n>", "the number of tools in the larger of the edited projects", atLeast(10))
  .option("--calls <n>", "calls to each server in a round", atLeast(1), 20_000)
  .parse()
  .opts();

// Each server that is started adds a listener, which ends it with this process.
process.setMaxListeners(0);
const scratch = mkdtempSync(join(tmpdir(), "toolsheet-bench-"));
process.once("exit", () => rmSync(scratch, { recursive: true, force: true }));
const env = { PATH: process.env.PATH, TOKEN: "a-secret-to-look-for", TOOLSHEET_CACHE: join(scratch, "cache") };
console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0].model}`);

const misses = [];
for (const count of flags.tools) {
  const root = join(scratch, String(count));
  writeProject(root, count);
  const { only, ...amounts } = { ...defaultsFor(count), ...flags, ...(flags.starts && { coldStarts: flags.starts }) };
  const settings = { ...amounts, root, count, env, wants: (row) => only.includes(row) };
  const size = `${count.toLocaleString("en")} tools`;
  const began = performance.now();
  execFileSync(process.execPath, [TOOLSHEET, "codegen", "--root", root], { env });
  console.log(`\ncodegen with no cache, ${size}: ${((performance.now() - began) / 1000).toFixed(1)} s`);
  for (const era of only.some((row) => STDIO_ROWS.includes(row)) ? flags.era : [])
    misses.push(...report(`stdio, ${ERAS[era]}, ${size}`, await benchStdio({ ...settings, era }), count));
  if (only.includes("http")) misses.push(...report(`HTTP, ${ERAS[2026]}, ${size}`, await benchHttp(settings), count));
}
for (const [row, bench] of Object.entries(OWN_PROJECTS)) {
  const settings = { ...defaultsFor(10), ...flags, root: join(scratch, row), env };
  if (settings.only.includes(row)) misses.push(...(await bench(settings)));
}
console.log(["", ...misses, `${misses.length} targets missed, in ${process.uptime().toFixed(0)} s`].join("\n"));
process.exitCode = misses.length > 0 ? 1 : 0;
