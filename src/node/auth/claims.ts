import type { Caller } from "../../app/call.js";
import type { Version } from "../../app/version.js";
import { UserError } from "../../util/errors.js";
import { canonicalJson, type Dict } from "../../util/json.js";
import { grantedBy } from "./scopes.js";
import { scopeRulesOf } from "./settings.js";

/** As in a token, a long number is its digits. One that is a JavaScript number may have been rounded already. */
function exactClaim(name: string, value: unknown): unknown {
  if (typeof value === "bigint") return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
  if (typeof value !== "number" || Math.abs(value) <= Number.MAX_SAFE_INTEGER) return value;
  throw new UserError(`The claim "${name}" is too large to be exact as a number. Give its digits as text.`);
}

/** The caller whom a token with these claims would make. Whoever runs the project vouches for them. */
export function callerWith(given: Dict, version: Version): Caller {
  const claims = JSON.parse(JSON.stringify(given, exactClaim)) as Dict;
  const scopes = grantedBy(claims, scopeRulesOf(version));
  return { id: `token ${typeof claims.sub === "string" ? claims.sub : canonicalJson(claims)}`, claims, scopes };
}
