// A step's own `confirm`, which can quote the steps before it.

import { ToolError } from "../../api/errors.js";
import type { BindContext } from "../../app/binding.js";
import type { Call } from "../../app/call.js";
import { isAble } from "../../app/replay/questions.js";
import { cannotAsk } from "../../app/replay/round.js";
import { plainJson } from "../../app/results/encode.js";
import { isApproved, mustAsk } from "../../app/stages/confirm.js";
import { fillText, parseTemplate, referencesOf } from "../../manifest/template.js";
import type { Action } from "../../manifest/types.js";
import { type Dict, unique } from "../../util/json.js";
import { referredTo, scopeFrom } from "./references.js";

/** Call this before the first step, so that none runs for a call that could never end. */
export function demandAsking(steps: Dict<Action>, call: Call): void {
  const asks = Object.values(steps).some(({ confirm }) => mustAsk(confirm, call));
  if (asks && !isAble(call.requester.capabilities, "elicit")) throw cannotAsk("elicitation/create", "elicit");
}

/** Gives a function that throws unless the step may run. It takes the step's own call, and the earlier values. */
export function approval({ confirm }: Action, { action: { steps = {} }, env }: Pick<BindContext, "action" | "env">) {
  if (!confirm) return undefined;
  const template = parseTemplate(confirm.ask);
  const references = referencesOf(template).filter(({ path }) => path[0] === "steps");
  // In a transaction these are read again after the answer, and another row may have the same title. A write is left
  // out, since it may generate another id in each run.
  const reads = unique(references.map(({ path: [, name = ""] }) => name)).filter((name) => steps[name]?.isReadOnly);
  return async (call: Call, values: Dict): Promise<void> => {
    if (!mustAsk(confirm, call)) return;
    const quoted = references.map((reference) => referredTo(reference, values));
    const user = call.requester.caller?.claims;
    const message = fillText(template, { input: call.input, env, user, steps: scopeFrom(references, quoted) });
    if (await isApproved(call, message, plainJson(reads.map((name) => values[name])))) return;
    throw new ToolError(`The person declined "${message}".`);
  };
}
