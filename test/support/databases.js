import { join } from "node:path";
import Sqlite from "libsql";
import { afterAll, test, vi } from "vitest";
import { mariadbEngine } from "./mariadb.js";
import { needs } from "./needs.js";
import { postgresDatabase } from "./postgres.js";
import { project } from "./project.js";
import { findProgram, freePort } from "./servers.js";

// An engine has a `name`, a `test` that skips where it is not installed, and `sql`, the pieces that differ between dialects.
// `create(script)` makes a database. That has a `url`, a `readerUrl` that `adHoc` accepts, and `query` and `run`, which
// look at it from outside the server. On PostgreSQL and MariaDB, it empties the one database that a test file has on the
// shared server, and also gives the `name` of that database and its owner, and that of the `reader`.
// `lacksSavepoints` and `writesWaitForReads` mark where an engine falls short, and the tests say what holds instead.

export function sqliteEngine() {
  return {
    name: "SQLite",
    test,
    async create(script) {
      const file = join(project(), "a b.db");
      const database = new Sqlite(file);
      database.exec(`pragma busy_timeout = 5000; ${script}`);
      const [url, query] = [`sqlite:${file}`, async (text) => database.prepare(text).all()];
      return { url, readerUrl: url, query, run: async (text) => void database.exec(text) };
    },
    missingUrl: async () => "sqlite:none.db",
    sql: {
      bytes: ["blob", "x'0102'"],
      json: ["text", '{"a":[1]}'],
      among: (list) => `in (select value from json_each(${list}))`,
      hiddenWrite: "with x as (select 1) delete from t",
      /** Statements that `adHoc` must refuse. `file` is outside the project, and must be neither read nor made. */
      escapes: (file) => [`attach '${file}' as other`, `vacuum into '${file}'`, "explain pragma query_only = 0"],
    },
  };
}

export function postgresEngine() {
  let postgres;
  afterAll(() => postgres?.drop());
  return {
    name: "PostgreSQL",
    test: needs(findProgram("initdb"), "PostgreSQL"),
    async create(script) {
      postgres ??= await postgresDatabase();
      const { name, reader, url, urlOf, query } = postgres;
      // The reader may write, so that it is the read-only transaction that refuses.
      await query(`drop schema public cascade; create schema public; ${script};
        grant all on schema public to ${reader}; grant all on all tables in schema public to ${reader}`);
      return { name, reader, url, urlOf, readerUrl: urlOf(reader), query, run: query };
    },
    missingUrl: async () => `postgres://test@127.0.0.1:${await freePort()}/none`,
    /** The statements that are running in this database. */
    running: () =>
      postgres.query(`select query from pg_stat_activity
        where datname = current_database() and state = 'active' and query like 'with rec%'`),
    sql: {
      bytes: ["bytea", "'\\x0102'"],
      json: ["jsonb", { a: [1] }],
      among: (list) => `= any(${list})`,
      hiddenWrite: "with gone as (delete from t returning id) select * from gone",
      comment: "comment on table t is 'Things'; comment on column t.name is 'Its name'",
      escapes: (file) => [
        `copy t to '${file}'`,
        `copy t to program 'touch ${file}'`,
        "select pg_read_file('PG_VERSION')",
        `select lo_export(1, '${file}')`,
        "select * into copied from t",
        "explain analyze delete from t",
        "select set_config('transaction_read_only', 'off', true)",
        "do $$ begin reset transaction_read_only; delete from t; end $$",
        "/* /* */ select */ prepare transaction 'a'",
        "select set_config('role', 'test', true)",
      ],
    },
  };
}

/** Waits for the file's lock, and lets go of it at once. */
async function runInDuckDb(file, text) {
  const { DuckDBInstance } = await import("@duckdb/node-api");
  const instance = await vi.waitFor(() => DuckDBInstance.create(file), { timeout: 10_000 });
  const connection = await instance.connect();
  try {
    const result = await connection.run(text);
    return await result.getRowObjectsJson().finally(() => result.closeSync());
  } finally {
    connection.closeSync();
    instance.closeSync();
  }
}

export function duckdbEngine() {
  return {
    name: "DuckDB",
    test,
    lacksSavepoints: true,
    writesWaitForReads: true,
    async create(script) {
      const file = join(project(), "a b.duckdb");
      const [url, query] = [`duckdb:${file}`, (text) => runInDuckDb(file, text)];
      await query(script);
      return { url, readerUrl: url, query, run: query };
    },
    missingUrl: async () => "duckdb:none.db",
    sql: {
      bytes: ["blob", "'\\x01\\x02'"],
      json: ["json", { a: [1] }],
      among: (list) => `= any(${list})`,
      hiddenWrite: "with gone as (delete from t returning id) select * from gone",
      comment: "comment on table t is 'Things'; comment on column t.name is 'Its name'",
      escapes: (file) => [
        `copy t to '${file}'`,
        `attach '${file}' as other`,
        `export database '${file}'`,
        `from read_text('${file}')`,
        "explain analyze delete from t",
        "create temp table u (a int)",
        "install httpfs",
        "set enable_external_access = true",
      ],
    },
  };
}

/** The engines that a file's tests run on. */
export const engines = () => [sqliteEngine(), postgresEngine(), mariadbEngine(), duckdbEngine()];
