import type { Version } from "../../app/version.js";
import { fillIfComplete, fillMembers } from "../../manifest/template.js";
import type { Auth } from "../../manifest/types.js";
import { UserError } from "../../util/errors.js";
import { mapValues } from "../../util/json.js";
import { isSecureUrl } from "../../util/secure-url.js";
import { hasCredentials, quotable } from "../../util/url-credentials.js";
import type { ScopeRules } from "./scopes.js";

export const METADATA_PATH = "/.well-known/oauth-protected-resource";

export function scopeRulesOf({ manifest: { auth = {} }, env }: Version): ScopeRules {
  const fill = <T>(value: T) => fillIfComplete(value, { input: {}, env });
  return { scopePrefix: fill(auth.scopePrefix), scopesFrom: fill(auth.scopesFrom), roles: auth.roles };
}

/** The manifest's `auth`, with its variables filled in. A key whose optional variable is unset lets nobody in. */
export function authOf(version: Version): Auth | undefined {
  const { auth } = version.manifest;
  if (!auth) return undefined;
  const scope = { input: {}, env: version.env };
  const fill = <T>(value: T) => fillIfComplete(value, scope);
  const [issuer, tokenIssuer, introspection] = [fill(auth.issuer), fill(auth.tokenIssuer), fill(auth.introspection)];
  for (const [name, url] of Object.entries({ issuer, tokenIssuer, "introspection.url": introspection?.url })) {
    if (url === undefined) continue;
    if (hasCredentials(url)) throw new UserError(`auth.${name} cannot hold a user name or password. Remove them.`);
    if (!isSecureUrl(url))
      throw new UserError(`auth.${name} must be an https URL, not "${quotable(url)}": its answers decide who gets in.`);
  }
  return {
    issuer,
    tokenIssuer,
    introspection,
    audience: fill(auth.audience),
    clientIds: fill(auth.clientIds),
    scopesSupported: fill(auth.scopesSupported),
    // A key that was read from a file often ends in a line break, which no header can carry.
    keys: mapValues(fillMembers(auth.keys, scope), (holder) => ({ ...holder, key: holder.key.trim() })),
    ...scopeRulesOf(version),
  };
}

/** Says which keys can never let their holder in. */
export function keyWarnings({ keys = {} }: Auth): string[] {
  const holders = new Map(Object.entries(keys).map(([name, { key }]) => [key, name]));
  return Object.entries(keys).flatMap(([name, { key }]) => {
    if (/\s/.test(key)) return `the key of "${name}" has a space, which no token can have. Give it another value`;
    const other = holders.get(key);
    return other === name ? [] : `"${name}" has the same key as "${other}", so counts as "${other}". Give each its own`;
  });
}
