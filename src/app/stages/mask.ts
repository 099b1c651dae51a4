import { ToolError } from "../../api/errors.js";
import { KEYLESS } from "../../manifest/syntax.js";
import { maskedFields } from "../../manifest/types.js";
import { valueAt } from "../../util/json.js";
import type { Call, Stage } from "../call.js";
import type { Outcome } from "../outcome.js";
import type { MakeStage, Operation, StageContext } from "../stage.js";
import { Hidden, itemsIn } from "../value/facts.js";
import { jsonIn, masker } from "../value/mask.js";
import { data, errorIn, shownOf, type Value } from "../value/value.js";
import { activeMasks, withheld } from "../value/withhold.js";

/** The parts of a value that a client would get as text or bytes, and not as data. */
function bodiesOf({ kind, body }: Value): unknown[] {
  if (kind !== "result") return typeof body === "string" || body instanceof Uint8Array ? [body] : [];
  const texts = (key: string, ...path: string[]) => itemsIn(body[key])?.map((item) => valueAt(item, [...path, "text"]));
  return body.isError ? [] : (texts("content") ?? texts("contents") ?? texts("messages", "content") ?? []);
}

const hidden = (value: Value, fields: Set<string>) => ({ ...value, body: masker(fields)(value.body) }) as Value;

/** A stage that applies `hide` for a caller whom a mask applies to, and withholds the errors that quote data. */
function masking(
  { entry, action }: Operation,
  { log }: StageContext,
  hide: (value: Value, fields: Set<string>, call: Call) => Value | Promise<Value>,
): Stage {
  return async (call, next) => {
    const active = activeMasks(action.masks, call);
    if (active.length === 0) return next(call);
    call.maskedBy = entry;
    const outcome: Outcome = await next(call).catch((error) => {
      throw withheld(error, entry, call, log);
    });
    if (!("value" in outcome)) return outcome;
    const { value } = outcome;
    if (value.kind === "result" && value.summary && value.body.isError)
      throw withheld(errorIn(value), entry, call, log);
    return { value: await hide(value, maskedFields(active), call) };
  };
}

export const mask: MakeStage = (operation, context) => {
  const { entry, action } = operation;
  if (!action.masks) return undefined;
  return masking(operation, context, (value, fields) => {
    const isKeyless = (body: unknown) => body !== "" && jsonIn(shownOf(body)) === undefined;
    if (!action.mayBeText && bodiesOf(value).some(isKeyless))
      throw new ToolError(`"${entry.name}" has a mask, which cannot work on a value that is not JSON. ${KEYLESS.hint}`);
    return hidden(value, fields);
  });
};

/** Middleware may give what it kept from another caller's call, in which nothing was masked, and which `select` has renamed. */
export const maskAgain: MakeStage = (operation, context) => {
  const { entry, action } = operation;
  if (!action.masks || !entry.middleware) return undefined;
  const selects = [...Object.values(action.steps ?? {}), action].flatMap(({ select }) => select ?? []);
  return masking(operation, context, async (value, fields, call) => {
    if (selects.length === 0) return hidden(value, fields);
    const { keys, isBare } = (await import("../value/carried.js")).carriedFields(selects, fields);
    return isBare && !call.hasRun ? data(new Hidden("mask", "The value")) : hidden(value, keys);
  });
};
