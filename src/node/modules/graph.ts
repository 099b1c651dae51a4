import { existsSync, readdirSync, readFileSync, realpathSync } from "node:fs";
import { createRequire, isBuiltin } from "node:module";
import { basename, dirname, join, resolve, sep } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { type Dict, own } from "../../util/json.js";
import { memoize } from "../../util/memoize.js";
import { type Compiled, type Fault, faultIn, MOVED_FILE } from "./compiled.js";
import type { Compiler } from "./compiler.js";
import { isPath, isProjectFile } from "./files.js";
import type { ScopeOptions } from "./hooks.js";
import { connectHooks } from "./register.js";

/** A compiled module, with the project's files and the other files that it imports or requires. */
type Linked = Compiled & { files: string[]; others: string[] };

/** A project's modules and their imports, found without running any of them. */
export class ModuleGraph {
  readonly modules = new Map<string, Linked | Fault>();
  readonly #moved: Dict<string>;
  /** The real file of each path, as it was when the path was last added. */
  readonly #files = new Map<string, string>();

  constructor(readonly scope: ScopeOptions) {
    const file = resolve(scope.root, MOVED_FILE);
    this.#moved = existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : {};
  }

  fileOf(path: string): string {
    return this.#files.get(path) ?? realOf(this.#resolve(path));
  }

  #resolve(path: string): string {
    return resolve(this.scope.root, own(this.#moved, path) ?? path);
  }

  /** Compiles these files and all that they import. A module without faults is never compiled again. */
  async add(paths: string[]): Promise<void> {
    const { Compiler } = await import("./compiler.js");
    const compiler = new Compiler(this.scope.root, this.scope.esbuild);
    const seen = new Set<string>();
    const findReal = paths.length > 1 ? realFinder() : realOf;
    for (const path of paths) this.#files.set(path, findReal(this.#resolve(path)));
    for (let wave = paths.map((path) => this.fileOf(path)); wave.length > 0; ) {
      wave = wave.filter((file) => !seen.has(file) && seen.add(file));
      for (const [file, module] of await compiler.compile(wave.filter((file) => !this.#linked(file))))
        this.modules.set(file, "fault" in module ? module : await this.#link(file, module, compiler));
      wave = wave.flatMap((file) => this.#linked(file)?.files ?? []);
    }
  }

  /** An added file, and then all that it imports. */
  closure(path: string): [string, Linked | Fault][] {
    const files = new Set([this.fileOf(path)]);
    for (const file of files) for (const imported of this.#linked(file)?.files ?? []) files.add(imported);
    return [...files].flatMap((file) => {
      const module = this.modules.get(file);
      return module ? [[file, module]] : [];
    });
  }

  /** Those of the files that it has, and each module that imports one of them, directly or not. */
  usersOf(files: Iterable<string>): Set<string> {
    const users = new Set([...files].filter((file) => this.modules.has(file)));
    for (let size = 0; size < users.size; ) {
      size = users.size;
      for (const file of this.modules.keys())
        if (this.#linked(file)?.files.some((imported) => users.has(imported))) users.add(file);
    }
    return users;
  }

  #linked(file: string): Linked | undefined {
    const module = this.modules.get(file);
    return module && "files" in module ? module : undefined;
  }

  async #link(importer: string, module: Compiled, compiler: Compiler): Promise<Linked | Fault> {
    const linked = { ...module, links: {} as Dict<string>, files: [] as string[], others: [] as string[] };
    for (const { path: specifier, kind } of module.imports) {
      if (specifier === "toolsheet" || isBuiltin(specifier)) continue;
      const isRequired = kind === "require-call";
      const url = isRequired
        ? requiredUrl(specifier, importer)
        : (await connectHooks()).send({ ...this.scope, type: "resolve", specifier, importer });
      // What `import()` or `require()` names may be optional: the module can catch its absence.
      if (!url && kind === "import-statement") return unresolved(specifier, importer, compiler);
      if (!url.startsWith("file:")) continue;
      const file = fileURLToPath(url);
      if (!isRequired) linked.links[specifier] = url;
      linked[isProjectFile(file, specifier, importer, this.scope.root) ? "files" : "others"].push(file);
    }
    return linked;
  }
}

const realOf = (file: string) => (existsSync(file) ? realpathSync(file) : file);

/** The real path of each plain file in a folder, by its name. */
function plainFilesIn(folder: string): Map<string, string> {
  try {
    const real = join(realpathSync(folder), sep);
    const files = readdirSync(folder, { withFileTypes: true }).filter((item) => item.isFile());
    return new Map(files.map(({ name }) => [name, real + name]));
  } catch {
    return new Map();
  }
}

/** Gives `realOf` for many files. Listing each folder is faster than following each path. */
function realFinder(): typeof realOf {
  const listing = memoize(plainFilesIn);
  return (file) => listing(dirname(file)).get(basename(file)) ?? realOf(file);
}

function requiredUrl(specifier: string, importer: string): string {
  try {
    return pathToFileURL(createRequire(importer).resolve(specifier)).href;
  } catch {
    return "";
  }
}

function unresolved(specifier: string, file: string, compiler: Compiler): Fault {
  const source = readFileSync(file, "utf8");
  const quoted = [`"${specifier}"`, `'${specifier}'`].find((text) => source.includes(text)) ?? "";
  const before = source.slice(0, source.indexOf(quoted)).split("\n");
  const cause = !isPath(specifier) && compiler.tsconfigFor(dirname(file)).fault;
  return faultIn(
    file,
    `Could not resolve "${specifier}"${cause ? `. ${cause}` : ""}`,
    before.length,
    before.at(-1)?.length,
  );
}
