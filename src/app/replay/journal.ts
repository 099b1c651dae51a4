// A handler runs again from the top after a question. The journal holds what its earlier runs got from their reads, writes
// and nested calls, so that a later run gets the same and nothing happens twice.

import { roughLength } from "../results/size.js";
import type { StoredError } from "./stored-error.js";

/** The journal travels in the sealed state, which must fit in a message. */
export const MAX_JOURNAL_BYTES = 4 * 2 ** 20;
/** About what an item costs in that state, apart from its outcome. */
const ITEM_BYTES = 100;

/** A request to a source, or a piece of work that has items of its own: a nested call, a step or a `once`. */
export interface Item {
  /** What was done, such as a statement's digest or a tool's name. */
  name: string;
  /** What it was done with, or a digest of that. */
  input: string;
  /** Set for a request. */
  source?: string;
  /** For a piece of work, which of those with its name it is, from 1. */
  ordinal?: number;
  inner?: Items;
  /** It is absent until the work has ended, and again if a question has rolled the work back. */
  outcome?: { value?: unknown; error?: StoredError };
  /** Its place in the order in which outcomes came. */
  at?: number;
  /** If it wrote, the write in words. Every later run must meet it. */
  wrote?: string;
  /** Set for a piece of work that began inside a transaction, whose lock a later run may need to come to it. */
  isLocked?: boolean;
  /** The keys of the questions within it. */
  asked?: string[];
  /** What is kept of it even if the call has written nothing: that it was started, or its outcome too. */
  keeps?: "start" | "outcome";
  /** The transactions that it took part in and that failed. `depth` is 0, or else that of a savepoint. */
  failed?: { source?: string; depth: number; error: StoredError }[];
  /** Set on a write of a run whose reads were not kept. The next run sees that write, and so may skip it. */
  isOptional?: boolean;
}

export interface Items {
  list: Item[];
  /** Set when something could not be remembered. */
  isIncomplete?: boolean;
  /** Set if a write was among that. */
  hasLostWrite?: boolean;
}

export const hasWritten = (items?: Items): boolean =>
  items !== undefined && (items.hasLostWrite === true || items.list.some(isWrite));

const isWrite = ({ outcome, wrote, inner }: Item) => (outcome ? wrote !== undefined : hasWritten(inner));

/** The first write of an item, in words. */
export const writeIn = (item: Item): string => {
  const inner = item.outcome ? undefined : item.inner?.list.find(isWrite);
  return inner ? writeIn(inner) : (item.wrote ?? `"${item.name}"`);
};

const keyOf = (name: string, input: string) => `${name}\0${input}`;

/** The items of one piece of work, or of the call itself, during one run. */
export class Journal {
  /** Whether this work has taken part in a transaction, and has written in one. */
  joined?: "reading" | "writing";
  /** Set when a question has stopped this work, or rolled it back. What it then gives must not be remembered. */
  isStopped = false;
  /** The writes of earlier runs that this run has not met. */
  readonly unmetWrites = new Set<Item>();
  /** All such items, by name and input. The oldest is last, since an array is cheap to shorten only at its end. */
  readonly #unmet = new Map<string, Item[]>();
  /** The pieces of work of all runs, by name and ordinal, and how many of each name this run has come to. */
  readonly #pieces = new Map<string, Item[]>();
  readonly #counts = new Map<string, number>();
  #bytes = 0;

