import { randomUUID } from "node:crypto";
import { realpathSync } from "node:fs";
import { createRequire } from "node:module";
import { relative } from "node:path";
import { fileURLToPath } from "node:url";
import { parseModule } from "../../manifest/types.js";
import { valueAt } from "../../util/json.js";
import { distPath, IS_COMMAND, runningApi } from "../../util/package.js";
import { isInside } from "../../util/paths.js";
import { suggest } from "../../util/text.js";
import { type Compiled, isBundle } from "./compiled.js";
import { CODE, findPackage, isPath } from "./files.js";
import { ModuleGraph } from "./graph.js";
import { connectHooks } from "./register.js";

/**
 * The command's first loader imports files by their plain URLs. Any other adds a query, so that it shares no module
 * with an earlier loader, or with an app that embeds the library.
 */
let plainUrlsAreFree = IS_COMMAND;

/** Node has one cache of CommonJS modules for the whole process. This says which loader put a module there. */
const requiredBy = new WeakMap<object, Modules>();

/** Imports a project's handlers through Node's own loader. Each `Modules` has its own instance of each module. */
export class Modules {
  /** What is added to the graph is imported as it was then. Anything else is compiled when it is imported. */
  readonly graph: ModuleGraph;
  /** The URLs of the modules that have run to their end. */
  readonly #finished = new Set<string>();
  readonly #required = createRequire(process.execPath).cache;
  /** What has been compiled at its first import. After a failure, the files are read anew. */
  #onDemand?: ModuleGraph;
  #pending = 0;
  #hasFailed = false;

  constructor(root: string) {
    const id = `toolsheet_${randomUUID().slice(0, 8)}`;
    const esbuild = findPackage("esbuild", distPath(".", root)) ?? findPackage("esbuild", root);
    this.graph = new ModuleGraph({ id, root: realpathSync(root), esbuild });
    // Each compiled module opens and ends with a call to this.
    Object.defineProperty(globalThis, id, { value: { api: runningApi, finished: this.#finished, start } });
  }

  readonly importFunction = async (reference: string): Promise<(...args: never[]) => unknown> => {
    const { path, exported } = parseModule(reference);
    const exports = await this.#import(path);
    // Node cannot see every export of a CommonJS module.
    const value = exports[exported] ?? valueAt(exports, ["default", exported]);
    if (typeof value === "function") return value as () => unknown;
    throw new Error(
      `${path} exports no function "${exported}". ${suggest(exported, Object.keys(exports), "It exports nothing.")}`,
    );
  };

  /** The project's files that are in use, including those loaded by a computed name. */
  files(): Set<string> {
    const { root } = this.graph.scope;
    const required = Object.keys(this.#required).filter(
      (file) => isInside(root, file) && CODE.test(file) && !relative(root, file).includes("node_modules"),
    );
    return new Set([
      ...this.graph.modules.keys(),
      ...[...this.#finished].map((url) => fileURLToPath(url)),
      ...required,
    ]);
  }

  /** Node has one cache of CommonJS modules for all loaders. This lets the next loader start with none of ours. */
  dropCommonJs(): void {
    for (const file of this.files()) delete this.#required[file];
  }

  /** Drops another loader's instance of a CommonJS file, and says whether there is none now. An app's own stays. */
  #makeRoomFor(file: string): boolean {
    const module = this.#required[file];
    if (module && (requiredBy.get(module) ?? this) !== this) delete this.#required[file];
    return !this.#required[file];
  }

  /** The hooks could compile each file as it is imported, but only by blocking the thread. A bundle is compiled already. */
  async #graphWith(path: string): Promise<ModuleGraph> {
    const { graph } = this;
    if (graph.closure(path).length > 0 || isBundle(graph.scope.root)) return graph;
    this.#onDemand ??= new ModuleGraph(graph.scope);
    const onDemand = this.#onDemand;
    await onDemand.add([path]);
    return onDemand;
  }

  async #import(path: string): Promise<Record<string, unknown>> {
    const graph = await this.#graphWith(path);
    const hooks = await connectHooks();
    const modules = graph.closure(path).filter((item) => !("fault" in item[1])) as [string, Compiled][];
    const url = hooks.send({
      ...graph.scope,
      type: "enter",
      file: graph.fileOf(path),
      modules,
      plainUrls: plainUrlsAreFree,
    });
    plainUrlsAreFree = false;
    const fresh = modules.map(([file]) => file).filter((file) => this.#makeRoomFor(file));
    this.#pending++;
    try {
      return await hooks.import(url);
    } catch (error) {
      this.#hasFailed = true;
      this.#onDemand = undefined;
      throw error;
    } finally {
      for (const module of fresh.flatMap((file) => this.#required[file] ?? [])) requiredBy.set(module, this);
      // While another import is under way, a module that has not finished may be slow rather than failed.
      if (--this.#pending === 0 && this.#hasFailed) {
        this.#hasFailed = false;
        hooks.send({ ...graph.scope, type: "retry", finished: [...this.#finished] });
      }
    }
  }
}

/** Gives a module `require`, and hides the loader's query from it. */
function start(meta: ImportMeta): void {
  const plain = (url: string) => url.replace(/[?&]toolsheet_\w+(=\d+)?/, "");
  const { resolve } = meta;
  const url = plain(meta.url);
  Object.assign(meta, {
    url,
    require: createRequire(url),
    // A path stays as it is written, as under Node: `./` is the folder, and not its index.ts.
    resolve: (name: string) => (isPath(name) ? new URL(name, url).href : plain(resolve(name))),
  });
}
