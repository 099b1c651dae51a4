// Opens sealed state of format 1, which has no `format`. Its journal held only writes, with their outcomes as JSON text.

import type { Effect } from "../../util/errors.js";
import { type Dict, isObject } from "../../util/json.js";
import type { Item, Items } from "./journal.js";
import type { StoredError } from "./stored-error.js";

interface FirstItem {
  name: string;
  ordinal: number;
  input: string;
  writes?: boolean;
  source?: string;
  outcome?: string;
  inner?: { list: FirstItem[] };
  failed?: { depth: number; error: StoredError };
}

export interface FirstMemory {
  id: string;
  round: number;
  asked: Dict<{ question: string; value?: unknown }>;
  done: Dict<{ value?: unknown }>;
  journal?: { list: FirstItem[] };
  wrote?: Effect;
}

function itemOf({ name, ordinal, input, writes, source, outcome, inner, failed }: FirstItem): Item {
  const { value, error } = JSON.parse(outcome ?? "{}");
  // The body of an API's reply was base64.
  const isReply = source !== undefined && isObject(value) && "statusText" in value;
  const revived = isReply ? { ...value, bytes: Buffer.from(String(value.bytes), "base64") } : value;
  const write = source === undefined ? `the call of "${name}"` : `a write to "${source}"`;
  return {
    name,
    input,
    source,
    ordinal: source === undefined ? ordinal : undefined,
    inner: source === undefined && inner ? itemsOf(inner.list) : undefined,
    outcome: outcome === undefined ? undefined : { value: revived, error },
    wrote: writes ? write : undefined,
    // Only a step had an outcome without writing.
    keeps: outcome !== undefined && !writes ? "outcome" : "start",
    failed: failed && [{ source, ...failed }],
    isOptional: true,
  };
}

const itemsOf = (list: FirstItem[] = []): Items => ({ list: list.map(itemOf) });

export function migrate({ id, round, asked, done, journal, wrote }: FirstMemory) {
  const written = wrote && { names: [], hasRun: wrote === "ran", isInDoubt: wrote === "unknown" };
  return { id, round, asked, done, journal: itemsOf(journal?.list), written };
}
