// Reads from a tool's record how its arguments were laid out. Callers, tests and the author's edits depend on that.

import { dictOf } from "../../../bindings/http/openapi/document.js";
import { valueAt } from "../../../util/json.js";
import { type EarlierArguments, inputReference, slotOf } from "../openapi/arguments.js";
import { type Digests, digestsOf } from "./base.js";

/** Where each key of the `http` binding sends an argument. */
const PLACES = { query: "query", headers: "header", body: "body", form: "body", multipart: "body" };

export function earlierArguments(tool: Digests): EarlierArguments {
  const names = Object.keys(dictOf(valueAt(tool, ["input", "properties"])));
  const byDigest = new Map<unknown, string>(names.map((name) => [digestsOf(inputReference(name)), name]));
  const earlier: EarlierArguments = { keys: new Map(), hasWholeBody: false };
  for (const [part, place] of Object.entries(PLACES)) {
    const sent = valueAt(tool, ["http", part]);
    const whole = byDigest.get(sent);
    if (whole) {
      earlier.hasWholeBody = true;
      earlier.keys.set(slotOf("request", "body"), whole);
    }
    for (const [name, digest] of Object.entries(dictOf(sent))) {
      const key = byDigest.get(valueAt(digest, ["base64"]) ?? digest);
      // An author may send one argument in two places.
      if (key && ![...earlier.keys.values()].includes(key)) earlier.keys.set(slotOf(place, name), key);
    }
  }
  return earlier;
}
