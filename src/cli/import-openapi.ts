import { parseDocument } from "../bindings/http/openapi/parse.js";
import { findRoot } from "../manifest/files.js";
import { importOpenApi } from "../tooling/import/openapi/index.js";
import { absoluteUrl } from "../tooling/import/openapi/security.js";
import type { UpdateOptions } from "../tooling/import/update/index.js";
import { UsageError } from "../util/errors.js";
import type { Dict } from "../util/json.js";
import { clip, plural, readText } from "../util/text.js";
import { hasCredentials, quotable } from "../util/url-credentials.js";
import { rootFor, runImport } from "./import.js";
import { type CommonOptions, report } from "./output.js";

type Options = CommonOptions & UpdateOptions & { update?: boolean };

async function runUpdate(document: Dict, options: Options): Promise<number> {
  const root = findRoot(options.root);
  const { updateImport } = await import("../tooling/import/update/index.js");
  const result = await updateImport(root, document, options);
  const { folder, hasBase, added, updated, removed, conflicts, skipped, written } = result;
  const counts = `${added.length} added, ${updated.length} updated, ${removed.length} removed`;
  const unmerged = plural(conflicts.length, hasBase ? "conflict" : "difference");
  report(options, { root, ...result }, () =>
    [
      ...Object.entries({ added, updated, removed, skipped }).flatMap(([verb, all]) =>
        all.map((it) => `${verb} ${it}`),
      ),
      ...conflicts.map(({ file, path, reason, theirs }) => {
        const value = theirs === undefined ? "" : ` The document gives ${clip(JSON.stringify(theirs), 200)}`;
        return `kept ${path} in ${file}: ${reason}.${value}`;
      }),
      ...(hasBase ? [] : [`${folder} had no base to merge against, so nothing in it was changed. It has one now.`]),
      `Updated ${folder}: ${counts}, ${unmerged}; ${plural(written.length, "file")} written.`,
    ].join("\n"),
  );
  return 0;
}

export default function importOpenApiFile(file: string, options: Options): Promise<number> {
  if (absoluteUrl(file)) throw new UsageError(`${quotable(file)} is a URL. Download the document, and give the file.`);
  if (options.url !== undefined && !absoluteUrl(options.url))
    throw new UsageError(
      `--url cannot be "${quotable(options.url)}". Give a whole URL, such as https://api.example.com/v1.`,
    );
  if (hasCredentials(options.url ?? ""))
    throw new UsageError(
      "The URL's credentials would be written to the manifest. Leave them out, and set them in the variables that the import declares.",
    );
  if (options.into !== undefined && !options.update) throw new UsageError("--into goes with --update.");
  const document = parseDocument(readText(file), file);
  if (options.update) return runUpdate(document, options);
  return runImport(options, (existing) => importOpenApi(document, options, existing, rootFor(options)));
}
