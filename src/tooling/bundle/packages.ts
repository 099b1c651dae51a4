import { basename, dirname, posix, resolve } from "node:path";
import { findPackage, installedPackage, readPackage } from "../../node/modules/files.js";
import { UserError } from "../../util/errors.js";
import { isInside } from "../../util/paths.js";
import type { Contents } from "./contents.js";

/** Files that Node never reads. */
const UNUSED = /\.(d\.[cm]?ts|[cm]?[jt]s\.map)$/;

/** The installed or linked package that a file belongs to, unless that is the project itself. */
export function packageOf(file: string, root: string): [name: string, source: string] | undefined {
  const [source, name] = installedPackage(file);
  if (source && name && !isInside(source, root)) return [name, resolve(source)];
  for (let folder = dirname(file); !isInside(folder, root) && folder !== dirname(folder); folder = dirname(folder)) {
    const linked = readPackage(folder).name;
    if (linked && findPackage(linked, root) === folder) return [linked, folder];
  }
  return undefined;
}

/** Copies packages whole, so that those which read their own files still work, into one node_modules tree. */
export class Packages {
  /** The source of each folder in the tree. */
  readonly #sources = new Map<string, string>();

  constructor(
    readonly contents: Contents,
    /** The bundle's folder that gets the tree. */
    readonly base: string,
    /** The folder whose view of the packages the top of the tree must keep. */
    readonly origin: string,
  ) {}

  /** Carries these packages with all that they depend on, and gives their places. */
  carry(packages: [name: string, source: string][]): string[] {
    const queue: { place: string; source: string }[] = [];
    const places = packages.map(([name, source]) => {
      const top = `${this.base}/node_modules/${name}`;
      if (this.#sources.get(top) === source) return top;
      const known = [...this.#sources].find(([, other]) => other === source)?.[0];
      if (known && this.#sources.has(top)) return known;
      // A handler imports a second version of a name by its path, so any free folder will do.
      const place = this.#sources.has(top) ? `${top}-${this.#sources.size}` : top;
      this.#sources.set(place, source);
      queue.push({ place, source });
      return place;
    });
    // Breadth first: a package's own dependencies get their places before those below it look for theirs.
    for (const next of queue) {
      this.contents.copy(next.source, next.place, UNUSED);
      for (const [dependency, found] of dependenciesOf(next.source)) {
        const visible = this.#visible(dependency, next.place);
        if (visible === found) continue;
        const mayHoist = !visible && (findPackage(dependency, this.origin) ?? found) === found;
        const nested = `${mayHoist ? this.base : next.place}/node_modules/${dependency}`;
        this.#sources.set(nested, found);
        queue.push({ place: nested, source: found });
      }
    }
    return places;
  }

  #visible(name: string, from: string): string | undefined {
    const source = this.#sources.get(`${from}/node_modules/${name}`);
    return source ?? (from === this.base ? undefined : this.#visible(name, posix.dirname(from)));
  }
}

function dependenciesOf(folder: string): [name: string, source: string][] {
  const {
    name: owner = basename(folder),
    dependencies = {},
    optionalDependencies = {},
    peerDependencies,
  } = readPackage(folder);
  // The bundle has its own toolsheet, above every other package.
  const names = Object.keys({ ...dependencies, ...optionalDependencies, ...peerDependencies }).filter(
    (name) => name !== "toolsheet" && !name.startsWith("@types/"),
  );
  return names.flatMap((name): [string, string][] => {
    const source = findPackage(name, folder);
    if (!source && name in dependencies && !(name in optionalDependencies))
      throw new UserError(`The package ${owner} needs ${name}, which is not installed. Run \`npm install\`.`);
    return source ? [[name, source]] : [];
  });
}
