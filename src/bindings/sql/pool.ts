import { UpstreamError } from "../../util/errors.js";
import type { Driver, Link } from "./dialect.js";

/** A read that has held its link for longer is not quick, and no other waits for it. */
const QUICK_MILLISECONDS = 10;

/** Who wants a link, and for what. */
export interface Borrower {
  /** The id of a caller who has signed in. */
  caller?: string;
  write?: boolean;
}

/**
 * Lends links in the order that they were asked for, but holds a quarter of them back, so that neither one caller nor
 * writes that wait for a lock can take them all. A borrower waits for as long as its signal lets it.
 */
export class Pool {
  /** Every link that has not finished closing. */
  readonly #links = new Set<Link>();
  /** The most recently used link is last, and is lent first, so that the spare ones time out. */
  #idle: { link: Link; timer?: NodeJS.Timeout }[] = [];
  readonly #waiting = new Map<Borrower, () => void>();
  /** Those who hold a link, or are opening one, and since when. */
  readonly #turns = new Map<Borrower, number>();
  readonly #lent = new Map<Link, Borrower>();
  #nextLook?: NodeJS.Timeout;
  #isClosed = false;

  constructor(
    private readonly driver: Driver,
    private readonly size = driver.maxLinks,
  ) {}

  async acquire(signal: AbortSignal, { caller, write = false }: Borrower = {}): Promise<Link> {
    signal.throwIfAborted();
    const borrower = { caller, write };
    if (this.#mayLend(borrower)) this.#turns.set(borrower, performance.now());
    else await this.#waitForTurn(borrower, signal);
    try {
      signal.throwIfAborted();
      const link = this.#takeIdle() ?? (await this.#connect(signal));
      this.#lent.set(link, borrower);
      return link;
    } catch (error) {
      this.#endTurn(borrower);
      throw error;
    }
  }

  release(link: Link): void {
    if (link.isOpen) {
      const { idleMilliseconds } = this.driver;
      const timer = idleMilliseconds ? setTimeout(() => this.#close(link), idleMilliseconds).unref() : undefined;
      this.#idle.push({ link, timer });
      this.#takeBack(link);
    } else this.discard(link);
  }

  discard(link: Link): void {
    void this.#close(link);
    this.#takeBack(link);
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    for (const { timer } of this.#idle) clearTimeout(timer);
    await Promise.all([...this.#links].map((link) => this.#close(link)));
  }

  #takeIdle(): Link | undefined {
    for (let idle = this.#idle.pop(); idle; idle = this.#idle.pop()) {
      clearTimeout(idle.timer);
      if (idle.link.isOpen) return idle.link;
      void this.#close(idle.link);
    }
    return undefined;
  }

  async #connect(signal: AbortSignal): Promise<Link> {
    const link = this.#isClosed ? undefined : await this.driver.connect(signal);
    if (!link || this.#isClosed) {
      await link?.close();
      throw new UpstreamError("The database has been closed.");
    }
    this.#links.add(link);
    return link;
  }

  async #close(link: Link): Promise<void> {
    this.#idle = this.#idle.filter((idle) => idle.link !== link);
    await link.close();
    this.#links.delete(link);
  }

  #mayLend({ caller, write }: Borrower): boolean {
    if (!write && this.#hasEnoughQuickReads(caller)) {
      this.#nextLook ??= setTimeout(() => {
        this.#nextLook = undefined;
        this.#lendToWaiting();
      }, QUICK_MILLISECONDS).unref();
      return false;
    }
    const share = Math.max(1, Math.floor(this.size * 0.75));
    if (this.#turns.size < share) return true;
    if (this.#turns.size >= this.size) return false;
    const alike = [...this.#turns.keys()].filter((holder) => holder.write === write);
    if (write && alike.length >= share) return false;
    return caller === undefined || !alike.some((holder) => holder.caller === caller);
  }

  #hasEnoughQuickReads(caller?: string): boolean {
    let left = this.driver.maxQuickReads ?? this.size;
    if (this.#turns.size < left || left >= this.size) return false;
    const earliest = performance.now() - QUICK_MILLISECONDS;
    for (const [holder, since] of this.#turns)
      if (!holder.write && holder.caller === caller && since > earliest) left--;
    return left <= 0;
  }

  #waitForTurn(borrower: Borrower, signal: AbortSignal): Promise<void> {
    return new Promise((resolve, reject) => {
      const giveUp = () => {
        this.#waiting.delete(borrower);
        reject(signal.reason);
      };
      this.#waiting.set(borrower, () => {
        signal.removeEventListener("abort", giveUp);
        resolve();
      });
      signal.addEventListener("abort", giveUp, { once: true });
    });
  }

  #takeBack(link: Link): void {
    const borrower = this.#lent.get(link);
    this.#lent.delete(link);
    if (borrower) this.#endTurn(borrower);
  }

  #endTurn(ended: Borrower): void {
    this.#turns.delete(ended);
    this.#lendToWaiting();
  }

  #lendToWaiting(): void {
    for (const [borrower, wake] of this.#waiting) {
      if (this.#turns.size >= this.size) return;
      if (!this.#mayLend(borrower)) continue;
      this.#waiting.delete(borrower);
      this.#turns.set(borrower, performance.now());
      wake();
    }
  }
}
