import pLimit, { type LimitFunction } from "p-limit";
import { idOf } from "../manifest/projects.js";
import type { Entry } from "../manifest/types.js";
import { type Place, Roster } from "../util/roster.js";
import type { Call } from "./call.js";

/** Keeps track of the calls that are running in one version of a project. */
export class Running {
  /** The calls that have not been answered. */
  readonly calls = new Roster<Call>();
  /** How many calls have been answered, as after a timeout, while their handler still runs. */
  overdue = 0;
  readonly #semaphores: Map<string, LimitFunction>;
  readonly #waiting: (() => void)[] = [];

  /** An entry's calls in the version before a reload still count against its limit. */
  constructor(previous?: Running) {
    this.#semaphores = previous ? previous.#semaphores : new Map();
  }

  /** The semaphore for an entry's own `limits.concurrent`, which all of its bindings share. */
  semaphoreOf(entry: Entry): LimitFunction | undefined {
    const { limits } = entry;
    if (!limits?.concurrent) return undefined;
    const key = idOf(entry);
    const semaphore = this.#semaphores.get(key) ?? pLimit(limits.concurrent);
    semaphore.concurrency = limits.concurrent;
    this.#semaphores.set(key, semaphore);
    return semaphore;
  }

  leave(place: Place<Call>): void {
    const call = place.item;
    this.calls.remove(place);
    if (call.deadline?.work) {
      this.overdue++;
      void call.deadline.work.then(() => this.overdue--);
    }
    if (this.calls.size === 0) for (const wake of this.#waiting.splice(0)) wake();
  }

  /** Resolves when every call has been answered. */
  async idle(): Promise<void> {
    if (this.calls.size > 0) await new Promise<void>((wake) => this.#waiting.push(wake));
  }
}
