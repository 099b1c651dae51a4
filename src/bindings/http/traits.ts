import type { SourceTraits, Traits } from "../../manifest/traits.js";
import { tradesToken } from "./oauth-spec.js";
import { type HttpSourceSpec, type HttpSpec, targetOf } from "./spec.js";

export const JMESPATH = "@jmespath-community/jmespath";
const CLIENT_PACKAGES = ["undici", "lru-cache"];

export function traits(spec: HttpSpec): Traits {
  const { source, pages, failIf } = spec;
  const { method } = targetOf(spec);
  return {
    source,
    readOnly: method === "get" || method === "head",
    idempotent: method === "put" || method === "delete",
    takesReply: true,
    // A source names the client's packages once, for all of its requests.
    packages: [...(source ? [] : CLIENT_PACKAGES), ...(pages || failIf ? [JMESPATH] : [])],
  };
}

/** The traits of any source that can be reached over HTTP. `packages` are those that it needs beside the client's. */
export function clientTraits(spec: Pick<HttpSourceSpec, "oauth" | "tls">, packages: string[] = []): SourceTraits {
  return {
    tradesToken: tradesToken(spec),
    tls: spec.tls,
    packages: [...packages, ...CLIENT_PACKAGES, ...(spec.oauth ? ["oauth4webapi"] : [])],
  };
}
