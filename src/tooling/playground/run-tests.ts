import { Redactor } from "../../app/redact.js";
import type { Manifest } from "../../manifest/types.js";
import { messageOf, UserError } from "../../util/errors.js";
import { TestRunner } from "../test/runner.js";
import { jsonLines } from "./stream.js";
import type { TestReport } from "./wire.js";

let turn: Promise<unknown> = Promise.resolve();

/** Runs take turns, since a test holds its database's locks until it is undone. */
export function withRunner<T>(manifest: Manifest, work: (runner: TestRunner) => Promise<T>): Promise<T> {
  const done = turn.then(async () => {
    // A test's own `env` must not become a secret of the calls that follow.
    const runner = new TestRunner(manifest, { redactor: new Redactor(), env: process.env });
    return work(runner).finally(() => runner.close());
  });
  turn = done.catch(() => {});
  return done;
}

/** Runs an entry's tests, or the one that is named, and streams their reports. */
export function streamTests(manifest: Manifest, redactor: Redactor, query: URLSearchParams): Response {
  const entry = manifest.entries.find(({ kind, name }) => kind === query.get("kind") && name === query.get("name"));
  const chosen = Object.entries(entry?.tests ?? {}).filter(([name]) => name === (query.get("test") ?? name));
  if (!entry || chosen.length === 0) throw new UserError("The manifest no longer has this test.");
  return jsonLines<TestReport>((send, signal) =>
    withRunner(manifest, async (runner) => {
      for (const [name, test] of chosen) {
        if (signal.aborted) return;
        const { problems, log } = await runner
          .run(entry, name, test)
          .catch((error) => ({ problems: [redactor.text(messageOf(error))], log: "" }));
        send({ name, problems, log });
      }
    }),
  );
}
