// The cache of printed types. Printing one takes about a millisecond, and an edit changes few of them.

import { join } from "node:path";
import { cacheFolder, digest, readCachedBytes, writeCached } from "../../util/cache.js";

/** Types by the digest of all that decides their text, so that none can be stale. */
export class PrintedTypes {
  /** Only the first run is saved, since a process that lasts has the rest in memory. */
  #file?: string;
  #known: Map<string, string>;
  #used = new Map<string, string>();
  #hasNew = false;
  /** A reload keeps the schemas of the files that have not changed. */
  readonly #digests = new WeakMap<object, string>();

  constructor(root: string) {
    this.#file = join(cacheFolder(root), "types");
    this.#known = new Map(JSON.parse(readCachedBytes(this.#file)?.toString() ?? "[]"));
  }

  /** `form` tells apart the types of one schema. */
  async get(schema: object, form: string, print: () => Promise<string>): Promise<string> {
    const id = this.#digests.get(schema) ?? digest(JSON.stringify(schema));
    this.#digests.set(schema, id);
    const key = id + form;
    let text = this.#used.get(key) ?? this.#known.get(key);
    if (text === undefined) {
      text = await print();
      this.#hasNew = true;
    }
    this.#used.set(key, text);
    return text;
  }

  /** Keeps only the types that this run asked for. */
  endRun(): void {
    if (this.#file && this.#hasNew) writeCached(this.#file, JSON.stringify([...this.#used]));
    [this.#file, this.#known, this.#used] = [undefined, this.#used, new Map()];
  }
}
