import type { App } from "../app/app.js";
import { type Caller, mayUse, type Requester } from "../app/call.js";
import { whyNotShared } from "../app/login.js";
import { RequestHeaders } from "../app/request-headers.js";
import type { Version } from "../app/version.js";
import { NO_BATCHES } from "../mcp/batch.js";
import { mayFollow, urisToListenFor } from "../mcp/both-eras.js";
import { decode, tooLarge } from "../mcp/decode.js";
import { isStream } from "../mcp/event-stream.js";
import { acceptsStream, joinAnswers, keepOpen, refusal } from "../mcp/http-answers.js";
import { legacyEndpoint } from "../mcp/legacy-http.js";
import { statelessEndpoint } from "../mcp/legacy-stateless.js";
import type { Message } from "../mcp/message.js";
import { isLegacy, modernEndpoint } from "../mcp/modern-http.js";
import type { Screened } from "../mcp/screen.js";
import { readUpTo } from "../util/streams.js";
import type { Gate } from "./auth/gate.js";
import { authOf, METADATA_PATH } from "./auth/settings.js";
import { hasSameRights, whileAllowed } from "./auth/streams.js";
import { type Allowed, foreignCheck, preflight, withCors } from "./origins.js";
import { interruptCalls } from "./run.js";

export interface Endpoint {
  fetch(request: Request): Promise<Response>;
  /** Whether a call is running, even one whose client has dropped its connection. */
  isCalling(): boolean;
  /** Answers the calls that are still running with an error, and ends every session and stream. */
  close(): Promise<void>;
}

interface Options extends Allowed {
  /** Whether old-era clients are served with no sessions. */
  stateless?: boolean;
}

/** What is known of who can reach an endpoint. */
interface Reach {
  requiresAuth?: boolean;
  /** Set if it listens on loopback, and lets in no other host or origin. */
  isPrivate?: boolean;
}

