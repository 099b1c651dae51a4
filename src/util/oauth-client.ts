// This server as a client of an OAuth issuer. oauth4webapi makes the requests. Its checks of the answers are left out,
// because they refuse what issuers do send: no `token_type`, a `scope` that is a list, or an ID token that we never use.

import type * as Library from "oauth4webapi";
import { messageOf, UpstreamError } from "./errors.js";
import { type Dict, isObject, parseJson } from "./json.js";
import { lazy } from "./memoize.js";
import { VERSION } from "./package.js";
import type { Fetch } from "./proxied-fetch.js";
import { readUpTo } from "./streams.js";
import { formatBytes } from "./units.js";

const load = lazy(() => import("oauth4webapi"));

/** Where the client's credentials go. */
export type Place = "header" | "body";

export interface Client {
  server: Library.AuthorizationServer;
  clientId: string;
  clientSecret: string;
  place: Place;
  fetch: Fetch;
  milliseconds: number;
  maxBytes: number;
  /** Reads the JSON of the answer. Default: `JSON.parse`. */
  parse?: (json: string) => unknown;
}

/** `body` is empty unless the issuer sent a JSON object, under any content type. */
export interface IssuerAnswer {
  status: number;
  body: Dict;
}

function authenticationOf(oauth: typeof Library, { clientId, clientSecret, place }: Client): Library.ClientAuth {
  if (place === "body") return clientSecret ? oauth.ClientSecretPost(clientSecret) : oauth.None();
  // ClientSecretBasic also escapes - _ . and ~, so an issuer that does not decode them would not know most clients.
  const pair = btoa(`${encodeURIComponent(clientId)}:${encodeURIComponent(clientSecret)}`);
  return (_server, _client, _body, headers) => headers.set("authorization", `Basic ${pair}`);
}

export async function requestGrant(client: Client, type: string, parameters: Dict<string>): Promise<IssuerAnswer> {
  return ask(client, (oauth, from, options) => oauth.genericTokenEndpointRequest(...from, type, parameters, options));
}

export async function introspect(client: Client, token: string): Promise<IssuerAnswer> {
  const additionalParameters = { token_type_hint: "access_token" };
  return ask(client, (oauth, from, options) =>
    oauth.introspectionRequest(...from, token, { ...options, additionalParameters }),
  );
}

export async function requestDeviceCode(client: Client, parameters: Dict<string>): Promise<IssuerAnswer> {
  return ask(client, (oauth, from, options) => oauth.deviceAuthorizationRequest(...from, parameters, options));
}

export async function revoke(client: Client, token: string, kind: string): Promise<IssuerAnswer> {
  const additionalParameters = { token_type_hint: kind };
  return ask(client, (oauth, from, options) =>
    oauth.revocationRequest(...from, token, { ...options, additionalParameters }),
  );
}

/** The arguments that each of the library's requests starts with. */
type From = [Library.AuthorizationServer, Library.Client, Library.ClientAuth];
type Options = Library.HttpRequestOptions<"POST", URLSearchParams>;

async function ask(
  client: Client,
  request: (oauth: typeof Library, from: From, options: Options) => Promise<Response>,
): Promise<IssuerAnswer> {
  const { server, clientId, fetch, milliseconds, maxBytes } = client;
  const oauth = await load();
  const { status, body } = await request(oauth, [server, { client_id: clientId }, authenticationOf(oauth, client)], {
    [oauth.customFetch]: fetch,
    // Which URLs may be plain HTTP is for the caller to say.
    [oauth.allowInsecureRequests]: true,
    headers: { "user-agent": `toolsheet/${VERSION}` },
    signal: AbortSignal.timeout(milliseconds),
  });
  const { bytes, isComplete } = await readUpTo(body ?? [], maxBytes).catch((error) => {
    throw new UpstreamError(`its answer could not be read to its end: ${messageOf(error.cause ?? error)}`);
  });
  if (!isComplete) throw new UpstreamError(`its answer is over ${formatBytes(maxBytes)}`);
  const parsed = parseJson(new TextDecoder().decode(bytes), client.parse);
  return { status, body: isObject(parsed) ? parsed : {} };
}
