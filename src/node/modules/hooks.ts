import { isBuiltin, type LoadFnOutput, type ResolveFnOutput, type ResolveHookContext } from "node:module";
import { dirname, resolve as resolvePath } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { type Dict, own } from "../../util/json.js";
import { type Compiled, describeFault } from "./compiled.js";
import { Compiler } from "./compiler.js";
import { findFile, findPackage, isPath, isProjectFile } from "./files.js";

// Node's module hooks. They touch only the files that a loader has imported, and what those import.
// Older versions of Node run them on a thread of their own, where `next` gives a promise. So they share no memory with
// the loader, which sends them each message as a specifier to resolve.

/** One loader's view of a project. Each scope has its own instance of each of the project's modules. */
export interface ScopeOptions {
  /** Also the name of the global that its modules report to. */
  id: string;
  root: string;
  esbuild?: string;
}

export type Message = ScopeOptions &
  (
    | { type: "resolve"; specifier: string; importer: string }
    /** Gives the URL to import. `modules` are used in place of the files as they are by then. */
    | { type: "enter"; file: string; modules: [string, Compiled][]; plainUrls: boolean }
    /** After a failed import: every module that has not run to its end is loaded anew. */
    | { type: "retry"; finished: string[] }
  );

interface Scope {
  id: string;
  compiler: Compiler;
  pinned: Map<string, Compiled>;
  /** By the file's plain URL. */
  instances: Map<string, Instance>;
  /** Node keeps a module under its URL for good, even if it failed. Another query gives another instance. */
  query: string;
  retries: number;
}

interface Instance {
  scope: Scope;
  file: string;
  plainUrl: string;
  url: string;
  /** The modules that import it statically, and so fail if it does. */
  importers: Set<Instance>;
  module?: Compiled;
}

type Eventually<T> = T | Promise<T>;
type Resolve = (specifier: string) => Eventually<ResolveFnOutput>;

/** What `"toolsheet"` exports. */
const API = "checkProject, loadProject, ProtocolError, ToolError";

const scopes = new Map<string, Scope>();
const instances = new Map<string, Instance>();
let protocol = "";

/** Each copy of toolsheet in a process has its own hooks, and knows its messages by their protocol. */
export function initialize(name: string): void {
  protocol = name;
}

/** Like `Promise.then`, but synchronous if `run` is. */
function after<T, R>(
  run: () => Eventually<T>,
  onValue: (value: T) => Eventually<R>,
  onError: (error: unknown) => Eventually<R>,
): Eventually<R> {
  let result: Eventually<T>;
  try {
    result = run();
  } catch (error) {
    return onError(error);
  }
  return result instanceof Promise ? result.then(onValue, onError) : onValue(result);
}

