import type { Effect } from "../../util/errors.js";
import type { Words } from "../../util/words.js";
import { forAuthor, joined, read } from "../../util/words.js";

const MOST_NAMED = 8;

/** What a call has changed for good, or may have. It is carried from each round to the next. */
export interface Written {
  hasRun?: boolean;
  isInDoubt?: boolean;
  /** The first few, in words. */
  names: string[];
  hasMore?: boolean;
}

/** A call's one record of its writes. A nested call and a step each have their own, which also report to their caller's. */
export class Writes {
  written?: Written;
  #underWay = 0;
  #unanswered?: Set<Promise<unknown>>;
  /** What failed steps said of their changes, by the error, since a caller may catch that and go on. */
  #explanations?: Map<unknown, Map<string, Words>>;

  constructor(private readonly outer?: Writes) {}

  /** Until the returned function is called, a failure of the call must say that this write may have run. */
  begin(name?: string): (effect: Effect | undefined) => void {
    this.#count(1);
    return (effect) => {
      this.#count(-1);
      if (effect) this.add(name, effect);
    };
  }

  add(name: string | undefined, effect: Effect): void {
    this.written ??= { names: [] };
    const { written } = this;
    if (effect === "ran") written.hasRun = true;
    else written.isInDoubt = true;
    if (name !== undefined && !written.names.includes(name)) {
      if (written.names.length < MOST_NAMED) written.names.push(name);
      else written.hasMore = true;
    }
    this.outer?.add(name, effect);
  }

  /** Notes a write that the other side carries out even if it is aborted here. */
  noteSent(reply: Promise<unknown>): void {
    this.outer?.noteSent(reply);
    if (this.outer) return;
    this.#unanswered ??= new Set();
    const leave = () => this.#unanswered?.delete(reply);
    this.#unanswered.add(reply);
    reply.then(leave, leave);
  }

  /** The replies that those writes are waiting for. */
  get unanswered(): Promise<unknown>[] {
    return [...(this.#unanswered ?? [])];
  }

  get effect(): Effect | undefined {
    if (this.#underWay > 0 || this.written?.isInDoubt) return "unknown";
    return this.written?.hasRun ? "ran" : undefined;
  }

  /** A sentence that names the writes for the author, if there are any. The caller has the notice of their effect. */
  describe(): Words | undefined {
    const { names = [], hasMore } = this.written ?? {};
    return names.length > 0 ? forAuthor(`It had made ${names.join(", ")}${hasMore ? ", and more" : ""}.`) : undefined;
  }

  /** Adds a line to follow this error's message, if the call ends with it. */
  explain(error: unknown, line: Words | undefined): void {
    if (this.outer) this.outer.explain(error, line);
    else if (line) {
      this.#explanations ??= new Map();
      this.#explanations.set(error, (this.#explanations.get(error) ?? new Map()).set(read(line, "author"), line));
    }
  }

  explanationOf(error: unknown): Words | undefined {
    if (this.outer) return this.outer.explanationOf(error);
    return joined([...(this.#explanations?.get(error)?.values() ?? [])], "\n") || undefined;
  }

  #count(change: number): void {
    this.#underWay += change;
    if (this.outer) this.outer.#count(change);
  }
}

// A model that took such a failure for an ordinary one would call again.
export const MAY_HAVE_RUN = "The tool may have run, so check what it changed before calling it again.";
const RAN = "The tool itself ran, so whatever it changed stays changed.";
/** Work that is not marked read-only may only have read. */
const PARTLY_DONE = "Part of its work was already done. If that changed anything, it stays changed.";

/** What to tell the caller of a call that goes no further. `hasRun` says that the write was all of its work. */
export function noticeOf(effect: Effect | undefined, hasRun = false): string | undefined {
  if (effect === "unknown") return MAY_HAVE_RUN;
  return effect && (hasRun ? RAN : PARTLY_DONE);
}
