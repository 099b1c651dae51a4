import { messageOf, UpstreamError } from "../../util/errors.js";
import { isObject } from "../../util/json.js";

export const NEEDS_WRITE = "this statement writes, so it needs `write: true`";
export const ONLY_QUERIES = "only one query that reads can be run here, such as a select";

/** Row-level security would not apply to a statement that has `settings`. */
export class UnguardedError extends UpstreamError {}

const FAILED = "The query failed";

export function queryError(cause: unknown): UpstreamError {
  // PostgreSQL's `detail` is left out, since it can quote a row.
  const hint = isObject(cause) && typeof cause.hint === "string" ? `\nHint: ${cause.hint}` : "";
  return new UpstreamError(`${FAILED}: ${messageOf(cause)}${hint}`, { summary: FAILED });
}

/** The way back from `queryError`, for a test's recording. */
export function cannedFailure(error: unknown): { error: string } | undefined {
  const isQueryError = error instanceof UpstreamError && error.summary === FAILED;
  return isQueryError ? { error: error.message.slice(`${FAILED}: `.length) } : undefined;
}

export const unreachableError = (cause: unknown) =>
  new UpstreamError(`The database could not be reached: ${messageOf(cause)}`);
