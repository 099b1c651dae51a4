// Checks an `http` binding against its operation in the API's document, and gives the type of its reply.

import type { TypeContext, ValueType } from "../../../manifest/infer/context.js";
import { pathFrom } from "../../../manifest/projects.js";
import { codeOf, messageOf } from "../../../util/errors.js";
import { lazy } from "../../../util/memoize.js";
import { type HttpSourceSpec, type HttpSpec, targetOf } from "../spec.js";
import { readApi } from "./api.js";
import { judge, sketch } from "./match.js";
import { replyType } from "./reply.js";
import { Verdicts } from "./verdicts.js";

/** Gives undefined if the document cannot be read, which is reported at the first binding that needs it. */
async function load(written: string, { manifest, entry, report }: TypeContext) {
  const file = pathFrom(entry.project, written);
  try {
    const { open, cache } = await readApi(manifest.root, file);
    return { open, verdicts: new Verdicts(manifest, written, cache, entry.project) };
  } catch (error) {
    const message = codeOf(error) === "ENOENT" ? `this source's document, ${file}, does not exist` : messageOf(error);
    const hint = "Correct the file or the source's `openapi`. Until then, no request is checked against it.";
    report(["source"], { code: "bad-openapi", severity: "warning", message, hint });
    return undefined;
  }
}

export async function typeFromDocument(
  spec: HttpSpec,
  source: HttpSourceSpec,
  file: string,
  context: TypeContext,
): Promise<ValueType | undefined> {
  const loaded = await context.once(`openapi ${pathFrom(context.entry.project, file)}`, () => load(file, context));
  if (!loaded) return undefined;
  const [url = "", path] = [source.url, targetOf(spec).path].map((template) => sketch(template, context).text);
  const request = lazy(() => ({ api: loaded.open(), spec, source, url }));
  const { findings, route } = loaded.verdicts.of([spec, source, url, path], context, () => judge(request(), context));
  for (const [at, finding] of findings) context.report(at, { ...finding, severity: "warning" });
  if (route === undefined) return undefined;

  const reply = lazy(() => replyType(request(), request().api.routes.at(route), context));
  // Their paths are checked on the way. Otherwise the document is opened only if the type is read.
  if (spec.pages || spec.failIf) return reply();
  return {
    isFromDocument: true,
    get schema() {
      return reply().schema;
    },
    get root() {
      return reply().root;
    },
  };
}
