import { formatReference } from "../../manifest/template.js";
import { valueAt } from "../../util/json.js";
import { forAuthor, say } from "../../util/words.js";
import { nameOf } from "../fault.js";
import { failed } from "../outcome.js";
import type { MakeStage } from "../stage.js";

/** An absent `${user.x}` would bind NULL or drop an argument, and the call would no longer be limited to its caller. */
export const claims: MakeStage = ({ entry, entry: { claims: needed } }) =>
  needed &&
  (async (call, next) => {
    const { caller } = call.requester;
    const missing = needed.find((path) => (valueAt(caller?.claims, path) ?? "") === "");
    if (!missing) return next(call);
    const lack = caller ? "this caller's token has no such claim" : "only a caller who signs in over HTTP has one";
    const claim = forAuthor(formatReference(["user", ...missing]), `the claim "${missing.join(".")}"`);
    return failed("failed", say`${nameOf(entry)} needs ${claim}, and ${lack}.`);
  });
