// Opens a connection, with TLS as the `mysql` client would use it.

import { once } from "node:events";
import { readFileSync } from "node:fs";
import { connect as connectSocket } from "node:net";
import { resolve } from "node:path";
import { Duplex } from "node:stream";
import mysql, { type Connection, type ConnectionOptions } from "mysql2";
import { readUrl, type Target } from "./url.js";

const DEFAULT_CONNECT_SECONDS = 10;

export interface Connected {
  connection: Connection;
  /** What the driver reads and writes. It emits `received` with the size of each chunk, under TLS too. */
  wire: Duplex;
}

/** TLS would take a plain socket over, and hide how much of a row has arrived. */
function openWire({ host, port, options }: Target, root: string): Duplex {
  const socket = options.socket
    ? connectSocket(resolve(root, options.socket))
    : connectSocket({ host, port, noDelay: true, keepAlive: true });
  let isHeld = false;
  const wire = new Duplex({
    read: () => void (isHeld || socket.resume()),
    write: (chunk, _, done) => void socket.write(chunk, done),
    final: (done) => void socket.end(done),
    destroy(error, done) {
      socket.destroy();
      // A refused certificate must be reported before the closing that it causes.
      setImmediate(done, error);
    },
  });
  socket.on("data", (chunk) => {
    wire.emit("received", chunk.length);
    if (!wire.push(chunk)) socket.pause();
  });
  wire.on("hold", (held: boolean) => {
    isHeld = held;
    socket[held ? "pause" : "resume"]();
  });
  socket.on("error", (error) => wire.destroy(error)).on("close", () => wire.destroy());
  // The driver gives TLS no name for an IP address. Node then takes the socket's, or else checks for "localhost".
  return Object.assign(wire, { _host: host });
}

const isOn = (flag = "off") => /^(|1|true|on)$/i.test(flag);

/** The files are read for each connection, so that a renewed certificate needs no restart. */
function securityOf({ mode, options }: Target, root: string): ConnectionOptions {
  const read = (file?: string) => (file ? readFileSync(resolve(root, file), "utf8") : undefined);
  const isVerified = mode.startsWith("VERIFY_");
  const isPlain = mode === "DISABLED" || (mode === "PREFERRED" && options.socket);
  return {
    allowPublicKeyRetrieval: isOn(options["get-server-public-key"]),
    enableCleartextPlugin: isOn(options["enable-cleartext-plugin"]) && (!isPlain || Boolean(options.socket)),
    serverPublicKey: read(options["server-public-key-path"]),
    ssl: isPlain
      ? undefined
      : {
          ...(isVerified && { ca: read(options["ssl-ca"]), crl: read(options["ssl-crl"]) }),
          cert: read(options["ssl-cert"]),
          key: read(options["ssl-key"]),
          rejectUnauthorized: isVerified,
          verifyIdentity: mode === "VERIFY_IDENTITY",
        },
  };
}

async function attempt(target: Target, root: string, signal: AbortSignal): Promise<Connected> {
  signal.throwIfAborted();
  const { host, port, user, password, database, options } = target;
  const security = securityOf(target, root);
  const wire = openWire(target, root);
  try {
    const connection = mysql.createConnection({
      ...{ host, port, user, password, database, socketPath: options.socket, stream: wire, ...security },
      connectTimeout: Number(options["connect-timeout"] ?? DEFAULT_CONNECT_SECONDS) * 1000,
      connectAttributes: { program_name: "toolsheet" },
      // The server may ask for no file of ours, and reads names as it does for the `mysql` client.
      flags: ["-LOCAL_FILES", "-IGNORE_SPACE"],
      // With the default of most servers, a session needs no `set names` after each reset.
      charset: "UTF8MB4_GENERAL_CI",
      rowsAsArray: true,
      supportBigNumbers: true,
      bigNumberStrings: true,
      dateStrings: true,
      jsonStrings: true,
      trace: false,
    });
    // Whatever is under way fails by itself.
    connection.on("error", () => {});
    await once(connection, "connect", { signal });
    return { connection, wire };
  } catch (error) {
    wire.destroy();
    throw error;
  }
}

const NEEDS_KEY =
  "without TLS, the password needs the server's key. Use TLS, server-public-key-path=FILE or get-server-public-key=true";
const NEEDS_CLEARTEXT =
  "the server asks for the password as plain text. That is sent only with enable-cleartext-plugin=true, over TLS or a socket";

export async function connect(url: string, root: string, signal: AbortSignal): Promise<Connected> {
  const target = readUrl(url);
  return attempt(target, root, signal)
    .catch((error) => {
      if (target.mode !== "PREFERRED" || error.code !== "HANDSHAKE_NO_SSL_SUPPORT") throw error;
      return attempt({ ...target, mode: "DISABLED" }, root, signal);
    })
    .catch((error) => {
      // The driver's advice names options that a URL does not have.
      if (error.code === "MYSQL_CLEAR_PASSWORD_NOT_ENABLED") throw new Error(NEEDS_CLEARTEXT);
      throw /allowPublicKeyRetrieval/.test(error.message) ? new Error(NEEDS_KEY) : error;
    });
}
