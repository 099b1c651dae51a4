// Opens a connection as libpq does: each host in turn, with and without TLS as the mode allows.

import { userInfo } from "node:os";
import pg from "pg";
import { messageOf } from "../../../util/errors.js";
import { attemptsOf, tlsOptions } from "./tls.js";
import { readUrl, type Settings, type Target } from "./url.js";

const DEFAULT_CONNECT_SECONDS = 10;
/** The server is starting or stopping, so another host may do. */
const CANNOT_CONNECT_NOW = "57P03";
const IS_READ_ONLY = "current_setting('transaction_read_only')::boolean";
const SUITS: Record<string, string> = {
  any: "true",
  "read-write": `not ${IS_READ_ONLY}`,
  "read-only": IS_READ_ONLY,
  primary: "not pg_is_in_recovery()",
  standby: "pg_is_in_recovery()",
};

export interface Connected {
  client: pg.Client;
  target: Target;
  /** What a request to cancel must quote. */
  key: { processID: number; secretKey: number };
  /** Whether a pooler such as PgBouncer stands before the server. */
  isProxied: boolean;
}

/** The host is not one to use, with TLS or without. */
class UnsuitableError extends Error {}

/** The driver binds the channel when it can, but never insists. Returns a check to run once it has connected. */
function requireChannelBinding({ connection }: pg.Client, isTls: boolean): () => void {
  const refusal = new Error("channel_binding=require, but the server did not offer it");
  let isBound = false;
  let isProven = false;
  const refuse = () => connection.stream.destroy(refusal);
  connection.on("authenticationCleartextPassword", refuse).on("authenticationMD5Password", refuse);
  connection.on("authenticationSASL", ({ mechanisms }: { mechanisms: string[] }) => {
    isBound = isTls && mechanisms.includes("SCRAM-SHA-256-PLUS");
    if (!isBound) refuse();
  });
  connection.on("authenticationSASLFinal", () => {
    isProven = isBound;
  });
  return () => {
    if (!isProven) throw refusal;
  };
}

async function attempt(
  settings: Settings,
  target: Target,
  ssl: pg.ClientConfig["ssl"],
  wanted: string,
  signal: AbortSignal,
): Promise<Connected> {
  const user = settings.user ?? userInfo().username;
  const applicationName = settings.application_name ?? settings.fallback_application_name ?? "toolsheet";
  const client = new pg.Client({
    host: target.address,
    port: target.port,
    user,
    password: settings.password,
    database: settings.dbname ?? user,
    options: settings.options,
    application_name: applicationName,
    statement_timeout: Number(settings.statement_timeout),
    lock_timeout: Number(settings.lock_timeout),
    idle_in_transaction_session_timeout: Number(settings.idle_in_transaction_session_timeout),
    ssl,
    sslnegotiation: ssl && settings.sslnegotiation === "direct" ? "direct" : "postgres",
    enableChannelBinding: Boolean(ssl) && settings.channel_binding !== "disable",
    keepAlive: true,
  });
  // Whatever is under way fails by itself.
  client.on("error", () => {});
  const { connection } = client;
  let key = { processID: 0, secretKey: 0 };
  connection.once("backendKeyData", (message: Connected["key"]) => {
    key = message;
  });
  const checkBinding = settings.channel_binding === "require" ? requireChannelBinding(client, Boolean(ssl)) : undefined;
  const seconds = Number(settings.connect_timeout ?? DEFAULT_CONNECT_SECONDS);
  const giveUp = () => connection.stream.destroy(new UnsuitableError(`no answer in ${seconds} s (connect_timeout)`));
  const timer = seconds > 0 ? setTimeout(giveUp, seconds * 1000) : undefined;
  signal.addEventListener("abort", giveUp);
  try {
    await client.connect();
    checkBinding?.();
    // A pooler can make this query wait for a free server, which only the call's own timeout should limit.
    clearTimeout(timer);
    const { rows } = await client.query(`select pg_backend_pid() as pid, ${SUITS[wanted]} as suits`);
    if (!rows[0].suits) throw new UnsuitableError(`the server is not ${wanted} (target_session_attrs)`);
    return { client, target, key, isProxied: rows[0].pid !== key.processID };
  } catch (error) {
    connection.stream.destroy();
    throw error;
  } finally {
    clearTimeout(timer);
    signal.removeEventListener("abort", giveUp);
  }
}

function isUnreachable(error: unknown): boolean {
  const { code, syscall } = error as NodeJS.ErrnoException;
  if (error instanceof UnsuitableError || error instanceof AggregateError) return true;
  return code === CANNOT_CONNECT_NOW || syscall === "connect" || syscall === "getaddrinfo";
}

export async function connect(url: string, root: string, signal: AbortSignal): Promise<Connected> {
  const { settings, targets } = readUrl(url);
  const { target_session_attrs: asked = "any" } = settings;
  const reasons = new Set<string>();
  const failure = () => new Error([...reasons].join("; "));
  for (const wanted of asked === "prefer-standby" ? ["standby", "any"] : [asked]) {
    for (const target of targets) {
      let isRefused = true;
      for (const isTls of attemptsOf(settings, target)) {
        signal.throwIfAborted();
        try {
          return await attempt(settings, target, isTls && tlsOptions(settings, target, root), wanted, signal);
        } catch (error) {
          reasons.add(messageOf(error));
          isRefused = !isUnreachable(error);
          if (!isRefused) break;
        }
      }
      // A host that answers and refuses us ends the search, as it does in libpq.
      if (isRefused) throw failure();
    }
  }
  throw failure();
}
