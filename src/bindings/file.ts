import { resolve } from "node:path";
import { NotFoundError, ToolError } from "../api/errors.js";
import { type Binding, scopeOf } from "../app/binding.js";
import { flag, text } from "../manifest/shape.js";
import { fillText, fixedPart, parseTemplate, type Scope, type Template } from "../manifest/template.js";
import { Media } from "../util/media.js";
import { folderOf, isInside } from "../util/paths.js";
import { clip } from "../util/text.js";
import { assertSize, envFileTest, isAbsent, notFound, watchPath } from "./file/disk.js";

/** The path for one call. `folder` is set if a caller has a say in the path, which must then stay inside it. */
function locate(template: Template, root: string, scope: Scope) {
  const [path, fixed] = [fillText(template, scope), fixedPart(template)];
  const folder = fixed === template ? undefined : resolve(root, folderOf(fillText(fixed, scope)));
  return { path, folder, isAllowed: !folder || (!path.includes("\0") && isInside(folder, resolve(root, path))) };
}

/** With `template: true`, the spec holds the file's text, as it was at load. */
type FileSpec = string | { path: string; text: string };

/** The path that a template stands for, unless it has references. */
function fixedPathOf(spec: string): string | undefined {
  const [path, ...rest] = parseTemplate(spec);
  return typeof path === "string" && rest.length === 0 ? path : undefined;
}

export const file: Binding<FileSpec> = {
  key: "file",
  shape: text("A file to read. A path with references cannot leave the folder that comes before the first one."),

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
    const { readFile, realpath, stat } = await import("node:fs/promises");
    const template = parseTemplate(spec);

    return async (...args) => {
      const { path, folder, isAllowed } = locate(template, root, scopeOf(...args));
      const outside = () => new ToolError(`The path "${clip(path, 200)}" leads outside the folder that may be read.`);
      // The path is checked before the disk is touched, so that the error never reveals which files exist outside. It
      // is checked again below, once symbolic links are resolved.
      if (!isAllowed) throw outside();
      try {
        const real = await realpath(resolve(root, path));
        if (folder && !isInside(await realpath(folder), real)) throw outside();
        const stats = await stat(real);
        if (!stats.isFile() || (folder && envFileTest({ root, dotenv })(stats)))
          throw new NotFoundError(`"${path}" is not a file that can be read.`);
        assertSize(path, stats, limits.response);
        return Media.of(await readFile(real), lookup(real));
      } catch (error) {
        throw isAbsent(error) ? notFound(path) : error;
      }
    };
  },

  watch(spec, { root }, scope, onChange) {
    if (typeof spec !== "string") return undefined;
    const { path, isAllowed } = locate(parseTemplate(spec), root, scope);
    return isAllowed ? watchPath(resolve(root, path), onChange) : undefined;
  },
};
