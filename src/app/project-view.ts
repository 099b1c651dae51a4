// A server may include other projects. The code and the templates of each see only that project's own names.

import type { Env } from "../api/context.js";
import type { Manifest } from "../manifest/types.js";
import { type Entry, mustBeSet, type Project } from "../manifest/types.js";
import { UserError, worded } from "../util/errors.js";
import { lazy } from "../util/memoize.js";
import { serverFault } from "../util/words.js";
import type { SourceContext } from "./binding.js";
import type { AllTools } from "./catalog.js";

/** The server starts without a variable that only entries left out by `only` need. Reading one then fails. */
export function envOf(project: Project | undefined, all: Env): Env {
  if (!project) return all;
  const env: Record<string, string | undefined> = {};
  for (const [name, variable] of Object.entries(project.manifest.env)) {
    const fail = () => {
      throw worded(
        UserError,
        serverFault(
          "A setting that this call needs is missing.",
          `The environment variable ${name} is not set, and ${project.name} needs it for this call.`,
        ),
      );
    };
    if (all[name] !== undefined) env[name] = all[name];
    else if (mustBeSet(variable)) Object.defineProperty(env, name, { get: fail });
  }
  return Object.freeze(env) as Env;
}

/** A source has the paths and variables of the project that declares it. */
export function placeOfSource(manifest: Manifest, name: string, env: Env): Omit<SourceContext, "secrets"> {
  const project = manifest.included?.find((each) => Object.values(each.sources).includes(name));
  const { root, dotenv } = project?.manifest ?? manifest;
  const served = { root: manifest.root, dotenv: manifest.dotenv };
  return { name, root, dotenv, served, scope: { input: {}, env: envOf(project, env) } };
}

export function toolsOf(project: Project | undefined, allTools: AllTools): AllTools {
  if (!project) return allTools;
  return lazy(() => new Map(Object.entries(project.tools).map(([name, key]) => [name, allTools().get(key) as Entry])));
}
