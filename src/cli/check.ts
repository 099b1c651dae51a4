import { variableReader } from "../app/env.js";
import { sourceWarnings } from "../app/sources.js";
import { bindings } from "../bindings/index.js";
import { namedEntries } from "../manifest/projects.js";
import { formatDiagnostics } from "../manifest/report.js";
import { KINDS } from "../manifest/types.js";
import { findProject, openApp, reviewProject } from "../node/project.js";
import { formatAnnotations } from "../tooling/clients/github.js";
import { probe } from "../tooling/probe.js";
import { byPlace, hasErrors } from "../util/diagnostic.js";
import { plural } from "../util/text.js";
import { type CommonOptions, report } from "./output.js";

interface Options extends CommonOptions {
  live?: boolean;
  clients?: boolean;
  strict?: boolean;
  github?: boolean;
}

export default async function check(options: Options): Promise<number> {
  const { manifest, diagnostics } = await reviewProject(findProject(options));
  const { root } = manifest;
  if (!hasErrors(diagnostics))
    diagnostics.push(...(await sourceWarnings(manifest, bindings, await variableReader(manifest, process.env))));
  if (options.clients && !hasErrors(diagnostics)) {
    const { checkClients } = await import("../tooling/clients/index.js");
    for (const warning of checkClients(manifest)) diagnostics.push(warning);
    diagnostics.sort(byPlace);
  }
  if (options.live && !hasErrors(diagnostics)) {
    // The setup module is left out, because a check must have no side effects.
    const included = manifest.included?.map((each) => ({ ...each, manifest: { ...each.manifest, setup: undefined } }));
    const app = await openApp({ ...manifest, setup: undefined, included });
    diagnostics.push(...(await probe(app).finally(() => app.close())));
  }
  const counts = KINDS.map((kind) =>
    plural(namedEntries(manifest).filter((entry) => entry.kind === kind).length, kind),
  );
  const ok = options.strict ? diagnostics.length === 0 : !hasErrors(diagnostics);
  report(options, { ok, diagnostics }, () => {
    if (diagnostics.length === 0) return `No faults in ${counts.join(", ")}.`;
    if (options.github) return formatAnnotations(root, process.cwd(), diagnostics).join("\n");
    return formatDiagnostics(root, diagnostics);
  });
  return ok ? 0 : 1;
}
