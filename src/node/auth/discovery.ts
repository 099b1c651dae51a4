import { type Dict, isObject } from "../../util/json.js";
import { quotable } from "../../util/url-credentials.js";
import { FETCH_MS, fetchDocument } from "./issuer-fetch.js";
import { isSecureUrl } from "./settings.js";

/** Where an issuer's metadata may be, in the order that the specification gives. */
function metadataUrls(issuer: string): Set<string> {
  const { origin, pathname } = new URL(issuer);
  const path = pathname.replace(/\/$/, "");
  return new Set([
    `${origin}/.well-known/oauth-authorization-server${path}`,
    `${origin}/.well-known/openid-configuration${path}`,
    `${origin}${path}/.well-known/openid-configuration`,
  ]);
}

/** Finds the first of an issuer's metadata documents that has a URL in this field. */
export async function discover(issuer: string, field: string): Promise<{ url: string; metadata: Dict }> {
  for (const place of metadataUrls(issuer)) {
    const response = await fetchDocument(place, { signal: AbortSignal.timeout(FETCH_MS) });
    const metadata: unknown = await response.json().catch(() => undefined);
    if (!response.ok || !isObject(metadata) || typeof metadata[field] !== "string") continue;
    if (metadata.issuer !== issuer)
      throw new Error(`it calls itself ${metadata.issuer}; set auth.issuer to exactly that`);
    const url = metadata[field];
    if (!isSecureUrl(url)) throw new Error(`its ${field} ${quotable(url)} is not an https URL`);
    return { url, metadata };
  }
  throw new Error(`it publishes no metadata with a ${field}`);
}
