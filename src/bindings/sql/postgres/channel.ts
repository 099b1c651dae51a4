import { connect, type Socket } from "node:net";
import { ToolError } from "../../../api/errors.js";
import { worded } from "../../../util/errors.js";
import { within } from "../../../util/within.js";
import { say, setBy } from "../../../util/words.js";
import { Batch, type Step } from "./batch.js";
import type { Connected } from "./connect.js";

export const NO_COPY = "`copy` cannot use stdin or stdout here. Write a select or an insert";
const CANCEL_REQUEST = 80877102;
const CANCEL_MILLISECONDS = 2000;
/** A cancel that overtakes its query does nothing, so it is sent again after each of these waits. */
const CANCEL_WAITS = [100, 400, 1000];
/** Room for the protocol's own messages, whatever the limit on a row is. */
const SLACK_BYTES = 256 * 1024;

export class OversizedError extends ToolError {}

export interface Outcome extends Pick<Batch, "tags" | "parameterTypes" | "fields" | "isMisread"> {
  error?: Error;
}

/** Carries batches over one connection, and stops the server's work when it is closed. */
export class Channel {
  isOpen = true;
  readonly #socket: Socket;
  readonly #cancelAddress: { path: string } | { host: string; port: number };
  #running?: { batch: Batch; maxBytes: number; interrupt(error: Error): void };
  #closing?: Promise<void>;

  constructor(private readonly connected: Connected) {
    const { client, target } = connected;
    const { address, port } = target;
    this.#socket = client.connection.stream as Socket;
    // A name can stand for several servers, and only this one knows the query.
    this.#cancelAddress = address.startsWith("/")
      ? { path: `${address}/.s.PGSQL.${port}` }
      : { host: this.#socket.remoteAddress ?? address, port };
    client.on("error", (error) => void this.close(error));
    client.on("notice", () => {
      if (this.#running) this.#running.batch.pendingBytes = 0;
    });
    const refuseCopy = () => void this.close(new Error(NO_COPY));
    client.connection.on("copyInResponse", refuseCopy).on("copyOutResponse", refuseCopy);
    client.connection.on("parameterDescription", ({ dataTypeIDs }: { dataTypeIDs: number[] }) => {
      if (this.#running) this.#running.batch.parameterTypes = dataTypeIDs;
    });
    this.#socket.on("data", (chunk: Buffer) => this.#count(chunk.length));
  }

  /** A failure is part of the outcome, since the steps before it have still run. */
  async send(steps: Step[], maxBytes = Number.POSITIVE_INFINITY): Promise<Outcome> {
    if (!this.isOpen) throw new Error("the connection was lost");
    const batch = new Batch(steps);
    return new Promise((resolve) => {
      // The tags are copied, because steps that complete after an interruption must not count.
      const settle = (error?: Error) =>
        resolve({
          tags: [...batch.tags],
          parameterTypes: batch.parameterTypes,
          fields: batch.fields,
          isMisread: batch.isMisread,
          error,
        });
      this.#running = { batch, maxBytes, interrupt: settle };
      void batch.answered.then((error) => {
        this.#running = undefined;
        settle(error);
      });
      this.connected.client.query(batch);
    });
  }

  /** A batch that is under way fails at once with `reason`. */
  close(reason = new Error("the connection was closed")): Promise<void> {
    this.isOpen = false;
    this.#running?.interrupt(reason);
    this.#closing ??= this.#stop();
    return this.#closing;
  }

  /** The driver holds a message until all of it has come, so an oversized one must be caught on its way in. */
  #count(bytes: number): void {
    if (!this.#running) return;
    const { batch, maxBytes } = this.#running;
    batch.pendingBytes += bytes;
    // A `bytea` takes twice its size on the wire.
    if (batch.pendingBytes <= 2 * maxBytes + SLACK_BYTES) return;
    this.#socket.pause();
    void this.close(
      worded(
        OversizedError,
        say`A row is over the limit of ${maxBytes} bytes${setBy("limits.response")}, so the statement was stopped and changed nothing. Select fewer columns, or a part of the long value.`,
      ),
    );
  }

  /**
   * The server notices a closed connection only when it next writes to it, so a running query is cancelled. That comes
   * first, because a pooler forgets the key of a client that has gone.
   */
  async #stop(): Promise<void> {
    for (const wait of CANCEL_WAITS) {
      if (!this.#running) break;
      const { answered } = this.#running.batch;
      await this.#cancel();
      if (this.#socket.isPaused() || this.#socket.destroyed) break;
      await within(wait, answered);
    }
    if (!this.#running) await within(CANCEL_MILLISECONDS, this.connected.client.end());
    this.#socket.destroy();
  }

  /** The protocol's own request needs no sign-in, no free connection and no server process's real id. */
  async #cancel(): Promise<void> {
    const { processID, secretKey } = this.connected.key;
    const request = Buffer.alloc(16);
    for (const [index, number] of [request.length, CANCEL_REQUEST, processID, secretKey].entries())
      request.writeInt32BE(number, index * 4);
    const socket = connect(this.#cancelAddress).on("error", () => {});
    // The other side closes the socket. PgBouncer would drop the request if we closed it first.
    socket.resume().write(request);
    await within(CANCEL_MILLISECONDS, new Promise((resolve) => socket.once("close", resolve)));
    socket.destroy();
  }
}
