import type { Finding } from "./diagnostic.js";

/**
 * A failure of an API, database, program or server that a binding called. Its message is shown as it is, unless
 * `server.maskErrors` is set.
 */
export class UpstreamError extends Error {
  /** The message without what the other side said, for a caller who may not see that. */
  readonly summary?: string;

  constructor(message: string, options?: ErrorOptions & { summary?: string }) {
    super(message, options);
    this.summary = options?.summary;
  }
}

/** A probe throws this for a fault that has a code of its own. */
export class ProbeError extends Error {
  constructor(readonly finding: Finding) {
    super(finding.message);
  }
}

/** A probe throws this for what is worth saying, but does not show that the entry would fail. */
export class ProbeWarning extends ProbeError {
  constructor(finding: Finding) {
    super({ ...finding, severity: "warning" });
  }
}

/** A failure that the person running toolsheet can fix. It is printed without a stack. */
export class UserError extends Error {}

/** A mistake in the command line itself. The exit status is 2. */
export class UsageError extends UserError {}

export function messageOf(error: unknown): string {
  if (typeof error !== "object" || error === null) return String(error);
  const { message, code, name } = error as { message?: unknown; code?: unknown; name?: unknown };
  return String(message || code || name || "An object with no message was thrown.");
}

export function codeOf(error: unknown): unknown {
  return (error as { code?: unknown } | undefined)?.code;
}

/** What is known of a write: it took effect, or it may have. */
export type Effect = "ran" | "unknown";

/** A database's failure after which its statement may have taken effect all the same. */
export class InDoubtError extends UpstreamError {}

export const inDoubt = (cause: unknown) => new InDoubtError(messageOf(cause), { cause });
