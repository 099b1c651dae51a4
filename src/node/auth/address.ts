// Works out the URLs that a client sees, which differ from ours when a proxy is in front.

import { METADATA_PATH } from "./settings.js";

const trimSlash = (path: string) => path.replace(/\/$/, "");

/** Each proxy in a chain appends its own value, so the first is the client's. */
const forwarded = ({ headers }: Request, name: string) => headers.get(`x-forwarded-${name}`)?.split(",")[0]?.trim();

function webUrl(text: string | undefined): URL | undefined {
  return text && /^https?:/i.test(text) && URL.canParse(text) ? new URL(text) : undefined;
}

/** The URL of the endpoint that a request is for, or whose metadata it is for. */
function endpointUrl(request: Request, audience?: URL): URL {
  // Such an audience is the endpoint's public URL, whatever a proxy has done to the host or the path.
  if (audience && trimSlash(audience.pathname).endsWith("/mcp")) return audience;
  const url = new URL(request.url);
  const host = webUrl(`${url.protocol}//${forwarded(request, "host") ?? ""}`)?.host ?? url.host;
  const [before = "", after] = trimSlash(url.pathname).split(METADATA_PATH);
  const path = after === undefined ? before : before + (after || "/mcp");
  const prefix = trimSlash(forwarded(request, "prefix") ?? "");
  const isSecure = forwarded(request, "proto") === "https" || audience?.origin === `https://${host}`;
  const endpoint = new URL(`${isSecure ? "https:" : url.protocol}//${host}`);
  endpoint.pathname = path.startsWith(`${prefix}/`) ? path : prefix + path;
  return endpoint;
}

/**
 * The `resource` of RFC 9728, which a client refuses unless it fits the URL that it called. An audience that is an
 * address of this server is given as written, because the issuer copies `resource` into `aud`.
 */
export function resourceOf(request: Request, audience?: string): string {
  const named = webUrl(audience);
  const endpoint = endpointUrl(request, named);
  return audience && named?.host === endpoint.host ? audience : endpoint.href;
}

/** The metadata is named under the endpoint's prefix, since a proxy may send us nothing outside it. */
export function metadataUrlOf(request: Request, audience?: string): string {
  const { origin, pathname } = endpointUrl(request, webUrl(audience));
  return `${origin}${trimSlash(pathname).replace(/\/mcp$/, "")}${METADATA_PATH}/mcp`;
}
