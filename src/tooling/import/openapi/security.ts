import { dictOf, textOf, Unsupported } from "../../../bindings/http/openapi/document.js";
import { escapeTemplate } from "../../../manifest/template.js";
import type { Variable } from "../../../manifest/types.js";
import { type Dict, unique, valueAt } from "../../../util/json.js";
import { slotOf } from "./arguments.js";

/** Declares an environment variable whose name ends in `suffix`, and returns a reference to it. */
export type Declare = (suffix: string, variable: Variable) => string;

export interface Credential {
  /** The header or query parameter that the credential fills, as `slotOf` names it. */
  slot: string;
  /**
   * Set if a source has room for only one credential of this kind in that slot. Others can share a header, which then
   * carries whichever is set.
   */
  sole?: "cookie" | "query" | "basic" | "oauth";
  /** Returns the credential's part of an `http` source. */
  write(declare: Declare, scopes: string[]): Dict<Dict<string | undefined>>;
  /** Returns an `oauth` with which the person can log in, in place of pasting a token. */
  login?(declare: Declare, scopes: string[]): Dict<string | undefined>;
}

export const absoluteUrl = (url = "") => (/^https?:\/\/[^{}]+$/i.test(url) && URL.canParse(url) ? url : undefined);

const AUTHORIZATION = slotOf("header", "Authorization");

/** The flows that need a person, in order of preference: the document's name, the grant, and where each starts. */
const LOGIN_FLOWS = [
  ["authorizationCode", "authorization-code", "authorizationUrl", "AUTHORIZATION_URL"],
  ["deviceAuthorization", "device", "deviceAuthorizationUrl", "DEVICE_URL"],
] as const;

/** The login is off until its client's ID is set. */
function loginOf(scheme: Dict): Credential["login"] {
  const urlIn = (value: unknown): Variable => {
    const url = absoluteUrl(textOf(value));
    return url ? { default: url } : { optional: true };
  };
  const client = (declare: Declare, scopes: string[]) => ({
    clientId: declare("CLIENT_ID", { optional: true, description: "Your OAuth client, for `toolsheet login`." }),
    clientSecret: declare("CLIENT_SECRET", { secret: true, optional: true }),
    scope: escapeTemplate(unique(scopes).join(" ")) || undefined,
  });
  if (scheme.type === "openIdConnect") {
    const issuer = /^(.*)\/\.well-known\/openid-configuration$/.exec(textOf(scheme.openIdConnectUrl) ?? "")?.[1];
    return (declare, scopes) => ({
      grant: "authorization-code",
      issuer: declare("ISSUER", urlIn(issuer)),
      ...client(declare, ["openid", ...scopes]),
    });
  }
  const offered = LOGIN_FLOWS.find(([name]) => valueAt(scheme, ["flows", name]));
  if (!offered) return undefined;
  const [name, grant, start, suffix] = offered;
  const flow = dictOf(valueAt(scheme, ["flows", name]));
  const hasRefreshUrl = flow.refreshUrl && flow.refreshUrl !== flow.tokenUrl;
  return (declare, scopes) => ({
    grant,
    [start]: declare(suffix, urlIn(flow[start])),
    tokenUrl: declare("TOKEN_URL", urlIn(flow.tokenUrl)),
    refreshUrl: hasRefreshUrl ? declare("REFRESH_URL", urlIn(flow.refreshUrl)) : undefined,
    ...client(declare, scopes),
  });
}

/**
 * Converts a security scheme to a credential. Its variables are optional, because a user needs only one of an API's
 * schemes.
 */
export function credentialOf(scheme: Dict): Credential {
  const secret = { secret: true, optional: true, description: textOf(scheme.description)?.split("\n")[0] };
  const kind = scheme.type === "http" ? String(scheme.scheme).toLowerCase() : String(scheme.type);
  const name = String(scheme.name);
  const sentIn = String(scheme.in).toLowerCase();
  if (kind === "apiKey" && sentIn === "cookie") {
    return {
      slot: slotOf("header", "Cookie"),
      sole: "cookie",
      write: (declare) => ({ headers: { Cookie: `${escapeTemplate(name)}=${declare("KEY", secret)}` } }),
    };
  }
  if (kind === "apiKey") {
    const [place, key] = sentIn === "query" ? ["query", "query"] : ["header", "headers"];
    return {
      slot: slotOf(place, name),
      sole: place === "query" ? place : undefined,
      write: (declare) => ({ [key]: { [name]: declare("KEY", secret) } }),
    };
  }
  if (kind === "basic") {
    return {
      slot: AUTHORIZATION,
      sole: "basic",
      write: (declare) => ({
        basic: { username: declare("USERNAME", { optional: true }), password: declare("PASSWORD", secret) },
      }),
    };
  }
  // If other flows are offered, the API acts on behalf of a person.
  if (kind === "oauth2" && Object.keys(dictOf(scheme.flows)).join() === "clientCredentials") {
    const url = absoluteUrl(textOf(valueAt(scheme, ["flows", "clientCredentials", "tokenUrl"])));
    return {
      slot: AUTHORIZATION,
      sole: "oauth",
      write: (declare, scopes) => ({
        oauth: {
          tokenUrl: declare("TOKEN_URL", url ? { default: url } : { optional: true }),
          clientId: declare("CLIENT_ID", { optional: true }),
          clientSecret: declare("CLIENT_SECRET", secret),
          scope: escapeTemplate(scopes.join(" ")) || undefined,
        },
      }),
    };
  }
  if (!["bearer", "oauth2", "openIdConnect"].includes(kind))
    throw new Unsupported(scheme.type ? `the http binding has no ${kind} authentication` : "it is not declared");
  return {
    slot: AUTHORIZATION,
    write: (declare) => ({ headers: { Authorization: `Bearer ${declare("TOKEN", secret)}` } }),
    login: loginOf(scheme),
  };
}
