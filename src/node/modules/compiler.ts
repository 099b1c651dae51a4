import { existsSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join, parse, resolve } from "node:path";
import type { BuildFailure, BuildOptions, BuildResult } from "esbuild";
import { cacheFolder, digest, readCachedBytes, stampOf, writeCached } from "../../util/cache.js";
import { memoize } from "../../util/memoize.js";
import { BUILD } from "../../util/package.js";
import { relativePath } from "../../util/paths.js";
import { type Compiled, type Fault, faultIn, isBundle, prebuiltName } from "./compiled.js";
import { DATA, JAVASCRIPT, readPackage } from "./files.js";
import { NO_TSCONFIG, type Tsconfig, tsconfigIn } from "./tsconfig.js";

/** The time of one build grows with the square of its entry points. */
const FILES_A_BUILD = 500;

const BUILD_OPTIONS = {
  write: false,
  metafile: true,
  logLevel: "silent",
  platform: "node",
  target: "node20.19",
  supported: { "import-assertions": false, "import-source": true, "import-defer": true },
  define: { require: "import.meta.require", __dirname: "import.meta.dirname", __filename: "import.meta.filename" },
  banner: { js: "//" },
  sourcemap: "inline",
  sourcesContent: false,
} satisfies BuildOptions;

const USES_COMMONJS = /\b(module\.exports|exports\.\w+ =|exports\[)|\(exports,/;

type Results = Map<string, Compiled | Fault>;
/** Work that yields each build that it needs, and so can be run with either of esbuild's interfaces. */
type Building<T> = Generator<BuildOptions, T, BuildResult | Error>;

/** What this process last had for each file, so that a reload reads only the files that have changed. */
const remembered = new Map<string, { stamp: string; module: Compiled }>();

/** Compiles each file alone, and caches it by its content. One faulty file does not stop the rest. */
export class Compiler {
  readonly isBundle: boolean;
  readonly #cache: string;

  constructor(
    readonly root: string,
    /** The folder of the package esbuild, if it is installed. */
    readonly esbuild?: string,
  ) {
    this.isBundle = isBundle(root);
    this.#cache = join(cacheFolder(root), "modules");
  }

  /** What the nearest package.json says. */
  readonly packageIn = memoize((folder: string): { name?: string; type?: string } =>
    existsSync(join(folder, "package.json")) || folder === dirname(folder)
      ? readPackage(folder)
      : this.packageIn(dirname(folder)),
  );

  /** The nearest tsconfig.json. One above a package does not apply in it. */
  readonly tsconfigFor = memoize((folder: string): Tsconfig => {
    const isLast = folder === dirname(folder) || folder.includes("node_modules");
    return tsconfigIn(folder) ?? (isLast ? NO_TSCONFIG : this.tsconfigFor(dirname(folder)));
  });

  async compile(files: string[]): Promise<Results> {
    const work = this.#compile(files);
    let step = work.next();
    while (!step.done)
      step = work.next(
        await this.#load()
          .build(step.value)
          .catch((error: Error) => error),
      );
    return step.value;
  }

  /** For Node's hooks, which cannot wait. esbuild starts a thread for this, which costs as much as a start of Node. */
  compileSync(file: string): Compiled | Fault {
    const work = this.#compile([file]);
    let step = work.next();
    while (!step.done) {
      let built: BuildResult | Error;
      try {
        built = this.#load().buildSync(step.value);
      } catch (error) {
        built = error as Error;
      }
      step = work.next(built);
    }
    return step.value.get(file) as Compiled | Fault;
  }

  #load(): typeof import("esbuild") {
    const { esbuild = "" } = this;
    return createRequire(join(esbuild, "_"))(esbuild);
  }

  *#compile(files: string[]): Building<Results> {
    const results: Results = new Map();
    const stamps = new Map<string, string>();
    for (const file of files) {
      const stamp = this.#stampOf(file);
      const known = remembered.get(file);
      if (known?.stamp === stamp) results.set(file, known.module);
      else stamps.set(file, stamp);
    }
    for (const [file, module] of yield* this.#read([...stamps.keys()])) {
      results.set(file, module);
      const stamp = stamps.get(file);
      if (stamp && !("fault" in module)) remembered.set(file, { stamp, module });
    }
    return results;
  }

  /** Changes when the file does, or how it is compiled. */
  #stampOf(file: string): string {
    try {
      return `${stampOf(file)} ${this.#settingsIn(dirname(file)).id}`;
    } catch {
      return "";
    }
  }

  readonly #settingsIn = memoize((folder: string) => {
    const text = JSON.stringify([this.packageIn(folder).type, this.tsconfigFor(folder).key]);
    return { text, id: digest(`${text} ${this.root} ${this.esbuild} ${this.isBundle}`) };
  });

  /** Takes each file from the cache on disk, or else builds it. */
  *#read(files: string[]): Building<Results> {
    const results: Results = new Map();
    const keys = new Map(files.map((file) => [file, this.#keyOf(file)]));
    for (const [file, key] of keys) {
      const known = key ? this.#stored(file, key) : faultIn(file, "it does not exist");
      if (known) results.set(file, known);
    }
    for (let left = files; ; ) {
      left = left.filter((file) => !results.has(file));
      if (left.length === 0) return results;
      // Data needs options of its own, so a build has one kind or the other.
      const isData = DATA.test(left[0] ?? "");
      const batch = left.filter((file) => DATA.test(file) === isData).slice(0, FILES_A_BUILD);
      for (const [file, module] of yield* this.#build(batch, isData ? "esm" : undefined)) {
        results.set(file, module);
        // The file may have been saved again while it compiled.
        if (!("fault" in module) && this.#keyOf(file) === keys.get(file))
          writeCached(join(this.#cache, digest(file)), JSON.stringify(module), keys.get(file));
      }
    }
  }

  #keyOf(file: string): string | undefined {
    if (!existsSync(file)) return undefined;
    return BUILD + digest(this.#settingsIn(dirname(file)).text + readFileSync(file, "latin1"));
  }

  /** What is known of a file without compiling it. */
  #stored(file: string, key: string): Compiled | Fault | undefined {
    const prebuilt = this.isBundle && join(this.root, prebuiltName(relativePath(this.root, file)));
    if (prebuilt && existsSync(prebuilt)) return JSON.parse(readFileSync(prebuilt, "utf8"));
    const cached = readCachedBytes(join(this.#cache, digest(file)), key);
    if (cached) return JSON.parse(cached.toString());
    if (this.esbuild && !this.isBundle) return undefined;
    if (JAVASCRIPT.test(file) || file.endsWith(".json")) return { imports: [] };
    return faultIn(
      file,
      this.isBundle
        ? "it was not compiled into this bundle. Run `toolsheet bundle` again, and name it with --include."
        : "TypeScript needs the package esbuild. Install it in the project: npm install esbuild",
    );
  }

  /** Gives all of the files, or only those that are faulty. */
  *#build(files: string[], format?: "esm"): Building<[string, Compiled | Fault][]> {
    const { root } = this;
    // Each output is named as if it lay beside its source, so that its source map holds wherever the two are moved.
    const entryPoints = files.map((file) => ({ in: file, out: file }));
    const outdir = parse(files[0] ?? root).root;
    const built = yield { ...BUILD_OPTIONS, entryPoints, absWorkingDir: root, outdir, format };
    if (built instanceof Error) {
      const { errors } = built as Partial<BuildFailure>;
      if (!errors) throw built;
      const faults = errors.map(({ text, location }) =>
        faultIn(resolve(root, location?.file ?? ""), text, location?.line, location?.column),
      );
      const own = faults.filter(({ file }) => files.includes(file)).reverse();
      // A fault in none of the files, such as in tsconfig.json, stops them all.
      return own.length > 0 ? own.map((fault) => [fault.file, fault]) : files.map((file) => [file, faults[0] as Fault]);
    }
    const { outputFiles, metafile } = built as BuildResult<typeof BUILD_OPTIONS>;
    const texts = new Map(outputFiles.map(({ path, text }) => [path, text]));
    return Object.entries(metafile.outputs).map(([path, { entryPoint = "", imports, exports }]) => {
      const file = resolve(root, path).slice(0, -".js".length);
      const code = (texts.get(`${file}.js`) ?? "").replace(/^.*/, "");
      // Text that looks like code stays as it is.
      if (format) return [file, { imports, code, exports }];
      for (const [, name = ""] of code.matchAll(/import\.meta\.require\)\("([^"]+)"\)/g))
        imports.push({ path: name, kind: "require-call" });
      if (/\.c?js$/.test(file) && metafile.inputs[entryPoint]?.format !== "esm") return [file, { imports }];
      if (exports.length === 0 && USES_COMMONJS.test(code) && !/^(const|let) (exports|module)\b/m.test(code))
        return [file, { imports, code: withCommonJsExports(code) }];
      return [file, { imports, code, exports: /^export \* from/m.test(code) ? undefined : exports }];
    });
  }
}

/**
 * Lets TypeScript that assigns to `module.exports` run as an ES module. Like Node, it reads the names of the exports
 * from the text.
 */
function withCommonJsExports(code: string): string {
  const found = code.matchAll(/(?<=\bexports\.)\w+(?= =)|(?<=^module\.exports = \{(?:[^;]*,)?\s*)\w+(?=\s*[,:(}])/gm);
  const names = [...new Set([...found].flat())].filter((name) => !/^(default$|\d)/.test(name));
  const named = names.map((name) => `const $$${name} = module.exports.${name}; export { $$${name} as ${name} };`);
  return `var module = { exports: {} }, exports = module.exports;${code}export default module.exports;${named.join("")}`;
}
