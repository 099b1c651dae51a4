import type { Diagnostic } from "../../util/diagnostic.js";
import { own } from "../../util/json.js";
import { pathFrom } from "../projects.js";
import type { Manifest, Project } from "../types.js";
import { RecordError, readRecord, type TypeRecord } from "./record.js";

/** Joins each project's record. One that cannot be used is reported, and counts as none. */
export function recordIn(manifest: Manifest): { record?: TypeRecord; faults: Diagnostic[] } {
  const faults: Diagnostic[] = [];
  function read(project?: Project): TypeRecord | undefined {
    try {
      return readRecord((project?.manifest ?? manifest).root);
    } catch (error) {
      if (!(error instanceof RecordError)) throw error;
      faults.push({ ...error.diagnostic, file: pathFrom(project, error.diagnostic.file) });
      return undefined;
    }
  }
  let record = read();
  for (const project of manifest.included ?? []) {
    for (const [name, types] of Object.entries(read(project)?.sources ?? {})) {
      const joined = own(project.sources, name);
      if (joined) record = { format: 1, sources: { ...record?.sources, [joined]: types } };
    }
  }
  return { record, faults };
}
