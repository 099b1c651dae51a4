import { createRemoteJWKSet, customFetch, decodeJwt, errors, type JWTVerifyGetKey, jwtVerify } from "jose";
import type { Auth } from "../../manifest/types.js";
import type { Dict } from "../../util/json.js";
import { memoizeSuccess } from "../../util/memoize.js";
import { discover, FETCH_MS, fetchDocument } from "../../util/oauth-discovery.js";
import { introspector } from "./introspection.js";
import { parseClaims } from "./parse-claims.js";
import { claimsFault, EARLY_SECONDS, issuerFailure, kindFault, type Verifier } from "./verdict.js";

/** An unknown key id causes the keys to be fetched again, but at most this often. */
const REFETCH_MS = 1000;
/** The error codes that mean that the issuer failed, and not that the token is bad. */
const ISSUER_FAULTS = ["ERR_JWKS_TIMEOUT", "ERR_JWKS_INVALID", "ERR_JOSE_GENERIC"];

function jwtVerifier(issuer: string, auth: Auth): Verifier {
  const keys = memoizeSuccess(async () =>
    createRemoteJWKSet(new URL((await discover(issuer, "jwks_uri")).url), {
      cooldownDuration: REFETCH_MS,
      timeoutDuration: FETCH_MS,
      [customFetch]: fetchDocument,
    }),
  );
  const findKey: JWTVerifyGetKey = async (header, token) => (await keys())(header, token);
  return async (token) => {
    try {
      const options = { issuer, requiredClaims: ["exp"], clockTolerance: EARLY_SECONDS };
      const { protectedHeader } = await jwtVerify(token, findKey, options);
      // The library's own payload has rounded numbers.
      const claims = parseClaims(Buffer.from(token.split(".")[1] ?? "", "base64url").toString()) as Dict;
      return kindFault(claims, protectedHeader.typ) ?? claimsFault(claims, auth) ?? claims;
    } catch (error) {
      if (error instanceof errors.JOSEError && !ISSUER_FAULTS.includes(error.code)) return error.message;
      throw issuerFailure(issuer, error);
    }
  };
}

function isJwt(token: string): boolean {
  try {
    return Boolean(decodeJwt(token));
  } catch {
    return false;
  }
}

/** A JWT is checked here, against the issuer's keys. With `introspection`, the issuer is asked about any other token. */
export function tokenVerifier(issuer: string, auth: Auth): Verifier {
  const { introspection, tokenIssuer = issuer } = auth;
  const verify = jwtVerifier(tokenIssuer, auth);
  if (!introspection) return verify;
  const introspect = introspector(issuer, introspection, auth);
  return (token) => (!introspection.always && isJwt(token) ? verify(token) : introspect(token));
}
