import { valueAt } from "../../util/json.js";
import { untilAborted } from "../../util/until-aborted.js";
import { loginKey } from "../effects/ask-login.js";
import { Fault } from "../fault.js";
import type { MakeStage } from "../stage.js";

/** A client answers as soon as the person agrees to open the page, so the login itself is still to come. */
export const login: MakeStage = ({ isNested }, { logins }) => {
  if (isNested || logins.size === 0) return undefined;
  return async (call, next) => {
    const { answers, signal } = call.requester;
    for (const [source, open] of logins) {
      const action = valueAt(answers, [loginKey(source), "action"]);
      if (action === undefined) continue;
      if (action !== "accept") throw new Fault(`The person declined to log in to "${source}", which this call needs.`);
      const attempt = await (await open())?.attempt;
      if (!attempt) continue;
      await (signal ? untilAborted(attempt.done, signal) : attempt.done).catch((error) => {
        throw signal?.aborted ? new Fault("The call was cancelled.") : error;
      });
    }
    return next(call);
  };
};
