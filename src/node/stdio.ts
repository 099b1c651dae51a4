import type { Readable, Writable } from "node:stream";
import type { App } from "../app/app.js";
import type { Requester } from "../app/call.js";
import { BatchCollector, NO_BATCHES } from "../mcp/batch.js";
import { decode, tooLarge } from "../mcp/decode.js";
import { EraRouter } from "../mcp/era-router.js";
import { type Id, isRequest, type Message } from "../mcp/message.js";
import type { Screened } from "../mcp/screen.js";
import { within } from "../util/within.js";
import { LineReader } from "./lines.js";
import { interruptCalls } from "./run.js";

/** Requests wait their turn beyond these, so that a flood cannot outrun a client that has stopped reading. */
const MAX_RUNNING = 1024;
const MAX_STARTS_A_TURN = 64;
const MAX_WAITING_BYTES = 2 ** 20;
/** Notifications are dropped while the client has left this much unread. Answers and questions never are. */
const MAX_UNREAD_BYTES = 16 * 2 ** 20;

export type Output = Pick<Writable, "write" | "on" | "writableNeedDrain" | "writableLength">;

/** Serves one client over a pair of streams. */
export class StdioServer {
  /** Resolves when the client has gone or `stop` was called, and the last answer is written. */
  readonly stopped: Promise<void>;
  readonly #router: EraRouter;
  readonly #running = new Set<Id>();
  readonly #batches = new BatchCollector((responses) => this.#write(responses));
  #waiting: { message: Message; bytes: number }[] = [];
  #waitingBytes = 0;
  #starts = 0;
  #outgoing = "";
  #turnScheduled = false;
  #stopping = false;
  #clientIsGone = false;
  #onIdle?: () => void;
  #onStopped?: () => void;

  constructor(
    private readonly app: App,
    private readonly input: Readable,
    private readonly output: Output,
    /** What is known of the client beyond its messages. */
    known: Requester = {},
  ) {
    this.stopped = new Promise((resolve) => {
      this.#onStopped = resolve;
    });
    this.#router = new EraRouter(app, (message) => this.#send(message), known);
    const limits = () => app.manifest.server.limits;
    const lines = new LineReader({
      maxBytes: () => limits().message,
      onOverflow: (id) => this.#send(tooLarge(id, limits().message, app.log)),
      onLine: (line) => {
        const decoded = decode(line, limits(), app.log);
        if ("message" in decoded) this.#receive(decoded.message, line.length);
        else if ("batch" in decoded) this.#receiveBatch(decoded.batch, line.length);
        else if (decoded.refusal) this.#send(decoded.refusal);
      },
    });
    input.on("data", (chunk: Buffer) => lines.push(chunk));
    input.on("error", () => void this.stop());
    input.on("end", () => {
      lines.endLine();
      void this.stop();
    });
    output.on("drain", () => this.#scheduleTurn());
    output.on("error", () => {
      this.#clientIsGone = true;
      this.#onIdle?.();
      void this.stop();
    });
  }

  /** Gives the calls under way `server.grace` to finish, and answers the rest with an error. */
  async stop(): Promise<void> {
    if (this.#stopping) return this.stopped;
    this.#stopping = true;
    this.input.pause();
    const { grace } = this.app.manifest.server;
    const idle = new Promise<void>((resolve) => {
      this.#onIdle = resolve;
    });
    this.#scheduleTurn();
    if (!this.#clientIsGone) await within(grace, idle);
    const waiting = this.#waiting.splice(0).map(({ message }) => message.id as Id);
    await interruptCalls(this.app);
    for (const id of [...this.#running, ...waiting]) this.#send(this.#router.cutOff(id));
    await this.#router.close();
    const rest = this.#outgoing;
    this.#outgoing = "";
    if (!this.#clientIsGone) await within(grace, new Promise((resolve) => this.output.write(rest, resolve)));
    this.#onStopped?.();
  }

  #receiveBatch(batch: Screened[], bytes: number): void {
    if (!this.#router.takesBatches) this.#send(NO_BATCHES.refusal);
    else for (const message of this.#batches.open(batch)) this.#receive(message, bytes / batch.length);
  }

  #receive(message: Message, bytes: number): void {
    // Answers and cancellations never wait: running calls may depend on them.
    if (message.method === "notifications/cancelled") {
      const id = message.params?.requestId as Id;
      this.#batches.settle(id);
      if (!this.#running.delete(id)) this.#waiting = this.#waiting.filter((item) => item.message.id !== id);
    }
    if (!isRequest(message)) this.#router.receive(message);
    else if (this.#waiting.length === 0 && this.#mayStart()) return void this.#start(message);
    else {
      this.#waiting.push({ message, bytes });
      this.#waitingBytes += bytes;
      if (this.#waitingBytes > MAX_WAITING_BYTES) this.input.pause();
    }
    this.#scheduleTurn();
  }

  #mayStart(): boolean {
    return this.#starts < MAX_STARTS_A_TURN && this.#running.size < MAX_RUNNING && !this.output.writableNeedDrain;
  }

  #start(message: Message): void {
    this.#starts++;
    // A subscription is answered only when it ends.
    if (message.method !== "subscriptions/listen") this.#running.add(message.id as Id);
    this.#router.receive(message);
  }

  #send(message: Message): void {
    if (message.method === undefined) this.#running.delete(message.id as Id);
    if (message.method === undefined && this.#batches.settle(message.id as Id, message)) this.#scheduleTurn();
    else if (message.id !== undefined || this.#outgoing.length + this.output.writableLength < MAX_UNREAD_BYTES)
      this.#write(message);
  }

  #write(message: Message | Message[]): void {
    this.#outgoing += `${JSON.stringify(message)}\n`;
    // With no other request under way, there is nothing to share the write with, so it need not wait.
    const isAlone = this.#running.size + this.#waiting.length === 0;
    if (isAlone) this.#flush();
    if (!isAlone || this.#stopping || this.output.writableNeedDrain) this.#scheduleTurn();
  }

  #flush(): void {
    if (this.#outgoing && !this.#clientIsGone) this.output.write(this.#outgoing);
    this.#outgoing = "";
    this.#starts = 0;
  }

  /** Once in a turn of the event loop, writes all the answers that are ready, and starts the requests that have waited. */
  #scheduleTurn(): void {
    if (this.#turnScheduled) return;
    this.#turnScheduled = true;
    setImmediate(() => {
      this.#turnScheduled = false;
      this.#flush();
      while (this.#waiting[0] && this.#mayStart()) {
        this.#waitingBytes -= this.#waiting[0].bytes;
        this.#start(this.#waiting[0].message);
        this.#waiting.shift();
        this.#scheduleTurn();
      }
      if (this.#waiting.length === 0) this.#waitingBytes = 0;
      const isBehind = this.#waitingBytes > MAX_WAITING_BYTES || this.output.writableLength > MAX_WAITING_BYTES;
      if (isBehind || this.#stopping) this.input.pause();
      else this.input.resume();
      if (this.#running.size + this.#waiting.length === 0) this.#onIdle?.();
    });
  }
}
