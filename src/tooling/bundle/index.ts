import { basename, resolve } from "node:path";
import { credentialsIn } from "../../app/credentials.js";
import { type ReadVariable, variableReader } from "../../app/env.js";
import { envFileTest } from "../../bindings/file/disk.js";
import type { Manifest } from "../../manifest/types.js";
import { installedPackage } from "../../node/modules/files.js";
import { buildExtensions } from "../../node/project.js";
import { UserError } from "../../util/errors.js";
import { mapValues, unique } from "../../util/json.js";
import { relativePath } from "../../util/paths.js";
import { slugOf } from "../slug.js";
import { Contents, MARKER } from "./contents.js";
import { carryHandlers } from "./handlers.js";
import { type Part, partAt, placeProjects } from "./included.js";
import { ENTRY, mcpbManifest } from "./mcpb.js";
import { Packages } from "./packages.js";
import { carryProject } from "./project.js";
import { carryToolsheet, TOOLSHEET } from "./toolsheet.js";

/** A shorter value turns up in files by chance. */
const SHORTEST_SECRET = 6;

const entryScript = (home: string) => `import { fileURLToPath } from "node:url";

const args = process.argv.slice(2);
if (args.includes("--watch")) {
  console.error("A bundle cannot reload. Run \`toolsheet serve --watch\` in its project.");
  process.exit(2);
}
const root = fileURLToPath(new URL(${JSON.stringify(home.replace(/[%#?\\]/g, encodeURIComponent))}, import.meta.url));
const script = fileURLToPath(import.meta.url);
const verb = ["login", "logout"].includes(args[0]) ? args.shift() : "serve";
globalThis[Symbol.for("toolsheet.bundle")] = script;
process.argv = [process.execPath, script, verb, "--root", root, ...args];
// Not awaited, so that a host can also require() this file.
import("./${TOOLSHEET}/dist/toolsheet.js");
`;

/** Each secret text in these values, with the name of its variable. What the manifest itself spells out is public. */
function secretsIn(manifest: Manifest, read: ReadVariable): [name: string, text: string][] {
  const defaults = mapValues(manifest.env, (variable) => variable.default);
  const values = mapValues(manifest.env, (_, name) => read(name));
  const written = credentialsIn(manifest, defaults);
  const credentials = credentialsIn(manifest, { ...defaults, ...values }).filter((text) => !written.includes(text));
  return Object.entries(values).flatMap(([name, value]) => {
    const own = credentials.filter((text) => value.includes(text) || text.includes(value));
    return [...(manifest.env[name]?.secret ? [value] : []), ...own].map((text): [string, string] => [name, text]);
  });
}

async function refuseSecrets(manifest: Manifest, { files }: Contents, parts: Part[]): Promise<void> {
  const { root, dotenv } = manifest;
  const readers = [
    await variableReader({ root, dotenv }, process.env),
    await variableReader({ root, dotenv }, {}),
    // The secrets in the root's .env are secrets still when another env file is chosen.
    await variableReader({ root }, {}),
  ];
  for (const [name, text] of readers.flatMap((read) => secretsIn(manifest, read))) {
    if (text.length < SHORTEST_SECRET) continue;
    for (const { home, manifest: part } of parts) {
      const [path] = [...files].find(([file, { bytes }]) => file.startsWith(`${home}/`) && bytes.includes(text)) ?? [];
      if (!path) continue;
      const file = relativePath(root, resolve(part.root, path.replace(`${home}/`, "")));
      throw new UserError(`${file} holds the value of the secret ${name}. Remove it there, and bundle again.`);
    }
  }
}

/** Everything that a project's bundle holds. `home` stands for the root, and `packages` are those of toolsheet. */
export async function planBundle(manifest: Manifest, include: string[]) {
  const name = slugOf(manifest.server.info.name);
  // The root keeps its name, which is the server's by default.
  const home = `project/${basename(manifest.root).replace(/^\./, "")}`;
  const contents = new Contents(envFileTest(manifest));
  const target = { contents, home, packages: new Packages(contents, "project", manifest.root) };
  const parts = placeProjects(manifest, target);
  await carryHandlers(manifest, parts, include, target);
  for (const part of parts) {
    const isIn = (path: string) => (partAt(parts, resolve(manifest.root, path)) ?? parts[0]) === part;
    const paths = include.filter(isIn).map((path) => (part === parts[0] ? path : resolve(manifest.root, path)));
    carryProject(part.manifest, paths, { ...target, home: part.home });
  }
  const { outputs, ...needs } = await buildExtensions(manifest);
  for (const [path, content] of Object.entries(outputs)) contents.add(`${home}/${path}`, content);
  await refuseSecrets(manifest, contents, parts);
  const packages = carryToolsheet(manifest, contents, needs);

  const addons = [...contents.files.keys()].filter(
    (path) => path.endsWith(".node") && !path.startsWith(`${TOOLSHEET}/dist/`),
  );
  const native = unique(addons.map((path) => installedPackage(path)[1] ?? path));
  const platforms = native.length > 0 ? [process.platform] : ["darwin", "win32", "linux"];
  if (native.length > 0)
    contents.notes.add(
      `It carries native code (${native.join(", ")}), so it runs only on ${process.platform} ${process.arch}.`,
    );

  contents.keepEmptyFolders();
  contents.add(ENTRY, entryScript(home));
  contents.add("package.json", `${JSON.stringify({ private: true, type: "module", main: ENTRY }, null, 2)}\n`);
  contents.add("manifest.json", `${JSON.stringify(mcpbManifest(manifest, name, platforms), null, 2)}\n`);
  contents.add(MARKER, JSON.stringify([...contents.files.keys()]));
  return { name, contents, home, packages, platforms };
}
