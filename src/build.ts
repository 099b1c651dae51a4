import { createHash } from "node:crypto";
import { copyFileSync, cpSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, posix } from "node:path";
import { type BuildOptions, build, type Plugin } from "esbuild";
import { builtPackages } from "./cli/launch/built-package.js";
import { manifestFormat } from "./manifest/format.js";
import { features } from "./node/features.js";

// Builds dist/. `npm run build` runs this from the package's root.

/** What a server loads before its first answer. From one file, these load faster than from node_modules. */
const START_PATH =
  /^(@modelcontextprotocol\/(sdk|server)|ajv|ajv-formats|commander|fastest-levenshtein|get-tsconfig|p-limit|yaml)(\/|$)/;

const VIEW = "src/extensions/views/page";

const manifest = readFileSync("package.json", "utf8");
const hash = createHash("sha1").update(manifest);
const sources = readdirSync("src", { recursive: true, encoding: "utf8" }).filter((file) => /\.(ts|cjs)$/.test(file));
for (const file of sources.sort()) hash.update(readFileSync(join("src", file)));

const { version, devDependencies, peerDependencies } = JSON.parse(manifest);

/**
 * The packages that only the command's tools use, by the name of their file in dist/packages/. Users install none of
 * them, since the code that runs is a small part of what they would bring.
 */
const toolPackages: Record<string, string> = {};

const externalPackages: Plugin = {
  name: "external-packages",
  setup(builder) {
    const built = builtPackages(builder);
    builder.onResolve({ filter: /^[^.]/ }, ({ path, importer, kind }) => {
      if (kind === "entry-point" || importer.includes("node_modules") || START_PATH.test(path)) return undefined;
      const name = path.split("/", path.startsWith("@") ? 2 : 1).join("/");
      if (!(name in devDependencies) || name in peerDependencies) return { path, external: true };
      const file = path.replace("@", "").replaceAll("/", "-");
      toolPackages[file] = path;
      return built(`./packages/${file}.cjs`);
    });
  },
};

/** Importing a built-in module sets up all of its lazy exports, which slows a start. `getBuiltinModule` does not. */
const builtinsOnDemand: Plugin = {
  name: "builtins-on-demand",
  setup(builder) {
    builder.onResolve({ filter: /^node:/ }, ({ path }) => ({ path, namespace: "builtin" }));
    builder.onLoad({ filter: /./, namespace: "builtin" }, ({ path }) => ({
      contents: `module.exports = process.getBuiltinModule("${path}");`,
    }));
  },
};

/** commander loads `child_process`, which slows a start, for a kind of subcommand that toolsheet does not have. */
const spawnOnDemand: Plugin = {
  name: "spawn-on-demand",
  setup(builder) {
    builder.onResolve({ filter: /^node:child_process$/ }, ({ path, importer }) =>
      /node_modules[\\/]commander[\\/]/.test(importer) ? { path, namespace: "on-demand" } : undefined,
    );
    builder.onLoad({ filter: /./, namespace: "on-demand" }, ({ path }) => ({
      contents: `module.exports = new Proxy({}, { get: (_, name) => process.getBuiltinModule("${path}")[name] });`,
    }));
  },
};

const identity = { version, id: hash.digest("hex").slice(0, 12) };
const define = (hooks = "") => ({ TOOLSHEET_BUILD: JSON.stringify({ ...identity, hooks }) });
const common: BuildOptions = {
  bundle: true,
  platform: "node",
  format: "esm",
  target: "node20.19",
  legalComments: "none",
  define: define(),
};

rmSync("dist", { recursive: true, force: true });

// The module hooks, for versions of Node that run them on another thread. The name stands in for their URL in stacks.
const hooks = await build({
  ...common,
  entryPoints: ["src/node/modules/hooks.ts"],
  minify: true,
  write: false,
  // They load from a `data:` URL, which has no `require`. The packages inside them require only built-in modules.
  banner: { js: "const require = process.getBuiltinModule;" },
});
const withHooks = define(`${hooks.outputFiles[0]?.text}//# sourceURL=toolsheet:hooks`);

// The library: a module for each source file that it reaches, which imports the installed packages.
const reached = await build({
  ...common,
  entryPoints: ["src/index.ts"],
  packages: "external",
  metafile: true,
  write: false,
});
const library = await build({
  ...common,
  entryPoints: Object.keys(reached.metafile.inputs).filter((path) => path.endsWith(".ts")),
  outdir: "dist/lib",
  bundle: false,
  sourcemap: true,
  metafile: true,
  define: withHooks,
});
for (const path of Object.keys(reached.metafile.inputs).filter((path) => path.endsWith(".cjs")))
  copyFileSync(path, path.replace("src", "dist/lib"));
writeFileSync("dist/index.js", 'export * from "./lib/index.js";\n');

