import { ToolError } from "../../api/errors.js";
import { fillText, parseTemplate } from "../../manifest/template.js";
import type { Dict } from "../../util/json.js";
import { journalOf, roundOf } from "../effects/frame.js";
import { elicitation } from "../replay/questions.js";
import type { MakeStage } from "../stage.js";

export const CONFIRM_KEY = "toolsheet-confirm";

export const confirm: MakeStage = ({ entry, policy, isNested }, { env }) => {
  if (policy.confirm === undefined) return undefined;
  const template = parseTemplate(policy.confirm);
  return async (call, next) => {
    const message = fillText(template, { input: call.input, env, user: call.requester.caller?.claims });
    const question = elicitation({ message, schema: { properties: {} } });
    const { action } = (await roundOf(call).ask(CONFIRM_KEY, question, journalOf(call), true)) as Dict;
    if (action === "accept") return next(call);
    // The call around this one, or its middleware, may have done something.
    const outcome = isNested || call.writes.effect ? `"${entry.name}" did not run` : "nothing was done";
    throw new ToolError(`The person declined "${message}", so ${outcome}.`);
  };
};
