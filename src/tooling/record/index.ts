// Makes the record of types, or finds how it differs from the databases.

import { join } from "node:path";
import { RECORD_FILE, RecordError, readRecord, type TypeRecord } from "../../manifest/infer/record.js";
import { loadManifest } from "../../manifest/load.js";
import { ownPart } from "../../manifest/projects.js";
import { ManifestError } from "../../manifest/report.js";
import type { ProjectPaths } from "../../manifest/types.js";
import { features } from "../../node/features.js";
import { byPlace, type Diagnostic, hasErrors } from "../../util/diagnostic.js";
import { replaceFile } from "../../util/replace-file.js";
import { type AskOptions, askSources } from "./ask.js";
import { driftOf } from "./drift.js";
import { formatRecord } from "./format.js";

export interface Recording {
  /** How the file differed from what the databases say. It is written only if there is something here. */
  drift: string[];
  /** The sources and statements that could not be described. They keep the types that they had. */
  faults: Diagnostic[];
}

function readEarlier(root: string): { earlier?: TypeRecord; damage?: string } {
  try {
    return { earlier: readRecord(root) };
  } catch (error) {
    if (!(error instanceof RecordError) || error.isNewer) throw error;
    return { damage: error.diagnostic.message };
  }
}

/** Has the databases describe a project, and writes the record unless `check` is set. Throws if the manifest has errors. */
export async function recordTypes(
  { root, dotenv }: ProjectPaths,
  { check, ...options }: AskOptions & { check?: boolean } = {},
): Promise<Recording> {
  const { earlier, damage } = readEarlier(root);
  const { manifest, diagnostics } = await loadManifest(root, features, dotenv, { isRecording: true });
  if (hasErrors(diagnostics)) throw new ManifestError(root, diagnostics);
  // An included project has a record of its own.
  const { record, faults } = await askSources({ ...ownPart(manifest), env: manifest.env }, earlier, options);
  // A damaged record may hold the only types of a source that is down.
  const isKept = damage !== undefined && faults.some(({ code }) => code === "source-down");
  const drift = isKept ? [] : damage ? [damage] : driftOf(earlier ?? { format: 1, sources: {} }, record);
  if (drift.length > 0 && !check) replaceFile(join(root, RECORD_FILE), formatRecord(record));
  return { drift, faults: faults.sort(byPlace) };
}
