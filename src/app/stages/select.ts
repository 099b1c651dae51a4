import type { Action } from "../../manifest/types.js";
import type { Redactor } from "../redact.js";
import type { MakeStage } from "../stage.js";
import { conceal } from "../value/conceal.js";
import { data, dataOf, parsed, type Value } from "../value/value.js";

/** Gives a function that applies an action's `select`. */
export async function selector({ select }: Action, redactor: Redactor) {
  if (!select) return (value: Value) => value;
  const { applySelect, parseSelect, pathIn } = await import("../value/select.js");
  const tree = parseSelect(select);
  const needed = pathIn(tree);
  return (value: Value, input: unknown): Value => {
    const body = value.kind === "media" ? parsed(value.body) : value.kind === "result" ? value.body : dataOf(value);
    return data(applySelect(tree, conceal(body, redactor), input, needed));
  };
}

export const select: MakeStage = ({ action }, { redactor }) => {
  if (!action.select) return undefined;
  let apply: Awaited<ReturnType<typeof selector>> | undefined;
  return async (call, next) => {
    apply ??= await selector(action, redactor);
    const outcome = await next(call);
    return "value" in outcome ? { value: apply(outcome.value, call.input) } : outcome;
  };
};
