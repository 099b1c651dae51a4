import { existsSync } from "node:fs";
import { availableParallelism } from "node:os";
import { resolve } from "node:path";
import { UpstreamError } from "../../../util/errors.js";
import { distPath } from "../../../util/package.js";
import { serverFault } from "../../../util/words.js";
import type { Driver, DriverOptions } from "../dialect.js";
import { WorkerLink } from "../worker/link.js";
import { describe } from "./describe.js";

export function driver(url: string, { root }: DriverOptions): Driver {
  const file = resolve(root, url.replace(/^sqlite:(\/\/)?/, ""));
  return {
    // SQLite reads an unknown name in double quotes as a string.
    quote: "`",
    probe: "select * from sqlite_master",
    maxLinks: 8,
    // A process that has just run takes half the CPU of one that must be brought back into the processor's caches.
    maxQuickReads: Math.max(2, availableParallelism()),
    describe,
    tableTypes: async (read, prepare) => (await import("./table-types.js")).tableTypes(read, prepare),
    async connect() {
      if (!existsSync(file))
        throw new UpstreamError(
          serverFault(
            "The database's file does not exist.",
            `The SQLite file ${file} does not exist. Correct the URL, or create an empty file to start a new database.`,
          ),
        );
      return new WorkerLink({
        engine: "SQLite",
        likelyCause: "It may have run out of memory.",
        mayUseThread: true,
        script: distPath("sqlite-worker.js", root),
        argument: file,
        env: { TZ: process.env.TZ },
      });
    },
  };
}
