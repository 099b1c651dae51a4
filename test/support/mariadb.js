import { execFile, spawn } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir, userInfo } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import mysql from "mysql2/promise";
import { afterAll } from "vitest";
import { needs } from "./needs.js";
import { findProgram, freePort, killer, sharedServer } from "./servers.js";

/** The path of a `mysqld`, to run the same tests on MySQL itself. */
export const MYSQLD = process.env.TOOLSHEET_MYSQLD;
export const HAS_MARIADB = MYSQLD ?? findProgram("mariadbd");
export const mariadbTest = needs(HAS_MARIADB, "MariaDB");

const recreating = (name) =>
  `drop database if exists ${name}; create database ${name} character set utf8mb4; use ${name}`;

/**
 * A new server in a temporary folder, for a test that reconfigures, pauses or kills it. Any other test takes a
 * `mariadbEngine`. `query` runs any number of statements as root, in the database `app`.
 */
export async function startMariadb(args = []) {
  const folder = mkdtempSync(join(tmpdir(), "toolsheet-mariadb-"));
  const [port, socket] = [await freePort(), join(folder, "socket")];
  const common = ["--no-defaults", `--datadir=${folder}/data`, `--user=${userInfo().username}`, `--tmpdir=${folder}`];
  const small = ["--innodb-buffer-pool-size=16M", "--innodb-flush-log-at-trx-commit=0", "--innodb-log-file-size=8M"];
  const [installer, ...setup] = MYSQLD
    ? [MYSQLD, "--initialize-insecure"]
    : [findProgram("mariadb-install-db"), "--auth-root-authentication-method=normal", "--skip-test-db", ...small];
  await promisify(execFile)(installer, [...common, ...setup]);
  // MySQL keeps files from every user by default, which would hide whether toolsheet does.
  const own = MYSQLD ? ["--mysqlx=off", "--skip-log-bin", "--secure-file-priv="] : small;
  const child = spawn(
    MYSQLD ?? findProgram("mariadbd"),
    [...common, ...own, `--port=${port}`, "--bind-address=127.0.0.1", `--socket=${socket}`, ...args],
    { stdio: "ignore" },
  );
  const kill = killer(child, "SIGKILL");
  const connect = () => mysql.createConnection({ socketPath: socket, user: "root", multipleStatements: true });
  let root;
  for (let tries = 1; !root; tries++) {
    root = await connect().catch(async (error) => {
      if (tries < 1200 && child.exitCode === null) return sleep(50);
      await kill();
      throw error;
    });
  }
  const query = async (text) => (await root.query(text))[0];
  const recreate = () => query(recreating("app"));
  await recreate();
  async function stop() {
    root.destroy();
    await kill();
    rmSync(folder, { recursive: true });
  }
  const urlOf = (credentials) => `mysql://${credentials}@127.0.0.1:${port}/app`;
  return { url: urlOf("root"), urlOf, port, socket, query, recreate, stop };
}

const DIGITS = `(${Array.from({ length: 10 }, (_, digit) => `select ${digit} as d`).join(" union all ")})`;
/**
 * A table `n` of very many numbers. Both servers build a recursive one whole, and stop at 1,000 rounds. The hint keeps
 * MySQL from building most of this one for a hash join.
 */
export const COUNTING = `with digit as ${DIGITS}, n as (select /*+ no_bnl() */ a.d + l.d as x from ${[..."abcdefghijkl"].map((name) => `digit ${name}`).join()})`;

/** A new database on the run's shared server. `name` is also that of its owner, who has every right. */
async function mariadbDatabase() {
  const { url: server, name } = await sharedServer("mariadb");
  const reader = `${name}_reader`;
  const root = await mysql.createConnection({ uri: server, multipleStatements: true });
  const query = async (text) => (await root.query(text))[0];
  // The reader may write, so that it is the read-only session that refuses.
  await query(`create user ${name}, ${reader};
    grant all on *.* to ${name} with grant option; grant all on ${name}.* to ${reader}`);
  const urlOf = (user) => `mysql://${user}@${new URL(server).host}/${name}`;
  async function drop() {
    // A statement that a failed test left running would go on for the rest of the run.
    await query(`drop user ${name}, ${reader}`);
    const left = await query(`select id from information_schema.processlist where user in ('${name}', '${reader}')`);
    await Promise.allSettled(left.map(({ id }) => query(`kill ${id}`)));
    await query(`drop database ${name}`).finally(() => root.destroy());
  }
  return { name, reader, urlOf, query, drop };
}

export function mariadbEngine() {
  let database;
  afterAll(() => database?.drop());
  return {
    name: "MariaDB",
    test: mariadbTest,
    async create(script) {
      database ??= await mariadbDatabase();
      const { name, reader, urlOf, query } = database;
      await query(recreating(name));
      await query(script);
      return { name, reader, url: urlOf(name), readerUrl: urlOf(reader), query, run: query };
    },
    missingUrl: async () => `mariadb://root@127.0.0.1:${await freePort()}/none`,
    running: () =>
      database.query(
        "select info from information_schema.processlist where db = database() and info like 'with digit%'",
      ),
    sql: {
      bytes: ["blob", "x'0102'"],
      json: ["json", { a: [1] }],
      among: (list) => `in (select id from json_table(${list}, '$[*]' columns (id bigint path '$')) as list)`,
      hiddenWrite: "select * from t for update",
      comment: "alter table t comment 'Things', modify name text comment 'Its name'",
      counting: COUNTING,
      escapes: (file) => [
        `select * from t into outfile '${file}'`,
        `select 1 into dumpfile '${file}'`,
        `select 1 /*! into outfile '${file}' */`,
        `select load_file('${file}')`,
        `load data local infile '${file}' into table t`,
        "set session transaction read write",
        "set statement tx_read_only = 0 for delete from t",
        "begin not atomic set tx_read_only = 0; commit; delete from t; end",
        "execute immediate 'delete from t'",
        "/*!50000 delete from t where 1 in (*/ select 1 /*!50000 ) */",
        "# select\ndelete from t",
        "analyze delete from t",
        "with x as (select 1) delete from t",
        "create temporary table u (a int)",
        "truncate t",
        "set password = 'changed'",
        "set role none",
      ],
    },
  };
}
