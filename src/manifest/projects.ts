// What the rest of the code asks of a manifest that may include other projects.

import { isAbsolute, posix } from "node:path";
import type { Entry, Manifest, Project } from "./types.js";

/** A path of an included project, as it is written from the root of the project that is served. */
export function pathFrom(project: Pick<Project, "path"> | undefined, path: string): string {
  return project?.path && !isAbsolute(path) ? posix.join(project.path, path) : path;
}

/** The project that is served, less all that it includes. */
export const ownPart = (manifest: Manifest) => manifest.own?.manifest ?? manifest;

export const includedParts = ({ included = [] }: Manifest) => included.map(({ manifest }) => manifest);

/** The entries that the project knows by name: all but those that only included tools can call. */
export const namedEntries = ({ entries }: Pick<Manifest, "entries">) => entries.filter(({ alias }) => !alias);

/** Tells an entry from those of other projects, for the limits that count its calls. */
export const idOf = ({ kind, name, project }: Entry) => `${kind} ${project ? `${project.name}:` : ""}${name}`;
