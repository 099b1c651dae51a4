// Reads each project that is included, once, however many ways lead to it.

import { basename } from "node:path";
import { type Diagnostic, diagnostic } from "../../util/diagnostic.js";
import { relativePath } from "../../util/paths.js";
import type { Include } from "../compiled-file.js";
import type { Loaded } from "../types.js";
import { type FindInclude, isFolderName, rootOf } from "./find.js";

/** A project's own files, loaded with no regard to the projects that it includes. */
export interface Alone extends Loaded {
  includes: Include[];
}

/** `path` leads to the root from that of the project that is served. */
export type LoadAlone = (root: string, path: string) => Promise<Alone>;

export interface Origin extends Alone {
  name: string;
  path: string;
  links: { include: Include; origin: Origin }[];
}

/** Adds a number to a name that is taken. */
export function distinct(wanted: string, taken: Set<string>): string {
  let name = wanted;
  for (let count = 2; taken.has(name); count++) name = `${wanted}~${count}`;
  taken.add(name);
  return name;
}

/** Gives the project that is served, and the others, each after those that it includes. */
export async function readOrigins(first: Alone, load: LoadAlone, find: FindInclude, found: Diagnostic[]) {
  const { root: topRoot } = first.manifest;
  const others: Origin[] = [];
  const names = new Set<string>();

  async function follow(includer: Origin, chain: Origin[]): Promise<void> {
    found.push(...includer.diagnostics);
    for (const include of includer.includes) {
      const { from, place } = include;
      const root = rootOf(from, includer.manifest.root, find);
      if (typeof root !== "string") {
        found.push(diagnostic(place, root));
        continue;
      }
      const start = chain.findIndex(({ manifest }) => manifest.root === root);
      if (start >= 0) {
        const loop = [...chain.slice(start), chain[start]].map((origin) => origin?.name).join(" -> ");
        const hint = "Move what they share into a project of its own.";
        const message = `the projects include each other in a loop: ${loop}`;
        found.push(diagnostic(place, { code: "bad-include", message, hint }));
        continue;
      }
      let origin = others.find(({ manifest }) => manifest.root === root);
      if (!origin) {
        const [name, path] = [distinct(isFolderName(from) ? basename(root) : from, names), relativePath(topRoot, root)];
        origin = { ...(await load(root, path)), name, path, links: [] };
        await follow(origin, [...chain, origin]);
        others.push(origin);
      }
      includer.links.push({ include, origin });
    }
  }

  const top: Origin = { ...first, name: basename(topRoot), path: "", links: [] };
  await follow(top, [top]);
  return { top, others };
}
