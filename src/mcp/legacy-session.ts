import type { App } from "../app/app.js";
import type { Requester } from "../app/call.js";
import { mayFollow } from "./both-eras.js";
import { Channel } from "./channel.js";
import { EventStream } from "./event-stream.js";
import { connectLegacy } from "./legacy.js";
import { type Id, isRequest, type Message } from "./message.js";

interface Pending {
  known: Requester;
  /** Settles the HTTP response; later calls do nothing. */
  respond(response: Response): void;
  mayStream: boolean;
  stream?: EventStream;
}

/**
 * One old-era client over HTTP. A request is answered in JSON unless something must be sent before its result. The
 * SDK's own transport cannot choose by the request, and never ends the stream of one that was cancelled.
 */
export class Session {
  lastUsed = Date.now();
  readonly #pending = new Map<Id, Pending>();
  readonly #channel = new Channel(
    (message, relatedId) => this.#send(message, relatedId),
    (id) => this.#pending.get(id)?.known,
  );
  readonly #server: ReturnType<typeof connectLegacy>;
  #events?: EventStream;
  /** Who opened that stream. Their token may give less than the one that subscribed. */
  #listener: Requester = {};

  constructor(
    private readonly app: App,
    /** Who opened it. */
    readonly owner: string | undefined,
    readonly takesBatches: boolean,
    /** Set if it serves just one request, with no `initialize` before it. */
    private readonly stateless?: { revision: string; onAnswered(): void },
  ) {
    this.#server = connectLegacy(app, this.#channel, stateless);
  }

  get isCalling(): boolean {
    return this.#pending.size > 0;
  }

  get isListening(): boolean {
    return this.#events?.isOpen === true;
  }

  async post(message: Message, known: Requester, mayStream: boolean): Promise<Response> {
    await this.#server;
    if (message.method === "notifications/cancelled") this.#finish(message.params?.requestId as Id);
    if (!isRequest(message)) {
      this.#channel.onmessage?.(message);
      return new Response(null, { status: 202 });
    }
    const { id } = message;
    this.#finish(id);
    return new Promise((respond) => {
      // Questions need a stream, so a client that takes none cannot be asked.
      this.#pending.set(id, { known: mayStream ? known : { ...known, capabilities: {} }, respond, mayStream });
      this.#channel.onmessage?.(message);
    });
  }

  /** The stream for changes. A new one replaces the last, which the client may have lost without our knowing. */
  listen(known: Requester): Response {
    this.#listener = known;
    this.#events?.end();
    this.#events = new EventStream();
    return this.#events.response;
  }

  /** Answers the requests that are still open with this error. */
  async close(reason: string): Promise<void> {
    this.#events?.end();
    for (const id of this.#pending.keys()) this.#send(this.#channel.cutOff(id, reason));
    await (await this.#server).close();
  }

  #send(message: Message, relatedId?: Id): void {
    const id = message.method === undefined ? (message.id as Id) : relatedId;
    if (id === undefined) {
      const isUpdate = message.method === "notifications/resources/updated";
      if (!isUpdate || mayFollow(this.app, message.params?.uri, this.#listener)) this.#events?.send(message);
      return;
    }
    const pending = this.#pending.get(id);
    if (pending?.mayStream && message.method !== undefined && !pending.stream) {
      pending.stream = new EventStream();
      pending.respond(pending.stream.response);
    }
    pending?.stream?.send(message);
    if (message.method !== undefined) return;
    if (!pending?.stream) pending?.respond(Response.json(message));
    this.#finish(id);
  }

  #finish(id: Id): void {
    const pending = this.#pending.get(id);
    this.#pending.delete(id);
    this.lastUsed = Date.now();
    pending?.stream?.end();
    pending?.respond(new Response(null, { status: 202 }));
    if (pending) this.stateless?.onAnswered();
  }
}
