import type { OnResolveResult, PluginBuild } from "esbuild";

const namespace = "built-package";

/**
 * Lets a plugin resolve an import to a package that was built to CommonJS, at `path` from the output. From our own
 * modules esbuild would follow Node, where such a file's default export is its whole `exports`. A module in between,
 * which belongs to no package, gets the default export that the package was written with.
 */
export function builtPackages(builder: PluginBuild): (path: string) => OnResolveResult {
  builder.onResolve({ filter: /./, namespace }, ({ path }) => ({ path, external: true }));
  builder.onLoad({ filter: /./, namespace }, ({ path }) => ({
    contents: `export * from "${path}"; export { default } from "${path}";`,
  }));
  return (path) => ({ path, namespace });
}
