// A mask cannot find a field in free text. So text that may quote the data is kept from a caller who is masked.

import type { Context } from "../../api/context.js";
import type { Entry, Mask } from "../../manifest/types.js";
import { messageOf, UpstreamError } from "../../util/errors.js";
import { say } from "../../util/words.js";
import type { Call } from "../call.js";
import { nameWithin, summaryOf } from "../fault.js";
import type { Log } from "../log.js";

class WithheldError extends UpstreamError {}

/** The masks that the caller's scopes do not lift. */
export function activeMasks(masks: Mask[] = [], { requester: { caller } }: Call): Mask[] {
  return masks.filter(({ unless }) => !unless?.every((scope) => caller?.scopes.includes(scope)));
}

/** The nearest entry, of this call's and those that led to it, whose mask applies to the caller. */
export function maskedEntryOf(call: Call | undefined): Entry | undefined {
  return call && (call.maskedBy ?? maskedEntryOf(call.parent));
}

/** Logs an error that quotes data, and gives one that does not. */
export function withheld(error: unknown, entry: Entry, call: Call, log: Log): unknown {
  const summary = summaryOf(error);
  if (!summary || error instanceof WithheldError) return error;
  log(`${entry.kind} "${entry.name}" failed:`, messageOf(error));
  const why = say`${nameWithin(entry)} has a mask`;
  const replacement = new WithheldError(say`${summary}. The rest is withheld, because ${why}.`, { summary });
  call.writes.explain(replacement, call.writes.explanationOf(error));
  return replacement;
}

/** The context for a call of another server, whose progress messages a masked caller does not get. */
export function upstreamContext<T extends Context>(context: T, call: Call): T {
  if (!maskedEntryOf(call)) return context;
  return { ...context, progress: (done: number, total?: number) => context.progress(done, total) };
}
