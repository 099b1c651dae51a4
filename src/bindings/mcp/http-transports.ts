// The SDK's two HTTP transports, with the proxy, OAuth tokens and a limit on what they read.

import {
  type JSONRPCMessage,
  SSEClientTransport,
  StreamableHTTPClientTransport,
  type TransportSendOptions,
} from "@modelcontextprotocol/client";
import { UpstreamError } from "../../util/errors.js";
import type { Dict } from "../../util/json.js";
import type { Fetch } from "../../util/proxied-fetch.js";
import { withoutCredentials } from "../../util/url-credentials.js";
import type { TokenSource } from "../http/oauth.js";
import { discard } from "../http/send.js";
import { fromWire, toWire } from "./long-numbers.js";
import { mapMessages } from "./map-messages.js";

/**
 * Names the call that a request belongs to. Headers are all that the SDK passes from a call down to `fetch`, where this
 * one is removed.
 */
export const CALL_HEADER = "toolsheet-call";

/** A call, or the whole connection, as the one that a stream is read for. */
export interface Reader {
  maxBytes: number;
  /** Ends the reading. */
  signal?: AbortSignal;
  overflow(): void;
}

/** Gives the reader for a value of `CALL_HEADER`, or for none. */
type ReaderOf = (call?: string | null) => Reader;

/** Passes bytes on until one message is too long. In an event stream, each blank line starts a new message. */
function limitMessages(reader: Reader, isEventStream: boolean): TransformStream<Uint8Array, Uint8Array> {
  let [length, tail] = [0, ""];
  return new TransformStream({
    transform(chunk, controller) {
      let lengths = [length + chunk.length];
      if (isEventStream) {
        // The last chunk's tail is searched again, since a blank line can span two chunks.
        const text = tail + Buffer.from(chunk).toString("latin1");
        lengths = text.split(/\n\r?\n|\r\r/).map((part, index) => part.length + (index ? 0 : length - tail.length));
        tail = text.slice(-2);
      }
      length = lengths.at(-1) ?? 0;
      if (lengths.every((bytes) => bytes <= reader.maxBytes)) return controller.enqueue(chunk);
      reader.overflow();
      controller.error(new Error("A message is too long."));
    },
  });
}

/** A token can be revoked before it expires. A server runs nothing for one that it refuses, so a new one is tried. */
async function fetchWithToken(
  send: Fetch,
  tokens: TokenSource,
  url: string | URL,
  init: RequestInit & { headers: Headers },
) {
  for (let hasRenewed = false; ; hasRenewed = true) {
    const token = await tokens.get(init.signal ?? new AbortController().signal).catch((error) => {
      throw error instanceof UpstreamError ? Object.assign(error, { wasSent: false }) : error;
    });
    init.headers.set("authorization", `Bearer ${token}`);
    const response = await send(url, init);
    tokens.keepSecret(token);
    if (response.status !== 401 || hasRenewed) return response;
    tokens.forget(token);
    await discard(response);
  }
}

function optionsFor(headers: Dict<string>, readerOf: ReaderOf, send: Fetch, tokens?: TokenSource) {
  async function fetch(address: string | URL, init?: RequestInit): Promise<Response> {
    // Over HTTP+SSE the server names the address, and may repeat credentials in it.
    const url = withoutCredentials(address);
    const sent = new Headers(init?.headers);
    const reader = readerOf(sent.get(CALL_HEADER));
    sent.delete(CALL_HEADER);
    const request = { ...init, headers: sent, body: typeof init?.body === "string" ? toWire(init.body) : init?.body };
    const response = await (tokens ? fetchWithToken(send, tokens, url, request) : send(url, request));
    if (!response.body) return response;
    const isEventStream = response.ok && /^\s*text\/event-stream/i.test(response.headers.get("content-type") ?? "");
    const limited = response.body.pipeThrough(limitMessages(reader, isEventStream));
    return new Response(mapMessages(limited, isEventStream, fromWire), response);
  }
  return { fetch, requestInit: { headers } };
}

export class StreamableTransport extends StreamableHTTPClientTransport {
  readonly #readerOf: ReaderOf;

  constructor(url: URL, headers: Dict<string>, readerOf: ReaderOf, send: Fetch, tokens?: TokenSource) {
    super(url, optionsFor(headers, readerOf, send, tokens));
    this.#readerOf = readerOf;
  }

  /** Left alone, the SDK waits for ever on a stream that ended with no answer, and keeps a cancelled call's open. */
  override send(message: JSONRPCMessage | JSONRPCMessage[], options?: TransportSendOptions): Promise<void> {
    const call = options?.headers?.[CALL_HEADER];
    if (call === undefined) return super.send(message, options);
    return new Promise((_, reject) => {
      // If an answer did come, it has settled the call by the next turn, and this rejection is ignored.
      const onRequestStreamEnd = () => void setImmediate(() => reject(new Error("its answer was cut short")));
      super.send(message, { ...options, requestSignal: this.#readerOf(call).signal, onRequestStreamEnd }).catch(reject);
    });
  }
}

/** HTTP+SSE, of revision 2024-11-05. All its answers share one stream. */
export const sseTransport = (url: URL, headers: Dict<string>, readerOf: ReaderOf, send: Fetch, tokens?: TokenSource) =>
  new SSEClientTransport(url, optionsFor(headers, readerOf, send, tokens));
