// Connects to a server, and tries again beside a handshake that hangs.

import type { Client, Transport } from "@modelcontextprotocol/client";
import { untilAborted } from "../../util/until-aborted.js";

/** One try. `open` notes its transport here as soon as it has one, and starts none once the try is dropped. */
export interface Attempt {
  transport?: Transport;
  isDropped?: boolean;
}

async function drop(attempt: Attempt): Promise<void> {
  attempt.isDropped = true;
  await attempt.transport?.close().catch(() => {});
}

/**
 * A handshake that has outlasted a call may have been missed, so the next call starts another. It may also be a program
 * that is slow to start, so the oldest one goes on, and the first to succeed is kept.
 */
export class Handshakes {
  /** Rejects when every attempt has failed. */
  readonly ready: Promise<Client>;
  #settle!: { resolve(client: Client): void; reject(error: unknown): void };
  #attempts: Attempt[] = [];
  #isOverdue = false;
  #isOver = false;

  constructor(private readonly open: (attempt: Attempt) => Promise<Client>) {
    this.ready = new Promise((resolve, reject) => {
      this.#settle = { resolve, reject };
    });
    this.#try();
  }

  async wait(signal: AbortSignal): Promise<void> {
    if (this.#isOverdue && !this.#isOver) this.#try();
    // Whoever awaits `ready` is told of a failure.
    await untilAborted(this.ready, signal).catch(() => {
      this.#isOverdue ||= signal.aborted;
    });
    signal.throwIfAborted();
  }

  async close(): Promise<void> {
    this.#isOver = true;
    this.#settle.reject(new Error("The source was closed."));
    await Promise.all(this.#attempts.splice(0).map(drop));
  }

  #try(): void {
    const attempt: Attempt = {};
    this.#isOverdue = false;
    for (const stale of this.#attempts.splice(1, 1, attempt)) void drop(stale);
    this.open(attempt).then(
      (client) => {
        if (attempt.isDropped) return void drop(attempt);
        this.#isOver = true;
        for (const other of this.#attempts) if (other !== attempt) void drop(other);
        this.#attempts = [attempt];
        this.#settle.resolve(client);
      },
      (error) => {
        if (attempt.isDropped) return;
        this.#attempts = this.#attempts.filter((other) => other !== attempt);
        void drop(attempt);
        // The one that is left may be the one that hangs.
        this.#isOverdue = true;
        if (this.#attempts.length > 0) return;
        this.#isOver = true;
        this.#settle.reject(error);
      },
    );
  }
}
