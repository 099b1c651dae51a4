import { existsSync } from "node:fs";
import { join } from "node:path";
import { MANIFEST_FOLDER, nearestRoot } from "../manifest/files.js";
import { loadManifest } from "../manifest/load.js";
import type { Manifest } from "../manifest/types.js";
import { features } from "../node/features.js";
import { writeAndGenerate } from "../tooling/codegen/index.js";
import type { Imported } from "../tooling/import/imported.js";
import { plural } from "../util/text.js";
import { type CommonOptions, report } from "./output.js";

export const rootFor = ({ root }: CommonOptions) => nearestRoot(root);

/** The steps that all imports share: write the files without replacing any, run codegen, and report what changed. */
export async function runImport(
  options: CommonOptions,
  convert: (existing?: Manifest) => Imported | Promise<Imported>,
): Promise<number> {
  const root = rootFor(options);
  const existing = existsSync(join(root, MANIFEST_FOLDER)) ? (await loadManifest(root, features)).manifest : undefined;
  const { files, tools, changed, skipped } = await convert(existing);
  const written = await writeAndGenerate(root, files);
  report(options, { root, tools, written, changed, skipped }, () =>
    [
      ...changed.map((line) => `changed ${line}`),
      ...skipped.map((line) => `skipped ${line}`),
      `Imported ${plural(tools, "tool")} into ${root}: ${plural(written.length, "file")} written.`,
    ].join("\n"),
  );
  return 0;
}
