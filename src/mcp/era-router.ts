import { RPC } from "../api/errors.js";
import type { App } from "../app/app.js";
import type { Requester } from "../app/call.js";
import { asksForBatches } from "./batch.js";
import { listenRefusal, urisToListenFor } from "./both-eras.js";
import { Channel } from "./channel.js";
import { claimsModern, errorMessage, type Id, type Message, STOPPED } from "./message.js";
import type { Era } from "./results.js";

interface Adapter {
  channel: Channel;
  /** Messages that came while its SDK was loading. */
  backlog?: Message[];
  server: Promise<{ close(): Promise<void> }>;
}

/** One client on a pipe. Each message goes to the SDK of its era, which is loaded when it is first needed. */
export class EraRouter {
  readonly #adapters = new Map<Era, Adapter>();
  /** By the id of each open `subscriptions/listen`, the functions that end its subscriptions. */
  readonly #listens = new Map<unknown, (() => void)[]>();
  /** Whether the client has agreed to the revision that has batches. */
  takesBatches = false;
  #era: Era = "legacy";

  constructor(
    private readonly app: App,
    private readonly write: (message: Message) => void,
    private readonly known: Requester,
  ) {}

  receive(message: Message): void {
    const isModern = claimsModern(message.params);
    // `server/discover` is only a probe: `initialize` may follow it.
    const isProbe = message.method === "server/discover";
    if (message.method === "initialize" && !isModern) {
      this.#era = "legacy";
      this.takesBatches = asksForBatches(message);
    } else if (isModern && !isProbe && !this.#adapters.has("legacy")) this.#era = "modern";
    if (message.method === "notifications/cancelled") this.#endListen(message.params?.requestId);
    if (isModern && message.method === "subscriptions/listen") {
      const refused = listenRefusal(message);
      if (refused) return void this.write(refused);
      this.#endListen(message.id);
      const ends = urisToListenFor(message).map((uri) => this.app.subscribe(String(uri)));
      this.#listens.set(message.id, ends);
    }
    const { channel, backlog } = this.#adapterFor(isModern ? "modern" : this.#era);
    if (backlog) backlog.push(message);
    else channel.onmessage?.(message);
  }

  /** The error for a request that is still open when the server stops. */
  cutOff(id: Id): Message {
    return this.#adapters.get("legacy")?.channel.cutOff(id, STOPPED) ?? errorMessage(id, RPC.internalError, STOPPED);
  }

  async close(): Promise<void> {
    for (const id of this.#listens.keys()) this.#endListen(id);
    for (const { server } of this.#adapters.values()) await (await server).close();
  }

  #endListen(id: unknown): void {
    for (const end of this.#listens.get(id) ?? []) end();
    this.#listens.delete(id);
  }

  #adapterFor(era: Era): Adapter {
    const known = this.#adapters.get(era);
    if (known) return known;
    const channel = new Channel(this.write, () => this.known);
    const connect = async () => {
      const server =
        era === "legacy"
          ? await (await import("./legacy.js")).connectLegacy(this.app, channel)
          : await (await import("./modern.js")).connectModern(this.app, channel, this.known);
      for (const message of adapter.backlog ?? []) channel.onmessage?.(message);
      adapter.backlog = undefined;
      return server;
    };
    const adapter: Adapter = { channel, backlog: [], server: connect() };
    this.#adapters.set(era, adapter);
    return adapter;
  }
}