// The command: one script, and the modules that load it. The banner lets plain `require` load the script too.
const { metafile } = await build({
  ...common,
  entryPoints: ["src/cli/launch/bundle.ts"],
  outfile: "dist/bundle.cjs",
  format: "cjs",
  minifySyntax: true,
  minifyWhitespace: true,
  lineLimit: 400,
  sourcemap: true,
  metafile: true,
  supported: { "dynamic-import": false },
  banner: {
    js: 'var nativeImport; nativeImport ??= (url) => import(url); var moduleUrl = require("node:url").pathToFileURL(__filename).href;',
  },
  define: { ...withHooks, "import.meta.url": "moduleUrl" },
  plugins: [spawnOnDemand, externalPackages],
});
// The packages' own text would be most of the map. Their files and lines are still named.
const map = JSON.parse(readFileSync("dist/bundle.cjs.map", "utf8"));
for (const [index, source] of map.sources.entries())
  if (source.includes("node_modules")) map.sourcesContent[index] = null;
writeFileSync("dist/bundle.cjs.map", JSON.stringify(map));

// An app's bundler refuses an import of a package that is not installed, unless `.catch` follows it at once. For the
// same reason, the library takes a tool's package from dist/packages/.
const optionalImport = new RegExp(`import\\("(${Object.keys(peerDependencies).join("|")})"\\)`, "g");
for (const file of Object.keys(library.metafile.outputs).filter((path) => path.endsWith(".js"))) {
  let text = readFileSync(file, "utf8").replace(optionalImport, "$&.catch((error) => Promise.reject(error))");
  const folder = posix.relative(posix.dirname(file), "dist/packages");
  for (const [name, path] of Object.entries(toolPackages))
    text = text.replace(` from "${path}";`, ` from "${folder}/${name}.cjs";`);
  writeFileSync(file, text);
}

const tools = await build({
  ...common,
  // The `main` of jsonc-parser requires its own files in a way that cannot be bundled.
  entryPoints: { ...toolPackages, "jsonc-parser": "jsonc-parser/lib/esm/main.js" },
  outdir: "dist/packages",
  outExtension: { ".js": ".cjs" },
  format: "cjs",
  metafile: true,
});
await build({
  ...common,
  entryPoints: ["toolsheet", "api", "load"].map((name) => `src/cli/launch/${name}.ts`),
  outdir: "dist",
  external: ["./load.js"],
  plugins: [builtinsOnDemand],
});

await build({
  ...common,
  entryPoints: {
    "sqlite-worker": "src/bindings/sql/sqlite/worker.ts",
    "duckdb-worker": "src/bindings/sql/duckdb/worker.ts",
  },
  outdir: "dist",
  // A project's bundle carries no other package for a worker.
  external: ["@duckdb/node-api"],
});

// SQLite's driver finds its binaries one folder above its script. Installed whole, with its C sources, it is 29 MB.
const SQLITE = "node_modules/@photostructure/sqlite";
const sqlite = await build({
  ...common,
  entryPoints: [`${SQLITE}/dist/index.cjs`],
  outfile: "dist/sqlite/lib/index.cjs",
  format: "cjs",
  metafile: true,
});
cpSync(`${SQLITE}/prebuilds`, "dist/sqlite/prebuilds", { recursive: true });

const forBrowsers = {
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
  legalComments: "none",
  metafile: true,
} satisfies BuildOptions;

const PAGE = "src/tooling/playground/page";
const page = await build({
  ...forBrowsers,
  entryPoints: [`${PAGE}/main.tsx`, `${PAGE}/style.css`, `${PAGE}/index.html`],
  outdir: "dist/playground",
  loader: { ".html": "copy" },
});

/** The built-in view, with its script and styles inside, since a host takes one document. Gives the files it read. */
async function buildView() {
  const entryPoints = [`${VIEW}/main.tsx`, `${VIEW}/style.css`];
  const { outputFiles, metafile } = await build({ ...forBrowsers, entryPoints, outdir: "dist", write: false });
  const textOf = (name: string) => outputFiles.find(({ path }) => path.endsWith(name))?.text;
  const html = readFileSync(`${VIEW}/index.html`, "utf8")
    .replace('<link rel="stylesheet" href="style.css">', () => `<style>${textOf("style.css")}</style>`)
    .replace(' src="main.js">', () => `>${textOf("main.js")}`);
  writeFileSync("dist/view.html", html);
  return metafile.inputs;
}
// Like any extension, views can be deleted.
const viewInputs = existsSync(VIEW) ? await buildView() : {};

const schema = {
  $schema: "http://json-schema.org/draft-07/schema#",
  title: "toolsheet manifest",
  ...manifestFormat(features),
};
writeFileSync("dist/manifest.schema.json", `${JSON.stringify(schema, null, 2)}\n`);

const bundled = new Set(
  Object.keys({
    ...metafile.inputs,
    ...tools.metafile.inputs,
    ...sqlite.metafile.inputs,
    ...page.metafile.inputs,
    ...viewInputs,
  }).flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []),
);
const builtIn = [...bundled].sort().map((folder) => {
  const { name, version } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
  const file = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
  if (!file) throw new Error(`${folder} is bundled, but has no licence file.`);
  return { name, version, licence: readFileSync(join(folder, file), "utf8") };
});
// `npm audit` does not see these copies, so whoever reads an advisory needs their versions.
writeFileSync("dist/BUILT-IN-PACKAGES.txt", builtIn.map(({ name, version }) => `${name}@${version}\n`).join(""));
writeFileSync(
  "dist/THIRD-PARTY-LICENSES.txt",
  builtIn.map(({ name, licence }) => `# ${name}\n\n${licence}`).join("\n\n"),
);
