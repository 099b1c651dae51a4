import {
  type JSONRPCMessage,
  PerRequestHTTPServerTransport,
  PROTOCOL_VERSION_META_KEY,
  type Server,
} from "@modelcontextprotocol/server";
import { type Dict, own } from "../util/json.js";
import { type Id, isRequest, type Message, MODERN_REVISION } from "./message.js";

/** The methods that run an entry, each with the param that names it. */
const NAMED_BY: Dict<string> = { "tools/call": "name", "prompts/get": "name", "resources/read": "uri" };

/** The name or URI that a message calls. Undefined unless it is a call, in the revision that this transport carries. */
export function calledBy(message: Message): unknown {
  const key = isRequest(message) && own(NAMED_BY, message.method);
  const meta = message.params?._meta as Dict | undefined;
  return key && meta?.[PROTOCOL_VERSION_META_KEY] === MODERN_REVISION ? message.params?.[key] : undefined;
}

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
