import { type Binding, scopeOf } from "../app/binding.js";
import { flag, text } from "../manifest/shape.js";
import { fillText, parseTemplate } from "../manifest/template.js";
import { Media } from "../util/media.js";
import { folderOf } from "../util/paths.js";
import { assertSize, watchServed } from "./file/disk.js";
import { findFile, locate, placeOf } from "./file/locate.js";

/** With `template: true`, the spec holds the file's text, as it was at load. */
type FileSpec = string | { path: string; text: string };

/** The path that a template stands for, unless it has references. */
function fixedPathOf(spec: string): string | undefined {
  const [path, ...rest] = parseTemplate(spec);
  return typeof path === "string" && rest.length === 0 ? path : undefined;
}

export const file: Binding<FileSpec> = {
  key: "file",
  shape: text(
    "A file to read. A path with references cannot leave the folder that comes before the first one, or reach its hidden files.",
  ),

  beside: { keys: { template: flag("Fills in the references in the text of a `file` whose path is fixed.") } },

  expand(spec, checker, { template }) {
    if (template !== true || typeof spec !== "string") return spec;
    const path = fixedPathOf(spec);
    if (path !== undefined) return { path, text: checker.read(path, []) ?? "" };
    checker.report([], {
      code: "bad-template",
      message: "`template: true` needs a fixed path, since the file's references are checked at load",
      hint: "Take the references out of the path, or remove `template`.",
    });
    return spec;
  },

  check(spec, checker) {
    if (typeof spec !== "string") return void checker.template(spec.text, [], "never", spec.path);
    const [first, ...rest] = checker.template(spec, [], "never");
    if (typeof first === "string") checker.dependOn(rest.length === 0 ? first : folderOf(first) || ".");
  },

  traits: (spec) => ({
    readOnly: true,
    verbatim: "file",
    file: typeof spec === "string" ? spec : undefined,
    packages: ["mrmime"],
  }),

  async bind(spec, { root, dotenv, limits }) {
    const { lookup } = await import("mrmime");
    if (typeof spec !== "string") {
      const content = parseTemplate(spec.text);
      // The type is settled with no content, since a caller's value must not turn the text into bytes.
      const { mimeType } = Media.of(new Uint8Array(), lookup(spec.path));
      return (...args) => new Media(mimeType, fillText(content, scopeOf(...args)));
    }
    const { readFile } = await import("node:fs/promises");
    const template = parseTemplate(spec);

    return async (...args) => {
      const location = locate(template, root, scopeOf(...args));
      const { real, stats } = await findFile(location, { root, dotenv });
      assertSize(location.path, stats, limits.response);
      return Media.of(await readFile(real), lookup(real));
    };
  },

  watch(spec, { root, dotenv }, scope, onChange) {
    if (typeof spec !== "string") return undefined;
    try {
      const location = locate(parseTemplate(spec), root, scope);
      return watchServed(placeOf(location, root), () => findFile(location, { root, dotenv }), onChange);
    } catch {
      // A path that may not be read is not watched.
      return undefined;
    }
  },
};
