import { randomUUID } from "node:crypto";
import type { App } from "../app/app.js";
import type { Requester } from "../app/call.js";
import { asksForBatches } from "./batch.js";
import { acceptsStream, refusal } from "./http-answers.js";
import { LEGACY_REVISIONS } from "./legacy.js";
import { Session } from "./legacy-session.js";
import { type Message, STOPPED } from "./message.js";

const SESSION_HEADER = "mcp-session-id";

export interface LegacyEndpoint {
  /** Undefined if the request names a session that does not exist. */
  takesBatches(request: Request): boolean | undefined;
  fetch(request: Request, message: Message | undefined, known: Requester): Promise<Response>;
  close(): Promise<void>;
}

export const unknownRevision = (message?: Message) =>
  refusal(400, `MCP-Protocol-Version must be one of ${LEGACY_REVISIONS.join(", ")}.`, message);

/** The old era over HTTP. It needs sessions, for questions, events and cancellation; clients seldom end theirs. */
export function legacyEndpoint(app: App): LegacyEndpoint {
  /** The least recently used comes first. */
  const sessions = new Map<string, Session>();
  const settings = () => app.manifest.server;
  const isStale = (session: Session) =>
    !session.isCalling && !session.isListening && Date.now() - session.lastUsed > settings().sessionTimeout;

  function end(id: string, reason = "The session ended before this request did."): Promise<void> | undefined {
    const session = sessions.get(id);
    sessions.delete(id);
    return session?.close(reason);
  }

  const sweeper = setInterval(() => {
    for (const [id, session] of sessions) if (isStale(session)) void end(id);
  }, 60_000).unref();

  /** An abandoned session gives way before one that is listening, and one with a call under way never does. */
  function makeRoom(): boolean {
    if (sessions.size < settings().limits.sessions) return true;
    for (const spareListeners of [true, false]) {
      for (const [id, session] of sessions) {
        if (session.isCalling || (spareListeners && session.isListening)) continue;
        void end(id);
        return true;
      }
    }
    return false;
  }

  async function open(message: Message, known: Requester): Promise<Response> {
    if (!makeRoom()) return refusal(503, "Every session is busy (server.limits.sessions). Try again shortly.", message);
    const id = randomUUID();
    const session = new Session(app, known.caller?.id, asksForBatches(message));
    sessions.set(id, session);
    const response = await session.post(message, known, false);
    response.headers.set(SESSION_HEADER, id);
    return response;
  }

  return {
    takesBatches: ({ headers }) =>
      headers.has(SESSION_HEADER) && sessions.get(headers.get(SESSION_HEADER) ?? "")?.takesBatches,
    async fetch(request, message, known) {
      if (message?.method === "initialize") return open(message, known);
      const id = request.headers.get(SESSION_HEADER);
      if (id === null)
        return refusal(message ? 400 : 405, "This needs the Mcp-Session-Id header that initialize gave.", message);
      const session = sessions.get(id);
      if (!session || isStale(session) || session.owner !== known.caller?.id)
        return refusal(404, "This session has ended. Send initialize again.", message);
      const revision = request.headers.get("mcp-protocol-version");
      if (revision !== null && !LEGACY_REVISIONS.includes(revision)) return unknownRevision(message);
      sessions.delete(id);
      sessions.set(id, session);
      session.lastUsed = Date.now();
      if (message) return session.post(message, known, acceptsStream(request));
      if (request.method === "GET")
        return acceptsStream(request) ? session.listen(known) : refusal(406, "GET gives text/event-stream.");
      await end(id);
      return new Response(null, { status: 200 });
    },
    async close() {
      clearInterval(sweeper);
      await Promise.all([...sessions.keys()].map((id) => end(id, STOPPED)));
    },
  };
}
