import { existsSync, readFileSync } from "node:fs";
import { basename, dirname, join, posix, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { transform } from "esbuild";
import { pathFrom } from "../../manifest/projects.js";
import { isModule, type Manifest } from "../../manifest/types.js";
import { describeFault, MOVED_FILE, PREBUILT_FOLDER, prebuiltName } from "../../node/modules/compiled.js";
import { DATA, readPackage } from "../../node/modules/files.js";
import { Modules } from "../../node/modules/loader.js";
import { digest } from "../../util/cache.js";
import { mapValues } from "../../util/json.js";
import { relativePath } from "../../util/paths.js";
import { type Part, partAt } from "./included.js";
import { codeAt, namedIn } from "./named-modules.js";
import { packageOf } from "./packages.js";
import type { Target } from "./project.js";

/** Carries each module's source to its own place, with its compiled code and the places of its imports. */
export async function carryHandlers(
  { root: givenRoot }: Manifest,
  parts: Part[],
  include: string[],
  { contents, packages, home }: Target,
): Promise<void> {
  const { graph } = new Modules(givenRoot);
  const { root } = graph.scope;

  function carry(file: string): string {
    const owner = packageOf(file, root);
    if (owner) return `${packages.carry([owner])[0]}/${relativePath(owner[1], file)}`;
    const part = partAt(parts, file);
    const place = part
      ? `${part.home}/${relativePath(part.manifest.root, file)}`
      : `${home}/${PREBUILT_FOLDER}/outside/${digest(dirname(file)).slice(0, 8)}/${basename(file)}`;
    contents.copy(file, place);
    carryScope(dirname(file), posix.dirname(place));
    return place;
  }

  /** Node reads a script by the nearest package.json, which would otherwise be another. */
  function carryScope(folder: string, place: string): void {
    const part = partAt(parts, folder);
    const isScope =
      folder === part?.manifest.root || folder === dirname(folder) || existsSync(join(folder, "package.json"));
    if (isScope) {
      const { type, main, imports } = readPackage(folder);
      if (!contents.files.has(`${place}/package.json`))
        contents.add(`${place}/package.json`, JSON.stringify({ type, main, imports }));
    } else carryScope(dirname(folder), part ? posix.dirname(place) : place);
  }

  const included = include.flatMap((path) => codeAt(resolve(root, path))).filter((file) => !DATA.test(file));
  const isOwnCode = (file: string) => partAt(parts, file) !== undefined && !packageOf(file, root);
  /** Each by its path from the root, here and in the bundle. */
  const handlers = parts.flatMap((part) =>
    part.manifest.dependencies.filter(isModule).map(({ path }) => ({
      here: pathFrom({ path: relativePath(root, part.manifest.root) }, path),
      there: pathFrom({ path: posix.relative(`/${home}`, `/${part.home}`) }, path),
    })),
  );
  await graph.add([...handlers.map(({ here }) => here), ...included.filter(isOwnCode)]);
  // This loop also visits the modules that it adds.
  for (const [file, module] of graph.modules) {
    if ("fault" in module) {
      // The handlers and their imports have been checked, so this file may never be loaded.
      contents.notes.add(`This file is not compiled: ${describeFault(root, module)}`);
      continue;
    }
    const { files, others, links = {}, ...compiled } = module;
    // CommonJS runs as it is written, so it is compiled here only to lose its comments.
    const code = DATA.test(file) ? "" : (compiled.code ?? (await transform(readFileSync(file))).code);
    const named = namedIn(code, dirname(file));
    await graph.add(named.filter((at) => isOwnCode(at) && !graph.modules.has(at)));
    if (named.some((at) => !partAt(parts, at) && !packageOf(at, root)))
      contents.notes.add(
        `${relativePath(root, file)} names files outside the root by a computed path or a URL, and those are not carried. Move them into it.`,
      );
    others.forEach(carry);
    const place = carry(file);
    // The source of a file such as `.env.ts` is left out, but Node still needs a file to import.
    if (compiled.code !== undefined && !contents.files.has(place)) contents.add(place, "");
    const relocate = (url: string) => {
      const path = posix.relative(posix.dirname(`/${place}`), `/${carry(fileURLToPath(url))}`);
      return `./${path.replace(/[%#?\\]/g, encodeURIComponent)}${new URL(url).search}`;
    };
    const name = prebuiltName(posix.relative(`/${home}`, `/${place}`));
    contents.add(`${home}/${name}`, JSON.stringify({ ...compiled, links: mapValues(links, relocate) }));
  }

  carryScope(root, home);
  const moved = handlers
    .map(({ here, there }) => [there, posix.relative(`/${home}`, `/${carry(graph.fileOf(here))}`)])
    .filter(([path, place]) => path !== place);
  if (moved.length > 0) contents.add(`${home}/${MOVED_FILE}`, JSON.stringify(Object.fromEntries(moved)));
}
