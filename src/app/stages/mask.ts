import { KEYLESS } from "../../manifest/syntax.js";
import { type Entry, maskedFields } from "../../manifest/types.js";
import { valueAt } from "../../util/json.js";
import { serverFault } from "../../util/words.js";
import type { Call, Next } from "../call.js";
import { Fault } from "../fault.js";
import type { Log } from "../log.js";
import type { Outcome } from "../outcome.js";
import type { MakeStage } from "../stage.js";
import { itemsIn } from "../value/facts.js";
import { jsonIn, masker } from "../value/mask.js";
import { errorIn, shownOf, type Value } from "../value/value.js";
import { activeMasks, withheld } from "../value/withhold.js";

/** The parts of a value that a client would get as text or bytes, and not as data. */
function bodiesOf({ kind, body }: Value): unknown[] {
  if (kind !== "result") return typeof body === "string" || body instanceof Uint8Array ? [body] : [];
  const texts = (key: string, ...path: string[]) => itemsIn(body[key])?.map((item) => valueAt(item, [...path, "text"]));
  return body.isError ? [] : (texts("content") ?? texts("contents") ?? texts("messages", "content") ?? []);
}

export const hidden = (value: Value, fields: Set<string>) => ({ ...value, body: masker(fields)(value.body) }) as Value;

/** Runs the rest of a call whose caller one of its entry's masks applies to, and withholds the errors that quote data. */
export async function runMasked(entry: Entry, call: Call, next: Next, log: Log): Promise<Outcome> {
  call.maskedBy = entry;
  const outcome = await next(call).catch((error) => {
    throw withheld(error, entry, call, log);
  });
  const value = "value" in outcome ? outcome.value : undefined;
  if (value?.kind === "result" && value.summary && value.body.isError) throw withheld(errorIn(value), entry, call, log);
  return outcome;
}

/** The entries that have had a part in masking an entry's value. Nothing else tells what a handler calls. */
export const maskersOf = new WeakMap<Entry, Set<Entry>>();

function noteMaskers({ route: { entry }, parent }: Call, within: Entry[] = []): void {
  if (!entry) return;
  if (entry.middleware) maskersOf.set(entry, new Set([...within, ...(maskersOf.get(entry) ?? [])]));
  if (parent) noteMaskers(parent, [...within, entry]);
}

export const mask: MakeStage = ({ entry, action }, { log }) => {
  if (!action.masks) return undefined;
  const isKeyless = (body: unknown) => body !== "" && jsonIn(shownOf(body)) === undefined;
  return async (call, next) => {
    if (call.parent) noteMaskers(call);
    const active = activeMasks(action.masks, call);
    if (active.length === 0) return next(call);
    const outcome = await runMasked(entry, call, next, log);
    if (!("value" in outcome)) return outcome;
    if (!action.mayBeText && bodiesOf(outcome.value).some(isKeyless))
      throw new Fault(
        serverFault(
          "The result is withheld, because it is not JSON and so cannot be masked.",
          `"${entry.name}" has a mask, which cannot work on a value that is not JSON. ${KEYLESS.hint}`,
        ),
      );
    return { value: hidden(outcome.value, maskedFields(active)) };
  };
};
