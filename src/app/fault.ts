// An error holds its facts as fields, which are set when it is made. Nothing is noted on one later, because an author may
// throw the same object in many calls. What a call knows of its own failure is in its `Writes`.

import { ToolError } from "../api/errors.js";
import type { Entry } from "../manifest/types.js";
import { giveWords, UpstreamError } from "../util/errors.js";
import type { Words } from "../util/words.js";
import { forAuthor, read } from "../util/words.js";

/** A `ToolError` of toolsheet's own, with a part for the caller and a part for the author: see `util/words.ts`. */
export class Fault extends ToolError {
  constructor(words: Words) {
    super(read(words, "author"));
    giveWords(this, words);
  }
}

/** An entry's name in quotes. A caller has never heard of an internal tool, and gets `instead`. */
export const nameOf = ({ name, internal }: Pick<Entry, "name" | "internal">, instead = "A part of this call"): Words =>
  internal ? forAuthor(`"${name}"`, instead) : `"${name}"`;

/** An entry as the subject of a sentence that is not at its start. */
export const nameWithin = (entry: Pick<Entry, "name" | "internal">): Words => nameOf(entry, "a part of this call");

/** An error for the model that quotes data. A masked caller gets only `summary`. */
export class QuotingError extends Fault {
  constructor(
    words: Words,
    readonly summary: Words,
  ) {
    super(words);
  }
}

/** What can be said in place of an error that quotes data. Any other error has no summary. */
export function summaryOf(error: unknown): Words | undefined {
  if (error instanceof QuotingError) return error.summary;
  if (error instanceof UpstreamError) return error.summary ?? "Another system failed";
  // `JSON.parse` and `response.json()` quote the text that they could not read.
  return error instanceof SyntaxError ? "Some text could not be parsed" : undefined;
}
