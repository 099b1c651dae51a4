import { randomUUID } from "node:crypto";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import type { RequestHandlerExtra } from "@modelcontextprotocol/sdk/shared/protocol.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import {
  CallToolRequestSchema,
  CompleteRequestSchema,
  GetPromptRequestSchema,
  LATEST_PROTOCOL_VERSION,
  ListPromptsRequestSchema,
  ListResourcesRequestSchema,
  ListResourceTemplatesRequestSchema,
  ListToolsRequestSchema,
  type Notification,
  ReadResourceRequestSchema,
  type Request,
  ResultSchema,
  SetLevelRequestSchema,
  SUPPORTED_PROTOCOL_VERSIONS,
  SubscribeRequestSchema,
  UnsubscribeRequestSchema,
} from "@modelcontextprotocol/sdk/types.js";
import { LOG_LEVELS, type LogLevel } from "../api/context.js";
import { ProtocolError, RPC } from "../api/errors.js";
import type { App } from "../app/app.js";
import type { Requester } from "../app/call.js";
import { concerns } from "../app/events.js";
import type { Question } from "../app/outcome.js";
import { converse } from "../app/replay/converse.js";
import { messageOf } from "../util/errors.js";
import { type Dict, pick } from "../util/json.js";
import { CAPABILITIES, notificationOf, progressSender, UNUSED_VALIDATOR } from "./both-eras.js";
import type { Channel } from "./channel.js";
import { downgrade } from "./downgrade.js";
import { forGeminiCli, GEMINI_CLI } from "./gemini.js";
import { originalId, withTruthyIds } from "./legacy-ids.js";
import { toResult } from "./results.js";

// The revisions that open with `initialize`, on SDK 1.x. Nothing else depends on that package.

const MAX_SUBSCRIPTIONS = 1000;
const REQUESTS = {
  "tools/list": ListToolsRequestSchema,
  // The SDK checks a call against the whole schema anyway; this spares it doing so twice.
  "tools/call": CallToolRequestSchema.pick({ method: true }).loose(),
  "resources/list": ListResourcesRequestSchema,
  "resources/templates/list": ListResourceTemplatesRequestSchema,
  "resources/read": ReadResourceRequestSchema,
  "prompts/list": ListPromptsRequestSchema,
  "prompts/get": GetPromptRequestSchema,
  "completion/complete": CompleteRequestSchema,
};

type Extra = RequestHandlerExtra<Request, Notification>;

/** With no session, there is no stream on which to tell of a change. */
const STATELESS_CAPABILITIES = { ...CAPABILITIES, tools: {}, resources: {}, prompts: {} };
const CANNOT_ASK = "This server is stateless, so it can ask questions only of clients that speak 2026-07-28.";