  constructor(
    private readonly items: Items,
    /** False if the call cannot pause, so that nothing need be kept. */
    private readonly isKept: boolean,
    /** What the keys of questions within this work open with. */
    readonly prefix = "",
    private readonly outer?: { journal: Journal; item: Item; isOnce: boolean },
  ) {
    for (const item of items.list.toReversed()) {
      listAt(this.#unmet, keyOf(item.name, item.input)).push(item);
      if (item.ordinal) listAt(this.#pieces, item.name)[item.ordinal - 1] = item;
      if (isWrite(item)) this.unmetWrites.add(item);
      this.#bytes += ITEM_BYTES + roughLength(item.outcome);
    }
  }

  get isRecording(): boolean {
    return this.isKept && !this.items.isIncomplete;
  }

  /** The item that an earlier run made for the same request or work. */
  meet(name: string, input: string, isPiece: boolean): Item | undefined {
    const count = isPiece ? (this.#counts.get(name) ?? 0) + 1 : 0;
    if (isPiece) this.#counts.set(name, count);
    const same = this.#unmet.size > 0 ? this.#unmet.get(keyOf(name, input))?.pop() : undefined;
    const item = same ?? this.#takeOver(this.#pieces.get(name)?.[count - 1], input);
    if (item) this.unmetWrites.delete(item);
    return item;
  }

  /** Work that had not ended may come with another input. It keeps its place, and with that the keys of its questions. */
  #takeOver(item: Item | undefined, input: string): Item | undefined {
    const unmet = item && !item.outcome ? this.#unmet.get(keyOf(item.name, item.input)) : undefined;
    if (!item || !unmet?.includes(item)) return undefined;
    unmet.splice(unmet.indexOf(item), 1);
    return Object.assign(item, { input });
  }

  add(item: Item, isPiece: boolean): Item {
    if (isPiece) {
      const [pieces, count = 1] = [listAt(this.#pieces, item.name), this.#counts.get(item.name)];
      item.ordinal = pieces[count - 1] ? pieces.length + 1 : count;
      pieces[item.ordinal - 1] = item;
    }
    if (this.#grow(ITEM_BYTES) || (isPiece && this.isKept)) this.items.list.push(item);
    return item;
  }

  remember(item: Item, ending: Required<Pick<Item, "outcome" | "at">> & Pick<Item, "wrote">): void {
    if (this.isRecording && this.#grow(roughLength(ending.outcome))) Object.assign(item, ending);
    else this.items.hasLostWrite ||= ending.wrote !== undefined;
  }

  /** The journal of the work that an item stands for. */
  open(item: Item, isOnce: boolean): Journal {
    item.inner ??= { list: [] };
    item.asked = undefined;
    const prefix = `${this.prefix}${item.name}${(item.ordinal ?? 1) > 1 ? `#${item.ordinal}` : ""}/`;
    return new Journal(item.inner, this.isKept, prefix, { journal: this, item, isOnce });
  }

  noteQuestion(key: string): void {
    if (!this.outer) return;
    const { journal, item } = this.outer;
    item.asked ??= [];
    item.asked.push(key);
    journal.noteQuestion(key);
  }

  stop(): void {
    this.isStopped = true;
    this.outer?.journal.stop();
  }

  /** Notes that this work has taken part in a transaction. So has the work around it, up to the one that opened it. */
  join(writes: boolean, opener: Journal): void {
    this.joined = writes ? "writing" : (this.joined ?? "reading");
    if (this !== opener) this.outer?.journal.join(writes, opener);
  }

  /**
   * After a question has rolled these statements back, makes them run again, and all the work around them within
   * `opener`, since what it has read may change before the answer comes. A `once` runs again only if it wrote in them.
   */
  forget(statements: Item[], didWrite: boolean, opener: Journal): void {
    for (const item of statements) Object.assign(item, { outcome: undefined, failed: undefined });
    for (const item of statements) this.#forgotten.add(item);
    if (!this.outer || this === opener) return;
    const { journal, item, isOnce } = this.outer;
    item.failed = undefined;
    if (didWrite || !isOnce) {
      this.isStopped = true;
      item.outcome = undefined;
    }
    journal.forget([], didWrite, opener);
  }

  /** The statements that were rolled back. One that is still running must not be remembered when it ends. */
  readonly #forgotten = new WeakSet<Item>();

  isForgotten(item: Item): boolean {
    return this.#forgotten.has(item);
  }

  /** Notes that the transaction of these statements failed, on them and on the work around them within `opener`. */
  noteFailure(statements: Item[], failure: NonNullable<Item["failed"]>[0], isInDoubt: boolean, opener: Journal): void {
    const [first] = statements;
    if (first) first.failed = [...(first.failed ?? []).filter(({ depth }) => depth !== failure.depth), failure];
    for (const item of isInDoubt ? [] : statements) if (!item.ordinal) item.wrote = undefined;
    if (this.outer && this !== opener) this.outer.journal.noteFailure([this.outer.item], failure, isInDoubt, opener);
  }

  /** For work that has changed something in a way that can be neither skipped nor repeated. */
  abandon(): void {
    Object.assign(this.items, { isIncomplete: true, hasLostWrite: true });
  }

  #grow(bytes: number): boolean {
    this.#bytes += bytes;
    if (this.#bytes > MAX_JOURNAL_BYTES) this.items.isIncomplete = true;
    return this.isRecording;
  }
}

function listAt(lists: Map<string, Item[]>, key: string): Item[] {
  const list = lists.get(key) ?? [];
  lists.set(key, list);
  return list;
}
