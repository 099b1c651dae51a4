// `headers` on an `http` or `mcp` source, as a manifest writes them.

import { listOf, mapOf, text } from "../../manifest/shape.js";
import type { Checker } from "../../manifest/syntax.js";
import { isCallers, referencesIn, stringsIn } from "../../manifest/template.js";
import { type Dict, isObject, mapValues, omit, valueAt } from "../../util/json.js";
import { logsIn, type OAuth } from "./oauth-spec.js";

/** A list holds alternatives. */
export type SourceHeaders = Dict<string | string[]>;

export const headersShape = mapOf(
  { anyOf: [text(), listOf(text())] },
  "Headers for every request, which may refer to ${request.headers.name} and ${user.claim}. Of a list, the first whose references have values is sent.",
);

/** The headers that depend on the caller, each as a list. The spec may be malformed. */
export function callerHeadersOf(source: unknown): Dict<string[]> | undefined {
  const written = valueAt(source, ["headers"]);
  const found = mapValues(isObject(written) ? written : {}, (choices) =>
    referencesIn(choices).some(isCallers) ? stringsIn(choices).map(([choice]) => choice) : undefined,
  );
  return Object.keys(found).length > 0 ? found : undefined;
}

/** The rest, which are the same for every caller. */
export const sharedHeadersOf = (source: { headers?: SourceHeaders }) =>
  omit(source.headers ?? {}, Object.keys(callerHeadersOf(source) ?? {})) as SourceHeaders;

/** `written` is the source or one of its requests. Neither may have a value that would stand in for the caller's. */
export function checkNoRival(
  source: unknown,
  written: { headers?: unknown; basic?: unknown; oauth?: OAuth },
  checker: Checker,
): void {
  const refuse = (path: string[], name: string) =>
    checker.report(path, {
      code: "bad-source",
      message: `the source fills ${name} in for each caller, so ${path.at(-1)} cannot set it too`,
      hint: "Remove it, or list an alternative in the source's header.",
      atKey: true,
    });
  for (const name of Object.keys(callerHeadersOf(source) ?? {})) {
    const isRival = (other: string) => other.toLowerCase() === name.toLowerCase();
    for (const other of Object.keys(isObject(written.headers) ? written.headers : {}).filter(isRival))
      if (other !== name || written !== source) refuse(["headers", other], name);
    if (!isRival("authorization")) continue;
    if (written.basic) refuse(["basic"], name);
    // A login serves only the person who runs the server, so it stands in for no other caller.
    if (written.oauth && !logsIn(written.oauth)) refuse(["oauth"], name);
  }
}

export function checkSourceHeaders(source: { headers?: SourceHeaders }, checker: Checker): void {
  checker.withCaller({ andRequest: true }).data(source.headers, ["headers"], "anywhere");
  checkNoRival(source, source, checker);
}
