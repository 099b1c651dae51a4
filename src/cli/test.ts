import { mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { styleText } from "node:util";
import type { Env } from "../api/context.js";
import { missingVariables, variableReader } from "../app/env.js";
import { Redactor } from "../app/redact.js";
import { RequestHeaders } from "../app/request-headers.js";
import { includedParts } from "../manifest/projects.js";
import type { Manifest } from "../manifest/types.js";
import { claimStdout, guardProcess } from "../node/guard.js";
import { findProject, inspectProject, validManifest } from "../node/project.js";
import { type TestResult, toJUnit } from "../tooling/test/junit.js";
import { TestRunner } from "../tooling/test/runner.js";
import { formatPlace } from "../util/diagnostic.js";
import { UserError } from "../util/errors.js";
import { unique } from "../util/json.js";
import { formatBytes } from "../util/units.js";
import { readHeaders } from "./headers.js";
import type { CommonOptions } from "./output.js";

/**
 * Gives each unset variable a placeholder, since tests with canned replies need no credentials. The placeholder is a
 * URL that never resolves, in case the variable is used as one.
 */
async function withPlaceholders(manifest: Manifest): Promise<Env> {
  const read = await variableReader(manifest, process.env);
  const missing = [manifest, ...includedParts(manifest)].flatMap((part) => missingVariables(part, read));
  const names = unique(missing).filter((name) => manifest.env[name]?.default === undefined);
  if (names.length > 0) console.error(`Not set, so tests get placeholders: ${names.join(", ")}`);
  return { ...process.env, ...Object.fromEntries(names.map((name) => [name, `https://unset.invalid/${name}`])) };
}

export default async function test(
  filter: string | undefined,
  options: CommonOptions & { junit?: string; live?: boolean; record?: boolean; included?: boolean; header?: string[] },
): Promise<number> {
  const manifest = validManifest(await inspectProject(findProject(options)));
  const matching = manifest.entries
    .flatMap((entry) => Object.entries(entry.tests ?? {}).map(([name, written]) => ({ entry, name, written })))
    .filter(({ entry, name }) => `${entry.name} ${name}`.toLowerCase().includes(filter?.toLowerCase() ?? ""));
  // This project's policy may change what an included test sees, and only that project's author can edit the test.
  const chosen = matching.filter(({ entry }) => options.included || !entry.project);
  if (chosen.length === 0 && matching.length > 0)
    throw new UserError("Only included entries have such tests. To run them, add --included.");
  if (chosen.length === 0)
    throw new UserError(
      filter ? `No test's name contains "${filter}".` : "There are no tests. Add `tests:` to an entry.",
    );

  const inColour = process.stdout.isTTY && process.stdout.hasColors();
  const paint = (colour: "red" | "green", text: string) =>
    inColour ? styleText(colour, text, { validateStream: false }) : text;
  const redactor = new Redactor();
  guardProcess(redactor);
  const output = claimStdout();
  const say = (text: string) => options.json || output.write(`${text}\n`);
  const { headers } = await readHeaders(options.header ?? [], manifest);
  const given = RequestHeaders.given(headers, manifest);
  const runner = new TestRunner(manifest, {
    ...options,
    redactor,
    headers: given,
    env: await withPlaceholders(manifest),
  });
  const results: TestResult[] = [];
  for (const { entry, name, written } of chosen) {
    const { problems, log, seconds, recordedBytes } = await runner.run(entry, name, written);
    const recorded = recordedBytes ? ` (recorded ${formatBytes(recordedBytes)})` : "";
    if (problems.length === 0) say(`${paint("green", "ok")}   ${entry.name}: ${name}${recorded}`);
    else {
      // What the app logs during a test is shown only if that test fails.
      process.stderr.write(log);
      say(`${paint("red", "FAIL")} ${entry.name}: ${name} (${formatPlace(written.place)})`);
      say(problems.join("\n").replace(/^/gm, "       "));
    }
    results.push({ entry: entry.name, name, ...written.place, seconds, problems });
  }
  await runner.close();

  const failed = results.filter(({ problems }) => problems.length > 0).length;
  say(`\n${results.length - failed} passed, ${failed} failed`);
  if (options.json) output.write(`${JSON.stringify({ passed: results.length - failed, failed, results }, null, 2)}\n`);
  if (options.junit) {
    mkdirSync(dirname(options.junit), { recursive: true });
    writeFileSync(options.junit, toJUnit(manifest.server.info.name, results));
  }
  return failed > 0 ? 1 : 0;
}
