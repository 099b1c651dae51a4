import type { Finding } from "./diagnostic.js";
import { read, type Words } from "./words.js";

/** An error's `message` is for the caller, since a handler may pass it on. The words for both readers are kept here. */
const WORDS = Symbol.for("toolsheet.words");

/** Finishes an error that was made with the author's words, which its stack keeps. */
export function giveWords<T extends Error>(error: T, words: Words): T {
  if (typeof words === "string") return error;
  error.message = words.caller;
  return Object.defineProperty(error, WORDS, { value: words });
}

/** An error of any class, with a message for each reader. */
export function worded<T extends Error>(
  Class: new (message: string, options?: ErrorOptions) => T,
  words: Words,
  options?: ErrorOptions,
): T {
  return giveWords(new Class(read(words, "author"), options), words);
}

/**
 * A failure of an API, database, program or server that a binding called. Its message is shown as it is, unless
 * `server.maskErrors` is set.
 */
export class UpstreamError extends Error {
  /** The message without what the other side said, for a caller who may not see that. */
  readonly summary?: Words;
  constructor(words: Words, options?: ErrorOptions & { summary?: Words }) {
    super(read(words, "author"), options);
    giveWords(this, words);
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

/** An error's message for each reader. Use it for any message that a caller may get. */
export function wordsOf(error: unknown): Words {
  if (typeof error !== "object" || error === null) return String(error);
  const { message, code, name, [WORDS]: words } = error as Record<string, unknown> & { [WORDS]?: Words };
  // A handler may have rewritten the message.
  if (words && read(words, "caller") === message) return words;
  return String(message || code || name || "An object with no message was thrown.");
}

/** An error's message for the author. */
export const messageOf = (error: unknown): string => read(wordsOf(error), "author");

export function codeOf(error: unknown): unknown {
  return (error as { code?: unknown } | undefined)?.code;
}

/** What is known of a write: it took effect, or it may have. */
export type Effect = "ran" | "unknown";

/** A database's failure after which its statement may have taken effect all the same. */
export class InDoubtError extends UpstreamError {}

export const inDoubt = (cause: unknown) => new InDoubtError(wordsOf(cause), { cause });
