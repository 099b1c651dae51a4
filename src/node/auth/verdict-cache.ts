import { createHash } from "node:crypto";
import { LRUCache } from "lru-cache";
import { UpstreamError } from "../../util/errors.js";
import type { Verdict, Verifier } from "./verdict.js";

const MAX_KEPT = 10_000;
/** How many checks of unknown tokens may be under way or come to nothing: this many at once, then so many a second. */
const [BURST, PER_SECOND] = [100, 10];

/** The cache's own `ttl` is not used, since 0 would mean for good, and a stale verdict still tells who is a stranger. */
type Kept = { verdict: Verdict; staleAt: number };

export const hashOf = (token: string) => createHash("sha256").update(token).digest("hex");

/**
 * Remembers the issuer's verdicts by each token's hash, and limits what strangers can make us ask it. Good and bad
 * tokens are kept apart, so that a flood of bad ones pushes out no good one.
 */
export class VerdictCache {
  readonly #good = new LRUCache<string, Kept>({ max: MAX_KEPT });
  readonly #bad = new LRUCache<string, Kept>({ max: MAX_KEPT });
  readonly #asking = new Map<string, Promise<Verdict>>();
  #allowance = BURST;
  #countedAt = performance.now();

  constructor(
    private readonly lifetime: number,
    private readonly verify: Verifier,
  ) {}

  async get(token: string): Promise<Verdict> {
    const hash = hashOf(token);
    const kept = this.#good.get(hash) ?? this.#bad.get(hash);
    if (kept && performance.now() < kept.staleAt) return kept.verdict;
    const asking = this.#asking.get(hash) ?? this.#ask(token, hash).finally(() => this.#asking.delete(hash));
    this.#asking.set(hash, asking);
    return asking;
  }

  async #ask(token: string, hash: string): Promise<Verdict> {
    // A token that was good last time costs nothing, so those who have signed in stay in during a flood.
    const isStranger = !this.#good.has(hash);
    if (isStranger) this.#spend();
    const staleAt = performance.now() + this.lifetime;
    const verdict = await this.verify(token);
    const isGood = typeof verdict !== "string";
    if (isStranger && isGood) this.#allowance++;
    (isGood ? this.#bad : this.#good).delete(hash);
    (isGood ? this.#good : this.#bad).set(hash, { verdict, staleAt });
    return verdict;
  }

  #spend(): void {
    const now = performance.now();
    this.#allowance = Math.min(BURST, this.#allowance + ((now - this.#countedAt) / 1000) * PER_SECOND);
    this.#countedAt = now;
    if (this.#allowance < 1)
      throw new UpstreamError(
        "Too many unknown tokens have come in to ask the issuer about this one. Try again shortly.",
      );
    this.#allowance--;
  }
}
