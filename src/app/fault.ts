// An error holds its facts as fields, which are set when it is made. Nothing is noted on one later, because an author may
// throw the same object in many calls. What a call knows of its own failure is in its `Writes`.

import { ToolError } from "../api/errors.js";
import { UpstreamError } from "../util/errors.js";

/** An error for the model that quotes data. A masked caller gets only `summary`. */
export class QuotingError extends ToolError {
  constructor(
    message: string,
    readonly summary: string,
  ) {
    super(message);
  }
}

/** What can be said in place of an error that quotes data. Any other error has no summary. */
export function summaryOf(error: unknown): string | undefined {
  if (error instanceof QuotingError) return error.summary;
  if (error instanceof UpstreamError) return error.summary ?? "Another system failed";
  // `JSON.parse` and `response.json()` quote the text that they could not read.
  return error instanceof SyntaxError ? "Some text could not be parsed" : undefined;
}
