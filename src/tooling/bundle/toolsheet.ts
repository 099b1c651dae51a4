import type { Built } from "../../app/extension.js";
import { includedParts } from "../../manifest/projects.js";
import { actionsOf, type Manifest, needsTypes } from "../../manifest/types.js";
import { findPackage, readPackage } from "../../node/modules/files.js";
import { UserError } from "../../util/errors.js";
import { own, unique } from "../../util/json.js";
import { distPath, VERSION } from "../../util/package.js";
import type { Contents } from "./contents.js";
import { actionTraits } from "./named-files.js";
import { Packages } from "./packages.js";

export const TOOLSHEET = "node_modules/toolsheet";

const DIST_FILES = [
  "BUILT-IN-PACKAGES.txt",
  "toolsheet.js",
  "api.js",
  "load.js",
  "bundle.cjs",
  "sqlite-worker.js",
  "duckdb-worker.js",
  "THIRD-PARTY-LICENSES.txt",
];
const DUCKDB = "@duckdb/node-api";
/** It is built into dist/sqlite/, with a binary for each platform. */
const SQLITE = "@photostructure/sqlite";

/** The optional peers that go along if the project has asked for them. */
const PEERS = ["@opentelemetry/sdk-node", "bullmq", "ioredis"];

type Need = (manifest: Manifest) => boolean;

const always: Need = () => true;
const hasAuth: Need = ({ auth }) => auth !== undefined;

/** The packages that `serve` itself loads from node_modules, and when it can come to that. */
const PACKAGES: Record<string, Need> = {
  "@hono/node-server": always,
  "@jmespath-community/jmespath": ({ entries }) =>
    entries.some((entry) => needsTypes(entry) || actionsOf(entry).some(({ select }) => select !== undefined)),
  "csv-stringify": ({ entries }) => entries.some((entry) => entry.as === "csv"),
  dotenv: always,
  jose: hasAuth,
  "lru-cache": (manifest) => hasAuth(manifest) || manifest.entries.some(({ list }) => list),
  minisearch: always,
  oauth4webapi: hasAuth,
  "rate-limiter-flexible": ({ server, entries }) => [server, ...entries].some(({ rateLimit }) => rateLimit),
  undici: hasAuth,
};

/** Those packages, and the ones that the traits of the bindings and the sources name. */
function packagesFor(manifest: Manifest): string[] {
  const sources = Object.values(manifest.sourceTraits);
  const optional = [...PEERS, ...sources.flatMap(({ optionalPackages = [] }) => optionalPackages)];
  const roots = [manifest, ...includedParts(manifest)].map(({ root }) => root);
  return unique([
    ...Object.keys(PACKAGES).filter((name) => PACKAGES[name]?.(manifest)),
    ...[...actionTraits(manifest), ...sources].flatMap(({ packages = [] }) => packages),
    ...optional.filter((name) => roots.some((root) => own(readPackage(root).dependencies, name) !== undefined)),
  ]);
}

/** Carries the running copy of toolsheet, and names the packages that went with it. */
export function carryToolsheet(
  manifest: Manifest,
  contents: Contents,
  needs: Pick<Built, "distFiles" | "packages">,
): string[] {
  for (const name of [...DIST_FILES, ...needs.distFiles]) contents.copy(distPath(name), `${TOOLSHEET}/dist/${name}`);
  contents.copy(distPath("../LICENSE"), `${TOOLSHEET}/LICENSE`);
  const description = { name: "toolsheet", version: VERSION, type: "module", exports: "./dist/api.js" };
  contents.add(`${TOOLSHEET}/package.json`, JSON.stringify(description));

  const packages = new Packages(contents, TOOLSHEET, distPath("."));
  const names = unique([...packagesFor(manifest), ...needs.packages]).sort();
  if (names.includes(SQLITE)) contents.copy(distPath("sqlite"), `${TOOLSHEET}/dist/sqlite`);
  const sources = names
    .filter((name) => name !== SQLITE)
    .map((name): [string, string] => {
      const source = findPackage(name, distPath("."));
      if (!source && name === DUCKDB)
        throw new UserError(
          `A DuckDB source needs the package ${name}. Install it beside toolsheet: npm install ${name}`,
        );
      if (!source) throw new UserError(`The package ${name} is missing. Install toolsheet again.`);
      return [name, source];
    });
  packages.carry(sources);
  return names;
}
