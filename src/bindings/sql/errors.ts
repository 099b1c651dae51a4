import { messageOf, UpstreamError, wordsOf } from "../../util/errors.js";
import { isObject } from "../../util/json.js";
import { forAuthor, say } from "../../util/words.js";

export const NEEDS_WRITE = forAuthor(
  "this statement writes, so it needs `write: true`",
  "this statement writes, and the database is read-only here",
);
export const ONLY_QUERIES = "only one query that reads can be run here, such as a select";

export const TOO_POWERFUL = "The database user has too many rights for a caller's own statement to be run safely.";

export const BADLY_SET_UP = "The database is not set up correctly.";

/** Row-level security would not apply to a statement that has `settings`. */
export class UnguardedError extends UpstreamError {}

const FAILED = "The query failed";

export function queryError(cause: unknown): UpstreamError {
  // PostgreSQL's `detail` is left out, since it can quote a row.
  const hint = isObject(cause) && typeof cause.hint === "string" ? `\nHint: ${cause.hint}` : "";
  return new UpstreamError(say`${FAILED}: ${wordsOf(cause)}${hint}`, { summary: FAILED });
}

/** The way back from `queryError`, for a test's recording. */
export function cannedFailure(error: unknown): { error: string } | undefined {
  const isQueryError = error instanceof UpstreamError && error.summary === FAILED;
  return isQueryError ? { error: messageOf(error).slice(`${FAILED}: `.length) } : undefined;
}

export const unreachableError = (cause: unknown) =>
  new UpstreamError(say`The database could not be reached: ${wordsOf(cause)}`);
