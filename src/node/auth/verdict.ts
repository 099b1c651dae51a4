// The checks that a token must pass, whether it is a JWT or the issuer has described it.

import type { Auth } from "../../manifest/types.js";
import { messageOf, UpstreamError } from "../../util/errors.js";
import { type Dict, toList } from "../../util/json.js";

/** A token's claims, or the reason for refusing it. */
export type Verdict = Dict | string;
/** Throws if the issuer cannot be reached. */
export type Verifier = (token: string) => Promise<Verdict>;

/** An issuer whose clock is ahead of ours gives tokens that are not valid yet, and signing in again does not help. */
export const EARLY_SECONDS = 60;
/** A client can renew an expired token, so there is no need to be as lenient. */
const LATE_SECONDS = 5;

/** RFC 9068 and Cognito name the client in `client_id`, Entra in `azp` or `appid`, and Okta in `cid`. */
export const clientOf = (claims: Dict) => claims.client_id ?? claims.azp ?? claims.appid ?? claims.cid;

/** Keycloak's names for its other tokens, and any media type of a JWT but that of an access token (RFC 9068). */
const OTHER_TYPE = /^(id|refresh|offline|logout|dpop)$|(?<!\bat)\+jwt$/i;

/** An issuer also vouches for ID tokens, refresh tokens, and tokens that are good only with a proof of their key. */
export function kindFault({ cnf, token_use: use = "access", typ }: Dict, headerType?: string): string | undefined {
  const fault = (reason: string) => `it is not a bearer access token, by its ${reason}`;
  if (cnf) return fault('"cnf" claim');
  if (!/^access(_token)?$/.test(String(use))) return fault('"token_use" claim');
  return [typ, headerType].some((type) => OTHER_TYPE.test(String(type))) ? fault('"typ"') : undefined;
}

/** Why a token that the issuer did give out is not good here. */
export function claimsFault(claims: Dict, { audience, clientIds }: Auth): string | undefined {
  const now = Date.now() / 1000;
  if (Number(claims.exp) <= now - LATE_SECONDS) return '"exp" claim timestamp check failed';
  if (Number(claims.nbf) > now + EARLY_SECONDS) return '"nbf" claim timestamp check failed';
  if (clientIds && !clientIds.some((client) => client === clientOf(claims)))
    return "its client is not in auth.clientIds";
  if (claims.aud === undefined) return clientIds ? undefined : 'it has no "aud" claim, and auth.clientIds is not set';
  return toList(audience).some((name) => toList(claims.aud).includes(name))
    ? undefined
    : 'unexpected "aud" claim value';
}

export const issuerFailure = (issuer: string, error: unknown) =>
  new UpstreamError(`Tokens cannot be checked, because the issuer ${issuer} failed: ${messageOf(error)}`);
