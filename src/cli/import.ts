import { existsSync } from "node:fs";
import { join } from "node:path";
import { MANIFEST_FOLDER, nearestRoot } from "../manifest/files.js";
import { loadManifest } from "../manifest/load.js";
import type { Manifest } from "../manifest/types.js";
import { features } from "../node/features.js";
import { writeAndGenerate, writeFiles } from "../tooling/codegen/index.js";
import type { Imported } from "../tooling/import/imported.js";
import { toList } from "../util/json.js";
import { plural } from "../util/text.js";
import { type CommonOptions, report } from "./output.js";

export const rootFor = ({ root }: CommonOptions) => nearestRoot(root);

/** The steps that all imports share: write the files without replacing any, run codegen, and report what changed. */
export async function runImport(
  options: CommonOptions,
  convert: (existing?: Manifest) => Imported | Promise<Imported>,
  /** Writes what codegen needs of the new files, and gives its paths. */
  prepare?: (imported: Imported) => Promise<string[]>,
): Promise<number> {
  const root = rootFor(options);
  const existing = existsSync(join(root, MANIFEST_FOLDER)) ? (await loadManifest(root, features)).manifest : undefined;
  const imported = await convert(existing);
  const { files, tools, changed, skipped, variable, advice } = imported;
  writeFiles(root, files);
  const prepared = (await prepare?.(imported)) ?? [];
  const written = [...Object.keys(files), ...prepared, ...(await writeAndGenerate(root, {}))];
  report(options, { root, tools, written, changed, skipped, variable }, () =>
    [
      ...changed.map((line) => `changed ${line}`),
      ...skipped.map((line) => `skipped ${line}`),
      `Imported ${plural(tools, "tool")} into ${root}: ${plural(written.length, "file")} written.`,
      ...toList(advice),
    ].join("\n"),
  );
  return 0;
}
