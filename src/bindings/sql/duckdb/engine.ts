// Starts DuckDB with its access locked down, and opens the database's file in it.

import { existsSync } from "node:fs";
import { totalmem } from "node:os";
import { basename } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type DuckDBConnection, DuckDBInstance, quotedIdentifier, quotedString, version } from "@duckdb/node-api";
import { messageOf } from "../../../util/errors.js";
import type { Access } from "./access.js";
import { CSV_MACROS } from "./csv/reader.js";

const LOCK_WAIT_MILLISECONDS = 5000;
/** How DuckDB words another process's lock, on Unix and on Windows. */
const IS_LOCKED = /Could not set lock on file|used by another process|already open in/;
/** The endings of the files that make up a database. */
const DATABASE_PARTS = ["", ".wal", ".wal.checkpoint", ".wal.recovery"];

const listOf = (paths: string[]) => `[${paths.map(quotedString).join(", ")}]`;

export async function startEngine({ database, folders, files }: Access): Promise<DuckDBInstance> {
  if (/^v[01]\./.test(version()))
    throw new Error(`DuckDB ${version()} is too old. Run npm install @duckdb/node-api@latest.`);
  const memory = Math.min(totalmem(), process.constrainedMemory() || Number.POSITIVE_INFINITY);
  const instance = await DuckDBInstance.create(":memory:", {
    autoinstall_known_extensions: "false",
    autoload_known_extensions: "false",
    allow_community_extensions: "false",
    allow_persistent_secrets: "false",
    // A query could read and write any folder that is named here.
    temp_directory: "",
    // DuckDB's default of 80% is shared among a source's four workers.
    memory_limit: `${Math.floor(memory / 5)}B`,
    default_transaction_invalidation_policy: "SYNTACTIC_ERRORS_DO_NOT_INVALIDATE",
  });
  const connection = await instance.connect();
  await connection.run(`
    set allowed_directories = ${listOf(folders)};
    set allowed_paths = ${listOf([...files, ...(database ? DATABASE_PARTS.map((ending) => database + ending) : [])])};
    set allowed_configs = ['streaming_buffer_size', 'max_streaming_buffer_size'];
    set enable_external_access = false;
    set lock_configuration = true`);
  connection.closeSync();
  return instance;
}

export async function connect(engine: DuckDBInstance, { folders, files }: Access): Promise<DuckDBConnection> {
  const connection = await engine.connect();
  // DuckDB fills this buffer before it gives the first row, so a large one would go on reading long past a limit.
  await connection.run("set streaming_buffer_size = '8KB'");
  if (folders.length + files.length > 0) await connection.run(CSV_MACROS);
  return connection;
}

/** The name that DuckDB itself gives a file's catalog, which a view or a query may use. */
function catalogOf(file: string): string {
  const name = basename(file).split(".").find(Boolean) ?? "";
  return quotedIdentifier(/^(main|memory|system|temp|)$/i.test(name) ? `${name}_db` : name);
}

/** Opens the file, and so takes its lock: one that readers share, or one for a writer alone. */
export async function attach(connection: DuckDBConnection, file: string, write: boolean): Promise<void> {
  // A writer would otherwise make an empty database.
  if (!existsSync(file)) throw new Error(`the DuckDB file ${file} does not exist`);
  const catalog = catalogOf(file);
  const text = `attach ${quotedString(file)} as ${catalog} (type duckdb, read_only ${!write}); use ${catalog}`;
  for (const deadline = Date.now() + LOCK_WAIT_MILLISECONDS; ; await sleep(2 + Math.random() * 20)) {
    try {
      await connection.run(text);
      return;
    } catch (error) {
      if (!IS_LOCKED.test(messageOf(error))) throw error;
      if (Date.now() < deadline) continue;
      throw new Error(
        `the DuckDB file is locked by another process. Close it there, or try again. ${messageOf(error)}`,
      );
    }
  }
}

export async function detach(connection: DuckDBConnection, file: string): Promise<void> {
  await connection.run(`use memory; detach database if exists ${catalogOf(file)}`);
}
