import { loginSources } from "../../app/login.js";
import { LOGIN_IDENTITY } from "../../bindings/http/oauth-spec.js";
import type { Manifest } from "../../manifest/types.js";
import { canonicalJson, mapValues, own, pick } from "../../util/json.js";
import type { Difference } from "./difference.js";

/** A stored login serves only the settings that it was made with. */
export function diffLogins(before: Manifest, after: Manifest): Difference[] {
  // A login that needs an optional variable is off until somebody sets that.
  const env = mapValues(after.env, ({ optional, default: value }) => value ?? (optional ? undefined : ""));
  const always = loginSources(after, env);
  const identityOf = (login: object) => canonicalJson(pick(login, ["url", ...LOGIN_IDENTITY]));
  return Object.entries(after.sourceTraits).flatMap(([name, { login }]) => {
    const earlier = own(before.sourceTraits, name)?.login;
    if (!login || (earlier && identityOf(earlier) === identityOf(login))) return [];
    const message = earlier
      ? "was changed: each person may have to log in again"
      : "now has a login: each person must log in, and the server cannot be shared over HTTP";
    return { path: `sources.${name}.oauth`, message, breaking: !earlier && always.includes(name) };
  });
}
