// Puts a past call into its entry's file, as a test.

import { join } from "node:path";
import { MAX_FILE_BYTES } from "../../manifest/parse.js";
import { actionsOf, type Entry, type Manifest, mayWrite, toolsByName } from "../../manifest/types.js";
import { messageOf, UserError } from "../../util/errors.js";
import { formatPath, omit, type Path } from "../../util/json.js";
import { listSome, readText } from "../../util/text.js";
import { formatBytes } from "../../util/units.js";
import { editFile } from "../edit-file.js";
import type { TestRunner } from "../test/runner.js";
import { testYaml } from "../test/test-yaml.js";
import { commonPart, type NamedTest } from "./as-test.js";
import type { PastCall } from "./history.js";
import { insertTest } from "./insert-test.js";
import { withRunner } from "./run-tests.js";
import type { Load, Snippet } from "./wire.js";

function find({ entries }: Manifest, { kind, name, test }: PastCall) {
  const entry = entries.find((other) => other.kind === kind && other.name === name);
  if (!entry) throw new UserError(`The manifest no longer has the ${kind} "${name}".`);
  if (entry.project)
    throw new UserError(`"${name}" is included from ${entry.project.name}, so its tests are kept there.`);
  if (typeof test === "string") throw new UserError(`This call cannot be a test: ${test.replace(/\.?$/, ".")}`);
  return { entry, file: entry.place.file, test };
}

export function snippetOf(manifest: Manifest, call: PastCall): Snippet {
  const { entry, file, test } = find(manifest, call);
  try {
    const source = readText(join(manifest.root, file));
    const { start, end, text, lines } = insertTest(source, entry, test);
    const above = source.slice(0, start).split(/\r\n?|\n/);
    const column = (above.at(-1)?.length ?? 0) + 1;
    if (lines) return { text, hint: `Paste it after line ${above.length - (column === 1 ? 1 : 0)} of ${file}.` };
    const replaced = start === end ? "" : `, in place of ${source.slice(start, end)}`;
    return { text, hint: `Paste it at line ${above.length}, column ${column} of ${file}${replaced}.` };
  } catch (error) {
    const text = `${testYaml({ [test.name]: test.body }, { indent: 2 })}\n`;
    return { text, hint: `Indent it under the entry's "tests:". In ${file}, ${messageOf(error)}.` };
  }
}

/** Whether it reaches any of the project's code, which may write without `ctx`, where no reply can stand in. */
function runsCode(entry: Entry, tools: Map<string, Entry>): boolean {
  const actions = actionsOf(entry);
  const callees = actions.flatMap(({ callee }) => (callee && tools.get(callee.tool)) ?? []);
  const hasCode = Boolean(entry.middleware?.length) || actions.some(({ traits }) => traits.runsCode);
  return hasCode || callees.some((callee) => runsCode(callee, tools));
}

/** Runs a test on its recording. If the code is the same, what differs from the call is a time or a random id. */
async function tried(runner: TestRunner, entry: Entry, test: NamedTest, isSameCode: boolean) {
  const replay = ({ body }: NamedTest) => runner.replay(entry, { ...body, place: entry.place });
  const { faults, value } = await replay(test);
  if (faults.length === 0) return { test, note: "It passes." };
  const left: Path[] = [];
  const expect = isSameCode ? commonPart(test.body.equals, value, left) : undefined;
  const looser = { ...test, body: { ...omit(test.body, ["equals"]), expect } };
  if (left.length > 0 && expect !== undefined && (await replay(looser)).faults.length === 0)
    return { test: looser, note: `It passes, without what a second run changed: ${listSome(left.map(formatPath))}.` };
  const advice = isSameCode ? "Copy it, and loosen what it expects" : "The project has changed, so make the call again";
  throw new UserError(`it fails on its recorded replies:\n${faults.join("\n")}\n${advice}`);
}

/** Adds the test to its entry's file, and says what happened. Nothing is sent to any source. */
export async function saveTest(manifest: Manifest, call: PastCall, { revision }: Load): Promise<string> {
  const { entry, file, test: exact } = find(manifest, call);
  try {
    const isSameCode = revision === call.start.load.revision && !call.start.load.failed;
    const { test, note } =
      mayWrite(entry) && runsCode(entry, toolsByName(manifest.entries))
        ? { test: exact, note: "It was not run, since its code might write again." }
        : await withRunner(manifest, (runner) => tried(runner, entry, exact, isSameCode));
    let name = "";
    const changed = editFile(manifest.root, file, (source) => {
      const insertion = insertTest(source, entry, test);
      if (Buffer.byteLength(insertion.edited) > MAX_FILE_BYTES)
        throw new UserError(`it would be over ${formatBytes(MAX_FILE_BYTES)}. Split it, or use a smaller result`);
      name = insertion.name;
      return insertion.edited;
    });
    return changed ? `Saved in ${file} as "${name}". ${note}` : `${file} already has this test, as "${name}".`;
  } catch (error) {
    throw new UserError(`Not saved in ${file}: ${messageOf(error)}.`);
  }
}
