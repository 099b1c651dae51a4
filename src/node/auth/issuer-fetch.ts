import { type Fetch, proxiedFetch } from "../../util/proxied-fetch.js";
import { readUpTo } from "../../util/streams.js";
import { formatBytes } from "../../util/units.js";

export const FETCH_MS = 5000;
const MAX_DOCUMENT_BYTES = 2 ** 20;

/** Fetches an issuer's metadata or its signing keys, and reads no more than such a document can need. */
export const fetchDocument: Fetch = async (url, init) => {
  const { status, body } = await proxiedFetch(url, init);
  const { bytes, isComplete } = await readUpTo(body ?? [], MAX_DOCUMENT_BYTES);
  if (!isComplete) throw new Error(`its answer is over ${formatBytes(MAX_DOCUMENT_BYTES)}`);
  return new Response(status === 200 ? new Uint8Array(bytes) : null, { status });
};
