import { messageOf, UpstreamError, UsageError, UserError } from "../util/errors.js";

/** Prints why a verb failed, and returns the exit status. Only an error that nobody expected shows its stack. */
export function printFailure(error: unknown): number {
  const isExpected =
    error instanceof UserError || error instanceof UpstreamError || (error instanceof Error && "syscall" in error);
  console.error(isExpected ? messageOf(error) : error);
  return error instanceof UsageError ? 2 : 1;
}
