import { setMaxListeners } from "node:events";
import { ToolError } from "../api/errors.js";
import type { Entry, Server } from "../manifest/types.js";
import { formatDuration } from "../util/units.js";
import { untilAborted } from "../util/until-aborted.js";
import type { Words } from "../util/words.js";
import { forAuthor, say } from "../util/words.js";
import { Fault } from "./fault.js";

const ending = () => new ToolError("The call has ended.");
const cancellation = () => new ToolError("The call was cancelled.");

/** The milliseconds that a call may take. A call that runs as a task has a default of its own. */
export function timeoutOf(entry: Entry | undefined, server: Server, job?: { timeout: number }): number {
  return entry?.timeout ?? job?.timeout ?? server.timeout;
}

/** Waits for a module that all calls share. A call that is cancelled meanwhile has started nothing, so it ends at once. */
export const whenLoaded = <T>(loading: Promise<T>, deadline?: Deadline) =>
  deadline ? untilAborted(loading, deadline.signal) : loading;

/** One call's time limit and abort signal. The signal is costly, so it is made only if the handler asks for it. */
export class Deadline {
  /** Why the call was ended before its work had finished. */
  reason?: Error;
  /** The work that `race` started, until it settles. It may go on after the call has been answered. */
  work?: Promise<void>;
  #isAnswered = false;
  #isDraining = false;
  #controller?: AbortController;
  #ending?: AbortController;
  #unlink?: () => void;
  #reject?: (reason: Error) => void;

  constructor(
    /** What is being timed, to open a sentence. */
    private readonly subject: Words,
    private readonly milliseconds: number,
    /** What cancels it: a client's signal, or the end of the call that made it. */
    private readonly outer?: AbortSignal | Deadline,
  ) {}

  get hasEnded(): boolean {
    const { outer } = this;
    return (
      this.#isAnswered || this.#isDraining || (outer instanceof Deadline ? outer.hasEnded : outer?.aborted === true)
    );
  }

  /** Call this before starting any work for the call. */
  throwIfEnded(): void {
    if (this.hasEnded) throw this.reason ?? (this.#isAnswered ? ending() : cancellation());
  }

  get signal(): AbortSignal {
    if (!this.#controller) {
      const controller = new AbortController();
      this.#controller = controller;
      const cancelled = this.outer instanceof Deadline ? this.outer.ended : this.outer;
      const abort = () => controller.abort(this.reason ?? cancellation());
      if (this.reason || cancelled?.aborted) abort();
      cancelled?.addEventListener("abort", abort);
      this.#unlink = () => cancelled?.removeEventListener("abort", abort);
    }
    return this.#controller.signal;
  }

  /** Like `signal`, but it also aborts when the call returns. Work that the call started and left running heeds this. */
  get ended(): AbortSignal {
    if (!this.#ending) {
      const { signal } = this;
      this.#ending = new AbortController();
      // Each query, request and nested call that is under way listens to it.
      setMaxListeners(Number.POSITIVE_INFINITY, this.#ending.signal);
      signal.addEventListener("abort", () => this.#ending?.abort(signal.reason));
      if (this.hasEnded) this.#ending.abort(signal.reason ?? ending());
    }
    return this.#ending.signal;
  }

  /** Lets nothing more start for the call, and aborts nothing that is under way. */
  drain(): void {
    this.#isDraining = true;
  }

  /** Fails the call now, whether or not its work heeds the signal. */
  end(reason: Error): void {
    if (this.#isAnswered) return;
    this.#isAnswered = true;
    this.reason = reason;
    this.#reject?.(reason);
    this.#controller?.abort(reason);
  }

  /** Settles with `work`, or rejects when the time is up. */
  race<T>(work: () => Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      const running = work();
      const timer = setTimeout(() => {
        const limit = formatDuration(this.milliseconds);
        const advice = forAuthor(
          " (its `timeout` setting).",
          ". A smaller request, or a later one, may finish in time.",
        );
        this.end(new Fault(say`${this.subject} timed out after ${limit}${advice}`));
      }, this.milliseconds);
      const settle =
        <Value>(finish: (value: Value) => void) =>
        (value: Value) => {
          clearTimeout(timer);
          this.#isAnswered = true;
          this.work = undefined;
          // It holds the result, which a deadline that has reached the old generation would keep until a full collection.
          this.#reject = undefined;
          this.#unlink?.();
          this.#ending?.abort(ending());
          finish(value);
        };
      this.#reject = reject;
      this.work = running.then(settle(resolve), settle(reject));
    });
  }
}
