import { resolve } from "node:path";
import { type App, type AppOptions, createApp } from "../app/app.js";
import type { Built } from "../app/extension.js";
import { mistakenFolders, unfilledFiles } from "../manifest/check-files.js";
import { describeMissing, missingDependencies } from "../manifest/dependencies.js";
import { findRoot } from "../manifest/files.js";
import { type LoadOptions, loadManifest } from "../manifest/load.js";
import { formatDiagnostics, ManifestError } from "../manifest/report.js";
import type { Loaded, Manifest, ProjectPaths } from "../manifest/types.js";
import { byPlace, hasErrors } from "../util/diagnostic.js";
import { features } from "./features.js";
import { Modules } from "./modules/loader.js";
import { observingSteps, type StepObserver } from "./step-observer.js";

export type OpenOptions = Partial<Omit<AppOptions, "manifest" | "bindings" | "extensions">> & {
  stepObserver?: StepObserver;
};

/** Both of the given paths start at the working directory. */
export function findProject({ root, dotenv }: Partial<ProjectPaths>): ProjectPaths {
  return { root: findRoot(root), dotenv: dotenv === undefined ? undefined : resolve(dotenv) };
}

/** The manifest, with every fault that stops it from being served. With `compile`, the handlers' faults too. */
export async function inspectProject(
  { root, dotenv }: ProjectPaths,
  { compile = false, ...options }: LoadOptions & { compile?: boolean } = {},
): Promise<Loaded> {
  return inspectLoaded(await loadManifest(root, features, dotenv, options), compile);
}

/** The same, for a manifest that is loaded already. */
export async function inspectLoaded({ manifest, diagnostics }: Loaded, compile = false): Promise<Loaded> {
  const { root } = manifest;
  const missing = new Set(missingDependencies(manifest));
  const all = [...diagnostics, ...[...missing].map((dependency) => describeMissing(root, dependency))];
  all.push(...unfilledFiles(manifest), ...mistakenFolders(manifest));
  if (compile) {
    const { checkModules } = await import("./modules/check.js");
    all.push(
      ...(await checkModules(
        new Modules(root),
        manifest.dependencies.filter((item) => !missing.has(item)),
      )),
      ...(await buildExtensions(manifest)).diagnostics,
    );
  }
  return { manifest, diagnostics: all.sort(byPlace) };
}

/** The manifest, with all that can be found offline. A fault of types stops no server, so only this looks for them. */
export async function reviewProject(paths: ProjectPaths): Promise<Loaded> {
  return reviewTypes(await inspectProject(paths, { compile: true }));
}

/** Adds the faults of types to those that were found. */
export async function reviewTypes({ manifest, diagnostics }: Loaded): Promise<Loaded> {
  // The findings say why an output cannot be inferred.
  if (hasErrors(diagnostics.filter(({ code }) => code !== "cannot-infer"))) return { manifest, diagnostics };
  const { inferTypes } = await import("../manifest/infer/index.js");
  return {
    manifest,
    diagnostics: diagnostics.concat((await inferTypes(manifest, features)).diagnostics).sort(byPlace),
  };
}

/** All that the extensions make from the project's files. */
export async function buildExtensions(manifest: Manifest): Promise<Built> {
  const all = (await Promise.all(features.extensions.map(({ build }) => build?.(manifest)))).filter((built) => !!built);
  return {
    diagnostics: all.flatMap(({ diagnostics }) => diagnostics),
    inputs: all.flatMap(({ inputs }) => inputs),
    outputs: Object.assign({}, ...all.map(({ outputs }) => outputs)),
    distFiles: all.flatMap(({ distFiles }) => distFiles),
    packages: all.flatMap(({ packages }) => packages),
  };
}

/** Throws for errors, and prints warnings. */
export function validManifest({ manifest, diagnostics }: Loaded): Manifest {
  if (hasErrors(diagnostics)) throw new ManifestError(manifest.root, diagnostics);
  if (diagnostics.length > 0) process.stderr.write(`${formatDiagnostics(manifest.root, diagnostics)}\n`);
  return manifest;
}

/** Makes an app with every binding and extension. By default it has the process's variables, and a loader of its own. */
export function openApp(manifest: Manifest, options: OpenOptions = {}): Promise<App> {
  const { env = process.env, importHandler = new Modules(manifest.root).importFunction, stepObserver } = options;
  const bindings = features.bindings.map((binding) => (stepObserver ? observingSteps(binding, stepObserver) : binding));
  return createApp({ ...options, ...features, bindings, manifest, env, importHandler });
}
