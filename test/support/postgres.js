import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, chownSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { onTestFinished } from "vitest";
import { findProgram, freePort, queryPostgres, sharedServer, untilListening } from "./servers.js";

/**
 * A new database on the run's shared server. `name` is also that of its owner, a superuser, and `reader` is a role with
 * no rights yet. Roles and views such as pg_stat_activity span the server, so a test starts the name of any other role
 * with `name`, and looks only at rows of `current_database()`.
 */
export async function postgresDatabase() {
  const { url: server, name } = await sharedServer("postgres");
  const reader = `${name}_reader`;
  await queryPostgres(server, `create user ${name} superuser; create user ${reader}`);
  await queryPostgres(server, `create database ${name} owner ${name}`);
  const urlOf = (user) => `postgres://${user}@${new URL(server).host}/${name}`;
  return {
    name,
    reader,
    url: urlOf(name),
    urlOf,
    query: (text) => queryPostgres(urlOf(name), text),
    drop: () => queryPostgres(server, `drop database ${name} with (force)`),
  };
}

/** Writes NAME.pem and NAME.key in `folder`. The certificate is signed by `issuer`, or else by itself. */
export function makeCertificate(folder, name, { commonName = name, altName, issuer } = {}) {
  const args = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -keyout ${name}.key -out ${name}.pem`;
  const signing = issuer ? ["-CA", `${issuer}.pem`, "-CAkey", `${issuer}.key`] : [];
  const names = altName ? ["-addext", `subjectAltName=${altName}`] : [];
  execFileSync("openssl", [...args.split(" "), "-subj", `/CN=${commonName}`, ...signing, ...names], {
    cwd: folder,
    stdio: "ignore",
  });
}

/** Gives a running server the certificate NAME from `folder`, or no TLS, and these lines of pg_hba.conf. */
export async function configure(postgres, folder, name, rules) {
  const [{ data, loaded }] = await postgres.query(
    "select current_setting('data_directory') as data, pg_conf_load_time()::text as loaded",
  );
  const { uid, gid } = statSync(data);
  const copies = name ? { "server.crt": `${name}.pem`, "server.key": `${name}.key`, "ca.crt": "ca.pem" } : {};
  for (const [file, source] of Object.entries(copies)) {
    writeFileSync(join(data, file), readFileSync(join(folder, source)), { mode: 0o600 });
    chownSync(join(data, file), uid, gid);
  }
  writeFileSync(join(data, "pg_hba.conf"), `${rules.join("\n")}\nhost all all 127.0.0.1/32 trust\nlocal all all trust`);
  writeFileSync(join(data, "postgresql.auto.conf"), name ? "ssl = on\nssl_ca_file = 'ca.crt'" : "");
  await postgres.query("select pg_reload_conf()");
  while ((await postgres.query("select pg_conf_load_time()::text as at"))[0].at === loaded) await sleep(20);
  return data;
}

/** A PgBouncer for one test, with a single server for each database, so that every client shares it. Gives its URL. */
export async function startPgBouncer(postgres, mode, connectQuery) {
  const [folder, port] = [mkdtempSync(join(tmpdir(), "toolsheet-pgbouncer-")), await freePort()];
  const target = new URL(postgres.url);
  const setup = connectQuery ? ` connect_query='${connectQuery}'` : "";
  chmodSync(folder, 0o755);
  writeFileSync(
    join(folder, "a.ini"),
    `[databases]\n* = host=127.0.0.1 port=${target.port} user=${target.username}${setup}\n[pgbouncer]\nlisten_addr = 127.0.0.1
listen_port = ${port}\nunix_socket_dir =\nauth_type = any\npool_mode = ${mode}\ndefault_pool_size = 1\n`,
  );
  // PgBouncer will not run as root.
  const user = process.getuid() === 0 ? ["-u", "postgres"] : [];
  const child = spawn(findProgram("pgbouncer"), [...user, join(folder, "a.ini")], { stdio: "ignore" });
  const closed = once(child, "close");
  onTestFinished(async () => {
    child.kill("SIGKILL");
    await closed;
    rmSync(folder, { recursive: true });
  });
  await untilListening(port);
  return `postgres://${target.username}@127.0.0.1:${port}${target.pathname}`;
}

/**
 * Stands between a client and the server, for one test. `sent` lists what clients wrote. After the client has written
 * `cutAfter`, the server's next bytes are cut down to `keep` of them, and the connection is closed.
 */
export async function startRelay(postgres) {
  const { username, port, pathname } = new URL(postgres.url);
  const relay = { sent: [], cutAfter: undefined, keep: 0 };
  const server = createServer((client) => {
    const upstream = connect(port, "127.0.0.1");
    let isDoomed = false;
    client.on("data", (chunk) => {
      relay.sent.push(chunk.toString("latin1"));
      isDoomed ||= relay.cutAfter !== undefined && chunk.includes(relay.cutAfter);
      upstream.write(chunk);
    });
    upstream.on("data", (chunk) => {
      if (!isDoomed) client.write(chunk);
      else if (client.writable) client.end(chunk.subarray(0, relay.keep));
    });
    client.on("error", () => {}).on("close", () => upstream.destroy());
    upstream.on("error", () => {}).on("close", () => client.end());
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close());
  const url = `postgres://${username}@127.0.0.1:${server.address().port}${pathname}?sslmode=disable`;
  return Object.assign(relay, { url });
}
