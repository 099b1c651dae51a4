import { createHash } from "node:crypto";
import { LRUCache } from "lru-cache";

/** How long a caller's token or connection is kept after their last call. */
const IDLE_MS = 10 * 60_000;

/**
 * What a source keeps for each caller, bounded in number and idle time. It is filed under the credential that they
 * came with, and not their name, since the same person may hold a narrower token that must not get a wider one's rights.
 */
export class PerCaller<T extends object> {
  readonly #kept: LRUCache<string, T>;

  /** `onDrop` is not told of a value that `use` replaces. */
  constructor(max: number, onDrop?: (value: T) => void) {
    this.#kept = new LRUCache({ max, ttl: IDLE_MS, ttlAutopurge: true, dispose: onDrop, noDisposeOnSet: true });
  }

  /** `update` is given what is kept for the token, if anything, and gives what to keep. */
  use(token: string, update: (kept?: T) => T): T {
    // A hash is looked up, so that the time taken says nothing about other callers' tokens.
    const key = createHash("sha256").update(token).digest("base64");
    const value = update(this.#kept.get(key));
    this.#kept.set(key, value);
    return value;
  }

  clear(): void {
    this.#kept.clear();
  }
}
