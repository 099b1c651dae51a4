// Keeps the compiled queries of a read-only connection. Such a connection sees only committed schemas, and each of those
// has a number of its own. One that writes can roll a change back, and then give the same number to another.

import type { Connection } from "./library.js";
import { addRowFunction } from "./row-function.js";

const MAX_QUERIES = 100;

export class QueryCache<Compiled> {
  readonly #kept = new Map<string, Compiled>();
  readonly #readVersion: ReturnType<Connection["prepare"]>;
  #version: unknown;

  constructor(database: Connection) {
    addRowFunction(database);
    this.#readVersion = database.prepare("pragma schema_version");
    this.#readVersion.setReturnArrays(true);
  }

  /** It leaves no lock, since a slow query that reads no table must not keep writers waiting. */
  get(key: string, compile: () => Compiled): Compiled {
    const [version] = this.#readVersion.get();
    if (version !== this.#version) this.#kept.clear();
    this.#version = version;
    const compiled = this.#kept.get(key) ?? compile();
    // A map keeps the order of insertion, so its first key is the one that was used longest ago.
    this.#kept.delete(key);
    this.#kept.set(key, compiled);
    if (this.#kept.size > MAX_QUERIES) this.#kept.delete(this.#kept.keys().next().value ?? key);
    return compiled;
  }
}
