import { read } from "../../util/words.js";
import { readerOf, type Stage } from "../call.js";
import type { Log } from "../log.js";
import { wordsIn } from "../outcome.js";

/** Gives a failure in its reader's words. What a caller is not told goes to the log. */
export const address =
  (log: Log): Stage =>
  async (call, next) => {
    const outcome = await next(call);
    // A nested call's failure keeps both, for the call that made it.
    if (!("failure" in outcome) || outcome.authorMessage === undefined || call.parent) return outcome;
    const { authorMessage, ...failure } = outcome;
    const [reader, { entry }] = [readerOf(call.requester), call.route];
    if (reader === "caller") log(`${entry ? `${entry.kind} "${entry.name}"` : call.method} failed:`, authorMessage);
    return { ...failure, message: read(wordsIn(outcome), reader) };
  };
