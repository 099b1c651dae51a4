import { fillText, parseTemplate } from "../../manifest/template.js";
import type { Confirm } from "../../manifest/types.js";
import type { Dict } from "../../util/json.js";
import { say } from "../../util/words.js";
import type { Call } from "../call.js";
import { journalOf, roundOf } from "../effects/frame.js";
import { Fault, nameWithin } from "../fault.js";
import { elicitation } from "../replay/questions.js";
import type { MakeStage } from "../stage.js";

export const CONFIRM_KEY = "toolsheet-confirm";

/** Only a caller who has every scope in `unless` is let through, so with nobody signed in the person is asked. */
export const mustAsk = (confirm: Confirm | undefined, { requester: { caller } }: Call): confirm is Confirm =>
  confirm !== undefined && !confirm.unless?.every((scope) => caller?.scopes.includes(scope));

/** The answer holds only while the message is the same, and so is `about`, which the person is not shown. */
export async function isApproved(call: Call, message: string, about?: string): Promise<boolean> {
  const question = { ...elicitation({ message, schema: { properties: {} } }), about };
  const { action } = (await roundOf(call).ask(CONFIRM_KEY, question, journalOf(call), true)) as Dict;
  return action === "accept";
}

export const confirm: MakeStage = ({ entry, policy, isNested }, { env }) => {
  if (policy.confirm === undefined) return undefined;
  const template = parseTemplate(policy.confirm.ask);
  return async (call, next) => {
    if (!mustAsk(policy.confirm, call)) return next(call);
    const message = fillText(template, { input: call.input, env, user: call.requester.caller?.claims });
    if (await isApproved(call, message)) return next(call);
    // The call around this one, or its middleware, may have done something.
    const outcome = isNested || call.writes.effect ? say`${nameWithin(entry)} did not run` : "nothing was done";
    throw new Fault(say`The person declined "${message}", so ${outcome}.`);
  };
};
