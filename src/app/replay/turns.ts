/**
 * Hands out remembered outcomes in the order in which they first came. Work that ran side by side then takes the same turns
 * as it did before, and so finds the outcomes that were its own.
 */
export class Turns {
  /** The next is last. */
  readonly #waiting: { at: number; resolve(): void }[] = [];

  wait(at: number): Promise<void> {
    return new Promise((resolve) => {
      let [low, high] = [0, this.#waiting.length];
      while (low < high) {
        const middle = (low + high) >> 1;
        if ((this.#waiting[middle]?.at ?? 0) > at) low = middle + 1;
        else high = middle;
      }
      this.#waiting.splice(low, 0, { at, resolve });
      if (this.#waiting.length === 1) setImmediate(this.#release);
    });
  }

  /** One goes in each turn of the event loop, so that what it leads to can join the queue before the next is chosen. */
  readonly #release = () => {
    this.#waiting.pop()?.resolve();
    if (this.#waiting.length > 0) setImmediate(this.#release);
  };
}
