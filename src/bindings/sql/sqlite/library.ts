// Loads SQLite.

import { createRequire } from "node:module";
import type * as Library from "@photostructure/sqlite";
import { messageOf } from "../../../util/errors.js";

export type Connection = Library.DatabaseSyncInstance;

let library: typeof Library | undefined;

/**
 * The build's own copy comes first, since each Node has a different SQLite or none. Node's has the same API, and serves
 * where the copy has no binary, or where an app forbids one that it did not sign. `beside` is any file in dist/.
 */
export function loadSqlite(beside: string): typeof Library {
  try {
    return createRequire(beside)("./sqlite/lib/index.cjs");
  } catch (error) {
    const own = process.getBuiltinModule("node:sqlite") as typeof Library | undefined;
    if (own && "setReturnArrays" in own.StatementSync.prototype) return own;
    throw new Error(`SQLite cannot be loaded here. Use Node 24, which has its own. The cause: ${messageOf(error)}`);
  }
}

export function connect(url: URL): Connection {
  library ??= loadSqlite(import.meta.url);
  // Views and triggers in existing files rely on strings in double quotes. `execute.ts` refuses them in ours.
  return new library.DatabaseSync(url, { enableDoubleQuotedStringLiterals: true, timeout: 5000 });
}
