import type { CacheHints } from "../manifest/types.js";
import type { Dict, Path } from "../util/json.js";
import type { Words } from "../util/words.js";
import { forAuthor } from "../util/words.js";
import type { Value } from "./value/value.js";

export type FailureKind =
  | "unknown-entry"
  | "not-found"
  | "invalid-input"
  | "bad-answer"
  | "missing-capability"
  | "forbidden"
  | "busy"
  | "failed";

export interface Failure {
  failure: FailureKind;
  message: string;
  /** The message for the author, if it says more. The `address` stage chooses between the two. */
  authorMessage?: string;
  data?: unknown;
  /** Where the arguments that were refused are. Their keys may be the caller's own text. */
  refused?: Path[];
  /** When set, the failure is answered as a JSON-RPC error with this code. */
  code?: number;
  /** What a nested call threw, for the call that made it to throw in turn. */
  error?: unknown;
}

export function failed(failure: FailureKind, words: Words, rest?: Pick<Failure, "data" | "code" | "error">): Failure {
  if (typeof words === "string") return { failure, message: words, ...rest };
  return { failure, message: words.caller, authorMessage: words.author, ...rest };
}

export const wordsIn = ({ message, authorMessage = message }: Failure): Words => forAuthor(authorMessage, message);

/** The same failure, in other words. */
export const reworded = ({ failure, message: _, authorMessage: __, ...rest }: Failure, words: Words): Failure =>
  failed(failure, words, rest);

export interface Question {
  method: "elicitation/create" | "sampling/createMessage" | "roots/list";
  params: Dict;
}

/** The call has paused. It goes on when the request is made again with this state, and the answers by their keys. */
export interface Paused {
  questions: Dict<Question>;
  state?: string;
  /** What to say of the writes made so far, if the call goes no further. */
  ifUnanswered?: string;
}

export interface Success {
  result: Dict;
  cache?: CacheHints;
}

/** How a request ended. `mcp/results.ts` maps it to the wire. */
export type Answer = Success | Paused | Failure;

/** What passes between stages. A binding gives a `value`, which the `present` stage turns into a result with `meta` as its `_meta`. */
export type Outcome = Answer | Valued;

export interface Valued {
  value: Value;
  meta?: Dict;
  /** The value before its items lost keys, which tells them apart better. */
  whole?: Value;
  /** Set for a page that is not the whole value: adds to its result how to go on. */
  withCursor?(result: Dict): Dict;
  /** Set if middleware returned just what it was given. */
  isPassedOn?: boolean;
}
