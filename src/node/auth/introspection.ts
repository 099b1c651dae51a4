// Asks the issuer about a token, as RFC 7662 describes.

import type { Auth, Introspection } from "../../manifest/types.js";
import { type Dict, mapValues, toList } from "../../util/json.js";
import { memoizeSuccess } from "../../util/memoize.js";
import { introspect, type Place } from "../../util/oauth-client.js";
import { discover, FETCH_MS } from "../../util/oauth-discovery.js";
import { proxiedFetch } from "../../util/proxied-fetch.js";
import { toMilliseconds } from "../../util/units.js";
import { parseClaims } from "./parse-claims.js";
import { claimsFault, clientOf, issuerFailure, kindFault, type Verdict, type Verifier } from "./verdict.js";
import { VerdictCache } from "./verdict-cache.js";

const LIMITS = { milliseconds: FETCH_MS, maxBytes: 64 * 1024 };
/** Some issuers answer with one of these errors, and not with `active: false`, for a token that they cannot read. */
const TOKEN_ERRORS: unknown[] = ["invalid_token", "unsupported_token_type"];

interface Target {
  url: string;
  place?: Place;
}

async function findTarget(issuer: string): Promise<Target> {
  const { url, metadata } = await discover(issuer, "introspection_endpoint");
  const methods = toList(
    metadata.introspection_endpoint_auth_methods_supported ?? metadata.token_endpoint_auth_methods_supported,
  );
  const wantsBody = methods.includes("client_secret_post") && !methods.includes("client_secret_basic");
  return { url, place: wantsBody ? "body" : "header" };
}

/** No redirect is followed, since it would take the token to an address that nobody has named. */
async function ask(
  issuer: string,
  { url, place = "header" }: Target,
  settings: Introspection,
  token: string,
): Promise<Dict> {
  const server = { issuer, introspection_endpoint: url };
  const client = { ...settings, ...LIMITS, server, place, fetch: proxiedFetch, parse: parseClaims };
  const { status, body } = await introspect(client, token);
  if (status === 200 && typeof body.active === "boolean") return body;
  if (status === 400 && TOKEN_ERRORS.includes(body.error)) return { active: false };
  if (status === 401 || status === 403 || body.error === "invalid_client")
    throw new Error("it refuses the clientId and clientSecret in auth.introspection");
  throw new Error(`it answered an introspection with status ${status} and no "active"`);
}

/** An issuer calls refresh tokens active too, and may not say what they are. */
function isBearerAccessToken({ token_type: type, aud }: Dict): boolean {
  return type === undefined ? aud !== undefined : /^(bearer|access_token)$/i.test(String(type));
}

function judge({ active, ...answer }: Dict, token: string, auth: Auth): Verdict {
  if (!active) return "the issuer says that it is not active";
  if (answer.iss !== undefined && answer.iss !== (auth.tokenIssuer ?? auth.issuer))
    return 'unexpected "iss" claim value';
  if (!isBearerAccessToken(answer)) return "the issuer does not say that it is a bearer access token";
  // Some issuers repeat the token, as its `jti`. The claims go on to the cache, to handlers and to tasks.
  const claims = mapValues(answer, (value) => (JSON.stringify(value).includes(token) ? undefined : value));
  // `username` comes before the client, or all the users of one client would count as one caller.
  return (
    kindFault(answer) ??
    claimsFault(answer, auth) ?? { ...claims, sub: claims.sub ?? claims.username ?? clientOf(claims) }
  );
}

export function introspector(issuer: string, settings: Introspection, auth: Auth): Verifier {
  const { url, cache = "30s" } = settings;
  const target = memoizeSuccess(async () => (url ? { url } : findTarget(issuer)));
  const verdicts = new VerdictCache(toMilliseconds(cache), async (token) => {
    try {
      return judge(await ask(issuer, await target(), settings, token), token, auth);
    } catch (error) {
      throw issuerFailure(issuer, error);
    }
  });
  return async (token) => {
    const verdict = await verdicts.get(token);
    // The token may have expired since it was cached. The copy keeps a handler's changes from later requests.
    return typeof verdict === "string" ? verdict : (claimsFault(verdict, auth) ?? structuredClone(verdict));
  };
}
