// Sends a long list in pages.

import type { LRUCache } from "lru-cache";
import type { Server } from "../manifest/types.js";
import type { Dict } from "../util/json.js";
import type { Call } from "./call.js";
import { cacheFor, type Section } from "./catalog.js";
import type { Failure, Success } from "./outcome.js";
import { sizeIfOver } from "./results/size.js";

/** Large, because some clients read only the first page. */
const PAGE_SIZE = 1000;
const [KEPT_MS, MOST_KEPT] = [60_000, 16];

/** The index of the first item that a call asks for. */
export function startOfPage({ params }: Call): number | Failure {
  const cursor = String(params.cursor || "after-0");
  if (/^after-\d{1,9}$/.test(cursor)) return Number(cursor.slice(6));
  return { failure: "invalid-input", message: "This cursor is not from this server. List again without one." };
}

/** The page of a list that a call asks for. It ends early rather than grow past the size at which clients stop reading. */
export function listAnswer(section: Section, listings: Dict[], call: Call, server: Server): Success | Failure {
  const start = startOfPage(call);
  if (typeof start !== "number") return start;
  let items = listings.slice(start, start + PAGE_SIZE);
  while (items.length > 1 && sizeIfOver(items, server.limits.response)) items = items.slice(0, items.length / 2);
  const end = start + items.length;
  const result = { [section]: items, ...(end < listings.length && { nextCursor: `after-${end}` }) };
  return { result, cache: cacheFor(server.cache, call.requester) };
}

/**
 * Keeps each caller's list of resources from its first page to its last. Making the list again for every page would cost
 * the square of its length, and a change meanwhile would repeat or skip items.
 */
export class ListedResources {
  #lists?: LRUCache<string, Dict[]>;

  /** A first page is always made afresh. */
  continued(call: Call): Dict[] | undefined {
    return call.params.cursor ? this.#lists?.get(keyOf(call)) : undefined;
  }

  /** Notes whether the caller has more pages of this list to come. */
  async note(call: Call, listings: Dict[], hasMore: boolean): Promise<void> {
    if (!hasMore) return void this.#lists?.delete(keyOf(call));
    const { LRUCache } = await import("lru-cache");
    this.#lists ??= new LRUCache({ max: MOST_KEPT, ttl: KEPT_MS, ttlAutopurge: true });
    if (this.#lists.get(keyOf(call)) !== listings) this.#lists.set(keyOf(call), listings);
  }
}

/** A list may depend on any claim or header, and on what the client can show. */
const keyOf = ({ requester: { caller, headers, capabilities } }: Call) =>
  JSON.stringify([caller, headers?.digest, capabilities]);
