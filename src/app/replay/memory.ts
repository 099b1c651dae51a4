// What one call carries from each round to the next, and the form in which that is sealed.

import type { Dict } from "../../util/json.js";
import type { Written } from "../effects/writes.js";
import { type Packed, pack, unpack } from "../value/pack.js";
import { hasWritten, type Item, type Items, MAX_JOURNAL_BYTES } from "./journal.js";
import { type FirstMemory, migrate } from "./migrate.js";

export interface Memory {
  id: string;
  round: number;
  /** The milliseconds of its longest run. */
  took?: number;
  /** By key: a digest of the question, and its value once it is answered. */
  asked: Dict<{ question: string; value?: unknown }>;
  journal: Items;
  written?: Written;
  /** The results of `once` in format 1, by key. */
  done?: Dict<{ value?: unknown }>;
}

/** Later releases must be able to read it. */
type StoredMemory = Omit<Memory, "journal"> & { format: 2; journal: Packed };

/** All that has ended, without the detail of work whose outcome is known. Undefined if something was not remembered. */
function everything({ list, isIncomplete }: Items): Items | undefined {
  const kept: Item[] = [];
  for (const item of isIncomplete ? [] : list) {
    const inner = item.outcome || !item.inner ? undefined : everything(item.inner);
    if (!item.outcome && item.inner && !inner) return undefined;
    if (item.outcome || item.ordinal || item.failed) kept.push({ ...item, inner });
  }
  return isIncomplete ? undefined : { list: kept };
}

/** What a run that starts afresh still needs: which piece of work each answer is for. */
function outline({ list }: Items): Items {
  const outlineOf = ({ name, input, ordinal, asked, keeps, inner, outcome, at }: Item): Item => {
    const item = { name, input, ordinal, asked, keeps };
    return keeps === "outcome" && outcome ? { ...item, outcome, at } : { ...item, inner: inner && outline(inner) };
  };
  return { list: list.filter(({ asked, keeps }) => asked || keeps).map(outlineOf) };
}

/** Undefined if the next run could not be told all that it must know. */
export function toStored(memory: Memory): StoredMemory | undefined {
  const items = hasWritten(memory.journal) ? everything(memory.journal) : outline(memory.journal);
  const journal = items && pack(items);
  return journal && Buffer.byteLength(JSON.stringify(journal)) <= MAX_JOURNAL_BYTES
    ? { ...memory, format: 2, journal }
    : undefined;
}

/** Whether a later round needs none of it. */
export const isBlank = ({ asked, journal, written }: StoredMemory) =>
  Object.keys(asked).length === 0 && !written && (journal.data as Items).list.length === 0;

export function fromStored(opened: unknown): Memory {
  const stored = opened as StoredMemory | FirstMemory;
  return "format" in stored ? { ...stored, journal: unpack(stored.journal) as Items } : migrate(stored);
}