/** Serves one client, or with `stateless` one request of a client that agreed on its revision elsewhere. */
export async function connectLegacy(
  app: App,
  channel: Channel,
  stateless?: { revision: string },
): Promise<{ close(): Promise<void> }> {
  const { info, instructions } = app.manifest.server;
  const offered = { ...(stateless ? STATELESS_CAPABILITIES : CAPABILITIES), extensions: app.legacyExtensions };
  const server = new Server(info, { capabilities: offered, instructions, jsonSchemaValidator: UNUSED_VALIDATOR });
  /** By URI, the function that ends the subscription. */
  const subscribed = new Map<string, { caller: Requester["caller"]; end(): void }>();
  const unsubscribe = (uri: string) => {
    subscribed.get(uri)?.end();
    subscribed.delete(uri);
  };
  let lowestLevel: LogLevel = "debug";
  let capabilities: Dict | undefined;
  let extensions: Dict = {};
  let revision = stateless?.revision ?? LATEST_PROTOCOL_VERSION;

  function requesterOf(extra: Extra): Requester {
    const notify = (notification: Notification) => extra.sendNotification(notification).catch(() => {});
    const known = channel.requesterOf(originalId(extra.requestId));
    return {
      client: server.getClientVersion()?.name,
      signal: extra.signal,
      progress: progressSender(extra._meta, notify),
      log(level, data) {
        if (LOG_LEVELS.indexOf(level) >= LOG_LEVELS.indexOf(lowestLevel))
          void notify({ method: "notifications/message", params: { level, data } });
      },
      ...known,
      // A channel that cannot carry questions takes their capabilities away. Extensions do not depend on it.
      capabilities: capabilities && { ...(known?.capabilities ?? capabilities), extensions },
    };
  }

  function ask(
    { method, params }: Question,
    { requestId, sendRequest, signal }: Extra,
    notice?: string,
  ): Promise<unknown> {
    const request = { method, params: params.mode === "url" ? { ...params, elicitationId: randomUUID() } : params };
    const id = originalId(requestId);
    channel.notices.set(id, notice);
    const answer = sendRequest(request, ResultSchema, { signal, timeout: app.manifest.server.answerTimeout });
    return answer.finally(() => channel.notices.delete(id));
  }

  for (const [method, schema] of Object.entries(REQUESTS)) {
    server.setRequestHandler(schema, async ({ params = {} }, extra) => {
      const attempt = (requester: Requester) => app.request(method, params as Dict, requester);
      const outcome = await converse(requesterOf(extra), attempt, (question, key, notice) =>
        ask(question, extra, notice).catch((error) => {
          if (!extra.signal.aborted) app.log(`the question "${key}" got no answer: ${messageOf(error)}`);
          throw error;
        }),
      );
      // A failure with a code of its own is about tasks, which no old-era client has.
      if (stateless && "failure" in outcome && outcome.failure === "missing-capability" && !outcome.code)
        outcome.message += `\n${CANNOT_ASK}`;
      const result = downgrade(toResult(method, outcome, "legacy"), revision);
      return server.getClientVersion()?.name === GEMINI_CLI ? forGeminiCli(result) : result;
    });
  }
  // The SDK has no schemas for the methods of extensions.
  server.fallbackRequestHandler = async ({ method, params = {} }, extra) => {
    if (!app.legacyMethods.includes(method)) throw new ProtocolError(RPC.methodNotFound, "Method not found");
    return toResult(method, await app.request(method, params, requesterOf(extra)), "legacy");
  };
  server.setRequestHandler(SetLevelRequestSchema, ({ params }) => {
    lowestLevel = params.level;
    return {};
  });
  server.setRequestHandler(SubscribeRequestSchema, async ({ method, params }, extra) => {
    if (subscribed.size >= MAX_SUBSCRIPTIONS)
      throw new ProtocolError(RPC.invalidRequest, `A client can have ${MAX_SUBSCRIPTIONS} subscriptions.`);
    // Added before the wait, so that it keeps its order with the requests that follow it.
    const { uri } = params;
    const requester = requesterOf(extra);
    if (!subscribed.has(uri))
      subscribed.set(uri, { caller: requester.caller, end: app.subscribe(uri, requester.caller) });
    const answer = await app.request(method, params, requester);
    if ("failure" in answer) unsubscribe(uri);
    return toResult(method, answer, "legacy");
  });
  server.setRequestHandler(UnsubscribeRequestSchema, ({ params }) => {
    unsubscribe(params.uri);
    return {};
  });
  const stopListening = app.store.events.listen((event) => {
    const subscription = "uri" in event && subscribed.get(event.uri);
    if ("uri" in event ? subscription && concerns(event, subscription.caller) : server.getClientVersion())
      server.notification(notificationOf(event)).catch(() => {});
  });
  server.onclose = () => {
    stopListening();
    for (const uri of subscribed.keys()) unsubscribe(uri);
  };

  const transport: Transport = withTruthyIds(channel);
  // The SDK does not say which revision it agreed on. It calls a listener that is already set before its own.
  transport.onmessage = (message) => {
    const asked = "method" in message && message.method === "initialize" ? String(message.params?.protocolVersion) : "";
    if (asked && "params" in message) {
      capabilities = (message.params?.capabilities ?? {}) as Dict;
      // The others, such as tasks, have no meaning in this era.
      extensions = pick(capabilities.extensions ?? {}, Object.keys(app.legacyExtensions));
    }
    if (SUPPORTED_PROTOCOL_VERSIONS.includes(asked)) revision = asked;
  };
  await server.connect(transport);
  return server;
}

export const LEGACY_REVISIONS = SUPPORTED_PROTOCOL_VERSIONS;
