import { AsyncLocalStorage } from "node:async_hooks";
import {
  createMcpHandler,
  isLegacyRequest,
  LOG_LEVEL_META_KEY,
  type ServerEventBus,
} from "@modelcontextprotocol/server";
import { RPC } from "../api/errors.js";
import type { App } from "../app/app.js";
import { type Caller, mayUse, type Requester } from "../app/call.js";
import { concerns } from "../app/events.js";
import { type Dict, valueAt } from "../util/json.js";
import { listenRefusal, urisToListenFor } from "./both-eras.js";
import { EventStream, isStream } from "./event-stream.js";
import { claimsModern, errorMessage, type Message } from "./message.js";
import { headerMismatch } from "./mirrored-headers.js";
import { createModernServer } from "./modern.js";
import { isPlainCall, ModernCalls } from "./modern-calls.js";

/** The SDK counts any request that claims the new era as modern, so it is asked only about the others. */
export function isLegacy(request: Request, message?: Message): Promise<boolean> | false {
  const isClaimed = message?.id !== undefined && message.method !== "initialize" && claimsModern(message.params);
  return !isClaimed && isLegacyRequest(request, message);
}

/** Revision 2026-07-28 over HTTP. It keeps nothing of a client between requests. */
export function modernEndpoint(app: App) {
  const knownOf = new WeakMap<Request, Requester>();
  // The SDK does not tell its bus which request a listener is for.
  const listening = new AsyncLocalStorage<Caller>();
  const bus: ServerEventBus = {
    // Changes are announced to the app's events, and never through the SDK.
    publish() {},
    subscribe(listener) {
      const caller = listening.getStore();
      return app.store.events.listen((event) => {
        if (!concerns(event, caller)) return;
        listener(
          "uri" in event ? { kind: "resource_updated", uri: event.uri } : { kind: `${event.list}_list_changed` },
        );
      });
    },
  };
  const handler = createMcpHandler(
    ({ requestInfo: request }) =>
      createModernServer(app, () => request && knownOf.get(request), request?.headers.get("mcp-method")),
    { legacy: "reject", bus },
  );
  const calls = new ModernCalls(app);
  return {
    async fetch(request: Request, message: Message | undefined, known: Requester): Promise<Response> {
      const { name, arguments: input } = message?.method === "tools/call" ? (message.params ?? {}) : ({} as Dict);
      const declared = app.current.catalog.get("tool", String(name))?.headers;
      const mismatch = declared && headerMismatch(declared, input, request.headers);
      if (mismatch) return Response.json(errorMessage(message?.id, RPC.headerMismatch, mismatch), { status: 400 });
      const called = message && isPlainCall(request, message) && (await calls.serve(request, message, known));
      if (called) return called;
      // The rest goes to the SDK's handler, which words each refusal, and builds a server for each request.
      const refused = message && listenRefusal(message);
      if (refused) return Response.json(refused, { status: 400 });
      // The SDK sends a listener whatever it asks for, so what the caller may not read is taken off its list.
      const asked = message ? urisToListenFor(message) : [];
      const uris = asked.filter((uri) => {
        const entry = app.route("resources/subscribe", { uri })?.entry;
        return entry && mayUse(entry, known);
      });
      if (asked.length > 0) Object.assign(message?.params?.notifications ?? {}, { resourceSubscriptions: uris });
      knownOf.set(request, known);
      const send = () => handler.fetch(request, { parsedBody: message });
      const answer = known.caller && uris.length > 0 ? listening.run(known.caller, send) : send();
      // The SDK queues without limit for a client that does not read, so a stream that can grow goes through ours.
      const mayGrow =
        message?.method === "subscriptions/listen" || valueAt(message?.params, ["_meta", LOG_LEVEL_META_KEY]);
      if (!mayGrow || !isStream(await answer)) return answer;
      const ends = uris.map((uri) => app.subscribe(String(uri), known.caller));
      return EventStream.relay([answer], () => {
        for (const end of ends) end();
      });
    },
    close(): Promise<void> {
      calls.close();
      return handler.close();
    },
  };
}
