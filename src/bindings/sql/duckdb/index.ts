import { createRequire } from "node:module";
import { distPath, optionalPackage } from "../../../util/package.js";
import type { Driver, DriverOptions } from "../dialect.js";
import { WorkerLink } from "../worker/link.js";
import { Turns } from "../worker/turns.js";
import { accessOf } from "./access.js";
import { describe } from "./describe.js";

const PACKAGE = "@duckdb/node-api";

export function driver(url: string, { root, dotenv, files = [] }: DriverOptions): Driver {
  const turns = new Turns();
  return {
    quote: '"',
    probe: "select 1",
    // Each statement already uses every core.
    maxLinks: 4,
    writesBlockReads: true,
    idleMilliseconds: 60_000,
    describe: (read) => describe(read, root, files),
    tableTypes: async (read, prepare) =>
      (await import("./table-types.js")).tableTypes(await describe(read, root, files), read, prepare),
    async connect() {
      const script = distPath("duckdb-worker.js", root);
      // Only the worker loads the package, which is large.
      await optionalPackage("A DuckDB source", PACKAGE, async () => createRequire(script).resolve(PACKAGE));
      const access = accessOf(url, { root, dotenv }, files);
      // DuckDB's lock works only between processes: two copies in one, as during a reload, would both write to the file.
      return new WorkerLink({
        engine: "DuckDB",
        likelyCause: "It may have run out of memory.",
        script,
        argument: JSON.stringify(access),
        // A query's relative paths start from here.
        cwd: root,
        env: { TZ: "UTC" },
        turns: access.database ? turns : undefined,
      });
    },
  };
}
