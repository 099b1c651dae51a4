// Finds and checks the skills in a folder, and makes a resource of each of their files. It runs at each load.

import { readFileSync, statSync } from "node:fs";
import { posix, resolve } from "node:path";
import { encodePath, filesIn, mimeTypeOf, type TreeFile } from "../../bindings/file/tree.js";
import { serveFile } from "../../bindings/folder.js";
import type { FolderContext, FolderEntries } from "../../manifest/syntax.js";
import type { Entry } from "../../manifest/types.js";
import { type Diagnostic, diagnostic, type Place } from "../../util/diagnostic.js";
import { messageOf } from "../../util/errors.js";
import type { Dict } from "../../util/json.js";
import { formatBytes } from "../../util/units.js";
import { unescapeUnicode } from "../../util/uri-template.js";
import { foldersAbove, isSkillFile, SCHEME, SKILL_FILE } from "./files.js";
import { readFrontmatter } from "./frontmatter.js";

/** What the extension obliges every host to accept of one skill. */
const [MOST_FILES, MOST_BYTES] = [512, 16 * 2 ** 20];

const fault = (place: Place, message: string, hint: string, severity?: "warning") =>
  diagnostic(place, { code: "bad-skill", message, hint, severity });

function entryOf(folder: string, file: string, place: Place, fields?: Dict): Entry {
  const uri = SCHEME + encodePath(file);
  const named = fields ? { name: fields.name, description: fields.description } : { name: file };
  return {
    kind: "resource",
    name: SCHEME + file,
    place,
    // In this form it is found whether or not the client escapes accents.
    uri: unescapeUnicode(uri),
    listing: { uri, ...named, mimeType: mimeTypeOf(file) },
    input: { type: "object", additionalProperties: false },
    action: serveFile({ folder, file }),
    derived: { skillFile: { folder, file } },
  };
}

function sizeFaults(files: TreeFile[], place: Place): Diagnostic[] {
  const bytes = files.reduce((sum, { size }) => sum + size, 0);
  if (files.length <= MOST_FILES && bytes <= MOST_BYTES) return [];
  const message = `this skill has ${files.length} files and ${formatBytes(bytes)}, so a host may refuse it`;
  return [fault(place, message, `Keep it to ${MOST_FILES} files and ${formatBytes(MOST_BYTES)}.`, "warning")];
}

export function loadSkills(folder: string, { root, dotenv, place, limits }: FolderContext): FolderEntries {
  const diagnostics: Diagnostic[] = [];
  const placeOf = (path: string) => ({ file: posix.join(folder, path), line: 1, column: 1 });
  const skipped: string[] = [];
  let files: TreeFile[];
  try {
    // A missing folder has a diagnostic of its own.
    if (!statSync(resolve(root, folder), { throwIfNoEntry: false })) return { entries: [], diagnostics };
    files = [...filesIn({ root, dotenv }, folder, (path) => skipped.push(path))];
  } catch (error) {
    const message = `${folder} cannot be read as a folder: ${messageOf(error)}`;
    return { entries: [], diagnostics: [fault(place, message, "Name the folder that holds the skills' folders.")] };
  }
  for (const path of skipped) {
    const message = `the link ${placeOf(path).file} is not served`;
    const hint = `Put a copy in its place, or point it straight at something in ${folder} that is not hidden.`;
    diagnostics.push(fault(place, message, hint, "warning"));
  }

  /** By its folder, the files of each skill. Those of a nested skill belong to the outer one too. */
  const skills = new Map<string, TreeFile[]>();
  for (const { path } of files) if (isSkillFile(path)) skills.set(posix.dirname(path), []);
  const served: TreeFile[] = [];
  for (const file of files) {
    const owners = foldersAbove(file.path).filter((above) => skills.has(above));
    for (const owner of owners) skills.get(owner)?.push(file);
    if (owners.length > 0) served.push(file);
    else if (file.path === SKILL_FILE) {
      const hint = `Move the skill into a folder of its own name, inside ${folder}.`;
      diagnostics.push(fault(placeOf(file.path), `${folder} must hold skills, but is one itself`, hint));
    } else if (/\/skill\.md$/i.test(file.path)) {
      const message = `${placeOf(file.path).file} is not served, because letter case counts`;
      diagnostics.push(fault(placeOf(file.path), message, `Rename it to ${SKILL_FILE}.`, "warning"));
    }
  }
  if (skills.size === 0 && diagnostics.length === 0) {
    const hint = `Write ${posix.join(folder, "my-skill", SKILL_FILE)}.`;
    diagnostics.push(fault(place, `${folder} holds no skill`, hint, "warning"));
  }

  function fieldsOf(path: string): Dict | undefined {
    const [home, at] = [posix.dirname(path), placeOf(path)];
    try {
      const read = readFrontmatter(readFileSync(resolve(root, folder, path)), at.file, posix.basename(home));
      diagnostics.push(...read.diagnostics, ...sizeFaults(skills.get(home) ?? [], at));
      return read.fields;
    } catch (error) {
      diagnostics.push(diagnostic(at, { code: "unreadable", message: messageOf(error), hint: "Make it readable." }));
      return undefined;
    }
  }

  const entries: Entry[] = [];
  for (const { path, size } of served) {
    if (size > limits.response) {
      const message = `${placeOf(path).file} has ${formatBytes(size)}, over limits.response (${formatBytes(limits.response)})`;
      diagnostics.push(fault(place, message, "Raise the limit, or move the file out of the skill."));
    } else entries.push(entryOf(folder, path, place, isSkillFile(path) ? fieldsOf(path) : undefined));
  }
  return { entries, diagnostics };
}
