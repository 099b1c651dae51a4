import {
  CLIENT_CAPABILITIES_META_KEY,
  CLIENT_INFO_META_KEY,
  type Notification,
  Server,
  type ServerContext,
  SUPPORTED_PROTOCOL_VERSIONS,
} from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import type { App } from "../app/app.js";
import type { Requester } from "../app/call.js";
import type { Dict } from "../util/json.js";
import { CAPABILITIES, notificationOf, progressSender, UNUSED_VALIDATOR } from "./both-eras.js";
import type { Channel } from "./channel.js";
import { calledBy, DirectTransport } from "./direct-transport.js";
import { type Id, type Message, MODERN_REVISION, REMOVED_IN_NEW_ERA } from "./message.js";
import { toResult } from "./results.js";

// Revision 2026-07-28, on SDK 2.x.

/** A schema that accepts any params. `screen` has checked them, and the SDK checks those of a tool call again. */
const SCREENED = {
  params: { "~standard": { version: 1, vendor: "toolsheet", validate: (value: unknown) => ({ value }) } },
} as const;

const VERSIONS = [...SUPPORTED_PROTOCOL_VERSIONS, MODERN_REVISION];

function requesterOf({ mcpReq }: ServerContext): Requester {
  const envelope = mcpReq.envelope as Dict<Dict> | undefined;
  const name = envelope?.[CLIENT_INFO_META_KEY]?.name;
  return {
    client: typeof name === "string" ? name : undefined,
    signal: mcpReq.signal,
    capabilities: envelope?.[CLIENT_CAPABILITIES_META_KEY],
    state: mcpReq.requestState<string>(),
    answers: mcpReq.inputResponses,
    progress: progressSender(mcpReq._meta, (notification: Notification) => mcpReq.notify(notification).catch(() => {})),
    log: (level, data) => void mcpReq.log(level, data).catch(() => {}),
  };
}

/**
 * `knownOf` gives what the transport knows of a request's sender. A server that lives for one request needs a handler
 * `only` for that request's method.
 */
export function createModernServer(app: App, knownOf: (id: Id) => Requester | undefined, only?: string | null): Server {
  const { info, instructions } = app.manifest.server;
  const server = new Server(info, {
    capabilities: { ...CAPABILITIES, extensions: app.extensions },
    instructions,
    jsonSchemaValidator: UNUSED_VALIDATOR,
    supportedProtocolVersions: VERSIONS,
  });
  for (const method of Object.keys(app.current.routers)) {
    if ((only && method !== only) || REMOVED_IN_NEW_ERA.includes(method)) continue;
    server.setRequestHandler(method, SCREENED, async (params, context) => {
      const requester = Object.assign(requesterOf(context), knownOf(context.mcpReq.id));
      return toResult(method, await app.request(method, params as Dict, requester), "modern");
    });
  }
  return server;
}

/** Serves one client over a transport that stays open. The SDK sends each event only to those who listen for it. */
export async function connectModern(
  app: App,
  transport: Channel,
  known: Requester,
): Promise<{ close(): Promise<void> }> {
  const factory = () => {
    const server = createModernServer(app, () => known);
    server.onclose = app.store.events.listen(
      (event) => void server.notification(notificationOf(event)).catch(() => {}),
    );
    return server;
  };
  const served = serveStdio(factory, { transport, legacy: "reject" });
  const closeCalls = divertCalls(transport, () => createModernServer(app, () => known));
  return { close: () => served.close().then(closeCalls) };
}

/**
 * `serveStdio` parses each message six more times than a `Server` does. So once it has seen a call, which fixes its
 * era, the others go to a server of their own. Gives the function that closes that server.
 */
function divertCalls(channel: Channel, createServer: () => Server): () => Promise<void> {
  const serve = channel.onmessage;
  let connecting: Promise<void> | undefined;
  let direct: DirectTransport | undefined;
  /** `serveStdio` queues messages until the end of the turn at most, and a call must not overtake a subscription. */
  let queued = 0;
  async function connect(): Promise<void> {
    direct = await DirectTransport.connect(createServer(), (message) => void channel.send(message));
  }
  channel.onmessage = (message: Message) => {
    const isCall = calledBy(message) !== undefined;
    if (isCall && queued === 0 && direct?.deliver(message)) return;
    if (message.method === "notifications/cancelled") direct?.deliver(message);
    serve?.(message);
    if (isCall) connecting ??= connect();
    else {
      queued++;
      setImmediate(() => queued--);
    }
  };
  return async () => {
    await connecting;
    await direct?.close();
  };
}
