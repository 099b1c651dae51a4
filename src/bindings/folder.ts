import { statSync } from "node:fs";
import { resolve } from "node:path";
import type { Binding } from "../app/binding.js";
import { data } from "../app/value/value.js";
import { text } from "../manifest/shape.js";
import { traitsOf } from "../manifest/syntax.js";
import { fillText, isCallers, parseTemplate } from "../manifest/template.js";
import type { Action } from "../manifest/types.js";
import { isPlain, watchServed } from "./file/disk.js";

/** An author names a folder. An extension can also make an entry for one file of a folder, under the same guards. */
export type FolderSpec = string | { folder: string; file: string };

const PATH = "{+path}";

/** The folder, and the path in it that a call asks for. */
function locate(spec: FolderSpec, env: Record<string, string | undefined>, path?: unknown): [string, string] {
  if (typeof spec !== "string") return [spec.folder, spec.file];
  return [fillText(parseTemplate(spec), { input: {}, env }), String(path)];
}

export const folder: Binding<FolderSpec> = {
  key: "folder",
  kinds: ["resource"],
  shape: text("A folder whose files are listed and served under the `uri`, apart from hidden ones."),

  templateUnder(prefix, report) {
    if (!/[{}?#]/.test(prefix)) return `${prefix}${/[/:]$/.test(prefix) ? "" : "/"}${PATH}`;
    const message = "the uri of a folder is a prefix, so it cannot hold { } ? or #";
    report([], { code: "bad-uri", message, hint: "Write only what comes before a file's path, such as docs://." });
    return prefix;
  },

  check(spec, checker) {
    const template = checker.template(String(spec), [], "never");
    const [first, ...rest] = template;
    if (template.length === 0)
      checker.report([], { code: "bad-value", message: "folder is empty", hint: "Name a folder, such as docs/." });
    else if (template.some(isCallers)) {
      const hint = "To let a caller choose, use `file` with a URI template.";
      checker.report([], { code: "bad-template", message: "a folder can refer only to the environment", hint });
    } else if (typeof first === "string" && rest.length === 0) checker.dependOn(first);
  },

  traits: (spec) => ({
    readOnly: true,
    verbatim: "file",
    folder: typeof spec === "string" ? spec : undefined,
    packages: ["mrmime"],
  }),

  async bind(spec, { root, dotenv, entry, action, limits, env }) {
    const paths = { root, dotenv };
    const { listFolder, readMedia } = await import("./file/serve.js");
    if (action === entry.list) {
      const prefix = String(entry.uri).slice(0, -PATH.length);
      return async () => data(await listFolder(paths, locate(spec, env)[0], prefix, entry.listing.mimeType));
    }
    return ({ path }) => readMedia(paths, ...locate(spec, env, path), limits.response, typeof spec !== "string");
  },

  async probe(spec, { root, env, entry, action }) {
    const [top] = locate(spec, env);
    // The entry's list reads the same folder.
    if (action !== entry.list && !statSync(resolve(root, top), { throwIfNoEntry: false })?.isDirectory())
      throw new Error(`there is no folder ${top}`);
  },

  watch(spec, { root, dotenv, env }, { input }, onChange) {
    const [top, path] = locate(spec, env, input.path);
    if (!isPlain(path)) return undefined;
    const find = async () => (await import("./file/tree.js")).findIn({ root, dotenv }, top, path);
    return watchServed(resolve(root, top, path), find, onChange);
  },
};

/** The action that serves one file of a folder. */
export function serveFile(spec: Exclude<FolderSpec, string>): Action {
  return { binding: folder.key, spec, traits: traitsOf(folder, spec) };
}
