// Checks the files and folders that entries serve. It runs at each load, since the cache does not follow them.

import { existsSync, readFileSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { propertiesOf } from "../schema/inspect.js";
import { type Diagnostic, diagnostic } from "../util/diagnostic.js";
import { isDeclared } from "./meant-references.js";
import { ownPart } from "./projects.js";
import { parseTemplate, referencesOf } from "./template.js";
import type { Entry, Manifest } from "./types.js";

/** A larger file is data rather than a message, and reading it would slow the start. */
const MAX_BYTES = 2 ** 20;

/** The fixed `file` of a prompt or of an entry with an input: the entries whose author may take it for a template. */
function fixedFileOf({ kind, action, input }: Entry): string | undefined {
  if (action.traits.file === undefined) return undefined;
  const [path, ...rest] = parseTemplate(action.traits.file);
  if (typeof path !== "string" || rest.length > 0) return undefined;
  return kind === "prompt" || Object.keys(propertiesOf(input)).length > 0 ? path : undefined;
}

function contentOf(file: string): string {
  try {
    const stats = statSync(file);
    return stats.isFile() && stats.size <= MAX_BYTES ? readFileSync(file, "utf8") : "";
  } catch {
    // A missing file has a diagnostic of its own, and an unreadable one fails its calls.
    return "";
  }
}

export function unfilledFiles(manifest: Manifest): Diagnostic[] {
  return manifest.entries.flatMap((entry) => {
    const path = fixedFileOf(entry);
    if (path === undefined) return [];
    const { root, env, auth } = entry.project?.manifest ?? ownPart(manifest);
    const hasVariable = (name: string) => Object.hasOwn(env, name);
    const declared = { input: entry.input, hasVariable, hasAuth: auth !== undefined };
    const references = referencesOf(parseTemplate(contentOf(resolve(root, path))));
    const reference = references.find((candidate) => isDeclared(candidate, declared));
    if (!reference) return [];
    return diagnostic(entry.place, {
      code: "unfilled-file",
      severity: "warning",
      message: `${reference.text} in ${path} is not filled in, because a file is served as it is`,
      hint: "Add `template: true` beside `file`.",
    });
  });
}

/** A `file` that names a folder is only a warning, since the rest of the manifest works. */
export function mistakenFolders({ root, entries }: Manifest): Diagnostic[] {
  return entries.flatMap(({ place, project, action: { traits } }) => {
    const [named, wantsFolder] = [traits.folder ?? traits.file, traits.folder !== undefined];
    const path = named !== undefined && resolve(project?.manifest.root ?? root, named);
    if (!path || !existsSync(path) || statSync(path).isDirectory() === wantsFolder) return [];
    const finding = wantsFolder
      ? { message: `${named} is not a folder`, hint: "For one file, use `file`." }
      : { message: `${named} is a folder`, hint: "To serve its files, use `folder`.", severity: "warning" as const };
    return diagnostic(place, { code: "bad-value", ...finding });
  });
}
