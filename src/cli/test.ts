import { mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { isDeepStrictEqual, styleText } from "node:util";
import type { Env } from "../api/context.js";
import type { App } from "../app/app.js";
import { missingVariables, variableReader } from "../app/env.js";
import { createLog } from "../app/log.js";
import { Redactor } from "../app/redact.js";
import { includedParts } from "../manifest/projects.js";
import type { ManifestTest } from "../manifest/tests.js";
import type { Entry, Manifest } from "../manifest/types.js";
import { claimStdout, guardProcess } from "../node/guard.js";
import { findProject, inspectProject, openApp, validManifest } from "../node/project.js";
import { editFile } from "../tooling/edit-file.js";
import { type TestResult, toJUnit } from "../tooling/test/junit.js";
import { recordingOf, withRecording } from "../tooling/test/record.js";
import { Replies } from "../tooling/test/replies.js";
import { runTest } from "../tooling/test/run.js";
import { lendScopes } from "../tooling/test/scopes.js";
import { formatPlace } from "../util/diagnostic.js";
import { messageOf, UserError } from "../util/errors.js";
import { unique } from "../util/json.js";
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
  options: CommonOptions & { junit?: string; live?: boolean; record?: boolean; included?: boolean },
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
  const [redactor, replies] = [new Redactor(), new Replies(options.record)];
  guardProcess(redactor);
  const output = claimStdout();
  const say = (text: string) => options.json || output.write(`${text}\n`);
  // What the app logs during a test is shown only if that test fails.
  let held: string[] | undefined;
  const log = createLog(redactor, (text) => held?.push(text) ?? process.stderr.write(text));
  const env = await withPlaceholders(manifest);
  let current: { app: App; own?: Env } | undefined;
  /** Sources and the setup read the variables once, so a test with other ones gets a new app. */
  async function appWith(own?: Env, afresh = false): Promise<App> {
    if (current && !afresh && isDeepStrictEqual(current.own, own)) return current.app;
    await current?.app.close();
    const settings = { redactor, log, env: { ...env, ...own }, canned: replies, observers: [lendScopes] };
    current = { app: await openApp(manifest, settings), own };
    return current.app;
  }
  /** Writes what a test has just been answered into its file, if it passes on that alone. Gives what is wrong. */
  async function record(entry: Entry, name: string, test: ManifestTest): Promise<string[]> {
    const recording = recordingOf(replies.exchanges, redactor);
    if (!recording) return [];
    const recorded = { ...test, ...recording, replies: { ...test.replies, ...recording.replies } };
    // A new app has nothing that a handler has kept from the real answers.
    const faults = await runTest(await appWith(test.env, true), replies, entry, recorded, "offline");
    if (faults.length > 0)
      return ["With secrets and masked fields taken out of the answers, the test fails:", ...faults];
    editFile(manifest.root, test.place.file, (text) => withRecording(text, entry, name, test, recording));
    recordings.add(test);
    return [];
  }
  const recordings = new Set<ManifestTest>();
  const results: TestResult[] = [];
  for (const { entry, name, written } of chosen) {
    const app = await appWith(written.env, options.record);
    const began = performance.now();
    held = [];
    const faults = await runTest(
      app,
      replies,
      entry,
      written,
      options.live || (written.live && !options.record) ? "live" : "harmless",
    );
    if (options.record && !entry.project && faults.length === 0) {
      const unrecorded = await record(entry, name, written).catch((error) => [messageOf(error)]);
      if (unrecorded.length > 0) faults.push("Nothing was recorded.", ...unrecorded);
    }
    const problems = faults.map((problem) => redactor.text(problem));
    const note = recordings.has(written) ? " (recorded)" : "";
    if (problems.length === 0) say(`${paint("green", "ok")}   ${entry.name}: ${name}${note}`);
    else {
      process.stderr.write(held.join(""));
      say(`${paint("red", "FAIL")} ${entry.name}: ${name} (${formatPlace(written.place)})`);
      say(problems.join("\n").replace(/^/gm, "       "));
    }
    held = undefined;
    results.push({ entry: entry.name, name, ...written.place, seconds: (performance.now() - began) / 1000, problems });
  }
  await current?.app.close();

  const failed = results.filter(({ problems }) => problems.length > 0).length;
  say(`\n${results.length - failed} passed, ${failed} failed`);
  if (options.json) output.write(`${JSON.stringify({ passed: results.length - failed, failed, results }, null, 2)}\n`);
  if (options.junit) {
    mkdirSync(dirname(options.junit), { recursive: true });
    writeFileSync(options.junit, toJUnit(manifest.server.info.name, results));
  }
  return failed > 0 ? 1 : 0;
}
