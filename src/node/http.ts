import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { getRequestListener } from "@hono/node-server";
import { codeOf, UserError } from "../util/errors.js";
import { Roster } from "../util/roster.js";
import type { Endpoint } from "./endpoint.js";
import type { Listener } from "./run.js";

/**
 * This exceeds the idle timeout of common load balancers, which could otherwise reuse a connection just as it is
 * closed.
 */
const KEEP_ALIVE_MS = 75_000;
const SETTLE_MS = 50;

interface Options {
  host: string;
  port: number;
  grace(): number;
}

/**
 * Starts the requests that arrive in one turn of the event loop together. They then take each step side by side, while
 * its code is in the processor's cache, and share Node's lists of timers.
 */
function inTurns(fetch: Endpoint["fetch"]): Endpoint["fetch"] {
  let turn: Promise<void> | undefined;
  return (request) => {
    turn ??= nextTurn().then(() => {
      turn = undefined;
    });
    return turn.then(() => fetch(request));
  };
}

/** Serves an endpoint on a port. When stopped, it accepts no new connections and lets running requests finish. */
export async function listen(
  endpoint: Endpoint,
  { host, port, grace }: Options,
): Promise<Listener & { origin: string }> {
  const handle = getRequestListener(inTurns(endpoint.fetch));
  const unanswered = new Roster<ServerResponse>();
  let accepted = 0;
  let stopping = false;
  const server = createServer({ keepAliveTimeout: KEEP_ALIVE_MS }, (request, response) => {
    if (stopping) response.shouldKeepAlive = false;
    const isEndless = request.method === "GET" || request.headers["mcp-method"] === "subscriptions/listen";
    const place = isEndless ? undefined : unanswered.add(response);
    if (place) response.once("close", () => unanswered.remove(place));
    void handle(request, response);
  }).on("connection", () => accepted++);

  await once(server.listen(port, host), "listening").catch((error) => {
    const why = codeOf(error) === "EADDRINUSE" ? "it is in use" : error.message;
    throw new UserError(`Cannot listen on ${host}:${port}: ${why}. Choose another with --port or --host.`);
  });

  async function drain(): Promise<void> {
    const deadline = Date.now() + grace();
    for (const response of unanswered.items()) response.shouldKeepAlive = false;
    // Closing the server resets connections that are still in the kernel's queue, so they are accepted first.
    for (let seen = -1, turns = 0; seen !== accepted && turns < 1000; turns++) {
      seen = accepted;
      await nextTurn();
      await nextTurn();
    }
    server.close();
    do await sleep(SETTLE_MS);
    while ((unanswered.size > 0 || endpoint.isCalling()) && Date.now() < deadline);
    await endpoint.close();
    await sleep(SETTLE_MS);
    server.closeAllConnections();
  }

  let stop = () => {};
  const stopped = new Promise<void>((resolve) => {
    stop = resolve;
  }).then(drain);
  return {
    origin: `http://${host.includes(":") ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`,
    stopped,
    stop() {
      stopping = true;
      stop();
      return stopped;
    },
  };
}
