// Builds the authors' own pages, for `check`, `--watch`, `bundle` and a first read.

import { existsSync, realpathSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Built } from "../../app/extension.js";
import { recordIn } from "../../manifest/infer/joined-record.js";
import { namedEntries, pathFrom } from "../../manifest/projects.js";
import type { Entry, Manifest } from "../../manifest/types.js";
import { digest } from "../../util/cache.js";
import { type Diagnostic, diagnostic } from "../../util/diagnostic.js";
import { messageOf } from "../../util/errors.js";
import { readText } from "../../util/text.js";
import { formatBytes } from "../../util/units.js";
import { checkFixedArguments } from "./fixed-arguments.js";
import { BUILT_IN_PAGE, type OwnPage, viewOf } from "./settings.js";

/** In a bundle's root, this holds the page with everything inlined, so that the bundle needs no compiler. */
const prebuiltName = ({ path, id = path }: OwnPage) => `.toolsheet-views/${digest(id)}.html`;

/** An entry's own page, with its path from the root of the project that is served. */
export function ownPageOf(entry: Entry): OwnPage | undefined {
  const [page, { project }] = [viewOf(entry)?.page, entry];
  return page && project ? { ...page, path: pathFrom(project, page.path), id: `${project.name}:${page.path}` } : page;
}

export async function buildPage(
  root: string,
  page: OwnPage,
): Promise<{ html: string; inputs: string[]; diagnostics: Diagnostic[] }> {
  const prebuilt = join(root, prebuiltName(page));
  if (existsSync(prebuilt)) return { html: readText(prebuilt), inputs: [], diagnostics: [] };
  // The compiler and the watcher both know files by their real paths.
  const folder = realpathSync(root);
  try {
    return await (await import("./inline.js")).inlinePage(folder, page);
  } catch (error) {
    const finding = { code: "bad-view", message: messageOf(error), hint: "Correct the page, or its path." };
    return { html: "", inputs: [resolve(folder, page.path)], diagnostics: [diagnostic(page.place, finding)] };
  }
}

export async function buildViews(manifest: Manifest): Promise<Built> {
  const { root, entries, server } = manifest;
  const views = namedEntries({ entries }).flatMap((entry) => viewOf(entry) ?? []);
  const distFiles = views.some(({ page }) => !page) ? [BUILT_IN_PAGE] : [];
  const built: Built = {
    diagnostics: checkFixedArguments(namedEntries({ entries })),
    inputs: [],
    outputs: {},
    distFiles,
    // The built-in page gets its columns' types from the record, by code that reads JMESPath.
    packages: distFiles.length > 0 && recordIn(manifest).record ? ["@jmespath-community/jmespath"] : [],
  };
  // A missing file has a diagnostic of its own.
  const pages = namedEntries({ entries })
    .flatMap((entry) => ownPageOf(entry) ?? [])
    .filter(({ path }) => existsSync(resolve(root, path)));
  // Tools that share a page and its origins share one build, and its diagnostics.
  for (const page of new Map(pages.map((own) => [JSON.stringify([own.path, own.origins]), own])).values()) {
    const { html, inputs, diagnostics } = await buildPage(root, page);
    built.outputs[prebuiltName(page)] = html;
    built.inputs.push(...inputs);
    built.diagnostics.push(...diagnostics);
    const bytes = Buffer.byteLength(JSON.stringify(html));
    if (bytes <= server.limits.response) continue;
    const message = `${page.path} comes to ${formatBytes(bytes)}, which is over limits.response`;
    const hint = "Load its large files from an origin, or raise the limit.";
    built.diagnostics.push(diagnostic(page.place, { code: "bad-view", message, hint }));
  }
  return built;
}
