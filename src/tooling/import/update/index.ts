// `import openapi --update`: merges a changed document into an earlier import.

import { loadManifest } from "../../../manifest/load.js";
import { ManifestError } from "../../../manifest/report.js";
import { features } from "../../../node/features.js";
import { hasErrors } from "../../../util/diagnostic.js";
import { UserError } from "../../../util/errors.js";
import type { Dict } from "../../../util/json.js";
import { planCodegen } from "../../codegen/index.js";
import { copyText } from "../openapi/copy.js";
import type { OpenApiOptions } from "../openapi/index.js";
import { align } from "./align.js";
import { BASE_FILE, readBase } from "./base.js";
import { Changes } from "./changes.js";
import { locateImport } from "./locate.js";
import { type Plan, planUpdate } from "./plan.js";
import { readProject } from "./project.js";
import { declarationAt } from "./yaml-file.js";

export interface UpdateOptions extends OpenApiOptions {
  into?: string;
}

export interface Updated extends Omit<Plan, "files" | "baseText"> {
  folder: string;
  hasBase: boolean;
  skipped: string[];
  written: string[];
}

export async function updateImport(root: string, document: Dict, options: UpdateOptions): Promise<Updated> {
  const before = (await loadManifest(root, features)).diagnostics;
  if (hasErrors(before)) throw new ManifestError(root, before);
  const project = readProject(root);
  const folder = locateImport(root, document, project, options.into);
  const base = readBase(root, folder);
  const aligned = align(root, document, project, folder, base, options);

  // Two edits that do not touch may still not fit together, as when one removes an argument that the other uses. Such a
  // declaration is held back, and the rest is merged again.
  const held = new Map<string, string>();
  const changes = new Changes(root);
  try {
    for (;;) {
      const { files, baseText, ...plan } = planUpdate(project, folder, aligned, held);
      for (const [file, text] of files) changes.write(file, text);
      changes.write(aligned.copy, copyText(document, aligned.head.api));
      const { manifest, diagnostics } = await loadManifest(root, features);
      const errors = diagnostics.filter(({ severity }) => severity === "error");
      if (errors.length === 0) {
        for (const [file, text] of Object.entries((await planCodegen(root, manifest)).files)) changes.write(file, text);
        // The base goes last, so that an update that is killed can be run again.
        changes.write(`${folder}/${BASE_FILE}`, baseText);
        return { folder, hasBase: base !== undefined, ...plan, skipped: aligned.skipped, written: changes.written };
      }
      const count = held.size;
      for (const { file, line, message } of errors) {
        const id = declarationAt(files.get(file) ?? "", line);
        if (id && [...plan.added, ...plan.updated].includes(id)) held.set(id, message);
      }
      if (held.size === count) {
        const faults = errors.map(({ file, message }) => `${file}: ${message}`).join("\n");
        throw new UserError(
          `Nothing was written, because the update would break these. Change them, and run it again.\n${faults}`,
        );
      }
      changes.undo();
    }
  } catch (error) {
    changes.undo();
    throw error;
  }
}
