import { Redactor } from "../app/redact.js";
import { hasRecord, RECORD_FILE } from "../manifest/infer/record.js";
import { formatDiagnostics, ManifestError } from "../manifest/report.js";
import type { Loaded, ProjectPaths } from "../manifest/types.js";
import { guardProcess, guardStdout } from "../node/guard.js";
import { listen } from "../node/http.js";
import { findProject, reviewTypes } from "../node/project.js";
import { runUntilStopped } from "../node/run.js";
import { watchProject } from "../node/watch.js";
import { planCodegen, writeFiles } from "../tooling/codegen/index.js";
import { PrintedTypes } from "../tooling/codegen/printed.js";
import { createPlayground } from "../tooling/playground/endpoint.js";
import { ProjectState } from "../tooling/playground/state.js";
import { recordTypes } from "../tooling/record/index.js";
import { hasErrors } from "../util/diagnostic.js";
import { messageOf } from "../util/errors.js";
import { readHeaders } from "./headers.js";
import { openBrowser } from "./open-browser.js";
import type { CommonOptions } from "./output.js";

interface Options extends CommonOptions {
  port?: number;
  header?: string[];
  open: boolean;
}

/** Each reload waits this long for a database that does not answer. */
const PATIENCE_MS = 3000;

/** Only stale files are written, so the reload that a write sets off writes nothing. Gives what went wrong. */
async function regenerate({ manifest, diagnostics }: Loaded, printed: PrintedTypes): Promise<string> {
  // The reload reports these.
  if (hasErrors(diagnostics)) return "";
  const { root } = manifest;
  try {
    const { files } = await planCodegen(root, manifest, printed);
    writeFiles(root, files);
    for (const path of Object.keys(files)) console.error(`toolsheet: wrote ${path}`);
    return "";
  } catch (error) {
    const fault = `The types were not regenerated: ${messageOf(error)}`;
    console.error(fault);
    return fault;
  }
}

/** Keeps a record of types current, if the project has one. Gives what went wrong. */
async function rerecord(paths: ProjectPaths): Promise<string> {
  if (!hasRecord(paths.root)) return "";
  let fault = "";
  try {
    const { drift, faults } = await recordTypes(paths, { patience: PATIENCE_MS });
    if (drift.length > 0) console.error(`toolsheet: wrote ${RECORD_FILE}`);
    if (faults.length > 0) fault = formatDiagnostics(paths.root, faults);
  } catch (error) {
    // The load that follows reports the manifest's errors.
    if (!(error instanceof ManifestError)) fault = messageOf(error);
  }
  if (!fault) return "";
  fault = `${RECORD_FILE} may be out of date:\n${fault}`;
  console.error(fault);
  return fault;
}

export default async function dev(options: Options): Promise<number> {
  const paths = findProject(options);
  const { root } = paths;
  const redactor = new Redactor();
  guardProcess(redactor);
  guardStdout(redactor);
  const state = new ProjectState(redactor);
  const { headers } = await readHeaders(options.header ?? [], paths);
  const playground = createPlayground(state, headers);
  const grace = () => state.app?.manifest.server.grace ?? 0;
  const listener = await listen(playground, { host: "127.0.0.1", port: options.port ?? 0, grace });
  const url = listener.origin + playground.path;
  console.error(`toolsheet: playground at ${url}`);
  if (options.open && process.stderr.isTTY) openBrowser(url);

  /** Faults that do not stop a load: warnings, faults of types, and handlers that were broken from the start. */
  let findings: string[] = [];
  const printed = new PrintedTypes(root);
  let generatedFor: Loaded | undefined;
  const app = await watchProject(paths, {
    redactor,
    waitForFix: true,
    async aroundLoad(load) {
      const recordFault = await rerecord(paths);
      const loaded = await load();
      const typesFault = loaded === generatedFor ? "" : await regenerate(loaded, printed);
      generatedFor = typesFault ? undefined : loaded;
      findings = [recordFault, typesFault].filter(Boolean);
      return loaded;
    },
    async review(loaded) {
      const { diagnostics } = await reviewTypes(loaded);
      if (diagnostics.length > 0) findings = [...findings, formatDiagnostics(root, diagnostics)];
    },
    onReload(error) {
      console.error(error ? `${messageOf(error)}\ntoolsheet: waiting for an edit` : "toolsheet: reloaded");
      state.report(error ? [messageOf(error)] : findings, Boolean(error));
    },
  });
  state.app = app;
  state.report(findings, false);
  await runUntilStopped(app, listener);
  return 0;
}
