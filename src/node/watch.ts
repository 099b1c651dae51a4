import { existsSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { watch } from "chokidar";
import type { App } from "../app/app.js";
import { envFileOf } from "../app/env.js";
import { watchPath } from "../bindings/file/disk.js";
import { MANIFEST_FOLDER } from "../manifest/files.js";
import { loadManifest } from "../manifest/load.js";
import { ManifestMemory } from "../manifest/memory.js";
import { includedParts } from "../manifest/projects.js";
import { ManifestError } from "../manifest/report.js";
import { type Dependency, isModule, type Loaded, type Manifest, type ProjectPaths } from "../manifest/types.js";
import { stampOf } from "../util/cache.js";
import { byPlace, hasErrors } from "../util/diagnostic.js";
import { messageOf, UserError } from "../util/errors.js";
import { unique } from "../util/json.js";
import { isInside } from "../util/paths.js";
import { features } from "./features.js";
import { checkModules } from "./modules/check.js";
import { DATA } from "./modules/files.js";
import { Modules } from "./modules/loader.js";
import { buildExtensions, inspectLoaded, type OpenOptions, openApp, validManifest } from "./project.js";

/** An editor's save is several events, so a reload waits until they have stopped for this long. */
const SETTLE_MS = 40;
const SOURCE_FILE = /\.([cm]?[jt]sx?|json|txt|ya?ml|sql|html|css)$/i;
const SCRIPT = /\.[cm]?[jt]sx?$/i;
const HIDDEN = /(^|[\\/])(node_modules|\.(?!\.)[^\\/]+)([\\/]|$)/;
/** The env file is polled, since it may be outside the root, in a hidden folder, or behind a link that is replaced. */
const ENV_POLL_MS = 100;

export interface WatchOptions extends OpenOptions {
  /** Told of each reload, with the error if it failed. */
  onReload(error?: unknown): void;
  /** Calls `load`, for a caller that has work around it. After an edit to code alone, that gives the same object. */
  aroundLoad?(load: () => Promise<Loaded>): Promise<Loaded>;
  /** Shown each version before it is served, with the faults that do not stop it, such as a handler's old error. */
  review?(loaded: Loaded): Promise<void>;
  /** If the first load fails, tell `onReload` and wait for an edit that mends it. */
  waitForFix?: boolean;
}

const referenceOf = ({ path, exported }: Dependency) => `${path}#${exported}`;

const setupOf = (manifest: Manifest) =>
  [manifest, ...includedParts(manifest)].map(({ root, env, setup }) => ({ root, env, setup }));

/** Serves a project, and swaps in a new version whenever an edit leaves it free of errors. */
export async function watchProject(paths: ProjectPaths, options: WatchOptions): Promise<App> {
  // The root is a real path. Modules are known by theirs, so events must come by those too.
  const { root } = paths;
  const envFile = envFileOf(paths);
  /** That of the project, and those of the projects that it includes. */
  const roots = new Set([root]);
  const isHidden = (path: string) =>
    HIDDEN.test(relative(root, path)) &&
    ![...roots].some((other) => isInside(other, path) && !HIDDEN.test(relative(other, path)));
  /** The files from which extensions build, which may be of any type. */
  let inputs = new Set<string>();
  /** The files and folders that are loaded with the manifest, such as a template or skills. */
  let loadedWith: string[] = [];
  const isInput = (path: string) => inputs.has(path) || loadedWith.some((other) => isInside(other, path));
  const isSource = (path: string) => SOURCE_FILE.test(path) || isInput(path);
  // The whole root is watched, because a broken import is mended by a file that does not exist yet.
  const watcher = watch(root, {
    ignoreInitial: true,
    ignorePermissionErrors: true,
    ignored: (path, stats) => isHidden(path) || (stats?.isFile() === true && !isSource(path)),
  }).on("error", options.onReload);

  const memory = new ManifestMemory();
  /** The last manifest that was served, until a file is saved that it may depend on. */
  let kept: Loaded | undefined;
  const isOnlyCode = (path: string) => SCRIPT.test(path) && !isInput(path) && existsSync(path);
  const read = async () => kept ?? loadManifest(root, features, paths.dotenv, { memory });
  let app: App | undefined;
  let modules = new Modules(root);
  let isBroken = false;
  /** The files that were saved since the last reload began, and since the last one that succeeded. */
  const [saved, unapplied] = [new Set<string>(), new Set<string>()];

  function changesCode(changed: Set<string>): boolean {
    const used = modules.files().add(envFile);
    return [...changed].some((path) => used.has(path));
  }

  async function load(): Promise<App> {
    isBroken = true;
    const asRead = await (options.aroundLoad?.(read) ?? read());
    kept = undefined;
    const loaded = await inspectLoaded(asRead);
    // These are watched even if the manifest has errors, since an edit to one of them may mend it.
    const watched = new Set(loadedWith);
    loadedWith = [...loaded.manifest.reads, ...loaded.manifest.folders].map((path) => resolve(root, path));
    watcher.add(loadedWith.filter((path) => !watched.has(path) && existsSync(path)));
    for (const { root: other } of includedParts(loaded.manifest).filter((part) => !roots.has(part.root))) {
      roots.add(other);
      watcher.add(other);
    }
    const manifest = validManifest(loaded);
    const old = app?.manifest;
    // An edit to the manifest alone keeps the loader, and with it the modules and the setup's state.
    const keepsCode = old && !changesCode(unapplied) && isDeepStrictEqual(setupOf(old), setupOf(manifest));
    if (!keepsCode) modules.dropCommonJs();
    const next = keepsCode ? modules : new Modules(root);
    const code = manifest.dependencies.filter(isModule);
    const moduleFaults = await checkModules(next, code);

    // Only new and edited handlers are tried. One that was broken before fails its own entries, as without --watch.
    const known = new Set(old?.dependencies.map(referenceOf));
    const affected = unique([modules.graph, next.graph]).map((graph) => ({ graph, files: graph.usersOf(unapplied) }));
    const isEdited = ({ path }: Dependency) => affected.some(({ graph, files }) => files.has(graph.fileOf(path)));
    const edited = old ? code.filter((item) => !known.has(referenceOf(item)) || isEdited(item)) : [];
    const faults = await checkModules(next, edited);
    if (hasErrors(faults)) throw new ManifestError(root, faults);
    for (const item of edited) {
      await next.importFunction(referenceOf(item)).catch((error) => {
        throw new UserError(`${item.path} failed to load: ${messageOf(error)}`);
      });
    }

    const built = await buildExtensions(manifest);
    const added = built.inputs.filter((file) => !inputs.has(file));
    inputs = new Set(built.inputs);
    watcher.add(added.filter((file) => !isHidden(file) && existsSync(file)));
    const isBuiltAnew = old && (added.length > 0 || built.inputs.some((file) => unapplied.has(file)));
    if (isBuiltAnew && hasErrors(built.diagnostics)) throw new ManifestError(root, built.diagnostics);

    const diagnostics = [...loaded.diagnostics, ...moduleFaults, ...built.diagnostics].sort(byPlace);
    await options.review?.({ manifest, diagnostics });

    await app?.reload(manifest, next.importFunction);
    app ??= await openApp(manifest, { ...options, importHandler: next.importFunction });
    [modules, kept] = [next, asRead];
    unapplied.clear();
    watcher.add([...next.files()].filter((file) => !isInside(root, file)));
    isBroken = hasErrors(built.diagnostics) || [...next.graph.modules.values()].some((module) => "fault" in module);
    return app;
  }

  await new Promise<void>((resolve) => watcher.once("ready", resolve));
  let onStart = (_app: App) => {};
  const started = new Promise<App>((resolve) => {
    onStart = resolve;
  });
  const unwatchEnvFile = watchPath(envFile, () => note(envFile), ENV_POLL_MS);
  const first = load()
    .then(onStart)
    .catch(async (error) => {
      if (options.waitForFix) return options.onReload(error);
      unwatchEnvFile();
      await watcher.close();
      throw error;
    });

  /** Each saved file's stamp, as it was when the last reload for it began. */
  const stamps = new Map<string, string>();

  async function reload(): Promise<void> {
    // On a busy machine the events of one save can lie far apart, and each would reload.
    for (const path of [...saved].filter(existsSync)) {
      const stamp = stampOf(path);
      if (stamps.get(path) === stamp) saved.delete(path);
      stamps.set(path, stamp);
    }
    // While something is broken, any file may be the one that mends it. Data is left out: a failing setup module that
    // writes some would reload itself without end.
    const mayMatter = (path: string) =>
      [...roots].some((each) => isInside(join(each, MANIFEST_FOLDER), path)) ||
      /\.sql$/i.test(path) ||
      (isBroken && !DATA.test(path));
    const matters = [...saved].some((path) => mayMatter(path) || isInput(path)) || changesCode(saved);
    if (![...saved].every(isOnlyCode)) kept = undefined;
    if (matters) for (const path of saved) unapplied.add(path);
    saved.clear();
    if (!matters) return;
    try {
      await first;
      onStart(await load());
      options.onReload();
    } catch (error) {
      options.onReload(error);
    }
  }

  let reloading: Promise<unknown> = first.catch(() => {});
  let timer: NodeJS.Timeout | undefined;
  function note(path: string): void {
    if (path !== envFile && (isHidden(path) || !isSource(path))) return;
    saved.add(path);
    clearTimeout(timer);
    timer = setTimeout(() => {
      reloading = reloading.then(reload);
    }, SETTLE_MS);
  }
  watcher.on("all", (_event, path) => note(path));
  // chokidar drops a change that comes within 50 ms of the last one to the same file; its raw events do not.
  watcher.on("raw", (_event, name, details) => {
    const { watchedPath } = details as { watchedPath?: string };
    for (const path of watchedPath ? [watchedPath, join(watchedPath, name ?? "")] : []) note(path);
  });
  return first.then(() => started);
}
