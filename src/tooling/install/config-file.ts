import { constants, copyFileSync, existsSync, mkdirSync, readFileSync, realpathSync } from "node:fs";
import { dirname } from "node:path";
import { codeOf } from "../../util/errors.js";
import { replaceFile } from "../../util/replace-file.js";
import { readText } from "../../util/text.js";

const BOM = "\ufeff";

function backUp(file: string): string {
  for (let count = 1; ; count++) {
    const backup = `${file}.backup${count === 1 ? "" : `-${count}`}`;
    try {
      copyFileSync(file, backup, constants.COPYFILE_EXCL);
      return backup;
    } catch (error) {
      if (codeOf(error) !== "EEXIST") throw error;
    }
  }
}

/**
 * Edits another program's config atomically, after making a backup. The file keeps its mode and its BOM, and a symbolic
 * link to it stays a link.
 */
export function editConfigFile(file: string, edit: (text: string) => string): { changed: boolean; backup?: string } {
  const exists = existsSync(file);
  const before = exists ? readText(file) : "";
  const after = edit(before);
  if (after === before) return { changed: false };
  const bom = exists && readFileSync(file, "utf8").startsWith(BOM) ? BOM : "";
  const backup = exists ? backUp(file) : undefined;
  const target = exists ? realpathSync(file) : file;
  mkdirSync(dirname(target), { recursive: true });
  replaceFile(target, bom + after, { newMode: 0o600 });
  return { changed: true, backup };
}
