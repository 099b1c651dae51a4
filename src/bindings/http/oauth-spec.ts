// `oauth` on an `http` or `mcp` source, as a manifest writes it.

import { mapOf, oneOf, record, text } from "../../manifest/shape.js";
import type { Checker } from "../../manifest/syntax.js";
import { referencesIn } from "../../manifest/template.js";
import { isObject, valueAt } from "../../util/json.js";
import { isLoopback } from "../../util/secure-url.js";

const GRANTS = ["client-credentials", "exchange", "on-behalf-of", "authorization-code", "device"] as const;

/** The keys that only a login has, with the grant that takes each, if only one does. */
const LOGIN_KEYS = {
  issuer: undefined,
  authorizationUrl: "authorization-code",
  redirectUri: "authorization-code",
  deviceAuthorizationUrl: "device",
  refreshUrl: undefined,
  revocationUrl: undefined,
  parameters: undefined,
} as const;

/** The keys that decide where a login's tokens go and what they allow. With another value in one, it is another login. */
export const LOGIN_IDENTITY = [
  "issuer",
  "tokenUrl",
  "refreshUrl",
  "revocationUrl",
  "clientId",
  "scope",
  "audience",
  "resource",
  "parameters",
];

/** The parameters that make a login safe, or that have keys of their own. */
const OWN_PARAMETERS =
  /^(response_(type|mode)|client_(id|secret)|redirect_uri|state|code_challenge.*|scope|audience|resource)$/;

export interface OAuth {
  grant?: (typeof GRANTS)[number];
  issuer?: string;
  authorizationUrl?: string;
  deviceAuthorizationUrl?: string;
  tokenUrl?: string;
  refreshUrl?: string;
  revocationUrl?: string;
  redirectUri?: string;
  parameters?: Record<string, string>;
  clientId: string;
  clientSecret?: string;
  scope?: string;
  audience?: string;
  resource?: string;
}

export const oauthShape = record(
  {
    grant: oneOf(
      GRANTS,
      "Whose token it is: the server's (client-credentials, the default), the caller's (exchange, on-behalf-of), or that of the person who runs the server and logs in (authorization-code, device).",
    ),
    issuer: text("For a login: the issuer, whose metadata gives the URLs that are not written here."),
    authorizationUrl: text("For authorization-code: the page at which the person logs in."),
    deviceAuthorizationUrl: text("For device: the endpoint that gives the person's code."),
    tokenUrl: text("The issuer's token endpoint."),
    refreshUrl: text("Where a login is renewed, if that is not the token endpoint."),
    revocationUrl: text("The endpoint at which `toolsheet logout` revokes a login."),
    redirectUri: text("Where the browser returns, on a free port if none is given. Default http://127.0.0.1/callback."),
    parameters: mapOf(text(), "More parameters for the start of a login, such as access_type: offline."),
    clientId: text("This server's client at the issuer."),
    clientSecret: text("The client's secret. A login's client may have none."),
    scope: text("The scopes to ask for, with spaces between them."),
    audience: text("The issuer's name for the API."),
    resource: text("The API's URL, for an issuer that takes resource indicators (RFC 8707)."),
  },
  "Gets access tokens from an OAuth issuer, and renews them as needed.",
  ["clientId"],
);

/** Whether a source acts as the caller, by trading their token. Its spec may be malformed. */
export function tradesToken(source: unknown): boolean {
  const grant = valueAt(source, ["oauth", "grant"]);
  return grant === "exchange" || grant === "on-behalf-of";
}

/** Whether a source acts as the person who runs the server. */
export const logsIn = (oauth?: OAuth) => oauth?.grant === "authorization-code" || oauth?.grant === "device";

/** The key of the URL at which a login starts. */
export const startKeyOf = ({ grant }: OAuth) => (grant === "device" ? "deviceAuthorizationUrl" : "authorizationUrl");

export function isLoopbackRedirect(address: string): boolean {
  const url = URL.parse(address);
  return url?.protocol === "http:" && isLoopback(url.hostname);
}

/** `written` is the source or one of its requests. Neither may have credentials that could stand in for the caller's. */
export function checkSoleCredential(
  source: unknown,
  written: { basic?: unknown; headers?: unknown },
  checker: Checker,
) {
  if (!tradesToken(source)) return;
  const headers = Object.keys(isObject(written.headers) ? written.headers : {});
  const paths = headers.filter((name) => name.toLowerCase() === "authorization").map((name) => ["headers", name]);
  for (const path of written.basic ? [["basic"], ...paths] : paths) {
    checker.report(path, {
      code: "bad-exchange",
      message: `${path.at(-1)} cannot go with a source that trades the caller's token`,
      hint: "Remove it. For calls with the server's own credentials, declare a second source.",
      atKey: true,
    });
  }
}

function checkKeys(oauth: OAuth, checker: Checker): void {
  const { grant = "client-credentials", issuer, redirectUri, parameters = {} } = oauth;
  const refuse = (path: string[], message: string, hint: string) =>
    checker.report(["oauth", ...path], { code: "bad-oauth", message, hint, atKey: true });
  const isLogin = logsIn(oauth);
  const needed = isLogin ? (issuer ? [] : [startKeyOf(oauth), "tokenUrl"]) : ["tokenUrl", "clientSecret"];
  const missing = needed.filter((key) => !(key in oauth)).join(" and ");
  if (missing) refuse([], `${grant} needs ${missing}`, `Add ${missing}${isLogin ? ", or an `issuer` to ask" : ""}.`);
  for (const [key, only] of Object.entries(LOGIN_KEYS))
    if (key in oauth && (only ? grant !== only : !isLogin))
      refuse([key], `${grant} has no ${key}`, `Remove it, or use \`grant: ${only ?? "authorization-code"}\`.`);
  if (redirectUri !== undefined && referencesIn(redirectUri).length === 0 && !isLoopbackRedirect(redirectUri))
    refuse(["redirectUri"], "the browser must return to this machine", "Write it like http://127.0.0.1:8400/callback.");
  for (const name of Object.keys(parameters).filter((key) => OWN_PARAMETERS.test(key)))
    refuse(["parameters", name], `toolsheet sets ${name} itself`, "Remove it, or use the key of `oauth` that sets it.");
}

export function checkOAuth(source: { oauth?: OAuth; basic?: unknown; headers?: unknown }, checker: Checker): void {
  checkSoleCredential(source, source, checker);
  if (source.oauth) checkKeys(source.oauth, checker);
  if (source.oauth?.grant !== "on-behalf-of" || source.oauth.scope !== undefined) return;
  checker.report(["oauth", "grant"], {
    code: "bad-exchange",
    message: "on-behalf-of names its API by a scope",
    hint: "Add `scope`, such as api://orders/.default.",
  });
}
