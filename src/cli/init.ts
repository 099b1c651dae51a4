import { lstatSync, readdirSync, readFileSync, statSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { gzipSync } from "node:zlib";
import { createTar } from "nanotar";
import { writeAndGenerate } from "../tooling/codegen/index.js";
import { fileStem } from "../tooling/import/imported.js";
import { starterFiles } from "../tooling/starter.js";
import { starterGuides } from "../tooling/starter-guides.js";
import { type Dict, omit, pick } from "../util/json.js";
import { distPath, VERSION } from "../util/package.js";
import { relativePath } from "../util/paths.js";
import { type CommonOptions, report } from "./output.js";

/** Packs the running toolsheet as an npm tarball. It is not published, so a new project carries its own copy. */
function packSelf(description: Dict): Uint8Array {
  const home = distPath("..");
  const inFolder = (folder: string) =>
    readdirSync(join(home, folder), { recursive: true, encoding: "utf8" }).map((path) => join(home, folder, path));
  const files = [
    ...["LICENSE", "README.md", "CHANGELOG.md", "CONTRIBUTING.md"].map((name) => join(home, name)),
    ...["dist", "docs"].flatMap(inFolder),
  ]
    .filter((file) => statSync(file).isFile())
    .map((file) => ({ name: `package/${relativePath(home, file)}`, data: readFileSync(file) }));
  const data = JSON.stringify(omit(description, ["scripts"]), null, 2);
  return gzipSync(createTar([{ name: "package/package.json", data }, ...files]));
}

export default async function init(folder: string, options: CommonOptions): Promise<number> {
  const root = resolve(folder);
  const name = fileStem(basename(root));
  const description = JSON.parse(readFileSync(distPath("../package.json"), "utf8"));
  const archive = `vendor/toolsheet-${VERSION}.tgz`;
  const devDependencies = pick(description.devDependencies, ["@types/node", "typescript"]) as Dict<string>;
  // A new repository often has a README already. The project works without its guides, so they do not stop `init`.
  const guides = starterGuides(name);
  const kept = Object.keys(guides).filter((path) => lstatSync(join(root, path), { throwIfNoEntry: false }));
  const written = await writeAndGenerate(root, {
    ...starterFiles(name, archive, devDependencies),
    ...(omit(guides, kept) as Dict<string>),
    [archive]: packSelf(description),
  });
  report(options, { root, written, kept }, () =>
    [
      ...kept.map((path) => `${path} exists, and was left as it is.`),
      `Created ${root}. There, run:\n  npm install\n  npm test\n  npm run dev`,
    ].join("\n"),
  );
  return 0;
}
