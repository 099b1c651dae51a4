import { accessSync, constants, readFileSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { UserError } from "../util/errors.js";
import { isInside } from "../util/paths.js";
import { replaceFile } from "../util/replace-file.js";
import { readText } from "../util/text.js";

const BOM = "\ufeff";

/**
 * Edits a file of the project atomically, unless someone saves it meanwhile. It keeps its mode and its BOM, and a
 * symbolic link to it stays a link. Returns whether it changed.
 */
export function editFile(root: string, file: string, edit: (text: string) => string): boolean {
  const target = realpathSync(join(root, file));
  if (!isInside(realpathSync(root), target)) throw new UserError("it is a link to a file outside the project");
  // A rename would replace even a file that is read-only.
  accessSync(target, constants.W_OK);
  const bytes = readFileSync(target);
  const before = readText(target);
  const after = edit(before);
  if (after === before) return false;
  const check = () => {
    if (!readFileSync(target).equals(bytes)) throw new UserError("it was edited at the same moment. Try again");
  };
  replaceFile(target, (bytes.toString().startsWith(BOM) ? BOM : "") + after, { check });
  return true;
}
