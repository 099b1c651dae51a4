import { execFile, execFileSync, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { inject, onTestFinished } from "vitest";
import { project } from "./project.js";

const DEBIAN_POSTGRES = "/usr/lib/postgresql";

export function findProgram(name) {
  const postgres = existsSync(DEBIAN_POSTGRES)
    ? readdirSync(DEBIAN_POSTGRES).map((version) => join(DEBIAN_POSTGRES, version, "bin"))
    : [];
  return [...process.env.PATH.split(delimiter), "/usr/sbin", ...postgres]
    .map((folder) => join(folder, name))
    .find(existsSync);
}

const PORTS_PER_WORKER = 2000;
const FIRST_PORT = 20_000 + (Number(process.env.VITEST_POOL_ID ?? 0) % 6) * PORTS_PER_WORKER;
let portsTaken = process.pid;

/**
 * A port that stays free until the test uses it. One from `listen(0)` could go to the next server that asks for any
 * port, so each worker has a range of its own, below those that the system hands out.
 */
export async function freePort() {
  for (let tries = 0; tries < PORTS_PER_WORKER; tries++) {
    const port = FIRST_PORT + (portsTaken++ % PORTS_PER_WORKER);
    const server = createServer().listen(port, "127.0.0.1");
    if (!(await once(server, "listening").catch(() => false))) continue;
    await once(server.close(), "close");
    return port;
  }
  throw new Error(`No port is free from ${FIRST_PORT} on.`);
}

export async function untilListening(port) {
  for (let tries = 0; tries < 600; tries++) {
    const socket = connect(port, "127.0.0.1");
    const isUp = await once(socket, "connect").catch(() => false);
    socket.destroy();
    if (isUp) return;
    await sleep(50);
  }
  throw new Error(`Nothing listens on port ${port}.`);
}

/** A loopback HTTP server for one test. It keeps each request, with its body. */
export async function mockServer(answer) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const { method, url, headers } = request;
    const seen = { method, url, headers, body: Buffer.concat(await request.toArray()).toString() };
    requests.push(seen);
    answer(seen, response);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return { requests, url: `http://127.0.0.1:${server.address().port}` };
}

/** The URL of the run's one "postgres" or "mariadb" server, and a name that no other database or role there has. */
export async function sharedServer(kind) {
  const address = inject("sharedServers");
  if (!address) throw new Error(`A unit test cannot use ${kind}. Take ".unit" out of the file's name.`);
  const response = await fetch(`${address}/${kind}`);
  const text = await response.text();
  if (!response.ok) throw new Error(`The shared ${kind} did not start: ${text}`);
  return { url: text, name: `t${randomBytes(6).toString("hex")}` };
}

/** Gives a function that ends a child. An interrupted run skips its teardown, so the child is also ended at exit. */
export function killer(child, signal) {
  const closed = once(child, "close");
  const kill = () => {
    process.off("exit", kill);
    child.kill(signal);
    return closed;
  };
  process.on("exit", kill);
  return kill;
}

/** Runs statements on a new connection. */
export async function queryPostgres(url, text) {
  const client = new (await import("pg")).Client(url);
  await client.connect();
  return (await client.query(text).finally(() => client.end())).rows;
}

/**
 * A new cluster in a temporary folder, for a test that reconfigures, pauses or kills it. Any other test takes a
 * `postgresDatabase`. PostgreSQL will not run as root.
 */
export async function startPostgres() {
  const folder = mkdtempSync(join(tmpdir(), "toolsheet-postgres-"));
  const idOf = (flag) => Number(execFileSync("id", [flag, "postgres"]));
  const options = { cwd: folder, stdio: "ignore", ...(process.getuid() === 0 && { uid: idOf("-u"), gid: idOf("-g") }) };
  if (options.uid) chownSync(folder, options.uid, options.gid);
  const settings = ["-D", folder, "-U", "test", "-A", "trust", "-E", "UTF8", "--no-sync"];
  await promisify(execFile)(findProgram("initdb"), settings, options);
  const port = await freePort();
  const child = spawn(
    findProgram("postgres"),
    ["-D", folder, "-p", port, "-h", "127.0.0.1", "-k", folder, "-F", "-c", "timezone=UTC"],
    options,
  );
  const kill = killer(child, "SIGQUIT");
  const url = `postgres://test@127.0.0.1:${port}/postgres`;
  const query = (text) => queryPostgres(url, text);
  await untilListening(port);
  while (!(await query("select 1").catch(() => false))) await sleep(50);
  async function stop() {
    await kill();
    rmSync(folder, { recursive: true });
  }
  return { url, query, stop };
}

/** Runs a server program for one test. `stop` ends it, `start` runs it again, and `pause` freezes it during some work. */
export async function daemon(name, args, port, onFinished = onTestFinished) {
  let child;
  const start = () => {
    child = spawn(findProgram(name), args, { stdio: "ignore" });
    return untilListening(port);
  };
  const stop = async (signal = "SIGTERM") => child.kill("SIGCONT") && child.kill(signal) && once(child, "close");
  const pause = (during) => {
    child.kill("SIGSTOP");
    return during().finally(() => child.kill("SIGCONT"));
  };
  onFinished(() => stop());
  await start();
  return { start, stop, pause };
}

/** A test that runs concurrently with others passes its own `onTestFinished`. */
export async function startRedis(args = [], onFinished = onTestFinished) {
  const port = await freePort();
  const common = ["--port", port, "--bind", "127.0.0.1", "--save", "", "--dir", project()];
  return {
    port,
    url: `redis://127.0.0.1:${port}`,
    ...(await daemon("redis-server", [...common, ...args], port, onFinished)),
  };
}

/** `site` is what goes inside nginx's `http` block. */
export function startNginx(site, port) {
  const paths = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
    .map((kind) => `${kind}_temp_path ${kind};`)
    .join("\n");
  const folder = project({
    "nginx.conf": `daemon off; master_process off; pid pid; events {}\nhttp { access_log off;\n${paths}\n${site} }`,
  });
  return daemon("nginx", ["-p", folder, "-c", "nginx.conf", "-e", "stderr"], port);
}
