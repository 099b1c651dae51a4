import { type JSONRPCMessage, PerRequestHTTPServerTransport, type Server } from "@modelcontextprotocol/server";
import { type Id, type Message, MODERN_REVISION } from "./message.js";

/**
 * Carries any number of requests straight to one new-era `Server`, and what it sends straight back. A server takes its
 * revision from the SDK's transport for one request, so this extends that class, and replaces all that it does.
 */
export class DirectTransport extends PerRequestHTTPServerTransport {
  #isDelivering = false;
  #wasRefused = false;

  private constructor(private readonly write: (message: Message, relatedId?: Id) => void) {
    super({ classification: { era: "modern", revision: MODERN_REVISION } });
  }

  static async connect(server: Server, write: DirectTransport["write"]): Promise<DirectTransport> {
    const transport = new DirectTransport(write);
    // This is how the server tells of a message that it cannot read.
    server.onerror = () => {
      transport.#wasRefused = true;
    };
    await server.connect(transport);
    return transport;
  }

  /** False if the server refused the message before any handler ran. Then nothing has been written. */
  deliver(message: Message): boolean {
    this.#isDelivering = true;
    this.#wasRefused = false;
    try {
      this.onmessage?.(message as JSONRPCMessage);
    } finally {
      this.#isDelivering = false;
    }
    return !this.#wasRefused;
  }

  override async send(message: object, options?: { relatedRequestId?: Id }): Promise<void> {
    // Handlers start only after `deliver` has returned.
    if (this.#isDelivering) this.#wasRefused = true;
    else this.write(message as Message, options?.relatedRequestId);
  }
}
