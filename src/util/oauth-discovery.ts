import { type Dict, isObject } from "./json.js";
import { type Fetch, proxiedFetch } from "./proxied-fetch.js";
import { isSecureUrl } from "./secure-url.js";
import { readUpTo } from "./streams.js";
import { formatBytes } from "./units.js";
import { quotable } from "./url-credentials.js";

export const FETCH_MS = 5000;
const MAX_DOCUMENT_BYTES = 2 ** 20;

/** Fetches an issuer's metadata or its signing keys, and reads no more than such a document can need. */
export async function fetchDocument(
  url: string | URL,
  init?: RequestInit,
  fetch: Fetch = proxiedFetch,
): Promise<Response> {
  const { status, body } = await fetch(url, init);
  const { bytes, isComplete } = await readUpTo(body ?? [], MAX_DOCUMENT_BYTES);
  if (!isComplete) throw new Error(`its answer is over ${formatBytes(MAX_DOCUMENT_BYTES)}`);
  return new Response(status === 200 ? new Uint8Array(bytes) : null, { status });
}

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

/** Finds the first of an issuer's metadata documents that has a URL in this field. `key` is what named the issuer. */
export async function discover(
  issuer: string,
  field: string,
  key = "auth.issuer",
  fetch?: Fetch,
): Promise<{ url: string; metadata: Dict }> {
  for (const place of metadataUrls(issuer)) {
    const response = await fetchDocument(place, { signal: AbortSignal.timeout(FETCH_MS) }, fetch);
    const metadata: unknown = await response.json().catch(() => undefined);
    if (!response.ok || !isObject(metadata) || typeof metadata[field] !== "string") continue;
    if (metadata.issuer !== issuer) throw new Error(`it calls itself ${metadata.issuer}; set ${key} to exactly that`);
    const url = metadata[field];
    if (!isSecureUrl(url)) throw new Error(`its ${field} ${quotable(url)} is not an https URL`);
    return { url, metadata };
  }
  throw new Error(`it publishes no metadata with a ${field}`);
}
