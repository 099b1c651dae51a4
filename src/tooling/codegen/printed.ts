// The cache of printed types. Printing one takes about a millisecond, and an edit changes few of them.

import { join } from "node:path";
import { cacheFolder, digest, readCachedBytes, writeCached } from "../../util/cache.js";

/** Types by the digest of all that decides their text, so that none can be stale. */
export class PrintedTypes {
  readonly #file: string;
  #known: Map<string, string>;
  #used = new Map<string, string>();
  #hasNew = false;

  constructor(root: string) {
    this.#file = join(cacheFolder(root), "types");
    this.#known = new Map(JSON.parse(readCachedBytes(this.#file)?.toString() ?? "[]"));
  }

  async get(inputs: unknown, print: () => Promise<string>): Promise<string> {
    const key = digest(JSON.stringify(inputs));
    let text = this.#used.get(key) ?? this.#known.get(key);
    if (text === undefined) {
      text = await print();
      this.#hasNew = true;
    }
    this.#used.set(key, text);
    return text;
  }

  /** Keeps only the types that were asked for since the last save. */
  save(): void {
    if (this.#hasNew) writeCached(this.#file, JSON.stringify([...this.#used]));
    [this.#known, this.#used, this.#hasNew] = [this.#used, new Map(), false];
  }
}
