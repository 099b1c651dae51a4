import { isDeepStrictEqual } from "node:util";
import type { Env } from "../../api/context.js";
import type { App } from "../../app/app.js";
import { createLog } from "../../app/log.js";
import type { Redactor } from "../../app/redact.js";
import type { RequestHeaders } from "../../app/request-headers.js";
import type { ManifestTest } from "../../manifest/tests.js";
import type { Entry, Manifest } from "../../manifest/types.js";
import { openApp } from "../../node/project.js";
import { messageOf, UserError } from "../../util/errors.js";
import { editFile } from "../edit-file.js";
import { type Recording, recordingOf, requestOf, withRecording } from "./record.js";
import { Replies } from "./replies.js";
import { runTest, type Verdict } from "./run.js";
import { lendScopes } from "./scopes.js";

interface Options {
  redactor: Redactor;
  env: Env;
  live?: boolean;
  record?: boolean;
  /** For the tests that have none of their own. A recording must pass without them. */
  headers?: RequestHeaders;
}

interface Report {
  problems: string[];
  /** What the app logged meanwhile. */
  log: string;
  seconds: number;
  /** How much a recording added to the test's file, if one was made. */
  recordedBytes?: number;
}

/** Runs a manifest's tests, one at a time, in an app of their own. `toolsheet test` and the playground both use it. */
export class TestRunner {
  readonly #replies: Replies;
  #current?: { app: App; own?: Env };
  #held?: string[];

  constructor(
    private readonly manifest: Manifest,
    private readonly options: Options,
  ) {
    this.#replies = new Replies(options.record);
  }

  async run(entry: Entry, name: string, test: ManifestTest): Promise<Report> {
    const { redactor, live, record, headers } = this.options;
    const app = await this.#appWith(test.env, record);
    const began = performance.now();
    const held: string[] = [];
    this.#held = held;
    const reach = live || (test.live && !record) ? "live" : "harmless";
    const { faults } = await runTest(app, this.#replies, entry, test, reach, headers);
    const refuse = (error: unknown) => void faults.push("Nothing was recorded.", messageOf(error));
    const recordedBytes =
      record && !entry.project && faults.length === 0
        ? await this.#record(app, entry, name, test).catch(refuse)
        : undefined;
    this.#held = undefined;
    return {
      problems: faults.map((fault) => redactor.text(fault)),
      log: held.join(""),
      seconds: (performance.now() - began) / 1000,
      recordedBytes,
    };
  }

  /** Runs a test on its canned replies alone, in a new app, which has nothing that a handler kept of real answers. */
  async replay(entry: Entry, test: ManifestTest): Promise<Verdict> {
    return runTest(await this.#appWith(test.env, true), this.#replies, entry, test, "offline");
  }

  async close(): Promise<void> {
    await this.#current?.app.close();
    this.#current = undefined;
  }

  /** Sources and the setup read the variables once, so a test with other ones gets a new app. */
  async #appWith(own?: Env, afresh = false): Promise<App> {
    if (this.#current && !afresh && isDeepStrictEqual(this.#current.own, own)) return this.#current.app;
    await this.close();
    const { redactor, env } = this.options;
    const log = createLog(redactor, (text) => this.#held?.push(text) ?? process.stderr.write(text));
    const settings = { redactor, log, env: { ...env, ...own }, canned: this.#replies, observers: [lendScopes] };
    this.#current = { app: await openApp(this.manifest, settings), own };
    return this.#current.app;
  }

  /** Writes what a test has just been answered into its file, if it passes on that alone. Gives the bytes added. */
  async #record(app: App, entry: Entry, name: string, test: ManifestTest): Promise<number | undefined> {
    const { exchanges } = this.#replies;
    const answers = recordingOf(exchanges, this.options.redactor);
    if (!answers) return undefined;
    const sent = test.sent ? undefined : requestOf(exchanges, app.current.env, this.options.redactor);
    const replies = { ...test.replies, ...answers.replies };
    const faultsWith = async (more: Recording) => (await this.replay(entry, { ...test, ...more, replies })).faults;
    // A path that holds a random id or a masked value is not sent again, so the test goes without.
    const recording = sent && (await faultsWith({ ...answers, sent })).length === 0 ? { ...answers, sent } : answers;
    const faults = recording.sent ? [] : await faultsWith(answers);
    if (faults.length > 0)
      throw new UserError(
        ["With secrets and masked fields taken out of the answers, the test fails:", ...faults].join("\n"),
      );
    let bytes = 0;
    editFile(this.manifest.root, test.place.file, (text) => {
      const edited = withRecording(text, entry, name, test, recording);
      bytes = Buffer.byteLength(edited) - Buffer.byteLength(text);
      return edited;
    });
    return bytes;
  }
}
