// Finds the earlier import that a document belongs to.

import { posix, resolve } from "node:path";
import { NO_NOTES } from "../../../bindings/http/openapi/document.js";
import { MANIFEST_FOLDER } from "../../../manifest/files.js";
import { UserError } from "../../../util/errors.js";
import { type Dict, unique } from "../../../util/json.js";
import { relativePath } from "../../../util/paths.js";
import { fileStem } from "../imported.js";
import { apiName } from "../openapi/convert.js";
import { listOperations } from "../openapi/operations.js";
import { foldersWithBase, readBase } from "./base.js";
import { recordsOf } from "./match.js";
import type { Project } from "./project.js";

export function locateImport(root: string, document: Dict, { texts }: Project, into?: string): string {
  const withBase = foldersWithBase(root);
  const folders = unique([...withBase, ...[...texts.keys()].map((file) => posix.dirname(file))]);
  if (into !== undefined) {
    const meant = [root, resolve(root, MANIFEST_FOLDER), "."].map((from) => relativePath(root, resolve(from, into)));
    const folder = meant.find((path) => folders.includes(path));
    if (folder) return folder;
    throw new UserError(`${into} is not a folder of manifests. Give one of ${folders.join(", ")}.`);
  }

  const title = apiName(document);
  const operations = listOperations(document, NO_NOTES);
  const bases = withBase.map((folder) => ({ folder, base: readBase(root, folder) }));
  const byTitle = bases.filter(({ base }) => base?.title === title).map(({ folder }) => folder);
  // A second import of one title has a number after its name.
  const usual = new RegExp(`^${MANIFEST_FOLDER}/${fileStem(title)}(-\\d+)?$`);
  const byName = folders.filter((folder) => usual.test(folder) && !withBase.includes(folder));
  const byOperations = bases.filter(({ base: { records = [] } = {} }) => {
    const tools = records.filter(({ section }) => section === "tools");
    const same = [...recordsOf(operations, tools)].filter(([key, { keys }]) => keys.includes(key));
    return same.length > 0 && same.length >= tools.length / 2;
  });
  const named = [...byTitle, ...byName];
  const [folder, ...others] = named.length > 0 ? named : byOperations.map((each) => each.folder);
  if (others.length > 0)
    throw new UserError(`This document fits ${[folder, ...others].join(" and ")}. Choose one with --into.`);
  if (folder) return folder;
  throw new UserError(
    "No earlier import of this document was found. Name its folder with --into, or import it without --update.",
  );
}