/** The URL that a specifier means, by TypeScript's rules and then by Node's. */
function locate(specifier: string, importer: string, { compiler }: Scope, next: Resolve): Eventually<string> {
  const folder = dirname(importer);
  const tsconfig = isPath(specifier) ? undefined : compiler.tsconfigFor(folder);
  const slash = /(^|\/)\.{0,2}$/.test(specifier) ? "/" : "";
  const candidates = isPath(specifier)
    ? [resolvePath(folder, specifier) + slash]
    : (tsconfig?.aliasesOf(specifier) ?? []);
  const file = candidates.map(findFile).find(Boolean);
  if (file) return pathToFileURL(file).href;

  // Node is not asked about a missing package. It would remember the absence, even after the package is installed.
  const [wanted] = /^(@[^/]+\/)?[^./#:][^/:]*(?=\/|$)/.exec(specifier) ?? [];
  const { name } = compiler.packageIn(folder);
  if (wanted && wanted !== name && !process.versions.pnp && !findPackage(wanted, folder)) {
    const message = [`Cannot find package '${wanted}' imported from ${importer}`, tsconfig?.fault]
      .filter(Boolean)
      .join(". ");
    throw Object.assign(new Error(message), { code: "ERR_MODULE_NOT_FOUND" });
  }
  return after(
    () => next(specifier),
    ({ url }) => url,
    (error) => {
      // An `#import` or a URL may mean TypeScript too. A package's own files are found by Node's rules alone.
      const { url } = error as { url?: string };
      const found = url && (!wanted || wanted === name) && findFile(fileURLToPath(url));
      if (!found) throw error;
      return pathToFileURL(found).href + new URL(url).search;
    },
  );
}

function instanceOf(plainUrl: string, scope: Scope): Instance {
  let instance = scope.instances.get(plainUrl);
  if (!instance) {
    const url = new URL(plainUrl);
    url.search = [url.search, scope.query].filter(Boolean).join("&");
    instance = { scope, plainUrl, url: url.href, file: fileURLToPath(url), importers: new Set() };
    scope.instances.set(plainUrl, instance);
    instances.set(instance.url, instance);
  }
  return instance;
}

/** Makes the next import of a failed module, and of those that failed with it, start afresh. */
function forget(instance: Instance): void {
  const { scope, plainUrl, importers } = instance;
  if (scope.instances.get(plainUrl) !== instance) return;
  scope.instances.delete(plainUrl);
  scope.query = `${scope.id}=${++scope.retries}`;
  importers.forEach(forget);
}

function answer(message: Message, resolveFrom: (importer: string) => Resolve): Eventually<string> {
  const { id, root, esbuild } = message;
  const scope = scopes.get(id) ?? {
    id,
    compiler: new Compiler(root, esbuild),
    pinned: new Map(),
    instances: new Map(),
    query: id,
    retries: 0,
  };
  scopes.set(id, scope);
  if (message.type === "resolve")
    return locate(message.specifier, message.importer, scope, resolveFrom(message.importer));
  if (message.type === "enter") {
    if (message.plainUrls && scope.retries === 0) scope.query = "";
    for (const [file, module] of message.modules) scope.pinned.set(file, module);
    return instanceOf(pathToFileURL(message.file).href, scope).url;
  }
  const finished = new Set(message.finished);
  for (const instance of scope.instances.values())
    if (!finished.has(instance.url) && (!instance.module || instance.module.code)) forget(instance);
  return "";
}

export function resolve(
  specifier: string,
  context: ResolveHookContext,
  next: (specifier: string, context: ResolveHookContext) => Eventually<ResolveFnOutput>,
): Eventually<ResolveFnOutput> {
  const resolveFrom = (importer: string) => (name: string) =>
    next(name, { ...context, parentURL: pathToFileURL(importer).href });
  if (specifier.startsWith(protocol)) {
    const reply = (text: string) => ({ url: protocol + encodeURIComponent(text), shortCircuit: true });
    const message = JSON.parse(specifier.slice(protocol.length));
    return after(
      () => answer(message, resolveFrom),
      reply,
      () => reply(""),
    );
  }
  const parent = instances.get(context.parentURL ?? "");
  if (!parent || isRequire(context) || isBuiltin(specifier)) return next(specifier, context);

  const { scope, module } = parent;
  if (specifier === "toolsheet")
    return { url: `data:text/javascript,export const {${API}} = globalThis.${scope.id}.api`, shortCircuit: true };
  const isStatic = module?.imports.some(({ path, kind }) => path === specifier && kind === "import-statement");
  const link = own(module?.links, specifier);
  return after(
    () => (link ? new URL(link, parent.url).href : locate(specifier, parent.file, scope, resolveFrom(parent.file))),
    (url) => {
      const file = url.startsWith("file:") && fileURLToPath(url);
      if (!file || !isProjectFile(file, specifier, parent.file, scope.compiler.root))
        return { url, shortCircuit: true };
      const instance = instanceOf(url, scope);
      if (isStatic) instance.importers.add(parent);
      // With or without its attribute, a JSON file is one module.
      const importAttributes = file.endsWith(".json") ? { type: "json" } : context.importAttributes;
      return { url: instance.url, importAttributes, shortCircuit: true };
    },
    (error) => {
      if (isStatic) forget(parent);
      throw error;
    },
  );
}

const isRequire = ({ conditions }: { conditions?: Iterable<string> }) => [...(conditions ?? [])].includes("require");

export function load(
  url: string,
  context: { conditions: string[]; importAttributes?: Dict },
  next: (url: string, context: object) => Eventually<LoadFnOutput>,
): Eventually<LoadFnOutput> {
  const instance = instances.get(url);
  if (!instance || isRequire(context)) return next(url, context);
  const compiled = () => loadCompiled(instance, () => next(url, context));
  if (!instance.file.endsWith(".txt")) return compiled();
  // Node cannot load text, so if the rest of the chain can, the handler has hooks of its own for it.
  const theirs = () => next(instance.plainUrl, context);
  return after(theirs, (loaded) => (loaded.format ? loaded : compiled()), compiled);
}

function loadCompiled(instance: Instance, asItIs: () => Eventually<LoadFnOutput>): Eventually<LoadFnOutput> {
  const { scope, file, url, plainUrl } = instance;
  // A query of the importer's own asks for the file as it is now.
  const module = (plainUrl.includes("?") ? undefined : scope.pinned.get(file)) ?? scope.compiler.compileSync(file);
  if ("fault" in module) {
    forget(instance);
    throw new SyntaxError(describeFault(scope.compiler.root, module));
  }
  instance.module = module;
  if (module.code === undefined) {
    // A CommonJS module does not know the query that it was imported with.
    instances.set(plainUrl, instance);
    return asItIs();
  }
  // The global is absent on the hooks' own thread, where a handler's `module.register` loads its file.
  const report = (call: string) => `if (typeof ${scope.id} === "object") ${scope.id}.${call};`;
  const source = `${report("start(import.meta)")}${module.code}\n${report(`finished.add(${JSON.stringify(url)})`)}`;
  return { format: "module", source, shortCircuit: true };
}
