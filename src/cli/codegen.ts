import { RECORD_FILE } from "../manifest/infer/record.js";
import { formatDiagnostics } from "../manifest/report.js";
import { isModule } from "../manifest/types.js";
import { Modules } from "../node/modules/loader.js";
import { findProject } from "../node/project.js";
import { planCodegen, writeFiles } from "../tooling/codegen/index.js";
import type { Recording } from "../tooling/record/index.js";
import { type CommonOptions, report } from "./output.js";

interface Options extends CommonOptions {
  check?: boolean;
  live?: boolean;
}

const UP_TO_DATE = "The generated files are up to date.";

function formatDrift(drift: string[]): string[] {
  const heading = `${RECORD_FILE} is stale or missing. Run \`toolsheet codegen --live\`.`;
  return drift.length > 0 ? [heading, ...drift.map((line) => `  ${line}`)] : [];
}

export default async function codegen(options: Options): Promise<number> {
  const { check, live } = options;
  const project = findProject(options);
  const { root } = project;
  const { drift, faults }: Recording = live
    ? await (await import("../tooling/record/index.js")).recordTypes(project, { check })
    : { drift: [], faults: [] };
  const recorded = drift.length > 0 ? [RECORD_FILE] : [];

  function finish(paths: string[]): number {
    const all = [...recorded, ...paths];
    const lines = check
      ? [...formatDrift(drift), ...paths.map((path) => `${path} is stale or missing. Run \`toolsheet codegen\`.`)]
      : all.map((path) => `wrote ${path}`);
    if (faults.length > 0) lines.push(formatDiagnostics(root, faults));
    const data = { [check ? "stale" : "written"]: all, ...(live && { drift, diagnostics: faults }) };
    report(options, data, () => lines.join("\n") || UP_TO_DATE);
    return faults.length > 0 || (check && all.length > 0) ? 1 : 0;
  }

  // The handlers' types would come from a record that is known to be wrong.
  if (faults.length > 0 || (check && drift.length > 0)) return finish([]);
  const { manifest, files } = await planCodegen(root).catch((error) => {
    // The new record may be what shows the manifest's errors.
    if (recorded.length > 0) console.error(`wrote ${RECORD_FILE}`);
    throw error;
  });
  if (!check) {
    writeFiles(root, files);
    // So that the next start finds every handler compiled.
    await new Modules(root).graph.add(manifest.dependencies.filter(isModule).map(({ path }) => path));
  }
  return finish(Object.keys(files));
}
