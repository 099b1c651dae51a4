import { type Manifest, parseModule } from "../../manifest/types.js";
import { type Dict, unique } from "../../util/json.js";
import { pascalCase } from "./names.js";
import { GENERATED_FILE, importPath } from "./types.js";
import { type HandlerUse, handlerUses } from "./uses.js";

/** Reserved words, which can name an export but not a constant. */
const RESERVED = `arguments await break case catch class const continue debugger default delete do else enum eval export
  extends false finally for function if implements import in instanceof interface let new null package private protected
  public return static super switch this throw true try typeof var void while with yield`.split(/\s+/);

/** Generates a stub for each handler module in `paths`. Every function in a stub throws until someone implements it. */
export function generateStubs(manifest: Manifest, paths: Set<string>): Dict<string> {
  const setup: HandlerUse[] = manifest.setup
    ? [{ reference: manifest.setup, type: "SetupContext", name: "setup", label: "setup" }]
    : [];
  const files = new Map<string, Map<string, HandlerUse[]>>();
  for (const use of [...setup, ...handlerUses(manifest)]) {
    const { path, exported } = parseModule(use.reference);
    if (!paths.has(path)) continue;
    const exports = files.get(path) ?? new Map<string, HandlerUse[]>();
    files.set(path, exports.set(exported, [...(exports.get(exported) ?? []), use]));
  }
  return Object.fromEntries([...files].map(([path, exports]) => [path, stubOf(path, exports)]));
}

function stubOf(path: string, exports: Map<string, HandlerUse[]>): string {
  const typed = path.endsWith("ts");
  const functions = [...exports].map(([exported, uses]) => {
    const { name = "", label = "", type, isMiddleware } = uses[0] ?? {};
    const isSetup = type === "SetupContext";
    const annotation = typed && !isSetup ? `: ${uses.map((use) => use.type).join(" & ")}` : "";
    const usual = isMiddleware ? "_call, _next" : "_input, _context";
    const parameters = isSetup ? `_context${typed ? ": SetupContext" : ""}` : uses.length > 1 ? "" : usual;
    const failure = JSON.stringify(`The ${isMiddleware ? "middleware" : label} is not implemented yet: write ${path}.`);
    const value = `async (${parameters}) => {\n  throw new Error(${failure});\n};\n`;
    if (!RESERVED.includes(exported)) return `export const ${exported}${annotation} = ${value}`;
    const local = exported === "default" ? `handle${pascalCase(name)}` : `${exported}Handler`;
    const exporting = exported === "default" ? `default ${local}` : `{ ${local} as ${exported} }`;
    return `const ${local}${annotation} = ${value}export ${exporting};\n`;
  });
  const types = unique([...exports.values()].flat().map(({ type }) => type.replace(/<.*/s, ""))).sort();
  const header = `import type { ${types.join(", ")} } from ${JSON.stringify(importPath(path, GENERATED_FILE))};\n`;
  return [...(typed ? [header] : []), ...functions].join("\n");
}
