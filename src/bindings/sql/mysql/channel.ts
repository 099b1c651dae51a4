// One connection's commands as promises, and the ways to stop them.

import type { FieldPacket, PrepareStatementInfo, ResultSetHeader } from "mysql2";
import { worded } from "../../../util/errors.js";
import { say, setBy } from "../../../util/words.js";
import type { Connected } from "./connect.js";
import { parameterOf, readerOf } from "./values.js";

const KILL_MILLISECONDS = 3000;
/** What may arrive beside a row: the columns' names, and the rest of a chunk. */
const SLACK_BYTES = 2 ** 18;

/** The driver's types leave out what the server said of the statement. */
export type Prepared = PrepareStatementInfo & { columns: FieldPacket[]; parameters: FieldPacket[] };

export class OversizedError extends Error {}

export class Channel {
  readonly #closing = new AbortController();
  #closed?: Promise<void>;
  /** Fails the command that is under way. */
  #fail?: (error: unknown) => void;

  constructor(
    private readonly connected: Connected,
    private readonly connectAgain: (signal: AbortSignal) => Promise<Connected>,
  ) {
    const lose = (error: unknown) => {
      this.#fail?.(error);
      void this.close();
    };
    connected.connection.on("error", lose);
    connected.wire.on("close", () => lose(new Error("the connection was lost")));
  }

  /** Aborts when the connection breaks or is closed. */
  get signal(): AbortSignal {
    return this.#closing.signal;
  }

  /** Runs a statement of our own, which has no values. */
  query<Result = ResultSetHeader>(sql: string): Promise<Result> {
    return this.#command((done) =>
      this.connected.connection.query(sql, (error, result) => done(error, result as Result)),
    );
  }

  reset(): Promise<void> {
    return this.#command((done) => this.connected.connection.reset(done));
  }

  prepare(sql: string): Promise<Prepared> {
    return this.#command((done) =>
      this.connected.connection.prepare(sql, (error, made) => done(error, made as Prepared)),
    );
  }

  /** Gives the server's summary, which a statement that returns rows lacks. */
  async execute(
    statement: Prepared,
    values: unknown[],
    maxBytes: number,
    onRow: (columns: string[], row: unknown[]) => void,
  ): Promise<ResultSetHeader | undefined> {
    let sinceRow = 0;
    const count = (bytes: number) => {
      sinceRow += bytes;
      if (sinceRow > 2 * maxBytes + SLACK_BYTES)
        void this.close(
          worded(OversizedError, say`a row is far over the limit of ${maxBytes} bytes${setBy("limits.response")}`),
        );
    };
    this.connected.wire.on("received", count);
    try {
      return await this.#command((done) => {
        let [columns, readers]: [string[], ReturnType<typeof readerOf>[]] = [[], []];
        let [summary, failure]: [ResultSetHeader?, unknown?] = [];
        const execution = statement.execute(values.map(parameterOf));
        execution.on("fields", (fields?: FieldPacket[]) => {
          if (!fields) return;
          if (columns.length > 0) failure ??= new Error("the procedure returns more than one set of rows");
          [columns, readers] = [fields.map(({ name }) => name), fields.map(readerOf)];
        });
        execution.on("result", (row: unknown) => {
          sinceRow = 0;
          if (!Array.isArray(row)) summary = row as ResultSetHeader;
          else if (!failure) {
            try {
              onRow(
                columns,
                row.map((value, index) => (value !== null && readers[index] ? readers[index](value) : value)),
              );
            } catch (error) {
              failure = error;
            }
          }
        });
        execution.on("error", done).on("end", () => done(failure, summary));
      });
    } finally {
      this.connected.wire.off("received", count);
    }
  }

  /** Stops the running statement and keeps the connection, or else closes it. It never rejects. */
  async stopQuery(): Promise<void> {
    // A flood of rows would leave the thread no time to send the `kill`.
    this.connected.wire.emit("hold", true);
    const wasSent = await this.#kill("query");
    this.connected.wire.emit("hold", false);
    if (!wasSent) void this.close();
  }

  /** A busy connection hears nothing, so the `kill` goes over another. Gives whether the server took it. */
  async #kill(what: "query" | "connection"): Promise<boolean> {
    const signal = AbortSignal.timeout(KILL_MILLISECONDS);
    const other = await this.connectAgain(signal).catch(() => {});
    if (!other) return false;
    const fault = await new Promise((resolve) => {
      signal.addEventListener("abort", resolve);
      other.connection.query(`kill ${what} ${this.connected.connection.threadId}`, resolve);
    });
    hangUp(other);
    return !fault;
  }

  /** The server would go on with a statement whose client has gone, so that is killed. */
  close(reason: unknown = new Error("the connection was closed")): Promise<void> {
    if (this.#closed) return this.#closed;
    const isBusy = this.#fail !== undefined;
    this.#closed = isBusy ? this.#kill("connection").then(() => {}) : Promise.resolve();
    this.#closing.abort(reason);
    this.#fail?.(reason);
    if (isBusy) this.connected.wire.destroy();
    else hangUp(this.connected);
    return this.#closed;
  }

  #command<Result>(start: (done: (error: unknown, result?: Result) => void) => unknown): Promise<Result> {
    return new Promise((resolve, reject) => {
      this.signal.throwIfAborted();
      const done = (error: unknown, result?: Result) => {
        if (this.#fail === done) this.#fail = undefined;
        if (!error) return resolve(result as Result);
        reject(error);
        if ((error as { fatal?: boolean }).fatal) void this.close();
      };
      this.#fail = done;
      try {
        start(done);
      } catch (error) {
        done(error);
      }
    });
  }
}

/** Says goodbye, so that the server logs no aborted connection, but does not wait for one that has frozen. */
function hangUp({ connection, wire }: Connected): void {
  if (wire.destroyed) return;
  connection.end(() => {});
  setImmediate(() => wire.destroy());
}