/** `/mcp` for both eras, and `/health`, as a web-standard handler. */
export function createEndpoint(app: App, { stateless, ...allowed }: Options, reach: Reach = {}): Endpoint {
  const { requiresAuth, isPrivate } = reach;
  const whyForeign = foreignCheck(allowed);
  const legacy = stateless ? statelessEndpoint(app) : legacyEndpoint(app);
  const modern = modernEndpoint(app);

  // A reload may change `auth`, so each version has its own gate.
  const gates = new WeakMap<Version, Promise<Gate | undefined>>();
  function currentGate(): Promise<Gate | undefined> {
    const version = app.current;
    const open = async () => {
      const auth = authOf(version);
      return auth && new (await import("./auth/gate.js")).Gate(auth, version.manifest);
    };
    const gate = gates.get(version) ?? open();
    gates.set(version, gate);
    return gate;
  }

  async function readMessage(request: Request): Promise<Message | Screened[] | Response> {
    // A page can post other types to any origin without asking first.
    if (!/^application\/json\s*(;|$)/i.test(request.headers.get("content-type") ?? "")) {
      return refusal(415, "Content-Type must be application/json.");
    }
    const { limits } = app.manifest.server;
    const body = await readBody(request, limits.message);
    if (!body) return Response.json(tooLarge(undefined, limits.message, app.log), { status: 413 });
    const decoded = decode(body, limits, app.log);
    if ("batch" in decoded) return decoded.batch;
    if ("message" in decoded) return decoded.message;
    if (!decoded.refusal) return refusal(400, "The body must be one JSON-RPC message.");
    // Old clients read a JSON-RPC error only from a 200.
    const isOldClient = stateless ? !request.headers.has("mcp-method") : request.headers.has("mcp-session-id");
    const isOldRequest = isOldClient && decoded.refusal.id !== null;
    return Response.json(decoded.refusal, { status: isOldRequest ? 200 : 400 });
  }

  async function identify(request: Request, gate?: Gate): Promise<Caller | Response | undefined> {
    if (gate || !requiresAuth) return gate?.identify(request);
    return refusal(503, "The manifest has lost its `auth`, and this server can be reached from beyond loopback.");
  }

  /** Whether the request that opened a stream would still be let in, and told of the same things. */
  async function mayStillListen(request: Request, message: Message | undefined, known: Requester): Promise<boolean> {
    const caller = await identify(request, await currentGate());
    if (caller && !("claims" in caller)) return false;
    const uris = message ? urisToListenFor(message) : [];
    return hasSameRights(app.manifest, known.caller, caller) && uris.every((uri) => mayFollow(app, uri, known));
  }

  async function serveMcp(request: Request): Promise<Response> {
    if (!["POST", "GET", "DELETE"].includes(request.method)) return refusal(405, "Use POST, GET or DELETE.");
    const unshared = whyUnserved(app.current, isPrivate);
    if (unshared) return refusal(503, unshared);
    const gate = await currentGate();
    const caller = await identify(request, gate);
    if (caller && !("claims" in caller)) return caller;
    const message = request.method === "POST" ? await readMessage(request) : undefined;
    if (message && "headers" in message) return message;
    const headers = RequestHeaders.of(request.headers, app.current.requestHeaders);
    const mayStream = acceptsStream(request);
    // Logs and progress need a stream, so these keys switch them off for a client that takes none.
    const known: Requester = mayStream ? { caller, headers } : { caller, headers, log: undefined, progress: undefined };

    const answer = Array.isArray(message)
      ? serveBatch(request, message, known, gate)
      : serve(request, message, known, gate);
    return mayStream ? keepOpen(answer) : answer;
  }

  async function serveBatch(request: Request, batch: Screened[], known: Requester, gate?: Gate): Promise<Response> {
    const takesBatches = legacy.takesBatches(request);
    if (takesBatches === undefined) return legacy.fetch(request, undefined, known);
    if (!takesBatches) return Response.json(NO_BATCHES.refusal, { status: 400 });
    return joinAnswers(
      batch.map(async (item) => {
        if ("message" in item) return serve(request, item.message, known, gate);
        return item.refusal ? Response.json(item.refusal) : new Response(null);
      }),
    );
  }

  async function serve(
    request: Request,
    message: Message | undefined,
    known: Requester,
    gate?: Gate,
  ): Promise<Response> {
    // A missing scope is answered with an HTTP status, so such a request goes to the app without the SDK.
    if (gate && message?.method && message.id !== undefined) {
      const { method, params = {} } = message;
      const entry = app.route(method, params)?.entry;
      const refused = entry && !mayUse(entry, known) && (await app.request(method, params, known));
      if (refused && "failure" in refused)
        return gate.forbid(request, known.caller, entry.scopes ?? [], refused.message, message);
    }
    const response = await ((await isLegacy(request, message)) ? legacy : modern).fetch(request, message, known);
    // A call that was let in gets its answer, since it may have written.
    const isEndless = (!message || message.method === "subscriptions/listen") && isStream(response);
    return isEndless ? whileAllowed(response, () => mayStillListen(request, message, known)) : response;
  }

  async function route(path: string, request: Request): Promise<Response | undefined> {
    if (request.method === "OPTIONS") return preflight(request);
    if (path.includes(METADATA_PATH)) return (await currentGate())?.metadata(request);
    return path.endsWith("/mcp") ? serveMcp(request) : undefined;
  }

  return {
    async fetch(request) {
      const path = new URL(request.url).pathname.replace(/\/$/, "");
      // Before the host check: load balancers probe by address.
      if (path.endsWith("/health")) return Response.json({ status: "ok" });
      const foreign = whyForeign(request);
      if (foreign) return refusal(403, foreign);
      const response = (await route(path, request)) ?? refusal(404, "The MCP endpoint is /mcp.");
      return withCors(response, request.headers.get("origin"));
    },
    isCalling: () => app.isCalling,
    async close() {
      await interruptCalls(app);
      await Promise.all([legacy.close(), modern.close()]);
    },
  };
}

/** With `auth`, a server is for others wherever it listens. A reload may change the answer. */
export const whyUnserved = ({ manifest, env }: Version, isPrivate = false) =>
  isPrivate && !manifest.auth ? undefined : whyNotShared(manifest, env);

/** Undefined if the body is over the limit, which is found without reading further. */
async function readBody(request: Request, maxBytes: number): Promise<Buffer | undefined> {
  const declared = request.headers.get("content-length");
  if (declared === null) {
    const { bytes, isComplete } = await readUpTo(request.body ?? [], maxBytes);
    return isComplete ? bytes : undefined;
  }
  return Number(declared) <= maxBytes ? Buffer.from(await request.arrayBuffer()) : undefined;
}
