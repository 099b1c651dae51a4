import { stringsIn } from "../../manifest/template.js";
import type { CredentialPlaces, SourceTraits, Traits } from "../../manifest/traits.js";
import { isCredentialName, isCredentialParameter } from "../../util/credential-names.js";
import { membersOf, omit } from "../../util/json.js";
import { callerHeadersOf } from "./headers-spec.js";
import { logsIn, tradesToken } from "./oauth-spec.js";
import { type HttpSourceSpec, type HttpSpec, targetOf } from "./spec.js";

export const JMESPATH = "@jmespath-community/jmespath";
const CLIENT_PACKAGES = ["undici", "lru-cache"];
/** See `login/lock.ts`. */
const LOCK_PACKAGE = "@photostructure/sqlite";

const usesVariable = (text: string) => /\$\{\s*env\b/.test(text);

const textsUnder = (members: unknown, isWanted: (name: string) => boolean) =>
  stringsIn(membersOf(members).flatMap(([name, value]) => (isWanted(String(name)) ? [value] : []))).map(
    ([text]) => text,
  );

type Places = Partial<Pick<HttpSourceSpec, "headers" | "basic" | "oauth">> &
  Pick<HttpSpec, "query" | "body" | "form"> & { variables?: unknown };

/** Undefined if there are none, since the cache holds the traits of every entry. */
export function credentialsOf(url: string | undefined, places: Places): CredentialPlaces | undefined {
  const { headers, query, body, form, variables, basic, oauth } = places;
  const values = [
    ...[headers, variables].flatMap((members) => textsUnder(members, isCredentialName)),
    // Fixed text under such a name is more often an ordinary argument.
    ...textsUnder(query, isCredentialParameter).filter(usesVariable),
    ...[body, form].flatMap((members) => textsUnder(members, isCredentialName)).filter(usesVariable),
    ...(oauth?.clientSecret ? [oauth.clientSecret] : []),
  ];
  const urls = url && /[@?]|^\$/.test(url) ? [url] : [];
  return values.length + urls.length > 0 || basic ? { values, urls, login: basic } : undefined;
}

export function traits(spec: HttpSpec): Traits {
  const { source, pages, failIf } = spec;
  const { method, path } = targetOf(spec);
  return {
    source,
    readOnly: method === "get" || method === "head",
    idempotent: method === "put" || method === "delete",
    takesReply: true,
    credentials: credentialsOf(usesVariable(path) ? path : undefined, spec),
    // A source names the client's packages once, for all of its requests.
    packages: [...(source ? [] : CLIENT_PACKAGES), ...(pages || failIf ? [JMESPATH] : [])],
  };
}

/** The traits of any source that can be reached over HTTP. `packages` are those that it needs beside the client's. */
export function clientTraits(
  spec: Partial<Pick<HttpSourceSpec, "url" | "oauth" | "tls" | "headers">>,
  packages: string[] = [],
): SourceTraits {
  const login = logsIn(spec.oauth) ? { url: spec.url, ...omit(spec.oauth ?? {}, ["clientSecret"]) } : undefined;
  return {
    login,
    tradesToken: tradesToken(spec),
    callerHeaders: callerHeadersOf(spec),
    tls: spec.tls,
    packages: [
      ...packages,
      ...CLIENT_PACKAGES,
      ...(spec.oauth ? ["oauth4webapi"] : []),
      ...(login ? [LOCK_PACKAGE] : []),
    ],
  };
}
