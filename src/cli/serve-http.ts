import type { App } from "../app/app.js";
import { variableReader } from "../app/env.js";
import { authOf, keyWarnings } from "../node/auth/settings.js";
import { createEndpoint, whyUnserved } from "../node/endpoint.js";
import { listen } from "../node/http.js";
import type { Listener } from "../node/run.js";
import { UsageError } from "../util/errors.js";
import { isLoopback } from "../util/secure-url.js";

export interface HttpOptions {
  port?: number;
  host?: string;
  allowHost?: string[];
  allowOrigin?: string[];
  allowUnauthenticated?: boolean;
  stateless?: boolean;
}

const GIVEN_UP =
  "--stateless: clients older than 2026-07-28 get no questions, so a call that needs `confirm` or an answer fails. " +
  "They also get no change notices or subscriptions, and cannot cancel a call or set a log level";
const NO_STATE_KEY =
  "give every replica the same TOOLSHEET_STATE_KEY, or a newer client's answer is taken only by the one that asked";
const UNREAD_REDIS =
  "TOOLSHEET_REDIS is not read from the env file. Set it in the process's environment, or pass --redis";

export async function serveHttp(app: App, options: HttpOptions): Promise<Listener> {
  const { host = "127.0.0.1", port = 3000, allowHost = [], allowOrigin, stateless } = options;
  const isPrivate = isLoopback(host) && allowHost.length === 0 && !allowOrigin?.length;
  const unshared = whyUnserved(app.current, isPrivate);
  if (unshared) throw new UsageError(unshared);
  const auth = authOf(app.current);
  // With `--allow-host` there is a proxy in front, so a reload that loses `auth` would let everybody in.
  const isExposed = !isLoopback(host) || (auth !== undefined && allowHost.length > 0);
  const requiresAuth = isExposed && !options.allowUnauthenticated;
  if (!auth && requiresAuth) {
    throw new UsageError(
      `Anyone who can reach ${host} could call every tool. Add \`auth:\` to the manifest, or pass --allow-unauthenticated.`,
    );
  }
  const allowed = { allowHosts: [host, ...allowHost], allowOrigins: allowOrigin };
  const endpoint = createEndpoint(app, { ...allowed, stateless }, { requiresAuth, isPrivate });
  const listener = await listen(endpoint, { host, port, grace: () => app.manifest.server.grace });
  for (const warning of auth ? keyWarnings(auth) : []) console.error(`toolsheet: ${warning}`);
  if (!app.store.redis && (await variableReader(app.manifest, {}))("TOOLSHEET_REDIS"))
    console.error(`toolsheet: ${UNREAD_REDIS}`);
  if (stateless) console.error(`toolsheet: ${GIVEN_UP}`);
  if (stateless && !app.current.seal.isShared) console.error(`toolsheet: ${NO_STATE_KEY}`);
  console.error(`toolsheet: serving ${listener.origin}/mcp`);
  return listener;
}
