// A server may include other projects. The code and the templates of each see only that project's own names.

import type { Env } from "../api/context.js";
import { type Entry, mustBeSet, type Project } from "../manifest/types.js";
import { UserError } from "../util/errors.js";
import { lazy } from "../util/memoize.js";
import type { AllTools } from "./catalog.js";

/** The server starts without a variable that only entries left out by `only` need. Reading one then fails. */
export function envOf(project: Project | undefined, all: Env): Env {
  if (!project) return all;
  const env: Record<string, string | undefined> = {};
  for (const [name, variable] of Object.entries(project.manifest.env)) {
    const fail = () => {
      throw new UserError(`The environment variable ${name} is not set, and ${project.name} needs it for this call.`);
    };
    if (all[name] !== undefined) env[name] = all[name];
    else if (mustBeSet(variable)) Object.defineProperty(env, name, { get: fail });
  }
  return Object.freeze(env) as Env;
}

export function toolsOf(project: Project | undefined, allTools: AllTools): AllTools {
  if (!project) return allTools;
  return lazy(() => new Map(Object.entries(project.tools).map(([name, key]) => [name, allTools().get(key) as Entry])));
}
