import { isJsonContentType } from "@modelcontextprotocol/server";
import { RPC } from "../api/errors.js";
import type { App } from "../app/app.js";
import type { Requester } from "../app/call.js";
import type { Version } from "../app/version.js";
import { calledBy, DirectTransport } from "./direct-transport.js";
import { EventStream } from "./event-stream.js";
import { type Id, type Message, MODERN_REVISION } from "./message.js";
import { createModernServer } from "./modern.js";

/** The status that the SDK gives a request that ended with no answer. */
const CLIENT_CLOSED = 499;

/** Whether this is a call whose headers repeat its body to the letter, so that none needs decoding or refusing. */
export function isPlainCall({ headers }: Request, message: Message): boolean {
  const name = headers.get("mcp-name");
  return (
    name !== null &&
    name === calledBy(message) &&
    !name.startsWith("=?") &&
    headers.get("mcp-method") === message.method &&
    headers.get("mcp-protocol-version") === MODERN_REVISION &&
    isJsonContentType(headers.get("content-type"))
  );
}

/** One HTTP request, until its answer. */
interface Exchange {
  /** The id that its client chose, which others may have chosen too. */
  clientId: Message["id"];
  known: Requester;
  respond(response: Response): void;
  /** Ends it with no answer, and aborts its call. */
  cancel(): void;
  /** It is held whole, since a `Request` that has been collected no longer aborts its signal. */
  request: Request;
  stream?: EventStream;
}

/**
 * Serves every client's calls with one `Server`, since building one costs more than a call. The server knows each
 * request by an id of ours, and all that it sends goes by that id, so nothing that a client chooses can reach another.
 */
export class ModernCalls {
  /** Each is in a box that is emptied at its end, since a busy `Map` keeps what it held until a full collection. */
  readonly #exchanges = new Map<unknown, { open?: Exchange }>();
  /** A reload may change what a server says of itself, so each version has its own. */
  readonly #transports = new WeakMap<Version, Promise<DirectTransport>>();
  #lastId = 0;
  #isClosed = false;

  constructor(private readonly app: App) {}

  /** Gives nothing, and runs nothing, if the request is to be refused. */
  async serve(request: Request, message: Message, known: Requester): Promise<Response | undefined> {
    const transport = await this.#transport();
    if (this.#isClosed || request.signal.aborted) return undefined;
    const id = ++this.#lastId;
    if (!transport.deliver({ ...message, id })) return undefined;
    return new Promise((respond) => {
      const cancel = () => {
        const exchange = this.#take(id);
        if (!exchange) return;
        transport.deliver({ jsonrpc: "2.0", method: "notifications/cancelled", params: { requestId: id } });
        if (exchange.stream) exchange.stream.end();
        else respond(new Response(null, { status: CLIENT_CLOSED }));
      };
      this.#exchanges.set(id, { open: { clientId: message.id, known, respond, cancel, request } });
      request.signal.addEventListener("abort", cancel);
    });
  }

  close(): void {
    this.#isClosed = true;
    for (const { open } of this.#exchanges.values()) open?.cancel();
  }

  #transport(): Promise<DirectTransport> {
    const { app } = this;
    let transport = this.#transports.get(app.current);
    if (!transport) {
      const server = createModernServer(app, (id) => this.#knownOf(id));
      transport = DirectTransport.connect(server, (message, relatedId) =>
        message.method === undefined ? this.#answer(message) : this.#notify(message, relatedId),
      );
      this.#transports.set(app.current, transport);
    }
    return transport;
  }

  /** A call must not run without its caller, whose rights limit it. */
  #knownOf(id: Id): Requester {
    const exchange = this.#exchanges.get(id)?.open;
    if (!exchange) throw new Error("The call was cancelled before it started.");
    return exchange.known;
  }

  #take(id: unknown): Exchange | undefined {
    const box = this.#exchanges.get(id) ?? {};
    const exchange = box.open;
    box.open = undefined;
    this.#exchanges.delete(id);
    exchange?.request.signal.removeEventListener("abort", exchange.cancel);
    return exchange;
  }

  #notify(message: Message, relatedId?: Id): void {
    const exchange = this.#exchanges.get(relatedId)?.open;
    if (!exchange) return;
    if (!exchange.stream) {
      exchange.stream = new EventStream(exchange.cancel);
      exchange.respond(exchange.stream.response);
    }
    exchange.stream.send(message);
  }

  #answer(message: Message): void {
    const exchange = this.#take(message.id);
    if (!exchange) return;
    const answer = { ...message, id: exchange.clientId };
    const status = message.error?.code === RPC.missingCapability ? 400 : 200;
    if (!exchange.stream) exchange.respond(Response.json(answer, { status }));
    exchange.stream?.send(answer);
    exchange.stream?.end();
  }
}
